/* The input is the name of a file in the ledger folder. */
#include "format/names.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct ledger_name name, again;
    char formatted[NAMES_MAX];

    if (names_parse_ledger(text, &name)) {
        names_format_ledger(formatted, &name);
        files_require(names_parse_ledger(formatted, &again));
        files_require(memcmp(&name, &again, sizeof name) == 0);
    }
    free(text);
    return 0;
}
