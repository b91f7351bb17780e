/* The tracker's figures about itself, as text. */
#include "output/text/page.h"

#include "output/names.h"

#include <inttypes.h>

enum { LABEL_WIDTH = 30 };

static void write_section(const struct text_page *page, const struct statistics_section *section)
{
    fprintf(page->out, "%s:\n", section->name.label);
    for (const struct statistics_row *row = section->rows; row->name.key != NULL; row++) {
        fprintf(page->out, "  %-*s", LABEL_WIDTH, row->name.label);
        if (row->is_bytes)
            fprintf(page->out, "%12s\n", scale_format(row->value, page->scale).text);
        else
            fprintf(page->out, "%12" PRIu64 "\n", row->value);
    }
    fputc('\n', page->out);
}

static void write_stacks(FILE *out, struct statistics_stacks stacks)
{
    fprintf(out, "%12" PRIu64 " %14" PRIu64 "\n", stacks.sites, stacks.allocated_blocks);
}

void text_statistics(const struct text_page *page, const struct statistics *statistics)
{
    FILE *out = page->out;

    for (size_t i = 0; i < STATISTICS_SECTIONS; i++)
        write_section(page, &statistics->sections[i]);
    fprintf(out, "%-*s  %12s %14s\n", LABEL_WIDTH, "Truncated walks:", "stacks", "allocations");
    for (size_t end = LEDGER_END_COMPLETE + 1; end < LANGUAGES_END_COUNT; end++) {
        fprintf(out, "  %-*s", LABEL_WIDTH, names_of_ends[end].label);
        write_stacks(out, statistics->by_end[end]);
    }
    fprintf(out, "\n%-*s  %12s %14s\n", LABEL_WIDTH, "Stack depth:", "stacks", "allocations");
    for (size_t depth = 0; depth <= PROFILE_MAX_STACK; depth++) {
        if (statistics->by_depth[depth].sites > 0) {
            fprintf(out, "  %-*zu", LABEL_WIDTH, depth);
            write_stacks(out, statistics->by_depth[depth]);
        }
    }
}
