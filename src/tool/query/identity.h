/* Tells which sites of different profiles are the same (docs/diffs.md, "Site identity").
 *
 * A site is known by its category and by the module's base name and the function of each visible
 * call; a call with no name, by its module's build and its offset. So it stays the same under
 * ASLR, on another machine and after a rebuild. Stacks with equal keys are one site.
 *
 * One table serves any number of profiles. It numbers sites from 0 in the order met, and a number
 * never changes. It copies what it needs and names each distinct frame once, so a profile may be
 * freed as soon as it is counted, and counting a live process again and again is cheap.
 *
 * To compare two profiles, count both with one table and subtract by site number. */
#ifndef NMT_QUERY_IDENTITY_H
#define NMT_QUERY_IDENTITY_H

#include "query/catalog.h"
#include "query/focus.h"
#include "query/frame_cache.h"

struct identity;

struct identity_site {
    uint64_t id; /* a hash of the key: the same in every table with this focus and depth */
    const char *category;
    uint32_t example; /* one of its stacks: the one that held most when it last held anything */
    /* The site of which it may be a longer record; see identity_find_covers. */
    uint32_t truncated_prefix;
};

/* A stack as it was recorded: an index of the `sites` of identity_profile. */
struct identity_stack {
    uint32_t site; /* PROFILE_NONE if the filter rejects it */
    struct focus_start start;
};

/* One profile's figures. Sites and stacks that the table meets later are past the counts. */
struct identity_tally {
    struct profile_figures *sites, *stacks;
    size_t site_count, stack_count;
    struct profile_figures total; /* of those that the filter accepts */
    uint32_t *stack_by_site; /* for each of the profile's sites, as profile_any_site numbers them */
};

/* The depth of NMT_LEVEL=summary, at which a site is a category whatever the focus says. */
enum { IDENTITY_NO_STACKS = 0 };

/* The smallest NMT_DEPTH among the profile's processes, or IDENTITY_NO_STACKS. */
uint32_t identity_depth_of(const struct profile *profile);
uint32_t identity_common_depth(const struct profile *one, const struct profile *other);

/* Stacks are cut to `depth` frames: the least identity_depth_of the profiles to be counted. The
 * focus must outlive the table. */
struct identity *identity_open(const struct focus *focus, uint32_t depth);
void identity_close(struct identity *identity);

/* That of the focus, unless the depth is IDENTITY_NO_STACKS. */
enum focus_group identity_group(const struct identity *identity);

/* The profile may be named or not. A frame keeps the names and address that it had in the first
 * profile with that build of its module. */
struct identity_tally identity_count(struct identity *identity, const struct profile *profile);
/* Counts the sites outside the heap too, also in the tally's total. */
struct identity_tally identity_count_all(struct identity *identity, const struct profile *profile);
void identity_tally_free(struct identity_tally *tally);

/* Zero for a site that the tally does not have. */
static inline struct profile_figures identity_figures(const struct identity_tally *tally,
                                                      size_t site)
{
    return site < tally->site_count ? tally->sites[site] : (struct profile_figures){0};
}

/* What these return is good until the next identity_count; strings, until identity_close. */
size_t identity_site_count(const struct identity *identity);
const struct identity_site *identity_site(const struct identity *identity, size_t site);
const struct identity_stack *identity_stack(const struct identity *identity, size_t stack);
/* Every module, location and stack met so far, named, with no processes and no figures. */
const struct catalog *identity_catalog(const struct identity *identity);
const struct profile *identity_profile(const struct identity *identity);

/* Fills in the visible frames of the site's example, with no `text`, and returns how many: none
 * when grouping by library, or if no stack was recorded. text_format_frame prints one. */
size_t identity_frames(struct identity *identity, size_t site,
                       struct cached_frame frames[LEDGER_MAX_DEPTH]);

/* The depth counts machine frames, so a rebuild that inlines differently cuts a deep stack at
 * another call. This sets each site's `truncated_prefix` to the shortest site that was cut by the
 * depth and with which it begins. Until then, and if there is none, a site is its own prefix. */
void identity_find_covers(struct identity *identity);

#endif
