#include "analysis/threads_report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/threads_view.h"
#include "base/hash.h"
#include "base/memory.h"
#include "output/json/json.h"
#include "output/text/text.h"

/* Stacks are equal if they print alike. The cache has one address for each frame's text. */
struct stack_key {
    size_t end, hidden_count;
    const struct cached_frame *frames[THREAD_DUMP_MAX_DEPTH];
};

struct stack_entry {
    UT_hash_handle hh;
    struct threads_view_stack stack;
};

struct builder {
    const struct profile *profile;
    bool shows_inlined;
    struct symbolizer *symbolizer;
    struct focus_judge *judge;
    struct frame_cache *cache;
    struct stack_entry *stacks;
    bool *lacks_names; /* by module */
    struct arena arena;
};

static const struct cached_frame *frame_of(struct builder *builder, uint32_t location,
                                           uint32_t first_call)
{
    const struct cached_frame *whole = frame_cache_get(builder->cache, location);
    bool is_nameless = whole->calls[whole->call_count - 1].function == NULL;

    if (is_nameless && whole->module == NULL)
        return frame_cache_get(builder->cache, FRAME_CACHE_GENERATED);
    if (is_nameless)
        builder->lacks_names[whole->module - builder->profile->modules] = true;
    if (!builder->shows_inlined)
        first_call = (uint32_t)whole->call_count - 1;
    return first_call == 0 ? whole
                           : frame_cache_get_part(builder->cache, location, first_call, false);
}

/* Returns the number of frames. */
static size_t fill_key(struct builder *builder, const struct thread_dump_task *task,
                       struct stack_key *key)
{
    const struct profile_site site = {task->locations, .location_count = task->location_count};
    const struct cached_frame *marker = frame_cache_get(builder->cache, FRAME_CACHE_GENERATED);
    struct focus_start start = focus_start_of(builder->judge, &site);
    size_t count = 0;

    key->end = task->end;
    key->hidden_count = builder->shows_inlined ? start.call : 0;
    for (uint32_t i = 0; i < start.location; i++) {
        key->hidden_count += builder->shows_inlined
                                 ? frame_cache_get(builder->cache, task->locations[i])->call_count
                                 : 1;
    }
    for (uint32_t i = start.location; i < task->location_count; i++) {
        const struct cached_frame *frame =
            frame_of(builder, task->locations[i], i == start.location ? start.call : 0);

        if (frame != marker || count == 0 || key->frames[count - 1] != marker)
            key->frames[count++] = frame;
    }
    return count;
}

static unsigned hash_of(const struct stack_key *key, size_t count)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < count; i++)
        hash = hash_number(hash, (uintptr_t)key->frames[i]);
    return (unsigned)hash;
}

static const struct threads_view_stack *stack_of(struct builder *builder,
                                                 const struct thread_dump_task *task)
{
    if (task->location_count == 0)
        return NULL;

    struct stack_key key;
    size_t count = fill_key(builder, task, &key);
    unsigned size = (unsigned)((char *)&key.frames[count] - (char *)&key);
    unsigned hash = hash_of(&key, count);
    struct stack_entry *entry;

    HASH_FIND_BYHASHVALUE(hh, builder->stacks, &key, size, hash, entry);
    if (entry == NULL) {
        const struct stack_key *kept = arena_copy(&builder->arena, &key, size);

        entry = arena_allocate(&builder->arena, sizeof *entry);
        entry->stack = (struct threads_view_stack){HASH_COUNT(builder->stacks) + 1, task->end,
                                                   key.hidden_count, count, kept->frames};
        HASH_ADD_KEYPTR_BYHASHVALUE(hh, builder->stacks, kept, size, hash, entry);
    }
    return &entry->stack;
}

static struct threads_view_row *make_rows(struct builder *builder,
                                          const struct thread_dump_task *tasks, size_t count)
{
    struct threads_view_row *rows = arena_allocate(&builder->arena, count * sizeof *rows);

    for (size_t i = 0; i < count; i++)
        rows[i] = (struct threads_view_row){&tasks[i], .stack = stack_of(builder, &tasks[i])};
    return rows;
}

static void place_fibers(struct threads_view *view, struct threads_view_row *fibers)
{
    const struct thread_dump *dump = view->dump;
    size_t next = 0;

    while (next < dump->fiber_count && dump->fibers[next].tid == 0)
        next++;
    view->strays = fibers;
    view->stray_count = next;
    for (size_t i = 0; i < dump->thread_count; i++) {
        view->threads[i].fibers = fibers + next;
        for (; next < dump->fiber_count && dump->fibers[next].tid == dump->threads[i].tid; next++)
            view->threads[i].fiber_count++;
    }
}

static void add_note(struct notes *notes, const char *code, char *text)
{
    notes->items =
        memory_grow(notes->items, &notes->capacity, notes->count + 1, sizeof *notes->items);
    notes->items[notes->count] = (struct note){.code = code};
    notes->items[notes->count++].text = text;
}

static void add_notes(const struct builder *builder, struct threads_view *view)
{
    if (view->dump->fibers_problem != NULL)
        add_note(&view->notes, "fibers_missing",
                 memory_format("fibers may be missing: %s", view->dump->fibers_problem));
    if (view->dump->is_perf_map_refused)
        add_note(&view->notes, "perf_map_refused",
                 memory_format("/tmp/perf-%" PRIu32
                               ".map was not used: it is unreadable, too large, "
                               "another user's, or older than the process",
                               builder->profile->processes[0].pid));
    for (uint32_t i = 0; i < builder->profile->module_count; i++) {
        const char *problem =
            builder->lacks_names[i] ? symbolize_problem(builder->symbolizer, i) : NULL;

        if (problem != NULL)
            add_note(&view->notes, "unnamed_frames",
                     memory_format("%s %s", builder->profile->modules[i].path, problem));
    }
}

void threads_report_write(FILE *out, const struct thread_dump *dump,
                          const struct report_options *options, bool shows_inlined)
{
    bool is_json = options->format == REPORT_JSON;
    struct builder builder = {dump->profile, shows_inlined,
                              .symbolizer = symbolize_open(dump->profile)};
    struct threads_view view = {.dump = dump};

    builder.judge = focus_open(&options->focus, dump->profile, builder.symbolizer);
    builder.cache = frame_cache_open(dump->profile, builder.symbolizer,
                                     is_json ? json_report_format_frame : text_format_frame, false);
    builder.lacks_names = arena_allocate(&builder.arena, dump->profile->module_count);
    view.threads = make_rows(&builder, dump->threads, dump->thread_count);
    place_fibers(&view, make_rows(&builder, dump->fibers, dump->fiber_count));
    add_notes(&builder, &view);
    if (is_json)
        threads_json_write(out, &view);
    else
        threads_text_write(out, &view);
    notes_free(&view.notes);
    HASH_CLEAR(hh, builder.stacks);
    arena_free(&builder.arena);
    frame_cache_close(builder.cache);
    focus_close(builder.judge);
    symbolize_close(builder.symbolizer);
}
