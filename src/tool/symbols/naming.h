/* Names a profile's locations from its modules' files. */
#ifndef NMT_SYMBOLS_NAMING_H
#define NMT_SYMBOLS_NAMING_H

#include "profile/profile.h"

/* Names every location that has no names yet, and sets the modules' `problem`: what a snapshot
 * needs before it is written. */
void naming_complete(struct profile *profile);

/* For naming a few locations without changing the profile. A module's file is opened when it is
 * first needed. The profile may grow meanwhile. */
struct naming;

struct naming *naming_open(const struct profile *profile);
void naming_close(struct naming *naming);

/* Fills in the calls at the location and returns how many: at least one. They are the profile's own
 * if it has any. Their strings live as long as both the profile and `naming` do. */
size_t naming_resolve(struct naming *naming, uint32_t location,
                      struct profile_frame frames[PROFILE_MAX_FRAMES]);

/* As profile_module's `problem`, counting what was resolved so far. */
const char *naming_problem(const struct naming *naming, uint32_t module);

#endif
