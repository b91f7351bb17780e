#include "analysis/notes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/leaks.h"
#include "analysis/statistics.h"
#include "base/memory.h"
#include "profile/amount.h"
#include "profile/module_hash.h"
#include "query/identity.h"
#include "query/sampling_error.h"

static const struct flag_note {
    enum ledger_flag flag;
    const char *code, *text;
} flag_notes[] = {
    {LEDGER_BLIND_MALLOC, "blind_malloc",
     "malloc is defined ahead of libnmt.so, in the executable or an earlier preload; what it "
     "allocates is not seen"},
    {LEDGER_BLIND_JEMALLOC, "blind_jemalloc",
     "jemalloc is present but took no hooks; what mallocx and its family allocate is not seen"},
    {LEDGER_CONFINED, "seccomp",
     "a seccomp filter was installed; from then on the ledger could not grow, so later stacks may "
     "be missing"},
    {LEDGER_FORKED, "forked",
     "began at a fork; blocks and mappings inherited from the parent are not counted"},
    {LEDGER_LOST_INHERITED_REGIONS, "lost_inherited_mappings",
     "was forked while a mapping changed, so the map lacks the mappings that it inherited"},
    {LEDGER_PERF_MAP_REFUSED, "perf_map_refused",
     "its /tmp/perf-PID.map was not used; that must be a readable regular file of the process's "
     "user, last written while it ran, and of at most 512 MiB"},
    {LEDGER_SUMMARY, "summary_level",
     "NMT_LEVEL=summary keeps no stacks, so figures are by category and not by call site"},
};

/* Each text is followed by the count. */
static const struct event_note {
    enum ledger_event event;
    const char *code, *text;
} event_notes[] = {
    {LEDGER_UNSEEN_FREES, "unseen_frees",
     "some frees bypass the tracker, so live figures may be too high; blocks found freed only when "
     "their address was used again"},
    {LEDGER_NESTED_ALLOCATIONS, "nested_allocations",
     "blocks in no figure, because a signal handler or the allocator itself asked for them in the "
     "middle of another call"},
    {LEDGER_SPILLED_UPDATES, "spilled_updates",
     "there was no room for more counters, so figures at the peak are incomplete; allocations and "
     "frees counted without one"},
    {LEDGER_UNTRACKED_CHILDREN, "untracked_children",
     "child processes that are in no figure, because tracking was lost at their exec (a static "
     "program, or no LD_PRELOAD) or they could not create a ledger (no space, descriptor or "
     "permission, a chroot, a seccomp filter)"},
    {LEDGER_DROPPED_NAMES, "dropped_names",
     "a library that is deleted may lack names; exported names that did not fit in the ledger"},
    {LEDGER_DROPPED_REGIONS, "dropped_mappings",
     "the tracker ran out of memory or ledger space; mappings, or parts of one, that are in no "
     "figure"},
    {LEDGER_DROPPED_TAGS, "dropped_tags",
     "some memory is not in its tag's category; pushes that had no effect, because there were too "
     "many names or they were nested too deep"},
    {LEDGER_DROPPED_ARENA_BLOCKS, "dropped_arena_blocks",
     "the tracker ran out of memory; blocks that are missing from what arenas have in use"},
};

/* The processes that one note is about. */
struct concerned {
    const struct profile_process *first;
    size_t count;
};

static void concern(struct concerned *concerned, const struct profile_process *process)
{
    if (concerned->count++ == 0)
        concerned->first = process;
}

static bool hides_growth(const char *code)
{
    static const char *const codes[] = {
        "blind_malloc", "blind_jemalloc", "lost_at_exec",
        "no_room",      "dropped_blocks", "untracked_children",
    };

    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++) {
        if (strcmp(code, codes[i]) == 0)
            return true;
    }
    return false;
}

/* Takes the text over. */
static void add(struct notes *notes, const char *code, char *text)
{
    notes->items =
        memory_grow(notes->items, &notes->capacity, notes->count + 1, sizeof *notes->items);
    notes->items[notes->count].code = code;
    notes->items[notes->count].hides_growth = hides_growth(code);
    notes->items[notes->count++].text = text;
}

static void add_about(struct notes *notes, const char *code, struct concerned concerned,
                      const char *text)
{
    if (concerned.count == 1) {
        add(notes, code, memory_format("process %" PRIu32 ": %s", concerned.first->pid, text));
    } else if (concerned.count > 1) {
        add(notes, code,
            memory_format("process %" PRIu32 " and %zu more: %s", concerned.first->pid,
                          concerned.count - 1, text));
    }
}

static void note_flags(struct notes *notes, const struct profile *profile)
{
    for (size_t i = 0; i < sizeof flag_notes / sizeof *flag_notes; i++) {
        struct concerned concerned = {0};

        for (size_t j = 0; j < profile->process_count; j++) {
            if ((profile->processes[j].flags & flag_notes[i].flag) != 0)
                concern(&concerned, &profile->processes[j]);
        }
        add_about(notes, flag_notes[i].code, concerned, flag_notes[i].text);
    }
}

static void note_lost_at_exec(struct notes *notes, const struct profile *profile)
{
    struct concerned concerned = {0};

    for (size_t i = 0; i < profile->process_count; i++) {
        if (profile->processes[i].state == PROFILE_LOST_AT_EXEC)
            concern(&concerned, &profile->processes[i]);
    }
    if (concerned.count == 0)
        return;

    const char *program = concerned.first->exec_program;
    char *text = memory_format(
        "tracking was lost at the exec of %s%s; nothing after it is in this report (a static or "
        "setuid program, or one started without LD_PRELOAD, cannot be tracked)",
        program != NULL ? program : "another program", concerned.count > 1 ? " and others" : "");

    add_about(notes, "lost_at_exec", concerned, text);
    free(text);
}

static void note_events(struct notes *notes, const struct profile *profile)
{
    uint64_t untracked = statistics_event(profile, LEDGER_UNTRACKED_BLOCKS);

    if (untracked > 0) {
        add(notes, "dropped_blocks",
            memory_format("the tracker ran out of memory; blocks dropped from every figure: "
                          "%" PRIu64 ", of %" PRIu64 " bytes in all",
                          untracked, statistics_event(profile, LEDGER_UNTRACKED_BYTES)));
    }
    for (size_t i = 0; i < sizeof event_notes / sizeof *event_notes; i++) {
        uint64_t count = statistics_event(profile, event_notes[i].event);

        if (count > 0)
            add(notes, event_notes[i].code,
                memory_format("%s: %" PRIu64, event_notes[i].text, count));
    }
}

static void note_limit(struct notes *notes, const struct profile *profile)
{
    struct concerned concerned = {0};

    for (size_t i = 0; i < profile->process_count; i++) {
        if (profile->processes[i].events[LEDGER_REFUSED_AT_LIMIT] > 0)
            concern(&concerned, &profile->processes[i]);
    }
    if (concerned.count == 0)
        return;

    const char *limit = concerned.first->limit;
    char *text = memory_format("allocations that NMT_LIMIT made fail, first at %s: %" PRIu64,
                               limit != NULL ? limit : "a limit that was not recorded",
                               statistics_event(profile, LEDGER_REFUSED_AT_LIMIT));

    add_about(notes, "refused_at_limit", concerned, text);
    free(text);
}

static void note_unsettled(struct notes *notes, const struct profile *profile)
{
    struct concerned concerned = {0};

    for (size_t i = 0; i < profile->process_count; i++) {
        if (profile->processes[i].regions_unsettled)
            concern(&concerned, &profile->processes[i]);
    }
    add_about(notes, "changing_mappings", concerned,
              "was in the middle of changing its mappings; those that it was changing may be "
              "missing, or shown as they were before");
}

static void note_no_room(struct notes *notes, const struct profile *profile)
{
    uint64_t blocks = 0;

    for (size_t i = 0; i < profile->site_count; i++) {
        if (profile->sites[i].end == LEDGER_END_NO_ROOM)
            blocks += profile->sites[i].figures.allocated.blocks;
    }
    if (blocks > 0) {
        add(notes, "no_room",
            memory_format("the tracker ran out of memory or ledger space; allocations whose stack "
                          "was dropped, and which are counted under [no stack]: %" PRIu64,
                          blocks));
    }
}

static int compare_texts(const void *left, const void *right)
{
    const struct note *a = left, *b = right;

    return strcmp(a->text, b->text);
}

static void note_modules(struct notes *notes, const struct view *view)
{
    size_t first = notes->count;

    for (size_t i = 0; i < view->stacks->module_count; i++) {
        if (view->problems[i] != NULL) {
            add(notes, "unnamed_frames",
                memory_format("%s %s", view->stacks->modules[i].path, view->problems[i]));
        }
    }
    if (notes->count > first)
        qsort(notes->items + first, notes->count - first, sizeof *notes->items, compare_texts);
}

static void note_gaps(struct notes *notes, const struct profile *profile)
{
    if (estimate_rate_of(profile) != 0) {
        add(notes, "sampled", sampling_error_describe(profile));
        if (profile->total.allocated.blocks == 0)
            add(notes, "no_samples", sampling_error_describe_empty(profile));
    } else if (profile->total.allocated.blocks == 0 && profile->other_site_count == 0) {
        add(notes, "nothing_tracked",
            memory_format("nothing was tracked: the program allocated nothing, or not through the "
                          "malloc family"));
    }
    note_flags(notes, profile);
    note_lost_at_exec(notes, profile);
    note_no_room(notes, profile);
    note_events(notes, profile);
    note_limit(notes, profile);
    note_unsettled(notes, profile);
}

static void note_base(struct notes *notes, const struct view *view)
{
    uint32_t before = identity_depth_of(view->base), now = identity_depth_of(view->profile);
    size_t first = notes->count;

    note_gaps(notes, view->base);
    for (size_t i = first; i < notes->count; i++) {
        char *text = notes->items[i].text;

        notes->items[i].text = memory_format("in the baseline, %s", text);
        free(text);
    }
    if (before != now && view->has_stacks) {
        add(notes, "different_depths",
            memory_format("the baseline has a depth of %" PRIu32 " and the target of %" PRIu32
                          "; stacks are compared by their innermost %" PRIu32 " frames",
                          before, now, identity_common_depth(view->base, view->profile)));
    }
}

/* Whether the profile has another build of the module, and not this one. */
static bool has_other_build(const struct profile *profile, const struct profile_module *module)
{
    const char *name = basename(module->path);
    bool found = false;

    for (size_t i = 0; i < profile->module_count; i++) {
        if (strcmp(basename(profile->modules[i].path), name) != 0)
            continue;
        if (hash_module(&profile->modules[i], name) == hash_module(module, name))
            return false;
        found = true;
    }
    return found;
}

static void note_rebuilt(struct notes *notes, const struct view *view)
{
    for (size_t i = 0; i < view->stacks->module_count; i++) {
        const struct profile_module *module = &view->stacks->modules[i];

        if (module->problem == NULL)
            continue;

        bool is_new = has_other_build(view->base, module);

        if (is_new || has_other_build(view->profile, module)) {
            add(notes, "different_builds",
                memory_format("%s of the %s has frames with no name, which match nothing in the "
                              "other side's build; their sites show as %s",
                              basename(module->path), is_new ? "target" : "baseline",
                              is_new ? "new" : "vanished"));
        }
    }
}

static void note_filter(struct notes *notes, const struct view *view)
{
    const struct profile_figures *all = &view->profile->total;
    uint64_t bytes = view->at_peak ? all->at_peak.bytes : all->live.bytes;

    add(notes, "filtered",
        memory_format(
            "every figure but the peak and RSS is of the stacks that match --filter; the others "
            "hold %" PRIu64 " bytes of the heap",
            bytes - view->total.live.bytes));
}

static void note_suppressions(struct notes *notes, const struct view *view)
{
    const struct suppressions *suppressions = &view->focus.suppressions;
    bool of_leaks = view->order == VIEW_BY_LOST;

    for (size_t i = 0; i < suppressions->count; i++) {
        const struct suppression *rule = &suppressions->rules[i];
        const struct view_suppressed *hidden = &view->suppressed[i];
        struct profile_amount amount =
            of_leaks ? amount_all_lost(&hidden->heap) : hidden->heap.live;

        if (hidden->stack_count == 0) {
            add(notes, "unused_suppression",
                memory_format("leak:%s (%s:%" PRIu32 ") hid nothing", rule->pattern, rule->file,
                              rule->line));
        } else {
            add(notes, "suppressed",
                memory_format("leak:%s (%s:%" PRIu32 ") hid %zu %s, with %" PRIu64
                              " %s bytes in %" PRIu64 " %s",
                              rule->pattern, rule->file, rule->line, hidden->stack_count,
                              hidden->stack_count == 1 ? "stack" : "stacks", amount.bytes,
                              of_leaks ? "lost" : "live heap", amount.blocks,
                              amount.blocks == 1 ? "block" : "blocks"));
        }
    }
}

static void note_scans(struct notes *notes, const struct profile *profile)
{
    struct concerned missed = {0}, partial = {0};

    for (size_t i = 0; i < profile->process_count; i++) {
        const struct profile_process *process = &profile->processes[i];

        if (leaks_why_unscanned(process) != NULL)
            concern(&missed, process);
        if (process->scan.unreadable_bytes > 0)
            concern(&partial, process);
    }
    if (missed.count > 0) {
        char *text = memory_format("not scanned for leaks: %s", leaks_why_unscanned(missed.first));

        add_about(notes, "not_scanned", missed, text);
        free(text);
    }
    add_about(notes, "unreadable_memory", partial,
              "some of its memory could not be read, and may point to blocks that seem lost");
}

struct notes notes_collect(const struct view *view)
{
    struct notes notes = {0};

    note_gaps(&notes, view->profile);
    if (view->base != NULL)
        note_base(&notes, view);
    if (view->base != NULL && view->has_stacks)
        note_rebuilt(&notes, view);
    if (view->focus.filter.count > 0)
        note_filter(&notes, view);
    if (view->order == VIEW_BY_LOST)
        note_scans(&notes, view->profile);
    note_suppressions(&notes, view);
    note_modules(&notes, view);
    return notes;
}

void notes_free(struct notes *notes)
{
    for (size_t i = 0; i < notes->count; i++)
        free(notes->items[i].text);
    free(notes->items);
}
