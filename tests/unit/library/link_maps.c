/* The search that stands in for _dl_find_object. AddressSanitizer ends the test if it reads a
 * link_map that the loader has freed. */
#include "sys/link_maps.h"
#include "support/checks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/auxv.h>

enum { SEARCHERS = 4, ROUNDS = 1500 };

static const char *const libraries[] = {"libanl.so.1", "libutil.so.1", "libBrokenLocale.so.1"};

static atomic_bool is_over;
static atomic_long wrong;

void __sanitizer_free_hook(const void *block); // NOLINT(*-reserved-identifier,cert-dcl*)
void __sanitizer_free_hook(const void *block)  // NOLINT(*-reserved-identifier,cert-dcl*)
{
    link_maps_await_searches(block);
}

static void expect_as_the_loader(const void *address)
{
    struct link_maps_object object;
    struct link_map *map;
    Dl_info info;

    assert_true(dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP));
    assert_true(link_maps_find((uintptr_t)address, &object));
    assert_ptr_equal(object.map, map);
    assert_ptr_equal(object.start, info.dli_fbase);
    assert_int_equal(object.segment_count, ((const ElfW(Ehdr) *)info.dli_fbase)->e_phnum);
}

static void finds_what_the_loader_finds(void **state)
{
    struct link_map *late = dlopen(libraries[0], RTLD_NOW);
    struct link_maps_object object;
    const void *address = late->l_ld;

    (void)state;
    expect_as_the_loader(&is_over);
    expect_as_the_loader(stdout);
    expect_as_the_loader((const void *)getauxval(AT_BASE));
    expect_as_the_loader((const void *)getauxval(AT_SYSINFO_EHDR));
    expect_as_the_loader(address);
    assert_false(link_maps_find((uintptr_t)&state, &object));
    dlclose(late);
    assert_false(link_maps_find((uintptr_t)address, &object));
}

/* An address on the stack takes the search through the whole list. */
static void *search(void *unused)
{
    struct link_maps_object object;

    while (!is_over)
        wrong += link_maps_find((uintptr_t)&object, &object);
    return unused;
}

static void reads_nothing_that_was_unloaded_meanwhile(void **state)
{
    enum { COUNT = sizeof libraries / sizeof *libraries };
    pthread_t threads[SEARCHERS];
    void *handles[COUNT] = {0};

    (void)state;
    for (int i = 0; i < SEARCHERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, search, NULL), 0);
    for (int round = 0; round < ROUNDS; round++) {
        void **handle = &handles[round % COUNT];

        assert_true(*handle == NULL || dlclose(*handle) == 0);
        assert_non_null(*handle = dlopen(libraries[round % COUNT], RTLD_NOW));
    }
    is_over = true;
    for (int i = 0; i < SEARCHERS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(wrong, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_what_the_loader_finds),
        cmocka_unit_test(reads_nothing_that_was_unloaded_meanwhile),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
