/* How the snapshots of several processes add up to one series. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "analysis/trend.h"
#include "base/memory.h"
#include "files/snapshot.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SECOND UINT64_C(1000000000)

static const struct query query;
static char folder[sizeof "/tmp/nmt-trend-XXXXXX"];
static int file_count;

static int enter_folder(void **state)
{
    (void)state;
    stpcpy(folder, "/tmp/nmt-trend-XXXXXX");
    return mkdtemp(folder) != NULL ? chdir(folder) : -1;
}

static int remove_folder(void **state)
{
    (void)state;
    while (file_count > 0) {
        char *name = memory_format("%d.nmt", --file_count);

        unlink(name);
        free(name);
    }
    return chdir("/") != 0 ? -1 : rmdir(folder);
}

/* A snapshot at `second`, with one live block. */
static void take(struct profile_process process, uint64_t second, uint64_t bytes)
{
    struct profile *profile = profile_create();
    struct profile_site site = {0};
    char *name = memory_format("%d.nmt", file_count++);
    FILE *stream = fopen(name, "w");
    struct error error;

    process.depth = 1;
    process.taken_ns = second * SECOND;
    profile_add_process(profile, &process);
    profile_add_site(profile, &site,
                     &(struct profile_figures){.live = {bytes, 1}, .allocated = {bytes, 1}});
    assert_true(snapshot_write(profile, stream, name, &error));
    assert_int_equal(fclose(stream), 0);
    profile_free(profile);
    free(name);
}

static struct profile_process born(uint32_t pid, uint64_t second)
{
    return (struct profile_process){.pid = pid, .started_ns = second * SECOND};
}

static void end(struct profile_process process, uint64_t second)
{
    process.state = PROFILE_EXITED;
    process.ended_ns = second * SECOND;
    take(process, second, 7);
}

static void check_series(const uint64_t *expected, size_t size)
{
    struct trend trend;
    struct error error;

    assert_true(trend_read(&trend, ".", &(struct summing_plan){0}, &query, &error));
    assert_int_equal(trend.clock.span_count, size / sizeof *expected);
    for (size_t i = 0; i < trend.clock.span_count; i++)
        assert_int_equal(trend_course_of(&trend, trend.table->rows)->series.samples[i],
                         expected[i]);
    trend_free(&trend);
}

#define SERIES(...) check_series((uint64_t[]){__VA_ARGS__}, sizeof(uint64_t[]){__VA_ARGS__})

static void a_worker_counts_from_its_round_to_its_end(void **state)
{
    (void)state;
    for (uint64_t i = 1; i <= 6; i++)
        take(born(1, 0), 100 * i, i);
    take(born(2, 150), 199, 10);
    take(born(2, 150), 301, 20);
    end(born(2, 150), 350);
    take(born(3, 360), 402, 100);
    end(born(3, 360), 450);
    end(born(4, 460), 470);
    SERIES(1, 12, 23, 104, 5, 6);
}

static void a_process_may_miss_a_round(void **state)
{
    (void)state;
    for (uint64_t i = 1; i <= 6; i++) {
        take(born(1, 0), 100 * i, i);
        if (i == 1 || i == 4 || i == 5)
            take(born(2, 0), 100 * i + 1, 10 * i);
        if (i == 1)
            take(born(3, 0), 102, 100);
    }
    SERIES(111, 112, 13, 44, 55, 56);
}

static void an_exec_ends_an_image(void **state)
{
    struct profile_process next = born(1, 250);

    (void)state;
    next.exec_number = 1;
    for (uint64_t i = 1; i <= 5; i++)
        take(i < 3 ? born(1, 0) : next, 100 * i, i < 3 ? 100 : i);
    SERIES(100, 100, 3, 4, 5);
}

static void rounds_cut_by_retention_or_shutdown_are_left_out(void **state)
{
    (void)state;
    for (uint64_t i = 1; i <= 6; i++) {
        if (i > 1 && i < 6)
            take(born(2, 0), 100 * i, 10 * i);
        take(born(1, 0), 100 * i + 1, i);
    }
    end(born(2, 0), 590);
    end(born(1, 0), 610);
    SERIES(22, 33, 44, 55);
}

static void a_long_run_has_its_rate_and_its_last_figure(void **state)
{
    struct trend trend;
    struct error error;

    (void)state;
    for (uint64_t i = 1; i <= 500; i++) {
        take(born(1, 0), 60 * i, 1000 * i);
        take(born(2, 0), 60 * i + 30, 500 * i);
    }
    assert_true(trend_read(&trend, ".", &(struct summing_plan){0}, &query, &error));
    assert_int_equal(trend_course_of(&trend, NULL)->growth.pattern, GROWTH_STEADY);
    assert_in_range(trend_course_of(&trend, NULL)->growth.bytes_per_hour, 89900, 90100);
    assert_int_equal(trend_course_of(&trend, NULL)->series.samples[GROWTH_MAX_SPANS - 1], 750000);
    trend_free(&trend);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_worker_counts_from_its_round_to_its_end),
        TEST(a_process_may_miss_a_round),
        TEST(an_exec_ends_an_image),
        TEST(rounds_cut_by_retention_or_shutdown_are_left_out),
        TEST(a_long_run_has_its_rate_and_its_last_figure),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
