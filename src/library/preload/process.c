#include "preload/process.h"

#include "format/program.h"
#include "preload/collector.h"
#include "preload/halt.h"
#include "preload/jemalloc.h"
#include "preload/next.h"
#include "preload/redirect.h"
#include "preload/spawn.h"
#include "startup/config.h"
#include "startup/folder.h"
#include "startup/prune.h"
#include "startup/restore.h"
#include "startup/run_identity.h"
#include "sys/complain.h"
#include "sys/sys.h"
#include "track/track.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>

/* Pruning looks at every ledger, so within a run only some processes do it. */
enum { PRUNING_SHARE = 16 };

static struct ledger_name name;
static struct ledger_name elder; /* the parent, in a forked process; else zeroed */
static uint32_t flags;
static uint64_t elder_key, run_uptime_ns, boot, run_began_ns;
static bool orphans_return;
static struct ledger_header *restored; /* for the scan at exit, if the ledger had been deleted */

static const char *allocator_path(void)
{
    const struct link_map *map =
        next.first_malloc == next.tracker ? next.allocator : next.first_malloc;

    return map->l_name[0] == '\0' ? config.executable : map->l_name;
}

static bool fill_ledger(void)
{
    struct ledger_header *header = ledger_writer_header;
    struct walk_extent extent = {.depth = config.settings.depth,
                                 .ends_at_category = flags & LEDGER_SUMMARY};
    /* valgrind would complain of each page that we ask the kernel about. */
    unsigned languages = config.is_under_valgrind ? 0 : settings_languages(&config.settings);

    header->run = name.run;
    header->started_ns = sys_now_ns();
    header->start_ticks = name.start_ticks;
    header->pid_namespace = name.pid_namespace;
    header->pid = name.pid;
    header->parent_pid = (uint32_t)sys_call(SYS_getppid);
    header->uid = (uint32_t)sys_call(SYS_geteuid);
    header->exec_number = name.exec_number;
    header->flags = flags;
    header->run_uptime_ns = run_uptime_ns;
    header->orphans_return = orphans_return || name.pid == 1;
    header->gauges[LEDGER_ELDER] = elder_key;
    header->gauges[LEDGER_BOOT] = boot;
    header->gauges[LEDGER_RUN_BEGAN_NS] = run_began_ns;
    header->sample_bytes = config.settings.sample_bytes;
    sampler_start(config.settings.sample_bytes, config.settings.sample_seed != 0
                                                    ? config.settings.sample_seed
                                                    : header->started_ns);
    return ledger_writer_text(LEDGER_TEXT_OUTPUT_SETTING, config.output_setting) &&
           ledger_writer_text(LEDGER_TEXT_OUTPUT, config.output) &&
           ledger_writer_text(LEDGER_TEXT_EXECUTABLE, config.executable) &&
           ledger_writer_text(LEDGER_TEXT_COMMAND, config.command) &&
           ledger_writer_text(LEDGER_TEXT_ALLOCATOR, allocator_path()) &&
           track_start(extent, &config.limits, languages);
}

/* Returns 0 or -errno. */
static long create_ledger(int folder)
{
    static char final[FILE_NAMES_MAX];
    static char partial[FILE_NAMES_MAX + sizeof ".part"];

    file_names_format_ledger(final, &name);
    stpcpy(stpcpy(partial, final), ".part");

    int fd = sys_open(folder, partial, O_RDWR | O_CREAT | O_EXCL, 0600);

    if (fd < 0)
        return fd;
    sys_call(SYS_flock, fd, LOCK_SH);

    long result = ledger_writer_open(folder, fd);

    sys_close(fd);
    if (result == 0)
        result = fill_ledger() ? sys_call(SYS_renameat, folder, partial, folder, final) : -ENOSPC;
    if (result < 0)
        sys_call(SYS_unlinkat, folder, partial, 0);
    return result;
}

static bool prunes(bool begins_run)
{
    return begins_run ||
           (config.run == 0 && hash_spread(name.pid) >> 32 <= UINT32_MAX / PRUNING_SHARE);
}

/* nmt writes the reports of the ledgers that have none, before it removes them. */
static void prune(int folder)
{
    char *arguments[] = {NULL, "collect", config.ledger_dir, NULL};

    if (prune_own_ledgers(folder, &name, true) || spawn_and_wait(arguments, -1))
        return;
    complain("removing the oldest ledgers in ", config.ledger_dir, " without their reports");
    prune_own_ledgers(folder, &name, false);
}

/* `kin` is the header of `relative`, which is of our run, or NULL if that is out of reach. */
static long create_ledger_after(int folder, const struct ledger_name *relative,
                                struct ledger_header *kin)
{
    bool is_first_image = name.exec_number == 0;

    if (kin != NULL) {
        run_uptime_ns = kin->run_uptime_ns;
        boot = kin->gauges[LEDGER_BOOT];
        run_began_ns = kin->gauges[LEDGER_RUN_BEGAN_NS];
    }
    orphans_return |= kin == NULL || kin->orphans_return;
    if (is_first_image)
        elder_key = file_names_process_key(relative);
    else
        elder_key = kin == NULL ? LEDGER_UNKNOWN_ELDER : kin->gauges[LEDGER_ELDER];

    long result = create_ledger(folder);

    if (result == 0 && is_first_image && kin != NULL)
        atomic_fetch_add(&kin->gauges[LEDGER_CHILDREN], 1);
    return result;
}

static void begin_run(void)
{
    boot = run_identity_boot();
    run_began_ns = sys_uptime_ns();
}

/* The run has no relatives and no earlier images. */
static long start_attached_in(int folder)
{
    run_identity_of_self(&name);
    name.run = config.run;
    elder = (struct ledger_name){0};
    elder_key = 0;
    begin_run();
    run_uptime_ns = run_began_ns;
    return create_ledger(folder);
}

static long start_in(int folder)
{
    struct ledger_name relative;

    run_identity_of_self(&name);

    bool begins_run = run_identity_join(folder, &name, &relative);

    /* The time of day may have stepped since the run began, so a relative's word replaces this. */
    run_uptime_ns = sys_uptime_ns() - (begins_run ? 0 : sys_now_ns() - name.run);
    if (prunes(begins_run))
        prune(folder);

    bool is_first_image = name.exec_number == 0;
    bool has_kin = relative.pid != 0 && relative.run == name.run;

    /* This ledger will make the earlier one look followed, which in that one's run it is not. */
    if (!is_first_image && !has_kin && !run_identity_report_untracked(folder, &relative, true))
        folder_count_untracked_child(folder, &relative, false);

    int is_subreaper = 0;

    sys_call(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
    orphans_return = is_subreaper || (relative.pid != 0 && !has_kin);
    /* An NMT_RUN that has outlived its supervisor begins nothing. */
    if (begins_run || (!has_kin && folder_is_supervised(folder, name.run)))
        begin_run();

    struct ledger_header *kin = has_kin ? folder_map_header(folder, &relative) : NULL;
    long result = has_kin ? create_ledger_after(folder, &relative, kin) : create_ledger(folder);

    folder_unmap_header(kin);
    /* An earlier image says so itself, by having no successor. */
    if (result < 0 && is_first_image)
        run_identity_report_untracked(folder, &name, false);
    /* No collector will come for the image that this one replaced. */
    if (!is_first_image && has_kin && (flags & LEDGER_RAW) &&
        !folder_is_supervised(folder, name.run))
        folder_move_to_output(folder, &relative);
    return result;
}

bool process_start(void)
{
    if (!elf_image_is_glibc())
        return false;
    complain_start();
    config_read();
    sampler.pass_below =
        config.settings.level == SETTINGS_OFF ? SIZE_MAX : config.settings.sample_bytes;
    if (config.settings.level == SETTINGS_OFF)
        return false;
    if (elf_image_symbol(next.libc, PROGRAM_OLDEST_SYMBOL) == NULL) {
        complain("not tracking ", config.executable,
                 ": its glibc is older than " PROGRAM_OLDEST_GLIBC);
        return false;
    }
    jemalloc_find(config.executable);
    shadow_start(next.allocator != next.libc || next.first_malloc != next.tracker ||
                 jemalloc_is_present() || redirect_has_second_allocator());
    shadow_keep_ticks(config.settings.counts_blocks);
    /* Another allocator may bring a call that has passed to one of its other entries. */
    if (config_is_attached() && !next.is_libc)
        sampler.pass_below = 0;
    flags = (config_is_attached() ? LEDGER_ATTACHED
             : config.run != 0    ? LEDGER_SUPERVISED
                                  : 0U) |
            (config.settings.level == SETTINGS_SUMMARY ? LEDGER_SUMMARY : 0U) |
            (config.settings.counts_blocks ? LEDGER_BLOCKS : 0U) |
            (config.is_malloc_replaced ? LEDGER_BLIND_MALLOC : 0U) |
            (config.settings.at_exit == SETTINGS_RAW ? LEDGER_RAW : 0U);

    int folder = folder_open();
    long result = folder < 0             ? folder
                  : config_is_attached() ? start_attached_in(folder)
                                         : start_in(folder);

    if (folder >= 0)
        sys_close(folder);
    if (result == 0)
        return true;
    ledger_writer_abandon();

    const char *cause = result == -EDQUOT && folder_is_usable_as(FILE_NAMES_DEFAULT_LEDGER_DIR)
                            ? "it is nearly full, or ledgers have their quarter of it"
                            : complain_cause(result);

    complain("not tracking ", config.executable, ": cannot create a ledger in ", config.ledger_dir,
             ": ", cause, "; NMT_LEDGER_DIR chooses another folder");
    return false;
}

bool process_start_child(void)
{
    if (ledger_writer_header == NULL)
        return false;
    if (load_relaxed(&sys_confined)) {
        ledger_writer_count(LEDGER_UNTRACKED_CHILDREN, 1);
        ledger_writer_abandon();
        return false;
    }

    /* The parent's header stays mapped, so that a child which gets no ledger can say so there. */
    struct ledger_header *parent = ledger_writer_detach();
    int folder = sys_open(AT_FDCWD, config.ledger_dir, O_RDONLY | O_DIRECTORY, 0);
    long result = folder;

    flags = (parent->flags & ~(uint32_t)LEDGER_ABORTED_AT_LIMIT) | LEDGER_FORKED;
    store_relaxed(&pages_future_is_locked, false);
    track_forget_parent();
    elder = name;
    folder_unmap_header(restored);
    restored = NULL;
    if (folder >= 0) {
        run_identity_of_self(&name);
        if (prunes(false))
            prune(folder);
        result = create_ledger_after(folder, &elder, parent);
        sys_close(folder);
    }
    if (result < 0) {
        atomic_fetch_add(&parent->events[LEDGER_UNTRACKED_CHILDREN], 1);
        ledger_writer_abandon();
    }
    ledger_writer_unmap_header(parent);
    return result == 0;
}

void process_ledger_path(char *path)
{
    file_names_format_ledger(stpcpy(stpcpy(path, config.ledger_dir), "/"), &name);
}

/* NULL if the process has become another user, and so must leave the ledger to a relative. `folder`
 * may be -EMFILE: nmt has descriptors even if the host has used up its own. */
static const char *ledger_path(int folder)
{
    static char path[LEDGER_MAX_TEXT + FILE_NAMES_MAX];
    int ledger = folder < 0 ? folder : folder_open_ledger(folder, &name);

    if (ledger >= 0)
        sys_close(ledger);
    if (ledger < 0 && ledger != -EMFILE)
        return NULL;
    process_ledger_path(path);
    return path;
}

static void report(int folder)
{
    const char *path = ledger_path(folder);

    if (path == NULL)
        return;
    if (!(flags & LEDGER_RAW))
        collector_report(&(struct collector_request){folder, &name, &elder, path});
    else if (folder >= 0)
        folder_move_to_output(folder, &name);
    else
        complain("no descriptor is free to copy the ledger; it stays in ", path);
}

struct ledger_header *process_before_exec(void)
{
    return load_relaxed(&sys_confined) || config_is_attached() ? NULL : restore_ledger(&name);
}

void process_after_failed_exec(struct ledger_header *copy)
{
    static char path[LEDGER_MAX_TEXT + FILE_NAMES_MAX];

    if (copy == NULL)
        return;
    process_ledger_path(path);
    sys_call(SYS_unlinkat, AT_FDCWD, path, 0);
    folder_unmap_header(copy);
}

/* Not from getrusage, whose figure outlives exec and so may be the parent's. */
static uint64_t read_peak_rss(void)
{
    static const char key[] = "\nVmHWM:";
    char text[256] = "";
    int fd = sys_open(AT_FDCWD, "/proc/thread-self/status", O_RDONLY, 0);
    size_t matched = 0;
    uint64_t kilobytes = 0;

    if (fd < 0)
        return 0;
    for (long size; (size = sys_call(SYS_read, fd, text, sizeof text)) > 0;) {
        for (const char *at = text; at < text + size; at++) {
            if (key[matched] != '\0') {
                matched = *at == key[matched] ? matched + 1 : *at == '\n';
            } else if (*at >= '0' && *at <= '9') {
                kilobytes = 10 * kilobytes + (uint64_t)(*at - '0');
            } else if (*at == '\n') {
                sys_close(fd);
                return kilobytes << 10;
            }
        }
    }
    sys_close(fd);
    return 0;
}

bool process_scan(int status, bool halts_threads)
{
    blocks_finish();
    if (!load_relaxed(&sys_confined))
        ledger_writer_header->gauges[LEDGER_PEAK_RSS_BYTES] = read_peak_rss();
    /* A scan would find valgrind's registers and stacks in place of the program's. */
    if (!config_scans_at_exit() || load_relaxed(&sys_confined) || config.is_under_valgrind)
        return true;
    ledger_writer_header->exit_status = status & 0xff;
    if (atomic_exchange(&ledger_writer_header->state, LEDGER_EXITED) == LEDGER_EXITED)
        return false;
    if (halts_threads)
        halt_other_threads();
    restored = restore_ledger(&name);

    int folder = sys_open(AT_FDCWD, config.ledger_dir, O_RDONLY | O_DIRECTORY, 0);
    const char *path = ledger_path(folder);

    if (folder >= 0)
        sys_close(folder);
    /* Our own frame is left out: its gaps hold what the program's deeper calls left there. */
    if (path != NULL)
        spawn_scanner(path, (uintptr_t)__builtin_dwarf_cfa());
    return true;
}

void process_finish(int status, bool halts_threads)
{
    blocks_finish();
    ledger_writer_header->exit_status = status & 0xff;
    ledger_writer_header->state = LEDGER_EXITED;
    if (load_relaxed(&sys_confined))
        return;
    if (restored == NULL && !config_is_attached())
        restored = restore_ledger(&name);
    /* From here on a relative's collector may take the ledger, and remove it. */
    ledger_writer_header->ended_ns = sys_now_ns();
    if (restored != NULL)
        restored->ended_ns = ledger_writer_header->ended_ns;
    /* The watcher that `nmt attach` left writes the report. */
    if (config_is_attached())
        return;

    int folder = sys_open(AT_FDCWD, config.ledger_dir, O_RDONLY | O_DIRECTORY, 0);

    if (folder == -EMFILE || (folder >= 0 && !folder_is_supervised(folder, name.run))) {
        if (halts_threads)
            halt_other_threads();
        report(folder);
    }
    if (folder >= 0)
        sys_close(folder);
}
