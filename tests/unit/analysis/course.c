/* Which shapes of series count as growing, at many phases and with the jitter of a real watch. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "analysis/why/course.h"
#include "analysis/why/watch.h"

#include <math.h>
#include <stdlib.h>

enum { TICKS = 1000 /* in a watch */, TICK_NS = 10000000, RUNS = 200, SLOTS = 4096, KB = 1024 };

/* One site of a simulated program. */
struct simulated {
    struct record_mark mark;
    uint64_t slots[SLOTS];
    unsigned short seed[3];
    long period;
};

typedef void step(struct simulated *site, long tick);

static long draw(struct simulated *site, long bound)
{
    return nrand48(site->seed) % bound;
}

static void take(struct simulated *site, uint64_t bytes)
{
    site->mark.live.bytes += bytes;
    site->mark.live.blocks++;
}

/* Frees what the slot has, and allocates `bytes` for it. */
static void put(struct simulated *site, long slot, uint64_t bytes)
{
    uint64_t old = site->slots[slot];

    site->mark.live.bytes -= old;
    site->mark.live.blocks -= old > 0;
    site->mark.freed.bytes += old;
    site->mark.freed.blocks += old > 0;
    site->slots[slot] = bytes;
    if (bytes > 0)
        take(site, bytes);
}

/* In how many runs it grows. Each watch begins after `start` ticks and up to `spread` more. */
static int count_growing(step *step, long period, long start, long spread)
{
    static struct record_process process;
    int count = 0;

    for (int run = 0; run < RUNS; run++) {
        struct simulated site = {.seed = {(unsigned short)run, 7, (unsigned short)period},
                                 .period = period};
        struct record_mark marks[RECORD_WHEN_COUNT];
        uint64_t series[WATCH_LOOKS];
        long first = start + draw(&site, spread), tick = 0;

        process = (struct record_process){.moment_count = WATCH_LOOKS};
        for (size_t look = 0; look < WATCH_LOOKS; look++) {
            double share = ((double)look + 0.6 * watch_jitter(look)) / WATCH_LOOKS;

            while (tick <= first + (long)(share * TICKS))
                step(&site, tick++);
            process.ns[look] = (uint64_t)tick * TICK_NS;
            series[look] = site.mark.live.bytes;
            marks[RECORD_LAST] = site.mark;
            if (look == 0)
                marks[RECORD_FIRST] = marks[RECORD_WATCHED] = site.mark;
        }

        struct course course = course_of(&process, series, marks, 0);

        count += course_grows(&course);
    }
    return count;
}

static void bursts(struct simulated *site, long tick)
{
    if (tick % site->period == 0)
        take(site, 4 * KB);
}

static void random_bursts(struct simulated *site, long tick)
{
    (void)tick;
    if (draw(site, site->period) == 0)
        take(site, 4 * KB);
}

static void doubling(struct simulated *site, long tick)
{
    if ((tick & (tick - 1)) == 0)
        put(site, 0, (uint64_t)tick * KB);
}

static void appending(struct simulated *site, long tick)
{
    if (tick % site->period == 0)
        put(site, 0, (uint64_t)(tick + 1) * KB);
}

/* It is sometimes seen between the free and the allocation. */
static void rebuilding(struct simulated *site, long tick)
{
    put(site, 0, tick % site->period == 0 ? 0 : (uint64_t)tick * KB);
}

/* A level population, of which one block is replaced in each period. */
static void replacing(struct simulated *site, long tick)
{
    for (long i = 0; i < 100 && tick == 0; i++)
        put(site, i, 16 + (uint64_t)draw(site, 4 * KB));
    if (tick % site->period == 0)
        put(site, draw(site, 100), 16 + (uint64_t)draw(site, 4 * KB));
}

/* A few requests are in flight at any time. */
static void serving(struct simulated *site, long tick)
{
    (void)tick;
    put(site, draw(site, 8), draw(site, 2) * 4 * KB);
}

static void leaking_while_serving(struct simulated *site, long tick)
{
    serving(site, tick);
    bursts(site, tick);
}

static void sawtooth(struct simulated *site, long tick)
{
    for (long i = 0; i < site->period && tick % site->period == 0; i++)
        put(site, i, 0);
    put(site, tick % site->period, 4 * KB);
}

static void filling(struct simulated *site, long tick)
{
    if (tick < site->period)
        take(site, 4 * KB);
}

static void filling_in_bursts(struct simulated *site, long tick)
{
    if (tick < site->period && tick % 50 == 0)
        take(site, 400 * KB);
}

/* A cache with random keys, of which 63% is full after one period. */
static void saturating(struct simulated *site, long tick)
{
    (void)tick;
    for (long i = 0; i < SLOTS / site->period; i++) {
        long key = draw(site, SLOTS);

        if (site->slots[key] == 0)
            put(site, key, 4 * KB);
    }
}

static void filling_beside_a_leak(struct simulated *site, long tick)
{
    filling(site, tick);
    take(site, 100);
}

#define GROWS(least, ...) assert_in_range(count_growing(__VA_ARGS__), least, RUNS)
#define NEVER_GROWS(...) assert_int_equal(count_growing(__VA_ARGS__), 0)

static void leaks_grow_at_any_pace(void **state)
{
    (void)state;
    for (long period = 1; period < 450; period = period * 3 / 2 + 1)
        GROWS(RUNS, bursts, period, 0, 3000);
    for (long period = 1; period < 200; period = period * 3 / 2 + 1)
        GROWS(RUNS, appending, period, 0, 3000);
    GROWS(RUNS * 95 / 100, random_bursts, 30, 0, 3000);
    GROWS(RUNS * 85 / 100, random_bursts, 120, 0, 3000);
    GROWS(RUNS * 9 / 10, rebuilding, 31, 0, 3000);
    GROWS(RUNS, doubling, 1, 0, 250);
    GROWS(RUNS, leaking_while_serving, 10, 0, 3000);
    GROWS(RUNS, filling_beside_a_leak, 200, 0, 100);
}

static void what_is_level_never_grows(void **state)
{
    (void)state;
    for (long period = 1; period < 100; period *= 3)
        NEVER_GROWS(replacing, period, 0, 3000);
    NEVER_GROWS(serving, 1, 0, 3000);
}

static void a_sawtooth_never_grows_once_it_has_fallen(void **state)
{
    (void)state;
    for (long period = 2; period < SLOTS; period = period * 5 / 4 + 1)
        NEVER_GROWS(sawtooth, period, period < TICKS * 9 / 10 ? 0 : period, 2 * period);
}

static void a_cache_that_has_filled_never_grows(void **state)
{
    (void)state;
    for (long period = 20; period <= 800; period += 60) {
        NEVER_GROWS(filling, period, 0, 50);
        NEVER_GROWS(filling_in_bursts, period, 0, 50);
    }
    for (long period = 50; period <= 300; period += 50)
        NEVER_GROWS(saturating, period, 0, 100);
    NEVER_GROWS(saturating, 100, 500, 500);
}

/* RSS, as under jemalloc: most came at the start, and the rest comes in a few small steps. */
static void the_start_is_no_part_of_the_rate_of_bursts(void **state)
{
    static const uint64_t start[] = {9000, 13900, 15300, 16100, 16600, 17100, 17500, 17900};
    static struct record_process process = {.moment_count = WATCH_LOOKS};
    uint64_t series[WATCH_LOOKS];

    (void)state;
    for (size_t look = 0; look < WATCH_LOOKS; look++) {
        process.ns[look] = (look + 1) * TICKS / WATCH_LOOKS * TICK_NS;
        series[look] = KB * (look < 8 ? start[look] : look < 46 ? 18200 : 18600);
    }

    double hours = (double)record_span_ns(&process) / 3.6e12;

    assert_true(course_of(&process, series, NULL, 0).bytes_per_hour * hours <= 2600 * KB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leaks_grow_at_any_pace),
        cmocka_unit_test(what_is_level_never_grows),
        cmocka_unit_test(a_sawtooth_never_grows_once_it_has_fallen),
        cmocka_unit_test(a_cache_that_has_filled_never_grows),
        cmocka_unit_test(the_start_is_no_part_of_the_rate_of_bursts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
