#include "base/scale.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static const uint64_t mb = 1 << 20;

static void each_figure_gets_a_fitting_unit(void **state)
{
    (void)state;
    assert_string_equal(scale_format(0, SCALE_AUTO).text, "0B");
    assert_string_equal(scale_format(1023, SCALE_AUTO).text, "1023B");
    assert_string_equal(scale_format(mb - 1, SCALE_AUTO).text, "1.0MB");
    assert_string_equal(scale_format(10 * mb - 1, SCALE_AUTO).text, "10MB");
    assert_string_equal(scale_format(UINT64_MAX, SCALE_AUTO).text, "17179869184GB");
    assert_string_equal(scale_format_bound(mb + 1, SCALE_AUTO).text, "1.1MB");
    assert_string_equal(scale_in_words(1).text, "1 byte");
    assert_string_equal(scale_in_words(1229 * mb).text, "1.2 GB");
}

static void expect_rate(uint64_t bytes_per_hour, const char *amount, const char *per)
{
    struct scale_rate rate = scale_rate_of(bytes_per_hour);

    assert_string_equal(rate.amount.text, amount);
    assert_string_equal(rate.per, per);
}

static void each_rate_gets_a_fitting_time(void **state)
{
    (void)state;
    expect_rate(mb * 2 * 3600, "2.0 MB", "a second");
    expect_rate(mb * 41 * 60, "41 MB", "a minute");
    expect_rate(mb * 59, "59 MB", "an hour");
    expect_rate(1024, "24 KB", "a day");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_figure_gets_a_fitting_unit),
        cmocka_unit_test(each_rate_gets_a_fitting_time),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
