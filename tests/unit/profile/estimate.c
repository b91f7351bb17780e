#include "profile/estimate.h"

#include "support/checks.h"

enum { RATE = 1000 };

static struct estimate sampled(uint64_t samples)
{
    return (struct estimate){samples * RATE, (double)samples * RATE * RATE, RATE};
}

static struct estimate exact(uint64_t bytes)
{
    return (struct estimate){.bytes = bytes};
}

static void only_exact_figures_have_no_error(void **state)
{
    (void)state;
    assert_int_equal(estimate_error(0, 0), 0);
    assert_int_equal(estimate_error(0, RATE), 4 * RATE);
    assert_in_range(estimate_error(sampled(10000).variance, RATE), 200 * RATE, 203 * RATE);
}

static void exact_figures_are_simply_compared(void **state)
{
    (void)state;
    assert_false(estimate_exceeds(exact(160), exact(100), 0.5, 10, 1));
    assert_true(estimate_exceeds(exact(161), exact(100), 0.5, 10, 1));
}

/* With equal truths, all n samples fall on one side with a chance of 2^-n. */
static void a_new_site_needs_more_samples_among_more_sites(void **state)
{
    (void)state;
    assert_false(estimate_exceeds(sampled(9), sampled(0), 0, 0, 1));
    assert_true(estimate_exceeds(sampled(10), sampled(0), 0, 0, 1));
    assert_false(estimate_exceeds(sampled(19), sampled(0), 0, 0, 1000));
    assert_true(estimate_exceeds(sampled(20), sampled(0), 0, 0, 1000));
}

/* A site that holds n samples' worth has none with a chance of e^-n. */
static void one_side_may_be_exact(void **state)
{
    (void)state;
    assert_false(estimate_exceeds(exact(6900), sampled(0), 0, 0, 1));
    assert_true(estimate_exceeds(exact(7000), sampled(0), 0, 0, 1));
    assert_false(estimate_exceeds(sampled(1), exact(0), 0, 100, 1));
    assert_true(estimate_exceeds(sampled(4), exact(0), 0, 100, 1));
}

static void what_is_allowed_is_no_evidence(void **state)
{
    (void)state;
    assert_false(estimate_exceeds(sampled(20500), sampled(10000), 1, 0, 1));
    assert_true(estimate_exceeds(sampled(21200), sampled(10000), 1, 0, 1));
    assert_false(estimate_exceeds(sampled(20500), sampled(10000), 0, 1e7, 1));
    assert_true(estimate_exceeds(sampled(20800), sampled(10000), 0, 1e7, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_exact_figures_have_no_error),
        cmocka_unit_test(exact_figures_are_simply_compared),
        cmocka_unit_test(a_new_site_needs_more_samples_among_more_sites),
        cmocka_unit_test(one_side_may_be_exact),
        cmocka_unit_test(what_is_allowed_is_no_evidence),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
