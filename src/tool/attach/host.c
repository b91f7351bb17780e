#include "attach/host.h"

#include "base/listing.h"
#include "base/memory.h"
#include "collect/preload.h"
#include "format/program.h"
#include "inspect/elf_headers.h"
#include "inspect/threads/exports.h"
#include "proc/procfs.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

enum { MAX_OBJECTS = 1 << 16, LARGEST_FUNCTION = 1 << 20, LARGEST_LOADER_DATA = 64 << 10 };
enum { MAX_NAMESPACES = 16 };

struct definition {
    const struct elf_image *image; /* NULL if there is none */
    struct span place;
};

static struct span span_of(const struct elf_image *image)
{
    return image != NULL ? (struct span){image->start, image->end} : (struct span){0};
}

static struct definition find_in(struct peek *peek, const struct elf_image *image, const char *name)
{
    struct exports exports = exports_open(peek, image);
    struct span place = exports_find_span(&exports, peek, name, STT_NOTYPE);

    return (struct definition){place.start != 0 ? image : NULL, place};
}

static struct definition find_anywhere(const struct host *host, struct peek *peek, const char *name)
{
    struct definition found = {0};

    for (size_t i = 0; i < host->images.count && found.image == NULL; i++)
        found = find_in(peek, &host->images.items[i], name);
    return found;
}

/* The one that the program binds to. The loader's list leaves out what dlmopen has loaded. */
static struct definition find_first(const struct host *host, struct peek *peek, const char *name)
{
    const struct elf_image *loader = elf_images_find(&host->images, host->loader.start);
    struct definition found = {0};
    struct r_debug debug = {0};
    struct link_map map;

    if (loader != NULL)
        peek_read(peek, find_in(peek, loader, "_r_debug").place.start, &debug, sizeof debug);
    map.l_next = debug.r_map;
    for (size_t i = 0; i < MAX_OBJECTS && found.image == NULL &&
                       peek_read(peek, (uintptr_t)map.l_next, &map, sizeof map);
         i++) {
        const struct elf_image *image = elf_images_find(&host->images, (uintptr_t)map.l_ld);

        if (image != NULL)
            found = find_in(peek, image, name);
    }
    return found;
}

static bool is_executable(const struct host *host, const struct elf_image *image)
{
    struct stat status;

    return fstatat(host->remote.folder, "exe", &status, 0) == 0 && status.st_ino == image->inode;
}

/* The last page of an object's code is mapped whole. */
static uint64_t find_unused_code(const struct host *host, struct span object)
{
    struct elf_headers headers;
    const struct maps_entry *entry = maps_find(&host->maps, object.start);

    if (entry == NULL ||
        !elf_headers_read(&headers, &host->remote, &host->maps, entry, ELF_HEADERS_FROM_MEMORY))
        return 0;
    for (size_t i = 0; i < headers.file.e_phnum; i++) {
        const Elf64_Phdr *segment = &headers.segments[i];
        uint64_t end = headers.bias + segment->p_vaddr + segment->p_memsz;
        uint64_t room = arch_page_up(end) - roundup(arch.errand_code_size, (size_t)ARCH_WORD);

        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && room > end)
            return room;
    }
    return 0;
}

static bool find_glibc(struct host *host, struct peek *peek, struct error *error)
{
    struct definition loader = find_anywhere(host, peek, "_rtld_global");

    if (loader.image == NULL)
        return fail(error,
                    "it is %s, so it can load no library of glibc's; `nmt rss %d` and `nmt why %d` "
                    "still say where its memory is",
                    find_anywhere(host, peek, "__dls2b").image != NULL
                        ? "linked with musl"
                        : "a static or 32-bit program",
                    host->pid, host->pid);
    host->loader = span_of(loader.image);
    host->loader_data = loader.place;

    const struct elf_image *libc = find_first(host, peek, "gnu_get_libc_version").image;
    const struct elf_image *allocator = find_first(host, peek, "malloc").image;

    if (libc == NULL || allocator == NULL)
        return fail(error, "it has not loaded libc yet; try again");
    host->libc = span_of(libc);
    host->has_own_malloc = is_executable(host, allocator);
    host->allocator = span_of(allocator != libc && !host->has_own_malloc ? allocator : NULL);
    host->go = span_of(find_first(host, peek, "_cgo_topofstack").image);
    host->dlopen = find_in(peek, libc, "dlopen").place.start;
    /* Before glibc 2.34 both are libdl's, which may be absent. This one gives no message. */
    if (host->dlopen == 0)
        host->dlopen = find_in(peek, libc, "__libc_dlopen_mode").place.start;
    host->dlerror = find_in(peek, libc, "dlerror").place.start;
    host->syscall = find_in(peek, libc, "syscall").place.start;
    host->errno_location = find_in(peek, libc, "__errno_location").place.start;
    if ((host->return_code = find_unused_code(host, host->libc)) == 0)
        host->return_code = find_unused_code(host, host->loader);
    for (size_t i = 0; i < host->maps.count; i++) {
        if (strcmp(host->maps.entries[i].name, "[vdso]") == 0)
            host->vdso = (struct span){host->maps.entries[i].start, host->maps.entries[i].end};
    }
    return true;
}

static bool read_control(struct host *host, struct peek *peek, struct error *error)
{
    struct attach_control *control = &host->control;

    if (host->control_address == 0) {
        struct definition found = find_first(host, peek, ATTACH_SYMBOL);

        if (found.image == NULL)
            return true;
        host->library = span_of(found.image);
        host->control_address = found.place.start;
    }
    if (!peek_read(peek, host->control_address, control, sizeof *control) ||
        control->version != ATTACH_VERSION || control->edit_count > ATTACH_MAX_EDITS ||
        !peek_read(peek, control->edits, host->edits, control->edit_count * sizeof *host->edits))
        return fail(error, "it has the libnmt.so of another version of nmt; use that version");
    return true;
}

bool host_look(struct host *host, struct error *error)
{
    struct peek peek;

    maps_free(&host->maps);
    if (!maps_read(&host->maps, &host->remote, MAPS_RANGES, error))
        return false;
    elf_images_update(&host->images, &host->remote, &host->maps, host->profile);
    peek_open(&peek, &host->remote, &host->maps);

    bool is_known = (host->libc.start != 0 || find_glibc(host, &peek, error)) &&
                    read_control(host, &peek, error);

    peek_close(&peek);
    return is_known;
}

bool host_open(struct host *host, int pid, struct error *error)
{
    *host = (struct host){pid, open(procfs_path(pid, ".").text, O_RDONLY | O_CLOEXEC),
                          .profile = profile_create()};
    if (!remote_open(&host->remote, pid, error))
        return false;
    if (flock(host->claim, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return fail(error, "another nmt is attaching to it or detaching from it; try again");
    return host_look(host, error);
}

void host_close(struct host *host)
{
    if (host->claim >= 0)
        close(host->claim);
    elf_images_free(&host->images);
    maps_free(&host->maps);
    remote_close(&host->remote);
    profile_free(host->profile);
}

static bool check_function(struct host *host, struct peek *peek, const char *name,
                           struct error *error)
{
    struct definition found = find_first(host, peek, name);
    size_t size = found.place.end - found.place.start;

    if (found.image == NULL)
        return true;

    uint8_t *code = memory_allocate(detour_code_size(MIN(size, LARGEST_FUNCTION)), 1);
    bool is_known = size <= LARGEST_FUNCTION &&
                    peek_read(peek, found.place.start, code, detour_code_size(size)) &&
                    detour_is_possible(&(struct detour_function){found.place.start, size, code});

    free(code);
    return is_known ||
           fail(error,
                "%s in %s has an unknown prologue, over which no jump can be put; remove any "
                "breakpoint or uprobe there, or start the program with `nmt run`",
                name, host->profile->modules[found.image->module].path);
}

static bool has_library(const struct host *host)
{
    for (size_t i = 0; i < host->maps.count; i++) {
        if (strcmp(basename(host->maps.entries[i].name), PRELOAD_LIBRARY) == 0)
            return true;
    }
    return false;
}

static bool check_objects(struct host *host, struct peek *peek, struct error *error)
{
    static const char names[][ATTACH_NAME_SIZE] = {ATTACH_FUNCTIONS};

    if (has_library(host) && !host->control.is_attachable)
        return fail(error, "it was started with libnmt.so, but is not tracked, as under "
                           "NMT_LEVEL=off; restart it without that");
    if (find_first(host, peek, "__sanitizer_get_allocated_size").image != NULL ||
        find_first(host, peek, "_vgnU_freeres").image != NULL)
        return fail(error, "it runs under a sanitizer or valgrind; start it with `nmt run`");
    if (host->dlopen == 0 || find_first(host, peek, PROGRAM_OLDEST_SYMBOL).image == NULL)
        return fail(error,
                    "its glibc is older than " PROGRAM_OLDEST_GLIBC ", which libnmt.so needs");
    if (host->return_code == 0)
        return fail(error, "its libc has no room for nmt's code; start it with `nmt run`");
    for (size_t i = 0; host->control.edit_count == 0 && i < sizeof names / sizeof *names; i++) {
        if (!check_function(host, peek, names[i], error))
            return false;
    }
    return true;
}

bool host_check(struct host *host, struct error *error)
{
    struct peek peek;

    if (arch_has_shadow_stack(host->pid))
        return fail(error, "it has a shadow stack, which forbids a call from outside; start it "
                           "with `nmt run`");
    peek_open(&peek, &host->remote, &host->maps);

    bool is_fit = check_objects(host, &peek, error);

    peek_close(&peek);
    return is_fit;
}

/* Before Linux 5.9, only the mode is shown. */
uint64_t host_count_filters(const struct host *host)
{
    uint64_t most = 0;

    for (struct listing thread = listing_open(AT_FDCWD, procfs_path(host->pid, "task").text);
         listing_next(&thread);) {
        if (strtoull(procfs_status(thread.number, "Seccomp:").text, NULL, 10) == 0)
            continue;

        uint64_t count = strtoull(procfs_status(thread.number, "Seccomp_filters:").text, NULL, 10);

        most = MAX(most, MAX(count, 1));
    }
    return most;
}

/* Their offsets differ between releases, but they are the only recursive mutexes there. */
bool host_is_loading(const struct host *host, uint64_t *first_lock)
{
    size_t size = MIN(host->loader_data.end - host->loader_data.start, LARGEST_LOADER_DATA);
    char *data = memory_allocate(size, 1);
    bool is_held = !remote_read(&host->remote, host->loader_data.start, data, size);

    *first_lock = 0;
    for (size_t at = 0; at + sizeof(pthread_mutex_t) <= size; at += ARCH_WORD) {
        struct __pthread_mutex_s lock;

        memcpy(&lock, data + at, sizeof lock);
        if (lock.__kind != PTHREAD_MUTEX_RECURSIVE || lock.__list.__prev != NULL ||
            lock.__list.__next != NULL || (unsigned)lock.__lock > 2 || lock.__nusers > 1)
            continue;
        is_held |= lock.__lock != 0 && lock.__owner > 0 && lock.__count != 0;
        /* It follows the number of namespaces, and another follows it. */
        if (*first_lock == 0 && at > 0 && at + 2 * sizeof lock <= size &&
            (*(uint64_t *)(data + at - ARCH_WORD) - 1 < MAX_NAMESPACES) &&
            memcmp(data + at + sizeof lock + offsetof(struct __pthread_mutex_s, __kind),
                   &lock.__kind, sizeof lock.__kind) == 0)
            *first_lock = host->loader_data.start + at;
    }
    free(data);
    return is_held;
}
