/* usage: scenes SCENE. Shapes glibc's heap, says "ready", and returns at the end of its input. The
 * status is 77 if the kernel cannot do what the scene needs. */
#include "programs/leaks/leaks.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define PAGE ((size_t)getpagesize())

enum { MIB = 1 << 20, UNSUPPORTED = 77, GUARD_INSTALL = 102 };

static void *kept[4096];
static size_t kept_count;
static pthread_barrier_t done;

APART void *filled(size_t size)
{
    return memset(malloc(size), 1, size);
}

APART void keep(size_t size)
{
    kept[kept_count++] = filled(size);
    ESCAPE(kept);
}

/* Loses 300 bytes, whose address stays in freed memory. */
APART void lose_to_free(size_t owner_size)
{
    void **owner = calloc(1, owner_size);

    keep_at(owner + 5, 300);
    free(owner);
}

/* 4 blocks of 2,632 bytes in all. The arena points into the last bytes of two: the one before a
 * free chunk, and the one before the top. */
APART void lose_four(void)
{
    lose_to_free(64);
    lose(1000);
    lose_to_free(5000);
    lose(1032);
}

static void *work(void *body)
{
    ((void (*)(void))body)();
    scrub();
    pthread_barrier_wait(&done);
    pause();
    return NULL;
}

static void in_thread(void (*body)(void))
{
    pthread_t thread;

    pthread_barrier_init(&done, NULL, 2);
    CHECK(pthread_create(&thread, NULL, work, body) == 0);
    pthread_barrier_wait(&done);
}

static void *idle(void *unused)
{
    return unused;
}

static void joined(void)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, idle, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

/* Loses four blocks in each of three arenas, and a mapped one of 4 MiB. */
static void arenas(void)
{
    in_thread(lose_four);
    in_thread(lose_four);
    joined();
    keep(4 * MIB);
    lose(4 * MIB);
    lose_four();
}

/* Loses 300 bytes to each of 200 owners, which take several heaps. */
static void lose_widely(void)
{
    void **volatile owners[200];

    for (size_t i = 0; i < 200; i++) {
        owners[i] = filled(100000);
        keep_at(owners[i] + 10000, 300);
    }
    keep(1000);
    for (size_t i = 0; i < 200; i++) {
        free(owners[i]);
        owners[i] = NULL;
    }
}

static void wide(void)
{
    in_thread(lose_widely);
    lose_widely();
}

/* Loses 6 blocks to owners that a thread can cache, of which half have a mapping each. */
static void cached(void)
{
    void **volatile owners[6];

    mallopt(M_MMAP_THRESHOLD, 150000);
    for (size_t i = 0; i < 6; i++) {
        owners[i] = filled(i % 2 == 0 ? 140000 : 250000);
        keep_at(owners[i] + 5, 300);
    }
    for (size_t i = 0; i < 6; i++) {
        free(owners[i]);
        owners[i] = NULL;
    }
}

/* Memory that nmt does not see being mapped, among the heaps, has the only pointer to a block. */
static void map_among_heaps(size_t first_chunk)
{
    for (int i = 0; i < 4; i++) {
        size_t *page = (size_t *)syscall(SYS_mmap, NULL, PAGE, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        page[1] = first_chunk | 1; /* as a heap begins */
        keep_at(page + 10, 100);
        for (int j = 0; j < 30; j++)
            keep(100000);
    }
}

static void raw(void)
{
    map_among_heaps(PAGE / 2);
}

/* Its chunk leads straight to the heap above. */
static void mimic(void)
{
    map_among_heaps(PAGE);
}

static void large(void)
{
    for (int i = 0; i < 200; i++)
        keep(200705);
    for (size_t alignment = 32; alignment <= MIB; alignment *= 2)
        kept[kept_count++] = memset(memalign(alignment, 200705), 1, 200705);
}

static void *churn_for_ever(void *unused)
{
    for (unsigned i = 0;; i++) {
        size_t size = 1 + (i * 2654435761U >> (12 + i % 13));

        free(kept[i % 64]);
        kept[i % 64] = filled(size);
    }
    return unused;
}

static void churn(void)
{
    pthread_t thread;

    mallopt(M_ARENA_MAX, 1);
    CHECK(pthread_create(&thread, NULL, churn_for_ever, NULL) == 0);
}

/* Writes past the end of a block, over the header of the next. */
static void overrun(void)
{
    keep(2008);
    keep(2008);
    memset(kept[0], 0, malloc_usable_size(kept[0]) + 8);
}

/* Three pages, of which the first and the last have the only pointer to a block. */
static char *map_three(void)
{
    char *pages = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    keep_at(pages, 100);
    keep_at(pages + 2 * PAGE, 100);
    return pages;
}

static void guard(void)
{
    if (madvise(map_three() + PAGE, PAGE, GUARD_INSTALL) != 0)
        exit(UNSUPPORTED);
}

/* In the pagemap, a poisoned page looks as a guard does on Linux 6.13 and 6.14. */
static void poison(void)
{
    struct {
        struct uffdio_range range;
        uint64_t mode, result;
    } request = {.range = {(uintptr_t)map_three() + PAGE, PAGE}};
    struct uffdio_register area = {.range = request.range, .mode = UFFDIO_REGISTER_MODE_MISSING};
    int faults = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);

    area.range.len += PAGE;
    if (ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) != 0 ||
        ioctl(faults, UFFDIO_REGISTER, &area) != 0 ||
        ioctl(faults, _IOWR(UFFDIO, 8, request), &request) != 0)
        exit(UNSUPPORTED);
}

/* With a mapping just above the break, the main arena goes on in mappings. */
static void block_break(void)
{
    uintptr_t end = ((uintptr_t)sbrk(0) + PAGE - 1) / PAGE * PAGE;

    CHECK(mmap((void *)end, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
               0) != MAP_FAILED);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {
        {"arenas", arenas}, {"wide", wide},     {"raw", raw},         {"cached", cached},
        {"mimic", mimic},   {"large", large},   {"overrun", overrun}, {"joined", joined},
        {"guard", guard},   {"poison", poison}, {"churn", churn},
    };

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    if (getenv("BLOCK_BREAK") != NULL) {
        keep(100);
        block_break();
    }
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (argc > 1 && strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].run();
            scrub();
            await_scan();
            return 0;
        }
    }
    return 2;
}
