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
    profile_add_site(profile, &(struct profile_site){.locations = stack, .location_count = 2},
                     &(struct profile_figures){.live = {bytes, 1}, .allocated = {bytes, 1}});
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
    assert_amount(profile_figures_of(sum, 0).live, 630, 7);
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

static void assert_same_snapshot(const struct profile *one, const struct profile *other)
{
    size_t size, other_size;
    char *bytes = files_snapshot(one, &size), *other_bytes = files_snapshot(other, &other_size);

    assert_int_equal(size, other_size);
    assert_memory_equal(bytes, other_bytes, size);
    free(bytes);
    free(other_bytes);
}

static void taking_parts_over_gives_the_sum_that_copying_does(void **state)
{
    (void)state;
    for (int is_replaced = 0; is_replaced < 2; is_replaced++) {
        struct profile *copied = profile_create(), *taken = profile_create();
        struct profile *parts[] = {files_sample_with_mappings(), create_sibling(0xbb, 30)};
        struct profile_figures figures = profile_figures_of(parts[0], 1);

        figures.lost = parts[0]->total.lost = figures.live;
        profile_set_figures(parts[0], 1, &figures);
        if (is_replaced)
            profile_mark_replaced(parts[0]);
        for (size_t i = 0; i < 2; i++) {
            assert_true(merge_add(copied, parts[i], &error));
            assert_true(merge_take(&taken, parts[i], &error));
            assert_int_equal(taken->loss_count, !is_replaced);
            assert_same_snapshot(copied, taken);
        }
        profile_free(copied);
        profile_free(taken);
    }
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
        TEST(taking_parts_over_gives_the_sum_that_copying_does),
        TEST(names_pass_only_to_the_same_build),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
