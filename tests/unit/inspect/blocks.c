/* Spans against a bitmap, and this process's own shadow map as it is read from outside. */
#include "support/checks.h"

#include "inspect/blocks.h"
#include "track/shadow.h"

#include <stdlib.h>
#include <unistd.h>

enum { ADDRESSES = 200, BLOCKS = 3000 };

static uint64_t draw(uint64_t bound)
{
    static unsigned short state[3] = {1, 2, 3};

    return (uint64_t)nrand48(state) % bound;
}

static struct spans draw_spans(bool model[ADDRESSES])
{
    struct spans spans = {0};

    for (uint64_t count = draw(12); count > 0; count--) {
        uint64_t start = draw(ADDRESSES - 30), end = start + draw(30);

        spans_add(&spans, start, end);
        while (start < end)
            model[start++] = true;
    }
    spans_tidy(&spans);
    return spans;
}

static void test_spans_agree_with_a_bitmap(void **state)
{
    (void)state;
    for (int round = 0; round < 2000; round++) {
        bool in_left[ADDRESSES] = {0}, in_right[ADDRESSES] = {0};
        struct spans left = draw_spans(in_left), right = draw_spans(in_right), common = {0};
        uint64_t start = draw(ADDRESSES), end = draw(ADDRESSES), within = 0;

        spans_remove(&left, &right, &common);
        for (uint64_t i = 0; i < ADDRESSES; i++) {
            assert_int_equal(spans_contain(&left, i), in_left[i] && !in_right[i]);
            assert_int_equal(spans_contain(&common, i), in_left[i] && in_right[i]);
            within += in_right[i] && i >= start && i < end;
        }
        assert_int_equal(spans_bytes_within(&right, start, end), within);
        for (size_t i = 1; i < right.count; i++)
            assert_true(right.items[i - 1].end < right.items[i].start);
        spans_free(&left);
        spans_free(&right);
        spans_free(&common);
    }
}

/* Of every size class, packed as closely as the allocator may, and some across leaves. */
static void put_blocks(struct blocks_item *put, bool dense)
{
    static const uint64_t bounds[] = {9, 9, 40, 40, 300, 300, 70000, 1 << 22};
    uint64_t address = (UINT64_C(1) << 36) - 4096, alignment = dense ? 8 : 16;

    for (size_t i = 0; i < BLOCKS; i++) {
        uint64_t size = i % 1000 == 999 ? (UINT64_C(5) << 30) + i : draw(bounds[draw(8)]);
        uint64_t room = size > 0 ? (size + alignment - 1) / alignment * alignment : alignment;
        site_id site = (site_id)(1 + draw(LEDGER_MAX_SITES - 1));
        struct block stale[SHADOW_MAX_STALE];

        put[i] = (struct blocks_item){address, size, site};
        assert_int_equal(
            shadow_put_slow((void *)address, (struct block){.site = site, .size = size}, stale), 0);
        address += dense || room >= 32 ? room : 32;
    }
}

static uint64_t touched_shadow(const struct remote *remote)
{
    struct spans touched = {0};

    for (struct pages_chunk *chunk = shadow.pool.newest; chunk != NULL; chunk = chunk->previous)
        remote_touched(remote, (struct span){(uintptr_t)chunk, (uintptr_t)chunk + chunk->size}, 0,
                       &touched);
    spans_tidy(&touched);

    uint64_t bytes = spans_bytes(&touched);

    spans_free(&touched);
    return bytes;
}

static void check_blocks(bool dense)
{
    static struct blocks_item put[BLOCKS];
    struct tracker tracker = {
        .layout = {.shadow_planes = dense ? 4 : 1, .shadow_top = (uintptr_t)shadow.tree.top}};
    struct remote remote;
    struct blocks blocks;
    struct error error;

    shadow_start(dense);
    put_blocks(put, dense);
    assert_true(remote_open(&remote, getpid(), &error));

    uint64_t touched = touched_shadow(&remote);

    assert_true(blocks_read(&blocks, &remote, &tracker, &error));
    assert_int_equal(blocks.count, BLOCKS);
    assert_memory_equal(blocks.items, put, sizeof put);
    assert_int_equal(touched_shadow(&remote), touched);
    blocks_free(&blocks);
    remote_close(&remote);
    pages_destroy(&shadow.pool);
    for (size_t i = 0; i < 1 << SHADOW_TOP_BITS; i++)
        shadow.tree.top[i] = NULL;
}

static void test_blocks_of_glibc(void **state)
{
    (void)state;
    check_blocks(false);
}

static void test_blocks_8_bytes_apart(void **state)
{
    (void)state;
    check_blocks(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_spans_agree_with_a_bitmap),
        cmocka_unit_test(test_blocks_of_glibc),
        cmocka_unit_test(test_blocks_8_bytes_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
