/* A shared AddressSanitizer ends a program in which any library comes before its own, for fear of
 * losing calls. We pass them all on, so we stay out of the list that it checks. The option that
 * turns the check off is no help: a program's own __asan_default_options would replace ours. */
#include "preload/next.h"

typedef int visitor(struct dl_phdr_info *object, size_t size, void *argument);

struct visit {
    visitor *visit;
    void *argument;
};

static _Atomic bool has_checked;

static bool is_address_sanitizer(const struct link_map *map)
{
    return elf_image_function(map, "__asan_init") != NULL;
}

static int visit_others(struct dl_phdr_info *object, size_t size, void *argument)
{
    const struct visit *visit = argument;

    if (object->dlpi_addr == elf_image_map_at((uintptr_t)visit_others)->l_addr)
        return 0;
    return visit->visit(object, size, visit->argument);
}

/* The check is the first walk that stops early. Later ones must see us, to name our frames. */
static NOINLINE int iterate_others(__typeof__(&dl_iterate_phdr) iterate, struct visit visit)
{
    int result = iterate(visit_others, &visit);

    store_relaxed(&has_checked, result != 0);
    return result;
}

/* A tail call, since libc lists the namespace of its caller. */
EXPORTED int dl_iterate_phdr(visitor *visit, void *argument)
{
    __typeof__(&dl_iterate_phdr) iterate = NEXT(dl_iterate_phdr);

    if (!load_relaxed(&has_checked) && is_address_sanitizer(elf_image_map_at((uintptr_t)visit)))
        return iterate_others(iterate, (struct visit){visit, argument});
    return iterate(visit, argument);
}
