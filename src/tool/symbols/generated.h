/* Finds the names of one process's generated code.
 *
 * An address may be one function's and later another's. So tell it what the program registered, and
 * ask for addresses, in the order in which those things happened; then read the perf map; and only
 * then make locations. A zeroed struct is ready for use. */
#ifndef NMT_SYMBOLS_GENERATED_H
#define NMT_SYMBOLS_GENERATED_H

#include "profile/profile.h"

/* Holds an address's name, once that is known. */
struct generated_place;

struct generated {
    struct arena arena;
    void *registered, *waiting; /* trees of places, for tsearch */
    struct generated_place **asked;
    size_t asked_count, asked_capacity;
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
