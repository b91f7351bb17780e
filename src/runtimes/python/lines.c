#include "runtimes/python/lines.h"

/* A run of instructions, and how its line differs from that of the run before. */
struct run {
    size_t entry_size;
    uint32_t length;
    int64_t change;
    bool has_no_line;
};

static struct run read_pair(enum python_line_format format, const uint8_t *entry)
{
    bool has_no_line = format == PYTHON_LINES_BY_RANGE && (int8_t)entry[1] == INT8_MIN;

    return (struct run){2, entry[0], has_no_line ? 0 : (int8_t)entry[1], has_no_line};
}

/* Only an entry's first byte has the top bit. A number comes six bits to a byte, lowest first, and
 * its own lowest bit is the sign. */
static struct run read_with_columns(const uint8_t *entry, size_t left)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, NO_LINE = 15, MORE = 64, FIRST = 128 };
    unsigned form = entry[0] >> 3 & 15;
    struct run run = {1, 2 * ((entry[0] & 7U) + 1), 0, form == NO_LINE};
    uint64_t number = 0;

    while (run.entry_size < left && entry[run.entry_size] < FIRST)
        run.entry_size++;
    if (form < NO_COLUMNS || form == NO_LINE) {
        run.change = form > SAME_LINE && form != NO_LINE ? form - SAME_LINE : 0;
        return run;
    }
    for (size_t i = 1; i < run.entry_size && i <= 6; i++) {
        number |= (uint64_t)(entry[i] % MORE) << 6 * (i - 1);
        if (entry[i] < MORE)
            break;
    }
    run.change = number & 1 ? -(int64_t)(number / 2) : (int64_t)(number / 2);
    return run;
}

static uint32_t plausible(int64_t line)
{
    return line < 0 || line > INT32_MAX ? 0 : (uint32_t)line;
}

uint32_t python_line_at(enum python_line_format format, const uint8_t *table, size_t size,
                        struct python_line_cursor *cursor, uint32_t position)
{
    bool is_in_pairs = format != PYTHON_LINES_WITH_COLUMNS;
    /* There the change of line follows the run, and the last run has no entry. */
    bool is_by_start = format == PYTHON_LINES_BY_START;

    while (cursor->entry + is_in_pairs < size) {
        const uint8_t *entry = table + cursor->entry;
        struct run run =
            is_in_pairs ? read_pair(format, entry) : read_with_columns(entry, size - cursor->entry);

        if (position - cursor->position < run.length)
            return run.has_no_line ? 0 : plausible(cursor->line + (is_by_start ? 0 : run.change));
        cursor->entry += (uint32_t)run.entry_size;
        cursor->position += run.length;
        cursor->line += run.change;
    }
    return is_by_start ? plausible(cursor->line) : 0;
}
