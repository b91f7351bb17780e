/* Ledgers that change while they are read. */
#include "files/ledger_view.h"
#include "proc/liveness.h"
#include "support/builder.h"
#include "support/checks.h"
#include "support/files.h"
#include "sys/cpu.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { BLOCK = 24, MAX_SITES = 2000, READS = 300, TESTERS = 4 };

static struct builder builder;
static atomic_bool stop;
static atomic_int reads;

/* Allocates in one counter and frees in another, so that at most one block is ever live. Each read
 * is met with new modules, sites and counters, for old sites too. */
static void *churn(void *unused)
{
    uint32_t id = 0;

    for (uint32_t round = 0; !stop; round++) {
        if (id < MAX_SITES) {
            uint64_t start = (uint64_t)++id << 20;

            builder_module(&builder, id, "/lib/plugin.so", start, 1);
            builder_site(&builder, id, (uint64_t[]){start + id, 0}, (uint16_t[]){id, 0});
        }
        struct ledger_counter *taking = builder_counters(&builder, 1);
        struct ledger_counter *giving = builder_counters(&builder, 1);
        uint32_t site = 1 + round / 2 % id;
        int seen = reads;

        for (int i = 0; !stop && (i < 2000 || (id == MAX_SITES && seen == reads)); i++) {
            taking->site = site;
            cpu_add_own_pair(&taking->allocated, BLOCK, 1);
            giving->site = site;
            cpu_add_own_pair(&giving->freed, BLOCK, 1);
        }
    }
    return unused;
}

static void figures_are_neither_negative_nor_torn_nor_inflated(void **state)
{
    struct error error = {""};
    uint64_t allocated = 0, most_live = 0;
    bool torn = false;
    pthread_t thread;

    (void)state;
    builder_open(&builder);
    int holder = builder_hold(&builder);

    assert_int_equal(pthread_create(&thread, NULL, churn, NULL), 0);
    for (; reads < READS || allocated == 0; reads++) {
        struct profile *profile = load_descriptor(builder.descriptor, "sample", LOAD_ALL, &error);

        if (profile == NULL)
            break;
        for (size_t i = 0; i < profile->site_count; i++) {
            struct profile_amount live = profile_figures_of(profile, i).live;

            torn = torn || live.bytes != live.blocks * BLOCK;
            most_live = live.blocks > most_live ? live.blocks : most_live;
        }
        torn = torn || profile->total.allocated.blocks < allocated;
        allocated = profile->total.allocated.blocks;
        profile_free(profile);
    }
    stop = true;
    pthread_join(thread, NULL);
    assert_string_equal(error.message, "");
    assert_false(torn);
    /* A reader that kept a window in which it was descheduled would show thousands. */
    assert_in_range(most_live, 0, 1000);
    close(holder);
    builder_close(&builder);
}

static bool complete_between_scans(void *context)
{
    struct ledger_view *view = context;
    struct ledger_record *late = builder_reserve(&builder, 32);

    assert_true(ledger_view_scan(view));
    assert_int_equal(view->records.count, 0);
    late->type = LEDGER_TEXT;
    builder_counters(&builder, 1000);
    assert_true(ledger_view_scan(view) && ledger_view_scan(view));
    assert_int_equal(view->records.count, 2);
    return true;
}

static bool read_after_a_cut(void *context)
{
    assert_int_equal(ftruncate(builder.descriptor, 0), 0);
    return ledger_view_scan(context);
}

static bool with_view(bool (*reader)(void *context), struct error *error)
{
    builder_open(&builder);
    struct input input = {.descriptor = builder.descriptor, .name = "sample", .error = error};
    struct ledger_view view = {.input = &input, .live = true, .scanned = sizeof *builder.header};
    bool done = ledger_view_read(&view, reader, &view);

    builder_close(&builder);
    return done;
}

static void a_later_scan_finds_new_and_completed_records(void **state)
{
    struct error error;

    (void)state;
    assert_true(with_view(complete_between_scans, &error));
}

static void a_cut_under_the_mapping_is_an_error(void **state)
{
    struct sigaction before, after;
    struct error error;

    (void)state;
    sigaction(SIGBUS, NULL, &before);
    for (int i = 0; i < 2; i++) {
        assert_false(with_view(read_after_a_cut, &error));
        assert_contains(error.message, "sample is cut short");
    }
    sigaction(SIGBUS, NULL, &after);
    assert_true(before.sa_handler == after.sa_handler);
}

enum { LOCK_TESTS = 3000 };

static void *count_held(void *count)
{
    int descriptor = files_reopen(builder.descriptor);

    for (int i = 0; i < LOCK_TESTS; i++)
        *(atomic_int *)count += liveness_is_held(descriptor);
    close(descriptor);
    return NULL;
}

static int count_held_together(void)
{
    pthread_t threads[TESTERS];
    atomic_int count = 0;

    for (int i = 0; i < TESTERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, count_held, &count), 0);
    for (int i = 0; i < TESTERS; i++)
        pthread_join(threads[i], NULL);
    return count;
}

static void readers_do_not_take_each_other_for_the_process(void **state)
{
    (void)state;
    builder_open(&builder);
    int holder = builder_hold(&builder);

    assert_int_equal(count_held_together(), TESTERS * LOCK_TESTS);
    close(holder);
    assert_int_equal(count_held_together(), 0);
    builder_close(&builder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(figures_are_neither_negative_nor_torn_nor_inflated),
        cmocka_unit_test(a_later_scan_finds_new_and_completed_records),
        cmocka_unit_test(a_cut_under_the_mapping_is_an_error),
        cmocka_unit_test(readers_do_not_take_each_other_for_the_process),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
