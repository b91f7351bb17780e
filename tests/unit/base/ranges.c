#include "base/ranges.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

enum { COUNT = 60, SPAN = 200 };

static const struct range *find_by_scanning(const struct range *all, uint64_t address)
{
    const struct range *best = NULL;

    for (const struct range *range = all; range < all + COUNT; range++)
        if (range->start <= address && address < range->end &&
            (best == NULL || range->rank > best->rank ||
             (range->rank == best->rank && range->start > best->start)))
            best = range;
    return best;
}

static void a_search_equals_a_scan(void **state)
{
    unsigned seed = 1;

    (void)state;
    for (int round = 0; round < 200; round++) {
        struct range all[COUNT];
        struct ranges ranges = {0};

        for (struct range *range = all; range < all + COUNT; range++) {
            range->start = rand_r(&seed) % SPAN;
            range->end = range->start + rand_r(&seed) % (round + 1);
            range->rank = rand_r(&seed) % 3;
            ranges_add(&ranges, range->start, range->end, range->rank, range);
        }
        ranges_sort(&ranges);
        for (uint64_t address = 0; address < 2 * SPAN; address++) {
            const struct range *found = ranges_find(&ranges, address);

            assert_ptr_equal(found != NULL ? found->value : NULL, find_by_scanning(all, address));
        }
        ranges_free(&ranges);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_search_equals_a_scan)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
