#include "support/checks.h"

#include "format/route.h"
#include "format/stamp.h"

#include <stdlib.h>

static unsigned short seed[3] = {1, 2, 3};

/* Each length up to `bits` is as likely as any other. */
static uint64_t draw(int bits)
{
    uint64_t top = UINT64_C(1) << nrand48(seed) % bits;

    return top | ((uint64_t)nrand48(seed) << 31 ^ (uint64_t)nrand48(seed)) % top;
}

static void routes_read_as_they_were_written(void **state)
{
    (void)state;
    for (int round = 0; round < 20000; round++) {
        uint64_t numbers[LEDGER_MAX_DEPTH], words[LEDGER_MAX_DEPTH + 1] = {0};
        size_t count = (size_t)round % (LEDGER_MAX_DEPTH + 1);
        struct route_writer writer = route_begin(words);

        for (size_t i = 0; i < count; i++) {
            numbers[i] = draw(1 + round % __builtin_ctz(LEDGER_MAX_CALLERS));
            route_write(&writer, numbers[i], route_bits((uint32_t)numbers[i]));
            route_write(&writer, 0, 0);
        }

        /* A record may end in a word of padding. */
        struct route_reader reader = {words, route_finish(&writer) + round % 2, 0};

        assert_in_range(writer.next - words, 0, count);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(route_read(&reader), numbers[i]);
        assert_int_equal(route_read(&reader), 0);
    }
}

static void a_route_has_the_stored_layout(void **state)
{
    uint64_t words[3];
    struct route_writer writer = route_begin(words);

    (void)state;
    for (uint32_t number = 1; number <= 4; number++)
        route_write(&writer, number, route_bits(number));
    assert_ptr_equal(route_finish(&writer), words + 1);
    assert_int_equal(words[0], UINT64_C(0xa64) << 52); /* 1 010 011 00100 */
}

static void a_stamp_keeps_signed_figures_and_knows_its_epoch(void **state)
{
    (void)state;
    for (int round = 0; round < 20000; round++) {
        struct ledger_pair live = {round & 1 ? -draw(47) : draw(47),
                                   round & 2 ? -draw(39) : draw(39)};
        uint64_t epoch = draw(40);
        struct ledger_pair stamp = stamp_of(live, epoch);

        assert_amount(stamp_live(stamp), live.bytes, live.blocks);
        assert_true(stamp_is_of(stamp, epoch));
        assert_false(stamp_is_of(stamp, epoch ^ UINT64_C(1) << round % 40));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(routes_read_as_they_were_written),
        cmocka_unit_test(a_route_has_the_stored_layout),
        cmocka_unit_test(a_stamp_keeps_signed_figures_and_knows_its_epoch),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
