#include "files/input.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool input_unreadable(const struct input *input)
{
    return fail(input->error, "cannot read %s: %s", input->name, strerror(errno));
}

bool input_read(const struct input *input, void *buffer, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(input->descriptor, (char *)buffer + done, size - done, (off_t)(offset + done)));

        if (got < 0)
            return input_unreadable(input);
        if (got == 0)
            return input_cut_short(input);
        done += (size_t)got;
    }
    return true;
}

bool input_check_version(const struct input *input, const char *format, uint32_t version,
                         uint32_t newest)
{
    if (version > newest)
        return fail(input->error,
                    "%s is a %s of format version %u, and this nmt reads up to version %u; "
                    "use a newer nmt",
                    input->name, format, version, newest);
    return version != 0 || input_damaged(input, "its format version is 0");
}

bool input_check_size(const struct input *input, uint64_t size)
{
    struct stat status;

    if (fstat(input->descriptor, &status) != 0)
        return input_unreadable(input);
    return (uint64_t)status.st_size >= size || input_cut_short(input);
}
