#include "query/suppressions.h"

#include "support/checks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct suppressions rules;
static struct error error;

static bool parse_bytes(const char *text, size_t size)
{
    static char path[32];
    int file = memfd_create("rules", 0);

    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    assert_int_equal(write(file, text, size), size);
    suppressions_free(&rules);

    bool is_read = suppressions_read(&rules, path, &error);

    close(file);
    return is_read;
}

static bool parse(const char *text)
{
    return parse_bytes(text, strlen(text));
}

static void files_mean_the_same_however_they_were_saved(void **state)
{
    static const char *const files[] = {
        "leak:^first$\n#leak:no\n\nleak:operator new*\n",
        "leak:^first$\r\n#leak:no\r\n\r\nleak:operator new*\r\n",
        "leak:^first$\r#leak:no\r\rleak:operator new*",
        "\xef\xbb\xbfleak:^first$\n\xef\xbb\xbf# no\n\nleak:operator new*",
        "  Leak : ^first$\t\n\t# no\n \t \nLEAK:\toperator new*  \n\n",
        "\u00a0leak:\u3000^first$\u00a0\n\u00a0# no\n\u00a0\nleak\u202f:operator\u00a0new*",
    };

    (void)state;
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        assert_true(parse(files[i]));
        assert_int_equal(rules.count, 2);
        assert_string_equal(rules.rules[0].pattern, "^first$");
        assert_string_equal(rules.rules[1].pattern, "operator new*");
        assert_int_equal(rules.rules[1].line, 4);
    }
    assert_true(parse("leak:caf\xe9\u00a0\u00e0/\xc2"));
    assert_string_equal(rules.rules[0].pattern, "caf\xe9 \u00e0/\xc2");
    assert_true(parse(""));
    assert_int_equal(rules.count, 0);
}

static void a_line_that_is_no_rule_is_named(void **state)
{
    static const char *const files[] = {
        "leak:a\r\n\r\nmain", "\n\nleak:", "\n\nleak:  \n", "\n\nrace:a", "\n\nleaks:a", "\n\nleak",
    };

    (void)state;
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        assert_false(parse(files[i]));
        assert_non_null(strstr(error.message, ", line 3: "));
    }
    assert_false(parse_bytes("\xff\xfel\0e\0", 6));
    assert_non_null(strstr(error.message, "save it as UTF-8"));
}

static void limits_are_stated(void **state)
{
    char *text = calloc(SUPPRESSIONS_MAX_RULES + 2, strlen("leak:a\n")), *end = text;

    (void)state;
    for (int i = 0; i < SUPPRESSIONS_MAX_RULES; i++)
        end = stpcpy(end, "leak:a\n");
    assert_true(parse(text));
    stpcpy(end, "leak:a\n");
    assert_false(parse(text));
    assert_non_null(strstr(error.message, "at most 10000 rules"));
    free(text);
    assert_false(suppressions_read(&rules, "/dev/zero", &error));
    assert_non_null(strstr(error.message, "1 MiB"));
    assert_false(suppressions_read(&rules, "/", &error));
    assert_non_null(strstr(error.message, "Is a directory"));
    suppressions_free(&rules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_mean_the_same_however_they_were_saved),
        cmocka_unit_test(a_line_that_is_no_rule_is_named),
        cmocka_unit_test(limits_are_stated),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
