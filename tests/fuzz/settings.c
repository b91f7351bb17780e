/* The input is the value of every NMT_* variable. */
#include "format/settings.h"
#include "format/limit_rules.h"
#include "fuzz.h"

#define MILLISECOND UINT64_C(1000000)
#define YEAR (MILLISECOND * 1000 * 60 * 60 * 24 * 365)

static bool is_default_keep(const struct settings_keep *keep)
{
    const struct settings_keep *usual = &settings_defaults.keep;

    return keep->count == usual->count && keep->bytes == usual->bytes &&
           keep->age_ns == usual->age_ns;
}

static bool is_default(const struct settings *settings)
{
    const struct settings *usual = &settings_defaults;

    return settings->output == usual->output && settings->ledger_dir == usual->ledger_dir &&
           settings->level == usual->level && settings->limit == usual->limit &&
           settings->depth == usual->depth && settings->at_exit == usual->at_exit &&
           settings->interval_ns == usual->interval_ns && is_default_keep(&settings->keep) &&
           settings->formats == usual->formats;
}

/* A bound of 0, or one of a kind that was not meant, would delete reports. */
static void check_keep(const struct settings_keep *keep)
{
    int bounds = (keep->count != SETTINGS_UNBOUNDED) + (keep->bytes != SETTINGS_UNBOUNDED) +
                 (keep->age_ns != SETTINGS_UNBOUNDED);

    files_require(keep->count > 0 && keep->bytes > 0 && keep->age_ns >= 10 * MILLISECOND);
    files_require(bounds <= 1 || is_default_keep(keep));
}

/* The text of a rule is shown to the user, so it must mean the same alone. */
static void check_rule(const struct limit_rule *rule)
{
    static struct limit_rules alone;

    files_require(rule->bytes > 0);
    files_require(limit_rules_parse(rule->text, &alone) && alone.count == 1);
    files_require(alone.rules[0].bytes == rule->bytes && alone.rules[0].is_fatal == rule->is_fatal);
    files_require(strcmp(alone.rules[0].category, rule->category) == 0);
    files_require(limit_rule_names(rule, rule->category, false) == (rule->category[0] != '\0'));
}

static void check_limit(const char *text)
{
    static struct limit_rules rules;

    files_require(limit_rules_parse(text, &rules));
    files_require(rules.count >= 1 && rules.count <= LIMIT_MAX_RULES);
    for (size_t i = 0; i < rules.count; i++) {
        check_rule(&rules.rules[i]);
        for (size_t j = 0; j < i; j++)
            files_require(strcasecmp(rules.rules[i].category, rules.rules[j].category) != 0);
    }
}

static void check(const struct settings *settings)
{
    files_require(settings->depth >= 1 && settings->depth <= LEDGER_MAX_DEPTH);
    files_require(strlen(settings->output) < LEDGER_MAX_TEXT);
    files_require(strlen(settings->ledger_dir) < LEDGER_MAX_TEXT);
    files_require(settings->level <= SETTINGS_DETAIL);
    files_require(settings->interval_ns == 0 ||
                  (settings->interval_ns >= 10 * MILLISECOND && settings->interval_ns <= YEAR));
    files_require(settings->formats != 0);
    check_keep(&settings->keep);
    if (settings->limit != NULL)
        check_limit(settings->limit);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);

    for (const struct setting *setting = settings_table; setting->variable != NULL; setting++) {
        struct settings settings = settings_defaults;

        files_require(setting->parse(&settings, text) || is_default(&settings));
        check(&settings);
    }
    free(text);
    return 0;
}
