#include "output/html/html_text.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/printable.h"
#include "output/json/json_parts.h"

struct html_text_entry {
    UT_hash_handle hh;
    size_t number;
};

static json_t *printable_string(const char *text)
{
    char *shown;
    size_t size;
    FILE *stream = open_memstream(&shown, &size);

    if (stream == NULL)
        memory_exhausted();
    printable_write(stream, text);
    if (fclose(stream) != 0)
        memory_exhausted();

    json_t *string = json_string(shown);

    free(shown);
    return string;
}

void html_text_write(FILE *out, const char *text)
{
    json_t *value = text != NULL ? printable_string(text) : json_null();
    char *json = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);

    if (json == NULL)
        memory_exhausted();
    for (const char *next = json; *next != '\0'; next++) {
        if (*next == '<')
            fputs("\\u003c", out);
        else
            fputc_unlocked(*next, out);
    }
    free(json);
    json_decref(value);
}

size_t html_text_number(struct html_texts *texts, const char *text)
{
    struct html_text_entry *entry;
    unsigned length = (unsigned)strlen(text);

    HASH_FIND(hh, texts->entries, text, length, entry);
    if (entry == NULL) {
        const char *copy = arena_copy(&texts->arena, text, (size_t)length + 1);

        entry = arena_allocate(&texts->arena, sizeof *entry);
        entry->number = HASH_COUNT(texts->entries);
        HASH_ADD_KEYPTR(hh, texts->entries, copy, length, entry);
    }
    return entry->number;
}

void html_text_finish(FILE *out, struct html_texts *texts)
{
    fputc('[', out);
    for (struct html_text_entry *entry = texts->entries; entry != NULL; entry = entry->hh.next) {
        json_parts_item(out, entry->number);
        html_text_write(out, entry->hh.key);
    }
    fputc(']', out);
    HASH_CLEAR(hh, texts->entries);
    arena_free(&texts->arena);
}
