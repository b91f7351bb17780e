/* A process that is to be attached to or detached from, as seen from outside. None of it is
 * trusted. Each message continues "cannot attach to process N: ". */
#ifndef NMT_ATTACH_HOST_H
#define NMT_ATTACH_HOST_H

#include "format/attach.h"
#include "inspect/elf_images.h"
#include "proc/peek.h"

enum { HOST_PATIENCE_SECONDS = 5 /* for an instant at which something can be done */ };

struct host {
    int pid;
    int claim; /* keeps any other nmt from changing it meanwhile */
    struct remote remote;
    struct maps maps;
    struct elf_images images;
    struct profile *profile; /* for the unwinder */

    struct span loader, libc, vdso;
    struct span allocator; /* empty if malloc is libc's or the executable's */
    bool has_own_malloc;
    struct span go;          /* the object that has Go's runtime, if any */
    struct span loader_data; /* where its locks lie */
    uint64_t dlopen, syscall, errno_location;
    uint64_t dlerror;     /* may be 0 */
    uint64_t return_code; /* unused room at the end of libc's code or the loader's; or 0 */

    /* All empty until libnmt.so is loaded. */
    struct span library;
    uint64_t control_address;
    struct attach_control control;
    struct attach_edit edits[ATTACH_MAX_EDITS];
};

/* host_close must follow, whatever the result. Fails unless the process is linked with glibc. */
bool host_open(struct host *host, int pid, struct error *error);
void host_close(struct host *host);

/* Reads the mappings again, and what the library says. */
bool host_look(struct host *host, struct error *error);

/* Fails, with the cause and the remedy, for all that can be known to be in the way of an attach. */
bool host_check(struct host *host, struct error *error);

/* How many seccomp filters the thread with the most has. */
uint64_t host_count_filters(const struct host *host);

/* Whether any thread holds a lock of the loader's. Sets the address of the one that dlopen takes
 * first, or 0. */
bool host_is_loading(const struct host *host, uint64_t *first_lock);

#endif
