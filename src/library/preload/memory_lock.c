/* The kernel refuses MCL_CURRENT if the whole address space, ours included, exceeds the limit. So
 * unlocking our part afterwards would be too late, and the host's mappings are locked one by one.
 */
#include "preload/memory_lock.h"

#include "preload/entry.h"
#include "preload/libc.h"
#include "preload/next.h"
#include "sys/filter.h"
#include "sys/pages.h"
#include "sys/sys.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

struct span {
    uintptr_t start, end;
};

struct search {
    uintptr_t from;
    struct span found;
};

static void consider(uintptr_t start, size_t size, void *argument)
{
    struct search *search = argument;

    if (start + size > search->from && start < search->found.start)
        search->found = (struct span){start, start + size};
}

/* The lowest of our mappings that ends above `from`; both are UINTPTR_MAX if there is none. */
static struct span next_own(uintptr_t from)
{
    struct search search = {from, {UINTPTR_MAX, UINTPTR_MAX}};

    consider(next.tracker_start, sys_page_up(next.tracker_size), &search);
    pages_visit(consider, &search);
    ledger_writer_visit(consider, &search);
    return search.found;
}

/* The kernel may have joined a mapping of ours to the host's. Like mlockall, this passes over
 * what cannot be made resident. */
static size_t lock_host_part(struct span span, int flags)
{
    size_t size = 0;

    while (span.start < span.end) {
        struct span own = next_own(span.start);
        uintptr_t end = own.start < span.end ? own.start : span.end;

        if (end > span.start) {
            size += end - span.start;
            if (flags != 0)
                sys_call(flags & MCL_ONFAULT ? SYS_mlock2 : SYS_mlock, span.start, end - span.start,
                         MLOCK_ONFAULT);
        }
        span.start = own.end;
    }
    return size;
}

/* Returns the size of the host's mappings, or 0 if they cannot be listed. With no flags, that is
 * all that it does. */
static size_t lock_host(int flags)
{
    int maps = sys_open(AT_FDCWD, "/proc/thread-self/maps", O_RDONLY, 0);
    uintptr_t bounds[2] = {0};
    size_t field = 0, size = 0;
    char text[512] = "";

    for (long length; (length = sys_call(SYS_read, maps, text, sizeof text)) > 0;) {
        for (const char *letter = text; letter < text + length; letter++) {
            if (*letter == '\n') {
                if (bounds[0] >> (sizeof *bounds * 8 - 1) == 0) /* not the kernel's */
                    size += lock_host_part((struct span){bounds[0], bounds[1]}, flags);
                field = bounds[0] = bounds[1] = 0;
            } else if (*letter == '-' || *letter == ' ') {
                field++;
            } else if (field < LENGTH(bounds)) {
                bounds[field] = bounds[field] * 16 +
                                (uintptr_t)(*letter <= '9' ? *letter - '0' : *letter - 'a' + 10);
            }
        }
    }
    if (maps >= 0)
        sys_close(maps);
    return size;
}

/* Past the limit it takes a privilege, which a locked mapping with no pages tests for. */
static bool may_lock(size_t size)
{
    struct rlimit limit = {0};

    sys_call(SYS_prlimit64, 0, RLIMIT_MEMLOCK, NULL, &limit);
    if (size <= limit.rlim_cur)
        return true;

    long probe = sys_call(SYS_mmap, NULL, limit.rlim_cur + sys_page(), PROT_NONE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);

    if (probe >= 0)
        sys_call(SYS_munmap, probe, limit.rlim_cur + sys_page());
    return probe >= 0;
}

static void unlock_own(void)
{
    if (!FILTER_ALLOWS(SYS_munlock))
        return;
    for (struct span own = next_own(0); own.start != UINTPTR_MAX; own = next_own(own.end))
        sys_call(SYS_munlock, own.start, own.end - own.start);
}

/* A sanitizer's mlockall does nothing, because its shadow is terabytes long. */
static bool may_lock_one_by_one(void)
{
    return NEXT(mlockall) == LIBC(mlockall) &&
           FILTER_ALLOWS(SYS_openat, SYS_read, SYS_close, SYS_prlimit64, SYS_mmap, SYS_mlock,
                         SYS_mlock2, SYS_mlockall, SYS_munlockall);
}

static int lock_current(int flags, bool was_future_locked)
{
    pages_drop_spare();

    size_t size = may_lock_one_by_one() ? lock_host(0) : 0;

    if (size == 0 || !may_lock(size)) {
        int result = NEXT(mlockall)(flags);

        unlock_own();
        return result;
    }

    /* Any call replaces what an earlier one said of the future. */
    int result = flags & MCL_FUTURE  ? NEXT(mlockall)(flags & ~MCL_CURRENT)
                 : was_future_locked ? NEXT(munlockall)()
                                     : 0;

    if (result == 0)
        lock_host(flags);
    return result;
}

int memory_lock_all(int flags)
{
    entry_open();

    bool was_future_locked = atomic_exchange(&pages_future_is_locked, true);
    bool locks_current = (flags & ~(MCL_FUTURE | MCL_ONFAULT)) == MCL_CURRENT;
    int result = locks_current ? lock_current(flags, was_future_locked) : NEXT(mlockall)(flags);

    atomic_store(&pages_future_is_locked,
                 result == 0 ? (flags & MCL_FUTURE) != 0 : was_future_locked);
    return result;
}

int memory_lock_none(void)
{
    int result = NEXT(munlockall)();

    if (result == 0)
        atomic_store(&pages_future_is_locked, false);
    return result;
}

/* The kernel does not let a locked page be dropped. */
void memory_lock_find(void)
{
    long page =
        sys_call(SYS_mmap, NULL, CPU_LEAST_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool is_locked = page < 0
                         ? page == -EAGAIN
                         : sys_call(SYS_madvise, page, CPU_LEAST_PAGE, MADV_DONTNEED) == -EINVAL;

    if (page >= 0)
        sys_call(SYS_munmap, page, CPU_LEAST_PAGE);
    atomic_store(&pages_future_is_locked, is_locked);
    if (is_locked)
        unlock_own();
}
