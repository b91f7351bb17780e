#include "runtimes/python/names.h"

enum { LONGEST_TABLE = 1 << 28, SHORT_TABLE = 1024 };

/* Returns the end of the character. Python keeps a byte that was not UTF-8 as a lone surrogate. */
static char *put_character(char *text, uint32_t code)
{
    if (code < 0x80 || (code >= 0xdc80 && code <= 0xdcff)) {
        *text++ = (char)(code == 0 ? '?' : code);
        return text;
    }

    int rest = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;

    *text++ = (char)(0xff80U >> rest | code >> 6 * rest);
    while (rest-- > 0)
        *text++ = (char)(0x80 | (code >> 6 * rest & 0x3f));
    return text;
}

static bool read_string(const struct python_layout *layout, const struct runtime_host *host,
                        uintptr_t string, char text[LEDGER_MAX_LINE_TEXT])
{
    enum { WIDTH_SHIFT = 2, COMPACT = 1 << 5, ASCII = 1 << 6, LONGEST_CHARACTER = 4 };
    const char *view = runtime_look(host, string, layout->string.ascii);

    if (view == NULL)
        return false;

    size_t length = RUNTIME_FIELD(size_t, view, PYTHON_OBJECT_LENGTH);
    uint8_t state = RUNTIME_FIELD(uint8_t, view, PYTHON_STRING_STATE);
    size_t width = state >> WIDTH_SHIFT & 7;
    uintptr_t start = !(state & COMPACT) ? runtime_word(host, string + layout->string.other)
                      : state & ASCII    ? string + layout->string.ascii
                                         : string + layout->string.other;
    const char *last = text + LEDGER_MAX_LINE_TEXT - 1 - LONGEST_CHARACTER;

    length = length < LEDGER_MAX_LINE_TEXT ? length : LEDGER_MAX_LINE_TEXT;
    if ((width != 1 && width != 2 && width != 4) ||
        (view = runtime_look(host, start, length * width)) == NULL)
        return false;
    for (size_t i = 0; i < length && text <= last; i++) {
        text = put_character(text, width == 1   ? RUNTIME_FIELD(uint8_t, view, i)
                                   : width == 2 ? RUNTIME_FIELD(uint16_t, view, 2 * i)
                                                : RUNTIME_FIELD(uint32_t, view, 4 * i));
    }
    *text = '\0';
    return true;
}

/* The place reached in the last long table. Without it, a module of 100,000 lines that runs from
 * top to bottom would have its table read from the start for each. */
struct __attribute__((may_alias)) memo {
    uint64_t code, version;
    struct python_line_cursor cursor;
};

_Static_assert(sizeof(struct memo) <= sizeof((struct runtime_line *)NULL)->memo, "it lies there");

static bool read_line(const struct python_layout *layout, const struct runtime_host *host,
                      const struct runtime_frame *frame, const char *code,
                      struct runtime_line *line)
{
    uintptr_t bytes = RUNTIME_FIELD(uintptr_t, code, layout->code.lines);
    const char *head = runtime_look(host, bytes, PYTHON_BYTES_DATA);
    size_t size = head == NULL ? SIZE_MAX : RUNTIME_FIELD(size_t, head, PYTHON_OBJECT_LENGTH);
    const char *table =
        size > LONGEST_TABLE ? NULL : runtime_look(host, bytes + PYTHON_BYTES_DATA, size);
    struct python_line_cursor start = {.line =
                                           RUNTIME_FIELD(int32_t, code, layout->code.first_line)};
    struct memo *memo = (struct memo *)line->memo;

    if (table == NULL)
        return false;
    if (frame->position == PYTHON_NOT_STARTED) {
        line->line = (uint32_t)start.line;
        return true;
    }
    if (size > SHORT_TABLE && (memo->code != frame->function || memo->version != frame->version ||
                               memo->cursor.position > frame->position))
        *memo = (struct memo){frame->function, frame->version, start};
    line->line = python_line_at(layout->code.line_format, (const uint8_t *)table, size,
                                size > SHORT_TABLE ? &memo->cursor : &start, frame->position);
    return true;
}

bool python_name_frame(const struct python_layout *layout, const struct runtime_host *host,
                       const struct runtime_frame *frame, struct runtime_line *line)
{
    const char *code = runtime_look(host, frame->function, layout->code.size);

    return code != NULL &&
           read_string(layout, host, RUNTIME_FIELD(uintptr_t, code, layout->code.name),
                       line->function) &&
           read_string(layout, host, RUNTIME_FIELD(uintptr_t, code, layout->code.file),
                       line->file) &&
           read_line(layout, host, frame, code, line);
}
