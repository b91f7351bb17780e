#include "output/text/text_map.h"

#include <inttypes.h>
#include <string.h>

#include "base/printable.h"
#include "base/scale.h"

/* As in jcmd. The list of sites has the whole stack. */
enum { MAP_FRAMES = 4 };

/* One entry has what one site mapped side by side, but each thread's stack has its own. */
static bool continues(const struct view_region *last, const struct view_region *next)
{
    const struct profile_region *a = last->region, *b = next->region;

    return a->process == b->process && a->end == b->start && last->site == next->site &&
           ((a->flags ^ b->flags) & ~(uint32_t)LEDGER_REGION_COMMITTED) == 0 &&
           (a->serial == b->serial || (a->flags & LEDGER_REGION_STACK) == 0);
}

static bool is_committed(const struct view_region *piece)
{
    return (piece->region->flags & LEDGER_REGION_COMMITTED) != 0;
}

/* Past the pieces that are committed if the first is, or else not committed. */
static const struct view_region *skip_alike(const struct view_region *first,
                                            const struct view_region *end)
{
    const struct view_region *piece = first;

    while (piece < end && is_committed(piece) == is_committed(first))
        piece++;
    return piece;
}

static void write_range(const struct text_page *page, const struct view_region *first,
                        const struct view_region *end, const char *state)
{
    uint64_t start = first->region->start, stop = end[-1].region->end;

    fprintf(page->out, "[0x%016" PRIx64 " - 0x%016" PRIx64 "] %s %s", start, stop, state,
            scale_format(stop - start, page->scale).text);
}

/* A frame's text has a line for each inlined call. */
static void write_indented(FILE *out, const struct cached_frame *frame)
{
    const char *line = frame->text, *end = line + frame->text_size;

    while (line < end) {
        const char *next = (const char *)memchr(line, '\n', (size_t)(end - line)) + 1;

        fprintf(out, "    %.*s", (int)(next - line), line);
        line = next;
    }
}

static void write_owner(FILE *out, const struct view_region *piece)
{
    const struct view_site *site = piece->site;
    uint32_t flags = piece->region->flags;

    if (flags & LEDGER_REGION_FILE)
        fputs(" of a file or shared memory", out);
    if (site == NULL) {
        fputs(flags & LEDGER_REGION_ALLOCATOR ? " for the allocator (its blocks count as malloc)\n"
                                              : " inherited at the fork (not counted)\n",
              out);
        return;
    }
    fputs(" for ", out);
    printable_write(out, site->category);
    fprintf(out, "%s%s\n", site->kind == LEDGER_KIND_STACK ? " Stack" : "",
            site->frame_count > 0 ? " from" : "");
    for (size_t i = 0; i < site->frame_count && i < MAP_FRAMES; i++)
        write_indented(out, site->frames[i]);
}

static void write_entry(const struct text_page *page, const struct view_region *first,
                        const struct view_region *end)
{
    bool is_mixed = skip_alike(first, end) != end;

    write_range(page, first, end,
                !is_mixed && is_committed(first) ? "reserved and committed" : "reserved");
    write_owner(page->out, first);
    for (const struct view_region *next; is_mixed && first < end; first = next) {
        next = skip_alike(first, end);
        if (is_committed(first)) {
            fputc('\t', page->out);
            write_range(page, first, next, "committed");
            fputc('\n', page->out);
        }
    }
    fputc('\n', page->out);
}

void text_map_write(const struct text_page *page)
{
    const struct view *view = page->view;
    const struct profile *profile = view->profile;

    for (size_t first = 0, end; first < view->region_count; first = end) {
        uint32_t process = view->regions[first].region->process;

        if (profile->process_count == 1 && first == 0)
            fputs("Virtual memory map:\n\n", page->out);
        else if (first == 0 || process != view->regions[first - 1].region->process)
            fprintf(page->out, "Virtual memory map of process %" PRIu32 ":\n\n",
                    profile->processes[process].pid);
        end = first + 1;
        while (end < view->region_count && continues(&view->regions[end - 1], &view->regions[end]))
            end++;
        write_entry(page, view->regions + first, view->regions + end);
    }
    if (view->region_count > 0 && view->region_count < profile->region_count)
        fputs("(the map has only the mappings of the sites that are listed)\n\n", page->out);
}
