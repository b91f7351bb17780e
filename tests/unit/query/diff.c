/* Identity, hiding and the gate, on profiles that are built by hand. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* cmocka's; base/error.h has its own */
#include "analysis/growth_gate.h"
#include "query/wrappers.h"

struct call {
    const char *path, *function;
};

/* One complete stack, which ends with a NULL path. `build` moves every offset. */
static struct profile *profile_of(uint8_t build, const struct call *calls)
{
    struct profile *profile = profile_create();
    uint32_t locations[LEDGER_MAX_DEPTH];
    struct profile_site site = {.locations = locations};

    profile_add_process(profile, &(struct profile_process){.pid = build, .depth = 32});
    for (; calls->path != NULL; calls++) {
        struct profile_module module = {calls->path, .build_id = {build}, .build_id_size = 1};
        struct profile_location location = {
            .module = profile_add_module(profile, &module),
            .offset = 100 * build + site.location_count,
            .frames = &(struct profile_frame){.function = calls->function},
            .frame_count = 1,
        };

        locations[site.location_count++] = profile_add_location(profile, &location);
    }
    profile_add_site(profile, &site,
                     &(struct profile_figures){.live = {100, 1}, .allocated = {100, 1}});
    return profile;
}

#define PROFILE(build, ...) profile_of(build, (struct call[]){__VA_ARGS__, {0}})

/* Frees the profile. Its one site has the same key by name in either kind of table. */
static uint64_t id_of(struct profile *profile)
{
    struct table *by_name = table_create(profile, &(struct query){.by_name = true});
    struct table *by_address = table_create(profile, &(struct query){0});
    uint64_t id = by_name->rows[0].id;

    assert_int_equal(table_site_key(by_address, by_address->rows), id);
    table_free(by_name);
    table_free(by_address);
    profile_free(profile);
    return id;
}

static void a_site_survives_another_machine(void **state)
{
    uint64_t id = id_of(PROFILE(1, {"/a/app", "f"}, {"/a/app", "main"}, {"/lib/libc.so.6", "start"},
                                {"/a/app", "_start"}));

    (void)state;
    assert_int_equal(id, id_of(PROFILE(2, {"/b/app", "f"}, {"/b/app", "main"},
                                       {"/usr/lib/libc.so.6", NULL}, {"/b/app", NULL})));
    assert_int_not_equal(id, id_of(PROFILE(1, {"/a/app", "g"}, {"/a/app", "main"})));
    assert_int_not_equal(id, id_of(PROFILE(1, {"/a/app", "f"}, {"/a/lib", "main"})));
    assert_int_not_equal(id_of(PROFILE(1, {"/a/app", NULL})), id_of(PROFILE(2, {"/a/app", NULL})));
}

static void a_stripped_wrapper_is_hidden_with_its_insides(void **state)
{
    const struct call wrapper = {"/libsqlite3.so", "sqlite3Malloc"}, user = {"/app", "f"};

    (void)state;
    assert_int_equal(id_of(PROFILE(1, {wrapper.path, NULL}, wrapper, user)),
                     id_of(PROFILE(2, wrapper, user)));
    assert_int_not_equal(id_of(PROFILE(1, {wrapper.path, "callback"}, wrapper, user)),
                         id_of(PROFILE(2, wrapper, user)));
}

static void wrappers_are_told_by_their_own_names(void **state)
{
    static const char *const hidden[] = {
        "zmalloc",
        "g_malloc0",
        "PyMem_RawMalloc",
        "_PyObject_Malloc",
        "operator new[](unsigned long)",
        "__gnu_cxx::new_allocator<int>::allocate(unsigned long, void const*)",
        "alloc::raw_vec::RawVec<T,A>::grow_one",
        "<alloc::alloc::Global as core::alloc::Allocator>::allocate",
        "<alloc::vec::Vec<u8>>::push",
        "hashbrown::raw::RawTable<T,A>::reserve_rehash",
        "<u8 as alloc::vec::spec_from_elem::SpecFromElem>::from_elem",
    };
    static const char *const shown[] = {
        "alloc",
        "xmalloc_user",
        "strdup",
        "load(std::vector<int, std::allocator<int> >&)",
        "std::vector<int, std::allocator<int> >::push_back(int const&)",
        "shop::alloc::fill",
        "<shop::Cart as core::convert::From<alloc::string::String>>::from",
    };

    (void)state;
    for (size_t i = 0; i < sizeof hidden / sizeof *hidden; i++)
        assert_true(wrappers_include(hidden[i]));
    for (size_t i = 0; i < sizeof shown / sizeof *shown; i++)
        assert_false(wrappers_include(shown[i]));
}

static void patterns(void **state)
{
    (void)state;
    assert_true(pattern_matches("ool", "pool_get"));
    assert_true(pattern_matches("^p*_*t$", "pool_get"));
    assert_true(pattern_matches("new[]", "operator new[](unsigned long)"));
    assert_false(pattern_matches("^ool", "pool_get"));
    assert_false(pattern_matches("^pool$", "pool_get"));
    assert_false(pattern_matches("get*get$", "pool_get"));
    assert_false(pattern_matches("*", NULL));
}

static bool can_judge(const struct profile *base, const struct profile *target)
{
    struct analysis *diff = analysis_begin(target, &(struct query){.base = base});
    struct error error;

    analysis_finish(diff);

    bool can = growth_gate_can_judge(&(struct growth_gate){.target = "out"}, diff, &error);

    analysis_free(diff);
    return can;
}

static void no_gate_judges_blind_or_dropped_data(void **state)
{
    static const struct profile_process gaps[] = {
        {.flags = LEDGER_BLIND_MALLOC},
        {.flags = LEDGER_BLIND_JEMALLOC},
        {.events = {[LEDGER_UNTRACKED_BLOCKS] = 1}},
        {.events = {[LEDGER_UNTRACKED_CHILDREN] = 1}},
    };
    struct profile *whole = PROFILE(1, {"/app", "f"}), *other = PROFILE(2, {"/app", "f"});

    (void)state;
    for (size_t i = 0; i < sizeof gaps / sizeof *gaps; i++) {
        other->processes[0] = gaps[i];
        assert_false(can_judge(whole, other));
        assert_false(can_judge(other, whole));
    }
    other->processes[0] = whole->processes[0];
    assert_true(can_judge(whole, other));
    profile_add_site(other, &(struct profile_site){.end = LEDGER_END_NO_ROOM},
                     &(struct profile_figures){.allocated = {1, 1}});
    assert_false(can_judge(whole, other));
    profile_free(whole);
    profile_free(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_site_survives_another_machine),
        cmocka_unit_test(a_stripped_wrapper_is_hidden_with_its_insides),
        cmocka_unit_test(wrappers_are_told_by_their_own_names),
        cmocka_unit_test(patterns),
        cmocka_unit_test(no_gate_judges_blind_or_dropped_data),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
