#include "output/export/pprof.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "analysis/notes.h"
#include "base/memory.h"
#include "output/export.h"
#include "output/export/protobuf.h"
#include "profile/amount.h"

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
enum { LABEL_KEY = 1, LABEL_TEXT };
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
#define MAPPING_SIZE (UINT64_C(1) << 47)

/* Numbers its keys from 1, in the order met. */
struct numbered {
    UT_hash_handle hh;
    uint64_t number;
};

/* A field's items may lie anywhere in a message, so each is added when it is first needed. */
struct encoder {
    struct protobuf profile;
    struct numbered *strings, *mappings, *functions, *locations;
    struct arena arena;
};

/* Returns whether the key is new. */
static bool number_key(struct encoder *encoder, struct numbered **table, const void *key,
                       size_t size, uint64_t *number)
{
    struct numbered *entry;

    HASH_FIND(hh, *table, key, (unsigned)size, entry);

    bool is_new = entry == NULL;

    if (is_new) {
        key = arena_copy(&encoder->arena, key, size);
        entry = arena_allocate(&encoder->arena, sizeof *entry);
        entry->number = HASH_COUNT(*table) + 1;
        HASH_ADD_KEYPTR(hh, *table, key, (unsigned)size, entry);
    }
    *number = entry->number;
    return is_new;
}

/* Strings alone count from 0, which is the empty one. */
static uint64_t add_string(struct encoder *encoder, const char *text)
{
    uint64_t number;

    if (number_key(encoder, &encoder->strings, text, strlen(text) + 1, &number)) {
        char *printable = export_text(text);

        protobuf_string(&encoder->profile, PPROF_STRING, printable);
        free(printable);
    }
    return number - 1;
}

static void add_type(struct encoder *encoder, unsigned field, const char *name, const char *unit)
{
    struct protobuf type = {0};

    protobuf_number(&type, TYPE_NAME, add_string(encoder, name));
    protobuf_number(&type, TYPE_UNIT, add_string(encoder, unit));
    protobuf_nest(&encoder->profile, field, &type);
}

/* The flags say that all is named that can be, so that no reader looks for the file. */
static uint64_t add_mapping(struct encoder *encoder, const struct profile_module *module)
{
    char build_id[2 * LEDGER_MAX_BUILD_ID + 1] = "";
    struct protobuf mapping = {0};
    uintptr_t key = (uintptr_t)module;
    uint64_t id;

    if (!number_key(encoder, &encoder->mappings, &key, sizeof key, &id))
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
    struct protobuf function = {0};

    key[1] = add_string(encoder, file != NULL ? file : "");
    if (number_key(encoder, &encoder->functions, key, sizeof key, &id)) {
        protobuf_number(&function, FUNCTION_ID, id);
        protobuf_number(&function, FUNCTION_NAME, key[0]);
        protobuf_number(&function, FUNCTION_FILE, key[1]);
        protobuf_nest(&encoder->profile, PPROF_FUNCTION, &function);
    }
    return id;
}

static uint64_t add_location(struct encoder *encoder, const struct cached_frame *frame)
{
    struct protobuf location = {0}, line = {0};
    uintptr_t key = (uintptr_t)frame;
    uint64_t id;

    if (!number_key(encoder, &encoder->locations, &key, sizeof key, &id))
        return id;
    protobuf_number(&location, LOCATION_ID, id);
    if (frame->module != NULL)
        protobuf_number(&location, LOCATION_MAPPING, add_mapping(encoder, frame->module));
    if (frame->module != NULL && !frame->is_whole_function)
        protobuf_number(&location, LOCATION_ADDRESS, frame->offset);
    for (size_t i = 0; i < frame->call_count; i++) {
        char *name = export_call_name(frame, i);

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
    struct cached_frame *frame = arena_allocate(&encoder->arena, sizeof *frame);
    struct profile_frame call = {.function = category};

    *frame = (struct cached_frame){.calls = arena_copy(&encoder->arena, &call, sizeof call),
                                   .call_count = 1};
    return add_location(encoder, frame);
}

static void add_sample(struct encoder *encoder, const struct view_site *site)
{
    struct profile_amount allocated = amount_less(site->figures.allocated, site->before.allocated);
    struct profile_amount live = amount_less(site->figures.live, site->before.live);
    struct protobuf sample = {0}, part = {0};

    if (amount_is_zero(allocated) && amount_is_zero(live))
        return;
    if (site->frame_count == 0)
        protobuf_item(&part, add_category_location(encoder, site->category));
    for (size_t i = 0; i < site->frame_count; i++)
        protobuf_item(&part, add_location(encoder, site->frames[i]));
    protobuf_nest(&sample, SAMPLE_LOCATIONS, &part);

    protobuf_item(&part, allocated.blocks);
    protobuf_item(&part, allocated.bytes);
    protobuf_item(&part, live.blocks);
    protobuf_item(&part, live.bytes);
    protobuf_nest(&sample, SAMPLE_VALUES, &part);

    protobuf_number(&part, LABEL_KEY, add_string(encoder, "category"));
    protobuf_number(&part, LABEL_TEXT, add_string(encoder, site->category));
    protobuf_nest(&sample, SAMPLE_LABEL, &part);
    protobuf_nest(&encoder->profile, PPROF_SAMPLE, &sample);
}

static void add_heading(struct encoder *encoder, const struct view *view)
{
    static const char *const defaults[] = {[VIEW_BY_LIVE] = "inuse_space",
                                           [VIEW_BY_BLOCKS] = "inuse_objects",
                                           [VIEW_BY_ALLOCATED] = "alloc_space"};
    struct protobuf *profile = &encoder->profile;
    struct notes notes = notes_collect(view);
    uint64_t taken_ns = 0;

    add_string(encoder, "");
    add_type(encoder, PPROF_SAMPLE_TYPE, "alloc_objects", "count");
    add_type(encoder, PPROF_SAMPLE_TYPE, "alloc_space", "bytes");
    add_type(encoder, PPROF_SAMPLE_TYPE, "inuse_objects", "count");
    add_type(encoder, PPROF_SAMPLE_TYPE, "inuse_space", "bytes");
    add_type(encoder, PPROF_PERIOD_TYPE, "space", "bytes");
    protobuf_number(profile, PPROF_PERIOD, MAX(view->sample_bytes, 1));
    protobuf_number(profile, PPROF_DEFAULT_SAMPLE_TYPE, add_string(encoder, defaults[view->order]));
    for (size_t i = 0; i < view->profile->process_count; i++)
        taken_ns = MAX(taken_ns, view->profile->processes[i].taken_ns);
    protobuf_number(profile, PPROF_TIME, taken_ns);
    for (size_t i = 0; i < notes.count; i++)
        protobuf_number(profile, PPROF_COMMENT, add_string(encoder, notes.items[i].text));
    notes_free(&notes);
}

/* Readers take the first mapping for the program. */
static void add_program(struct encoder *encoder, const struct view *view)
{
    const char *path =
        view->profile->process_count > 0 ? view->profile->processes[0].executable : NULL;

    for (size_t i = 0; path != NULL && i < view->stacks->module_count; i++) {
        if (strcmp(view->stacks->modules[i].path, path) == 0)
            add_mapping(encoder, &view->stacks->modules[i]);
    }
}

static void write_gzip(FILE *out, const struct protobuf *message)
{
    enum { GZIP_WINDOW = MAX_WBITS + 16, MEMORY_LEVEL = 8 };
    z_stream stream = {.next_in = message->bytes, .avail_in = (uInt)message->size};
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

void pprof_write(FILE *out, const struct view *view, const struct report_options *options)
{
    struct view_site other = export_other_site(view);
    struct encoder encoder = {0};

    (void)options;
    add_heading(&encoder, view);
    add_program(&encoder, view);
    for (size_t i = 0; i < view->listed_count; i++)
        add_sample(&encoder, &view->sites[i]);
    add_sample(&encoder, &other);
    write_gzip(out, &encoder.profile);

    HASH_CLEAR(hh, encoder.strings);
    HASH_CLEAR(hh, encoder.mappings);
    HASH_CLEAR(hh, encoder.functions);
    HASH_CLEAR(hh, encoder.locations);
    arena_free(&encoder.arena);
    free(encoder.profile.bytes);
}
