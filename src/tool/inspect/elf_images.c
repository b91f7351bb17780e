#include "inspect/elf_images.h"

#include "base/array.h"
#include "base/clock.h"
#include "inspect/elf_headers.h"
#include "symbols/locate.h"
#include "symbols/symbol_table.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

/* Whether `path`, from the process's folder in /proc, is the file that is mapped. */
static bool is_mapped_file(const struct remote *remote, const char *path,
                           const struct maps_entry *entry, struct stat *status)
{
    return fstatat(remote->folder, path, status, 0) == 0 && status->st_ino == entry->inode;
}

static void describe_file(const struct remote *remote, const struct maps_entry *entry,
                          struct profile_module *module)
{
    char *path = memory_format("root%s", entry->name);
    struct stat status;
    bool is_program = is_mapped_file(remote, "exe", entry, &status);

    module->path = entry->name;
    module->flags = is_program ? LEDGER_MODULE_EXECUTABLE : 0;
    if (module->build_id_size == 0 &&
        (is_program || (!entry->deleted && is_mapped_file(remote, path, entry, &status)))) {
        module->file_size = (uint64_t)status.st_size;
        module->file_mtime_ns = clock_from_timespec(status.st_mtim);
    }
    free(path);
}

/* The ledger's own module is better: it has the name that other reports use, and exports. */
static uint32_t add_module(struct profile *profile, const struct profile_module *module)
{
    for (uint32_t i = 0; i < profile->module_count && module->build_id_size > 0; i++) {
        const struct profile_module *known = &profile->modules[i];

        if (known->start == module->start && known->build_id_size == module->build_id_size &&
            memcmp(known->build_id, module->build_id, module->build_id_size) == 0)
            return i;
    }
    return profile_add_module(profile, module);
}

static void open_file(struct elf_image *image, const struct profile_module *module)
{
    struct elf_file *file = &image->file;

    if (locate_module(module, file) != 0)
        return;
    image->eh_frame = dwarf_getcfi_elf(file->elf);
    /* Go has nothing else, nor has C that was built without unwind tables. */
    if (elf_file_section_named(file, ".debug_frame") != NULL) {
        file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
        image->debug_frame = dwarf_getcfi(file->dwarf);
    }
    elf_file_detach(file);
}

static void open_copy(struct elf_image *image, char *copy, size_t size)
{
    if (copy == NULL)
        return;
    elf_version(EV_CURRENT);
    image->copy = copy;
    image->file = (struct elf_file){.elf = elf_memory(copy, size), .descriptor = -1};
    image->eh_frame = dwarf_getcfi_elf(image->file.elf);
}

/* The kernel maps the whole file, sections and all. */
static void open_vdso(struct elf_image *image, const struct remote *remote,
                      const struct maps_entry *entry, struct profile *profile)
{
    char *copy = memory_allocate(entry->end - entry->start, 1);
    struct symbol_table table = {0};

    open_copy(image, copy, remote_read_some(remote, entry->start, copy, entry->end - entry->start));
    symbol_table_add_section(&table, &image->file, SHT_DYNSYM);
    for (size_t i = 0; i < table.functions.count; i++) {
        const struct range *function = &table.functions.items[i];

        profile_add_export(profile, image->module,
                           &(struct profile_export){
                               function->start, function->end - function->start, function->value});
    }
    ranges_free(&table.functions);
}

static struct elf_image open_image(const struct elf_headers *headers, const struct remote *remote,
                                   const struct maps_entry *entry, struct profile *profile)
{
    struct elf_image image = {headers->start, headers->end, headers->bias, .inode = entry->inode};
    struct profile_module module = {.path = "linux-vdso.so.1",
                                    .flags = LEDGER_MODULE_VDSO,
                                    .pid = remote->pid,
                                    .start = image.start,
                                    .end = image.end};
    size_t size = 0;

    for (size_t i = 0; i < headers->file.e_phnum; i++) {
        const Elf64_Phdr *segment = &headers->segments[i];
        uint64_t start = headers->bias + segment->p_vaddr;

        if (segment->p_type == PT_LOAD)
            spans_add(&image.segments, arch_page_down(start),
                      arch_page_up(start + segment->p_memsz));
    }
    spans_tidy(&image.segments);
    elf_headers_read_build_id(headers, remote, &module);
    if (entry->inode == 0) {
        image.module = add_module(profile, &module);
        open_vdso(&image, remote, entry, profile);
        return image;
    }
    describe_file(remote, entry, &module);
    if (module.flags & LEDGER_MODULE_EXECUTABLE)
        image.entry = headers->bias + headers->file.e_entry;
    image.module = add_module(profile, &module);
    open_file(&image, &module);
    if (image.eh_frame == NULL && image.debug_frame == NULL) {
        char *copy = elf_headers_copy_unwind_data(headers, remote, &size);

        elf_file_close(&image.file);
        open_copy(&image, copy, size);
    }
    return image;
}

/* Moves the image that begins with `entry` out of the list, if it is there. */
static bool take_known(struct elf_images *known, const struct maps_entry *entry,
                       struct elf_image *image)
{
    struct elf_image *found = (struct elf_image *)elf_images_find(known, entry->start);

    if (found == NULL || found->start != entry->start || found->inode != entry->inode)
        return false;
    *image = *found;
    *found = (struct elf_image){.start = image->start, .end = image->end};
    return true;
}

/* A later segment may be mapped from the start of the file too. */
static bool is_covered(const struct elf_images *images, uint64_t address, uint64_t highest_end)
{
    for (size_t i = images->count; address < highest_end && i-- > 0;) {
        if (spans_contain(&images->items[i].segments, address))
            return true;
    }
    return false;
}

static void index_segments(struct elf_images *images)
{
    for (const struct elf_image *image = images->items; image < images->items + images->count;
         image++) {
        for (size_t i = 0; i < image->segments.count; i++)
            ranges_add(&images->segments, image->segments.items[i].start,
                       image->segments.items[i].end, 0, image);
    }
    ranges_sort(&images->segments);
}

void elf_images_update(struct elf_images *images, const struct remote *remote,
                       const struct maps *maps, struct profile *profile)
{
    struct elf_images known = *images;
    uint64_t highest_end = 0;

    *images = (struct elf_images){0};
    for (size_t i = 0; i < maps->count; i++) {
        const struct maps_entry *entry = &maps->entries[i];
        struct elf_headers headers;
        struct elf_image image,
            *last = images->count > 0 ? &images->items[images->count - 1] : NULL;

        if (entry->offset != 0 || is_covered(images, entry->start, highest_end))
            continue;
        if (!take_known(&known, entry, &image)) {
            if (!elf_headers_read(&headers, remote, maps, entry, ELF_HEADERS_FROM_MEMORY))
                continue;
            image = open_image(&headers, remote, entry, profile);
        }
        /* The loader may have a gap after its code, in which a library or the vDSO may lie. */
        if (last != NULL && last->end > image.start)
            last->end = image.start;
        ARRAY_PUSH(images, image);
        if (image.segments.count > 0)
            highest_end = MAX(highest_end, image.segments.items[image.segments.count - 1].end);
    }
    index_segments(images);
    elf_images_free(&known);
}

void elf_images_free(struct elf_images *images)
{
    for (size_t i = 0; i < images->count; i++) {
        dwarf_cfi_end(images->items[i].eh_frame);
        elf_file_close(&images->items[i].file);
        free(images->items[i].copy);
        spans_free(&images->items[i].segments);
    }
    ranges_free(&images->segments);
    free(images->items);
    *images = (struct elf_images){0};
}

const struct elf_image *elf_images_find(const struct elf_images *images, uint64_t address)
{
    const struct range *segment = ranges_find(&images->segments, address);

    return segment != NULL ? segment->value : NULL;
}

Dwarf_Frame *elf_images_rules_at(const struct elf_image *image, uint64_t address)
{
    Dwarf_Frame *rules;

    if (dwarf_cfi_addrframe(image->eh_frame, address - image->bias, &rules) == 0 ||
        dwarf_cfi_addrframe(image->debug_frame, address - image->bias, &rules) == 0)
        return rules;
    return NULL;
}
