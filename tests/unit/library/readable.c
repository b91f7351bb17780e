#include "sys/readable.h"
#include "support/checks.h"

#include <sys/mman.h>

enum { APART = READABLE_SLOTS * CPU_LEAST_PAGE, SIZE = 2 * APART };

/* A page that is protected behind its back shows whether the kernel is asked again. */
static void two_pages_with_one_slot_are_both_known_until_they_are_forgotten(void **state)
{
    char *low = mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const uintptr_t pages[] = {(uintptr_t)low, (uintptr_t)low + APART};

    (void)state;
    for (size_t i = 0; i < LENGTH(pages); i++)
        assert_ptr_equal(readable_view(pages[i], 8), pages[i]);
    assert_int_equal(mprotect(low, SIZE, PROT_NONE), 0);
    for (size_t i = 0; i < LENGTH(pages); i++)
        assert_ptr_equal(readable_view(pages[i], 8), pages[i]);
    readable_forget(pages[1], pages[1] + CPU_LEAST_PAGE);
    assert_null(readable_view(pages[1], 8));
    assert_non_null(readable_view(pages[0], 8));
    readable_forget(pages[0], pages[0] + SIZE);
    assert_null(readable_view(pages[0], 8));
    munmap(low, SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_pages_with_one_slot_are_both_known_until_they_are_forgotten),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
