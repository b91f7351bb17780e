#include "sys/table.h"
#include "support/checks.h"
#include "sys/pages.h"

#include <pthread.h>
#include <sys/resource.h>

enum { THREADS = 8, KEYS = 40000 };

static int release_pool(void **state)
{
    (void)state;
    pages_destroy(&pages_tables);
    return 0;
}

/* Like addresses: the low bits are all the same. */
static uint64_t key_for(uint64_t number)
{
    return (number + 1) << 12;
}

static void keeps_and_replaces_entries_as_it_grows(void **state)
{
    struct table table = {0};

    (void)state;
    assert_int_equal(table_get(&table, 1), 0);
    for (uint64_t i = 0; i < KEYS; i++)
        table_put(&table, key_for(i), i + 1);
    for (uint64_t i = 0; i < KEYS; i += 2)
        table_put(&table, key_for(i), UINT64_MAX - i);
    for (uint64_t i = 0; i < KEYS; i++) {
        assert_int_equal(table_get(&table, key_for(i)), i % 2 == 0 ? UINT64_MAX - i : i + 1);
        assert_int_equal(table_get(&table, key_for(i) + 1), 0);
    }
    assert_in_range(table_slots(&table), 2 * KEYS, 4 * KEYS);
}

static void stays_right_without_memory_and_grows_again_with_it(void **state)
{
    struct table table = {0};
    struct rlimit limit;

    (void)state;
    table_put(&table, key_for(0), 1);
    assert_int_equal(getrlimit(RLIMIT_AS, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){0, limit.rlim_max}), 0);
    for (uint64_t i = 0; i < KEYS; i++)
        table_put(&table, key_for(i), i + 1);
    assert_int_equal(setrlimit(RLIMIT_AS, &limit), 0);

    uint64_t kept = 0;

    while (table_get(&table, key_for(kept)) == kept + 1)
        kept++;
    assert_in_range(kept, 1000, KEYS - 1);
    for (uint64_t i = kept; i < KEYS; i++) {
        assert_int_equal(table_get(&table, key_for(i)), 0);
        table_put(&table, key_for(i), i + 1);
    }
    for (uint64_t i = 0; i < KEYS; i++)
        assert_int_equal(table_get(&table, key_for(i)), i + 1);
}

struct race {
    struct table table;
    _Atomic uint64_t started, wrong;
};

/* Pairs of threads put the same keys. */
static void *put_and_get(void *argument)
{
    struct race *race = argument;
    uint64_t first = race->started++ / 2 * KEYS;

    for (uint64_t i = first; i < first + KEYS; i++) {
        uint64_t other = hash_spread(i) % (THREADS / 2 * (uint64_t)KEYS);
        uint64_t value = table_get(&race->table, key_for(other));

        race->wrong += value != 0 && value != other + 1;
        table_put(&race->table, key_for(i), i + 1);
    }
    return NULL;
}

static void many_threads_may_lose_entries_but_never_mix_them_up(void **state)
{
    struct race race = {0};
    pthread_t threads[THREADS];
    uint64_t kept = 0;

    (void)state;
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, put_and_get, &race), 0);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    assert_int_equal(race.wrong, 0);
    for (uint64_t i = 0; i < THREADS / 2 * (uint64_t)KEYS; i++) {
        if (table_get(&race.table, key_for(i)) == 0)
            table_put(&race.table, key_for(i), i + 1);
        else
            kept++;
        assert_int_equal(table_get(&race.table, key_for(i)), i + 1);
    }
    assert_true(kept >= KEYS);
}

static void pages_are_zeroed_aligned_and_apart(void **state)
{
    static const size_t sizes[] = {1, 64, 4096, 100, 3 << 20, 65, 900000, 900000};
    uint8_t *blocks[LENGTH(sizes)];

    (void)state;
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        blocks[i] = pages_take(&pages_tables, sizes[i]);
        assert_int_equal((uintptr_t)blocks[i] % (sizes[i] >= 4096 ? 4096 : 64), 0);
        for (size_t j = 0; j < sizes[i]; j++)
            blocks[i][j] += i + 1;
    }
    pages_release(blocks[6], sizes[6]);
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        assert_int_equal(blocks[i][0], i == 6 ? 0 : i + 1);
        assert_int_equal(blocks[i][sizes[i] - 1], i + 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(keeps_and_replaces_entries_as_it_grows, release_pool),
        cmocka_unit_test_teardown(stays_right_without_memory_and_grows_again_with_it, release_pool),
        cmocka_unit_test_teardown(many_threads_may_lose_entries_but_never_mix_them_up,
                                  release_pool),
        cmocka_unit_test_teardown(pages_are_zeroed_aligned_and_apart, release_pool),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
