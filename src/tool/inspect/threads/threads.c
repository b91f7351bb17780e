#include "inspect/threads/threads.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/number.h"
#include "inspect/threads/code_names.h"
#include "inspect/threads/fibers.h"
#include "inspect/threads/languages.h"
#include "inspect/tracker.h"
#include "proc/procfs.h"
#include "proc/stop.h"
#include "targets/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KERNEL_NAME_LENGTH = 15 };

struct taking {
    const struct threads_request *request;
    struct thread_dump *dump;
    struct remote remote;
    struct maps maps;
    struct elf_images images;
    struct languages *languages;
    struct process process; /* its ledger is -1 if there is none to use */
    uint64_t newest_fiber;  /* 0 if there is no list */
    uint64_t serial_offset;
};

static const char *read_name(struct thread_dump *dump, int tid)
{
    struct procfs_text name;

    return procfs_thread_name(dump->pid, tid, &name) ? profile_string(dump->profile, name.text)
                                                     : NULL;
}

/* Of a longer name, the kernel has kept only the start. */
static bool matches(const char *wanted, const struct thread_dump_task *thread)
{
    uint64_t tid;

    return (number_parse(wanted, 0, UINT64_MAX, &tid) && tid == (uint64_t)thread->tid) ||
           (thread->name != NULL && strncasecmp(wanted, thread->name, KERNEL_NAME_LENGTH) == 0);
}

static bool is_wanted(const struct threads_request *request, const struct thread_dump_task *thread)
{
    for (size_t i = 0; i < request->wanted_count; i++) {
        if (matches(request->wanted[i], thread))
            return true;
    }
    return request->wanted_count == 0;
}

static int compare_ids(const void *left, const void *right)
{
    const struct thread_dump_task *a = left, *b = right;

    return (a->tid > b->tid) - (a->tid < b->tid);
}

static int compare_fibers(const void *left, const void *right)
{
    const struct thread_dump_task *a = left, *b = right;

    return a->tid != b->tid ? compare_ids(a, b) : strverscmp(a->name, b->name);
}

static uint64_t read_serial(const struct taking *taking, const struct stop_thread *held)
{
    uint64_t address = held->registers.thread_pointer + taking->serial_offset, serial;
    bool is_read =
        taking->newest_fiber != 0 && remote_read(&taking->remote, address, &serial, sizeof serial);

    return is_read ? serial : 0;
}

static bool take_threads(struct taking *taking, const struct stop *stop, struct unwinder *unwinder,
                         struct fibers *fibers, struct error *error)
{
    static const enum thread_dump_state states[] = {[STOP_HELD] = THREAD_DUMP_STOPPED,
                                                    [STOP_LATE] = THREAD_DUMP_LATE,
                                                    [STOP_ENDED] = THREAD_DUMP_EXITED};
    struct thread_dump *dump = taking->dump;
    bool has_late_thread = false;

    dump->threads = memory_allocate(stop->count, sizeof *dump->threads);
    for (size_t i = 0; i < stop->count; i++) {
        const struct stop_thread *held = &stop->threads[i];
        struct thread_dump_task *thread = &dump->threads[dump->thread_count++];
        struct registers registers;

        *thread = (struct thread_dump_task){read_name(dump, held->tid), held->tid,
                                            .state = states[held->state]};
        has_late_thread |= held->state == STOP_LATE;
        /* Any thread may be running a fiber of one that is wanted. */
        if (held->state != STOP_HELD || (fibers->count == 0 && !is_wanted(taking->request, thread)))
            continue;
        if (!arch_registers_of(&held->registers, &registers))
            return fail(error, "process %d runs 32-bit code; nmt reads only %s", dump->pid,
                        arch.name);

        struct stack_pointers pointers = unwinder_walk_thread(unwinder, registers, thread);

        languages_add_frames(taking->languages, unwinder->peek, held->registers.thread_pointer,
                             thread);
        fibers_note_thread(fibers, thread, read_serial(taking, held), &pointers);
    }
    fibers_end_threads(fibers, has_late_thread);
    return true;
}

static void take_fibers(struct taking *taking, struct unwinder *unwinder,
                        const struct fibers *fibers)
{
    struct thread_dump *dump = taking->dump;

    dump->fibers = memory_allocate(fibers->count, sizeof *dump->fibers);
    for (size_t i = 0; i < fibers->count; i++) {
        const struct thread_dump_task key = {.tid = fibers_thread_of(fibers, i)};
        const struct thread_dump_task *thread =
            bsearch(&key, dump->threads, dump->thread_count, sizeof key, compare_ids);

        if (thread != NULL ? is_wanted(taking->request, thread)
                           : taking->request->wanted_count == 0)
            dump->fibers[dump->fiber_count++] = fibers_describe(fibers, i, unwinder);
    }
}

/* The thread through which we looked at first may have ended since; and an exec ends the image. */
static bool look(struct taking *taking, struct error *error)
{
    struct remote now;

    maps_free(&taking->maps);
    if (!remote_check(&taking->remote, error) || !remote_open(&now, taking->dump->pid, error))
        return false;

    bool is_read = maps_read(&taking->maps, &now, MAPS_RANGES, error);

    if (is_read)
        elf_images_update(&taking->images, &now, &taking->maps, taking->dump->profile);
    remote_close(&now);
    return is_read;
}

static bool visit(const struct stop *stop, void *context, struct error *error)
{
    struct taking *taking = context;
    struct peek peek;
    struct unwinder unwinder = {&peek, &taking->images, .profile = taking->dump->profile};
    struct fibers fibers = {0};

    if (!look(taking, error))
        return false;
    peek_open(&peek, &taking->remote, &taking->maps);
    if (taking->newest_fiber != 0 && !fibers_read(&fibers, &peek, taking->newest_fiber))
        taking->dump->fibers_problem =
            "their list is damaged; the program may have written over it";

    bool is_taken = take_threads(taking, stop, &unwinder, &fibers, error);

    if (is_taken)
        take_fibers(taking, &unwinder, &fibers);
    fibers_free(&fibers);
    unwinder_close(&unwinder);
    peek_close(&peek);
    return is_taken && remote_check(&taking->remote, error);
}

/* As much as tells whether a perf map is the process's own. */
static struct profile_process untracked_process(const struct taking *taking)
{
    const struct ledger_name *identity = &taking->process.identity;
    uint64_t boot_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
    uint64_t tick_ns = NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    struct stat status;

    return (struct profile_process){
        .pid = identity->pid,
        .pid_namespace = identity->pid_namespace,
        .start_ticks = identity->start_ticks,
        .started_ns = boot_ns + identity->start_ticks * tick_ns,
        .uid = fstat(taking->remote.folder, &status) == 0 ? status.st_uid : 0,
    };
}

/* Threads need no ledger, so one that cannot be read costs only the fibers. */
static void load_profile(struct taking *taking)
{
    struct thread_dump *dump = taking->dump;
    struct error error;

    dump->is_tracked = taking->process.ledger >= 0 || taking->process.cause == ESTALE;
    if (dump->is_tracked && (dump->profile = process_load(&taking->process, NULL, &error)) != NULL)
        return;
    process_close(&taking->process);

    struct profile_process process = untracked_process(taking);

    dump->profile = profile_create();
    profile_add_process(dump->profile, &process);
    if (dump->is_tracked)
        dump->fibers_problem = profile_string(dump->profile, error.message);
}

static void find_fibers(struct taking *taking)
{
    struct thread_dump *dump = taking->dump;
    struct tracker tracker;
    struct error error;

    if (taking->process.ledger < 0)
        return;
    if (tracker_read(&tracker, &taking->remote, &taking->maps, dump->profile->processes, &error)) {
        taking->newest_fiber = tracker.layout.newest_fiber;
        taking->serial_offset = tracker.layout.serial_offset;
    } else {
        dump->fibers_problem = profile_string(dump->profile, error.message);
    }
    tracker_free(&tracker);
}

static bool keep_wanted(struct thread_dump *dump, const struct threads_request *request,
                        struct error *error)
{
    size_t kept = 0;

    for (size_t i = 0; i < dump->thread_count; i++) {
        if (is_wanted(request, &dump->threads[i]))
            dump->threads[kept++] = dump->threads[i];
    }
    dump->thread_count = kept;
    for (size_t i = 0; i < request->wanted_count; i++) {
        size_t found = 0;

        while (found < kept && !matches(request->wanted[i], &dump->threads[found]))
            found++;
        if (found == kept)
            return fail(error,
                        "process %d has no thread with the name or id '%s'; `nmt threads %d` "
                        "lists them",
                        dump->pid, request->wanted[i], dump->pid);
    }
    return true;
}

bool threads_take(struct thread_dump *dump, const struct threads_request *request,
                  struct error *error)
{
    struct taking taking = {
        .request = request, .dump = dump, .process = process_open(request->pid)};

    *dump = (struct thread_dump){.pid = request->pid, .timeout_ns = request->timeout_ns};
    if (!taking.process.exists)
        return fail(error, "there is no running process %d", request->pid);
    if (!remote_open(&taking.remote, request->pid, error)) {
        process_close(&taking.process);
        return false;
    }
    load_profile(&taking);
    dump->name = read_name(dump, dump->pid);

    bool is_taken = look(&taking, error);

    if (is_taken) {
        find_fibers(&taking);
        taking.languages =
            languages_open(&taking.remote, &taking.maps, &taking.images, dump->profile);
        is_taken =
            stop_visit(request->pid, request->timeout_ns, visit, &taking, &dump->pause_ns, error) &&
            keep_wanted(dump, request, error);
        languages_close(taking.languages);
    }
    if (is_taken) {
        code_names_apply(dump, taking.process.ledger);
        qsort(dump->fibers, dump->fiber_count, sizeof *dump->fibers, compare_fibers);
    }
    process_close(&taking.process);
    elf_images_free(&taking.images);
    maps_free(&taking.maps);
    remote_close(&taking.remote);
    return is_taken;
}

void threads_free(struct thread_dump *dump)
{
    free(dump->threads);
    free(dump->fibers);
    profile_free(dump->profile);
}
