#include "inspect/threads/languages.h"

#include "base/array.h"
#include "inspect/threads/exports.h"
#include "proc/procfs.h"
#include "profile/weave.h"
#include "runtimes/runtime.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MAX_LOOK = 16 << 20, PAGE_BUCKETS = 4093 };

struct copied_page {
    uint64_t start;
    const char *bytes;
    struct copied_page *next; /* in its bucket */
};

struct language {
    struct runtime_host host;
    struct languages *all;
    const struct runtime *runtime; /* NULL unless it can be read */
    void *state;                   /* NULL if the process has no such runtime */
    uint64_t marker;
    uint32_t module;
    struct exports exports; /* only while it is opened */
    struct intern frames;   /* those that have been named */
    uint32_t *locations;    /* by their number */
    size_t location_count, location_capacity;
    struct runtime_line line;
};

struct languages {
    const struct elf_images *images;
    struct profile *profile;
    bool has_own_ids; /* the process is in another pid namespace */
    struct exports program;
    struct language items[LEDGER_LANGUAGE_COUNT];
    struct weave_loops loops;

    /* A runtime may go through its list of threads for each, so no page is read twice. */
    struct peek *peek;
    struct copied_page *pages[PAGE_BUCKETS];
    struct arena arena;
    struct arena views; /* of what lies on several pages */
};

static const char *copy_page(struct languages *all, uint64_t start)
{
    struct copied_page **bucket = &all->pages[start / ARCH_SMALLEST_PAGE % PAGE_BUCKETS];

    for (const struct copied_page *page = *bucket; page != NULL; page = page->next) {
        if (page->start == start)
            return page->bytes;
    }

    char *bytes = arena_allocate(&all->arena, ARCH_SMALLEST_PAGE);
    struct copied_page page = {
        start, peek_read(all->peek, start, bytes, ARCH_SMALLEST_PAGE) ? bytes : NULL, *bucket};

    *bucket = arena_copy(&all->arena, &page, sizeof page);
    return page.bytes;
}

static const char *look(const struct runtime_host *host, uintptr_t address, size_t size)
{
    struct languages *all = ((const struct language *)host)->all;
    uint64_t start = address - address % ARCH_SMALLEST_PAGE;

    if (size > MAX_LOOK)
        return NULL;
    if (address - start + size > ARCH_SMALLEST_PAGE) {
        char *view = arena_allocate(&all->views, size);

        return peek_read(all->peek, address, view, size) ? view : NULL;
    }

    const char *page = copy_page(all, start);

    return page == NULL ? NULL : page + (address - start);
}

/* An executable may hold the copy of a library's variable that is really used. */
static uintptr_t find_symbol(const struct runtime_host *host, const char *name)
{
    const struct language *language = (const struct language *)host;
    struct languages *all = language->all;
    uint64_t copy = exports_find(&all->program, all->peek, name, STT_OBJECT);

    return copy != 0 ? copy : exports_find(&language->exports, all->peek, name, STT_NOTYPE);
}

static void open_runtime(struct languages *all, const struct runtime *runtime,
                         const struct exports *exports)
{
    struct language *language = &all->items[runtime->language];
    const struct elf_image *image = exports->image;
    struct ledger_loop parts[2] = {0};

    if (language->state != NULL ||
        (language->marker = exports_find(exports, all->peek, runtime->marker, STT_FUNC)) == 0)
        return;
    language->host = (struct runtime_host){.look = look,
                                           .symbol = find_symbol,
                                           .machine = arch.elf_machine,
                                           .return_bits = arch_plain_return(UINT64_MAX)};
    language->all = all;
    language->module = image->module;
    language->exports = *exports;
    if (runtime->is_ready != NULL && !runtime->is_ready(&language->host))
        return;
    language->state = memory_allocate(1, runtime->state_size);

    enum ledger_runtime_state state = runtime->open(language->state, &language->host);

    all->profile->modules[image->module].flags |= profile_runtime_flag(runtime->language, state);
    if (state != LEDGER_RUNTIME_READ)
        return;
    language->runtime = runtime;
    if (runtime->marker_is_loop)
        exports_find_parts(exports, all->peek, language->marker, parts);
    weave_add_loops(&all->loops, image->module, image->bias, parts);
}

static void forget_memory(struct languages *all)
{
    memset((void *)all->pages, 0, sizeof all->pages);
    arena_free(&all->arena);
    arena_free(&all->views);
    all->peek = NULL;
}

struct languages *languages_open(const struct remote *remote, const struct maps *maps,
                                 const struct elf_images *images, struct profile *profile)
{
    struct languages *all = memory_allocate(1, sizeof *all);
    struct peek peek;

    peek_open(&peek, remote, maps);
    all->images = images;
    all->profile = profile;
    all->has_own_ids = profile->processes->pid_namespace != procfs_own_namespace();
    all->peek = &peek;
    for (size_t i = 0; i < images->count; i++) {
        if (profile->modules[images->items[i].module].flags & LEDGER_MODULE_EXECUTABLE)
            all->program = exports_open(&peek, &images->items[i]);
    }
    for (size_t i = 0; i < images->count; i++) {
        struct exports exports = exports_open(&peek, &images->items[i]);

        for (size_t language = 0; language < LEDGER_LANGUAGE_COUNT; language++) {
            if (runtime_table[language] != NULL)
                open_runtime(all, runtime_table[language], &exports);
        }
    }
    forget_memory(all);
    peek_close(&peek);
    return all;
}

void languages_close(struct languages *languages)
{
    for (size_t i = 0; i < LEDGER_LANGUAGE_COUNT; i++) {
        intern_free(&languages->items[i].frames);
        free(languages->items[i].locations);
        free(languages->items[i].state);
    }
    forget_memory(languages);
    free(languages->loops.items);
    free(languages);
}

/* PROFILE_NONE if it cannot be named. */
static uint32_t describe(struct language *language, const struct runtime_frame *frame)
{
    struct profile *profile = language->all->profile;
    const struct runtime *runtime = language->runtime;
    struct runtime_line *line = &language->line;

    line->address = line->line = 0;
    line->function[0] = line->file[0] = '\0';
    if (!runtime->describe(language->state, &language->host, frame, line))
        return PROFILE_NONE;
    if (line->address == 0)
        return profile_add_line(profile, runtime->language,
                                (struct profile_frame){line->function, line->file, line->line,
                                                       .inlined = frame->is_inlined});

    const struct elf_image *image = elf_images_find(language->all->images, line->address - 1);

    if (image == NULL)
        return PROFILE_NONE;
    return profile_add_location(
        profile, &(struct profile_location){image->module, false, line->address - image->bias,
                                            line->address, .language = runtime->language});
}

/* Threads mostly share their frames. */
static uint32_t location_of(struct language *language, const struct runtime_frame *frame)
{
    const uint64_t key[] = {frame->function, frame->version,
                            (uint64_t)frame->position << 1 | frame->is_inlined};
    uint32_t number = intern_add(&language->frames, key, sizeof key);

    if (number == language->location_count)
        ARRAY_APPEND(language->locations, language->location_count, language->location_capacity,
                     describe(language, frame));
    return language->locations[number];
}

static enum ledger_chain_end read_chain(struct language *language, struct runtime_thread thread,
                                        struct weave_chain *chain)
{
    const struct elf_image *image = elf_images_find(language->all->images, language->marker);
    struct runtime_stack stack;

    if (image == NULL || image->module != language->module)
        return LEDGER_NO_CHAIN; /* it has just been unloaded */
    stack.count = chain->count = 0;

    enum ledger_chain_end end =
        language->runtime->walk(language->state, &language->host, thread, &stack);

    for (const struct runtime_frame *frame = stack.frames; chain->count < stack.count; frame++) {
        uint32_t location = frame->function == 0 ? PROFILE_NONE : location_of(language, frame);

        if (frame->function != 0 && location == PROFILE_NONE)
            return LEDGER_CHAIN_UNKNOWN_FRAME;
        chain->frames[chain->count++] = (struct weave_frame){location, frame->is_entry};
    }
    return end;
}

/* A thread may be held in a call of the loop that has no frame yet, or none any more. This is how
 * many native frames then come before the first call that has. */
static uint32_t count_frameless(const struct languages *all, const struct weave_chain *chain,
                                const struct thread_dump_task *thread)
{
    size_t entries = 0;
    uint32_t count = thread->location_count;

    for (size_t i = 0; i < chain->count; i++)
        entries += chain->frames[i].is_entry;
    if (thread->chain_end != LEDGER_CHAIN_COMPLETE || entries == 0)
        return 0;
    for (; count > 0 && entries > 0; count--)
        entries -= weave_is_in_loop(&all->loops, all->profile, thread->locations[count - 1]);
    return count;
}

static void weave(const struct languages *all, const struct weave_chain *chain,
                  struct thread_dump_task *thread)
{
    uint32_t locations[THREAD_DUMP_MAX_DEPTH + LEDGER_MAX_CHAIN];
    uint32_t count = count_frameless(all, chain, thread);

    memcpy(locations, thread->locations, thread->location_count * sizeof *locations);
    count += weave_stack(&all->loops, all->profile, chain, locations + count,
                         thread->location_count - count);
    if (count > THREAD_DUMP_MAX_DEPTH)
        thread->end = LEDGER_END_DEPTH;
    thread->location_count = MIN(count, THREAD_DUMP_MAX_DEPTH);
    thread->locations =
        arena_copy(&all->profile->arena, locations, thread->location_count * sizeof *locations);
}

void languages_add_frames(struct languages *languages, struct peek *peek, uint64_t thread_pointer,
                          struct thread_dump_task *thread)
{
    struct ledger_name identity = {.pid = (uint32_t)thread->tid};
    struct weave_chain chain;

    languages->peek = peek;
    for (size_t i = 0; i < LEDGER_LANGUAGE_COUNT && thread->chain_end == LEDGER_NO_CHAIN; i++) {
        if (languages->items[i].runtime == NULL)
            continue;
        if (languages->has_own_ids)
            procfs_identify(thread->tid, &identity);
        thread->chain_end = read_chain(
            &languages->items[i], (struct runtime_thread){thread_pointer, identity.pid}, &chain);
        if (thread->chain_end != LEDGER_NO_CHAIN)
            weave(languages, &chain, thread);
    }
    arena_free(&languages->views);
}
