/* The names that more than one output gives to things. */
#ifndef NMT_OUTPUT_NAMES_H
#define NMT_OUTPUT_NAMES_H

#include "analysis/statistics.h"

/* Why a stack has no more frames. */
extern const struct statistics_name names_of_ends[LANGUAGES_END_COUNT];

extern const struct names_state {
    const char *key;    /* in JSON */
    const char *word;   /* in a column */
    const char *phrase; /* in a sentence */
} names_of_states[PROFILE_STATE_COUNT];

/* One call of a frame, as printable_write gives it: its function, or else MODULE+0xOFFSET. The
 * caller frees it. */
char *names_of_call(const struct frame *frame, size_t call);

/* A function as text reports show it, and as printable_write gives it. The caller frees it. */
char *names_of_function(const struct frame *frame, size_t call, bool is_full);

/* For a sentence: "record() at history.cc:12", or "record() in server" with no line, or as
 * names_of_call with no name. It is printable, and the caller frees it. */
char *names_of_place(struct stack_call call, bool is_full);

struct names_key {
    char text[sizeof "0123456789abcdef"];
};

/* A site's key. */
struct names_key names_of_key(uint64_t key);

#endif
