/* A trend as text. */
#include "output/text/page.h"

#include "base/clock.h"
#include "base/printable.h"

#include <math.h>

static void write_sparkline(FILE *out, const uint64_t *samples, size_t count)
{
    static const char *const bars[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const size_t highest_bar = sizeof bars / sizeof *bars - 1;
    double low = INFINITY, high = 0;

    for (size_t i = 0; i < count; i++) {
        low = fmin(low, (double)samples[i]);
        high = fmax(high, (double)samples[i]);
    }
    for (size_t i = 0; i < count; i++) {
        double height = high > low ? ((double)samples[i] - low) / (high - low) : 0;

        fputs(bars[lround(height * (double)highest_bar)], out);
    }
}

static void write_course(const struct text_page *page, const struct trend *trend,
                         const struct row *row)
{
    const struct trend_course *course = trend_course_of(trend, row);
    const struct measures *measures = row != NULL ? &row->measures : &page->table->total;
    uint64_t rate = table_value(page->table, measures, COLUMN_BYTES_PER_HOUR);

    write_sparkline(page->out, course->series.samples, trend->clock.span_count);
    fprintf(page->out, " %s", growth_pattern_names[course->growth.pattern]);
    if (course->growth.bytes_per_hour > 0)
        fprintf(page->out, " +%s/h", scale_format(rate, page->scale).text);
    fprintf(page->out, " (%s to %s)", scale_format(course->series.samples[0], page->scale).text,
            scale_format(course->series.latest, page->scale).text);
    text_page_error(page, measures);
    text_page_columns(page, TABLE_HEAP, measures, " (", ")");
}

static void write_extent(FILE *out, const struct trend *trend)
{
    const struct growth_clock *clock = &trend->clock;
    double seconds =
        (double)(clock->sample_ns[clock->span_count - 1] - clock->sample_ns[0]) / NS_PER_SECOND;

    fprintf(out, "Trend of %zu snapshots over ", trend->snapshot_count);
    if (seconds < 120)
        fprintf(out, "%.1f seconds\n", seconds);
    else if (seconds < 7200)
        fprintf(out, "%.1f minutes\n", seconds / 60);
    else
        fprintf(out, "%.1f hours\n", seconds / 3600);
}

static void write_omitted(FILE *out, const struct trend *trend, const struct table_list *list)
{
    size_t counts[GROWTH_PATTERN_COUNT] = {0};
    const char *separator = "(Sites omitted: ";

    for (size_t i = list->listed_count; i < list->count; i++)
        counts[trend_course_of(trend, list->rows[i])->growth.pattern]++;
    for (size_t i = 0; i < GROWTH_PATTERN_COUNT; i++) {
        if (counts[i] > 0) {
            fprintf(out, "%s%zu %s", separator, counts[i], growth_pattern_names[i]);
            separator = ", ";
        }
    }
    if (list->listed_count < list->count)
        fputs(")\n", out);
}

void text_write_trend(struct printer *printer, const struct trend *trend)
{
    const struct text_page heading = text_page_of(printer, trend->heading->table);
    const struct text_page page = text_page_of(printer, trend->table);
    const struct table_list *list = &trend->table->lists[TABLE_HEAP];
    FILE *out = printer->out;
    struct stack stack;

    fputs("Native Memory Tracking:\n\n", out);
    text_heading(&heading, &trend->heading->notes);
    write_extent(out, trend);
    fputs("Total: ", out);
    write_course(&page, trend, NULL);
    fputs("\n\n", out);
    if (list->count == 0 || trend_course_of(trend, list->rows[0])->growth.bytes_per_hour == 0)
        fputs("No site shows sustained growth.\n\n", out);
    for (size_t i = 0; i < list->listed_count; i++) {
        fprintf(out, "%4zu.  ", i + 1);
        write_course(&page, trend, list->rows[i]);
        printable_line(out, " type=%s", list->rows[i]->category);
        table_stack(trend->table, list->rows[i], &stack);
        text_write_stack(printer, &stack, 0, NULL);
        fputc('\n', out);
    }
    write_omitted(out, trend, list);
}
