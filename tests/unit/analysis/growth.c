/* Seeded properties of the ranking: each test draws many series of one shape. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>

#include <cmocka.h>

#include "analysis/growth.h"

enum { DRAWS = 2000, MAX_INSTANTS = 1000 };

/* A series is the sum of these. Times are shares of the whole. */
struct shape {
    size_t count;
    double leak, leak_from, steps; /* with no steps it is smooth */
    double cache, fill_from, fill_time;
    bool fills_ever_slower;
    double tooth, period, phase;
    double noise;
};

static unsigned short seed[3];

static int reseed(void **state)
{
    (void)state;
    seed[0] = seed[1] = seed[2] = 4;
    return 0;
}

static double between(double low, double high)
{
    return low + (high - low) * erand48(seed);
}

static double magnitude(double low, double high)
{
    return exp(between(log(low), log(high)));
}

static size_t instants(double fewest)
{
    return (size_t)magnitude(fewest + 0.5, MAX_INSTANTS);
}

static double bytes_at(const struct shape *shape, double time)
{
    double leaked = fmax(0, time - shape->leak_from);
    double bytes = 1e6 + shape->noise * between(0, 1);

    if (shape->steps > 0)
        leaked = floor(leaked * shape->steps + shape->phase) / shape->steps;
    if (shape->cache > 0) {
        double filled = fmax(0, time - shape->fill_from) / shape->fill_time;

        bytes += shape->cache * (shape->fills_ever_slower ? 1 - exp(-4 * filled) : fmin(1, filled));
    }
    if (shape->tooth > 0)
        bytes += shape->tooth * fmod(time / shape->period + shape->phase, 1);
    return bytes + shape->leak * leaked;
}

/* The series lasts an hour, so `leak` is its rate. Snapshots come a little late, as real ones do.
 */
static struct growth judge(struct shape shape)
{
    uint64_t times[MAX_INSTANTS] = {0};
    struct growth_series series = {0};

    for (size_t i = 0; i < shape.count; i++)
        times[i] = (uint64_t)(((double)i + between(0, 0.05)) / (double)(shape.count - 1) * 3.6e12);

    struct growth_clock clock = growth_clock_start(times, shape.count);

    for (size_t i = 0; i < shape.count; i++) {
        growth_record(&series, &clock, (uint64_t)bytes_at(&shape, (double)times[i] / 3.6e12));
        growth_clock_tick(&clock);
    }
    return growth_judge(&series, &clock);
}

static void check(struct shape shape, enum growth_pattern pattern, double tolerance)
{
    struct growth growth = judge(shape);

    assert_int_equal(growth.pattern, pattern);
    assert_true(fabs(growth.bytes_per_hour - shape.leak) <= tolerance * shape.leak);
}

static bool ranks_below_a_small_leak(struct shape shape)
{
    struct growth leak = judge((struct shape){.count = shape.count, .leak = 1e4});
    struct growth other = judge(shape);

    return growth_compare(&leak, &other) < 0 && growth_compare(&other, &leak) > 0;
}

static struct shape any_cache(size_t count)
{
    return (struct shape){.count = count,
                          .cache = magnitude(1e6, 1e11),
                          .fill_from = between(0, 0.95),
                          .fill_time = magnitude(0.001, 0.25)};
}

static void a_leak_has_its_rate(void **state)
{
    (void)state;
    for (int i = 0; i < DRAWS; i++)
        check((struct shape){.count = instants(4), .leak = magnitude(1e4, 1e12)}, GROWTH_STEADY,
              0.001);
}

static void a_leak_in_steps_is_steady(void **state)
{
    (void)state;
    for (int i = 0; i < DRAWS; i++) {
        check((struct shape){.count = instants(13),
                             .leak = magnitude(1e4, 1e9),
                             .steps = magnitude(4, 50),
                             .phase = between(0, 1)},
              GROWTH_STEADY, 0.2);
    }
}

static void a_leak_under_noise_is_steady(void **state)
{
    (void)state;
    for (int i = 0; i < DRAWS; i++) {
        check((struct shape){.count = instants(12), .leak = 1e6, .noise = between(0, 2e5)},
              GROWTH_STEADY, 0.25);
        check((struct shape){.count = instants(400), .leak = 1e6, .noise = between(0, 7e5)},
              GROWTH_STEADY, 0.25);
    }
}

static void a_leak_under_a_larger_sawtooth_is_steady(void **state)
{
    (void)state;
    for (int i = 0; i < DRAWS / 10; i++) {
        check((struct shape){.count = 1000, .leak = 1e6, .tooth = 3e6, .period = between(.02, .03)},
              GROWTH_STEADY, 0.25);
    }
}

static void a_fill_does_not_add_to_the_rate_of_a_leak(void **state)
{
    (void)state;
    for (int i = 0; i < DRAWS; i++) {
        struct shape shape = any_cache(instants(7));

        shape.leak = 1e5;
        shape.fill_time = 1e-9;
        check(shape, GROWTH_STEADY, 0.01);
    }
}

static void a_leak_that_began_late_is_recent(void **state)
{
    (void)state;
    for (int i = 0; i < DRAWS; i++) {
        check((struct shape){.count = instants(10), .leak = 1e6, .leak_from = between(0.37, 0.6)},
              GROWTH_RECENT, 0.01);
    }
}

static void a_cache_ranks_below_a_leak(void **state)
{
    (void)state;
    for (int i = 0; i < DRAWS; i++) {
        struct shape shape = any_cache(instants(4));

        assert_true(ranks_below_a_small_leak(shape));
        shape.count = instants(10);
        if (shape.fill_from + shape.fill_time < 0.85)
            check(shape, GROWTH_FILLED, 0);
        shape.fills_ever_slower = true;
        shape.fill_time = between(0.01, 0.4);
        assert_true(ranks_below_a_small_leak(shape));
    }
}

static void a_sawtooth_ranks_below_a_leak(void **state)
{
    (void)state;
    for (int i = 0; i < DRAWS; i++) {
        size_t count = instants(8);

        assert_true(ranks_below_a_small_leak((struct shape){
            .count = count,
            .tooth = magnitude(1e6, 1e11),
            .period = magnitude(2.0 / (double)(count - 1), 0.5),
            .phase = between(0, 1),
        }));
    }
}

/* Chance can put a few figures in rising order, so this is a bound on how often. */
static void noise_is_rarely_taken_for_a_leak(void **state)
{
    int mistakes = 0;

    (void)state;
    for (int i = 0; i < DRAWS; i++) {
        struct shape cache = any_cache(instants(12));

        cache.noise = cache.cache / 20;
        mistakes += !ranks_below_a_small_leak(cache);
        mistakes += !ranks_below_a_small_leak((struct shape){.count = instants(12), .noise = 1e9});
    }
    assert_in_range(mistakes, 0, 2 * DRAWS / 1000);
}

static void the_faster_leak_ranks_first(void **state)
{
    struct growth slow = judge((struct shape){.count = 30, .leak = 1e5});
    struct growth fast = judge((struct shape){.count = 30, .leak = 2e5, .steps = 6});

    (void)state;
    assert_true(growth_compare(&fast, &slow) < 0);
    assert_int_equal(growth_compare(&slow, &slow), 0);
}

static void what_does_not_grow_is_named(void **state)
{
    (void)state;
    assert_int_equal(judge((struct shape){.count = 40}).pattern, GROWTH_FLAT);
    assert_int_equal(judge((struct shape){.count = 40, .leak = -1e5}).pattern, GROWTH_SHRINKING);
    assert_int_equal(judge((struct shape){.count = 40, .tooth = 1e5, .period = 0.21}).pattern,
                     GROWTH_FLUCTUATING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_leak_has_its_rate, reseed),
        cmocka_unit_test_setup(a_leak_in_steps_is_steady, reseed),
        cmocka_unit_test_setup(a_leak_under_noise_is_steady, reseed),
        cmocka_unit_test_setup(a_leak_under_a_larger_sawtooth_is_steady, reseed),
        cmocka_unit_test_setup(a_fill_does_not_add_to_the_rate_of_a_leak, reseed),
        cmocka_unit_test_setup(a_leak_that_began_late_is_recent, reseed),
        cmocka_unit_test_setup(a_cache_ranks_below_a_leak, reseed),
        cmocka_unit_test_setup(a_sawtooth_ranks_below_a_leak, reseed),
        cmocka_unit_test_setup(noise_is_rarely_taken_for_a_leak, reseed),
        cmocka_unit_test_setup(the_faster_leak_ranks_first, reseed),
        cmocka_unit_test_setup(what_does_not_grow_is_named, reseed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
