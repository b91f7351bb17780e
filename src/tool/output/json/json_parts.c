#include "output/json/json_parts.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/notes.h"
#include "base/change.h"
#include "base/memory.h"
#include "base/printable.h"

json_t *json_parts_string(const char *text)
{
    if (text == NULL)
        return json_null();

    char *valid = printable_utf8(text);
    json_t *string = json_string(valid);

    free(valid);
    return string;
}

json_t *json_parts_integer_if(bool known, uint64_t value)
{
    return known && value <= INT64_MAX ? json_integer((json_int_t)value) : json_null();
}

void json_parts_value(FILE *out, json_t *value)
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_COMPACT);

    if (text == NULL)
        memory_exhausted();
    fputs(text, out);
    free(text);
    json_decref(value);
}

void json_parts_item(FILE *out, size_t index)
{
    fputs(index > 0 ? ",\n  " : "\n  ", out);
}

void json_parts_count(FILE *out, const char *key, bool known, uint64_t value)
{
    if (known)
        fprintf(out, ",\"%s\":%" PRIu64, key, value);
    else
        fprintf(out, ",\"%s\":null", key);
}

void json_parts_change(FILE *out, const char *key, uint64_t before, uint64_t now)
{
    struct change change = change_between(before, now);

    fprintf(out, ",\"%s_change\":%s%" PRIu64, key, change.is_loss ? "-" : "", change.size);
}

void json_parts_notes(FILE *out, const struct view *view)
{
    struct notes notes = notes_collect(view);

    fputs(",\n \"notes\":[", out);
    for (size_t i = 0; i < notes.count; i++) {
        json_parts_item(out, i);
        json_parts_value(out, json_pack("{ss so}", "code", notes.items[i].code, "text",
                                        json_parts_string(notes.items[i].text)));
    }
    fputc(']', out);
    notes_free(&notes);
}
