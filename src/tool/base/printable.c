#include "base/printable.h"

#include "base/buffer.h"
#include "base/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

enum { REPLACEMENT_BYTES = 3, MAX_CHARACTER_BYTES = 4 };

/* Direction controls count too: they reorder the rest of the line on the screen. */
static bool is_control(ucs4_t character)
{
    return uc_is_cntrl(character) || uc_is_property_bidi_control(character);
}

void printable_write(FILE *out, const char *text)
{
    const uint8_t *next = (const uint8_t *)text;
    const uint8_t *end = next + strlen(text);

    while (next < end) {
        uint8_t bytes[MAX_CHARACTER_BYTES];
        ucs4_t character;

        next += u8_mbtouc(&character, next, (size_t)(end - next));
        if (is_control(character))
            fprintf(out, character <= UINT8_MAX ? "\\x%02x" : "\\u%04x", character);
        else
            fwrite_unlocked(bytes, 1, (size_t)u8_uctomb(bytes, character, sizeof bytes), out);
    }
}

void printable_vline(FILE *out, const char *format, va_list values)
{
    char *line = memory_vformat(format, values);

    printable_write(out, line);
    fputc('\n', out);
    free(line);
}

void printable_line(FILE *out, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    printable_vline(out, format, values);
    va_end(values);
}

char *printable_copy(const char *text)
{
    struct buffer buffer;

    printable_write(buffer_open(&buffer), text);
    return buffer_close(&buffer);
}

char *printable_utf8(const char *text)
{
    const uint8_t *next = (const uint8_t *)text;
    const uint8_t *end = next + strlen(text);
    uint8_t *valid = memory_allocate((size_t)(end - next) + 1, REPLACEMENT_BYTES);
    size_t size = 0;

    while (next < end) {
        ucs4_t character;

        next += u8_mbtouc(&character, next, (size_t)(end - next));
        size += (size_t)u8_uctomb(valid + size, character, MAX_CHARACTER_BYTES);
    }
    valid[size] = '\0';
    return (char *)valid;
}
