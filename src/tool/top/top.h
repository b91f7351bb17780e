/* `nmt top`: reads a process again and again, and shows it in the terminal until the user quits. */
#ifndef NMT_TOP_TOP_H
#define NMT_TOP_TOP_H

#include "base/error.h"
#include "query/focus.h"

struct top_request {
    int pid;
    uint64_t every_ns;
    const char *ledger_dir; /* as for target_load */
    const struct focus *focus;
    bool full_names;
};

bool top_run(const struct top_request *request, struct error *error);

#endif
