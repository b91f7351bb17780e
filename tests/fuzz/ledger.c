/* The input is a ledger. One of odd length is also read as a live one. */
#include "fuzz.h"

#include <sys/file.h>

static void load_while_held(const uint8_t *data, size_t size)
{
    int holder = files_of(data, size);
    int descriptor = files_reopen(holder);
    struct error error;

    files_require(flock(holder, LOCK_SH) == 0);
    struct profile *profile = load_descriptor(descriptor, "sample", LOAD_ALL, &error);

    if (profile != NULL)
        files_check(profile);
    profile_free(profile);
    close(descriptor);
    close(holder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_load(data, size);
    if (size % 2 == 1)
        load_while_held(data, size);
    return 0;
}
