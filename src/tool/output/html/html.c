#include "output/html/html.h"

#include "analysis/history.h"
#include "base/clock.h"
#include "output/json/parts.h"
#include "output/text/text.h"

#include <stdlib.h>

/* mk/html.mk makes it of the files in page/. */
static const unsigned char page[] = {
#include "html_page.inc"
    0};

static const char data_mark[] = "@DATA@";

static void put_heading(struct json_writer *json, const struct table *table, enum scale scale)
{
    struct buffer lines;
    char *rest;

    text_write_processes(buffer_open(&lines), table, scale);
    json_begin_lines(json, "heading");
    for (char *line = strtok_r(buffer_close(&lines), "\n", &rest); line != NULL;
         line = strtok_r(NULL, "\n", &rest))
        json_put_text(json, NULL, line);
    json_end(json);
    free(lines.bytes);
}

static void put_history(struct json_writer *json, const struct history *history)
{
    json_begin_object(json, "history");
    json_put_number(json, "count", history->instant_count);
    json_begin_lines(json, "moments");
    for (size_t i = 0; i < history->moment_count; i++) {
        const struct history_moment *moment = &history->moments[i];

        json_begin_object(json, NULL);
        json_put_number(json, "ms", moment->ns / NS_PER_MS);
        json_put_if(json, "rss", moment->rss_bytes != 0, moment->rss_bytes);
        json_begin_array(json, "shares");
        for (size_t share = 0; share < moment->share_count; share++)
            json_put_number(json, NULL, moment->shares[share]);
        json_end(json);
        json_end(json);
    }
    json_end(json);
    json_put_text(json, "error", history->problem);
    json_begin_lines(json, "categories");
    for (size_t i = 0; i < history->category_count; i++)
        json_put_text(json, NULL, history->categories[i]);
    json_end(json);
    json_end(json);
}

static void put_data(struct json_writer *json, const struct analysis *analysis, enum scale scale)
{
    const struct table *table = analysis->table;
    const struct profile *profile = table->profile, *base = table->base;
    const char *program = profile->process_count > 0 ? profile->processes[0].executable : NULL;
    uint64_t rss_bytes = profile_rss_bytes(profile);

    json_begin_document(json);
    json_put_text(json, "program", program != NULL ? basename(program) : NULL);
    json_put_text(json, "order", columns[table_order(table)].sort);
    json_put_flag(json, "isDiff", base != NULL);
    json_put_flag(json, "isAtPeak", table->at_peak);
    json_put_flag(json, "hasPeak",
                  profile->peak.sites_at_peak_known &&
                      (base == NULL || base->peak.sites_at_peak_known));
    json_put_if(json, "peak", profile->peak.known, profile->peak.bytes);
    json_put_number(json, "peakError", profile->peak.error_bytes);
    json_put_if(
        json, "liveError", sampling_applies(&table->sampling),
        table_value(table, &table->total, base != NULL ? COLUMN_CHANGE_ERROR : COLUMN_LIVE_ERROR));
    json_put_flag(json, "arenasAreEstimates",
                  table_shows(table, TABLE_ARENA_BLOCKS, COLUMN_POOL_LIVE_ERROR));
    json_put_if(json, "rss", rss_bytes != 0, rss_bytes);
    put_heading(json, table, scale);
    json_put_notes(json, &analysis->notes);
    html_put_sites(json, table);
    if (analysis->history != NULL)
        put_history(json, analysis->history);
    json_end(json);
}

void html_write(struct printer *printer, const struct analysis *analysis)
{
    const char *text = (const char *)page;
    const char *mark = strstr(text, data_mark);

    fwrite(text, 1, (size_t)(mark - text), printer->out);
    put_data(&(struct json_writer){printer->out, .is_for_page = true}, analysis, printer->scale);
    fputs(mark + strlen(data_mark), printer->out);
}
