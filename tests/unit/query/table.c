/* How the site table sums its columns, and the lists of names that follow from its declarations. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#undef fail /* cmocka's; base/error.h has its own */
#include "format/output_formats.h"
#include "query/table.h"

/* A site for each letter, in the function of that name, which has lost its `bytes`. */
static struct profile *profile_of(const char *letters, uint64_t bytes)
{
    struct profile *profile = profile_create();
    uint32_t module = profile_add_module(profile, &(struct profile_module){.path = "/app"});

    profile_add_process(profile, &(struct profile_process){.pid = 1, .depth = 32});
    for (; *letters != '\0'; letters++) {
        uint32_t location = profile_add_location(
            profile, &(struct profile_location){
                         .module = module,
                         .offset = (uint64_t)*letters,
                         .frames = &(struct profile_frame){.function = (char[]){*letters, 0}},
                         .frame_count = 1,
                     });
        struct profile_figures figures = {
            .live = {bytes, 1}, .allocated = {bytes, 1}, .lost = {bytes, 1}};

        profile_add_site(
            profile, &(struct profile_site){.locations = &location, .location_count = 1}, &figures);
    }
    return profile;
}

static void added_columns_are_in_every_sum(void **state)
{
    struct profile *profile = profile_of("abc", 100);
    struct table *table = table_create(
        profile, &(struct query){.listing = {.order = COLUMN_PINNED_BYTES, .max_rows = 1}});

    (void)state;
    for (size_t site = 0; site < 3; site++)
        table_add(table, site, COLUMN_PINNED_BYTES, 1U << site);
    table_list(table);

    struct measures omitted = table_omitted(table, &table->lists[TABLE_HEAP]);
    struct measures category = usage_heap(&table->categories[0].usage);
    struct measures all = usage_sum(&table->usage);

    assert_int_equal(table_value(table, &omitted, COLUMN_PINNED_BYTES), 3);
    assert_int_equal(table_value(table, &category, COLUMN_PINNED_BYTES), 7);
    assert_int_equal(table_value(table, &all, COLUMN_PINNED_BYTES), 7);
    assert_int_equal(table_value(table, &table->total, COLUMN_PINNED_BYTES), 7);
    table_free(table);
    profile_free(profile);
}

static void a_derived_column_has_both_sides_of_a_diff(void **state)
{
    struct profile *base = profile_of("a", 100), *profile = profile_of("a", 130);
    struct table *table = table_create(profile, &(struct query){.base = base});

    (void)state;
    assert_true(column_has_change(COLUMN_ALL_LOST_BYTES));

    struct measures measures = table_measures(table, &table->rows[0]);

    assert_int_equal(table_before(table, &measures, COLUMN_ALL_LOST_BYTES), 100);
    assert_int_equal(table_value(table, &measures, COLUMN_ALL_LOST_BYTES), 130);
    table_free(table);
    profile_free(base);
    profile_free(profile);
}

static void a_series_counts_only_the_last_profile(void **state)
{
    struct profile *first = profile_of("abc", 100), *second = profile_of("dc", 30);
    struct table *table = table_create(first, &(struct query){.is_series = true});
    const uint64_t expected[] = {0, 0, 30, 30};

    (void)state;
    table_count(table, first);
    table_count(table, second);
    assert_int_equal(table->row_count, 4);
    assert_int_equal(table->counted_count, 2);
    for (size_t i = 0; i < table->row_count; i++)
        assert_int_equal(table_measures(table, &table->rows[i]).now.live.bytes, expected[i]);
    assert_int_equal(table->total.now.live.bytes, 60);
    table_free(table);
    profile_free(first);
    profile_free(second);
}

static void each_key_decides_the_ties_of_the_one_before(void **state)
{
    /* Live bytes and blocks, then allocated bytes and blocks, in the order expected. */
    static const uint64_t values[][4] = {{9, 1, 9, 1},  {8, 2, 8, 2},  {8, 1, 20, 2}, {8, 1, 10, 3},
                                         {8, 1, 10, 2}, {8, 1, 10, 2}, {1, 1, 99, 9}};
    enum { COUNT = sizeof values / sizeof *values };
    struct profile *profile = profile_of("abcdefg", 0);

    (void)state;
    for (size_t i = 0; i < COUNT; i++)
        profile_set_figures(profile, i * 3 % COUNT,
                            &(struct profile_figures){.live = {values[i][0], values[i][1]},
                                                      .allocated = {values[i][2], values[i][3]}});

    struct table *table = table_create(profile, &(struct query){.listing.max_rows = COUNT});
    const struct table_list *list = &table->lists[TABLE_HEAP];

    table_list(table);
    assert_int_equal(list->listed_count, COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        for (enum column_id id = 0; id <= COLUMN_ALLOCATED_BLOCKS; id++)
            assert_int_equal(table_cell(table, list->rows[i], id), values[i][id]);
    }
    assert_true(list->rows[4]->id < list->rows[5]->id);
    table_free(table);
    profile_free(profile);
}

static void messages_name_every_choice(void **state)
{
    (void)state;
    for (size_t i = 0; i < REPORT_FORMAT_COUNT; i++)
        assert_non_null(strstr(OUTPUT_FORMAT_NAMES, output_formats[i].name));
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        assert_true(columns[i].sort == NULL || strstr(COLUMN_SORT_NAMES, columns[i].sort) != NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(added_columns_are_in_every_sum),
        cmocka_unit_test(a_derived_column_has_both_sides_of_a_diff),
        cmocka_unit_test(a_series_counts_only_the_last_profile),
        cmocka_unit_test(each_key_decides_the_ties_of_the_one_before),
        cmocka_unit_test(messages_name_every_choice),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
