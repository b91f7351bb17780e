/* The parts that JSON reports share. */
#ifndef NMT_OUTPUT_JSON_PARTS_H
#define NMT_OUTPUT_JSON_PARTS_H

#include "output/json/json.h"
#include "output/json/writer.h"

/* Begins a document, with its version. */
struct json_writer json_begin_report(const struct printer *printer);

void json_put_notes(struct json_writer *json, const struct notes *notes);
void json_put_processes(struct json_writer *json, const char *key, const struct profile *profile);

/* One frame, as in `frames`, or null if there is no such call. */
void json_put_call(struct json_writer *json, const char *key, struct stack_call call);

/* The members truncated, truncated_by and frames. */
void json_put_stack(struct json_writer *json, struct printer *printer, const struct stack *stack);

/* The columns of those sets, and in a diff their changes. */
void json_put_columns(struct json_writer *json, const struct table *table,
                      const struct measures *measures, unsigned sets);

/* Puts omitted_KEY, and begins the array KEY. */
void json_begin_list(struct json_writer *json, const char *key, size_t listed, size_t count);

/* The members of one site. */
void json_put_site(struct json_writer *json, struct printer *printer, struct table *table,
                   const struct row *row);

/* A whole list of them. */
void json_put_sites(struct json_writer *json, struct printer *printer, struct table *table,
                    const char *key, enum table_list_id id);

#endif
