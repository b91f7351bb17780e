#include "output/html/html.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/notes.h"
#include "base/memory.h"
#include "output/html/html_history.h"
#include "output/html/html_sites.h"
#include "output/html/html_text.h"
#include "output/json/json_parts.h"
#include "output/text/text_heading.h"
#include "query/sampling_error.h"

/* mk/html.mk makes it of the files in html/. */
static const unsigned char page[] = {
#include <html_page.inc>
    0};
static const char data_mark[] = "@DATA@";

static void write_heading(FILE *out, const struct view *view, enum scale scale)
{
    char *text, *rest;
    size_t size, count = 0;
    FILE *lines = open_memstream(&text, &size);

    if (lines == NULL)
        memory_exhausted();
    text_heading_write_processes(lines, view, scale);
    if (fclose(lines) != 0)
        memory_exhausted();
    fputs(",\n\"heading\":[", out);
    for (char *line = strtok_r(text, "\n", &rest); line != NULL;
         line = strtok_r(NULL, "\n", &rest)) {
        json_parts_item(out, count++);
        html_text_write(out, line);
    }
    fputc(']', out);
    free(text);
}

static void write_notes(FILE *out, const struct view *view)
{
    struct notes notes = notes_collect(view);

    fputs(",\n\"notes\":[", out);
    for (size_t i = 0; i < notes.count; i++) {
        json_parts_item(out, i);
        fprintf(out, "{\"code\":\"%s\",\"text\":", notes.items[i].code);
        html_text_write(out, notes.items[i].text);
        fputc('}', out);
    }
    fputc(']', out);
    notes_free(&notes);
}

static void write_flag(FILE *out, const char *key, bool value)
{
    fprintf(out, ",\"%s\":%s", key, value ? "true" : "false");
}

static void write_data(FILE *out, const struct view *view, const struct report_options *options)
{
    static const char *const orders[] = {
        [VIEW_BY_LIVE] = "live", [VIEW_BY_BLOCKS] = "blocks", [VIEW_BY_ALLOCATED] = "allocated"};
    const struct profile *profile = view->profile;
    const char *program = profile->process_count > 0 ? profile->processes[0].executable : NULL;
    uint64_t rss_bytes = usage_rss_bytes(profile);
    struct sampling_error margin = sampling_error_of(view, &view->before, &view->total);

    fputs("{\"program\":", out);
    html_text_write(out, program != NULL ? basename(program) : NULL);
    fprintf(out, ",\"order\":\"%s\"", orders[view->order]);
    write_flag(out, "isDiff", view->base != NULL);
    write_flag(out, "isAtPeak", view->at_peak);
    write_flag(out, "hasPeak",
               profile->peak.sites_at_peak_known &&
                   (view->base == NULL || view->base->peak.sites_at_peak_known));
    json_parts_count(out, "peak", profile->peak.known, profile->peak.bytes);
    json_parts_count(out, "peakError", true, profile->peak.error_bytes);
    json_parts_count(out, "liveError", sampling_error_applies(view),
                     view->base != NULL ? margin.change : margin.live);
    json_parts_count(out, "rss", rss_bytes != 0, rss_bytes);
    write_heading(out, view, options->scale);
    write_notes(out, view);
    html_sites_write(out, view);
    if (options->history_folder != NULL)
        html_history_write(out, options->history_folder, profile->processes[0].run, &view->focus);
    fputc('}', out);
}

void html_write(FILE *out, const struct view *view, const struct report_options *options)
{
    const char *text = (const char *)page;
    const char *mark = strstr(text, data_mark);

    fwrite(text, 1, (size_t)(mark - text), out);
    write_data(out, view, options);
    fputs(mark + strlen(data_mark), out);
}
