/* Follows the host through its start, fork and exit. */
#include "exported/cancelled.h"
#include "exported/go_exit.h"
#include "exported/lsan.h"
#include "preload/entry.h"
#include "preload/jemalloc.h"
#include "preload/libc.h"
#include "preload/next.h"
#include "preload/process.h"
#include "preload/redirect.h"
#include "preload/relay.h"
#include "startup/config.h"
#include "sys/sys.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static int quick_status;
static bool constructed;

static NOINLINE void finish(int status, bool halts_threads)
{
    /* Pushes the registers in which callers keep values, where a leak scan will find them. */
    __builtin_unwind_init();
    lsan_before_scan();
    go_exit_note_children();
    cancelled_forget_children();
    if (!entry_is_own_process() || !process_scan(status, halts_threads))
        return;
    /* So as not to wait for a thread that was halted as it aborted at a limit. */
    if (halts_threads && config_scans_at_exit())
        entry_set_inside(true);
    if (entry_close()) {
        process_finish(status, halts_threads);
        relay_finish();
    }
}

static void after_destructors(int status, void *unused)
{
    (void)unused;
    if (entry_open())
        jemalloc_publish_statistics();
    finish(status, false);
}

static void after_quick_handlers(void)
{
    finish(quick_status, false);
}

/* jemalloc has hooks, which also see inlined calls. valgrind keeps a copy of the code. */
static void count_own_malloc(void)
{
    bool is_alone = sys_never_had_threads() || sys_count_threads() == 1;

    if (!is_alone || config.is_under_valgrind || jemalloc_is_in(next.first_malloc))
        return;
    redirect_own_malloc();
    if (redirect_has_own_malloc()) {
        sampler.pass_below = 0;
        atomic_fetch_or(&ledger_writer_header->flags, LEDGER_OWN_MALLOC);
    }
}

__attribute__((constructor)) static void start(void)
{
    int saved_errno = errno;

    constructed = true;
    if (entry_open()) {
        count_own_malloc();
        jemalloc_install_hooks();
        pthread_atfork(entry_before_fork, entry_after_fork_in_parent, entry_after_fork);
        (void)at_quick_exit(after_quick_handlers);
        relay_start(ledger_writer_header->run);
        go_exit_follow();
    }
    errno = saved_errno;
}

static void add_last_handler(void)
{
    static atomic_flag added = ATOMIC_FLAG_INIT;

    if (elf_image_is_glibc() && !atomic_flag_test_and_set(&added))
        LIBC(on_exit)(after_destructors, NULL);
}

/* Other destructors are still to come, but a handler that is added now runs after them all. It
 * takes the slot that the loader's handler has just left, so it allocates nothing. */
__attribute__((destructor)) static void before_exit(void)
{
    add_last_handler();
}

/* A library's constructor can add a handler that runs after the destructors. Ours goes below it. */
EXPORTED int on_exit(void (*handler)(int, void *), void *argument)
{
    if (!constructed)
        add_last_handler();
    return NEXT(on_exit)(handler, argument);
}

EXPORTED void _exit(int status) // NOLINT(*-reserved-identifier,cert-dcl*)
{
    finish(status, go_exit_is_followed());
    for (;;)
        NEXT(_exit)(status);
}

EXPORTED void _Exit(int status) // NOLINT(*-reserved-identifier,cert-dcl*)
{
    _exit(status);
}

EXPORTED void quick_exit(int status)
{
    quick_status = status;
    for (;;)
        NEXT(quick_exit)(status);
}

/* The parent ends inside libc, where we cannot follow; its child's collector reports for it. */
EXPORTED int daemon(int keep_directory, int keep_streams)
{
    if (entry_is_own_process()) {
        relay_suspend();
        ledger_writer_header->state = LEDGER_EXITED;
    }

    int result = NEXT(daemon)(keep_directory, keep_streams);

    if (entry_is_own_process()) {
        ledger_writer_header->state = LEDGER_RUNNING;
        relay_resume();
    }
    return result;
}
