#include "base/arena.h"
#include "support/checks.h"

#include <stdalign.h>

static void blocks_are_aligned_zeroed_and_apart(void **state)
{
    static const size_t sizes[] = {0, 1, 17, 4096, 3 << 20, 5, 100000, 16};
    enum { COUNT = sizeof sizes / sizeof *sizes };
    struct arena arena = {0};
    uint8_t *blocks[COUNT];

    (void)state;
    for (size_t i = 0; i < COUNT; i++) {
        blocks[i] = arena_allocate(&arena, sizes[i]);
        assert_int_equal((uintptr_t)blocks[i] % alignof(max_align_t), 0);
        for (size_t j = 0; j < sizes[i]; j++)
            blocks[i][j] += i;
    }
    for (size_t i = 0; i < COUNT; i++) {
        for (size_t j = 0; j < sizes[i]; j++)
            assert_int_equal(blocks[i][j], i);
    }
    arena_free(&arena);
    assert_string_equal(arena_string(&arena, "again"), "again");
    assert_null(arena_string(&arena, NULL));
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(blocks_are_aligned_zeroed_and_apart)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
