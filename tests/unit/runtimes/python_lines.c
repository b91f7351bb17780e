#include "support/checks.h"

#include "runtimes/python/lines.h"

#include <stdlib.h>

static uint32_t line_at(enum python_line_format format, const char *table, size_t size,
                        uint32_t position)
{
    return python_line_at(format, (const uint8_t *)table, size,
                          &(struct python_line_cursor){.line = 10}, position);
}

#define assert_lines(format, table, ...)                                                           \
    for (uint32_t i = 0, lines[] = {__VA_ARGS__}; i < sizeof lines / sizeof *lines; i++)           \
    assert_int_equal(line_at(format, table, sizeof(table) - 1, 2 * i), lines[i])

static void each_format_gives_its_lines(void **state)
{
    (void)state;
    assert_lines(PYTHON_LINES_BY_START, "\x02\x7f\x00\x01\x04\xfe", 10, 138, 138, 136, 136);
    assert_lines(PYTHON_LINES_BY_RANGE, "\x02\x01\x02\x80\x00\x7f\x02\xff", 11, 0, 137, 0);
    /* The same line; two more; none; 100 more; three fewer, with columns. */
    assert_lines(PYTHON_LINES_WITH_COLUMNS,
                 "\x81\x00\xe0\x01\x02\xf8\xe8\x48\x03\xf0\x07\x00\x01\x01", 10, 10, 12, 0, 112,
                 109, 0);
}

static void any_table_reads_the_same_from_a_cursor(void **state)
{
    unsigned short seed[3] = {4, 5, 6};

    (void)state;
    for (int round = 0; round < 3000; round++) {
        enum python_line_format format = round % 3;
        struct python_line_cursor cursor = {.line = 10};
        size_t size = 1 + (size_t)nrand48(seed) % 40;
        char *table = malloc(size);

        for (size_t i = 0; i < size; i++)
            table[i] = (char)nrand48(seed);
        for (uint32_t position = 0; position < 3000; position += 2 + 2 * (nrand48(seed) % 20))
            assert_int_equal(python_line_at(format, (uint8_t *)table, size, &cursor, position),
                             line_at(format, table, size, position));
        free(table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_gives_its_lines),
        cmocka_unit_test(any_table_reads_the_same_from_a_cursor),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
