#include "profile/languages.h"

#include "base/stable_name.h"
#include "format/runtime.h"

#include <stdlib.h>

const char *const languages_names[LEDGER_LANGUAGE_COUNT] = {[LEDGER_NATIVE] = "generated code",
                                                            [LEDGER_PYTHON] = "Python",
                                                            [LEDGER_JAVA] = "Java",
                                                            [LEDGER_GO] = "Go"};

static bool is_runtime_of(const struct profile_module *module, enum ledger_language language)
{
    return (module->flags & profile_runtime_flag(language, LEDGER_RUNTIME_READ)) != 0;
}

unsigned languages_of_site(const struct profile *profile, const struct profile_site *site)
{
    unsigned languages = 0;

    for (size_t i = 0; site->chain_end != LEDGER_NO_CHAIN && i < site->location_count; i++)
        languages |= 1U << profile->locations[site->locations[i]].language;
    return languages & ~(1U << LEDGER_NATIVE);
}

static bool reaches_runtime(const struct profile *profile, const struct profile_site *site)
{
    const struct profile_location *last = NULL;
    enum ledger_language language = LEDGER_NATIVE;

    for (size_t i = 0; i < site->location_count; i++) {
        const struct profile_location *place = &profile->locations[site->locations[i]];

        if (place->language != LEDGER_NATIVE)
            language = place->language;
        else if (language != LEDGER_NATIVE)
            return true;
        else
            last = place;
    }
    if (last == NULL || language == LEDGER_NATIVE)
        return false;
    if (language == LEDGER_JAVA)
        return site->end == LEDGER_END_NO_MODULE;
    /* A Go program's C code is in the runtime's module too. */
    return last->module != PROFILE_NONE &&
           is_runtime_of(&profile->modules[last->module], language) &&
           (language != LEDGER_GO || site->end != LEDGER_END_DEPTH);
}

unsigned languages_end_of(const struct profile *profile, const struct profile_site *site)
{
    if (site->chain_end > LEDGER_CHAIN_COMPLETE)
        return LANGUAGES_END(site->chain_end);
    return site->chain_end == LEDGER_CHAIN_COMPLETE && reaches_runtime(profile, site)
               ? LEDGER_END_COMPLETE
               : site->end;
}

bool languages_is_python(const struct profile_module *module)
{
    const char *name = basename(module->path);

    name += runtime_starts_with(name, "lib") ? strlen("lib") : 0;
    if (!runtime_starts_with(name, "python"))
        return false;
    name += strlen("python");
    name += strspn(name, "0123456789.dmt");
    return *name == '\0' || runtime_starts_with(name, "so");
}

bool languages_has_python(const struct profile_module *module)
{
    return is_runtime_of(module, LEDGER_PYTHON) || languages_is_python(module);
}

static char *stem_of(const struct profile_module *module)
{
    char *stem = stable_name_of(basename(module->path));

    stable_name_cut_to_stem(stem);
    return stem;
}

/* An earlier nmt did not mark a runtime's module, so it is known by its name. */
static bool has_namesake(const struct profile *profile, const struct profile_module *module)
{
    char *stem = stem_of(module);
    bool found = false;

    for (size_t i = 0; i < profile->module_count && !found; i++) {
        char *other = stem_of(&profile->modules[i]);

        found = strcmp(stem, other) == 0;
        free(other);
    }
    free(stem);
    return found;
}

static bool reads(const struct profile *profile, enum ledger_language language)
{
    for (size_t i = 0; i < profile->module_count; i++) {
        if (is_runtime_of(&profile->modules[i], language))
            return true;
    }
    return false;
}

bool languages_has_pool(const struct profile *profile)
{
    for (size_t i = 0; i < profile->tag_count; i++) {
        if (profile->tags[i].is_pool)
            return true;
    }
    return false;
}

static void add_gap(struct languages_gap *gap, const struct profile *richer,
                    const struct profile *poorer)
{
    for (size_t i = 0; i < richer->module_count; i++) {
        for (unsigned language = LEDGER_NATIVE + 1; language < LEDGER_LANGUAGE_COUNT; language++) {
            if (!is_runtime_of(&richer->modules[i], language) ||
                !has_namesake(poorer, &richer->modules[i]))
                continue;
            gap->frames |= reads(poorer, language) ? 0 : 1U << language;
            gap->has_pool |= language == LEDGER_PYTHON && languages_has_pool(richer) &&
                             !languages_has_pool(poorer);
        }
    }
}

struct languages_gap languages_gap_between(const struct profile *one, const struct profile *other)
{
    struct languages_gap gap = {0};

    add_gap(&gap, one, other);
    add_gap(&gap, other, one);
    return gap;
}
