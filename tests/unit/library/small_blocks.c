/* The map never touches a block, so the addresses here are made up. */
#include "track/small_blocks.h"
#include "support/checks.h"

#define LEAF ((uintptr_t)1 << SHADOW_LEAF_BITS)
#define BRANCH (LEAF << SHADOW_MIDDLE_BITS)

static int reset(void **state)
{
    (void)state;
    assert_true(small_blocks_start());
    small_blocks_release(0, BRANCH << SHADOW_TOP_BITS);
    sites_first = 1;
    return 0;
}

static struct block put(uintptr_t address, site_id site, size_t size)
{
    struct block old;

    assert_true(small_blocks_put((void *)address, (struct block){site, 0, size}, &old));
    return old;
}

static struct block take(uintptr_t address)
{
    return small_blocks_take((void *)address);
}

static void each_block_is_taken_once_with_its_site_and_size(void **state)
{
    static const struct {
        uintptr_t address;
        site_id site;
        size_t size;
    } blocks[] = {{LEAF - 32, 2, 1},
                  {LEAF - 16, 3, 16},
                  {LEAF, LEDGER_MAX_SITES - 1, SMALL_BLOCKS_LARGEST},
                  {2 * LEAF, LEDGER_MAX_SITES - 1, 1},
                  {BRANCH + LEAF, 2, SMALL_BLOCKS_LARGEST},
                  {(BRANCH << SHADOW_TOP_BITS) - 16, 4, 9}};

    (void)state;
    for (size_t i = 0; i < LENGTH(blocks); i++)
        assert_int_equal(put(blocks[i].address, blocks[i].site, blocks[i].size).site, 0);
    assert_int_equal(take(LEAF + 16).site, 0);
    assert_int_equal(take(5 * BRANCH).site, 0);
    for (size_t i = 0; i < LENGTH(blocks); i++) {
        struct block found = take(blocks[i].address);

        assert_int_equal(found.site, blocks[i].site);
        assert_int_equal(found.size, blocks[i].size);
        assert_int_equal(take(blocks[i].address).site, 0);
    }
}

static void a_block_whose_free_was_not_seen_gives_way(void **state)
{
    (void)state;
    put(LEAF, 2, 40);

    struct block old = put(LEAF, 3, 48);

    assert_int_equal(old.site, 2);
    assert_int_equal(old.size, 40);
    assert_int_equal(take(LEAF).site, 3);
}

static void a_later_ledger_finds_none_of_an_earlier_ones_blocks(void **state)
{
    (void)state;
    put(LEAF, 7, 40);
    put(LEAF + 48, 7, 40);
    sites_first = 8;
    assert_int_equal(take(LEAF).site, 0);
    assert_int_equal(put(LEAF + 48, 9, 40).site, 0);
}

/* Its ends share their pages of cells with blocks outside. */
static void a_range_is_released_across_leaves_and_its_neighbours_stay(void **state)
{
    const uintptr_t start = BRANCH - (1 << 19) + 4096, end = start + (1 << 20);

    (void)state;
    put(start - 16, 2, 16);
    put(BRANCH - 16, 3, 16);
    put(BRANCH, 4, 16);
    put(end, 5, 16);
    small_blocks_release(start, end);
    assert_int_equal(take(start - 16).site, 2);
    assert_int_equal(take(BRANCH - 16).site, 0);
    assert_int_equal(take(BRANCH).site, 0);
    assert_int_equal(take(end).site, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_block_is_taken_once_with_its_site_and_size, reset),
        cmocka_unit_test_setup(a_block_whose_free_was_not_seen_gives_way, reset),
        cmocka_unit_test_setup(a_later_ledger_finds_none_of_an_earlier_ones_blocks, reset),
        cmocka_unit_test_setup(a_range_is_released_across_leaves_and_its_neighbours_stay, reset),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
