/* The input is a file for --categories. Its names are also the texts that are matched. */
#include "query/category_rules.h"
#include "rules.h"

static void check_first_match(const struct category_rules *rules, const char *text)
{
    size_t first = 0;

    while (first < rules->count && !rules_matches(rules->items[first].pattern, text))
        first++;
    files_require(category_rules_match(rules, text, rules->count) == first);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct category_rules rules = {0};
    char *file = rules_plain_text(data, size);
    struct error error;

    if (category_rules_read(&rules, fuzz_file(data, size), &error))
        files_require(rules.count == rules_count_lines(file));
    else
        rules_check_refusal(&error);
    files_require(rules.count <= CATEGORY_RULES_MAX);
    for (size_t i = 0; i < rules.count; i++) {
        rules_check_text(rules.items[i].name, file);
        rules_check_text(rules.items[i].pattern, file);
        files_require(strchr(rules.items[i].name, ':') == NULL);
        if (i < RULES_COMPARED)
            check_first_match(&rules, rules.items[i].name);
    }
    category_rules_free(&rules);
    free(file);
    return 0;
}
