/* The result of a scan, from a ledger through snapshots and sums. */
#include "files/verdicts.h"

#include "proc/refusal.h"
#include "profile/merge.h"
#include "support/builder.h"
#include "support/checks.h"
#include "support/files.h"

#include <unistd.h>

static struct error error;

/* The sample's first site holds 600 bytes in 6 blocks, and the other 100 in 1. */
static int scanned_ledger(struct profile_scan scan, struct profile_amount indirect)
{
    struct builder builder;
    struct verdict items[] = {
        {builder_sample(&builder).sites[0]->id, {100, 1}, indirect},
        {LEDGER_MAX_SITES - 1, {5, 1}, {0, 0}},
    };
    struct profile_owned owned[] = {
        {.site = LEDGER_MAX_SITES - 1, .owners = PROFILE_NONE},
        {(uint32_t)items[0].site, 0, .indirect = indirect},
    };
    size_t count = scan.done ? 2 : 0;
    int ledger = files_of(builder.header, builder.header->used);
    struct verdicts verdicts = {scan, items, count, owned, count};

    assert_false(verdicts_append(&verdicts, ledger));
    assert_int_equal(ftruncate(ledger, (off_t)builder.header->used + 4096), 0);
    assert_true(verdicts_append(&verdicts, ledger));
    builder_close(&builder);
    return ledger;
}

static struct profile *load(int ledger)
{
    struct profile *profile = load_descriptor(ledger, "sample", LOAD_ALL, &error);

    close(ledger);
    return profile;
}

static struct profile *through_snapshot(struct profile *profile)
{
    size_t size;
    char *bytes = files_snapshot(profile, &size);
    struct profile *loaded = files_load(bytes, size, LOAD_ALL, &error);

    free(bytes);
    profile_free(profile);
    return loaded;
}

static void a_sum_keeps_what_was_judged_and_what_failed(void **state)
{
    struct profile *parts[] = {
        load(scanned_ledger((struct profile_scan){true, 7, 4096, NULL, "odd", {30, 3}, true},
                            (struct profile_amount){200, 2})),
        load(scanned_ledger((struct profile_scan){.problem = "no"}, (struct profile_amount){0})),
    };
    struct profile *sum = profile_create();

    (void)state;
    for (size_t i = 0; i < 2; i++) {
        assert_true(merge_add(sum, parts[i], &error));
        profile_free(parts[i]);
    }
    sum = through_snapshot(sum);
    assert_int_equal(sum->total.live.bytes, 1400);
    assert_amount(sum->total.lost, 100, 1);
    assert_amount(profile_figures_of(sum, 0).indirect, 200, 2);
    assert_int_equal(sum->total.reachable.bytes, 400);
    assert_true(sum->processes[0].scan.done);
    assert_int_equal(sum->processes[0].scan.pause_ns, 7);
    assert_int_equal(sum->processes[0].scan.unreadable_bytes, 4096);
    assert_string_equal(sum->processes[0].scan.unknown_layout, "odd");
    assert_amount(sum->processes[0].scan.ignored, 30, 3);
    assert_true(sum->processes[0].scan.knows_owners);
    assert_int_equal(sum->owned_count, 2);
    assert_int_equal(sum->owned[0].site, PROFILE_NONE);
    assert_int_equal(sum->owned[1].owners, 0);
    assert_amount(sum->owned[1].indirect, 200, 2);
    assert_false(sum->processes[1].scan.done);
    assert_string_equal(sum->processes[1].scan.problem, "no");
    profile_free(sum);
}

static void a_site_loses_no_more_than_it_holds(void **state)
{
    struct profile *profile = load(scanned_ledger((struct profile_scan){.done = true},
                                                  (struct profile_amount){UINT64_MAX, 1}));

    (void)state;
    assert_amount(profile->total.indirect, 500, 1);

    struct profile_figures figures = profile_figures_of(profile, 0);

    figures.lost.bytes++;
    profile_set_figures(profile, 0, &figures);
    assert_null(through_snapshot(profile));
    assert_contains(error.message, "lost blocks are malformed");
}

static void an_impossible_count_is_damage(void **state)
{
    int ledger = scanned_ledger((struct profile_scan){.done = true}, (struct profile_amount){0});
    off_t record;

    (void)state;
    assert_int_equal(pread(ledger, &record, 8, offsetof(struct ledger_header, scan_record)), 8);
    assert_int_equal(pwrite(ledger, &(uint32_t){1000}, 4, record + 40), 4);
    assert_null(load(ledger));
    assert_contains(error.message, "leak scan has an impossible size");
}

static void verdicts_that_end_the_file_are_read(void **state)
{
    struct builder builder;
    /* One verdict; the pause, the unreadable bytes, the count and the magic. */
    uint64_t words[] = {builder_sample(&builder).sites[0]->id, 100, 1, 200, 2, 7, 0, 1, 0};
    int ledger = files_of(builder.header, builder.header->used);

    (void)state;
    memcpy(&words[8], "\x89NMTSCAN", sizeof *words);
    assert_int_equal(pwrite(ledger, words, sizeof words, (off_t)builder.header->used),
                     sizeof words);
    builder_close(&builder);

    struct profile *profile = load(ledger);

    assert_amount(profile->total.indirect, 200, 2);
    assert_int_equal(profile->processes[0].scan.pause_ns, 7);
    assert_false(profile->processes[0].scan.knows_owners);
    profile_free(profile);
}

static void each_scope_of_yama_has_its_remedy(void **state)
{
    (void)state;
    assert_null(refusal_by_yama(0, false));
    assert_contains(refusal_by_yama(1, false), "--at-exit leaks");
    assert_contains(refusal_by_yama(2, false), "as root");
    assert_null(refusal_by_yama(2, true));
    assert_contains(refusal_by_yama(3, true), "reboot");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sum_keeps_what_was_judged_and_what_failed),
        cmocka_unit_test(a_site_loses_no_more_than_it_holds),
        cmocka_unit_test(an_impossible_count_is_damage),
        cmocka_unit_test(verdicts_that_end_the_file_are_read),
        cmocka_unit_test(each_scope_of_yama_has_its_remedy),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
