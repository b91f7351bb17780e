#include "files/load.h"

#include "files/input.h"
#include "files/ledger_reader.h"
#include "files/snapshot_format.h"
#include "files/snapshot_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file that ends within the magic is taken for what it begins like, to be called cut short. */
static enum load_format format_of_magic(uint64_t magic, size_t size)
{
    if (memcmp(&magic, &(uint64_t){LEDGER_MAGIC}, size) == 0)
        return LOAD_LEDGER;
    if (memcmp(&magic, &(uint64_t){SNAPSHOT_MAGIC}, size) == 0)
        return LOAD_SNAPSHOT;
    return LOAD_UNKNOWN;
}

enum load_format load_format_of(int descriptor)
{
    uint64_t magic;

    if (pread(descriptor, &magic, sizeof magic, 0) != sizeof magic)
        return LOAD_UNKNOWN;
    return format_of_magic(magic, sizeof magic);
}

static bool load_input(struct input *input, enum load_extent extent, struct profile *profile)
{
    struct stat status;
    uint64_t magic = 0;

    if (fstat(input->descriptor, &status) != 0)
        return input_unreadable(input);
    if (!S_ISREG(status.st_mode))
        return fail(input->error, "%s is not a regular file, as a ledger or a snapshot must be",
                    input->name);
    if (status.st_size == 0)
        return fail(input->error, "%s is empty, so it is not a ledger or a snapshot", input->name);
    input->size = (uint64_t)status.st_size;

    size_t size = input->size < sizeof magic ? input->size : sizeof magic;

    if (!input_read(input, &magic, size, 0))
        return false;
    switch (format_of_magic(magic, size)) {
    case LOAD_LEDGER:
        return ledger_reader_load(input, extent, profile);
    case LOAD_SNAPSHOT:
        return snapshot_reader_load(input, extent, profile);
    default:
        return fail(input->error,
                    "%s is not a ledger or a snapshot; `nmt ps` lists what is tracked",
                    input->name);
    }
}

struct profile *load_descriptor(int descriptor, const char *name, enum load_extent extent,
                                struct error *error)
{
    struct input input = {.descriptor = descriptor, .name = name, .error = error};
    struct profile *profile = profile_create();

    if (load_input(&input, extent, profile))
        return profile;
    profile_free(profile);
    return NULL;
}

struct profile *load_path(const char *path, enum load_extent extent, struct error *error)
{
    /* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (descriptor < 0) {
        error_set(error, "cannot open %s: %s", path, strerror(errno));
        return NULL;
    }
    struct profile *profile = load_descriptor(descriptor, path, extent, error);

    close(descriptor);
    return profile;
}
