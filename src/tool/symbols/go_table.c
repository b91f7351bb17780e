#include "symbols/go_table.h"

#include <string.h>

/* Words of runtime.moduledata. A slice has three: its address, its length and its capacity. */
enum {
    MODULE_HEADER = 0,
    MODULE_NAMES = 1,
    MODULE_LOWEST = 20,
    MODULE_TEXT = 22,
    MODULE_WORDS = 41,
    SLICE = 3,
    PARTS = 5,
};

/* Bytes of runtime.pcHeader and runtime._func. */
enum {
    HEADER_MACHINE = 4,
    HEADER_COUNT = 8,
    HEADER_PARTS = 32,
    HEADER_ROOM = 256,
    /* Of the four bytes there, the third is the unit of instructions' lengths. */
    QUANTUM_SHIFT = 16,
    QUANTUM_MASK = 0x070000,
    WIDE_POINTERS = 0x08000000,
    INDEX_ENTRY = 8,
    FUNCTION_NAME = 4,
    FUNCTION_FILES = 20,
    FUNCTION_LINES = 24,
    FUNCTION_TABLE_COUNT = 28,
    FUNCTION_UNIT = 32,
};

enum { INLINE_INDEX_TABLE = 2, INLINE_TREE_DATA = 3 };

/* What a read out of bounds gives, and what Go itself writes for "none". */
#define MISSING UINT32_MAX

static const struct go_format {
    uint32_t magic;
    uint8_t module_function_data; /* a word */
    uint8_t function_size;        /* before its lists of tables and data */
    uint8_t call_size, call_name, call_parent;
} formats[] = {
    {0xfffffff0, 38, 40, 20, 12, 16}, /* Go 1.18 */
    {0xfffffff1, 40, 44, 16, 4, 8},   /* Go 1.20 */
};

static struct go_bytes from(struct go_bytes bytes, uint64_t offset)
{
    return offset < bytes.size ? (struct go_bytes){bytes.start + offset, bytes.size - offset}
                               : (struct go_bytes){0};
}

static uint32_t number_at(struct go_bytes bytes, uint64_t offset)
{
    uint32_t number = MISSING;

    if (from(bytes, offset).size >= sizeof number)
        memcpy(&number, bytes.start + offset, sizeof number);
    return number;
}

/* NULL unless a whole text begins there. */
static const char *text_at(struct go_bytes bytes, uint32_t offset)
{
    if (offset >= bytes.size || bytes.start[offset] == '\0' ||
        (offset > 0 && bytes.start[offset - 1] != '\0') ||
        memchr(bytes.start + offset, '\0', bytes.size - offset) == NULL)
        return NULL;
    return (const char *)bytes.start + offset;
}

/* The header and the module each say where the parts are, and they must agree. */
static bool open_module(struct go_table *table, const uint64_t module[MODULE_WORDS],
                        go_reader *read, const void *context)
{
    struct go_bytes header = read(context, module[MODULE_HEADER]);
    struct go_bytes *parts[PARTS] = {&table->names, &table->units, &table->files, &table->values,
                                     &table->functions};
    const struct go_format *format = NULL;
    uint32_t machine = number_at(header, HEADER_MACHINE);

    table->quantum = (machine & QUANTUM_MASK) >> QUANTUM_SHIFT;
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        if (number_at(header, 0) == formats[i].magic && table->quantum != 0 &&
            (machine & ~(uint32_t)QUANTUM_MASK) == WIDE_POINTERS)
            format = &formats[i];
    }
    for (size_t i = 0; i < PARTS; i++) {
        const uint64_t *slice = &module[MODULE_NAMES + SLICE * i];
        uint32_t offset = number_at(header, HEADER_PARTS + i * sizeof *module);

        *parts[i] = from(header, offset);
        if (format == NULL || slice[0] != module[MODULE_HEADER] + offset)
            return false;
        /* The length of the units counts numbers in some versions, and bytes in others. */
        if (parts[i] != &table->units && slice[1] < parts[i]->size)
            parts[i]->size = slice[1];
    }
    table->text = module[MODULE_TEXT];
    table->count = number_at(header, HEADER_COUNT);
    if (table->count >= table->functions.size / INDEX_ENTRY ||
        table->text + number_at(table->functions, 0) != module[MODULE_LOWEST])
        return false;
    table->function_data = read(context, module[format->module_function_data]);
    table->format = format;
    return true;
}

bool go_table_find(struct go_table *table, struct go_bytes data, go_reader *read,
                   const void *context)
{
    uint64_t module[MODULE_WORDS];

    for (; data.size >= sizeof module; data = from(data, sizeof *module)) {
        memcpy(module, data.start, 2 * sizeof *module);
        if (module[MODULE_NAMES] - module[MODULE_HEADER] - HEADER_PARTS > HEADER_ROOM)
            continue;
        memcpy(module, data.start, sizeof module);
        if (open_module(table, module, read, context))
            return true;
    }
    *table = (struct go_table){0};
    return false;
}

static bool take_varint(struct go_bytes *bytes, uint32_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < 32 && bytes->size > 0; shift += 7) {
        uint8_t byte = *bytes->start;

        *bytes = from(*bytes, 1);
        *number |= (uint32_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* Looks up a place in a function, in a list of changes to a value and of how far each holds. */
static bool find_value(const struct go_table *table, uint32_t list, uint32_t place, uint32_t *value)
{
    struct go_bytes bytes = from(table->values, list == 0 ? MISSING : list);
    uint32_t change, length;

    *value = MISSING;
    for (uint64_t end = 0; take_varint(&bytes, &change) && (change != 0 || end == 0) &&
                           take_varint(&bytes, &length);) {
        *value += -(change & 1) ^ (change >> 1);
        if (place < (end += length * table->quantum))
            return true;
    }
    return false;
}

static struct profile_frame frame_at(const struct go_table *table, struct go_bytes function,
                                     uint32_t place, uint32_t name)
{
    struct profile_frame frame = {.function = text_at(table->names, name)};
    uint64_t unit = number_at(function, FUNCTION_UNIT);
    uint32_t file, line;

    if (find_value(table, number_at(function, FUNCTION_FILES), place, &file) &&
        find_value(table, number_at(function, FUNCTION_LINES), place, &line) && (int32_t)line > 0) {
        frame.file = text_at(table->files, number_at(table->units, (unit + file) * sizeof file));
        frame.line = frame.file != NULL ? line : 0;
    }
    return frame;
}

/* The index of the inlined call at the place, or MISSING for the function's own code. */
static bool find_call(const struct go_table *table, struct go_bytes function, uint32_t place,
                      uint32_t *call)
{
    uint32_t list =
        number_at(function, FUNCTION_TABLE_COUNT) > INLINE_INDEX_TABLE
            ? number_at(function, table->format->function_size + INLINE_INDEX_TABLE * sizeof list)
            : 0;

    *call = MISSING;
    return list == 0 || find_value(table, list, place, call);
}

static struct go_bytes calls_of(const struct go_table *table, struct go_bytes function)
{
    size_t lists = table->format->function_size;
    uint64_t index = (uint64_t)number_at(function, FUNCTION_TABLE_COUNT) + INLINE_TREE_DATA;

    /* The count of its data is the last byte before the lists. */
    if (function.size < lists || function.start[lists - 1] <= INLINE_TREE_DATA)
        return (struct go_bytes){0};
    return from(table->function_data, number_at(function, lists + index * sizeof(uint32_t)));
}

/* Each inlined call names a place whose line is that of the call. 0 if they make no sense. */
static size_t resolve_calls(const struct go_table *table, struct go_bytes function, uint32_t place,
                            struct profile_frame frames[PROFILE_MAX_FRAMES])
{
    const struct go_format *format = table->format;
    size_t count = 0;

    for (uint32_t index, inner = MISSING; find_call(table, function, place, &index);
         inner = index) {
        if (index == MISSING) {
            frames[count] = frame_at(table, function, place, number_at(function, FUNCTION_NAME));
            return count + 1;
        }

        struct go_bytes call = from(calls_of(table, function), (uint64_t)index * format->call_size);

        frames[count] = frame_at(table, function, place, number_at(call, format->call_name));
        frames[count].inlined = true;
        if (index >= inner || frames[count].function == NULL || ++count == PROFILE_MAX_FRAMES)
            break;
        place = number_at(call, format->call_parent);
    }
    return 0;
}

size_t go_table_resolve(const struct go_table *table, uint64_t address, uint64_t *start,
                        struct profile_frame frames[PROFILE_MAX_FRAMES])
{
    uint64_t offset = address - table->text, low = 0;

    for (uint64_t high = table->count; low + 1 < high;) {
        uint64_t middle = (low + high) / 2;

        *(number_at(table->functions, middle * INDEX_ENTRY) <= offset ? &low : &high) = middle;
    }

    struct go_bytes entry = from(table->functions, low * INDEX_ENTRY);
    struct go_bytes function = from(table->functions, number_at(entry, sizeof(uint32_t)));
    uint32_t first = number_at(entry, 0), place = (uint32_t)(offset - first), line;
    const char *name = text_at(table->names, number_at(function, FUNCTION_NAME));

    /* A function's lines end where it does. C's functions have none. */
    if (table->format == NULL || offset < first || offset >= number_at(entry, INDEX_ENTRY) ||
        number_at(function, 0) != first || name == NULL ||
        !find_value(table, number_at(function, FUNCTION_LINES), place, &line))
        return 0;
    *start = table->text + first;

    size_t count = resolve_calls(table, function, place, frames);

    if (count == 0)
        frames[count++] = (struct profile_frame){.function = name};
    return count;
}
