/* The NMT_* variables, which are also the flags of `nmt run`. Both programs read them through this
 * table, so they accept the same text. Nothing here allocates. */
#ifndef NMT_FORMAT_SETTINGS_H
#define NMT_FORMAT_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>

enum settings_at_exit { SETTINGS_REPORT, SETTINGS_RAW };

/* Strings point into the text that was parsed. */
struct settings {
    const char *output;
    const char *ledger_dir;
    uint32_t depth;
    enum settings_at_exit at_exit;
};

struct setting {
    const char *variable; /* "NMT_DEPTH" */
    const char *flag;     /* "depth" */
    const char *accepts;  /* completes "it must be ..." */
    /* Leaves `settings` alone and returns false if the text is not accepted. */
    bool (*parse)(struct settings *settings, const char *text);
};

extern const struct settings settings_defaults;

/* Ends with an entry whose `variable` is NULL. An empty variable counts as unset. */
extern const struct setting settings_table[];

#endif
