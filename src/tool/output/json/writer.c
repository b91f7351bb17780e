#include "output/json/writer.h"

#include "base/change.h"
#include "base/memory.h"
#include "base/printable.h"
#include "format/decimal.h"

#include <assert.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static void begin_value(struct json_writer *json, const char *key)
{
    if (json->needs_comma)
        fputc_unlocked(',', json->out);
    if (json->levels[json->depth].has_lines && (json->needs_comma || key == NULL))
        fputs_unlocked(key == NULL ? "\n  " : "\n ", json->out);
    if (key != NULL) {
        fputc_unlocked('"', json->out);
        fputs_unlocked(key, json->out);
        fputs_unlocked("\":", json->out);
    }
    json->needs_comma = true;
}

static void begin(struct json_writer *json, const char *key, const char brackets[2], bool has_lines)
{
    assert(json->depth + 1 < JSON_WRITER_MAX_DEPTH);
    json_put_verbatim(json, key, brackets, 1);
    json->depth++;
    json->levels[json->depth].closer = brackets[1];
    json->levels[json->depth].has_lines = has_lines;
    json->needs_comma = false;
}

void json_begin_document(struct json_writer *json)
{
    begin(json, NULL, "{}", true);
}

void json_begin_object(struct json_writer *json, const char *key)
{
    begin(json, key, "{}", false);
}

void json_begin_array(struct json_writer *json, const char *key)
{
    begin(json, key, "[]", false);
}

void json_begin_lines(struct json_writer *json, const char *key)
{
    begin(json, key, "[]", true);
}

void json_end(struct json_writer *json)
{
    fputc_unlocked(json->levels[json->depth].closer, json->out);
    if (json->depth == 1 && json->levels[1].has_lines)
        fputc_unlocked('\n', json->out);
    json->depth--;
    json->needs_comma = true;
}

void json_put_verbatim(struct json_writer *json, const char *key, const char *bytes, size_t size)
{
    begin_value(json, key);
    fwrite_unlocked(bytes, 1, size, json->out);
}

static void put_word(struct json_writer *json, const char *key, const char *word)
{
    json_put_verbatim(json, key, word, strlen(word));
}

void json_put_change(struct json_writer *json, const char *key, uint64_t before, uint64_t now)
{
    struct change change = change_between(before, now);
    char text[1 + DECIMAL_MAX] = "-";

    decimal_format(text + 1, change.size);
    put_word(json, key, text + !change.is_loss);
}

void json_put_number(struct json_writer *json, const char *key, uint64_t value)
{
    json_put_change(json, key, 0, value);
}

void json_put_flag(struct json_writer *json, const char *key, bool value)
{
    put_word(json, key, value ? "true" : "false");
}

void json_put_if(struct json_writer *json, const char *key, bool is_known, uint64_t value)
{
    if (is_known)
        json_put_number(json, key, value);
    else
        put_word(json, key, "null");
}

void json_put_name(struct json_writer *json, const char *key, const char *name)
{
    json_put_verbatim(json, key, "\"", 1);
    fputs_unlocked(name, json->out);
    fputc_unlocked('"', json->out);
}

static int write_piece(const char *bytes, size_t size, void *context)
{
    const struct json_writer *json = context;

    if (!json->is_for_page) {
        fwrite_unlocked(bytes, 1, size, json->out);
        return 0;
    }
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '<')
            fputs_unlocked("\\u003c", json->out);
        else
            fputc_unlocked(bytes[i], json->out);
    }
    return 0;
}

void json_put_text(struct json_writer *json, const char *key, const char *text)
{
    if (text == NULL) {
        put_word(json, key, "null");
        return;
    }

    char *valid = json->is_for_page ? printable_copy(text) : printable_utf8(text);
    json_t *string = json_string_nocheck(valid);

    begin_value(json, key);
    if (json_dump_callback(string, write_piece, json, JSON_ENCODE_ANY | JSON_ENSURE_ASCII) != 0)
        memory_exhausted();
    json_decref(string);
    free(valid);
}
