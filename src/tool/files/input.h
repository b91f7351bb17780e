/* A file that is being loaded, and the complaints that both formats share. Each complaint sets the
 * error and is false. */
#ifndef NMT_FILES_INPUT_H
#define NMT_FILES_INPUT_H

#include "base/error.h"
#include "files/load_extent.h"

#include <stddef.h>
#include <stdint.h>

struct input {
    int descriptor;
    const char *name;
    uint64_t size;
    struct error *error;
};

/* Reads all of the range, or fails. */
bool input_read(const struct input *input, void *buffer, size_t size, uint64_t offset);

/* Fails unless the version is from 1 to `newest`. `format` is "ledger" or "snapshot". */
bool input_check_version(const struct input *input, const char *format, uint32_t version,
                         uint32_t newest);

/* Fails if the file is now shorter than `size`. */
bool input_check_size(const struct input *input, uint64_t size);

static inline bool input_damaged(const struct input *input, const char *cause)
{
    return fail(input->error, "%s is damaged: %s", input->name, cause);
}

static inline bool input_cut_short(const struct input *input)
{
    return fail(input->error, "%s is cut short; if it is a copy, copy it again", input->name);
}

/* With errno as the cause. */
bool input_unreadable(const struct input *input);

#endif
