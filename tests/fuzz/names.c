/* The input is the name of a file in the ledger folder. */
#include "format/file_names.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct ledger_name name, again;
    char formatted[FILE_NAMES_MAX];

    if (file_names_parse_ledger(text, &name)) {
        file_names_format_ledger(formatted, &name);
        files_require(file_names_parse_ledger(formatted, &again));
        files_require(memcmp(&name, &again, sizeof name) == 0);
    }
    free(text);
    return 0;
}
