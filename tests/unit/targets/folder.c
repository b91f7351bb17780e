/* Which files of an output folder make up its sum. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "files/snapshot.h"
#include "targets/folder.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char path[sizeof "/tmp/nmt-folder-XXXXXX"];

static int enter_folder(void **state)
{
    (void)state;
    stpcpy(path, "/tmp/nmt-folder-XXXXXX");
    return mkdtemp(path) != NULL ? chdir(path) : -1;
}

static int remove_entry(const char *name, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(name);
}

static int remove_folder(void **state)
{
    (void)state;
    return chdir("/") != 0 ? -1 : nftw(path, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

/* A snapshot of `copies` such processes, with one live block of `bytes`. */
static void write_copies(const char *name, struct profile_process process, uint64_t bytes,
                         int copies)
{
    struct profile *profile = profile_create();
    struct profile_site site = {0};
    FILE *stream = fopen(name, "w");
    struct error error;

    process.depth = 1;
    for (int i = 0; i < copies; i++, process.pid++)
        profile_add_process(profile, &process);
    profile_add_site(profile, &site,
                     &(struct profile_figures){.live = {bytes, 1}, .allocated = {bytes, 1}});
    assert_true(snapshot_write(profile, stream, name, &error));
    assert_int_equal(fclose(stream), 0);
    profile_free(profile);
}

#define MEMBER(name, bytes, ...) write_copies(name, (struct profile_process){__VA_ARGS__}, bytes, 1)

static void assert_sum(size_t processes, uint64_t live, uint64_t allocated)
{
    struct error error;
    struct profile *sum = folder_load(".", &error);

    assert_non_null(sum);
    assert_int_equal(sum->process_count, processes);
    assert_int_equal(sum->total.live.bytes, live);
    assert_int_equal(sum->total.allocated.bytes, allocated);
    profile_free(sum);
}

static void test_newest_run_wins_even_if_an_older_one_wrote_last(void **state)
{
    (void)state;
    MEMBER("a.nmt", 1, .run = 2, .pid = 1, .taken_ns = 5);
    MEMBER("b.nmt", 2, .run = 1, .pid = 2, .taken_ns = 9);
    MEMBER("c.nmt", 4, .run = 2, .pid = 3, .taken_ns = 5);
    assert_sum(2, 5, 5);
}

static void test_latest_state_of_a_process_wins(void **state)
{
    (void)state;
    MEMBER("a.nmt", 1, .pid = 1, .taken_ns = 7);
    MEMBER("b.nmt", 2, .pid = 1, .taken_ns = 6);
    assert_sum(1, 1, 1);
    MEMBER("clock-was-set-back.nmt", 4, .pid = 1, .taken_ns = 5, .state = PROFILE_EXITED);
    assert_sum(1, 4, 4);
}

static void test_equal_ids_need_not_be_one_process(void **state)
{
    (void)state;
    MEMBER("a.nmt", 1, .pid = 1);
    MEMBER("b.nmt", 2, .pid = 1, .start_ticks = 1);
    MEMBER("c.nmt", 4, .pid = 1, .pid_namespace = 1);
    MEMBER("d.nmt", 8, .pid = 1, .started_ns = 1);
    assert_sum(4, 15, 15);
}

static void test_image_with_a_successor_holds_nothing(void **state)
{
    (void)state;
    MEMBER("a.nmt", 1, .pid = 1, .state = PROFILE_RUNNING);
    MEMBER("b.nmt", 2, .pid = 1, .exec_number = 1, .state = PROFILE_EXITED);
    assert_sum(2, 2, 3);
}

static void test_sums_drafts_and_other_files_are_passed_by(void **state)
{
    struct error error;

    (void)state;
    MEMBER(".hidden.nmt", 1, .pid = 1);
    MEMBER("a.nmt.old", 2, .pid = 2);
    assert_null(folder_load(".", &error));
    assert_non_null(strstr(error.message, "no snapshot"));
    write_copies("sum.nmt", (struct profile_process){.pid = 3}, 4, 2);
    assert_null(folder_load(".", &error));
    assert_non_null(strstr(error.message, "only sums"));
    MEMBER("a.nmt", 8, .pid = 5);
    assert_sum(1, 8, 8);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(test_newest_run_wins_even_if_an_older_one_wrote_last),
        IN_FOLDER(test_latest_state_of_a_process_wins),
        IN_FOLDER(test_equal_ids_need_not_be_one_process),
        IN_FOLDER(test_image_with_a_successor_holds_nothing),
        IN_FOLDER(test_sums_drafts_and_other_files_are_passed_by),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
