/* scenes SCENE [MILLISECONDS [PERIOD]]
 * Each scene has one cause, on the line that is marked with its name, and decoys: a large cache, a
 * large reservation, and blocks that come and go. It prints its id once those are in place, and
 * ticks every 10 ms for the given time or until its input ends. Ticks that it was too slow for are
 * made up for. With a time of -1, each line of input is answered after ten more ticks. PERIOD, in
 * ticks, is that of a scene's bursts or teeth, or how long its cache fills. With the
 * variable NOT_DUMPABLE, no debugger of its user may look into it. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noipa))

enum { KB = 1 << 10, MB = 1 << 20, TICK_MS = 10, SLOTS = 256, MANY = 1 << 16 };

static void *volatile sink, *volatile cache[MANY], *volatile slots[SLOTS];
static long period = 20;

static STEP void *touched(void *block, size_t size)
{
    if (block == NULL || block == MAP_FAILED)
        abort();
    return memset(block, 1, size);
}

/* Nothing in its name or its type says that it is a wrapper. */
static STEP struct note *obtain(size_t size)
{
    return touched(malloc(size), size);
}

static STEP void set_up_decoys(void)
{
    for (int i = 0; i < 256; i++)
        cache[i] = obtain(64 * KB); /* decoy cache */
    sink = mmap(NULL, 512 * MB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                -1, 0);
}

static STEP void churn(void)
{
    size_t slot = (size_t)random() % SLOTS, size = 16 + (size_t)random() % (4 * KB);

    free(slots[slot]);
    slots[slot] = touched(malloc(size), size);
}

/* So the slots are filled through one stack, and taken over through another. */
static STEP void warm_up(void)
{
    for (int i = 0; i < 20 * SLOTS; i++)
        churn();
}

static STEP void level(long tick)
{
    (void)tick;
}

static STEP void wrapped(long tick)
{
    void *request = obtain(KB); /* wrapped */

    if (tick % 2 == 0)
        free(request);
}

static STEP void slow(long tick)
{
    if (tick % 5 == 0)
        sink = malloc(24); /* slow */
}

static STEP void bursts(long tick)
{
    for (int i = 0; i < 50 && tick % period == 0; i++)
        sink = malloc(KB); /* bursts */
}

static STEP void appends(long tick)
{
    static char *log;

    log = realloc(log, (size_t)(tick + 1) * KB); /* appends */
    touched(log + tick * KB, KB);
}

static STEP void sawtooth(long tick)
{
    static void *batch[MANY];

    batch[tick % period] = touched(malloc(32 * KB), 32 * KB);
    for (long i = 0; i < period && tick % period == period - 1; i++)
        free(batch[i]);
}

static STEP void fills(long tick)
{
    if (tick < period)
        cache[SLOTS + tick] = touched(malloc(256 * KB), 256 * KB);
}

/* Its keys are random, so it fills ever more slowly. */
static STEP void saturates(long tick)
{
    (void)tick;
    for (int i = 0; i < 4000 / period; i++) {
        long key = 1000 + random() % 4000;

        if (cache[key] == NULL)
            cache[key] = touched(malloc(4 * KB), 4 * KB);
    }
}

/* Takes over the decoy cache, entry by entry. */
static STEP void replaces(long tick)
{
    if (tick % 4 != 0)
        return;
    free(cache[tick / 4 % 256]);
    cache[tick / 4 % 256] = touched(malloc(64 * KB), 64 * KB);
}

static STEP struct note *new_entry(void)
{
    return touched(malloc(64 * KB), 64 * KB); /* shared */
}

static STEP void fill_entries(void)
{
    for (int i = 0; i < 1024; i++)
        cache[SLOTS + i] = new_entry();
}

static STEP void renew_entry(long tick)
{
    free(cache[SLOTS + tick % 1024]);
    cache[SLOTS + tick % 1024] = new_entry();
}

/* One line serves a leak, a cache, and what takes that cache over far faster than the leak grows.
 */
static STEP void shared(long tick)
{
    if (tick == -1)
        fill_entries();
    else
        renew_entry(tick);
    if (tick % 10 == 0)
        sink = new_entry();
}

/* The cache is filled only after PERIOD ticks, and is then taken over. */
static STEP void late(long tick)
{
    if (tick == period)
        fill_entries();
    else if (tick > period)
        renew_entry(tick);
}

/* Takes over the decoy cache while something else shrinks. */
static STEP void drains(long tick)
{
    if (tick == -1) {
        fill_entries();
        return;
    }
    replaces(tick);
    free(cache[SLOTS + tick % 1024]);
    cache[SLOTS + tick % 1024] = NULL;
}

static STEP void *xalloc(size_t size)
{
    return touched(malloc(size), size);
}

/* A wrapper of a wrapper, known only by the sizes that it is asked for. */
static STEP struct note *new_note(size_t size)
{
    return touched(xalloc(size), size);
}

static STEP void make_index(void)
{
    cache[SLOTS] = new_note(4 * MB);
}

static STEP void layered(long tick)
{
    if (tick == -1)
        make_index();
    else
        sink = new_note(KB); /* layered */
}

static void *renew_entries(void *tick)
{
    renew_entry(2 * (long)tick);
    return NULL;
}

/* Another thread's arena takes the cache over, so RSS grows until that is done. */
static STEP void migrates(long tick)
{
    pthread_t thread;

    if (tick == -1)
        fill_entries();
    else if (tick < 512 && pthread_create(&thread, NULL, renew_entries, (void *)tick) == 0)
        pthread_join(thread, NULL);
    sink = malloc(KB); /* migrates */
}

static STEP void leak_and_fill(long tick)
{
    fills(tick);
    sawtooth(tick);
    sink = malloc(200); /* leak_and_fill */
}

static void *idle(void *unused)
{
    return unused;
}

static STEP void unjoined(long tick)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, idle, NULL) == 0)
        pthread_join(thread, NULL);
    if (tick % 4 == 0 && pthread_create(&thread, NULL, idle, NULL) != 0) /* unjoined */
        abort();
}

static STEP void maps(long tick)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS;

    (void)tick;
    munmap(touched(mmap(NULL, 256 * KB, PROT_WRITE, flags, -1, 0), 256 * KB), 256 * KB);
    sink = touched(mmap(NULL, 64 * KB, PROT_WRITE, flags, -1, 0), 64 * KB); /* maps */
}

/* They pin 12 MB for each 20 of PERIOD. */
static STEP void survivors(long tick)
{
    static void *passing[MANY];
    const long count = 4096 * (period / 20);

    if (tick != -1)
        return;
    for (int i = 0; i < count; i++) {
        passing[i] = touched(malloc(3 * KB), 3 * KB);
        cache[SLOTS + i] = malloc(40); /* survivors */
    }
    for (int i = 0; i < count; i++)
        free(passing[i]);
}

/* With no reservation that could be what is resident. */
static STEP void only_survivors(long tick)
{
    if (tick == -1)
        munmap(sink, 512 * MB);
    survivors(tick);
}

/* An allocator of its own, which hands out PERIOD ticks' worth of one mapping, at 256 KB a tick. */
static STEP void pool(long tick)
{
    static char *region;

    if (tick == -1)
        region = mmap(NULL, 256 * MB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); /* pool */
    else if (tick < period)
        touched(region + tick * 256 * KB, 256 * KB);
}

/* One block, which is counted whole from the start. */
static STEP void table(long tick)
{
    static char *rows;

    if (tick == -1)
        rows = calloc(256, MB); /* table */
    else if (tick < 1024)
        touched(rows + tick * 256 * KB, 256 * KB);
}

static STEP void raw(long tick)
{
    (void)tick;
    touched(
        (void *)syscall(SYS_mmap, NULL, 64 * KB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
        64 * KB);
}

static long elapsed_ms(void)
{
    static struct timespec start;
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    if (start.tv_sec == 0)
        start = now;
    return (now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000;
}

static long until_ms;

static void tick_until(void (*step)(long), long tick, long end_ms)
{
    for (; tick * TICK_MS < end_ms; tick++) {
        long early_ms = tick * TICK_MS - elapsed_ms();

        if (poll(&(struct pollfd){0, POLLIN, 0}, until_ms == 0, early_ms > 0 ? (int)early_ms : 0) >
            0)
            return;
        churn();
        step(tick);
    }
}

static STEP void serve_briefly(long tick)
{
    (void)tick;
    sink = touched(malloc(64 * KB), 64 * KB);
}

static STEP void serve_session(long tick)
{
    (void)tick;
    sink = touched(malloc(2 * KB), 2 * KB); /* workers */
}

/* Workers that exit grow much faster than the PERIOD / 20 that stay. */
static STEP void workers(long tick)
{
    for (long i = 0; i < period / 20 && tick == 0; i++) {
        if (fork() == 0) {
            warm_up();
            tick_until(serve_session, 0, until_ms != 0 ? until_ms : 600000);
            _exit(0);
        }
    }
    if (tick >= 0 && tick % 10 == 0 && fork() == 0) {
        tick_until(serve_briefly, tick, (tick + 25) * TICK_MS);
        _exit(0);
    }
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
}

static void tick_by_order(void (*step)(long))
{
    char line;

    for (long tick = 0; read(STDIN_FILENO, &line, 1) == 1; dprintf(STDOUT_FILENO, "done\n")) {
        for (int i = 0; i < 10; i++, tick++)
            step(tick);
    }
}

#define SCENE(name, sets_up)                                                                       \
    {                                                                                              \
#name, name, sets_up                                                                       \
    }

static const struct scene {
    const char *name;
    void (*step)(long tick);
    int sets_up; /* it is called with -1 first */
} scenes[] = {
    SCENE(level, 0),     SCENE(wrapped, 0),        SCENE(slow, 0),
    SCENE(bursts, 0),    SCENE(appends, 0),        SCENE(sawtooth, 0),
    SCENE(fills, 0),     SCENE(saturates, 0),      SCENE(replaces, 0),
    SCENE(unjoined, 0),  SCENE(leak_and_fill, 0),  SCENE(maps, 0),
    SCENE(survivors, 1), SCENE(pool, 1),           SCENE(raw, 0),
    SCENE(workers, 0),   SCENE(shared, 1),         SCENE(late, 0),
    SCENE(drains, 1),    SCENE(layered, 1),        SCENE(migrates, 1),
    SCENE(table, 1),     SCENE(only_survivors, 1),
};

int main(int argc, char **argv)
{
    const struct scene *scene = scenes;

    while (argc > 1 && strcmp(scene->name, argv[1]) != 0) {
        if (++scene == scenes + sizeof scenes / sizeof *scenes)
            return 2;
    }
    until_ms = argc > 2 ? atol(argv[2]) : 0;
    period = argc > 3 ? atol(argv[3]) : period;
    srandom((unsigned)getpid());
    if (getenv("NOT_DUMPABLE") != NULL)
        prctl(PR_SET_DUMPABLE, 0);
    set_up_decoys();
    warm_up();
    if (scene->sets_up)
        scene->step(-1);
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    if (until_ms < 0)
        tick_by_order(scene->step);
    else
        tick_until(scene->step, 0, until_ms != 0 ? until_ms : 600000);
    while (wait(NULL) > 0)
        continue;
    return 0;
}
