#include "proc/mapped.h"

#include "base/listing.h"
#include "proc/maps.h"
#include "proc/procfs.h"
#include "proc/recovery.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* A child of a raw clone maps its parent's ledger, and nmt maps those that it reads. */
static bool is_own_ledger(const struct maps_entry *mapping, const struct ledger_name *identity,
                          struct ledger_name *name)
{
    return maps_is_ledger(mapping, name) && name->pid == identity->pid &&
           (name->pid_namespace == 0 || name->pid_namespace == identity->pid_namespace);
}

/* The process controls what its paths lead to, and opening a device can have effects. So the file
 * is looked at first, and then opened through the handle. */
static int open_if_mapped(const char *path, int flags, const struct mapped_ledger *ledger)
{
    int handle = open(path, O_PATH | O_CLOEXEC | flags);
    int descriptor = -1;
    struct stat stat;

    if (handle < 0)
        return -1;
    if (fstat(handle, &stat) == 0 && S_ISREG(stat.st_mode) && stat.st_ino == ledger->inode)
        descriptor = procfs_reopen(handle);
    else
        errno = ENOENT;
    close(handle);
    return descriptor;
}

/* map_files reaches even a deleted file but needs privileges. The path is as seen from the root of
 * the process if that has its own mounts, and from ours if it only called chroot. */
static int open_mapping(const struct mapped_ledger *ledger)
{
    int descriptor = open_if_mapped(
        procfs_path(ledger->thread, "map_files/%" PRIx64 "-%" PRIx64, ledger->start, ledger->end)
            .text,
        0, ledger);

    if (descriptor < 0)
        descriptor = open_if_mapped(procfs_path(ledger->thread, "root%s", ledger->path).text,
                                    O_NOFOLLOW, ledger);
    return descriptor >= 0 ? descriptor : open_if_mapped(ledger->path, O_NOFOLLOW, ledger);
}

/* A first thread that has ended shows no mappings and no root folder. Each other thread has a
 * folder in /proc too, though no listing shows it. */
static int find_live_thread(int pid)
{
    struct listing thread = listing_open(AT_FDCWD, procfs_path(pid, "task").text);
    bool is_live = false;
    char first;

    while (!is_live && listing_next(&thread))
        is_live = readlink(procfs_path(thread.number, "root").text, &first, sizeof first) > 0;
    listing_close(&thread);
    return is_live ? thread.number : pid;
}

bool mapped_find_ledger(int pid, const struct ledger_name *identity, struct mapped_ledger *ledger)
{
    int thread = find_live_thread(pid);
    FILE *file = fopen(procfs_path(thread, "maps").text, "re");
    bool is_found = false;
    struct maps maps;

    if (file == NULL)
        return false;
    maps_parse(&maps, file);
    for (size_t i = 0; !is_found && i < maps.count; i++) {
        const struct maps_entry *entry = &maps.entries[i];
        struct ledger_name name;

        is_found = entry->offset == 0 && is_own_ledger(entry, identity, &name);
        if (is_found) {
            *ledger =
                (struct mapped_ledger){name, thread, entry->start, entry->end, entry->inode, ""};
            snprintf(ledger->path, sizeof ledger->path, "%s", entry->name);
        }
    }
    maps_free(&maps);
    errno = ENOENT;
    return is_found;
}

int mapped_open_ledger(int pid, const struct ledger_name *identity)
{
    struct mapped_ledger ledger;

    if (!mapped_find_ledger(pid, identity, &ledger))
        return -1;

    int descriptor = open_mapping(&ledger);
    int cause = errno == ENOENT ? ESTALE : errno;

    if (descriptor < 0)
        descriptor = recovery_copy(pid, &ledger.name);
    errno = cause;
    return descriptor;
}
