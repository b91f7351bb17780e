#include "symbols/locate.h"

#include "base/listing.h"
#include "base/memory.h"
#include "format/mounts.h"
#include "proc/procfs.h"
#include "symbols/debuginfod.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

#define DEBUG_FOLDER "/usr/lib/debug"

enum { MAX_BUILD_ID = 64 };

/* A file is known by its build id or, with none, by its checksum or else its size and time. */
struct search {
    const uint8_t *build_id;
    size_t build_id_size;
    bool has_checksum;
    uint32_t checksum;
    uint64_t size, mtime_ns;
    bool needs_names; /* a copy of the stripped module has the right build id too */
    int pid;
    struct elf_file *found;
};

static struct {
    const char **items;
    size_t count, capacity;
} added_folders;

void locate_add_folder(const char *path)
{
    /* A watcher leaves the working directory. */
    const char *absolute = realpath(path, NULL);

    added_folders.items = (const char **)memory_grow(
        (void *)added_folders.items, &added_folders.capacity, added_folders.count + 1, sizeof path);
    added_folders.items[added_folders.count++] = absolute != NULL ? absolute : path;
}

static bool matches(const struct search *search, const struct elf_file *file)
{
    if (search->needs_names && !elf_file_has_dwarf(file) &&
        elf_file_section_of_type(file, SHT_SYMTAB) == NULL)
        return false;
    if (search->build_id_size > 0)
        return elf_file_has_build_id(file, search->build_id, search->build_id_size);
    if (search->has_checksum)
        return elf_file_has_checksum(file, search->checksum);
    return file->size == search->size && file->mtime_ns == search->mtime_ns;
}

/* Does nothing once the search has succeeded, so callers just list the places in order. */
static int try_path(const struct search *search, const char *path)
{
    if (search->found->elf != NULL)
        return 0;

    int error = elf_file_open(search->found, path);

    if (error != 0 || matches(search, search->found))
        return error;
    elf_file_close(search->found);
    return ESTALE;
}

/* Tries the path as we see it, and as the process does from its container. */
static void try_both_roots(const struct search *search, const char *prefix, const char *folder,
                           const char *name)
{
    char *path = xasprintf("%s%s/%s", prefix, folder, name);

    try_path(search, path);
    if (search->pid > 0)
        try_path(search, procfs_path(search->pid, "root%s", path).text);
    free(path);
}

/* Frees the path, which may be NULL. */
static void try_and_free(const struct search *search, char *path)
{
    if (path != NULL)
        try_path(search, path);
    free(path);
}

static bool spell_build_id(const struct search *search, char digits[2 * MAX_BUILD_ID + 1])
{
    if (search->build_id_size < 2 || search->build_id_size > MAX_BUILD_ID)
        return false;
    for (size_t i = 0; i < search->build_id_size; i++)
        (void)snprintf(digits + 2 * i, 3, "%02x", search->build_id[i]);
    return true;
}

static void try_build_id_folders(const struct search *search)
{
    char digits[2 * MAX_BUILD_ID + 1];

    if (!spell_build_id(search, digits))
        return;

    char *name = xasprintf("%.2s/%s.debug", digits, digits + 2);

    try_both_roots(search, DEBUG_FOLDER, "/.build-id", name);
    for (size_t i = 0; i < added_folders.count; i++) {
        try_and_free(search, xasprintf("%s/.build-id/%s", added_folders.items[i], name));
        try_and_free(search, xasprintf("%s/%s/debuginfo", added_folders.items[i], digits));
    }
    free(name);
}

static void try_added_folders(const struct search *search, const char *name, const char *suffix)
{
    for (size_t i = 0; i < added_folders.count; i++)
        try_and_free(search, xasprintf("%s/%s%s", added_folders.items[i], name, suffix));
}

static void try_debuginfod(const struct search *search, const char *module_path)
{
    char digits[2 * MAX_BUILD_ID + 1];

    if (search->found->elf != NULL || !spell_build_id(search, digits))
        return;
    try_and_free(search, debuginfod_cached_path(digits));
    if (search->found->elf == NULL)
        try_and_free(search, debuginfod_fetch(digits, module_path));
}

/* These links reach even a deleted file, but only a privileged reader may follow them. */
static void try_mapped_files(const struct search *search, uint64_t start, uint64_t end)
{
    for (struct listing entry = listing_open(AT_FDCWD, procfs_path(search->pid, "map_files").text);
         listing_next(&entry);) {
        uint64_t address = strtoull(entry.name, NULL, 16);

        if (start <= address && address < end)
            try_path(search, procfs_path(search->pid, "map_files/%s", entry.name).text);
    }
}

/* Wherever our own namespace has mounted that part of the file system. */
static void try_origin(const struct search *search, const char *origin)
{
    FILE *file = fopen(procfs_path(PROCFS_SELF, "mountinfo").text, "re");
    char *line = NULL, path[PATH_MAX];
    struct mount mount;
    size_t size = 0;

    if (file == NULL)
        return;
    while (getline(&line, &size, file) > 0) {
        if (mounts_next(&(char *){line}, &mount) &&
            mounts_path_of(&mount, origin, path, sizeof path))
            try_path(search, path);
    }
    free(line);
    fclose(file);
}

int locate_module(const struct profile_module *source, struct elf_file *module)
{
    struct search search = {.build_id = source->build_id,
                            .build_id_size = source->build_id_size,
                            .size = source->file_size,
                            .mtime_ns = source->file_mtime_ns,
                            .pid = source->pid,
                            .found = module};

    if (source->path[0] != '/')
        return ENOENT;

    int error = try_path(&search, source->path);

    if (error != 0 && source->pid > 0) {
        try_path(&search, procfs_path(source->pid, "root%s", source->path).text);
        try_mapped_files(&search, source->start, source->end);
        try_path(&search, procfs_path(source->pid, "exe").text);
    }
    if (module->elf == NULL && source->origin != NULL)
        try_origin(&search, source->origin);
    return module->elf != NULL ? 0 : error;
}

/* The caller frees the result. */
static char *folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');

    return xstrndup(path, slash != NULL ? (size_t)(slash - path) : 0);
}

static void try_debug_link(const struct search *search, const char *module_path, const char *name)
{
    char *folder = folder_of(module_path);
    char *hidden = xasprintf(".debug/%s", name);

    try_both_roots(search, "", folder, name);
    try_both_roots(search, "", folder, hidden);
    try_both_roots(search, DEBUG_FOLDER, folder, name);
    free(hidden);
    free(folder);
}

void locate_debug_file(const struct profile_module *source, const struct elf_file *module,
                       struct elf_file *debug)
{
    struct search search = {.build_id = source->build_id,
                            .build_id_size = source->build_id_size,
                            .needs_names = true,
                            .pid = source->pid,
                            .found = debug};
    const char *name =
        module->elf != NULL ? dwelf_elf_gnu_debuglink(module->elf, &search.checksum) : NULL;
    char real_path[PATH_MAX];

    try_build_id_folders(&search);
    if (name != NULL && debug->elf == NULL) {
        search.has_checksum = true;
        try_debug_link(&search, source->path, name);
        if (realpath(module->path, real_path) != NULL && strcmp(real_path, source->path) != 0)
            try_debug_link(&search, real_path, name);
        try_added_folders(&search, name, "");
    }
    try_added_folders(&search, basename(source->path), ".debug");
    try_added_folders(&search, basename(source->path), "");
    try_debuginfod(&search, source->path);
}

void locate_shared_file(const struct profile_module *source, const struct elf_file *debug,
                        struct elf_file *shared)
{
    /* The section holds a path, a NUL and a build id. */
    const Elf_Data *link = elf_getdata(elf_file_section_named(debug, ".gnu_debugaltlink"), NULL);
    char real_path[PATH_MAX];

    if (link == NULL || link->d_buf == NULL)
        return;

    const char *name = link->d_buf;
    size_t name_size = strnlen(name, link->d_size) + 1;

    if (name_size >= link->d_size)
        return;

    struct search search = {.build_id = (const uint8_t *)name + name_size,
                            .build_id_size = link->d_size - name_size,
                            .pid = source->pid,
                            .found = shared};

    try_build_id_folders(&search);
    if (name[0] == '/') {
        try_both_roots(&search, "", "", name + 1);
    } else {
        char *folder = folder_of(realpath(debug->path, real_path) ? real_path : debug->path);

        try_both_roots(&search, "", folder, name);
        free(folder);
    }
    try_added_folders(&search, basename(name), "");
    try_debuginfod(&search, source->path);
}
