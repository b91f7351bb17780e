#include "query/module_names.h"

#include "base/memory.h"
#include "base/stable_name.h"

#include <stdlib.h>
#include <string.h>

static uint32_t add_name(struct module_names *names, const char *base, const struct intern *present,
                         size_t earlier_count)
{
    char *name = stable_name_of(base), *stem = memory_format("%s", name);
    size_t stem_count = names->stems.count;

    stable_name_cut_to_stem(stem);

    uint32_t family = intern_text(&names->stems, stem);
    uint32_t number = intern_find(&names->stables, name, strlen(name));
    uint32_t sibling = family < stem_count ? names->by_stem[family] : PROFILE_NONE;

    if (number == INTERN_NONE && sibling < earlier_count &&
        intern_find(present, names->items[sibling].text, strlen(names->items[sibling].text)) ==
            INTERN_NONE) {
        number = sibling;
    } else if (number == INTERN_NONE) {
        number = intern_add(&names->stables, name, strlen(name));
        names->items =
            memory_grow(names->items, &names->capacity, number + 1, sizeof *names->items);
        names->items[number] = (struct module_name){.text = arena_string(&names->arena, name)};
        names->by_stem =
            memory_grow(names->by_stem, &names->stem_capacity, family + 1, sizeof(uint32_t));
        names->by_stem[family] = family < stem_count ? PROFILE_NONE : number;
    }
    free(name);
    free(stem);
    return number;
}

void module_names_add(struct module_names *names, const struct profile *all,
                      const struct profile *source)
{
    size_t earlier_count = names->stables.count;
    struct intern present = {0};

    for (size_t i = 0; i < source->module_count && names->module_count < all->module_count; i++) {
        char *name = stable_name_of(basename(source->modules[i].path));

        intern_add(&present, name, strlen(name));
        free(name);
    }
    for (; names->module_count < all->module_count; names->module_count++) {
        const char *base = basename(all->modules[names->module_count].path);
        size_t base_count = names->bases.count;
        uint32_t index = intern_add(&names->bases, base, strlen(base));

        if (index == base_count) {
            names->by_base =
                memory_grow(names->by_base, &names->base_capacity, index + 1, sizeof(uint32_t));
            names->by_base[index] = add_name(names, base, &present, earlier_count);
        }
        names->items[names->by_base[index]].build_count++;
    }
    intern_free(&present);
}

void module_names_free(struct module_names *names)
{
    intern_free(&names->bases);
    intern_free(&names->stables);
    intern_free(&names->stems);
    free(names->items);
    free(names->by_base);
    free(names->by_stem);
    arena_free(&names->arena);
}

static const struct module_name *find(const struct module_names *names, const char *base)
{
    uint32_t index = intern_find(&names->bases, base, strlen(base));

    return index != INTERN_NONE ? &names->items[names->by_base[index]] : NULL;
}

const char *module_names_get(const struct module_names *names, const char *base)
{
    const struct module_name *name = find(names, base);

    return name != NULL ? name->text : base;
}

bool module_names_is_rebuilt(const struct module_names *names, const char *base)
{
    const struct module_name *name = find(names, base);

    return name != NULL && name->build_count > 1;
}
