#include "attach/steps.h"

#include "attach/standing.h"
#include "base/clock.h"
#include "base/listing.h"
#include "base/memory.h"
#include "proc/blocked.h"
#include "proc/errand.h"
#include "proc/poke.h"
#include "proc/procfs.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STOP_NS = 100 * NS_PER_MS, LARGEST_LIBRARY = 1 << 30 };

struct job {
    struct host *host;
    enum attach_step step;
    const char *bytes; /* the library's path, or the settings */
    size_t size;

    struct errand *errand;
    const char *hazard; /* of the thread that was tried last */
    bool is_done;
};

static bool call_with_text(struct job *job, uint64_t function, uint64_t arguments[3], size_t place,
                           const char *text, uint64_t *result, struct error *error)
{
    arguments[place] = job->errand->text;
    if (strlen(text) >= ERRAND_TEXT ||
        !poke(job->errand->thread->tid, arguments[place], text, strlen(text) + 1))
        return fail(error, "cannot write to its stack");
    return errand_call(job->errand, function, arguments, result, error);
}

static void read_problem(const struct host *host, uint64_t address, struct error *error)
{
    error->message[remote_read_some(&host->remote, address, error->message, ERROR_MAX - 1)] = '\0';
}

/* Asking for the message also clears it, which the host's next dlerror relies on. */
static bool open_library(struct job *job, const char *path, struct error *error)
{
    char *marked = memory_format(ATTACH_MARK "%s", path);
    uint64_t handle = 0, message;
    bool has_returned = call_with_text(job, job->host->dlopen, (uint64_t[3]){0, RTLD_NOW}, 0,
                                       marked, &handle, error);

    free(marked);
    if (has_returned && handle == 0 && job->host->dlerror == 0) {
        error_set(
            error,
            "it cannot load libnmt.so, and its glibc does not say why; start it with `nmt run`");
    } else if (has_returned && handle == 0 &&
               errand_call(job->errand, job->host->dlerror, (uint64_t[3]){0}, &message, error)) {
        read_problem(job->host, message, error);
        error_set(error, "it cannot load libnmt.so: %s", error->message);
    }
    return has_returned && handle != 0;
}

/* A file in memory needs no folder that the host can see and read, and goes with the host. Our end
 * is opened before anything is written, since a process may change what its descriptors are. */
static bool open_copy(struct job *job, struct error *error)
{
    uint64_t result;

    if (!call_with_text(job, job->host->syscall, (uint64_t[3]){SYS_memfd_create, 0, MFD_CLOEXEC}, 1,
                        "libnmt.so", &result, error))
        return false;
    if ((job->errand->call.descriptor = (int)result) < 0)
        return fail(error,
                    "it has no descriptor free for libnmt.so; raise its limit with `prlimit --pid "
                    "%d --nofile=N`",
                    job->host->pid);

    char path[sizeof "/proc/thread-self/fd/-2147483648"];
    int handle =
        open(procfs_path(job->errand->thread->tid, "fd/%d", (int)result).text, O_PATH | O_CLOEXEC);
    struct stat status;
    bool is_fresh = fstat(handle, &status) == 0 && S_ISREG(status.st_mode) &&
                    status.st_nlink == 0 && status.st_size == 0;
    int to =
        is_fresh ? open(procfs_path(PROCFS_SELF, "fd/%d", handle).text, O_WRONLY | O_CLOEXEC) : -1;
    int from = open(job->bytes, O_RDONLY | O_CLOEXEC);
    bool is_copied = (fstat(from, &status) == 0 &&
                      sendfile(to, from, NULL, LARGEST_LIBRARY) == status.st_size) ||
                     fail(error, "cannot give it a copy of %s: %s", job->bytes, strerror(errno));

    close(from);
    close(to);
    close(handle);
    snprintf(path, sizeof path, "/proc/thread-self/fd/%d", (int)result);
    return is_copied && open_library(job, path, error);
}

static bool load(struct job *job, struct error *error)
{
    int tid = job->errand->thread->tid;
    struct stat ours;
    bool sees_it = stat(job->bytes, &ours) == 0 &&
                   procfs_leads_to(procfs_path(tid, "root%s", job->bytes).text, &ours);

    return ((sees_it && open_library(job, job->bytes, error)) ||
            (!job->errand->has_failed && open_copy(job, error))) &&
           host_look(job->host, error) &&
           (job->host->control_address != 0 || fail(error, "%s is not this nmt's", job->bytes));
}

static bool take_step(struct job *job, struct error *error)
{
    struct host *host = job->host;
    int tid = job->errand->thread->tid;
    uint64_t succeeded;

    if (host->control_address == 0 && !load(job, error))
        return false;
    if (job->step == ATTACH_START) {
        poke(tid, host->control.settings, job->bytes, job->size);
        poke(tid, host->control_address + offsetof(struct attach_control, filters),
             &(uint64_t){host_count_filters(host)}, sizeof host->control.filters);
    }
    if (!errand_call(job->errand, host->control.take_step, (uint64_t[3]){job->step}, &succeeded,
                     error))
        return false;
    if (!succeeded)
        read_problem(host, host->control.problem, error);
    return succeeded;
}

static bool try_thread(const struct stop *stop, void *context, struct error *error)
{
    struct job *job = context;
    struct host *host = job->host;
    struct standing_reader reader;
    uint64_t first_lock;

    if (stop->count == 0 || stop->threads[0].state != STOP_HELD)
        return true;
    if (stop->threads[0].is_suspended)
        return fail(error,
                    "it is stopped, and a stopped thread may hold any lock; continue it "
                    "first, with `kill -CONT %d`",
                    host->pid);
    standing_open(&reader, host);
    job->hazard = standing_of(&reader, &stop->threads[0]).hazard;
    if (job->hazard == NULL && host_is_loading(host, &first_lock) && job->step != ATTACH_RELEASE)
        job->hazard = "inside the loader, as in dlopen";

    bool is_sound = job->hazard != NULL;

    if (job->hazard == NULL) {
        job->errand = memory_allocate(1, sizeof *job->errand);
        *job->errand = (struct errand){
            host->pid, &stop->threads[0],
            clock_ns(CLOCK_MONOTONIC) + HOST_PATIENCE_SECONDS * (uint64_t)NS_PER_SECOND, first_lock,
            .call = {.return_code = host->return_code, .descriptor = -1}};
        is_sound = job->is_done =
            errand_begin(job->errand, &reader.peek, host->errno_location, error) &&
            take_step(job, error);
        errand_end(job->errand);
        free(job->errand);
    }
    standing_close(&reader);
    return is_sound;
}

/* The first thread's hazard is the one that is told. */
static bool run(struct job *job, struct error *error)
{
    struct host *host = job->host;
    uint64_t deadline_ns =
        clock_ns(CLOCK_MONOTONIC) + HOST_PATIENCE_SECONDS * (uint64_t)NS_PER_SECOND;
    const char *hazard = NULL;

    for (int round = 0; clock_ns(CLOCK_MONOTONIC) < deadline_ns; round++) {
        struct listing thread = listing_open(AT_FDCWD, procfs_path(host->pid, "task").text);
        bool is_sound = host_look(host, error);

        for (hazard = NULL; is_sound && !job->is_done && listing_next(&thread);) {
            job->hazard = "in the kernel, in a call that must not be cut short";
            is_sound = blocked_is_fragile(thread.number) ||
                       stop_visit_thread(host->pid, thread.number, STOP_NS, try_thread, job, error);
            hazard = hazard != NULL ? hazard : job->hazard;
        }
        listing_close(&thread);
        if (!is_sound || job->is_done)
            return is_sound && host_look(host, error);
        poll(NULL, 0, 1 + round / 100);
    }
    return fail(error,
                "no thread came to a safe point in %d seconds, and the first was %s; try again "
                "later, or start the program with `nmt run`",
                HOST_PATIENCE_SECONDS, hazard != NULL ? hazard : "gone");
}

bool steps_prepare(struct host *host, const char *library, struct error *error)
{
    return host->control.edit_count != 0 ||
           run(&(struct job){host, ATTACH_PREPARE, .bytes = library}, error);
}

bool steps_start(struct host *host, const char *settings, size_t size, struct error *error)
{
    return run(&(struct job){host, ATTACH_START, settings, .size = size}, error);
}

bool steps_release(struct host *host, struct error *error)
{
    return run(&(struct job){host, .step = ATTACH_RELEASE}, error);
}
