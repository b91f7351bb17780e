/* Prints the stacks that a program interned through nmt.h. */
#ifndef NMT_OUTPUT_INTERNED_H
#define NMT_OUTPUT_INTERNED_H

#include "output/report.h"

struct interned_request {
    const uint32_t *ids;
    size_t id_count;
    bool shows_inlined;
};

/* Fails, naming the id, unless the profile has a stack for each. */
bool interned_check(const struct profile *profile, const struct interned_request *request,
                    const char *target, struct error *error);

/* Uses the options' format and focus. In a sum of processes, an id stands for each one's stack. */
void interned_write(FILE *out, const struct profile *profile,
                    const struct interned_request *request, const struct report_options *options);

#endif
