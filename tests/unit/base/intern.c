#include "base/intern.h"

#include "support/checks.h"

static void keys_keep_their_numbers_and_places_as_it_grows(void **state)
{
    enum { COUNT = 10000 };
    struct intern table = {0};
    const void *first = NULL;

    (void)state;
    assert_int_equal(intern_find(&table, "", 0), INTERN_NONE);
    for (int round = 0; round < 2; round++) {
        for (uint64_t i = 0; i < COUNT; i++) {
            assert_int_equal(intern_add(&table, &i, sizeof i), i);
            first = first != NULL ? first : table.keys[0].bytes;
        }
    }
    assert_int_equal(table.count, COUNT);
    assert_ptr_equal(table.keys[0].bytes, first);
    assert_int_equal(intern_find(&table, &(uint64_t){77}, sizeof(uint64_t)), 77);
    assert_int_equal(intern_find(&table, &(uint64_t){COUNT}, sizeof(uint64_t)), INTERN_NONE);
    intern_free(&table);
}

static void zeros_of_different_lengths_are_different_keys(void **state)
{
    static const char zeros[20];
    struct intern table = {0};

    (void)state;
    for (size_t size = 0; size <= sizeof zeros; size++)
        assert_int_equal(intern_add(&table, zeros, size), size);
    assert_int_equal(intern_text(&table, ""), 1);
    intern_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_keep_their_numbers_and_places_as_it_grows),
        cmocka_unit_test(zeros_of_different_lengths_are_different_keys),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
