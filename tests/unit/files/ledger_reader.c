/* Ledgers at rest: what they mean, and how they are refused. */
#include "format/ledger_1.h"
#include "format/stamp.h"
#include "support/loading.h"

#include <sys/stat.h>
#include <unistd.h>

static struct builder_sample sample;

static int set_up(void **state)
{
    (void)state;
    sample = builder_sample(&builder);
    return 0;
}

static void assert_location(size_t site, size_t frame, uint32_t module, uint64_t offset, bool exact)
{
    const struct profile_location *location =
        &profile->locations[profile->sites[site].locations[frame]];

    assert_int_equal(location->module, module);
    assert_int_equal(location->offset, offset);
    assert_int_equal(location->exact, exact);
}

static void reads_stacks_and_figures(void **state)
{
    (void)state;
    builder_text(&builder, LEDGER_TEXT_COMMAND, "renamed");
    load();
    assert_string_equal(profile->processes[0].executable, "/srv/server");
    assert_string_equal(profile->processes[0].command, "renamed");
    assert_null(profile->processes[0].allocator);
    assert_string_equal(profile->modules[1].exports[0].name, "deflateInit2_");
    assert_int_equal(profile->site_count, 2);
    assert_location(0, 0, 1, 0x110, false);
    assert_location(0, 1, 0, 0x220, false);
    assert_int_equal(profile->sites[1].location_count, 3);
    assert_location(1, 1, 0, 0x220, true);
    assert_location(1, 2, PROFILE_NONE, 0x900000, false);
    assert_int_equal(profile->sites[1].end, LEDGER_END_NO_MODULE);
    assert_amount(profile_figures_of(profile, 0).live, 600, 6);
    assert_amount(profile->total.live, 700, 7);
    assert_amount(profile->total.allocated, 1500, 15);
}

static void merges_a_library_loaded_twice_but_not_its_successor(void **state)
{
    (void)state;
    builder_module(&builder, 4, "/lib/libz.so.1", 0x800000, 0xbb);
    builder_module(&builder, 5, "/lib/libz.so.1", 0x700000, 0xcc);
    builder_site(&builder, 6, (uint64_t[]){0x800110, 0x400220, 0}, (uint16_t[]){4, 1, 0});
    builder_site(&builder, 7, (uint64_t[]){0x700110, 0x400220, 0}, (uint16_t[]){5, 1, 0});
    builder_site(&builder, 8, (uint64_t[]){0}, (uint16_t[]){0}); /* never used */
    sample.counters[2] = (struct ledger_counter){.allocated = {30, 1}, .site = 6};
    sample.counters[3] = (struct ledger_counter){.allocated = {4, 1}, .site = 7};
    load();
    assert_int_equal(profile->module_count, 3);
    assert_int_equal(profile->site_count, 3);
    assert_amount(profile_figures_of(profile, 0).live, 630, 7);
    assert_location(1, 0, 2, 0x110, false); /* sites through generated code come last */
}

static void finds_what_was_live_at_the_peak(void **state)
{
    (void)state;
    load();
    assert_true(profile->peak.known && profile->peak.sites_at_peak_known);
    assert_amount(profile->peak, 1000, 10);
    assert_int_equal(profile->peak.error_bytes, 0);
    assert_amount(profile_figures_of(profile, 0).at_peak, 600, 6);
    assert_amount(profile_figures_of(profile, 1).at_peak, 400, 4);

    /* Killed before it could raise the peak. */
    sample.counters[1].allocated = (struct ledger_pair){2000, 6};
    load();
    assert_amount(profile->peak, 2200, 8);
    assert_int_equal(profile->peak.error_bytes, 0);
    assert_amount(profile_figures_of(profile, 1).at_peak, 1600, 2);
}

static void sums_counter_sets(void **state)
{
    (void)state;
    *builder_counters(&builder, 1) = (struct ledger_counter){
        .freed = {500, 5}, .at_peak = {-100, -1}, .peak_epoch = 3, .site = 1};
    builder.header->counter_sets = 2;
    load();
    assert_amount(profile_figures_of(profile, 0).live, 100, 1);
    assert_amount(profile->peak, 900, 9);
    assert_int_equal(profile->peak.error_bytes, 2 * 2 * 1024);
}

static void spills_hide_the_sites_at_the_peak(void **state)
{
    (void)state;
    sample.sites[0]->allocated = (struct ledger_pair){50, 2};
    sample.sites[0]->freed = (struct ledger_pair){20, 1};
    builder.header->events[LEDGER_SPILLED_UPDATES] = 3;
    load();
    assert_amount(profile_figures_of(profile, 0).live, 630, 7);
    assert_false(profile->peak.sites_at_peak_known);
    assert_int_equal(profile->peak.bytes, 1000);
}

static void own_pairs_have_figures_at_the_peak(void **state)
{
    (void)state;
    sample.sites[0]->allocated = (struct ledger_pair){50, 2};
    sample.sites[0]->freed = (struct ledger_pair){170, 3};
    sample.sites[0]->stamp = stamp_of((struct ledger_pair){-100, -1}, 3);
    builder.header->peak_bytes = 900;
    load();
    assert_amount(profile_figures_of(profile, 0).live, 480, 5);
    assert_amount(profile_figures_of(profile, 0).at_peak, 500, 5);

    /* They have not changed since the peak. */
    sample.sites[0]->stamp = stamp_of((struct ledger_pair){-100, -1}, 3 + (UINT64_C(1) << 32));
    load();
    assert_amount(profile_figures_of(profile, 0).at_peak, 480, 5);
}

static void tells_how_the_process_stands(void **state)
{
    static const struct {
        enum ledger_state said;
        enum profile_state held, released;
    } cases[] = {{LEDGER_RUNNING, PROFILE_RUNNING, PROFILE_ENDED},
                 {LEDGER_EXITED, PROFILE_EXITED, PROFILE_EXITED},
                 {LEDGER_EXECUTING, PROFILE_RUNNING, PROFILE_LOST_AT_EXEC}};
    struct stat ours;

    (void)state;
    assert_int_equal(stat("/proc/self/ns/pid", &ours), 0);
    for (size_t i = 0; i < 3; i++) {
        int holder = builder_hold(&builder);

        builder.header->state = cases[i].said;
        builder.header->pid_namespace = ours.st_ino + i;
        load();
        assert_int_equal(profile->processes[0].state, cases[i].held);
        assert_int_equal(profile->modules[0].pid, i == 0 ? 42 : 0);
        close(holder);
        load();
        assert_int_equal(profile->processes[0].state, cases[i].released);
        assert_int_equal(profile->modules[0].pid, 0);
    }
}

#define assert_refused_with(field, value, cause)                                                   \
    do {                                                                                           \
        uint64_t saved = (field);                                                                  \
        (field) = (value);                                                                         \
        assert_refused(cause);                                                                     \
        (field) = saved;                                                                           \
    } while (0)

static void names_damage(void **state)
{
    (void)state;
    assert_refused_with(builder.header->magic, 1, "not a ledger or a snapshot");
    assert_refused_with(builder.header->version, LEDGER_VERSION + 1, "use a newer nmt");
    assert_refused_with(builder.header->first_record, 16, "impossible value");
    assert_refused_with(builder.header->state, 3, "impossible value");
    assert_refused_with(builder.header->used, 16, "impossible length");
    assert_refused_with(builder.header->used, LEDGER_MAX_SIZE, "cut short");
    assert_refused_with(sample.command->record.size, 0, "impossible size");
    assert_refused_with(sample.command->record.size, 1 << 20, "impossible size");
    assert_refused_with(sample.command->record.type, 99, "no known type");
    assert_refused_with(sample.command->record.type, LEDGER_MODULE, "too short");
    assert_refused_with(sample.command->key, 99, "no known kind");
    assert_refused_with(sample.modules[1]->id, 1, "repeated");
    assert_refused_with(sample.modules[1]->build_id_size, 65, "build id");
    assert_refused_with(sample.symbol->module, 2, "no module");
    assert_refused_with(sample.sites[0]->id, 5, "same id");
    assert_refused_with(sample.sites[0]->id, LEDGER_MAX_SITES, "out of range");
    assert_refused_with(sample.sites[0]->allocated.bytes, UINT64_MAX, "overflow");
    assert_refused_with(sample.counters[0].allocated.bytes, UINT64_MAX, "overflow");
    assert_refused_with(sample.counters[0].freed.blocks, 11, "freed more");
    assert_refused_with(sample.counters[0].site, 2, "no site");
    assert_refused_with(sample.counters[0].site, 0, "no site");
    load();
    memset(sample.command->text, 'x', sample.command->record.size - sizeof *sample.command);
    assert_refused("no end");
}

static void names_damage_to_words(void **state)
{
    struct ledger_1_site *site = (struct ledger_1_site *)sample.sites[0];

    (void)state;
    assert_refused_with(site->word_count, 100, "impossible length or module");
    assert_refused_with(site->words[2], 2, "impossible length or module");
    assert_refused_with(site->end, LEDGER_END_COUNT, "impossible tag or end");
}

static void names_damage_to_routes(void **state)
{
    (void)state;
    assert_refused_with(sample.sites[0]->end, LEDGER_END_COUNT, "impossible tag or end");
    assert_refused_with(sample.sites[0]->route[0], 1, "not recorded");
    assert_refused_with(sample.sites[0]->route[0], UINT64_MAX, "not recorded");
    assert_refused_with(sample.calls[1].record.type, LEDGER_PENDING, "not recorded");
    assert_refused_with(sample.calls[0].number, 2, "same number");
    assert_refused_with(sample.calls[0].module, 2, "no module");
}

static void limits_the_depth(void **state)
{
    uint64_t addresses[LEDGER_MAX_DEPTH + 2] = {0};

    (void)state;
    for (size_t i = 0; i < LEDGER_MAX_DEPTH; i++)
        addresses[i] = 0x900000 + i;
    builder_site(&builder, 6, addresses, (uint16_t[]){0})->allocated.blocks = 1;
    load();
    assert_int_equal(profile->sites[2].location_count, LEDGER_MAX_DEPTH);
    addresses[LEDGER_MAX_DEPTH] = 0x900000;
    builder_site(&builder, 7, addresses, (uint16_t[]){0})->allocated.blocks = 1;
    assert_refused("too many frames");
}

static void refuses_every_cut(void **state)
{
    (void)state;
    assert_int_equal(ftruncate(builder.descriptor, (off_t)builder.header->used), 0);
    load();
    for (off_t size = (off_t)builder.header->used - 1; size >= 0; size--) {
        assert_int_equal(ftruncate(builder.descriptor, size), 0);
        assert_refused(size == 0 ? "is empty" : "cut short");
    }
}

static void survives_every_changed_byte(void **state)
{
    uint8_t *bytes = (uint8_t *)builder.header;

    (void)state;
    for (size_t i = 0, size = builder.header->used; i < size; i++) {
        bytes[i] ^= 1 << i % 8 | 1;
        struct profile *changed = load_descriptor(builder.descriptor, "sample", LOAD_ALL, &error);

        if (changed != NULL)
            files_check(changed);
        else
            assert_contains(error.message, "sample is");
        profile_free(changed);
        bytes[i] ^= 1 << i % 8 | 1;
    }
}

static void refuses_what_is_no_file(void **state)
{
    char path[32];
    int ends[2];

    (void)state;
    assert_null(load_path("/proc/self/missing", LOAD_ALL, &error));
    assert_contains(error.message, "cannot open /proc/self/missing: No such file");
    assert_null(load_path("/", LOAD_ALL, &error));
    assert_contains(error.message, "not a regular file");
    assert_int_equal(pipe(ends), 0);
    close(ends[1]);
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends[0]);
    assert_null(load_path(path, LOAD_ALL, &error));
    assert_contains(error.message, "not a regular file");
    close(ends[0]);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(reads_stacks_and_figures),
        TEST(merges_a_library_loaded_twice_but_not_its_successor),
        TEST(finds_what_was_live_at_the_peak),
        TEST(sums_counter_sets),
        TEST(tells_how_the_process_stands),
        TEST(names_damage),
        TEST(limits_the_depth),
        TEST(refuses_every_cut),
        TEST(survives_every_changed_byte),
        TEST(refuses_what_is_no_file),
    };
    const struct CMUnitTest of_routes[] = {
        TEST(own_pairs_have_figures_at_the_peak),
        TEST(names_damage_to_routes),
    };
    const struct CMUnitTest of_words[] = {
        TEST(spills_hide_the_sites_at_the_peak),
        TEST(names_damage_to_words),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    failures += cmocka_run_group_tests(of_routes, NULL, NULL);
    builder_version = 1;
    failures += cmocka_run_group_tests(tests, NULL, NULL);
    return failures + cmocka_run_group_tests(of_words, NULL, NULL);
}
