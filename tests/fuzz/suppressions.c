/* The input is a file for --suppressions. Its patterns are also the texts that are matched. */
#include "query/suppressions.h"
#include "rules.h"

static void check_first_match(const struct suppressions *rules, const char *text)
{
    size_t first = 0;

    while (first < rules->count && !rules_matches(rules->rules[first].pattern, text))
        first++;
    files_require(suppressions_match(rules, text, rules->count) == first);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct suppressions rules = {0};
    char *file = rules_plain_text(data, size);
    struct error error;

    if (suppressions_read(&rules, fuzz_file(data, size), &error))
        files_require(rules.count == rules_count_lines(file));
    else
        rules_check_refusal(&error);
    for (size_t i = 0; i < rules.count; i++) {
        rules_check_text(rules.rules[i].pattern, file);
        files_require(rules.rules[i].line > (i == 0 ? 0 : rules.rules[i - 1].line));
        if (i < RULES_COMPARED)
            check_first_match(&rules, rules.rules[i].pattern);
    }
    suppressions_free(&rules);
    free(file);
    return 0;
}
