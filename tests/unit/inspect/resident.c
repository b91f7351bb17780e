/* Which pages are resident, by a page map that is written here. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "inspect/rss/resident.h"

#include <sys/mman.h>
#include <unistd.h>

/* Of four pages, two are present and two seem swapped out. All figures are in pages. */
static void expect(uint64_t resident, uint64_t swapped, uint64_t placed, uint64_t unplaced)
{
    const uint64_t present = REMOTE_PRESENT | REMOTE_EXCLUSIVE;
    const uint64_t entries[] = {present, REMOTE_SWAPPED, present, REMOTE_SWAPPED};
    struct remote remote = {.pagemap = memfd_create("pagemap", MFD_CLOEXEC), .memory = -1};
    struct maps_entry entry = {.end = 4 * arch_page(),
                               .name = "",
                               .resident = resident * arch_page(),
                               .swapped = swapped * arch_page()};
    struct spans pages = {0};

    assert_int_equal(write(remote.pagemap, entries, sizeof entries), sizeof entries);
    assert_int_equal(resident_find(&pages, &remote, &(struct maps){.entries = &entry, .count = 1}),
                     unplaced * arch_page());
    assert_int_equal(spans_bytes(&pages), placed * arch_page());
    spans_free(&pages);
    close(remote.pagemap);
}

static void pages_that_the_kernel_is_moving_are_resident(void **state)
{
    (void)state;
    expect(4, 0, 4, 0);
    expect(3, 1, 2, 1);
}

static void swapped_pages_and_guards_are_not(void **state)
{
    (void)state;
    expect(2, 2, 2, 0);
    expect(2, 0, 2, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pages_that_the_kernel_is_moving_are_resident),
        cmocka_unit_test(swapped_pages_and_guards_are_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
