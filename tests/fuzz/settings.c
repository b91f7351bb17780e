/* The input is the value of every NMT_* variable. */
#include "format/settings.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);

    for (const struct setting *setting = settings_table; setting->variable != NULL; setting++) {
        struct settings settings = settings_defaults;

        if (!setting->parse(&settings, text))
            files_require(settings.output == settings_defaults.output &&
                          settings.ledger_dir == settings_defaults.ledger_dir &&
                          settings.depth == settings_defaults.depth &&
                          settings.at_exit == settings_defaults.at_exit);
        files_require(settings.depth >= 1 && settings.depth <= LEDGER_MAX_DEPTH);
        files_require(strlen(settings.output) < LEDGER_MAX_TEXT);
        files_require(strlen(settings.ledger_dir) < LEDGER_MAX_TEXT);
    }
    free(text);
    return 0;
}
