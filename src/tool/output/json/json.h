/* Reports as JSON; the manual lists every key. Sites are streamed, one to a line. */
#ifndef NMT_OUTPUT_JSON_JSON_H
#define NMT_OUTPUT_JSON_JSON_H

#include "analysis/interned.h"
#include "analysis/process_list.h"
#include "analysis/threads.h"
#include "analysis/trend.h"
#include "analysis/why/why.h"
#include "output/printer.h"
#include "profile/residency.h"

/* Each has a twin in output/text/text.h. */
void json_write(struct printer *printer, const struct analysis *analysis);
void json_write_rss(struct printer *printer, const struct analysis *analysis,
                    const struct residency *residency);
void json_write_trend(struct printer *printer, const struct trend *trend);
void json_write_why(struct printer *printer, const struct why *why);
void json_write_threads(struct printer *printer, struct threads *threads);
void json_write_interned(struct printer *printer, const struct interned *interned);
void json_write_process_list(struct printer *printer, const struct process_list *list);

#endif
