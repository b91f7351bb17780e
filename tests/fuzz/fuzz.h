/* Each other file here but seeds.c is a libFuzzer target, which aborts if a promise is broken. */
#ifndef NMT_TESTS_FUZZ_H
#define NMT_TESTS_FUZZ_H

#include "../unit/support/files.h"
#include "profile/merge.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Any file is either refused by name, or gives a sound profile that can be saved and summed. */
static inline void fuzz_load(const void *data, size_t size)
{
    struct error error;
    struct profile *processes = files_load(data, size, LOAD_PROCESSES, &error);
    struct profile *profile = files_load(data, size, LOAD_ALL, &error);

    if (profile == NULL) {
        files_require(strncmp(error.message, "sample is ", 10) == 0);
    } else {
        struct profile *sum = profile_create();

        files_require(processes != NULL && processes->process_count == profile->process_count);
        files_check(profile);
        if (merge_add(sum, profile, &error) && merge_add(sum, profile, &error))
            files_require(sum->site_count == profile->site_count);
        merge_take_names(profile, sum);
        profile_free(sum);
    }
    profile_free(processes);
    profile_free(profile);
}

#endif
