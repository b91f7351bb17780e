/* The input is the executable's file, whose symbol table the library reads as the host starts. */
#include "preload/symtab.h"
#include "fuzz.h"

#include <elf.h>

enum { BIAS = 0x10000 };

static const uint8_t *file;
static size_t file_size, visits;

/* The table is mapped, so ASan would not see a read past its end. */
static void check_function(const char *name, uintptr_t address, size_t size)
{
    const uint64_t value_and_size[] = {address - BIAS, size};

    files_require(memmem(file, file_size, name, strlen(name) + 1) != NULL);
    files_require(memmem(file, file_size, value_and_size, sizeof value_and_size) != NULL);
    files_require(++visits <= file_size / sizeof(Elf64_Sym));
}

static size_t count_visits(int descriptor, uintptr_t entry, const char *needle)
{
    visits = 0;
    symtab_scan_file(descriptor, BIAS, entry, (const char *[]){needle, NULL}, check_function);
    return visits;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int descriptor = files_of(data, size);
    Elf64_Ehdr header = {0};

    file = data;
    file_size = size;
    memcpy(&header, data, size < sizeof header ? size : sizeof header);

    size_t all = count_visits(descriptor, BIAS + header.e_entry, "");
    size_t wanted = count_visits(descriptor, BIAS + header.e_entry, "run");

    files_require(wanted == 0 || (wanted == all && memmem(data, size, "run", 3) != NULL));
    files_require(count_visits(descriptor, BIAS + header.e_entry + 1, "") == 0);
    close(descriptor);
    return 0;
}
