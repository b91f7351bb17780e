/* The processes that have a ledger in the ledger folder, oldest first. */
#ifndef NMT_ANALYSIS_PROCESS_LIST_H
#define NMT_ANALYSIS_PROCESS_LIST_H

#include "profile/selection.h"

struct process_list {
    struct process_list_row {
        uint32_t pid, uid;
        enum profile_state state;
        uint64_t started_ns;
        struct profile_amount live;
        const char *command, *ledger;
        const char *title; /* as ps shows it now; NULL unless it runs */
    } * rows;
    size_t count;
    struct arena arena; /* has all of it, and the caller frees it */
};

/* Other users' ledgers are not our business, but a damaged one of ours gets a complaint. */
bool process_list_read(struct process_list *list, const char *ledger_dir,
                       const struct selection *selection, struct error *error);

#endif
