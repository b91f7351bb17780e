#include "profile/merge.h"
#include "support/checks.h"
#include "support/files.h"

static struct profile *sum, *sample;
static struct error error;

static int set_up(void **state)
{
    (void)state;
    sum = profile_create();
    sample = files_sample();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    profile_free(sum);
    profile_free(sample);
    return 0;
}

/* An unnamed process with the stack of the sample's first site, under other indexes. */
static struct profile *create_sibling(uint8_t libz_build_id, uint64_t bytes)
{
    struct profile *profile = profile_create();
    uint32_t libz = profile_add_module(
        profile, &(struct profile_module){
                     .path = "/lib/libz.so.1", .build_id = {libz_build_id}, .build_id_size = 1});
    uint32_t server = profile_add_module(profile, &sample->modules[0]);
    uint32_t stack[2];

    profile->modules[server].problem = NULL;
    stack[1] = profile_add_location(profile,
                                    &(struct profile_location){.module = server, .offset = 0x220});
    stack[0] =
        profile_add_location(profile, &(struct profile_location){.module = libz, .offset = 0x110});
    profile_add_process(profile, &(struct profile_process){.pid = 43, .command = "sibling"});
    profile_add_site(
        profile, &(struct profile_site){.locations = stack,
                                        .location_count = 2,
                                        .figures = {.live = {bytes, 1}, .allocated = {bytes, 1}}});
    return profile;
}

static bool add_and_free(struct profile *part)
{
    bool added = merge_add(sum, part, &error);

    profile_free(part);
    files_check(sum);
    return added;
}

static void only_one_process_has_a_peak(void **state)
{
    (void)state;
    assert_true(add_and_free(files_sample()));
    assert_amount(sum->peak, 1000, 10);
    assert_true(add_and_free(files_sample()));
    assert_false(sum->peak.known || sum->peak.sites_at_peak_known);
    assert_amount(sum->total.live, 1400, 14);
}

static void equal_stacks_of_equal_builds_merge(void **state)
{
    (void)state;
    assert_true(add_and_free(create_sibling(0xbb, 30)));
    assert_true(add_and_free(files_sample()));
    assert_int_equal(sum->site_count, 2);
    assert_amount(sum->sites[0].figures.live, 630, 7);
    assert_string_equal(sum->locations[sum->sites[0].locations[0]].frames[0].function,
                        "make_state");
    assert_true(add_and_free(create_sibling(0xcc, 30)));
    assert_int_equal(sum->module_count, 3);
    assert_int_equal(sum->site_count, 3);
    assert_string_equal(sum->processes[2].command, "sibling");
}

static void files_without_a_build_id_differ_by_time(void **state)
{
    struct profile_module module = {.path = "/srv/old", .file_size = 9, .file_mtime_ns = 1};

    (void)state;
    assert_int_equal(profile_add_module(sum, &module), 0);
    assert_int_equal(profile_add_module(sum, &module), 0);
    module.file_mtime_ns++;
    assert_int_equal(profile_add_module(sum, &module), 1);
}

static void a_replaced_image_adds_nothing_live(void **state)
{
    (void)state;
    profile_mark_replaced(sample);
    assert_true(merge_add(sum, sample, &error));
    assert_true(add_and_free(create_sibling(0xbb, 30)));
    assert_amount(sum->total.live, 30, 1);
    assert_amount(sum->total.allocated, 1530, 16);
}

static void an_overflow_changes_nothing(void **state)
{
    (void)state;
    assert_true(add_and_free(files_sample()));
    assert_false(add_and_free(create_sibling(0xbb, UINT64_MAX)));
    assert_int_equal(sum->process_count, 1);
    assert_amount(sum->total.live, 700, 7);
}

static void names_pass_only_to_the_same_build(void **state)
{
    struct profile *same = create_sibling(0xbb, 1);
    struct profile *rebuilt = create_sibling(0xcc, 1);

    (void)state;
    merge_take_names(same, sample);
    merge_take_names(rebuilt, sample);
    profile_free(sample);
    sample = NULL;
    assert_string_equal(same->locations[1].frames[1].function, "deflateInit2_");
    assert_string_equal(same->modules[1].problem, "has no symbols");
    assert_null(same->modules[0].problem);
    assert_int_equal(rebuilt->locations[1].frame_count, 0);
    profile_free(same);
    profile_free(rebuilt);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(only_one_process_has_a_peak),
        TEST(equal_stacks_of_equal_builds_merge),
        TEST(files_without_a_build_id_differ_by_time),
        TEST(a_replaced_image_adds_nothing_live),
        TEST(an_overflow_changes_nothing),
        TEST(names_pass_only_to_the_same_build),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
