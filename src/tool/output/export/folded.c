#include "output/export/folded.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "output/export.h"

/* Takes the name over. The format has no escapes: a semicolon would end the frame, and a number
 * after a last space would be read as a figure. */
static void write_name(FILE *out, char *name)
{
    char *space = strrchr(name, ' ');

    if (space != NULL && space[1 + strspn(space + 1, "0123456789.")] == '\0')
        *space = '_';
    for (char *next = name; (next = strchr(next, ';')) != NULL;)
        *next = ':';
    fputs(name, out);
    free(name);
}

void folded_format_frame(FILE *out, const struct cached_frame *frame)
{
    for (size_t i = frame->call_count; i-- > 0;) {
        write_name(out, export_call_name(frame, i));
        if (i > 0)
            fputc(';', out);
    }
}

void folded_write_stack(FILE *out, const struct view_site *site, size_t most)
{
    if (site->frame_count == 0)
        write_name(out, export_text(site->category));
    for (size_t i = MIN(site->frame_count, most); i-- > 0;) {
        fwrite_unlocked(site->frames[i]->text, 1, site->frames[i]->text_size, out);
        if (i > 0)
            fputc_unlocked(';', out);
    }
}

static uint64_t weight(const struct profile_figures *figures, enum view_order order)
{
    if (order == VIEW_BY_ALLOCATED)
        return figures->allocated.bytes;
    return order == VIEW_BY_BLOCKS ? figures->live.blocks : figures->live.bytes;
}

static void write_line(FILE *out, const struct view *view, const struct view_site *site)
{
    uint64_t before = weight(&site->before, view->order), now = weight(&site->figures, view->order);

    if (before == 0 && now == 0)
        return;
    folded_write_stack(out, site, SIZE_MAX);
    if (view->base != NULL)
        fprintf(out, " %" PRIu64, before);
    fprintf(out, " %" PRIu64 "\n", now);
}

void folded_write(FILE *out, const struct view *view, const struct report_options *options)
{
    struct view_site other = export_other_site(view);

    (void)options;
    for (size_t i = 0; i < view->listed_count; i++)
        write_line(out, view, &view->sites[i]);
    write_line(out, view, &other);
}
