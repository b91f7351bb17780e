#include "files/ledger_reader.h"

#include "base/memory.h"
#include "files/ledger_chains.h"
#include "files/ledger_code.h"
#include "files/ledger_counts.h"
#include "files/ledger_regions.h"
#include "files/ledger_stacks.h"
#include "files/ledger_view.h"
#include "files/verdicts.h"
#include "profile/amount.h"
#include "profile/estimate.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct reader {
    const struct input *input;
    struct profile *profile;
    struct profile_process process;
    struct ledger_view view;
    struct ledger_counts counts;
    struct ledger_map map;
    struct ledger_code_list code;
    struct ledger_stacks stacks;
    struct ledger_chains chains;

    uint32_t tags[LEDGER_MAX_TAGS]; /* the profile's number for each id; 0 if it has no record */
    char *copy;                     /* of the record that is being decoded */
    size_t copy_capacity;
    uint32_t copy_offset, copy_size;
};

/* No record but one of counters or regions is longer, and none is copied further. */
enum { MAX_COPY = 1 << 20 };

static const void *copy_record(struct reader *reader, struct ledger_span *span)
{
    if (span->size > MAX_COPY)
        span->size = MAX_COPY;
    reader->copy_offset = span->offset;
    reader->copy_size = span->size;
    reader->copy = memory_grow(reader->copy, &reader->copy_capacity, span->size, 1);
    return memcpy(reader->copy, ledger_view_at(&reader->view, span->offset), span->size);
}

static bool decode_text(struct reader *reader, const void *copy)
{
    const struct ledger_text *text = copy;
    const char **fields[LEDGER_TEXT_COUNT] = {
        [LEDGER_TEXT_LIMIT] = &reader->process.limit,
        [LEDGER_TEXT_EXECUTABLE] = &reader->process.executable,
        [LEDGER_TEXT_COMMAND] = &reader->process.command,
        [LEDGER_TEXT_OUTPUT] = &reader->process.output,
        [LEDGER_TEXT_OUTPUT_SETTING] = &reader->process.output_setting,
        [LEDGER_TEXT_ALLOCATOR] = &reader->process.allocator,
        [LEDGER_TEXT_EXEC] = &reader->process.exec_program,
    };

    if (text->key >= LEDGER_TEXT_COUNT)
        return input_damaged(reader->input, "a text is of no known kind");
    *fields[text->key] = profile_string(reader->profile, text->text);
    return true;
}

static void decode_origin(struct reader *reader, const struct ledger_module *record,
                          uint32_t module)
{
    const char *origin = record->path + strlen(record->path) + 1;
    size_t room = reader->copy_size - (size_t)(origin - reader->copy);

    if (memchr(origin, '\0', room) != NULL && origin[0] != '\0')
        reader->profile->modules[module].origin = profile_string(reader->profile, origin);
}

static bool decode_module(struct reader *reader, const void *copy)
{
    const struct ledger_module *record = copy;
    const struct ledger_placement *earlier = ledger_stacks_placement(&reader->stacks, record->id);

    /* Two threads that meet a module at once both record it, and its origin comes in a repeat. */
    if (earlier != NULL && earlier->start == record->start && earlier->end == record->end &&
        earlier->bias == record->bias) {
        decode_origin(reader, record, earlier->module);
        return true;
    }
    if (record->id == 0 || record->id >= LEDGER_MAX_MODULES || earlier != NULL)
        return input_damaged(reader->input, "a module's id is out of range or repeated");
    if (record->build_id_size > LEDGER_MAX_BUILD_ID || record->start > record->end)
        return input_damaged(reader->input, "a module has an impossible build id or range");

    struct profile_module module = {.path = record->path,
                                    .build_id_size = record->build_id_size,
                                    .file_size = record->file_size,
                                    .file_mtime_ns = record->file_mtime_ns,
                                    .flags = record->flags};

    memcpy(module.build_id, record->build_id, record->build_id_size);
    uint32_t index = profile_add_module(reader->profile, &module);

    /* Of a library that was loaded more than once, the last place is the one still mapped. */
    reader->profile->modules[index].start = record->start;
    reader->profile->modules[index].end = record->end;
    ledger_stacks_place(
        &reader->stacks, record->id,
        (struct ledger_placement){record->start, record->end, record->bias, index, true});
    return true;
}

static bool decode_symbol(struct reader *reader, const void *copy)
{
    const struct ledger_symbol *symbol = copy;
    const struct ledger_placement *placement =
        ledger_stacks_placement(&reader->stacks, symbol->module);

    if (placement == NULL)
        return input_damaged(reader->input, "a symbol belongs to no module");
    profile_add_export(reader->profile, placement->module,
                       &(struct profile_export){symbol->offset, symbol->size, symbol->name});
    return true;
}

static bool decode_tag(struct reader *reader, const void *copy)
{
    const struct ledger_tag *record = copy;

    if (record->id == 0 || record->id >= LEDGER_MAX_TAGS)
        return input_damaged(reader->input, "a tag's id is out of range");

    struct profile_tag described = profile_tag_from(record->name, record->kind);
    uint32_t tag = profile_add_tag(reader->profile, &described);

    if (reader->tags[record->id] != 0 && reader->tags[record->id] != tag)
        return input_damaged(reader->input, "two tags have the same id");
    reader->tags[record->id] = tag;
    return true;
}

static bool decode_code(struct reader *reader, const void *copy)
{
    const struct ledger_code *record = copy;

    if (record->start >= record->end)
        return input_damaged(reader->input, "generated code has an impossible range");
    ledger_code_add_range(&reader->code, reader->copy_offset, record);
    return true;
}

static bool decode_runtime(struct reader *reader, const void *copy)
{
    return ledger_chains_add_runtime(&reader->chains, copy);
}

static bool decode_line(struct reader *reader, const void *copy)
{
    return ledger_chains_add_line(&reader->chains, copy, reader->copy_size);
}

static bool decode_link(struct reader *reader, const void *copy)
{
    return ledger_chains_add_link(&reader->chains, copy);
}

static bool decode_all(struct reader *reader, enum ledger_type type,
                       bool (*decode)(struct reader *reader, const void *copy))
{
    size_t text = ledger_view_least_size(type);
    bool ends_in_text = type != LEDGER_RUNTIME && type != LEDGER_LINK;

    for (size_t i = 0; i < reader->view.records.count; i++) {
        struct ledger_span span = reader->view.records.items[i];

        if (span.type != type)
            continue;

        const char *copy = copy_record(reader, &span);

        if (ends_in_text && memchr(copy + text, '\0', span.size - text) == NULL)
            return input_damaged(reader->input, "a text has no end");
        if (!decode(reader, copy))
            return false;
    }
    return true;
}

static bool keep_site(struct reader *reader, struct ledger_tally *tally,
                      const struct profile_site *site)
{
    if (site->kind == LEDGER_KIND_CAPTURE) {
        profile_add_stack(reader->profile,
                          &(struct profile_stack){0, tally->id, site->locations,
                                                  site->location_count, site->end});
        return true;
    }
    struct profile_figures figures = {0};

    if (!ledger_regions_have_kind(site->kind))
        figures = ledger_counts_figures(&reader->counts, tally);
    estimate_set_variances(&figures, site->kind == LEDGER_KIND_HEAP
                                         ? reader->process.sample_bytes
                                         : estimate_pool_rate_of(reader->profile, site));

    uint32_t index = profile_add_site(reader->profile, site, &figures);

    if (index == PROFILE_NONE)
        return input_damaged(reader->input, "its totals overflow");
    if (site->kind == LEDGER_KIND_HEAP)
        profile_set_ledger_site(reader->profile, tally->id, index);
    else
        tally->other_site = index;
    ledger_counts_add_cohorts(&reader->counts, tally, reader->profile, index);
    return true;
}

static bool decode_site(struct reader *reader, struct ledger_tally *tally)
{
    struct ledger_span span = tally->span;
    struct ledger_stack stack;
    struct profile_site site = {.locations = stack.locations, .kind = tally->kind};

    if (!ledger_regions_have_kind(site.kind) && site.kind != LEDGER_KIND_CAPTURE &&
        amount_is_zero(ledger_counts_figures(&reader->counts, tally).allocated))
        return true; /* such as the catch-all site, which is recorded before it is needed */

    const void *record = copy_record(reader, &span);
    enum ledger_chain_end chain_end;

    if (!ledger_stacks_decode(&reader->stacks, record, span.size, &stack) ||
        !ledger_chains_weave(&reader->chains, &stack, &chain_end))
        return false;
    if (stack.tag >= LEDGER_MAX_TAGS || (stack.tag != 0 && reader->tags[stack.tag] == 0) ||
        stack.end >= LEDGER_END_COUNT)
        return input_damaged(reader->input, "a site has an impossible tag or end");
    site.tag = reader->tags[stack.tag];
    site.end = (uint8_t)stack.end;
    site.chain_end = (uint8_t)chain_end;
    site.location_count = stack.location_count;
    /* Any object may be the one for which a pool needs more memory, so its stack tells nothing. */
    if (site.kind == LEDGER_KIND_MAPPING && profile_is_in_pool(reader->profile, &site) &&
        site.location_count > 0 && stack.locations[0] != PROFILE_NONE) {
        site = (struct profile_site){stack.locations, 1, site.tag, .kind = site.kind};
        stack.generated_count = 0;
    }
    if (stack.generated_count == 0)
        return keep_site(reader, tally, &site);
    ledger_code_add_site(&reader->code,
                         (struct ledger_code_site){tally, site, stack.locations, stack.generated,
                                                   stack.generated_count});
    return true;
}

static bool read_records(void *context)
{
    struct reader *reader = context;

    /* Regions and counters come first, so that they are read in as short a time as can be. */
    if (!ledger_regions_read(&reader->map) || !ledger_counts_read(&reader->counts))
        return false;
    ledger_view_sort(&reader->view);
    if (!decode_all(reader, LEDGER_TEXT, decode_text) ||
        !decode_all(reader, LEDGER_TAG, decode_tag) ||
        !decode_all(reader, LEDGER_MODULE, decode_module) ||
        !decode_all(reader, LEDGER_SYMBOL, decode_symbol) ||
        !decode_all(reader, LEDGER_CODE, decode_code) ||
        !decode_all(reader, LEDGER_RUNTIME, decode_runtime) ||
        !decode_all(reader, LEDGER_LINE, decode_line) ||
        !decode_all(reader, LEDGER_LINK, decode_link) ||
        !ledger_stacks_read_calls(&reader->stacks, &reader->view))
        return false;
    for (size_t i = 0; i < reader->counts.tally_count; i++) {
        if (!decode_site(reader, &reader->counts.tallies[i]))
            return false;
    }
    ledger_code_locate(&reader->code, reader->profile, &reader->process);
    for (size_t i = 0; i < reader->code.site_count; i++) {
        if (!keep_site(reader, reader->code.sites[i].tally, &reader->code.sites[i].site))
            return false;
    }
    reader->profile->peak = reader->counts.peak;
    estimate_widen_peak(&reader->profile->peak, reader->process.sample_bytes);
    reader->process.regions_unsettled = reader->map.unsettled;
    return ledger_regions_add(&reader->map, &reader->counts, reader->profile);
}

static bool read_header(const struct input *input, struct ledger_header *header)
{
    /* A newer version's header may be of any size. */
    if (!input_read(input, header, offsetof(struct ledger_header, first_record), 0) ||
        !input_check_version(input, "ledger", header->version, LEDGER_VERSION) ||
        !input_read(input, header, sizeof *header, 0))
        return false;
    /* The state is stored last, but a copy reads in any order. */
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (header->state == LEDGER_EXITED && !input_read(input, header, sizeof *header, 0))
        return false;
    if (header->first_record < sizeof *header || header->first_record % LEDGER_ALIGNMENT != 0 ||
        header->state > LEDGER_EXECUTING || header->depth < 1 || header->depth > LEDGER_MAX_DEPTH ||
        header->pid > INT_MAX || header->first_site > LEDGER_MAX_SITES ||
        header->sample_bytes > LEDGER_MAX_SAMPLE_BYTES)
        return input_damaged(input, "its header holds an impossible value");
    return ledger_view_check_used(input, header->used, header->first_record);
}

static enum profile_state state_of(const struct ledger_header *header, bool live)
{
    if (header->flags & LEDGER_DETACHED)
        return PROFILE_DETACHED;
    if (header->state == LEDGER_EXITED)
        return header->flags & LEDGER_ABORTED_AT_LIMIT ? PROFILE_ABORTED : PROFILE_EXITED;
    /* While the lock is held, an exec has not happened yet, and may fail. */
    if (live)
        return PROFILE_RUNNING;
    return header->state == LEDGER_EXECUTING ? PROFILE_LOST_AT_EXEC : PROFILE_ENDED;
}

static struct profile_process process_of(const struct ledger_header *header,
                                         const struct ledger_context *context)
{
    struct profile_process process = {
        .run = header->run,
        .pid_namespace = header->pid_namespace,
        .start_ticks = header->start_ticks,
        .pid = header->pid,
        .parent_pid = header->parent_pid,
        .uid = header->uid,
        .exec_number = header->exec_number,
        .started_ns = header->started_ns,
        .ended_ns = header->ended_ns,
        .taken_ns = context->now_ns,
        .state = state_of(header, context->is_live),
        .exit_status = header->exit_status,
        .flags = header->flags,
        .depth = header->depth,
        .counter_sets = header->counter_sets,
        .peak_batch = header->peak_batch,
        .sample_bytes = header->sample_bytes,
        .ledger_bytes = header->used,
    };

    for (size_t i = 0; i < LEDGER_SLOTS; i++) {
        process.events[i] = header->events[i];
        process.gauges[i] = header->gauges[i];
    }
    if (header->flags & LEDGER_BLOCKS)
        process.gauges[LEDGER_BLOCKS_ELAPSED_NS] =
            ledger_ages_elapsed(header, context->is_live, context->now_ns);
    return process;
}

bool ledger_reader_load(const struct input *input, enum load_extent extent,
                        const struct ledger_context *context, struct profile *profile)
{
    struct ledger_header header;

    if (!read_header(input, &header))
        return false;
    struct profile_process process = process_of(&header, context);

    if (extent == LOAD_PROCESSES) {
        profile_add_process(profile, &process);
        return true;
    }
    struct reader *reader = memory_allocate(1, sizeof *reader);

    reader->input = input;
    reader->profile = profile;
    reader->process = process;
    reader->view = (struct ledger_view){
        .input = input, .live = context->is_live, .scanned = header.first_record};
    reader->counts = (struct ledger_counts){
        &reader->view, header.version, header.first_site, (process.flags & LEDGER_BLOCKS) != 0,
        .ages = {&reader->view, .elapsed_ns = process.gauges[LEDGER_BLOCKS_ELAPSED_NS]}};
    reader->stacks = (struct ledger_stacks){input, profile, .version = header.version};
    reader->chains.stacks = &reader->stacks;
    reader->map.view = &reader->view;
    reader->code.generated.read_map = context->read_map;
    bool done = ledger_view_read(&reader->view, read_records, reader);

    profile_add_process(profile, &reader->process);
    ledger_counts_free(&reader->counts);
    ledger_regions_free(&reader->map);
    ledger_code_free(&reader->code);
    ledger_stacks_free(&reader->stacks);
    ledger_chains_free(&reader->chains);
    free(reader->copy);
    free(reader);
    return done && verdicts_load(input, profile);
}
