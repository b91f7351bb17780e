/* Another process's memory, read while it runs.
 *
 * Reads go through /proc/PID/mem. process_vm_readv pins the pages that it reads, for which the
 * kernel gives the process a copy of each one that it still shared through fork.
 *
 * Reading a page that was never touched makes the kernel map one, so ask remote_touched before
 * reading anything large. */
#ifndef NMT_PROC_REMOTE_H
#define NMT_PROC_REMOTE_H

#include "base/error.h"
#include "base/spans.h"
#include "proc/arch.h"

#include <stdio.h>

/* Bound to one image of one process: after an exit or an exec, all reads fail. */
struct remote {
    int pid;    /* as we name it */
    int folder; /* in /proc, of a live thread: that of a first thread that has ended is empty */
    int memory, pagemap;
    int pagemap_failure; /* an errno, if `pagemap` is -1; then no page seems touched */
};

/* Bits of a page's entry in the kernel's pagemap. */
#define REMOTE_PRESENT (UINT64_C(1) << 63)
#define REMOTE_SWAPPED (UINT64_C(1) << 62)
#define REMOTE_FILE (UINT64_C(1) << 61)      /* or shared memory */
#define REMOTE_GUARD (UINT64_C(1) << 58)     /* from MADV_GUARD_INSTALL; comes with "swapped" */
#define REMOTE_EXCLUSIVE (UINT64_C(1) << 56) /* mapped here alone */

/* Linux 6.13 and 6.14 have guard pages but not their bit, so there they pass for swapped out. */
static inline bool remote_has_contents(uint64_t entry)
{
    return (entry & (REMOTE_PRESENT | REMOTE_SWAPPED)) && !(entry & REMOTE_GUARD);
}

bool remote_open(struct remote *remote, int pid, struct error *error);
void remote_close(struct remote *remote);

/* Whether the image still exists. If not, what was read from it may be cut short. */
bool remote_check(const struct remote *remote, struct error *error);

/* Whether the kernel tells which pages were touched. Without that, a reservation could only be
 * read whole, which makes the kernel map all of it. */
bool remote_check_pagemap(const struct remote *remote, struct error *error);

/* One of the process's files in /proc, such as "maps". NULL, with errno set, on failure. */
FILE *remote_file(const struct remote *remote, const char *name);

/* Calls `visit` with the data of each event that the process's epoll sets hold. */
void remote_visit_epoll_data(const struct remote *remote,
                             void (*visit)(void *context, uint64_t data), void *context);

/* Returns how many bytes were read: fewer than `size` if the next one is not mapped. */
size_t remote_read_some(const struct remote *remote, uint64_t address, void *buffer, size_t size);

static inline bool remote_read(const struct remote *remote, uint64_t address, void *buffer,
                               size_t size)
{
    return remote_read_some(remote, address, buffer, size) == size;
}

/* The first page of a range of whole pages that may have contents, or the range's end. Before Linux
 * 6.7 it is always the range's start. */
uint64_t remote_skip_untouched(const struct remote *remote, struct span range);

/* Calls `visit`, in order, for each page of the range that is present or swapped out. */
void remote_visit_pages(const struct remote *remote, struct span range,
                        void (*visit)(void *context, uint64_t page, uint64_t entry), void *context);

/* Adds to `touched` the parts of the range that lie on such pages, but for those with a bit of
 * `excluded`. In private anonymous memory, all else reads as zeros. */
void remote_touched(const struct remote *remote, struct span range, uint64_t excluded,
                    struct spans *touched);

/* remote_read, but fails if that would make the kernel map a page. */
bool remote_read_if_touched(const struct remote *remote, uint64_t address, void *buffer,
                            size_t size);

#endif
