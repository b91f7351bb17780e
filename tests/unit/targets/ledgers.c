/* What becomes of a ledger, and of the ledger folder, in states that a real process passes through
 * too quickly to be caught in. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "proc/procfs.h"
#include "targets/ledgers.h"
#include "targets/prune.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static char path[sizeof "/tmp/nmt-ledgers-XXXXXX"];
static struct ledgers ledgers;

static int make_folder(void **state)
{
    struct error error;

    (void)state;
    stpcpy(path, "/tmp/nmt-ledgers-XXXXXX");
    return mkdtemp(path) != NULL && ledgers_open(&ledgers, path, &error) ? 0 : -1;
}

static int remove_folder(void **state)
{
    (void)state;
    ledgers_scan(&ledgers);
    for (size_t i = 0; i < ledgers.count; i++) {
        char name[FILE_NAMES_MAX];

        file_names_format_ledger(name, &ledgers.names[i]);
        unlinkat(ledgers.folder, name, 0);
    }
    ledgers_close(&ledgers);
    return rmdir(path);
}

static struct ledger_name own_name(void)
{
    struct ledger_name name;

    assert_int_equal(procfs_identify(getpid(), &name), PROCFS_PRESENT);
    name.run = 1;
    return name;
}

/* Of a process that had our id `age` ticks before we did. */
static struct ledger_name dead_name(uint64_t age)
{
    struct ledger_name name = own_name();

    name.start_ticks -= age;
    return name;
}

static int create(struct ledger_name name, enum ledger_state state)
{
    struct ledger_header header = {.state = state};
    char text[FILE_NAMES_MAX];

    file_names_format_ledger(text, &name);

    int descriptor = openat(ledgers.folder, text, O_RDWR | O_CREAT, 0600);

    assert_int_equal(write(descriptor, &header, sizeof header), sizeof header);
    return descriptor;
}

/* -1 if it is not there. */
static int status_of(struct ledger_name name)
{
    struct ledgers_file file;
    struct error error;

    if (!ledgers_open_file(&ledgers, &name, &file, &error))
        return -1;
    ledgers_close_file(&file);
    return (int)file.status;
}

static void test_status_follows_state_lock_and_process(void **state)
{
    static const struct {
        enum ledger_state state;
        bool is_locked, exists;
        enum ledgers_status expected;
    } cases[] = {
        {LEDGER_RUNNING, true, true, LEDGERS_RUNNING},
        {LEDGER_RUNNING, false, true, LEDGERS_RELEASED},
        {LEDGER_RUNNING, true, false, LEDGERS_KILLED},
        {LEDGER_RUNNING, false, false, LEDGERS_KILLED},
        {LEDGER_EXECUTING, true, true, LEDGERS_RUNNING},
        {LEDGER_EXECUTING, false, true, LEDGERS_RELEASED},
        {LEDGER_EXECUTING, false, false, LEDGERS_LOST_AT_EXEC},
        {LEDGER_EXITED, true, true, LEDGERS_EXITING},
        {LEDGER_EXITED, true, false, LEDGERS_EXITED},
        {LEDGER_EXITED, false, true, LEDGERS_EXITED},
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct ledger_name name = cases[i].exists ? own_name() : dead_name(1);
        int descriptor = create(name, cases[i].state);

        assert_int_equal(flock(descriptor, cases[i].is_locked ? LOCK_SH : LOCK_UN), 0);
        assert_int_equal(status_of(name), cases[i].expected);
        close(descriptor);
    }
}

static void test_successor_that_came_after_the_scan_is_seen(void **state)
{
    struct ledger_name first = dead_name(1), second = first;

    (void)state;
    second.exec_number++;
    close(create(first, LEDGER_EXECUTING));
    ledgers_scan(&ledgers);
    close(create(second, LEDGER_EXITED));
    assert_int_equal(status_of(first), LEDGERS_REPLACED);
}

static void test_lock_decides_for_a_namespace_that_we_cannot_see(void **state)
{
    struct ledger_name name = {.pid = 1, .pid_namespace = 1, .start_ticks = 1};
    int descriptor = create(name, LEDGER_RUNNING);

    (void)state;
    assert_int_equal(flock(descriptor, LOCK_SH), 0);
    assert_int_equal(status_of(name), LEDGERS_RUNNING);
    close(descriptor);
    assert_int_equal(status_of(name), LEDGERS_KILLED);
}

static void create_dead(uint64_t count)
{
    for (uint64_t age = 1; age <= count; age++) {
        struct timespec time = {.tv_sec = (time_t)(1000 - age)};
        int descriptor = create(dead_name(age), LEDGER_RUNNING);

        assert_int_equal(futimens(descriptor, (struct timespec[]){time, time}), 0);
        close(descriptor);
    }
}

static void expect_unremoved(const struct ledgers *pruned, const struct ledger_name *name)
{
    assert_ptr_equal(pruned, &ledgers);
    assert_int_equal(status_of(*name), LEDGERS_KILLED);
}

static void test_pruning_keeps_the_newest_and_a_process_in_exec(void **state)
{
    int descriptor = create(own_name(), LEDGER_EXECUTING);

    (void)state;
    assert_int_equal(futimens(descriptor, (struct timespec[2]){0}), 0);
    close(descriptor);
    create_dead(FILE_NAMES_KEPT_LEDGERS + 1);
    prune_ledgers(&ledgers, expect_unremoved);
    assert_int_equal(status_of(own_name()), LEDGERS_RELEASED);
    assert_int_equal(status_of(dead_name(FILE_NAMES_KEPT_LEDGERS)), LEDGERS_KILLED);
    assert_int_equal(status_of(dead_name(FILE_NAMES_KEPT_LEDGERS + 1)), -1);
}

static void test_pruning_spares_a_run_while_it_is_supervised(void **state)
{
    char name[FILE_NAMES_MAX];

    (void)state;
    file_names_format_supervisor(name, own_name().run);

    int lock = openat(ledgers.folder, name, O_RDWR | O_CREAT, 0644);

    assert_int_equal(flock(lock, LOCK_EX), 0);
    create_dead(FILE_NAMES_KEPT_LEDGERS + 1);
    prune_ledgers(&ledgers, expect_unremoved);
    assert_int_equal(status_of(dead_name(FILE_NAMES_KEPT_LEDGERS + 1)), LEDGERS_KILLED);
    close(lock);
    prune_ledgers(&ledgers, expect_unremoved);
    assert_int_equal(status_of(dead_name(FILE_NAMES_KEPT_LEDGERS + 1)), -1);
    assert_int_equal(faccessat(ledgers.folder, name, F_OK, 0), -1);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(test_status_follows_state_lock_and_process),
        IN_FOLDER(test_successor_that_came_after_the_scan_is_seen),
        IN_FOLDER(test_lock_decides_for_a_namespace_that_we_cannot_see),
        IN_FOLDER(test_pruning_keeps_the_newest_and_a_process_in_exec),
        IN_FOLDER(test_pruning_spares_a_run_while_it_is_supervised),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
