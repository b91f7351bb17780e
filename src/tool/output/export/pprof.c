#include "output/export/export.h"

#include "base/memory.h"
#include "base/printable.h"
#include "output/export/protobuf.h"
#include "output/names.h"

#include <stdlib.h>
#include <sys/param.h>
#include <zlib.h>

/* The field numbers of profile.proto, one message to an enum. */
enum {
    PPROF_SAMPLE_TYPE = 1,
    PPROF_SAMPLE = 2,
    PPROF_MAPPING = 3,
    PPROF_LOCATION = 4,
    PPROF_FUNCTION = 5,
    PPROF_STRING = 6,
    PPROF_TIME = 9,
    PPROF_PERIOD_TYPE = 11,
    PPROF_PERIOD = 12,
    PPROF_COMMENT = 13,
    PPROF_DEFAULT_SAMPLE_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER, LABEL_UNIT };
enum {
    MAPPING_ID = 1,
    MAPPING_LIMIT = 3,
    MAPPING_FILE = 5,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINED,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

/* Each module is mapped from 0, so that an address is an offset, the same in every process. */
#define MAPPING_SIZE (UINT64_C(1) << 48)

/* A field's items may lie anywhere in a message, so each is added when it is first needed. */
struct encoder {
    struct buffer profile;
    struct intern strings, mappings, functions, locations;
    const struct table *table;
    enum column_id types[COLUMN_COUNT];
    size_t type_count;
    struct arena arena;
};

/* Gives the key's number, from 1, and returns whether it is new. */
static bool number_key(struct intern *table, const void *key, size_t size, uint64_t *number)
{
    uint32_t known = table->count;

    *number = intern_add(table, key, size) + 1;
    return *number > known;
}

/* Strings alone count from 0, which is the empty one. */
static uint64_t add_string(struct encoder *encoder, const char *text)
{
    uint64_t number;

    if (number_key(&encoder->strings, text, strlen(text) + 1, &number)) {
        char *printable = printable_copy(text);

        protobuf_string(&encoder->profile, PPROF_STRING, printable);
        free(printable);
    }
    return number - 1;
}

static void add_type(struct encoder *encoder, unsigned field, const char *name, const char *unit)
{
    struct buffer type = {0};

    protobuf_number(&type, TYPE_NAME, add_string(encoder, name));
    protobuf_number(&type, TYPE_UNIT, add_string(encoder, unit));
    protobuf_nest(&encoder->profile, field, &type);
}

/* The flags say that all is named that can be, so that no reader looks for the file. */
static uint64_t add_mapping(struct encoder *encoder, uint32_t index)
{
    const struct profile_module *module = &encoder->table->sites.stacks->profile->modules[index];
    char build_id[2 * LEDGER_MAX_BUILD_ID + 1] = "";
    struct buffer mapping = {0};
    uint64_t id;

    if (!number_key(&encoder->mappings, &index, sizeof index, &id))
        return id;
    for (size_t i = 0; i < module->build_id_size; i++)
        snprintf(build_id + 2 * i, sizeof "ff", "%02x", module->build_id[i]);
    protobuf_number(&mapping, MAPPING_ID, id);
    protobuf_number(&mapping, MAPPING_LIMIT, MAPPING_SIZE);
    protobuf_number(&mapping, MAPPING_FILE, add_string(encoder, module->path));
    protobuf_number(&mapping, MAPPING_BUILD_ID, add_string(encoder, build_id));
    for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINED; flag++)
        protobuf_number(&mapping, flag, true);
    protobuf_nest(&encoder->profile, PPROF_MAPPING, &mapping);
    return id;
}

static uint64_t add_function(struct encoder *encoder, const char *name, const char *file)
{
    uint64_t id, key[] = {add_string(encoder, name), 0};
    struct buffer function = {0};

    key[1] = add_string(encoder, file != NULL ? file : "");
    if (number_key(&encoder->functions, key, sizeof key, &id)) {
        protobuf_number(&function, FUNCTION_ID, id);
        protobuf_number(&function, FUNCTION_NAME, key[0]);
        protobuf_number(&function, FUNCTION_FILE, key[1]);
        protobuf_nest(&encoder->profile, PPROF_FUNCTION, &function);
    }
    return id;
}

static uint64_t add_location(struct encoder *encoder, const struct frame *frame)
{
    struct buffer location = {0}, line = {0};
    uintptr_t key = (uintptr_t)frame;
    uint64_t id;

    if (!number_key(&encoder->locations, &key, sizeof key, &id))
        return id;
    protobuf_number(&location, LOCATION_ID, id);
    if (frame->path != NULL)
        protobuf_number(&location, LOCATION_MAPPING, add_mapping(encoder, frame->module));
    if (frame->path != NULL && !frame->is_whole_function)
        protobuf_number(&location, LOCATION_ADDRESS, frame->offset);
    for (size_t i = 0; i < frame->call_count; i++) {
        char *name = names_of_call(frame, i);

        protobuf_number(&line, LINE_FUNCTION, add_function(encoder, name, frame->calls[i].file));
        protobuf_number(&line, LINE_NUMBER, frame->calls[i].line);
        protobuf_nest(&location, LOCATION_LINE, &line);
        free(name);
    }
    protobuf_nest(&encoder->profile, PPROF_LOCATION, &location);
    return id;
}

/* A sample with no frames would be in no row of pprof's, so its category stands for one. */
static uint64_t add_category_location(struct encoder *encoder, const char *category)
{
    struct frame *frame = arena_allocate(&encoder->arena, sizeof *frame);
    struct profile_frame call = {.function = category};

    *frame =
        (struct frame){.calls = arena_copy(&encoder->arena, &call, sizeof call), .call_count = 1};
    return add_location(encoder, frame);
}

/* `size` is that of its blocks, or 0 if it is not known. */
static void add_sample(struct encoder *encoder, const char *category, struct measures measures,
                       const struct stack *stack, uint64_t size)
{
    struct buffer sample = {0}, part = {0};
    uint64_t values[COLUMN_COUNT] = {0}, any = 0;

    for (size_t i = 0; i < encoder->type_count; i++) {
        values[i] = table_value(encoder->table, &measures, encoder->types[i]) -
                    table_before(encoder->table, &measures, encoder->types[i]);
        any |= values[i];
    }
    if (any == 0)
        return;
    if (stack->count == 0)
        buffer_add_varint(&part, add_category_location(encoder, category));
    for (size_t i = 0; i < stack->count; i++)
        buffer_add_varint(&part, add_location(encoder, stack->frames[i]));
    protobuf_nest(&sample, SAMPLE_LOCATIONS, &part);

    for (size_t i = 0; i < encoder->type_count; i++)
        buffer_add_varint(&part, values[i]);
    protobuf_nest(&sample, SAMPLE_VALUES, &part);

    protobuf_number(&part, LABEL_KEY, add_string(encoder, "category"));
    protobuf_number(&part, LABEL_TEXT, add_string(encoder, category));
    protobuf_nest(&sample, SAMPLE_LABEL, &part);
    if (size != 0) {
        protobuf_number(&part, LABEL_KEY, add_string(encoder, "bytes"));
        protobuf_number(&part, LABEL_NUMBER, size);
        protobuf_number(&part, LABEL_UNIT, add_string(encoder, "bytes"));
        protobuf_nest(&sample, SAMPLE_LABEL, &part);
    }
    protobuf_nest(&encoder->profile, PPROF_SAMPLE, &sample);
}

/* Bytes and blocks that are estimates were rounded apart, which could move it out of its row. */
static uint64_t mean_size(struct profile_amount amount, unsigned row)
{
    if (amount.blocks == 0 || row == COHORTS_ANY_SIZE)
        return 0;

    uint64_t mean = (amount.bytes + amount.blocks / 2) / amount.blocks;

    return MIN(MAX(mean, histograms_least_size(row)), ledger_size_row_limit(row));
}

/* The live blocks of a row have a sample of their own if their mean size is another. */
static void add_size(struct encoder *encoder, const char *category,
                     const struct profile_cohort *size, const struct stack *stack)
{
    struct measures all = {
        .now = {.allocated = size->allocated, .temporary_blocks = size->temporary_blocks}};
    struct measures live = {.now = {.live = size->live, .old = size->old}};
    uint64_t mean = mean_size(size->allocated, size->size_row);
    uint64_t live_mean = mean_size(size->live, size->size_row);

    if (live_mean == mean)
        measures_add(&all, &live);
    else
        add_sample(encoder, category, live, stack, live_mean);
    add_sample(encoder, category, all, stack, mean);
}

/* A site's sizes add up to its figures. A diff has only the target's, so it goes without. */
static void add_site(struct encoder *encoder, const struct row *row)
{
    const struct table *table = encoder->table;
    struct histogram histogram;
    struct stack stack;

    table_stack(table, row, &stack);
    table_histogram(table, row, &histogram);
    if (table->base != NULL || histogram.size_count == 0) {
        add_sample(encoder, row->category, table_measures(table, row), &stack, 0);
        return;
    }
    for (size_t i = 0; i < histogram.size_count; i++)
        add_size(encoder, row->category, &histogram.sizes[i], &stack);
}

static void add_heading(struct encoder *encoder, const struct notes *notes)
{
    const struct table *table = encoder->table;
    const char *preferred = columns[table_order(table)].pprof;
    struct buffer *profile = &encoder->profile;

    add_string(encoder, "");
    for (enum column_id i = 0; i < COLUMN_COUNT; i++) {
        /* Readers know a heap profile by its first four types, which are ours backwards. */
        enum column_id id = i <= COLUMN_ALLOCATED_BLOCKS ? COLUMN_ALLOCATED_BLOCKS - i : i;

        if (columns[id].pprof == NULL || !table_shows(table, TABLE_HEAP, id))
            continue;
        encoder->types[encoder->type_count++] = id;
        add_type(encoder, PPROF_SAMPLE_TYPE, columns[id].pprof,
                 columns[id].unit == COLUMN_BYTES ? "bytes" : "count");
    }
    add_type(encoder, PPROF_PERIOD_TYPE, "space", "bytes");
    protobuf_number(profile, PPROF_PERIOD, MAX(table->sampling.rate, 1));
    protobuf_number(profile, PPROF_DEFAULT_SAMPLE_TYPE,
                    add_string(encoder, preferred != NULL ? preferred : ""));
    protobuf_number(profile, PPROF_TIME, profile_taken_ns(table->profile));
    for (size_t i = 0; i < notes->count; i++)
        protobuf_number(profile, PPROF_COMMENT, add_string(encoder, notes->items[i].text));
}

/* Readers take the first mapping for the program. */
static void add_program(struct encoder *encoder)
{
    const struct profile *profile = encoder->table->profile;
    const struct profile *named = encoder->table->sites.stacks->profile;
    const char *path = profile->process_count > 0 ? profile->processes[0].executable : NULL;

    for (uint32_t i = 0; path != NULL && i < named->module_count; i++) {
        if (strcmp(named->modules[i].path, path) == 0)
            add_mapping(encoder, i);
    }
}

static void write_gzip(FILE *out, const struct buffer *message)
{
    enum { GZIP_WINDOW = MAX_WBITS + 16, MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = (uint8_t *)message->bytes, .avail_in = (uInt)message->size};
    uint8_t chunk[BUFSIZ];

    if (stream.avail_in != message->size ||
        deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        memory_exhausted();
    for (int result = Z_OK; result == Z_OK;) {
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        result = deflate(&stream, Z_FINISH);
        fwrite(chunk, 1, sizeof chunk - stream.avail_out, out);
    }
    deflateEnd(&stream);
}

void pprof_write(struct printer *printer, const struct analysis *analysis)
{
    const struct table_list *list = &analysis->table->lists[TABLE_HEAP];
    struct encoder encoder = {.table = analysis->table};
    struct stack stack;

    add_heading(&encoder, &analysis->notes);
    add_program(&encoder);
    for (size_t i = 0; i < list->listed_count; i++)
        add_site(&encoder, list->rows[i]);
    stack.count = 0;
    add_sample(&encoder, EXPORT_OTHER_SITES, table_omitted(analysis->table, list), &stack, 0);
    write_gzip(printer->out, &encoder.profile);

    intern_free(&encoder.strings);
    intern_free(&encoder.mappings);
    intern_free(&encoder.functions);
    intern_free(&encoder.locations);
    arena_free(&encoder.arena);
    free(encoder.profile.bytes);
}
