/* The mmap family. libc and the loader make their own calls directly, and so are not counted. */
#include "preload/entry.h"
#include "preload/jemalloc.h"
#include "preload/next.h"
#include "preload/redirect.h"
#include "preload/reentry.h"
#include "preload/unseen.h"
#include "startup/config.h"
#include "sys/readable.h"
#include "sys/sys.h"
#include "track/regions.h"

#include <stdarg.h>
#include <sys/mman.h>

enum { KEEPS_OLD = 4 /* MREMAP_DONTUNMAP, which older headers lack */ };

static struct range changed_pages(const void *address, size_t size)
{
    struct range range = {(uintptr_t)address, (uintptr_t)address + sys_page_up(size)};

    readable_forget(range.start, range.end);
    return range;
}

static bool is_allocator(uintptr_t address)
{
    if (entry_thread.inside || jemalloc_maps_from(address))
        return true;

    const struct link_map *map = elf_image_map_at(address);

    return redirect_covers(map) ||
           (map == next.allocator && map != next.libc && map->l_prev != NULL);
}

/* A detour brings us libc's own calls too. */
static bool is_counted(struct cpu_caller caller)
{
    return entry_open() &&
           !(config_is_attached() && elf_image_map_at(cpu_caller_pc(caller) - 1) == next.libc);
}

static void note_mapping(struct range range, uint32_t flags, struct cpu_caller caller)
{
    reentry_check(caller, REENTRY_MAPS);
    if (is_allocator(cpu_caller_pc(caller) - 1))
        regions_map(range, 0, flags | LEDGER_REGION_ALLOCATOR, 0);
    else
        regions_map(range, entry_site(caller, LEDGER_KIND_MAPPING, entry_tag()), flags, 0);
}

static void *mapped(void *result, size_t size, int protection, int flags, struct cpu_caller caller)
{
    if (result != MAP_FAILED && is_counted(caller)) {
        if (!is_allocator(cpu_caller_pc(caller) - 1))
            unseen_check_mapping(cpu_caller_pc(caller) - 1, size, protection, flags);
        note_mapping(changed_pages(result, size),
                     (protection != PROT_NONE ? LEDGER_REGION_COMMITTED : 0U) |
                         (flags & MAP_ANONYMOUS ? 0U : LEDGER_REGION_FILE),
                     caller);
    }
    return result;
}

EXPORTED void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    return mapped(NEXT(mmap)(address, size, protection, flags, fd, offset), size, protection, flags,
                  CPU_CALLER());
}

EXPORTED void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
    return mapped(NEXT(mmap64)(address, size, protection, flags, fd, offset), size, protection,
                  flags, CPU_CALLER());
}

EXPORTED int munmap(void *address, size_t size)
{
    uint64_t serial = regions_serial();
    int result = NEXT(munmap)(address, size);

    if (result == 0 && entry_open())
        regions_unmap(changed_pages(address, size), serial);
    return result;
}

/* As with realloc, the result belongs to the caller. */
EXPORTED void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    uint32_t region_flags = LEDGER_REGION_COMMITTED;
    va_list rest;

    va_start(rest, flags);
    void *wanted = flags & (MREMAP_FIXED | KEEPS_OLD) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    if (is_counted(CPU_CALLER()))
        regions_flags_at((uintptr_t)old, &region_flags);

    uint64_t serial = regions_serial();
    void *result = NEXT(mremap)(old, old_size, size, flags, wanted);

    if (result == MAP_FAILED || !is_counted(CPU_CALLER()))
        return result;
    if (old_size != 0 && !(flags & KEEPS_OLD))
        regions_unmap(changed_pages(old, old_size), serial);
    note_mapping(changed_pages(result, size),
                 region_flags & (LEDGER_REGION_COMMITTED | LEDGER_REGION_FILE), CPU_CALLER());
    return result;
}

static int reprotected(int result, const void *address, size_t size, int protection,
                       struct cpu_caller caller)
{
    if (result == 0 && size != 0 && is_counted(caller))
        regions_protect(changed_pages(address, size),
                        protection & (PROT_READ | PROT_WRITE | PROT_EXEC));
    return result;
}

EXPORTED int mprotect(void *address, size_t size, int protection)
{
    return reprotected(NEXT(mprotect)(address, size, protection), address, size, protection,
                       CPU_CALLER());
}

EXPORTED int pkey_mprotect(void *address, size_t size, int protection, int key)
{
    return reprotected(NEXT(pkey_mprotect)(address, size, protection, key), address, size,
                       protection, CPU_CALLER());
}
