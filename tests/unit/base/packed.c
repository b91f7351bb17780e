#include "base/packed.h"

#include "support/checks.h"

#include <string.h>

enum { FIELDS = 5, COUNT = 300 };

struct record {
    uint64_t fields[FIELDS];
};

static void assert_holds(const struct packed *array, const struct record *expected, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct record record;

        memset(&record, 1, sizeof record);
        packed_get(array, i, &record, sizeof record);
        assert_memory_equal(&record, &expected[i], sizeof record);
    }
}

/* Each bit of a record is set in turn, in records out of order, and some are cleared again. */
static void records_keep_their_values_as_it_widens(void **state)
{
    static struct record expected[COUNT];
    struct packed array = {0};

    (void)state;
    assert_holds(&array, expected, COUNT);
    for (size_t step = 0; step < (size_t)FIELDS * 64 * 3; step++) {
        size_t index = step * 37 % COUNT, bit = step / 3;

        if (step % 3 == 0)
            expected[index] = (struct record){0};
        else
            expected[index].fields[bit / 64 * 2 % FIELDS] |= UINT64_C(1) << bit % 64;
        packed_set(&array, index, &expected[index], sizeof *expected);
        assert_holds(&array, expected, COUNT);
    }
    packed_free(&array);
}

static void only_the_words_in_use_take_room(void **state)
{
    struct packed array = {0};

    (void)state;
    for (size_t i = 0; i < COUNT; i++)
        packed_set(&array, i, &(struct record){{i, 0, 0, i % 2}}, sizeof(struct record));
    assert_int_equal(array.width, 2);
    packed_set(&array, 0, &(struct record){{UINT64_MAX}}, sizeof(struct record));
    assert_int_equal(array.width, 3);
    packed_free(&array);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_keep_their_values_as_it_widens),
        cmocka_unit_test(only_the_words_in_use_take_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
