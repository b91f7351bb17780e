#include "preload/next.h"

#include "preload/libc.h"
#include "preload/redirect.h"
#include "startup/config.h"

struct next next;

static bool is_glibc(const struct link_map *map)
{
    return elf_image_symbol(map, "gnu_get_libc_version") != NULL;
}

/* Goes no further than libc, since another thread may be unloading what follows it. */
static const struct link_map *definer_from(const struct link_map *map, const char *name)
{
    for (; map != NULL && elf_image_symbol(map, name) == NULL; map = map->l_next) {
        if (is_glibc(map))
            return elf_image_symbol(libc_threads(), name) != NULL ? libc_threads() : NULL;
    }
    return map;
}

static const struct link_map *next_definer(const char *name)
{
    const struct link_map *own = elf_image_own_map();
    const struct link_map *map = elf_image_first_map();

    while (map != own && !is_glibc(map))
        map = map->l_next;
    /* Linked after libc instead of preloaded, we are hardly ever called. */
    return definer_from(map == own ? own->l_next : elf_image_first_map(), name);
}

void *next_function(const char *name)
{
    return redirect_original(next_definer(name), name);
}

void next_find(void)
{
    struct elf_image loader;
    struct elf_image tracker = {0};

    next.malloc = (void *(*)(size_t))next_function("malloc");
    next.free = (void (*)(void *))next_function("free");
    next.calloc = (void *(*)(size_t, size_t))next_function("calloc");
    next.realloc = (void *(*)(void *, size_t))next_function("realloc");
    next.posix_memalign = (int (*)(void **, size_t, size_t))next_function("posix_memalign");
    next.aligned_alloc = (void *(*)(size_t, size_t))next_function("aligned_alloc");
    next.memalign = (void *(*)(size_t, size_t))next_function("memalign");
    next.valloc = (void *(*)(size_t))next_function("valloc");
    next.pvalloc = (void *(*)(size_t))next_function("pvalloc");

    elf_image_at((uintptr_t)next_find, &tracker);
    next.tracker = elf_image_own_map();
    next.tracker_start = tracker.start;
    next.tracker_size = tracker.end - tracker.start;
    next.libc = elf_image_definer(elf_image_first_map(), "gnu_get_libc_version");
    next.allocator = next_definer("malloc");
    next.is_libc = next_definer("free") == next.libc;
    next.first_malloc =
        config_is_attached() ? next.tracker : elf_image_definer(elf_image_first_map(), "malloc");

    const struct link_map *map = elf_image_definer(elf_image_first_map(), "_dl_allocate_tls");

    /* Behind another free, the return address says nothing of who is freeing. */
    if (!config_is_attached() && elf_image_definer(elf_image_first_map(), "free") != next.tracker) {
        next.loader_size = UINTPTR_MAX;
    } else if (elf_image_at((uintptr_t)elf_image_function(map, "_dl_allocate_tls"), &loader)) {
        next.loader_start = loader.start;
        next.loader_size = loader.end - loader.start;
        next.is_sanitizer = elf_image_function(next.allocator, "__lsan_do_leak_check") != NULL;
    }
}
