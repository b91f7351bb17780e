#include "preload/relay.h"

#include "preload/entry.h"
#include "preload/interval.h"
#include "startup/config.h"
#include "startup/folder.h"
#include "startup/run_identity.h"
#include "sys/sys.h"

#include <pthread.h>

/* The bytes that follow the watcher's own: one for each keeper, and one that says that a keeper is
 * on its way. */
enum { KEEPERS = 4, COMING = KEEPERS + 1 };

/* systemd gives a launcher 90 seconds. By the second time, no keeper stands by any more. */
enum { LAUNCH_SECONDS = 90, SETTLED_SECONDS = 100, HANDOVER_MS = 1000, PAUSE_MS = 2 };

static struct {
    uint64_t run;      /* 0 unless the relay is in use */
    uint64_t began_ns; /* of the run, as uptime */
    uint32_t owner;
    int keeper;
    unsigned place; /* the keeper's byte */
} relay;

/* Holds COMING across a fork, so that the parent cannot exit before its child shows. */
static _Thread_local int announcement __attribute__((tls_model("initial-exec")));

static bool is_younger_than(uint64_t run, uint64_t seconds)
{
    return run != 0 && !load_relaxed(&sys_confined) &&
           (sys_uptime_ns() - relay.began_ns) / 1000000000 < seconds;
}

static bool has_keeper(void)
{
    return relay.keeper != 0 && is_younger_than(relay.run, SETTLED_SECONDS) &&
           relay.owner == sys_pid();
}

static bool has_other_keeper(int folder, uint64_t run)
{
    for (unsigned place = 1; place <= COMING; place++) {
        if (place != relay.place && folder_is_claimed(folder, run + place))
            return true;
    }
    return false;
}

static enum spawn_turn cue(int folder)
{
    if (folder_claim(folder, relay.run) == 0)
        return SPAWN_NOW;
    return is_younger_than(relay.run, LAUNCH_SECONDS) ? SPAWN_LATER : SPAWN_NEVER;
}

static void start_keeper(void)
{
    int folder = interval_open();

    relay.keeper = 0;
    relay.owner = sys_pid();
    for (unsigned place = 1; place <= KEEPERS; place++) {
        if (folder_claim(folder, relay.run + place) == 0) {
            relay.place = place;
            relay.keeper = interval_spawn(folder, relay.run, cue);
            break;
        }
    }
    if (folder >= 0)
        sys_close(folder);
}

static int announce(void)
{
    int folder = interval_open();

    folder_share(folder, relay.run + COMING);
    return folder;
}

static void before_fork(void)
{
    announcement = is_younger_than(relay.run, LAUNCH_SECONDS) ? announce() : -1;
}

static void after_fork_in_parent(void)
{
    if (announcement >= 0)
        sys_close(announcement);
}

static void after_fork_in_child(void)
{
    relay.keeper = 0;
    if (announcement < 0)
        return;
    if (entry_is_own_process())
        start_keeper();
    sys_close(announcement);
}

/* The one who adopts orphans is then the one who started us. */
static bool is_sibling(int pid)
{
    uint64_t start_ticks;
    uint32_t parent = 0;

    return run_identity_read_process((uint32_t)pid, &start_ticks, &parent) && parent != 0 &&
           parent == sys_call(SYS_getppid);
}

static bool is_in_use(uint64_t run)
{
    int folder = interval_open();
    bool result = has_other_keeper(folder, run);

    if (folder >= 0)
        sys_close(folder);
    return result;
}

/* Waits a while for the run to have a watcher, or to have none. False if it does not come to that.
 */
static bool await_watcher(int folder, uint64_t run, bool is_wanted)
{
    for (unsigned waited = 0; waited < HANDOVER_MS; waited += PAUSE_MS) {
        if (folder_is_claimed(folder, run) == is_wanted)
            return true;
        sys_sleep_ms(PAUSE_MS);
    }
    return false;
}

void relay_start(uint64_t run)
{
    if (config.settings.interval_ns == 0 || load_relaxed(&sys_confined))
        return;

    relay.began_ns = ledger_writer_header->run_uptime_ns;

    bool may_relay = !config.is_under_valgrind && is_younger_than(run, LAUNCH_SECONDS);

    if (!may_relay || !is_in_use(run)) {
        int orphan = interval_start(run);

        if (!may_relay || orphan == 0 || !is_sibling(orphan))
            return;
        sys_call(SYS_kill, orphan, SIGKILL);

        /* A keeper that had to stand by would give up standard error. */
        int folder = interval_open();

        await_watcher(folder, run, false);
        if (folder >= 0)
            sys_close(folder);
    }
    relay.run = run;
    start_keeper();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void relay_finish(void)
{
    if (!has_keeper())
        return;

    int folder = announce();

    if (folder < 0)
        return;
    if (spawn_has_children(false) || has_other_keeper(folder, relay.run)) {
        relay_suspend();
        /* An orphan is better than no reports. */
        if (!await_watcher(folder, relay.run, true))
            interval_start(relay.run);
    }
    sys_close(folder);
}

void relay_suspend(void)
{
    if (has_keeper()) {
        spawn_dismiss(relay.keeper);
        relay.keeper = 0;
    }
}

void relay_resume(void)
{
    if (relay.keeper == 0 && is_younger_than(relay.run, SETTLED_SECONDS))
        start_keeper();
}
