#include "inspect/elf_headers.h"

#include "base/memory.h"
#include "proc/procfs.h"
#include "symbols/elf_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    MAX_COPY = 1 << 30,
    MAX_NOTES = 4096,
    MAPPINGS_BEFORE_CODE = 7,
    MAPPINGS_BEFORE_MOVED_CODE = 3
};

static const Elf64_Phdr *find_segment(const struct elf_headers *headers, uint32_t type,
                                      uint32_t flags)
{
    for (size_t i = 0; i < headers->file.e_phnum; i++) {
        if (headers->segments[i].p_type == type && (headers->segments[i].p_flags & flags) == flags)
            return &headers->segments[i];
    }
    return NULL;
}

/* Spares most files of data a read, which might have to wait for a disk. */
static bool may_begin_image(const struct maps *maps, const struct maps_entry *entry)
{
    size_t left = maps->count - (size_t)(entry - maps->entries);

    if (entry->offset != 0 || !entry->readable || entry->shared ||
        (entry->inode == 0 && strcmp(entry->name, "[vdso]") != 0))
        return false;
    for (size_t i = 0; i < left && i <= MAPPINGS_BEFORE_CODE; i++) {
        if (entry[i].executable &&
            (i <= MAPPINGS_BEFORE_MOVED_CODE || entry[i].inode == entry->inode))
            return true;
    }
    return false;
}

/* A program may map an ELF file only to read it. Code that was moved to huge pages has no file. */
static bool is_code_in_place(const struct elf_headers *headers, const struct maps *maps,
                             uint64_t inode)
{
    const Elf64_Phdr *code = find_segment(headers, PT_LOAD, PF_X);
    uint64_t address = code != NULL ? headers->bias + code->p_vaddr : 0;
    const struct maps_entry *entry = maps_find(maps, address);

    return code != NULL && entry != NULL && entry->executable &&
           (entry->inode != inode || entry->offset + (address - entry->start) == code->p_offset) &&
           (entry->inode == inode || entry->inode == 0 || entry->deleted);
}

static bool read_part(const struct remote *remote, const struct maps_entry *entry,
                      enum elf_headers_care care, uint64_t offset, void *buffer, size_t size)
{
    struct elf_file file;

    if (care == ELF_HEADERS_FROM_MEMORY)
        return remote_read(remote, entry->start + offset, buffer, size);
    if (remote_read_if_touched(remote, entry->start + offset, buffer, size))
        return true;
    if (entry->deleted ||
        elf_file_open(
            &file, procfs_path(PROCFS_SELF, "fd/%d/root%s", remote->folder, entry->name).text) != 0)
        return false;

    bool is_read = pread(file.descriptor, buffer, size, (off_t)offset) == (ssize_t)size;

    elf_file_close(&file);
    return is_read;
}

bool elf_headers_read(struct elf_headers *headers, const struct remote *remote,
                      const struct maps *maps, const struct maps_entry *entry,
                      enum elf_headers_care care)
{
    Elf64_Ehdr *file = &headers->file;

    if (!may_begin_image(maps, entry) || !read_part(remote, entry, care, 0, file, sizeof *file) ||
        memcmp(file->e_ident, ELFMAG, SELFMAG) != 0 || file->e_ident[EI_CLASS] != ELFCLASS64 ||
        file->e_phnum > ELF_HEADERS_MAX_SEGMENTS ||
        !read_part(remote, entry, care, file->e_phoff, headers->segments,
                   file->e_phnum * sizeof *headers->segments))
        return false;

    const Elf64_Phdr *first = find_segment(headers, PT_LOAD, 0);

    if (first == NULL)
        return false;
    headers->start = headers->end = entry->start;
    headers->bias = entry->start - (first->p_vaddr - first->p_offset);
    for (size_t i = 0; i < file->e_phnum; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];

        if (segment->p_type == PT_LOAD)
            headers->end = MAX(headers->end, headers->bias + segment->p_vaddr + segment->p_memsz);
    }
    return is_code_in_place(headers, maps, entry->inode);
}

void elf_headers_find_bss(const struct elf_headers *headers, const struct maps *maps,
                          uint64_t inode, struct spans *bss)
{
    for (size_t i = 0; i < headers->file.e_phnum; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        uint64_t start = headers->bias + segment->p_vaddr;
        uint64_t file_end = arch_page_up(start + segment->p_filesz);
        const struct maps_entry *data = maps_find(maps, file_end - 1);

        if (segment->p_type == PT_LOAD && data != NULL && data->inode == inode &&
            data->end == file_end)
            spans_add(bss, file_end, arch_page_up(start + segment->p_memsz));
    }
}

static void search_notes(const uint8_t *notes, size_t size, size_t alignment,
                         struct profile_module *module)
{
    Elf64_Nhdr note;

    for (size_t next = 0; next + sizeof note <= size;) {
        memcpy(&note, notes + next, sizeof note);

        size_t name = next + sizeof note, value = roundup(name + note.n_namesz, alignment);

        if (value + note.n_descsz > size)
            return;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(notes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0 &&
            note.n_descsz <= sizeof module->build_id) {
            memcpy(module->build_id, notes + value, note.n_descsz);
            module->build_id_size = note.n_descsz;
        }
        next = roundup(value + note.n_descsz, alignment);
    }
}

void elf_headers_read_build_id(const struct elf_headers *headers, const struct remote *remote,
                               struct profile_module *module)
{
    uint8_t notes[MAX_NOTES];

    for (size_t i = 0; i < headers->file.e_phnum; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        size_t size = MIN(segment->p_filesz, sizeof notes);

        if (segment->p_type == PT_NOTE &&
            remote_read(remote, headers->bias + segment->p_vaddr, notes, size))
            search_notes(notes, size, segment->p_align == 8 ? 8 : 4, module);
    }
}

static const Elf64_Phdr *segment_around(const struct elf_headers *headers, uint64_t address)
{
    for (size_t i = 0; i < headers->file.e_phnum; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];

        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    }
    return NULL;
}

char *elf_headers_copy_unwind_data(const struct elf_headers *headers, const struct remote *remote,
                                   size_t *size)
{
    const Elf64_Phdr *table = find_segment(headers, PT_GNU_EH_FRAME, 0);
    const Elf64_Phdr *segment = table != NULL ? segment_around(headers, table->p_vaddr) : NULL;
    Elf64_Ehdr file = headers->file;
    size_t segments_size = file.e_phnum * sizeof *headers->segments;

    if (segment == NULL || segment->p_offset > MAX_COPY || segment->p_filesz > MAX_COPY)
        return NULL;
    *size = MAX(segment->p_offset + segment->p_filesz, sizeof file + segments_size);

    char *copy = memory_allocate(*size, 1);

    if (!remote_read(remote, headers->bias + segment->p_vaddr, copy + segment->p_offset,
                     segment->p_filesz)) {
        free(copy);
        return NULL;
    }
    file.e_phoff = sizeof file;
    file.e_shoff = file.e_shnum = file.e_shstrndx = 0;
    memcpy(mempcpy(copy, &file, sizeof file), headers->segments, segments_size);
    return copy;
}
