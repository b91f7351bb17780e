/* A trend as JSON. */
#include "output/json/parts.h"

#include "base/clock.h"

static void put_series(struct json_writer *json, const char *key, const uint64_t *numbers,
                       size_t count, uint64_t unit)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < count; i++)
        json_put_number(json, NULL, numbers[i] / unit);
    json_end(json);
}

static void put_course(struct json_writer *json, const struct trend *trend, const struct row *row)
{
    const struct trend_course *course = trend_course_of(trend, row);

    json_put_text(json, "pattern", growth_pattern_names[course->growth.pattern]);
    put_series(json, "series_bytes", course->series.samples, trend->clock.span_count, 1);
}

void json_write_trend(struct printer *printer, const struct trend *trend)
{
    struct json_writer json = json_begin_report(printer);
    const struct table_list *list = &trend->table->lists[TABLE_HEAP];

    json_put_notes(&json, &trend->heading->notes);
    json_put_number(&json, "snapshots", trend->snapshot_count);
    put_series(&json, "series_ms", trend->clock.sample_ns, trend->clock.span_count, NS_PER_MS);
    json_begin_object(&json, "total");
    put_course(&json, trend, NULL);
    json_put_columns(&json, trend->table, &trend->table->total, list->columns);
    json_end(&json);
    json_begin_list(&json, "sites", list->listed_count, list->count);
    for (size_t i = 0; i < list->listed_count; i++) {
        json_begin_object(&json, NULL);
        put_course(&json, trend, list->rows[i]);
        json_put_site(&json, printer, trend->table, list->rows[i]);
        json_end(&json);
    }
    json_end(&json);
    json_end(&json);
}
