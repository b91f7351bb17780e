#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "format/quantity.h"

#define SECOND UINT64_C(1000000000)
#define REFUSED UINT64_C(0xdeadbeef)

static uint64_t parsed(bool (*parse)(const char *, uint64_t *), const char *text)
{
    uint64_t value = REFUSED;
    bool is_accepted = parse(text, &value);

    assert_int_equal(is_accepted, value != REFUSED);
    return value;
}

static void sizes(void **state)
{
    static const char *const bad[] = {
        "", "k", "-1", "+1", "1,5M", "1.000", "1.M", "1e3", "1 2", "1kk", "5%", "16777216T",
    };

    (void)state;
    assert_int_equal(parsed(quantity_parse_size, "4096"), 4096);
    assert_int_equal(parsed(quantity_parse_size, "512k"), 512 << 10);
    assert_int_equal(parsed(quantity_parse_size, " 512 KB\r\n"), 512 << 10);
    assert_int_equal(parsed(quantity_parse_size, "1.5GiB"), 3 << 29);
    assert_int_equal(parsed(quantity_parse_size, ".5m"), 1 << 19);
    assert_int_equal(parsed(quantity_parse_size, "0.99999999999999999999999k"), 1023);
    assert_int_equal(parsed(quantity_parse_size, "18446744073709551615"), UINT64_MAX);
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(parsed(quantity_parse_size, bad[i]), REFUSED);
}

static void durations(void **state)
{
    (void)state;
    assert_int_equal(parsed(quantity_parse_duration, "500ms"), SECOND / 2);
    assert_int_equal(parsed(quantity_parse_duration, "0.1 S"), SECOND / 10);
    assert_int_equal(parsed(quantity_parse_duration, "5m"), 300 * SECOND);
    assert_int_equal(parsed(quantity_parse_duration, "7 Days"), 604800 * SECOND);
    assert_int_equal(parsed(quantity_parse_duration, "30"), REFUSED);
    assert_int_equal(parsed(quantity_parse_duration, "999999999d"), REFUSED);
}

static void percentages_and_counts(void **state)
{
    (void)state;
    assert_int_equal(parsed(quantity_parse_percentage, "2.5 %"), 25000);
    assert_int_equal(parsed(quantity_parse_percentage, "5"), REFUSED);
    assert_int_equal(parsed(quantity_parse_count, " 100 "), 100);
    assert_int_equal(parsed(quantity_parse_count, "1k"), REFUSED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes),
        cmocka_unit_test(durations),
        cmocka_unit_test(percentages_and_counts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
