#include "preload/jemalloc.h"

#include "format/decimal.h"
#include "preload/entry.h"
#include "preload/hooks.h"
#include "preload/next.h"
#include "preload/redirect.h"
#include "preload/symtab.h"
#include "startup/config.h"
#include "sys/complain.h"
#include "sys/sys.h"

#include <string.h>

typedef int control_function(const char *name, void *old, size_t *old_size, void *value,
                             size_t value_size);

static control_function *control;
static void *handle; /* of our hooks */

/* Built with a prefix, jemalloc is there beside malloc and not in its place. */
static bool serves_malloc;

/* jemalloc's pages.c, or all of a shared jemalloc. */
static struct {
    uintptr_t start, end;
} mappers[16];

static size_t mapper_count;

static const char *const prefixes[] = {"_rjem_je_", "_rjem_", "je_", ""};

/* The outermost of jemalloc's frames when a hook fires is one of these. */
static const char *const entry_points[] = {
    "malloc",
    "malloc_default",
    "calloc",
    "realloc",
    "posix_memalign",
    "aligned_alloc",
    "memalign",
    "valloc",
    "pvalloc",
    "mallocx",
    "rallocx",
    "do_rallocx",
    "xallocx",
    "_Z13fallback_implILb0EEPvm",
    "_Z13fallback_implILb1EEPvm",
    "_ZL9handleOOMmb",
};

static const char *const mapping_functions[] = {
    "os_pages_map",      "pages_map",      "pages_map_slow",     "pages_boot",      "pages_commit",
    "pages_commit_impl", "pages_decommit", "pages_purge_forced", "os_pages_commit",
};

/* The compiler may have added a suffix, as in malloc.cold. */
static bool is_named(const char *name, const char *wanted)
{
    size_t length = strlen(wanted);

    return strncmp(name, wanted, length) == 0 && (name[length] == '\0' || name[length] == '.');
}

static void add_mapper(uintptr_t start, size_t size)
{
    if (mapper_count < LENGTH(mappers)) {
        mappers[mapper_count].start = start;
        mappers[mapper_count++].end = start + size;
    }
}

bool jemalloc_maps_from(uintptr_t address)
{
    for (size_t i = 0; control != NULL && i < mapper_count; i++) {
        if (address >= mappers[i].start && address < mappers[i].end)
            return true;
    }
    return false;
}

static void visit_function(const char *name, uintptr_t address, size_t size)
{
    const char *const *prefix = prefixes;

    while (strncmp(name, *prefix, strlen(*prefix)) != 0)
        prefix++;
    name += strlen(*prefix);
    if (strcmp(name, "mallctl") == 0) {
        control = (control_function *)address;
        serves_malloc = **prefix == '\0';
    }
    for (size_t i = 0; i < LENGTH(mapping_functions); i++) {
        if (is_named(name, mapping_functions[i]))
            add_mapper(address, size);
    }
    if (strncmp(name, "_Znw", 4) == 0 || strncmp(name, "_Zna", 4) == 0)
        hooks_add_entry_point(address, size);
    for (size_t i = 0; i < LENGTH(entry_points); i++) {
        if (is_named(name, entry_points[i]))
            hooks_add_entry_point(address, size);
    }
}

void jemalloc_find(const char *executable)
{
    const struct link_map *map = elf_image_definer(elf_image_first_map(), "mallctl");
    struct elf_image library;

    if (control != NULL)
        return;
    if (map == NULL || map == elf_image_first_map())
        symtab_scan(executable, (const char *const[]){"mallctl", NULL}, visit_function);
    if (control != NULL)
        return;
    serves_malloc = map != NULL;
    if (map == NULL)
        map = elf_image_definer(elf_image_first_map(), "je_mallctl");
    control = (control_function *)elf_image_function(map, serves_malloc ? "mallctl" : "je_mallctl");
    if (map != elf_image_first_map() && elf_image_at((uintptr_t)control, &library)) {
        hooks_add_entry_point(library.start, library.end - library.start);
        add_mapper(library.start, library.end - library.start);
    }
}

bool jemalloc_is_present(void)
{
    return control != NULL;
}

bool jemalloc_is_in(const struct link_map *map)
{
    return control != NULL && elf_image_map_at((uintptr_t)control) == map;
}

static bool read_value(const char *name, void *value, size_t size)
{
    return control(name, value, &size, NULL, 0) == 0;
}

/* As 50300 for 5.3.0; 0 if jemalloc does not say. */
static uint64_t version(void)
{
    const char *text = NULL;
    uint64_t number = 0;

    if (!read_value("version", (void *)&text, sizeof text))
        return 0;
    for (int i = 0; i < 3; i++, text++) {
        uint64_t part;

        if ((text = decimal_parse(text, &part)) == NULL || (i < 2 && *text != '.'))
            return 0;
        number = number * 100 + part;
    }
    return number;
}

static bool install(void)
{
    enum { FIRST_WITH_PVALLOC = 50301 };
    struct hooks hooks = hooks_for(version() >= FIRST_WITH_PVALLOC);
    size_t size = sizeof handle;

    return control("experimental.hooks.install", (void *)&handle, &size, &hooks, sizeof hooks) == 0;
}

/* The option came with 5.3.1. */
static bool rounds_to_pages(void)
{
    bool has_no_classes = false;
    size_t page = 0;

    return read_value("opt.disable_large_size_classes", &has_no_classes, sizeof has_no_classes) &&
           has_no_classes && read_value("arenas.page", &page, sizeof page) && page == sys_page();
}

void jemalloc_install_hooks(void)
{
    bool hooked = control != NULL && install();

    /* What passed a wrapper would reach the hooks, and have a second chance of being sampled. */
    if (hooked)
        sampler.pass_below = 0;

    bool is_ahead = next.first_malloc != next.tracker && !redirect_has_own_malloc();
    bool reaches_malloc =
        !is_ahead || (hooked && serves_malloc && jemalloc_is_in(next.first_malloc));

    for (size_t i = 0; is_ahead && i < config.limits.count; i++) {
        if (!config.limits.rules[i].is_fatal)
            complain("the limit '", config.limits.rules[i].text, "' of NMT_LIMIT has no effect: ",
                     "malloc is defined ahead of libnmt.so, which so cannot make it fail");
    }
    atomic_fetch_or(
        &ledger_writer_header->flags,
        (hooked ? LEDGER_HOOKED : 0U) |
            (hooked && serves_malloc && rounds_to_pages() ? LEDGER_ROUNDS_TO_PAGES : 0U) |
            (control != NULL && !hooked ? LEDGER_BLIND_JEMALLOC : 0U) |
            (reaches_malloc ? 0U : LEDGER_BLIND_MALLOC));
}

void jemalloc_remove_hooks(void)
{
    if (handle != NULL)
        control("experimental.hooks.remove", NULL, NULL, (void *)&handle, sizeof handle);
    handle = NULL;
}

/* Exit is often called from a signal handler, which may have interrupted jemalloc. */
static bool is_safe_to_call(void)
{
    struct thread *thread = load_relaxed(&sys_confined) ? NULL : entry_enter();

    if (thread == NULL)
        return false;
    walk_stack(&thread->walk, CPU_CALLER(), &thread->predictor.stack,
               (struct walk_extent){.depth = LEDGER_MAX_DEPTH});

    bool safe = thread->walk.end == LEDGER_END_COMPLETE;

    for (size_t i = 0; i < thread->walk.frame_count; i++)
        safe &= !thread->walk.is_exact[i];
    entry_leave();
    return safe;
}

void jemalloc_publish_statistics(void)
{
    uint64_t epoch = 1;
    size_t allocated;
    size_t active;
    size_t resident;

    /* The figures are stale until the epoch is written. */
    if (control == NULL || !entry_process.locks_are_sound || !is_safe_to_call() ||
        control("epoch", NULL, NULL, &epoch, sizeof epoch) != 0 ||
        !read_value("stats.allocated", &allocated, sizeof allocated) ||
        !read_value("stats.active", &active, sizeof active) ||
        !read_value("stats.resident", &resident, sizeof resident))
        return;
    ledger_writer_gauge(LEDGER_JEMALLOC_ALLOCATED, allocated);
    ledger_writer_gauge(LEDGER_JEMALLOC_ACTIVE, active);
    ledger_writer_gauge(LEDGER_JEMALLOC_RESIDENT, resident);
    ledger_writer_gauge(LEDGER_JEMALLOC_TAKEN_NS, sys_now_ns());
}
