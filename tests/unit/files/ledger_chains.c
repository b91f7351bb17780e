/* A runtime's frames in a ledger: where they go in a stack, and how damage is refused. */
#include "files/snapshot_format.h"
#include "profile/languages.h"
#include "support/loading.h"

static struct builder_chains chains;

static int set_up(void **state)
{
    (void)state;
    builder_sample(&builder);
    chains = builder_add_chains(&builder);
    return 0;
}

/* Of the heap site that has the chain. One with generated code comes after it. */
static void assert_stack(const char *expected, unsigned end)
{
    char text[200] = "";

    assert_true(try_load());

    const struct profile_site *site = &profile->sites[1];

    for (size_t i = 0; i < site->location_count; i++) {
        const struct profile_location *place = &profile->locations[site->locations[i]];
        size_t used = strlen(text);

        if (place->language != LEDGER_NATIVE && place->frame_count > 0)
            snprintf(text + used, sizeof text - used, " %s:%u", place->frames->function,
                     place->frames->line);
        else
            snprintf(text + used, sizeof text - used, " %x", (unsigned)place->offset);
    }
    assert_string_equal(text + 1, expected);
    assert_int_equal(languages_end_of(profile, site), end);
}

static void a_loop_runs_the_frames_up_to_an_entry(void **state)
{
    (void)state;
    assert_stack("700 inner:30 outer:20 810 600 <module>:10", LEDGER_END_COMPLETE);
    chains.links[2]->is_entry = true;
    assert_stack("700 inner:30 810 600 outer:20 <module>:10", LEDGER_END_COMPLETE);
    chains.links[2]->line = 0;
    assert_stack("700 810 600 outer:20 <module>:10", LEDGER_END_COMPLETE);
}

static void native_frames_that_never_reach_the_runtime_are_cut(void **state)
{
    (void)state;
    chains.runtime->module = 3;
    assert_stack("700 810 600 inner:30 outer:20 <module>:10", LEDGER_END_DEPTH);
}

static void a_failed_chain_names_its_cause(void **state)
{
    (void)state;
    chains.links[1]->caller = LEDGER_CHAIN_UNREADABLE;
    assert_stack("700 inner:30 outer:20 810 600", LANGUAGES_END(LEDGER_CHAIN_UNREADABLE));
    chains.sites[0]->route[0] = LEDGER_CHAIN_NO_ROOM;
    assert_stack("700 810 600", LANGUAGES_END(LEDGER_CHAIN_NO_ROOM));
}

static void a_line_may_be_an_address_or_have_no_name(void **state)
{
    (void)state;
    chains.lines[2]->module = 3;
    chains.lines[2]->address = 0x700123;
    chains.lines[1]->text[0] = '\0';
    assert_stack("700 123 [unknown]:20 810 600 <module>:10", LEDGER_END_COMPLETE);
}

static void a_pool_has_estimates_and_its_mappings_no_callers(void **state)
{
    (void)state;
    assert_true(try_load());
    assert_true(profile->total.live_variance == 0);
    assert_true(profile->other_totals[LEDGER_KIND_ARENA_BLOCK].live_variance >=
                131072.0 * LEDGER_POOL_SAMPLE_BYTES);
    assert_int_equal(profile->other_sites[1].kind, LEDGER_KIND_MAPPING);
    assert_int_equal(profile->other_sites[1].location_count, 1);
}

static void only_a_snapshot_with_chains_has_the_second_version(void **state)
{
    struct profile *profiles[] = {files_sample_with_mappings(), files_sample_with_chains()};

    (void)state;
    for (uint32_t i = 0; i < 2; i++) {
        size_t size;
        struct snapshot_header *header = (void *)files_snapshot(profiles[i], &size);
        struct profile *loaded = files_load(header, size, LOAD_ALL, &error);

        assert_int_equal(header->version, i + 1);
        assert_true(loaded->other_totals[LEDGER_KIND_ARENA_BLOCK].live_variance ==
                    profiles[i]->other_totals[LEDGER_KIND_ARENA_BLOCK].live_variance);
        free(header);
        profile_free(loaded);
        profile_free(profiles[i]);
    }
}

#define DAMAGE(field, value, cause)                                                                \
    do {                                                                                           \
        __typeof__(field) sound = (field);                                                         \
                                                                                                   \
        (field) = (value);                                                                         \
        assert_false(try_load());                                                                  \
        assert_contains(error.message, cause);                                                     \
        (field) = sound;                                                                           \
    } while (0)

static void names_damage(void **state)
{
    const char *const malformed = "a runtime's frame is malformed";

    (void)state;
    DAMAGE(chains.runtime->module, 2, "a runtime is of no known module or kind");
    DAMAGE(chains.runtime->language, LEDGER_NATIVE, "no known module or kind");
    DAMAGE(chains.runtime->language, LEDGER_LANGUAGE_COUNT, "no known module or kind");
    DAMAGE(chains.runtime->state, LEDGER_RUNTIME_STATE_COUNT, "no known module or kind");
    DAMAGE(chains.lines[0]->id, 0, malformed);
    DAMAGE(chains.lines[0]->id, LEDGER_MAX_LINES, malformed);
    DAMAGE(chains.lines[0]->language, LEDGER_LANGUAGE_COUNT, malformed);
    DAMAGE(chains.lines[0]->module, 2, malformed);
    DAMAGE(chains.links[0]->id, LEDGER_FIRST_LINK - 1, malformed);
    DAMAGE(chains.links[0]->id, LEDGER_MAX_LINKS, malformed);
    DAMAGE(chains.links[0]->caller, 0, malformed);
    DAMAGE(chains.links[0]->line, 4, malformed);
    DAMAGE(chains.links[0]->caller, LEDGER_CHAIN_END_COUNT, "a frame that was not recorded");
    DAMAGE(chains.links[0]->caller, LEDGER_FIRST_LINK + 2, "a frame that was not recorded");
    DAMAGE(chains.sites[0]->route[0], UINT64_MAX, "a frame that was not recorded");
    assert_true(try_load());

    char *file = strchr(chains.lines[0]->text, '\0') + 1;

    memset(file, 'x', (size_t)((char *)chains.links[0] - file));
    assert_false(try_load());
    assert_contains(error.message, malformed);
}

static void survives_every_changed_byte(void **state)
{
    size_t refused = 0;

    (void)state;
    for (char *byte = (char *)chains.runtime; byte < (char *)(chains.sites[0]->route + 2); byte++) {
        *byte ^= 0x11;
        refused += !try_load();
        *byte ^= 0x11;
    }
    assert_true(refused > 50);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_loop_runs_the_frames_up_to_an_entry),
        TEST(native_frames_that_never_reach_the_runtime_are_cut),
        TEST(a_failed_chain_names_its_cause),
        TEST(a_line_may_be_an_address_or_have_no_name),
        TEST(a_pool_has_estimates_and_its_mappings_no_callers),
        TEST(only_a_snapshot_with_chains_has_the_second_version),
        TEST(names_damage),
        TEST(survives_every_changed_byte),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
