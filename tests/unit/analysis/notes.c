/* Walks the table of notes: whatever hides allocations passes neither gate. */
#include "support/checks.h"

#include "analysis/growth_gate.h"
#include "analysis/leaks.h"

/* A clean process, which was scanned. */
static struct profile *profile_of(struct profile_process process, enum ledger_end end)
{
    struct profile *profile = profile_create();

    process.scan.done = true;
    profile_add_process(profile, &process);
    profile_add_site(profile, &(struct profile_site){.end = end},
                     &(struct profile_figures){.allocated = {8, 1}});
    return profile;
}

static bool leak_gate_passes(struct analysis *analysis)
{
    leaks_add(analysis);
    analysis_finish(analysis);

    bool passes = analysis->leaks->verdict == LEAKS_NONE;

    analysis_free(analysis);
    return passes;
}

static bool growth_gate_passes(struct analysis *diff, bool with_mappings)
{
    struct growth_gate gate = {.with_mappings = with_mappings, .target = "out"};
    struct error error;

    analysis_finish(diff);

    bool passes = growth_gate_can_judge(&gate, diff, &error);

    analysis_free(diff);
    return passes;
}

static struct analysis *with_note(const struct profile *profile, const struct profile *base,
                                  enum note_id id)
{
    struct analysis *analysis = analysis_begin(profile, &(struct query){.base = base});

    notes_add(&analysis->notes, id, "text");
    return analysis;
}

static bool hides_allocations(enum note_id id)
{
    static const enum note_id others[] = {
        NOTE_MISSED_ALLOCATIONS, NOTE_LOST_AT_EXEC,       NOTE_MISSING_REPORTS,  NOTE_NO_ROOM,
        NOTE_DROPPED_BLOCKS,     NOTE_UNTRACKED_CHILDREN, NOTE_DROPPED_MAPPINGS,
    };

    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        if (others[i] == id)
            return true;
    }
    return strncmp(note_kinds[id].code, "blind_", strlen("blind_")) == 0;
}

static void each_note_does_what_the_table_says(void **state)
{
    struct profile *clean = profile_of((struct profile_process){0}, LEDGER_END_COMPLETE);

    (void)state;
    for (enum note_id id = 0; id < NOTE_COUNT; id++) {
        const struct note_kind *kind = &note_kinds[id];
        bool leaks_pass = leak_gate_passes(with_note(clean, NULL, id));
        bool growth_passes = growth_gate_passes(with_note(clean, clean, id), true);

        assert_int_equal(leaks_pass, kind->leaks == NOTE_SURE);
        assert_int_equal(growth_passes, kind->growth == NOTE_SURE);
        assert_int_equal(growth_gate_passes(with_note(clean, clean, id), false),
                         kind->growth != NOTE_UNSURE);
        if (hides_allocations(id))
            assert_false(leaks_pass || growth_passes);
    }
    profile_free(clean);
}

/* Checks the gates on a profile, and on either side of a diff, and marks its notes as raised. */
static void check_gates(struct profile *profile, bool raised[NOTE_COUNT])
{
    struct profile *clean = profile_of((struct profile_process){0}, LEDGER_END_COMPLETE);
    struct notes notes = {0};

    notes_add_profile(&notes, profile);
    for (size_t i = 0; i < notes.count; i++) {
        raised[notes.items[i].id] = true;
        if (!hides_allocations(notes.items[i].id))
            continue;
        assert_false(leak_gate_passes(analysis_begin(profile, &(struct query){0})));
        assert_false(
            growth_gate_passes(analysis_begin(profile, &(struct query){.base = clean}), true));
        assert_false(
            growth_gate_passes(analysis_begin(clean, &(struct query){.base = profile}), true));
    }
    notes_free(&notes);
    profile_free(profile);
    profile_free(clean);
}

static void a_ledger_can_raise_each_note_that_hides_allocations(void **state)
{
    bool raised[NOTE_COUNT] = {false};

    (void)state;
    for (size_t i = 0; i < LEDGER_SLOTS; i++) {
        struct profile_process counted = {0};

        counted.events[i] = 1;
        check_gates(profile_of(counted, LEDGER_END_COMPLETE), raised);
        check_gates(profile_of((struct profile_process){.flags = 1U << i}, LEDGER_END_COMPLETE),
                    raised);
    }
    check_gates(profile_of((struct profile_process){.state = PROFILE_LOST_AT_EXEC}, 0), raised);
    check_gates(profile_of((struct profile_process){.gauges[LEDGER_MISSING_REPORTS] = 1}, 0),
                raised);
    check_gates(profile_of((struct profile_process){0}, LEDGER_END_NO_ROOM), raised);
    for (enum note_id id = 0; id < NOTE_COUNT; id++)
        assert_true(raised[id] || !hides_allocations(id));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_note_does_what_the_table_says),
        cmocka_unit_test(a_ledger_can_raise_each_note_that_hides_allocations),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
