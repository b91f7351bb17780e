#include "track/origins.h"

#include "format/decimal.h"
#include "format/mounts.h"
#include "sys/sys.h"
#include "track/ledger_writer.h"

#include <string.h>
#include <sys/mman.h>

/* The first mount namespace has this inode or a lower one, depending on the kernel. */
#define FIRST_NAMESPACE 0xf0000001

/* Too large for the host's stack. A longer list of mounts would cost too much, and is cut. */
struct room {
    char link[sizeof "/proc/thread-self/fd/" + DECIMAL_MAX];
    char path[LEDGER_MAX_TEXT], origin[LEDGER_MAX_TEXT];
    char mounts[128 << 10];
};

static NOINLINE bool is_wanted(void)
{
    struct stat namespace;

    return (load_relaxed(&ledger_writer_header->flags) & (LEDGER_SUPERVISED | LEDGER_RAW)) &&
           !load_relaxed(&sys_confined) &&
           sys_stat(AT_FDCWD, "/proc/thread-self/ns/mnt", &namespace, 0) &&
           namespace.st_ino > FIRST_NAMESPACE;
}

static bool resolve_links(const char *path, struct room *room)
{
    int fd = sys_open(AT_FDCWD, path, O_PATH, 0);

    if (fd < 0)
        return false;
    decimal_format(stpcpy(room->link, "/proc/thread-self/fd/"), (uint64_t)fd);

    bool is_resolved = sys_read_link(room->link, room->path, sizeof room->path);

    sys_close(fd);
    return is_resolved;
}

/* A later mount covers an earlier one. */
static bool find_origin(struct room *room)
{
    int fd = sys_open(AT_FDCWD, "/proc/thread-self/mountinfo", O_RDONLY, 0);
    struct mount mount;
    size_t size = 0;
    long got;

    if (fd < 0)
        return false;
    while ((got = sys_call(SYS_read, fd, room->mounts + size, sizeof room->mounts - 1 - size)) > 0)
        size += (size_t)got;
    sys_close(fd);
    for (char *text = room->mounts; mounts_next(&text, &mount);)
        mounts_origin_of(&mount, room->path, room->origin, sizeof room->origin);
    return room->origin[0] != '\0';
}

static void append(const struct ledger_module *module, const char *origin)
{
    size_t size = offsetof(struct ledger_module, path) + strlen(module->path) + 1;
    struct ledger_module *record = ledger_writer_append(size + strlen(origin) + 1);

    if (record == NULL)
        return;
    memcpy(&record->id, &module->id, size - offsetof(struct ledger_module, id));
    stpcpy((char *)record + size, origin);
    ledger_writer_publish(&record->record, LEDGER_MODULE);
}

void origins_record(const struct ledger_module *module)
{
    if (module->path[0] != '/' || !is_wanted())
        return;

    long mapped = sys_call(SYS_mmap, NULL, sizeof(struct room), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct room *room = (struct room *)mapped;

    if (mapped < 0)
        return;
    if (resolve_links(module->path, room) && find_origin(room))
        append(module, room->origin);
    sys_call(SYS_munmap, room, sizeof *room);
}
