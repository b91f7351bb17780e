#include "proc/remote.h"

#include "base/listing.h"
#include "base/memory.h"
#include "proc/procfs.h"
#include "proc/refusal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

enum { ENTRIES_AT_ONCE = 4096 };

static void close_if_open(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* An address that is not mapped gives an error. Only an image that is gone reads as empty. */
static bool has_image(int memory)
{
    char byte;

    errno = ESRCH;
    return pread(memory, &byte, sizeof byte, 0) > 0 || errno == EIO || errno == EFAULT;
}

/* Returns -1 if the thread has ended, too. */
static int open_memory(int folder)
{
    int memory = openat(folder, "mem", O_RDONLY | O_CLOEXEC);

    if (memory >= 0 && !has_image(memory))
        close_if_open(&memory);
    return memory;
}

/* False if it failed only because the thread or the image went away meanwhile. */
static bool try_pagemap(struct remote *remote)
{
    uint64_t entry;

    errno = ENODATA;
    remote->pagemap = openat(remote->folder, "pagemap", O_RDONLY | O_CLOEXEC);
    if (remote->pagemap >= 0 && pread(remote->pagemap, &entry, sizeof entry, 0) > 0)
        return true;
    remote->pagemap_failure = errno;
    close_if_open(&remote->pagemap);

    int again = open_memory(remote->folder);
    bool lives = again >= 0 && has_image(remote->memory);

    close_if_open(&again);
    return lives;
}

static bool open_thread(struct remote *remote, int threads, const char *name)
{
    remote->folder = openat(threads, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (remote->folder >= 0)
        remote->memory = open_memory(remote->folder);
    if (remote->memory >= 0 && try_pagemap(remote))
        return true;

    int cause = errno;

    remote_close(remote);
    errno = cause;
    return false;
}

bool remote_open(struct remote *remote, int pid, struct error *error)
{
    struct listing thread = listing_open(AT_FDCWD, procfs_path(pid, "task").text);
    int cause = thread.stream == NULL ? errno : ESRCH;
    bool is_open = false;

    *remote = (struct remote){.pid = pid, .folder = -1, .memory = -1, .pagemap = -1};
    while (!is_open && listing_next(&thread)) {
        is_open = open_thread(remote, dirfd(thread.stream), thread.name);
        if (!is_open && errno != ESRCH && errno != ENOENT)
            cause = errno;
    }
    listing_close(&thread);
    return is_open || refusal_to_look(pid, cause, error);
}

void remote_close(struct remote *remote)
{
    close_if_open(&remote->folder);
    close_if_open(&remote->memory);
    close_if_open(&remote->pagemap);
}

bool remote_check(const struct remote *remote, struct error *error)
{
    return has_image(remote->memory) ||
           fail(error, "process %d ended or called exec while it was being read", remote->pid);
}

bool remote_check_pagemap(const struct remote *remote, struct error *error)
{
    int cause = remote->pagemap_failure;

    if (remote->pagemap >= 0)
        return true;
    return fail(error,
                "cannot tell which pages process %d uses: /proc/%d/pagemap: %s%s; `nmt detail` and "
                "`nmt diff` work without it",
                remote->pid, remote->pid, strerror(cause),
                cause == ENOENT ? ", as under gVisor or without CONFIG_PROC_PAGE_MONITOR" : "");
}

FILE *remote_file(const struct remote *remote, const char *name)
{
    int descriptor = openat(remote->folder, name, O_RDONLY | O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");

    if (descriptor >= 0 && file == NULL)
        memory_exhausted();
    return file;
}

void remote_visit_epoll_data(const struct remote *remote,
                             void (*visit)(void *context, uint64_t data), void *context)
{
    static const char epoll[] = "anon_inode:[eventpoll]";

    for (struct listing entry = listing_open(remote->folder, "fd"); listing_next(&entry);) {
        char target[sizeof epoll] = "", line[256];

        if (readlinkat(dirfd(entry.stream), entry.name, target, sizeof target) <= 0 ||
            memcmp(target, epoll, sizeof epoll) != 0)
            continue;
        snprintf(line, sizeof line, "fdinfo/%d", entry.number);

        FILE *file = remote_file(remote, line);

        while (file != NULL && fgets(line, sizeof line, file) != NULL) {
            const char *data = strstr(line, " data:");

            if (data != NULL)
                visit(context, strtoull(data + strlen(" data:"), NULL, 16));
        }
        if (file != NULL)
            fclose(file);
    }
}

size_t remote_read_some(const struct remote *remote, uint64_t address, void *buffer, size_t size)
{
    size_t done = 0;

    while (done < size) {
        ssize_t got =
            pread(remote->memory, (char *)buffer + done, size - done, (off_t)(address + done));

        if (got <= 0)
            break;
        done += (size_t)got;
    }
    __atomic_thread_fence(__ATOMIC_ACQUIRE); /* the process may be running */
    return done;
}

/* The pagemap has 2 GiB of entries for each TiB, but PAGEMAP_SCAN passes over missing page tables.
 * Older headers lack it. */
uint64_t remote_skip_untouched(const struct remote *remote, struct span range)
{
    enum { PRESENT = 1 << 3, SWAPPED = 1 << 4 };
    struct {
        uint64_t start, end, kinds;
    } found = {0};
    struct {
        uint64_t size, flags, start, end, stopped_at, results, max_results, max_pages;
        uint64_t inverted_kinds, all_of_kinds, any_of_kinds, reported_kinds;
    } query = {.size = sizeof query,
               .start = range.start,
               .end = range.end,
               .results = (uintptr_t)&found,
               .max_results = 1,
               .max_pages = 1,
               .any_of_kinds = PRESENT | SWAPPED};
    int count = ioctl(remote->pagemap, _IOWR('f', 16, query), &query);

    if (count < 0)
        return range.start;
    return count == 0 ? range.end : found.start;
}

void remote_visit_pages(const struct remote *remote, struct span range,
                        void (*visit)(void *context, uint64_t page, uint64_t entry), void *context)
{
    uint64_t entries[ENTRIES_AT_ONCE];
    uint64_t end = arch_page_up(range.end) / arch_page();

    for (uint64_t number = range.start / arch_page(); number < end;) {
        ssize_t got =
            pread(remote->pagemap, entries, MIN(end - number, ENTRIES_AT_ONCE) * sizeof *entries,
                  (off_t)(number * sizeof *entries));

        if (got <= 0)
            return;
        for (size_t i = 0; i < (size_t)got / sizeof *entries; i++, number++) {
            if (remote_has_contents(entries[i]))
                visit(context, number * arch_page(), entries[i]);
        }
        if (number < end)
            number = remote_skip_untouched(remote,
                                           (struct span){number * arch_page(), end * arch_page()}) /
                     arch_page();
    }
}

struct touching {
    struct span range;
    uint64_t excluded;
    struct spans *touched;
};

static void add_touched(void *context, uint64_t page, uint64_t entry)
{
    const struct touching *touching = context;

    if (!(entry & touching->excluded))
        spans_add(touching->touched, MAX(page, touching->range.start),
                  MIN(page + arch_page(), touching->range.end));
}

void remote_touched(const struct remote *remote, struct span range, uint64_t excluded,
                    struct spans *touched)
{
    remote_visit_pages(remote, range, add_touched, &(struct touching){range, excluded, touched});
}

bool remote_read_if_touched(const struct remote *remote, uint64_t address, void *buffer,
                            size_t size)
{
    struct spans touched = {0};

    remote_touched(remote, (struct span){address, address + size}, 0, &touched);

    bool is_touched = spans_bytes(&touched) == size;

    spans_free(&touched);
    return is_touched && remote_read(remote, address, buffer, size);
}
