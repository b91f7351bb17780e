#include "sys/race_checkers.h"

#include "sys/cpu.h"
#include "sys/elf_image.h"

/* helgrind's request to stop checking a range, which DRD obeys too. */
enum { STOP_CHECKING = ('H' << 24 | 'G' << 16) + 256 + 39 };

static bool is_checked;

void race_checkers_start(void)
{
    struct elf_image library;

    is_checked = true;
    if (elf_image_at((uintptr_t)race_checkers_start, &library))
        race_checkers_ignore(library.start, library.end - library.start);
}

void race_checkers_ignore(uintptr_t start, size_t size)
{
    if (is_checked)
        cpu_ask_valgrind(STOP_CHECKING, start, size);
}
