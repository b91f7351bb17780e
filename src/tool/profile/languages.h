/* What a profile says of the languages in its stacks. A set of languages has the bit 1 << language.
 */
#ifndef NMT_PROFILE_LANGUAGES_H
#define NMT_PROFILE_LANGUAGES_H

#include "profile/profile.h"

/* Each also says where a frame is that has no module. */
extern const char *const languages_names[LEDGER_LANGUAGE_COUNT];

/* Why a stack has no more frames: an enum ledger_end, or one of these for a chain that failed. */
#define LANGUAGES_END(chain_end) (LEDGER_END_COUNT + (chain_end)-LEDGER_CHAIN_DEPTH)
enum { LANGUAGES_END_COUNT = LANGUAGES_END(LEDGER_CHAIN_END_COUNT) };

/* Native frames that end early cut nothing short, once they have reached the runtime whose frames
 * go on from there. */
unsigned languages_end_of(const struct profile *profile, const struct profile_site *site);

/* Those of the site's chain. */
unsigned languages_of_site(const struct profile *profile, const struct profile_site *site);

/* Whether the module is Python's program or library, and so has nobody else's code. */
bool languages_is_python(const struct profile_module *module);

/* Likewise, or Python is known to be linked into it. */
bool languages_has_python(const struct profile_module *module);

/* Whether Python's objects were counted. */
bool languages_has_pool(const struct profile *profile);

/* What two profiles must leave out to be compared, because one of them did not record it. */
struct languages_gap {
    unsigned frames;
    bool has_pool;
};

struct languages_gap languages_gap_between(const struct profile *one, const struct profile *other);

#endif
