/* The virtual memory map of a text report. */
#include "output/text/page.h"

#include "analysis/memory_map.h"
#include "base/printable.h"

#include <inttypes.h>
#include <sys/param.h>

/* As in jcmd. The list of sites has the whole stack. */
enum { MAP_FRAMES = 4, MAP_INDENT = 4 };

/* One entry has what one site mapped side by side, but each thread's stack has its own. */
static bool continues(const struct memory_map_region *last, const struct memory_map_region *next)
{
    const struct profile_region *a = last->region, *b = next->region;

    return a->process == b->process && a->end == b->start && last->row == next->row &&
           ((a->flags ^ b->flags) & ~(uint32_t)LEDGER_REGION_COMMITTED) == 0 &&
           (a->serial == b->serial || (a->flags & LEDGER_REGION_STACK) == 0);
}

static bool is_committed(const struct memory_map_region *piece)
{
    return (piece->region->flags & LEDGER_REGION_COMMITTED) != 0;
}

/* Past the pieces that are committed if the first is, or else not committed. */
static const struct memory_map_region *skip_alike(const struct memory_map_region *first,
                                                  const struct memory_map_region *end)
{
    const struct memory_map_region *piece = first;

    while (piece < end && is_committed(piece) == is_committed(first))
        piece++;
    return piece;
}

static void write_range(const struct text_page *page, const struct memory_map_region *first,
                        const struct memory_map_region *end, const char *state)
{
    uint64_t start = first->region->start, stop = end[-1].region->end;

    fprintf(page->out, "[0x%016" PRIx64 " - 0x%016" PRIx64 "] %s %s", start, stop, state,
            scale_format(stop - start, page->scale).text);
}

static void write_owner(const struct text_page *page, const struct memory_map_region *piece)
{
    const struct row *row = piece->row;
    FILE *out = page->out;
    struct stack stack;
    uint32_t flags = piece->region->flags;

    if (flags & LEDGER_REGION_FILE)
        fputs(" of a file or shared memory", out);
    if (row == NULL) {
        fputs(flags & LEDGER_REGION_ALLOCATOR ? " for the allocator (its blocks count as malloc)\n"
                                              : " inherited at the fork (not counted)\n",
              out);
        return;
    }
    fputs(" for ", out);
    printable_write(out, row->category);
    table_stack(page->table, row, &stack);
    fprintf(out, "%s%s%s\n", row->part == USAGE_STACK ? " Stack" : "",
            flags & LEDGER_REGION_THREAD_ENDED ? " (its thread ended and was not joined)" : "",
            stack.count > 0 ? " from" : "");
    stack.count = MIN(stack.count, MAP_FRAMES);
    stack.end = LEDGER_END_COMPLETE;
    text_write_stack(page->printer, &stack, MAP_INDENT, NULL);
}

static void write_entry(const struct text_page *page, const struct memory_map_region *first,
                        const struct memory_map_region *end)
{
    bool is_mixed = skip_alike(first, end) != end;

    write_range(page, first, end,
                !is_mixed && is_committed(first) ? "reserved and committed" : "reserved");
    write_owner(page, first);
    for (const struct memory_map_region *next; is_mixed && first < end; first = next) {
        next = skip_alike(first, end);
        if (is_committed(first)) {
            fputc('\t', page->out);
            write_range(page, first, next, "committed");
            fputc('\n', page->out);
        }
    }
    fputc('\n', page->out);
}

void text_map(const struct text_page *page, const struct memory_map *map)
{
    const struct profile *profile = page->table->profile;

    for (size_t first = 0, end; first < map->count; first = end) {
        uint32_t process = map->regions[first].region->process;

        if (profile->process_count == 1 && first == 0)
            fputs("Virtual memory map:\n\n", page->out);
        else if (first == 0 || process != map->regions[first - 1].region->process)
            fprintf(page->out, "Virtual memory map of process %" PRIu32 ":\n\n",
                    profile->processes[process].pid);
        end = first + 1;
        while (end < map->count && continues(&map->regions[end - 1], &map->regions[end]))
            end++;
        write_entry(page, map->regions + first, map->regions + end);
    }
    if (map->count > 0 && map->count < profile->region_count)
        fputs("(the map has only the mappings of the sites that are listed)\n\n", page->out);
}
