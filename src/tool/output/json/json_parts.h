/* The pieces of a JSON report that is streamed. */
#ifndef NMT_OUTPUT_JSON_JSON_PARTS_H
#define NMT_OUTPUT_JSON_JSON_PARTS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "query/view.h"

/* null for NULL. The text may hold any bytes. */
json_t *json_parts_string(const char *text);
/* null unless it is known. */
json_t *json_parts_integer_if(bool known, uint64_t value);

/* Takes the value over. As ASCII, it is safe on a terminal too. */
void json_parts_value(FILE *out, json_t *value);
/* Begins the line of a list's item. */
void json_parts_item(FILE *out, size_t index);

/* Members that follow another. That of a change is named KEY_change. */
void json_parts_count(FILE *out, const char *key, bool known, uint64_t value);
void json_parts_change(FILE *out, const char *key, uint64_t before, uint64_t now);
void json_parts_notes(FILE *out, const struct view *view);

#endif
