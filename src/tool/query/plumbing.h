/* Guesses whether a function only gets memory for its caller, who decides how long it is kept.
 * wrappers.h lists the well-known ones, which reports hide. These guesses change only the owner. */
#ifndef NMT_QUERY_PLUMBING_H
#define NMT_QUERY_PLUMBING_H

#include "profile/profile.h"

enum plumbing {
    PLUMBING_NONE,
    PLUMBING_HELPER,    /* it copies, grows a buffer, maps pages or starts a thread */
    PLUMBING_ALLOCATOR, /* what it calls is plumbing too */
};

/* The call must have a function, of which `brief` is short_name_without_parameters. In installed
 * code a looser likeness is enough, since no line of it is the user's to fix. */
enum plumbing plumbing_of(const struct profile_frame *call, const char *brief, bool is_installed);

#endif
