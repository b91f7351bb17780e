/* Which files of an output folder retention deletes, and above all which it does not. */
#include "support/checks.h"

#include "base/clock.h"
#include "collect/retention.h"
#include "files/snapshot.h"
#include "format/output_formats.h"
#include "proc/procfs.h"

#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OWN_RUN = 7, OTHER_RUN = 8, REPORT_BYTES = 100000 };

#define ANY SETTINGS_UNBOUNDED
#define HOUR_NS (UINT64_C(3600) * NS_PER_SECOND)

static char path[sizeof "/tmp/nmt-retention-XXXXXX"];
static struct report_folder output;
static struct retention retention;
static uint64_t start_ns;

static int enter_folder(void **state)
{
    (void)state;
    stpcpy(path, "/tmp/nmt-retention-XXXXXX");
    if (mkdtemp(path) == NULL || chdir(path) != 0)
        return -1;
    output = (struct report_folder){path, open(".", O_PATH | O_DIRECTORY)};
    retention = (struct retention){.run = OWN_RUN};
    start_ns = clock_ns(CLOCK_REALTIME) - 10 * HOUR_NS;
    return 0;
}

static int remove_entry(const char *name, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(name);
}

static int remove_folder(void **state)
{
    (void)state;
    retention_close(&retention);
    report_folder_close(&output);
    return chdir("/") != 0 ? -1 : nftw(path, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

/* A running process, as it was read `hour` hours after it started. That was ten hours ago. */
static struct profile_process at(uint32_t pid, uint64_t hour)
{
    return (struct profile_process){.run = OWN_RUN,
                                    .pid = pid,
                                    .depth = 1,
                                    .executable = "/bin/server",
                                    .started_ns = start_ns,
                                    .taken_ns = start_ns + hour * HOUR_NS};
}

static struct profile_process ended(struct profile_process process)
{
    process.state = PROFILE_EXITED;
    return process;
}

/* The name is good until the next call but one. */
static const char *name_of(struct profile_process process, const char *extension)
{
    static char names[2][NAME_MAX];
    static int turn;
    char *name = report_folder_name(
        &process, process.state == PROFILE_RUNNING ? REPORT_FOLDER_PERIODIC : REPORT_FOLDER_LAST,
        extension);

    stpcpy(names[turn ^= 1], name);
    free(name);
    return names[turn];
}

/* Keeps the inode of a file that exists. */
static void write_as(const char *name, struct profile_process process, int copies)
{
    struct profile *profile = profile_create();
    FILE *stream = fopen(name, "w");
    struct error error;

    for (int i = 0; i < copies; i++, process.pid++)
        profile_add_process(profile, &process);
    assert_true(snapshot_write(profile, stream, name, &error));
    assert_int_equal(fclose(stream), 0);
    profile_free(profile);
}

static void write_zeros(const char *name, off_t size)
{
    int descriptor = creat(name, 0600);

    assert_int_equal(ftruncate(descriptor, size), 0);
    close(descriptor);
}

static void write_report(struct profile_process process)
{
    write_as(name_of(process, "nmt"), process, 1);
    write_zeros(name_of(process, "txt"), REPORT_BYTES);
}

/* Of the hours from 1 to `last`. */
static void write_hours(struct profile_process process, uint64_t last)
{
    for (uint64_t hour = 1; hour <= last; hour++) {
        process.taken_ns = start_ns + hour * HOUR_NS;
        write_report(process);
    }
}

static bool exists(const char *name)
{
    struct stat status;

    return lstat(name, &status) == 0;
}

/* `hours` has a digit for each hour whose snapshot and report are there. */
static void assert_left(struct profile_process process, const char *hours)
{
    char found[10] = "";

    for (uint64_t hour = 1; hour <= 9; hour++) {
        process.taken_ns = start_ns + hour * HOUR_NS;
        assert_int_equal(exists(name_of(process, "nmt")), exists(name_of(process, "txt")));
        if (exists(name_of(process, "nmt")))
            found[strlen(found)] = (char)('0' + hour);
    }
    assert_string_equal(found, hours);
}

static void apply(uint64_t count, uint64_t bytes, uint64_t age_ns, bool has_ended)
{
    retention.keep = (struct settings_keep){count, bytes, age_ns};
    retention_apply(&retention, &output, has_ended);
}

static void a_count_is_of_intervals_and_not_of_files(void **state)
{
    (void)state;
    write_hours(at(1, 0), 5);
    write_hours(at(2, 0), 5);
    apply(5, ANY, ANY, false);
    assert_left(at(1, 0), "12345");
    apply(2, ANY, ANY, false);
    assert_left(at(1, 0), "45");
    assert_left(at(2, 0), "45");
    write_report(at(1, 6));
    write_report(at(2, 6));
    apply(2, ANY, ANY, false);
    assert_left(at(1, 0), "56");
    assert_left(at(2, 0), "56");
}

static void a_size_counts_the_reports_of_every_format(void **state)
{
    (void)state;
    write_hours(at(1, 0), 5);
    write_zeros(name_of(at(1, 5), "html"), REPORT_BYTES);
    apply(ANY, 4 * REPORT_BYTES + REPORT_BYTES / 2, ANY, false);
    assert_left(at(1, 0), "345");
}

static void an_age_is_by_the_snapshot_and_the_future_is_not_old(void **state)
{
    (void)state;
    write_hours(at(1, 0), 9);
    write_report(at(1, 20));
    write_report(at(1, 21));
    apply(ANY, ANY, 3 * HOUR_NS + HOUR_NS / 2, false);
    assert_left(at(1, 0), "789");
    assert_true(exists(name_of(at(1, 20), "nmt")));
}

static void last_reports_take_the_place_of_one_interval(void **state)
{
    (void)state;
    write_hours(at(1, 0), 5);
    apply(4, ANY, ANY, true);
    assert_left(at(1, 0), "345");
    apply(ANY, 3 * REPORT_BYTES + REPORT_BYTES / 2, ANY, true);
    assert_left(at(1, 0), "45");
}

static void the_latest_state_of_each_image_stays_whatever_the_bounds(void **state)
{
    struct profile_process next_image = at(1, 0);

    (void)state;
    next_image.exec_number = 1;
    next_image.started_ns++;
    write_hours(at(1, 0), 2);
    write_hours(next_image, 4);
    apply(1, 1, 1, true);
    assert_left(at(1, 0), "2");
    assert_left(next_image, "4");
}

static void the_latest_goes_once_the_end_is_reported(void **state)
{
    struct profile_process second = at(2, 0);
    struct ledger_name name = process_name_of(&second);
    char raw[FILE_NAMES_MAX];

    (void)state;
    write_hours(at(1, 0), 2);
    write_report(ended(at(1, 3)));
    write_hours(second, 2);
    file_names_format_raw(raw, &name);
    write_as(raw, ended(second), 1);
    apply(1, 1, 1, true);
    assert_left(at(1, 0), "");
    assert_left(second, "");
    assert_true(exists(name_of(ended(at(1, 3)), "nmt")));
    assert_true(exists(name_of(ended(at(1, 3)), "txt")));
    assert_true(exists(raw));
}

static void the_name_of_a_last_report_proves_nothing(void **state)
{
    (void)state;
    for (uint32_t pid = 1; pid <= 4; pid++)
        write_hours(at(pid, 0), 1);
    write_zeros(name_of(ended(at(1, 0)), "nmt"), 64);
    write_as(name_of(ended(at(2, 0)), "nmt"), at(2, 2), 1);
    write_as(name_of(ended(at(3, 0)), "nmt"), ended(at(9, 2)), 1);
    write_as(name_of(ended(at(4, 0)), "nmt"), ended(at(4, 2)), 2);
    apply(1, 1, 1, true);
    for (uint32_t pid = 1; pid <= 4; pid++)
        assert_left(at(pid, 0), "1");
}

static void what_only_looks_periodic_stays(void **state)
{
    (void)state;
    write_hours(at(1, 0), 7);
    write_zeros(name_of(at(1, 1), "nmt"), 64);
    write_as(name_of(at(1, 2), "nmt"), at(1, 6), 1);
    write_as(name_of(at(1, 3), "nmt"), at(1, 3), 2);
    assert_int_equal(rename(name_of(at(1, 4), "nmt"), "baseline.nmt"), 0);
    assert_int_equal(symlink("baseline.nmt", name_of(at(1, 4), "nmt")), 0);
    assert_int_equal(unlink(name_of(at(1, 5), "nmt")), 0);
    assert_int_equal(mkfifo(name_of(at(1, 5), "nmt"), 0600), 0);
    write_zeros(name_of(at(1, 6), "notes"), 1);
    apply(1, ANY, ANY, false);
    assert_left(at(1, 0), "123457");
    assert_true(exists("baseline.nmt"));
    assert_true(exists(name_of(at(1, 6), "notes")));
}

static void a_file_that_was_overwritten_since_it_was_read_stays(void **state)
{
    (void)state;
    write_hours(at(1, 0), 3);
    apply(3, ANY, ANY, false);
    write_as(name_of(at(1, 1), "nmt"), at(5, 1), 1);
    apply(1, ANY, ANY, false);
    assert_left(at(1, 0), "13");
}

static void files_that_others_removed_no_longer_count(void **state)
{
    (void)state;
    write_hours(at(1, 0), 3);
    apply(3, ANY, ANY, false);
    assert_int_equal(unlink(name_of(at(1, 3), "nmt")), 0);
    assert_int_equal(unlink(name_of(at(1, 3), "txt")), 0);
    apply(2, ANY, ANY, false);
    assert_left(at(1, 0), "12");
}

static void a_snapshot_goes_only_after_all_of_its_reports(void **state)
{
    (void)state;
    write_hours(at(1, 0), 3);
    for (enum report_format format = 0; format < REPORT_FORMAT_COUNT; format++)
        write_zeros(name_of(at(1, 1), output_formats[format].extension), 1);
    assert_int_equal(mkdir(name_of(at(1, 2), "json"), 0700), 0);
    apply(1, ANY, ANY, false);
    for (enum report_format format = 0; format < REPORT_FORMAT_COUNT; format++)
        assert_false(exists(name_of(at(1, 1), output_formats[format].extension)));
    assert_false(exists(name_of(at(1, 1), "nmt")));
    assert_true(exists(name_of(at(1, 2), "nmt")));
}

static void another_run_is_spared_only_while_its_process_lives(void **state)
{
    struct ledger_name self;

    (void)state;
    assert_int_equal(procfs_identify(getpid(), &self), PROCFS_PRESENT);

    struct profile_process own = at(self.pid, 0);

    own.pid_namespace = self.pid_namespace;
    own.start_ticks = self.start_ticks;

    struct profile_process living = own, gone = own;

    living.run = gone.run = OTHER_RUN;
    living.started_ns += 1;
    gone.started_ns += 2;
    gone.start_ticks++;
    write_hours(own, 3);
    write_hours(living, 3);
    write_hours(gone, 3);
    apply(1, ANY, ANY, false);
    assert_left(own, "3");
    assert_left(living, "123");
    assert_left(gone, "3");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_count_is_of_intervals_and_not_of_files),
        IN_FOLDER(a_size_counts_the_reports_of_every_format),
        IN_FOLDER(an_age_is_by_the_snapshot_and_the_future_is_not_old),
        IN_FOLDER(last_reports_take_the_place_of_one_interval),
        IN_FOLDER(the_latest_state_of_each_image_stays_whatever_the_bounds),
        IN_FOLDER(the_latest_goes_once_the_end_is_reported),
        IN_FOLDER(the_name_of_a_last_report_proves_nothing),
        IN_FOLDER(what_only_looks_periodic_stays),
        IN_FOLDER(a_file_that_was_overwritten_since_it_was_read_stays),
        IN_FOLDER(files_that_others_removed_no_longer_count),
        IN_FOLDER(a_snapshot_goes_only_after_all_of_its_reports),
        IN_FOLDER(another_run_is_spared_only_while_its_process_lives),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
