#include "preload/shed.h"

#include "preload/next.h"
#include "sys/sys.h"

#include <errno.h>
#include <string.h>

enum { MAX_REFUSALS = 1 << 16 };

/* The kernel maps nothing above this unless it is asked to. */
#define TOP (((uintptr_t)1 << (CPU_ADDRESS_BITS - 1)) - CPU_PAGE)

struct search {
    uintptr_t from;
    uintptr_t start, end; /* the lowest pages to keep that end above `from` */
};

static void keep(struct search *search, uintptr_t address, size_t size)
{
    uintptr_t start = address / CPU_PAGE * CPU_PAGE, end = ROUND_UP(address + size, CPU_PAGE);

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
        if (pages > (end - start) / CPU_PAGE)
            pages = (end - start) / CPU_PAGE;
        if (sys_call(SYS_munmap, start, pages * CPU_PAGE) == 0) {
            start += pages * CPU_PAGE;
            pages *= 2;
            continue;
        }
        refusals++;
        if (pages > 1)
            pages /= 2;
        else
            start += CPU_PAGE;
    }
}

void shed_host_memory(char *const *arguments)
{
    struct elf_image libc;

    if (next.libc == NULL || !elf_image_at((uintptr_t)next.libc->l_ld, &libc))
        return;
    for (uintptr_t from = 0; from < TOP;) {
        struct search search = {from, TOP, TOP};
        size_t count = 0;

        keep(&search, next.tracker_start, next.tracker_size);
        keep(&search, libc.start, libc.end - libc.start);
        keep(&search, (uintptr_t)&errno, sizeof errno);
        keep(&search, cpu_thread_pointer(), CPU_PAGE);
        for (; arguments[count] != NULL; count++)
            keep(&search, (uintptr_t)arguments[count], strlen(arguments[count]) + 1);
        keep(&search, (uintptr_t)arguments, (count + 1) * sizeof *arguments);
        unmap(from, search.start);
        from = search.end;
    }
}
