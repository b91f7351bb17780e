/* The input is the memory of another process, in which a file is mapped to be run. */
#include "inspect/elf_headers.h"
#include "fuzz.h"

enum { START = 0x10000, INODE = 7 };

static void check_unwind_data(const struct elf_headers *headers, const struct remote *remote)
{
    size_t size, segments_size = headers->file.e_phnum * sizeof *headers->segments;
    char *copy = elf_headers_copy_unwind_data(headers, remote, &size);
    Elf64_Ehdr file;

    if (copy == NULL)
        return;
    memcpy(&file, copy, sizeof file);
    files_require(size <= UINT64_C(2) << 30 && file.e_phoff + segments_size <= size);
    files_require(file.e_shnum == 0 && file.e_phnum == headers->file.e_phnum);
    files_require(memcmp(copy + file.e_phoff, headers->segments, segments_size) == 0);
    free(copy);
}

static void check_image(const struct elf_headers *headers, const struct remote *remote,
                        const struct maps *maps, const uint8_t *data, size_t size)
{
    struct profile_module module = {0};
    struct spans bss = {0};

    files_require(headers->start == START && headers->end >= START);
    files_require(headers->file.e_phnum <= ELF_HEADERS_MAX_SEGMENTS);
    elf_headers_read_build_id(headers, remote, &module);
    files_require(module.build_id_size <= sizeof module.build_id);
    files_require(memmem(data, size, module.build_id, module.build_id_size) != NULL);
    elf_headers_find_bss(headers, maps, INODE, &bss);
    for (size_t i = 0; i < bss.count; i++)
        files_require(bss.items[i].start == maps->entries[0].end &&
                      bss.items[i].end > bss.items[i].start);
    spans_free(&bss);
    check_unwind_data(headers, remote);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct remote remote = {.folder = -1, .memory = files_of(NULL, 0), .pagemap = -1};
    struct maps_entry entry = {.start = START,
                               .end = arch_page_up(START + size),
                               .inode = INODE,
                               .readable = true,
                               .executable = true,
                               .name = "/sample"};
    struct maps maps = {.entries = &entry, .count = 1};
    struct elf_headers headers;

    files_require(pwrite(remote.memory, data, size, START) == (ssize_t)size);
    if (elf_headers_read(&headers, &remote, &maps, &entry, ELF_HEADERS_FROM_MEMORY)) {
        files_require(memcmp(data, ELFMAG, SELFMAG) == 0);
        check_image(&headers, &remote, &maps, data, size);
    }
    remote_close(&remote);
    return 0;
}
