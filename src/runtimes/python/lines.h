/* Reads a code object's table of lines. */
#ifndef NMT_RUNTIMES_PYTHON_LINES_H
#define NMT_RUNTIMES_PYTHON_LINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum python_line_format {
    PYTHON_LINES_BY_START,     /* co_lnotab, in 3.9 */
    PYTHON_LINES_BY_RANGE,     /* co_linetable, in 3.10 */
    PYTHON_LINES_WITH_COLUMNS, /* co_linetable, from 3.11 */
};

/* A place in a table. To begin, set `line` to the code's first, and zero the rest. */
struct python_line_cursor {
    uint32_t entry;    /* the offset of the next one */
    uint32_t position; /* in the instructions, in bytes, up to which the table has been read */
    int64_t line;
};

/* The line of the instruction at `position`, or 0 if it has none. The cursor must not be past it,
 * and moves up to it. The table may hold anything. */
uint32_t python_line_at(enum python_line_format format, const uint8_t *table, size_t size,
                        struct python_line_cursor *cursor, uint32_t position);

#endif
