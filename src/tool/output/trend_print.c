#include "analysis/trend.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "analysis/statistics.h"
#include "base/printable.h"
#include "base/scale.h"
#include "output/json/json.h"
#include "output/json/json_parts.h"
#include "output/text/text.h"
#include "output/text/text_heading.h"
#include "profile/estimate.h"

enum { TEXT_SITES = 20, TEXT_FRAMES = 8, NS_PER_MS = 1000000, FORMAT_VERSION = 1 };

static const char *const patterns[GROWTH_PATTERN_COUNT] = {
    [GROWTH_STEADY] = "steady",       [GROWTH_RECENT] = "recent",
    [GROWTH_FILLED] = "filled",       [GROWTH_FLUCTUATING] = "fluctuating",
    [GROWTH_SHRINKING] = "shrinking", [GROWTH_FLAT] = "flat",
};

static uint64_t rate_of(const struct trend_site *site)
{
    return (uint64_t)fmin(round(site->growth.bytes_per_hour), (double)INT64_MAX);
}

static enum ledger_end end_of(const struct trend *trend, const struct trend_site *site)
{
    uint32_t stack = identity_site(trend->identity, site->site)->example;

    return identity_catalog(trend->identity)->stacks[stack].end;
}

/* Of the latest figure. Series keep no block counts, so all blocks are taken to be small. */
static uint64_t error_of(const struct trend *trend, const struct trend_site *site)
{
    return estimate_error((double)site->series->latest * (double)trend->sample_bytes,
                          trend->sample_bytes);
}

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

static void write_course(FILE *out, const struct trend *trend, const struct trend_site *site,
                         enum scale scale)
{
    const struct growth_series *series = site->series;

    write_sparkline(out, series->samples, trend->clock.span_count);
    fprintf(out, " %s", patterns[site->growth.pattern]);
    if (site->growth.bytes_per_hour > 0)
        fprintf(out, " +%s/h", scale_format(rate_of(site), scale).text);
    fprintf(out, " (%s to %s)", scale_format(series->samples[0], scale).text,
            scale_format(series->latest, scale).text);
    if (trend->sample_bytes != 0)
        fprintf(out, " (estimate ±%s)", scale_format_bound(error_of(trend, site), scale).text);
}

static void write_extent(FILE *out, const struct trend *trend)
{
    const struct growth_clock *clock = &trend->clock;
    double seconds = (double)(clock->sample_ns[clock->span_count - 1] - clock->sample_ns[0]) / 1e9;

    fprintf(out, "Trend of %zu snapshots over ", trend->snapshot_count);
    if (seconds < 120)
        fprintf(out, "%.1f seconds\n", seconds);
    else if (seconds < 7200)
        fprintf(out, "%.1f minutes\n", seconds / 60);
    else
        fprintf(out, "%.1f hours\n", seconds / 3600);
}

static void write_text_site(FILE *out, const struct trend *trend, size_t rank,
                            const struct report_options *options)
{
    const struct trend_site *site = &trend->sites[rank];
    struct cached_frame frames[LEDGER_MAX_DEPTH];
    size_t count = identity_frames(trend->identity, site->site, frames);
    size_t shown = options->top == 0 && count > TEXT_FRAMES ? TEXT_FRAMES : count;

    fprintf(out, "%4zu.  ", rank + 1);
    write_course(out, trend, site, options->scale);
    printable_line(out, " type=%s", identity_site(trend->identity, site->site)->category);
    for (size_t i = 0; i < shown; i++)
        text_format_frame(out, &frames[i]);
    if (shown < count)
        fprintf(out, "[%zu more]\n", count - shown);
    else if (identity_group(trend->identity) == FOCUS_BY_STACK &&
             end_of(trend, site) != LEDGER_END_COMPLETE)
        fprintf(out, "[stack truncated: %s]\n", statistics_ends[end_of(trend, site)].label);
    fputc('\n', out);
}

static void write_text(FILE *out, const struct trend *trend, const struct view *latest,
                       const struct report_options *options)
{
    size_t omitted[GROWTH_PATTERN_COUNT] = {0}, listed = 0;
    size_t top = options->top != 0 ? options->top : TEXT_SITES;
    const char *separator = "(Sites omitted: ";

    fputs("Native Memory Tracking:\n\n", out);
    text_heading_write(out, latest, options->scale);
    write_extent(out, trend);
    fputs("Total: ", out);
    write_course(out, trend, &trend->total, options->scale);
    fputs("\n\n", out);
    if (trend->site_count == 0 || trend->sites[0].growth.bytes_per_hour == 0)
        fputs("No site shows sustained growth.\n\n", out);
    for (size_t i = 0; i < trend->site_count; i++) {
        if (i < top && trend->sites[i].growth.pattern != GROWTH_FLAT)
            write_text_site(out, trend, listed++, options);
        else
            omitted[trend->sites[i].growth.pattern]++;
    }
    for (size_t i = 0; i < GROWTH_PATTERN_COUNT; i++) {
        if (omitted[i] > 0) {
            fprintf(out, "%s%zu %s", separator, omitted[i], patterns[i]);
            separator = ", ";
        }
    }
    if (listed < trend->site_count)
        fputs(")\n", out);
}

static void write_numbers(FILE *out, const uint64_t *numbers, size_t count, uint64_t unit)
{
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%c%" PRIu64, i > 0 ? ',' : '[', numbers[i] / unit);
    fputc(']', out);
}

static void write_json_course(FILE *out, const struct trend *trend, const struct trend_site *site)
{
    fprintf(out,
            "\"pattern\":\"%s\",\"bytes_per_hour\":%" PRIu64 ",\"live_bytes\":%" PRIu64
            ",\"series_bytes\":",
            patterns[site->growth.pattern], rate_of(site), site->series->latest);
    write_numbers(out, site->series->samples, trend->clock.span_count, 1);
    if (trend->sample_bytes != 0)
        fprintf(out, ",\"live_error_bytes\":%" PRIu64, error_of(trend, site));
}

static void write_json_site(FILE *out, const struct trend *trend, const struct trend_site *site,
                            enum focus_group group)
{
    struct cached_frame frames[LEDGER_MAX_DEPTH];
    size_t count = identity_frames(trend->identity, site->site, frames);
    bool is_truncated = group == FOCUS_BY_STACK && end_of(trend, site) != LEDGER_END_COMPLETE;

    fprintf(out, "{\"id\":\"%016" PRIx64 "\",\"category\":", site->id);
    json_parts_value(out, json_parts_string(identity_site(trend->identity, site->site)->category));
    fprintf(out, ",\"truncated\":%s,", is_truncated ? "true" : "false");
    write_json_course(out, trend, site);
    fputs(",\"frames\":[", out);
    for (size_t i = 0; i < count; i++) {
        fputs(i > 0 ? "," : "", out);
        json_report_format_frame(out, &frames[i]);
    }
    fputs("]}", out);
}

static void write_json(FILE *out, const struct trend *trend, const struct view *latest,
                       const struct report_options *options)
{
    size_t count = trend->site_count;

    if (options->top != 0 && options->top < count)
        count = options->top;
    fprintf(out, "{\"version\":%d", FORMAT_VERSION);
    json_parts_notes(out, latest);
    fprintf(out, ",\n \"snapshots\":%zu,\"series_ms\":", trend->snapshot_count);
    write_numbers(out, trend->clock.sample_ns, trend->clock.span_count, NS_PER_MS);
    fputs(",\n \"total\":{", out);
    write_json_course(out, trend, &trend->total);
    fprintf(out, "},\"omitted_sites\":%zu,\n \"sites\":[", trend->site_count - count);
    for (size_t i = 0; i < count; i++) {
        json_parts_item(out, i);
        write_json_site(out, trend, &trend->sites[i], identity_group(trend->identity));
    }
    fputs("]}\n", out);
}

void trend_print(FILE *out, const struct trend *trend, const struct report_options *options)
{
    /* For the processes and the notes. */
    struct view *latest =
        report_view(trend->latest, &(struct report_options){.focus = options->focus});

    (options->format == REPORT_JSON ? write_json : write_text)(out, trend, latest, options);
    view_free(latest);
}
