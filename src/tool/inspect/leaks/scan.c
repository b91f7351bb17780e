#include "inspect/leaks/scan.h"

#include "base/array.h"
#include "base/clock.h"
#include "inspect/leaks/capture.h"
#include "inspect/leaks/chunks.h"
#include "inspect/leaks/dead_stack.h"
#include "inspect/leaks/roots.h"
#include "proc/procfs.h"
#include "profile/amount.h"
#include "targets/load.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 2 };

static bool check_threads(const struct stop *stop, struct error *error)
{
    for (size_t i = 0; i < stop->count; i++) {
        if (stop->threads[i].state == STOP_LATE)
            return fail(error,
                        "thread %d of process %d did not stop within %d s; it may be waiting for "
                        "a disk or for a child of vfork, so try again",
                        stop->threads[i].tid, stop->pid, PATIENCE_SECONDS);
    }
    return true;
}

static bool check_exact(int pid, int ledger, struct error *error)
{
    struct ledger_header header;

    /* One that cannot be read is reported when it is loaded. */
    if (pread(ledger, &header, sizeof header, 0) != sizeof header || header.sample_bytes == 0)
        return true;
    return fail(error,
                "process %d is sampled, so most of its blocks are unknown and their pointers "
                "cannot be followed; start it without --sample or NMT_SAMPLE",
                pid);
}

static bool read_state(struct scan_state *state, struct error *error)
{
    state->profile = load_live(state->ledger, state->stop->pid, error);
    if (state->profile == NULL || !remote_open(&state->remote, state->stop->pid, error))
        return false;

    const struct profile_process *process = &state->profile->processes[0];

    if (!maps_read(&state->maps, &state->remote, MAPS_SIZES, error) ||
        !tracker_read(&state->tracker, &state->remote, &state->maps, process, error) ||
        !blocks_read(&state->graph.nodes, &state->remote, &state->tracker, error))
        return false;
    if (state->graph.nodes.count > INT32_MAX)
        return fail(error, "process %d has more than the 2 billion blocks that a scan can take",
                    state->stop->pid);
    state->malloc_is_glibc =
        tracker_serves_glibc(&state->tracker) ||
        (process->allocator != NULL && strcmp(basename(process->allocator), "libc.so.6") == 0);
    heaps_find(&state->heaps, &state->remote, &state->maps, &state->graph.nodes, state->profile);
    window_open(&state->window, &state->remote, &state->maps);
    return true;
}

static bool copy_pointers(const struct stop *stop, void *context, struct error *error)
{
    struct scan_state *state = context;

    state->stop = stop;
    if (!check_threads(stop, error) || !read_state(state, error))
        return false;
    dead_stack_find(state);
    roots_find(state);
    chunks_walk(state);
    capture_all(state);
    /* Whatever could not be read would make blocks look lost. */
    return stop_still_holds(stop) ||
           fail(error, "process %d was killed during the scan", stop->pid);
}

static void judge(const struct graph *graph, struct verdicts *verdicts)
{
    uint8_t *judged = graph_judge(graph);
    uint32_t *places = memory_allocate(LEDGER_MAX_SITES, sizeof *places); /* an index plus one */
    size_t capacity = 0;

    for (size_t i = 0; i < graph->nodes.count; i++) {
        const struct blocks_item *block = &graph->nodes.items[i];

        if (block->site == 0 || judged[i] == GRAPH_REACHABLE)
            continue;
        if (places[block->site] == 0) {
            ARRAY_APPEND(verdicts->items, verdicts->count, capacity,
                         (struct verdict){.site = block->site});
            places[block->site] = (uint32_t)verdicts->count;
        }

        struct verdict *verdict = &verdicts->items[places[block->site] - 1];

        amount_add(judged[i] == GRAPH_LOST ? &verdict->lost : &verdict->indirect,
                   (struct profile_amount){block->size, 1});
    }
    free(places);
    free(judged);
}

static void free_state(struct scan_state *state)
{
    remote_close(&state->remote);
    maps_free(&state->maps);
    tracker_free(&state->tracker);
    heaps_free(&state->heaps);
    window_close(&state->window);
    graph_free(&state->graph);
    blocks_free(&state->unseen);
    spans_free(&state->dead_stack);
    spans_free(&state->roots);
}

/* Holds the process while its ledger is read and its pointers are copied, then judges them. Returns
 * what the ledger held at that instant, and fills in `verdicts`; or returns NULL. */
static struct profile *scan_process(int pid, int ledger, struct scan_exit exiting,
                                    struct verdicts *verdicts, struct error *error)
{
    struct scan_state state = {.ledger = ledger,
                               .exiting = exiting,
                               .remote = {.folder = -1, .memory = -1, .pagemap = -1}};
    uint64_t patience_ns = (uint64_t)PATIENCE_SECONDS * NS_PER_SECOND, pause_ns;

    *verdicts = (struct verdicts){0};
    if (check_exact(pid, ledger, error) &&
        stop_visit(pid, patience_ns, copy_pointers, &state, &pause_ns, error)) {
        judge(&state.graph, verdicts);
        spans_tidy(&state.window.unreadable);
        verdicts->scan = (struct profile_scan){
            .done = true,
            .pause_ns = pause_ns,
            .unreadable_bytes = spans_bytes(&state.window.unreadable),
            .unknown_layout = state.heaps.unknown_layout,
        };
    } else {
        profile_free(state.profile);
        state.profile = NULL;
    }
    free_state(&state);
    return state.profile;
}

struct profile *scan_running(const struct process *process, struct error *error)
{
    struct profile *profile = NULL;
    struct verdicts verdicts;

    if (process_check_ledger(process, error))
        profile =
            scan_process(process->pid, process->ledger, (struct scan_exit){0}, &verdicts, error);
    if (profile != NULL) {
        verdicts_apply(&verdicts, profile);
        verdicts_free(&verdicts);
    }
    return profile;
}

bool scan_exiting(const char *path, const struct ledger_name *name, struct scan_exit exiting,
                  struct error *error)
{
    int ledger = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    struct verdicts verdicts = {0};
    struct profile *profile = NULL;

    if (ledger < 0)
        return fail(error, "%s", strerror(errno));
    /* As after unshare: our ids are then not those of the process, or of /proc. */
    if (name->pid_namespace != procfs_own_namespace())
        error_set(error, "its children are in another pid namespace, or it has no /proc");
    else
        profile = scan_process((int)name->pid, ledger, exiting, &verdicts, error);
    if (profile == NULL)
        verdicts.scan.problem = error->message;
    profile_free(profile);

    bool is_kept = verdicts_append(&verdicts, ledger) || fail(error, "%s", strerror(errno));

    verdicts_free(&verdicts);
    close(ledger);
    return is_kept;
}
