/* Finds the names of one process's generated code.
 *
 * An address may be one function's and later another's. So tell it what the program registered, and
 * ask for addresses, in the order in which those things happened; then read the perf map; and only
 * then make locations. Set `read_map`, and zero the rest. */
#ifndef NMT_SYMBOLS_GENERATED_H
#define NMT_SYMBOLS_GENERATED_H

#include "profile/profile.h"

/* Holds an address's name, once that is known. */
struct generated_place;

/* A line of a perf map. */
struct generated_entry {
    uint64_t start, end;
    const char *name; /* good until the next entry */
};

/* Returns false to refuse the whole map. */
typedef bool generated_visitor(void *context, const struct generated_entry *entry);

/* Visits each well-formed line of the process's map in order. False if there is a map but it was
 * refused, in which case what was visited must not be used. */
typedef bool generated_map_reader(const struct profile_process *process, generated_visitor *visit,
                                  void *context);

struct generated {
    generated_map_reader *read_map;
    struct arena arena;
    void *registered, *waiting; /* trees of places, for tsearch */
};

/* As struct ledger_code. The range must not be empty. */
void generated_register(struct generated *generated, uint64_t start, uint64_t end,
                        const char *name);

/* `address` is a return address unless `exact`. */
const struct generated_place *generated_ask(struct generated *generated, uint64_t address,
                                            bool exact);

/* Names what is still nameless. False if the process's map was refused. */
bool generated_read_perf_map(struct generated *generated, const struct profile_process *process);

/* Returns the location's index. Frames with one name are one location, whatever their addresses. */
uint32_t generated_add_location(struct profile *profile, const struct generated_place *place,
                                uint64_t address, bool exact);

void generated_free(struct generated *generated);

#endif
