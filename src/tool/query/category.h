/* Which library or executable asked for the memory. */
#ifndef NMT_QUERY_CATEGORY_H
#define NMT_QUERY_CATEGORY_H

#include "profile/profile.h"

/* The category where no rule applies (focus.h): that of thread stacks, or the site's tag. Failing
 * those, the base name of the first module on the stack that is not libc, the loader or the C++
 * runtime, or else of the innermost module. A stack with no module gets a name in brackets. Only
 * native frames count. The result lives as long as the profile. */
const char *category_of(const struct profile *profile, const struct profile_site *site);

/* Whether the site's kind or tag decides its category, so that no rule does. */
bool category_is_given(const struct profile_site *site);

/* Whether the site has the tag of an arena. */
bool category_is_arena(const struct profile *profile, const struct profile_site *site);

#endif
