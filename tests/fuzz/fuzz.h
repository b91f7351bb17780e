/* Each other file here but seeds.c is a libFuzzer target, which aborts if a promise is broken. */
#ifndef NMT_TESTS_FUZZ_H
#define NMT_TESTS_FUZZ_H

#include "../unit/support/files.h"
#include "profile/merge.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char fuzz_folder[] = "/tmp/nmt-fuzz-XXXXXX";
static char fuzz_path[sizeof fuzz_folder + sizeof "sample"];

static inline void fuzz_remove_file(void)
{
    unlink(fuzz_path);
    rmdir(fuzz_folder);
}

/* Makes the bytes the content of "sample", the only file in fuzz_folder, and returns its path. */
static inline const char *fuzz_file(const void *data, size_t size)
{
    static int descriptor;

    if (fuzz_path[0] == '\0') {
        files_require(mkdtemp(fuzz_folder) != NULL && atexit(fuzz_remove_file) == 0);
        snprintf(fuzz_path, sizeof fuzz_path, "%s/sample", fuzz_folder);
        descriptor = open(fuzz_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    }
    files_require(pwrite(descriptor, data, size, 0) == (ssize_t)size);
    files_require(ftruncate(descriptor, (off_t)size) == 0);
    return fuzz_path;
}

/* It is the same before and after a call that leaves no file open. */
static inline int fuzz_free_descriptor(void)
{
    int descriptor = dup(STDERR_FILENO);

    close(descriptor);
    return descriptor;
}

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
