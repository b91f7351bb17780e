/* The input is a Go module's memory from the address 0x10000: its runtime.moduledata and pclntab.
 * The first addresses of its code are named. */
#include "symbols/go_table.h"
#include "fuzz.h"

enum { BASE = 0x10000, CODE_ASKED = 1024, STEP = 7 };

static struct go_bytes read_input(const void *context, uint64_t address)
{
    const struct go_bytes *input = context;
    uint64_t offset = address - BASE;

    return offset < input->size ? (struct go_bytes){input->start + offset, input->size - offset}
                                : (struct go_bytes){0};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct go_bytes input = {data, size};
    struct go_table table;
    bool is_found = go_table_find(&table, input, read_input, &input);

    for (uint64_t offset = 0; offset < CODE_ASKED; offset += STEP) {
        struct profile_frame frames[PROFILE_MAX_FRAMES];
        uint64_t start = 0;
        size_t count = go_table_resolve(&table, table.text + offset, &start, frames);

        files_require(count == 0 ||
                      (is_found && count <= PROFILE_MAX_FRAMES && start - table.text <= offset));
        for (size_t i = 0; i < count; i++) {
            files_require(frames[i].inlined == (i + 1 < count) && strlen(frames[i].function) > 0);
            files_require(frames[i].file == NULL
                              ? frames[i].line == 0
                              : frames[i].line > 0 && strlen(frames[i].file) > 0);
        }
    }
    return 0;
}
