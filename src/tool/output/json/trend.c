/* A trend as JSON. */
#include "output/json/parts.h"

#include "base/clock.h"

#include <math.h>

static void put_series(struct json_writer *json, const char *key, const uint64_t *numbers,
                       size_t count, uint64_t unit)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < count; i++)
        json_put_number(json, NULL, numbers[i] / unit);
    json_end(json);
}

static void put_course(struct json_writer *json, const struct trend *trend,
                       const struct trend_course *course)
{
    json_put_text(json, "pattern", growth_pattern_names[course->growth.pattern]);
    put_series(json, "series_bytes", course->series.samples, trend->clock.span_count, 1);
}

static void put_sum(struct json_writer *json, const char *key, const struct trend *trend,
                    enum trend_sum sum)
{
    double rate = trend->courses[sum].growth.bytes_per_hour;

    json_begin_object(json, key);
    put_course(json, trend, &trend->courses[sum]);
    json_put_number(json, "bytes_per_hour", (uint64_t)fmin(round(rate), (double)INT64_MAX));
    json_end(json);
}

static void put_list(struct json_writer *json, struct printer *printer, const struct trend *trend,
                     const char *key, enum table_list_id id)
{
    const struct table_list *list = &trend->table->lists[id];

    json_begin_list(json, key, list->listed_count, list->count);
    for (size_t i = 0; i < list->listed_count; i++) {
        uint32_t pid = trend->holders[trend_series_of(trend, list->rows[i])].pid;

        json_begin_object(json, NULL);
        put_course(json, trend, trend_course_of(trend, list->rows[i]));
        json_put_if(json, "pid", pid != 0, pid);
        json_put_site(json, printer, trend->table, list->rows[i]);
        json_end(json);
    }
    json_end(json);
}

void json_write_trend(struct printer *printer, const struct trend *trend)
{
    struct json_writer json = json_begin_report(printer);
    const struct table *table = trend->table;

    json_put_notes(&json, &trend->heading->notes);
    json_put_number(&json, "snapshots", trend->snapshot_count);
    put_series(&json, "series_ms", trend->clock.sample_ns, trend->clock.span_count, NS_PER_MS);
    json_begin_object(&json, "total");
    put_course(&json, trend, &trend->courses[TREND_HEAP]);
    json_put_columns(&json, table, &table->total, table->lists[TABLE_HEAP].columns);
    json_end(&json);
    put_sum(&json, "mapped", trend, TREND_MAPPED);
    if (trend->knows_rss)
        put_sum(&json, "rss", trend, TREND_RSS);
    else
        json_put_text(&json, "rss", NULL);
    put_list(&json, printer, trend, "sites", TABLE_HEAP);
    put_list(&json, printer, trend, "mmap_sites", TABLE_MAPPINGS);
    put_list(&json, printer, trend, "arena_sites", TABLE_ARENA_BLOCKS);
    json_end(&json);
}
