#include "format/settings.h"
#include "format/file_names.h"
#include "support/checks.h"

static struct settings settings;

static bool parse(const char *variable, const char *text)
{
    const struct setting *setting = settings_table;

    while (setting->variable != NULL && strcmp(setting->variable, variable) != 0)
        setting++;
    assert_non_null(setting->variable);
    return setting->parse(&settings, text);
}

/* `texts` ends with NULL. */
static void assert_refused(const char *variable, const char *const *texts)
{
    struct settings before = settings;

    for (; *texts != NULL; texts++) {
        assert_string_equal(parse(variable, *texts) ? *texts : "refused", "refused");
        assert_true(settings.depth == before.depth && settings.at_exit == before.at_exit &&
                    settings.output == before.output && settings.ledger_dir == before.ledger_dir);
    }
}

static void depth_is_a_number_in_range(void **state)
{
    (void)state;
    assert_true(parse("NMT_DEPTH", "1") && settings.depth == 1);
    assert_true(parse("NMT_DEPTH", "256") && settings.depth == 256);
    assert_true(parse("NMT_DEPTH", " 010\r\n") && settings.depth == 10);
    assert_refused("NMT_DEPTH", (const char *[]){"", " ", "0", "257", "-1", "1.5", "3 2", "0x10",
                                                 "8k", "4294967297", "18446744073709551617", NULL});
}

static void words_have_any_case_and_blanks(void **state)
{
    (void)state;
    assert_true(parse("NMT_AT_EXIT", " RAW\r") && settings.at_exit == SETTINGS_RAW);
    assert_true(parse("NMT_AT_EXIT", "Report") && settings.at_exit == SETTINGS_REPORT);
    assert_refused("NMT_AT_EXIT", (const char *[]){"", "ra", "rawer", "raw report", NULL});
}

static void a_folder_is_as_long_as_the_message_says(void **state)
{
    static char path[3842];

    (void)state;
    memset(path, 'x', 3840);
    assert_true(parse("NMT_OUTPUT", path) && settings.output == path);
    assert_true(parse("NMT_LEDGER_DIR", " a b "));
    assert_string_equal(settings.ledger_dir, " a b ");
    path[3840] = 'x';
    assert_refused("NMT_OUTPUT", (const char *[]){"", "out\r", "a\nb", path, NULL});
    assert_refused("NMT_LEDGER_DIR", (const char *[]){"", "out\r", path, NULL});
}

static void names_hold_every_field_and_read_back(void **state)
{
    const struct ledger_name small = {.pid = 1, .exec_number = 2, .start_ticks = 3, .run = 5};
    const struct ledger_name large = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT32_MAX, UINT32_MAX};
    struct ledger_name read;
    char text[FILE_NAMES_MAX];

    (void)state;
    file_names_format_raw(text, &small);
    assert_string_equal(text, "nmt-1-2-3-0-5.nmt");
    file_names_format_supervisor(text, 5);
    assert_string_equal(text, "nmt-5.supervisor");
    file_names_format_ledger(text, &small);
    assert_string_equal(text, "nmt-1-2-3-0-5.ledger");
    assert_true(file_names_parse_ledger(text, &read));
    assert_memory_equal(&read, &small, sizeof read);
    file_names_format_ledger(text, &large);
    assert_true(file_names_parse_ledger(text, &read));
    assert_memory_equal(&read, &large, sizeof read);
}

static void other_files_are_not_ledgers(void **state)
{
    static const char *const others[] = {
        "",
        "nmt-",
        "nmt-5.supervisor",
        "nmt-1-2-3-4-5.nmt",
        "nmt-1-2-3-4-5.ledger.part",
        "nmt-1-2-3-4.ledger",
        "nmt-1-2-3-4-5-6.ledger",
        "nmt-1--3-4-5.ledger",
        "nmt-4294967296-2-3-4-5.ledger",
        "nmt-1-2-3-4-18446744073709551616.ledger",
    };
    struct ledger_name name;

    (void)state;
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        assert_string_equal(file_names_parse_ledger(others[i], &name) ? others[i] : "other",
                            "other");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(depth_is_a_number_in_range),
        cmocka_unit_test(words_have_any_case_and_blanks),
        cmocka_unit_test(a_folder_is_as_long_as_the_message_says),
        cmocka_unit_test(names_hold_every_field_and_read_back),
        cmocka_unit_test(other_files_are_not_ledgers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
