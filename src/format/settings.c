#include "format/settings.h"

#include "format/decimal.h"
#include "format/ledger.h"
#include "format/names.h"

#include <string.h>

enum { MAX_FOLDER = LEDGER_MAX_TEXT - 2 * NAMES_MAX };

/* A carriage return comes with a file of variables that was saved on Windows. */
static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* `word` is in lower case. strcasecmp would need the locale. */
static bool is_word(const char *text, const char *word)
{
    for (text = skip_blanks(text); *word != '\0'; text++, word++) {
        if ((*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text) != *word)
            return false;
    }
    return *skip_blanks(text) == '\0';
}

static bool parse_folder(const char **folder, const char *text)
{
    if (*text == '\0' || strlen(text) > MAX_FOLDER || strpbrk(text, "\r\n") != NULL)
        return false;
    *folder = text;
    return true;
}

static bool parse_output(struct settings *settings, const char *text)
{
    return parse_folder(&settings->output, text);
}

static bool parse_ledger_dir(struct settings *settings, const char *text)
{
    return parse_folder(&settings->ledger_dir, text);
}

static bool parse_depth(struct settings *settings, const char *text)
{
    uint64_t depth;

    text = decimal_parse(skip_blanks(text), &depth);
    if (text == NULL || *skip_blanks(text) != '\0' || depth < 1 || depth > LEDGER_MAX_DEPTH)
        return false;
    settings->depth = (uint32_t)depth;
    return true;
}

static bool parse_at_exit(struct settings *settings, const char *text)
{
    if (is_word(text, "report"))
        settings->at_exit = SETTINGS_REPORT;
    else if (is_word(text, "raw"))
        settings->at_exit = SETTINGS_RAW;
    else
        return false;
    return true;
}

const struct settings settings_defaults = {
    .output = "nmt-reports",
    .ledger_dir = NAMES_DEFAULT_LEDGER_DIR,
    .depth = 32,
    .at_exit = SETTINGS_REPORT,
};

#define FOLDER "the path of a folder, of at most 3840 bytes and with no line break"

const struct setting settings_table[] = {
    {"NMT_OUTPUT", "output", FOLDER, parse_output},
    {"NMT_DEPTH", "depth", "a whole number from 1 to 256", parse_depth},
    {"NMT_AT_EXIT", "at-exit", "report or raw", parse_at_exit},
    {"NMT_LEDGER_DIR", "ledger-dir", FOLDER, parse_ledger_dir},
    {0},
};
