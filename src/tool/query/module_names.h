/* The names under which modules go into keys by name: without what a rebuild or an upgrade changes.
 * An ordinary name, such as libz.so.1 or libglib-2.0.so.0, stays as it is. */
#ifndef NMT_QUERY_MODULE_NAMES_H
#define NMT_QUERY_MODULE_NAMES_H

#include "profile/profile.h"

/* Zeroed, it knows no module. */
struct module_names {
    struct intern bases, stables, stems;
    struct module_name {
        const char *text;
        uint32_t build_count;
    } * items;                   /* by the number of the stable name */
    uint32_t *by_base, *by_stem; /* that number; by stem, PROFILE_NONE if several have it */
    size_t capacity, base_capacity, stem_capacity;
    size_t module_count; /* that were added */
    struct arena arena;
};

/* Adds the modules that `all` has gained from `source`. One that takes the place of an earlier
 * module, as libfoo.so.2 does that of libfoo.so.1, gets its name, unless `source` has both. */
void module_names_add(struct module_names *names, const struct profile *all,
                      const struct profile *source);
void module_names_free(struct module_names *names);

/* Of a module's base name. Any other text is returned as it is. */
const char *module_names_get(const struct module_names *names, const char *base);

/* Whether several builds were added under the module's name. */
bool module_names_is_rebuilt(const struct module_names *names, const char *base);

#endif
