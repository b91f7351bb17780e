// broken_stacks CASE: leaks 100 blocks of 1,000 bytes below a frame that no walk can get past.
#include "hosts/host.h"

#include "hosts/instructions.h"

#include <stdint.h>
#include <sys/mman.h>

enum { PAGE = ANY_PAGE, STACK = PAGE, ROUNDS = 100 };

DEFINE_LEAK_HERE(1000)

// Each calls `function`, with `value` in the frame register.
typedef void broken(void *(*function)(void), uintptr_t value);
broken no_unwind_data, cfa_far_away, cfa_backwards, cfa_from_junk, cfa_behind_junk,
    cfa_in_lost_register, unknown_instruction, false_signal_frame, junk_return_address;

#define DEFINE_BROKEN(name, cfi)                                                                   \
    DEFINE_CODE(name, ".cfi_startproc\n" CFI_AT_ENTRY cfi "\n" CALL_WITH_FRAME ".cfi_endproc\n")

DEFINE_CODE(no_unwind_data, CALL_WITH_FRAME);
DEFINE_BROKEN(cfa_far_away, ".cfi_def_cfa_offset 0x3000000");
DEFINE_BROKEN(cfa_backwards, ".cfi_def_cfa_offset 0");
DEFINE_BROKEN(cfa_from_junk,
              ".cfi_def_cfa " FRAME_REGISTER ", 16; .cfi_offset " FRAME_REGISTER ", -16");
// The CFA is what the frame register points to.
DEFINE_BROKEN(cfa_behind_junk, ".cfi_escape 0x0f, 3, 0x70 + " FRAME_REGISTER ", 0, 0x06");
DEFINE_BROKEN(cfa_in_lost_register, ".cfi_def_cfa " OTHER_REGISTER ", 8");
// This one also makes ld leave out the program's sorted table of entries.
DEFINE_BROKEN(unknown_instruction, ".cfi_escape 0x3f");
DEFINE_BROKEN(false_signal_frame, ".cfi_signal_frame");
DEFINE_BROKEN(junk_return_address, ""); // takes the saved frame register for it

void on_stack(void *(*function)(void), uintptr_t value, broken *target, char *top);
DEFINE_CODE(on_stack, CALL_ON_STACK);

#define CASE(name) {#name, name},

static const struct {
    const char *name;
    broken *function;
} cases[] = {CASE(no_unwind_data) CASE(cfa_far_away) CASE(cfa_backwards) CASE(cfa_from_junk)
                 CASE(cfa_behind_junk) CASE(cfa_in_lost_register) CASE(unknown_instruction)
                     CASE(false_signal_frame) CASE(junk_return_address)};

int main(int count, char **arguments)
{
    size_t chosen = 0;
    CHECK(count == 2);
    while (strcmp(cases[chosen].name, arguments[1]) != 0)
        CHECK(++chosen < sizeof cases / sizeof *cases);

    // Above the stack lie a page that is readable at first, and then 64 MiB that never are.
    char *stack = mmap(NULL, STACK + (64 << 20), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(stack != MAP_FAILED && mprotect(stack, STACK + PAGE, PROT_READ | PROT_WRITE) == 0);
    uintptr_t top = (uintptr_t)stack + STACK;
    uintptr_t junk[] = {top, top + PAGE - 8,  top + 3,   8,       16, 4092,
                        0,   UINTPTR_MAX - 7, 1UL << 47, top - 64};

    for (int round = 0; round < ROUNDS; round++) {
        if (round == ROUNDS / 2)
            CHECK(mprotect(stack + STACK, PAGE, PROT_NONE) == 0);
        errno = EDOM;
        on_stack(leak_here, junk[round % 10], cases[chosen].function, stack + STACK);
        CHECK(errno == EDOM);
    }
    return 0;
}
