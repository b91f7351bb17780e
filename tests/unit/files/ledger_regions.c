/* Regions, tags and the sites outside the heap: from a ledger, through sums and snapshots. */
#include "proc/procfs.h"
#include "profile/merge.h"
#include "support/loading.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

#define PAGES(count) ((uint64_t)(count)*4096)

static struct builder_sample sample;
static struct ledger_region *slots;

static int set_up(void **state)
{
    (void)state;
    sample = builder_sample(&builder);
    slots = builder_add_mappings(&builder);
    return 0;
}

static void keeps_each_kind_apart_from_the_heap(void **state)
{
    (void)state;
    load();
    assert_int_equal(profile->site_count, 2);
    assert_amount(profile->total.live, 700, 7);
    assert_amount(profile->peak, 1000, 10);
    assert_amount(profile->other_totals[LEDGER_KIND_MAPPING].live, PAGES(16), 1);
    assert_int_equal(profile->other_totals[LEDGER_KIND_MAPPING].committed_bytes, PAGES(4));
    assert_amount(profile->other_totals[LEDGER_KIND_STACK].live, PAGES(9), 1);
    assert_amount(profile->other_totals[LEDGER_KIND_ARENA_BLOCK].live, 300, 3);
    assert_string_equal(profile_tag_of(profile, profile->other_sites[0].tag)->name, "cache");
    assert_true(profile_tag_of(profile, profile->other_sites[2].tag)->is_arena);
    assert_int_equal(profile->region_count, 5);
    assert_int_equal(profile->regions[0].start, 0x10000);
    assert_int_equal(profile->regions[0].site, 1);
    assert_int_equal(profile->regions[4].site, PROFILE_NONE);
    assert_false(profile->processes[0].regions_unsettled);
}

static void finds_heap_sites_by_their_ids(void **state)
{
    (void)state;
    load();
    assert_int_equal(profile_find_ledger_site(profile, 1), 0);
    assert_int_equal(profile_find_ledger_site(profile, 5), 1);
    assert_int_equal(profile_find_ledger_site(profile, 2), PROFILE_NONE);
    assert_int_equal(profile_find_ledger_site(profile, 10), PROFILE_NONE);
    assert_int_equal(profile_find_ledger_site(profile, UINT32_MAX), PROFILE_NONE);
}

static void counts_a_region_whose_site_did_not_fit(void **state)
{
    (void)state;
    slots[5] = (struct ledger_region){0x70000, 0x72000, 4, builder.header->first_site, 0};
    load();
    assert_int_equal(profile->other_sites[3].end, LEDGER_END_NO_ROOM);
    assert_amount(profile->other_totals[LEDGER_KIND_MAPPING].live, PAGES(18), 2);
    assert_amount(profile->total.live, 700, 7);
}

/* Against a table of pages, with slots as no process would leave them. */
static void gives_each_page_to_the_newest_region(void **state)
{
    enum { PAGE_COUNT = 64, SLOT_COUNT = 12, FIRST_PAGE = 0x100 };
    struct ledger_region *more = builder_regions(&builder, SLOT_COUNT);
    unsigned seed = 5;

    (void)state;
    builder.header->region_sequence = 1;
    for (int round = 0; round < 100; round++) {
        uint64_t expected[PAGE_COUNT] = {0}, found[PAGE_COUNT] = {0};

        for (uint64_t i = 0; i < SLOT_COUNT; i++) {
            int first = rand_r(&seed) % PAGE_COUNT, end = rand_r(&seed) % (PAGE_COUNT + 1);

            more[i * 5 % SLOT_COUNT] = (struct ledger_region){
                PAGES(FIRST_PAGE + first), PAGES(FIRST_PAGE + end), 100 + i, 10, 0};
            for (int page = first; page < end; page++)
                expected[page] = 100 + i;
        }
        load();
        for (size_t i = 5; i < profile->region_count; i++) {
            const struct profile_region *region = &profile->regions[i];

            for (uint64_t at = region->start; at < region->end; at += PAGES(1))
                found[at / PAGES(1) - FIRST_PAGE] += region->serial;
        }
        assert_memory_equal(found, expected, sizeof found);
        assert_true(profile->processes[0].regions_unsettled);
    }
}

static void refuses_what_no_process_writes(void **state)
{
    (void)state;
    slots[0].site = 5;
    assert_refused("a region belongs to no site");
    slots[0].site = 10;
    slots[0].start = slots[0].end;
    assert_refused("a region ends before it starts");
    slots[0].start = 0x34000;
    sample.sites[0]->tag = 3;
    assert_refused("impossible tag");
    sample.sites[0]->tag = 2;
    sample.counters[2].site = 10;
    assert_refused("not of the heap");
    sample.counters[2].site = 0;
    builder_tag(&builder, 2, "cache", 0);
    load();
    builder_tag(&builder, 2, "other", 0);
    assert_refused("two tags have the same id");
}

static atomic_bool stop;

/* Moves a mapping between two slots, so that for a moment it is in neither. */
static void *move_mapping(void *unused)
{
    for (uint64_t i = 0; !stop; i++) {
        struct ledger_region *to = &slots[5 + i % 2];

        builder.header->region_sequence++;
        slots[6 - i % 2].end = 0;
        usleep(1);
        to->start = PAGES(0x100 + i);
        to->serial = 10 + i;
        to->site = 10;
        to->end = PAGES(0x108 + i);
        builder.header->region_sequence++;
        usleep(1);
    }
    return unused;
}

static void reads_a_live_ledger_between_changes(void **state)
{
    int lock = builder_hold(&builder), settled = 0, whole = 0;
    pthread_t thread;

    (void)state;
    slots[6] = (struct ledger_region){PAGES(0x100), PAGES(0x108), 9, 10, 0};
    assert_int_equal(pthread_create(&thread, NULL, move_mapping, NULL), 0);
    while (settled < 100) {
        load();
        if (!profile->processes[0].regions_unsettled) {
            settled++;
            whole += profile->other_totals[LEDGER_KIND_MAPPING].live.bytes == PAGES(24);
        }
    }
    stop = true;
    pthread_join(thread, NULL);
    assert_int_equal(whole, settled);

    builder.header->region_sequence++; /* as if stopped within a change */
    load();
    assert_true(profile->processes[0].regions_unsettled);
    close(lock);
}

static void takes_the_rss_only_of_the_running_process(void **state)
{
    struct ledger_name self;
    struct rusage usage;

    (void)state;
    procfs_identify(getpid(), &self);
    builder.header->pid = self.pid;
    builder.header->pid_namespace = self.pid_namespace;
    builder.header->start_ticks = self.start_ticks;
    load();
    assert_int_equal(profile->processes[0].rss_bytes, 0);

    int lock = builder_hold(&builder);

    load();
    getrusage(RUSAGE_SELF, &usage);
    assert_in_range(profile->processes[0].rss_bytes, 1 << 20, usage.ru_maxrss * 2048);
    builder.header->start_ticks++;
    load();
    assert_int_equal(profile->processes[0].rss_bytes, 0);
    close(lock);
}

static void sums_tags_by_name_and_keeps_each_map(void **state)
{
    struct profile *sum = profile_create();

    (void)state;
    profile_add_tag(sum, &(struct profile_tag){"pool", .is_arena = true});
    builder_text(&builder, LEDGER_TEXT_LIMIT, "cache:1M");
    load();
    assert_true(merge_add(sum, profile, &error) && merge_add(sum, profile, &error));
    profile_mark_replaced(profile);
    assert_true(merge_add(sum, profile, &error));
    files_check(sum);

    size_t size;
    char *bytes = files_snapshot(sum, &size);

    profile_free(sum);
    sum = files_load(bytes, size, LOAD_ALL, &error);
    assert_int_equal(sum->tag_count, 2);
    assert_string_equal(profile_tag_of(sum, sum->other_sites[0].tag)->name, "cache");
    assert_amount(profile_figures_of(sum, sum->site_count).live, PAGES(32), 2);
    assert_int_equal(profile_figures_of(sum, sum->site_count).committed_bytes, PAGES(8));
    assert_int_equal(sum->region_count, 10);
    assert_int_equal(sum->regions[5].process, 1);
    assert_string_equal(sum->processes[2].limit, "cache:1M");
    profile_free(sum);
    free(bytes);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(keeps_each_kind_apart_from_the_heap),
        TEST(finds_heap_sites_by_their_ids),
        TEST(counts_a_region_whose_site_did_not_fit),
        TEST(gives_each_page_to_the_newest_region),
        TEST(refuses_what_no_process_writes),
        TEST(reads_a_live_ledger_between_changes),
        TEST(takes_the_rss_only_of_the_running_process),
        TEST(sums_tags_by_name_and_keeps_each_map),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
