#include "preload/shed.h"

#include "preload/next.h"
#include "sys/sys.h"

#include <errno.h>
#include <string.h>

enum { MAX_REFUSALS = 1 << 16, DESCRIPTOR_SIZE = 4096 /* at most, on either side */ };

#define TOP (((uintptr_t)1 << CPU_USER_ADDRESS_BITS) - sys_page())

struct search {
    uintptr_t from;
    uintptr_t start, end; /* the lowest pages to keep that end above `from` */
};

static void keep(struct search *search, uintptr_t address, size_t size)
{
    uintptr_t start = sys_page_down(address), end = sys_page_up(address + size);

    if (end > search->from && start < search->start) {
        search->start = start;
        search->end = end;
    }
}

/* One sealed page, such as the vDSO's, makes the kernel refuse a whole range. */
static void unmap(uintptr_t start, uintptr_t end)
{
    size_t pages = SIZE_MAX;

    for (unsigned refusals = 0; start < end && refusals < MAX_REFUSALS;) {
        if (pages > (end - start) / sys_page())
            pages = (end - start) / sys_page();
        if (sys_call(SYS_munmap, start, pages * sys_page()) == 0) {
            start += pages * sys_page();
            pages *= 2;
            continue;
        }
        refusals++;
        if (pages > 1)
            pages /= 2;
        else
            start += sys_page();
    }
}

void shed_host_memory(char *const *arguments)
{
    struct elf_image libc, loader;

    if (next.libc == NULL || !elf_image_at((uintptr_t)next.libc->l_ld, &libc) ||
        !elf_image_at(_r_debug.r_ldbase, &loader))
        return;
    for (uintptr_t from = 0; from < TOP;) {
        struct search search = {from, TOP, TOP};
        size_t count = 0;

        keep(&search, next.tracker_start, next.tracker_size);
        keep(&search, libc.start, libc.end - libc.start);
        keep(&search, (uintptr_t)&errno, sizeof errno);
        keep(&search, cpu_thread_pointer() - DESCRIPTOR_SIZE, 2 * DESCRIPTOR_SIZE);
        keep(&search, loader.start, loader.end - loader.start);
        for (; arguments[count] != NULL; count++)
            keep(&search, (uintptr_t)arguments[count], strlen(arguments[count]) + 1);
        keep(&search, (uintptr_t)arguments, (count + 1) * sizeof *arguments);
        unmap(from, search.start);
        from = search.end;
    }
}
