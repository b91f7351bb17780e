#include "track/chains.h"

#include "sys/cpu.h"
#include "sys/table.h"
#include "track/ledger_writer.h"
#include "track/modules.h"
#include "track/runtimes.h"
#include "unwind/hints.h"

struct known_line {
    struct runtime_frame frame;
    uint32_t id;
};

struct chain_memory {
    struct hints lines;
    /* The last chain from the outside in, since the next one mostly begins as it did. */
    size_t count;
    enum ledger_chain_end end;
    const struct loaded_runtime *loaded;
    chain_id last; /* what `stack` came to, if its walk was complete; else 0 */
    struct runtime_stack stack;
    struct {
        struct runtime_frame frame;
        chain_id id;
    } links[LEDGER_MAX_CHAIN];
    struct runtime_line line;
};

static const struct hints_shape shape = {
    .slot_size = sizeof(struct known_line), .first_bits = 6, .most_bits = 14, .misses_per_slot = 1};

/* Recursion can make a new chain for each allocation. So as the links run out, a new chain keeps
 * fewer frames, and code that first runs later still gets its line. */
static const struct ration {
    size_t frames;
    uint32_t links; /* until there are so many */
} rations[] = {{LEDGER_MAX_CHAIN, LEDGER_MAX_LINKS / 4 * 3},
               {12, LEDGER_MAX_LINKS / 8 * 7},
               {4, LEDGER_MAX_LINKS - LEDGER_FIRST_LINK}};

static struct {
    struct table lines; /* by the hash of what they say, so that code made anew adds none */
    struct table links; /* by caller, line and mark */
    _Atomic uint32_t last_line, link_count;
} chains;

void chains_start(void)
{
    memset(&chains, 0, sizeof chains);
}

void chains_forget(struct chain_memory *memory)
{
    if (memory != NULL) {
        memory->count = 0;
        memory->last = 0;
        hints_clear(&memory->lines, &shape);
        memset(memory->line.memo, 0, sizeof memory->line.memo);
    }
}

static bool is_same_line(const struct ledger_line *record, const struct ledger_line *head,
                         const struct runtime_line *line)
{
    return record->line == head->line && record->address == head->address &&
           record->module == head->module && record->language == head->language &&
           record->is_inlined == head->is_inlined && strcmp(record->text, line->function) == 0 &&
           strcmp(record->text + strlen(line->function) + 1, line->file) == 0;
}

/* 0 if it is new and does not fit. */
static uint32_t intern_line(const struct ledger_line *head, const struct runtime_line *line)
{
    size_t function = strlen(line->function) + 1, file = strlen(line->file) + 1;
    uint64_t key = hash_bytes(hash_mix(head->address, head->line), line->function, function);
    struct ledger_line *record;

    /* Another line with the same hash moves this one on to the next key. */
    for (key = hash_bytes(key, line->file, file) | 1;
         (record = (struct ledger_line *)table_get(&chains.lines, key)) != NULL; key += 2) {
        if (is_same_line(record, head, line))
            return record->id;
    }
    if (load_relaxed(&chains.last_line) + 1 >= LEDGER_MAX_LINES ||
        (record = ledger_writer_append(sizeof *record + function + file)) == NULL ||
        (record->id = ++chains.last_line) >= LEDGER_MAX_LINES)
        return 0;
    record->line = head->line;
    record->address = head->address;
    record->module = head->module;
    record->language = head->language;
    record->is_inlined = head->is_inlined;
    stpcpy(stpcpy(record->text, line->function) + 1, line->file);
    ledger_writer_publish(&record->record, LEDGER_LINE);
    table_put(&chains.lines, key, (uintptr_t)record);
    return record->id;
}

/* Returns LEDGER_NO_CHAIN if all is well. */
static NOINLINE enum ledger_chain_end
describe(struct chain_memory *memory, const struct runtime_frame *frame, char *path, uint32_t *id)
{
    const struct loaded_runtime *loaded = memory->loaded;
    struct runtime_line *line = &memory->line;
    object_id object = 0;

    line->address = line->line = 0;
    line->function[0] = line->file[0] = '\0';
    if (!loaded->runtime->describe(loaded->state, &loaded->host, frame, line) ||
        (line->address != 0 && objects_find(line->address - 1, &object) == OBJECTS_NONE))
        return LEDGER_CHAIN_UNKNOWN_FRAME;
    if (line->address != 0 && (object == 0 || !modules_record(object, line->address - 1, path)))
        return LEDGER_CHAIN_NO_ROOM;
    *id = intern_line(&(struct ledger_line){.line = line->line,
                                            .address = line->address,
                                            .module = object,
                                            .language = (uint8_t)loaded->runtime->language,
                                            .is_inlined = frame->is_inlined},
                      line);
    return *id == 0 ? LEDGER_CHAIN_NO_ROOM : LEDGER_NO_CHAIN;
}

static bool is_same_place(const struct runtime_frame *left, const struct runtime_frame *right)
{
    return left->function == right->function && left->version == right->version &&
           left->position == right->position && left->is_inlined == right->is_inlined;
}

/* Likewise. */
static enum ledger_chain_end find_line(struct chain_memory *memory,
                                       const struct runtime_frame *frame, char *path, uint32_t *id)
{
    struct known_line *known = (struct known_line *)memory->lines.slots +
                               hints_index(&memory->lines, frame->position, frame->function, 0);

    if (frame->function == 0 || is_same_place(&known->frame, frame)) {
        *id = frame->function == 0 ? 0 : known->id;
        return LEDGER_NO_CHAIN;
    }

    enum ledger_chain_end end = describe(memory, frame, path, id);

    if (end == LEDGER_NO_CHAIN)
        *known = (struct known_line){*frame, *id};
    hints_note_miss(&memory->lines, &shape);
    return end;
}

/* 0 if it is new and does not fit. */
static chain_id intern_link(chain_id caller, uint32_t line, bool is_entry, uint32_t most_links)
{
    uint64_t key = (uint64_t)caller << 32 | line << 1 | is_entry;
    chain_id id = (chain_id)table_get(&chains.links, key);

    if (likely(id != 0) || load_relaxed(&chains.link_count) >= most_links)
        return id;

    struct ledger_link *record = ledger_writer_append(sizeof *record);

    if (record == NULL || (id = LEDGER_FIRST_LINK + chains.link_count++) >= LEDGER_MAX_LINKS)
        return 0;
    record->id = id;
    record->caller = caller;
    record->line = line;
    record->is_entry = is_entry;
    ledger_writer_publish(&record->record, LEDGER_LINK);
    table_put(&chains.links, key, id);
    return id;
}

/* 0 if a link does not fit. A frame that cannot be named ends the chain, and those inside it begin
 * another. */
static chain_id intern_stack(struct chain_memory *memory, const struct loaded_runtime *loaded,
                             enum ledger_chain_end end, uint32_t most_links, char *path)
{
    const struct runtime_frame *frame = memory->stack.frames + memory->stack.count;
    size_t known = memory->end == end && memory->loaded == loaded ? memory->count : 0;
    chain_id id = end;
    size_t count = 0;

    for (; count < known && frame > memory->stack.frames &&
           is_same_place(frame - 1, &memory->links[count].frame) &&
           frame[-1].is_entry == memory->links[count].frame.is_entry;
         frame--)
        id = memory->links[count++].id;
    memory->end = end;
    memory->loaded = loaded;
    for (; frame > memory->stack.frames; frame--, count++) {
        uint32_t line;
        enum ledger_chain_end failure = find_line(memory, frame - 1, path, &line);

        id = failure != LEDGER_NO_CHAIN ? failure
                                        : intern_link(id, line, frame[-1].is_entry, most_links);
        if (id == 0)
            break;
        memory->links[count].frame = frame[-1];
        memory->links[count].id = id;
    }
    memory->count = count;
    return id;
}

static chain_id intern_what_fits(struct chain_memory *memory, const struct loaded_runtime *loaded,
                                 enum ledger_chain_end end, char *path)
{
    for (const struct ration *ration = rations; ration < rations + LENGTH(rations); ration++) {
        if (memory->stack.count > ration->frames) {
            memory->stack.count = ration->frames;
            end = LEDGER_CHAIN_NO_ROOM;
        }

        chain_id id = intern_stack(memory, loaded, end, ration->links, path);

        if (likely(id != 0))
            return id;
    }
    return LEDGER_CHAIN_NO_ROOM;
}

static NOINLINE struct chain_memory *make_memory(void)
{
    struct chain_memory *memory = pages_take(&pages_tables, sizeof *memory);

    return memory != NULL && hints_start(&memory->lines, &shape) ? memory : NULL;
}

static NOINLINE void note_run(struct loaded_runtime *loaded)
{
    bool (*call)(const struct runtime_host *) = runtimes_on_first_run[loaded->runtime->language];

    if (!atomic_exchange(&loaded->has_run, true) && call != NULL && !call(&loaded->host))
        store_release(&loaded->has_run, false);
}

static bool is_unchanged(const struct chain_memory *memory, const struct loaded_runtime *loaded)
{
    return memory->last != 0 && memory->loaded == loaded && load_relaxed(&loaded->has_run) &&
           loaded->runtime->is_unchanged != NULL &&
           loaded->runtime->is_unchanged(loaded->state, &loaded->host, &memory->stack);
}

chain_id chains_identify(struct chain_memory **memory, char *path)
{
    if (unlikely(*memory == NULL) && (*memory = make_memory()) == NULL)
        return LEDGER_CHAIN_NO_ROOM;
    for (struct loaded_runtime *loaded = runtimes; loaded < runtimes + LENGTH(runtimes); loaded++) {
        if (!runtimes_is_usable(loaded))
            continue;
        if (is_unchanged(*memory, loaded))
            return (*memory)->last;
        (*memory)->last = 0;
        (*memory)->stack.count = 0;

        enum ledger_chain_end end = loaded->runtime->walk(
            loaded->state, &loaded->host, (struct runtime_thread){cpu_thread_pointer(), 0},
            &(*memory)->stack);

        if (end == LEDGER_NO_CHAIN)
            continue;
        if (unlikely(!load_relaxed(&loaded->has_run)))
            note_run(loaded);

        chain_id id = intern_what_fits(*memory, loaded, end, path);

        (*memory)->last = end == LEDGER_CHAIN_COMPLETE ? id : 0;
        return id;
    }
    return LEDGER_NO_CHAIN;
}
