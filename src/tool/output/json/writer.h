/* Streams JSON, and owns its commas and line ends. The output is ASCII, so it is safe on a terminal
 * too. Write errors stay on the stream.
 *
 * A key is one of our own, and needs no escapes. It is NULL for an item of an array. */
#ifndef NMT_OUTPUT_JSON_WRITER_H
#define NMT_OUTPUT_JSON_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { JSON_WRITER_MAX_DEPTH = 16 };

/* Set the first two, and zero the rest. */
struct json_writer {
    FILE *out;
    /* Texts are then as printable_write shows them, and have no '<' that could end the element of a
     * web page that holds them. */
    bool is_for_page;

    /* The rest is private. */
    bool needs_comma;
    unsigned depth;
    struct {
        char closer;
        bool has_lines;
    } levels[JSON_WRITER_MAX_DEPTH];
};

/* A document is an object with a line for each member, and json_end ends its last line. */
void json_begin_document(struct json_writer *json);
void json_begin_object(struct json_writer *json, const char *key);
void json_begin_array(struct json_writer *json, const char *key);
void json_begin_lines(struct json_writer *json, const char *key); /* an array, an item to a line */
void json_end(struct json_writer *json);

void json_put_number(struct json_writer *json, const char *key, uint64_t value);
void json_put_flag(struct json_writer *json, const char *key, bool value);

/* null unless it is known. */
void json_put_if(struct json_writer *json, const char *key, bool is_known, uint64_t value);

/* `now` less `before`, which may be negative. */
void json_put_change(struct json_writer *json, const char *key, uint64_t before, uint64_t now);

/* A word of our own, which like a key needs no escapes. */
void json_put_name(struct json_writer *json, const char *key, const char *name);

/* null for NULL. The text may hold any bytes. */
void json_put_text(struct json_writer *json, const char *key, const char *text);

/* One or more values that are JSON already. */
void json_put_verbatim(struct json_writer *json, const char *key, const char *bytes, size_t size);

#endif
