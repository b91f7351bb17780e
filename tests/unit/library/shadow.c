/* The shadow map never touches a block, so the addresses here are made up. */
#include "track/shadow.h"
#include "support/checks.h"
#include "sys/hash.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define LEAF ((uintptr_t)1 << SHADOW_LEAF_BITS)
#define MIDDLE (LEAF << SHADOW_MIDDLE_BITS)
#define GIB ((size_t)1 << 30)

enum { MAX_RECORDS = 4096, STEPS = 20000, WINDOW = 2048 };

/* A record is stale if its block was freed behind the map's back. Each has a site of its own. */
static struct record {
    uintptr_t address;
    struct block block;
    bool is_stale;
} model[MAX_RECORDS];

static size_t record_count;
static uint64_t seed;

static size_t below(size_t limit)
{
    return hash_mix(hash_mix(1, ++seed), 1) % limit;
}

static int reset(void **state)
{
    (void)state;
    pages_destroy(&shadow.pool);
    memset(&shadow, 0, sizeof shadow);
    record_count = 0;
    return 0;
}

static int put(uintptr_t address, struct block block, struct block *stale)
{
    return shadow_put_in(shadow_cell_of((void *)address), (void *)address, block)
               ? 0
               : shadow_put_slow((void *)address, block, stale);
}

static void assert_block(struct block found, struct block expected)
{
    assert_int_equal(found.site, expected.site);
    assert_int_equal(found.size, expected.size);
}

static void take(size_t index)
{
    const void *address = (void *)model[index].address;

    assert_true(shadow_has(address));
    assert_block(shadow_take(address), model[index].block);
    assert_false(shadow_has(address));
    assert_int_equal(shadow_take(address).site, 0);
    model[index] = model[--record_count];
}

static void forget_evicted(struct block stale)
{
    size_t index = 0;

    while (index < record_count && model[index].block.site != stale.site)
        index++;
    assert_true(index < record_count && model[index].is_stale);
    assert_block(stale, model[index].block);
    model[index] = model[--record_count];
}

static bool is_free(uintptr_t address, size_t size, size_t spacing)
{
    for (size_t i = 0; i < record_count; i++) {
        size_t other = model[i].block.size;

        if (!model[i].is_stale &&
            address < model[i].address + (other > spacing ? other : spacing) &&
            model[i].address < address + (size > spacing ? size : spacing))
            return false;
    }
    return true;
}

static void allocate(site_id site, bool dense)
{
    static const uintptr_t edges[] = {5 * LEAF, 3 * MIDDLE, 2000 * MIDDLE + LEAF};
    static const size_t sizes[] = {0, 1, 8, 24, 100, 252, 253, 254, 255, 256, 700};
    static const size_t huge[] = {2 * GIB - 1, 2 * GIB,       2 * GIB + 1,
                                  4 * GIB,     5 * GIB + 254, 1000 * GIB + 1};
    size_t alignment = dense ? 8 : 16;
    uintptr_t address =
        edges[below(LENGTH(edges))] - WINDOW / 2 + below(WINDOW / alignment) * alignment;
    struct block block = {.site = site,
                          .size = below(20) == 0 ? huge[below(LENGTH(huge))]
                                                 : sizes[below(LENGTH(sizes))]};
    struct block stale[SHADOW_MAX_STALE];

    if (!is_free(address, block.size, dense ? 8 : 32))
        return;

    int stale_count = put(address, block, stale);

    assert_in_range(stale_count, 0, SHADOW_MAX_STALE);
    for (int i = 0; i < stale_count; i++)
        forget_evicted(stale[i]);
    assert_true(record_count < MAX_RECORDS);
    model[record_count++] = (struct record){address, block, false};
}

static void follow_model(bool dense)
{
    size_t evictable = 0;

    shadow_start(dense);
    for (site_id step = 1; step <= STEPS; step++) {
        size_t index = record_count == 0 ? 0 : below(record_count);

        if (record_count == 0 || below(2) == 0 || model[index].is_stale) {
            allocate(LEDGER_MAX_SITES - step, dense);
        } else if (below(8) == 0) {
            model[index].is_stale = true;
            evictable++;
        } else {
            take(index);
        }
    }
    assert_true(evictable > record_count + 100);
    while (record_count > 0)
        take(0);
}

static void one_plane_follows_the_model(void **state)
{
    (void)state;
    follow_model(false);
}

static void four_planes_follow_the_model(void **state)
{
    (void)state;
    follow_model(true);
}

static void the_last_cell_of_a_leaf_holds_any_size(void **state)
{
    static const size_t sizes[] = {254, 2 * GIB, 4 * GIB, (size_t)1 << 46};
    struct block stale[SHADOW_MAX_STALE];

    (void)state;
    shadow_start(true);
    for (uintptr_t address = MIDDLE - 32; address < MIDDLE; address += 8) {
        for (size_t i = 0; i < LENGTH(sizes); i++) {
            struct block block = {.site = 1, .size = sizes[i]};

            assert_int_equal(put(address, block, stale), 0);
            assert_false(shadow_has((void *)(address + 32)));
            assert_block(shadow_take((void *)address), block);
        }
    }
}

static void a_stale_multiple_of_2_gib_spares_its_neighbour(void **state)
{
    struct block stale[SHADOW_MAX_STALE];
    struct block huge = {.site = 1, .size = 4 * GIB}, small = {.site = 2, .size = 24};

    (void)state;
    shadow_start(false);
    for (uintptr_t evictor = LEAF; evictor <= LEAF + 64; evictor += 64) {
        assert_int_equal(put(LEAF, huge, stale), 0);
        assert_int_equal(put(LEAF + 32, small, stale), 0);
        assert_int_equal(put(evictor, small, stale), 1);
        assert_block(stale[0], huge);
        assert_block(shadow_take((void *)(LEAF + 32)), small);
        assert_block(shadow_take((void *)evictor), small);
    }
}

/* It stands for another thread, and runs when the first touches `page`. */
static struct {
    void *page;
    size_t page_size;
    uintptr_t address;
    struct block block, stale[SHADOW_MAX_STALE];
    int stale_count;
} rival;

static void put_rival(int number)
{
    (void)number;
    mprotect(rival.page, rival.page_size, PROT_READ | PROT_WRITE);
    rival.stale_count = put(rival.address, rival.block, rival.stale);
}

static void two_threads_evict_one_record_once(void **state)
{
    static const int protections[] = {PROT_NONE, PROT_READ};
    struct block large = {.site = 1, .size = 700}, small = {.site = 2, .size = 24};
    struct block stale[SHADOW_MAX_STALE];
    struct sigaction before;

    (void)state;
    shadow_start(false);
    assert_int_equal(put(LEAF, small, stale), 0);
    rival.block = (struct block){.site = 3, .size = 16};
    rival.page_size = (size_t)getpagesize();
    rival.address = LEAF + 64;
    while ((uintptr_t)shadow_cell_of((void *)rival.address) % rival.page_size != 0)
        rival.address += 32;
    rival.page = (void *)shadow_cell_of((void *)rival.address);
    for (size_t i = 0; i < LENGTH(protections); i++) {
        assert_int_equal(put(rival.address - 32, large, stale), 0);
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = put_rival}, &before);
        assert_int_equal(mprotect(rival.page, rival.page_size, protections[i]), 0);

        int stale_count = put(rival.address - 32, small, stale);

        sigaction(SIGSEGV, &before, NULL);
        assert_int_equal(stale_count + rival.stale_count, 1);
        assert_block(stale_count == 1 ? stale[0] : rival.stale[0], large);
        assert_block(shadow_take((void *)rival.address), rival.block);
        assert_block(shadow_take((void *)(rival.address - 32)), small);
    }
}

static void unknown_pointers_change_nothing(void **state)
{
    struct block stale[SHADOW_MAX_STALE];
    struct block block = {.site = 7, .size = 3 * GIB};

    (void)state;
    shadow_start(false);
    assert_int_equal(put(LEAF, block, stale), 0);
    assert_int_equal(shadow_take((void *)(LEAF + 32)).site, 0);
    assert_int_equal(shadow_take((void *)(LEAF + 64)).site, 0);
    assert_int_equal(shadow_take((void *)(2 * LEAF)).site, 0);
    assert_int_equal(shadow_take((void *)(MIDDLE + LEAF)).site, 0);
    assert_block(shadow_take((void *)LEAF), block);
}

static void a_block_stays_untracked_without_memory(void **state)
{
    struct block stale[SHADOW_MAX_STALE];
    struct block block = {.site = 7, .size = 100};
    struct rlimit limit;

    (void)state;
    shadow_start(false);
    assert_int_equal(getrlimit(RLIMIT_AS, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){0, limit.rlim_max}), 0);

    int result = put(LEAF, block, stale);

    assert_int_equal(setrlimit(RLIMIT_AS, &limit), 0);
    assert_int_equal(result, -1);
    assert_false(shadow_has((void *)LEAF));
    assert_int_equal(put(LEAF, block, stale), 0);
    assert_block(shadow_take((void *)LEAF), block);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(one_plane_follows_the_model, reset),
        cmocka_unit_test_teardown(four_planes_follow_the_model, reset),
        cmocka_unit_test_teardown(the_last_cell_of_a_leaf_holds_any_size, reset),
        cmocka_unit_test_teardown(a_stale_multiple_of_2_gib_spares_its_neighbour, reset),
        cmocka_unit_test_teardown(two_threads_evict_one_record_once, reset),
        cmocka_unit_test_teardown(unknown_pointers_change_nothing, reset),
        cmocka_unit_test_teardown(a_block_stays_untracked_without_memory, reset),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
