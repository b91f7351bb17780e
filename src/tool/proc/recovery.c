#include "proc/recovery.h"

#include "base/memory.h"
#include "format/decimal.h"
#include "format/ledger.h"
#include "proc/procfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* A copy is known by its seals, and is named "PID/LEDGER". */
enum { SEALS = F_SEAL_SHRINK | F_SEAL_SEAL, CHUNK = 16 << 10 };

static const struct maps_entry *find_mapping(const struct recovery *recovery, uint64_t offset)
{
    for (size_t i = 0; i < recovery->maps.count; i++) {
        const struct maps_entry *entry = &recovery->maps.entries[i];
        struct ledger_name name;

        if (entry->shared && offset - entry->offset < entry->end - entry->start &&
            maps_is_ledger(entry, &name) && memcmp(&name, &recovery->name, sizeof name) == 0)
            return entry;
    }
    return NULL;
}

static bool read_maps(struct recovery *recovery)
{
    struct error ignored;

    maps_free(&recovery->maps);
    return maps_read(&recovery->maps, &recovery->remote, MAPS_RANGES, &ignored);
}

/* Returns how much was read, from one mapping. */
static size_t read_some(const struct recovery *recovery, uint64_t offset, void *buffer, size_t size)
{
    const struct maps_entry *entry = find_mapping(recovery, offset);

    if (entry == NULL)
        return 0;

    uint64_t address = entry->start + (offset - entry->offset);

    return remote_read_some(&recovery->remote, address, buffer, MIN(size, entry->end - address));
}

bool recovery_read(struct recovery *recovery, uint64_t offset, void *buffer, size_t size)
{
    for (size_t done = 0, got; done < size; done += got) {
        got = read_some(recovery, offset + done, (char *)buffer + done, size - done);
        /* The ledger gains mappings as it grows. */
        if (got == 0 && read_maps(recovery))
            got = read_some(recovery, offset + done, (char *)buffer + done, size - done);
        if (got == 0)
            return false;
    }
    return true;
}

static bool store(struct recovery *recovery, uint64_t offset, const void *bytes, size_t size)
{
    char old[CHUNK];

    if (pread(recovery->copy, old, size, (off_t)offset) == (ssize_t)size &&
        memcmp(old, bytes, size) == 0)
        return true;
    recovery->is_quiet = false;
    return pwrite(recovery->copy, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* The length is read before the records, each of which has a size by then. The rest of the header
 * is read after them, so that its sequence number tells whether the regions changed meanwhile. */
bool recovery_renew(struct recovery *recovery)
{
    struct ledger_header header;
    char bytes[CHUNK];
    uint64_t used;

    recovery->is_quiet = true;
    if (!recovery_read(recovery, offsetof(struct ledger_header, used), &used, sizeof used))
        return false;
    for (uint64_t offset = sizeof header; offset < used && used <= LEDGER_MAX_SIZE;
         offset += CHUNK) {
        size_t size = MIN(used - offset, CHUNK);

        if (!recovery_read(recovery, offset, bytes, size) || !store(recovery, offset, bytes, size))
            return false;
    }
    if (!recovery_read(recovery, 0, &header, sizeof header))
        return false;
    recovery->is_quiet = recovery->is_quiet && header.used == used;
    header.used = used;
    return store(recovery, 0, &header, sizeof header);
}

bool recovery_is_copy(int descriptor)
{
    int seals = fcntl(descriptor, F_GET_SEALS);

    return seals >= 0 && (seals & SEALS) == SEALS;
}

static bool read_origin(int descriptor, uint64_t *pid, struct ledger_name *name)
{
    char link[2 * FILE_NAMES_MAX] = "";

    if (!recovery_is_copy(descriptor) ||
        readlink(procfs_path(PROCFS_SELF, "fd/%d", descriptor).text, link, sizeof link - 1) <= 0)
        return false;
    link[strcspn(link, " ")] = '\0'; /* "/memfd:NAME (deleted)" */
    return decimal_parse(link + strlen("/memfd:"), pid) != NULL &&
           file_names_parse_ledger(basename(link), name);
}

struct recovery *recovery_open(int descriptor)
{
    struct recovery opened = {.copy = descriptor};
    struct error ignored;
    uint64_t pid;

    if (!read_origin(descriptor, &pid, &opened.name) ||
        !remote_open(&opened.remote, (int)pid, &ignored))
        return NULL;

    struct recovery *recovery = memory_allocate(1, sizeof *recovery);

    *recovery = opened;
    if (read_maps(recovery) && find_mapping(recovery, 0) != NULL)
        return recovery;
    recovery_close(recovery);
    return NULL;
}

void recovery_close(struct recovery *recovery)
{
    if (recovery == NULL)
        return;
    remote_close(&recovery->remote);
    maps_free(&recovery->maps);
    free(recovery);
}

bool recovery_renew_once(int descriptor)
{
    struct recovery *recovery = recovery_open(descriptor);
    bool is_renewed = recovery != NULL && recovery_renew(recovery);

    recovery_close(recovery);
    return is_renewed;
}

int recovery_copy(int pid, const struct ledger_name *name)
{
    char label[DECIMAL_MAX + FILE_NAMES_MAX];

    file_names_format_ledger(stpcpy(decimal_format(label, (uint64_t)pid), "/"), name);

    int copy = memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (copy < 0 || (fcntl(copy, F_ADD_SEALS, SEALS) == 0 && recovery_renew_once(copy)))
        return copy;
    close(copy);
    return -1;
}
