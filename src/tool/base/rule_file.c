#include "base/rule_file.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unictype.h>
#include <unistr.h>

static const char byte_order_mark[] = "\xef\xbb\xbf";

bool rule_file_open(struct rule_file *file, struct arena *arena, struct error *error)
{
    FILE *stream = fopen(file->path, "re");

    if (stream == NULL)
        return fail(error, "cannot open %s: %s", file->path, strerror(errno));
    file->next = arena_allocate(arena, RULE_FILE_MAX_BYTES + 2);

    size_t size = fread(file->next, 1, RULE_FILE_MAX_BYTES + 1, stream);
    int cause = ferror(stream) ? errno : 0;

    fclose(stream);
    if (cause != 0)
        return fail(error, "cannot read %s: %s", file->path, strerror(cause));
    if (size > RULE_FILE_MAX_BYTES)
        return fail(error, "%s is larger than the 1 MiB that a file of rules may be", file->path);
    if (strlen(file->next) != size)
        return fail(error, "%s holds NUL bytes, as UTF-16 does; save it as UTF-8", file->path);
    return true;
}

char *rule_file_trim(char *text)
{
    char *end = text + strlen(text);

    while (end > text && isspace((unsigned char)end[-1]))
        *--end = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* Text that was copied from a web page has no-break spaces, which look like any other. */
static void make_spaces_plain(char *text, const char *end)
{
    for (const char *next = text; next < end;) {
        ucs4_t character;
        size_t size = (size_t)u8_mbtouc(&character, (const uint8_t *)next, (size_t)(end - next));

        if (uc_is_general_category(character, UC_SPACE_SEPARATOR))
            *text++ = ' ';
        else
            text = (char *)memmove(text, next, size) + size;
        next += size;
    }
    *text = '\0';
}

bool rule_file_next(struct rule_file *file, struct rule_line *line)
{
    while (*file->next != '\0') {
        char *text = file->next, *end = text + strcspn(text, "\r\n");

        file->next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        make_spaces_plain(text, end);
        /* On any line, since files are joined with cat. */
        if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
            text += strlen(byte_order_mark);
        *line = (struct rule_line){rule_file_trim(text), ++file->line_count};
        if (*line->text != '\0' && *line->text != '#')
            return true;
    }
    return false;
}
