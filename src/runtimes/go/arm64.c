#include "runtimes/go/code.h"

enum { INSTRUCTION = 4, LONGEST_FUNCTION = 1 << 20, LONGEST_PREAMBLE = 8, PAGE_BITS = 12 };

/* 0, which is no instruction, if it cannot be read. */
static uint32_t code_at(const struct runtime_host *host, uintptr_t address, intptr_t index)
{
    const char *view = runtime_look(host, address + (uintptr_t)index * INSTRUCTION, INSTRUCTION);

    return view == NULL ? 0 : RUNTIME_FIELD(uint32_t, view, 0);
}

static uint64_t field(uint32_t code, unsigned lowest, unsigned width)
{
    return code >> lowest & ((1U << width) - 1);
}

static uint64_t signed_field(uint32_t code, unsigned lowest, unsigned width)
{
    return field(code, lowest, width) - (field(code, lowest + width - 1, 1) << width);
}

/* The constant that the code before `address` leaves in x27, Go's scratch register; else 0. */
static uint64_t scratch_at(const struct runtime_host *host, uintptr_t address)
{
    uint32_t last = code_at(host, address, -1), before = code_at(host, address, -2);

    if ((last & 0xffe0001f) == 0xd280001b) /* movz */
        return field(last, 5, 16);
    if ((before & 0xffe0001f) == 0xd2a0001b && (last & 0xffe0001f) == 0xf280001b) /* movz; movk */
        return field(before, 5, 16) << 16 | field(last, 5, 16);
    if ((before & 0x9f00001f) != 0x9000001b || (last & 0xffc003ff) != 0xf940037b) /* adrp; ldr */
        return 0;

    uintptr_t page = ((address - 2 * (uintptr_t)INSTRUCTION) >> PAGE_BITS) +
                     (signed_field(before, 5, 19) << 2 | field(before, 29, 2));

    return runtime_word(host, (page << PAGE_BITS) + field(last, 10, 12) * sizeof page);
}

/* The address of the instruction that matches, if it is among the first few; else 0. */
static uintptr_t find_early(const struct runtime_host *host, uintptr_t function, uint32_t wanted)
{
    for (uintptr_t i = 0; i < LONGEST_PREAMBLE; i++) {
        if (code_at(host, function + i * INSTRUCTION, 0) == wanted)
            return function + i * INSTRUCTION;
    }
    return 0;
}

bool go_arm64_read_offsets(const struct runtime_host *host, uintptr_t function,
                           struct go_offsets *offsets)
{
    /* bl load_g; ldr x0, [x28, #48]; ldr x0, [x0, #N]; ldr x0, [x0, #8] */
    uintptr_t after = find_early(host, function, 0xf9401b80);
    uint32_t call = code_at(host, after, -1), load = code_at(host, after, 1);

    if (after == 0 || call >> 26 != 0x25 || (load & 0xffc003ff) != 0xf9400000 ||
        code_at(host, after, 2) != 0xf9400400)
        return false;

    /* ldr x28, [x0, x27], where x0 is the thread pointer */
    uintptr_t use =
        find_early(host, after + (signed_field(call, 0, 26) - 1) * INSTRUCTION, 0xf87b681c);

    offsets->goroutine = (uint32_t)(field(load, 10, 12) * sizeof use);
    offsets->current = use == 0 ? 0 : (intptr_t)scratch_at(host, use);
    return offsets->current > 0;
}

/* How far below the stack pointer the code before `address` has put x20; else 0. */
static uint64_t large_frame_size(const struct runtime_host *host, uintptr_t address)
{
    uint32_t last = code_at(host, address, -1);
    uint64_t size = 0;

    if (last == 0xcb3b63f4) /* sub x20, sp, x27 */
        return scratch_at(host, address - INSTRUCTION);
    if ((last & 0xffc003ff) == 0xd1400294) { /* sub x20, x20, #N, lsl 12 */
        size = field(last, 10, 12) << 12;
        last = code_at(host, address, -2);
    }
    if ((last & 0xff8003ff) != 0xd10003f4) /* sub x20, sp, #N, perhaps with that shift */
        return 0;
    return size + (field(last, 10, 12) << 12 * field(last, 22, 1));
}

/* A function has one prologue, before all of its calls. */
uint64_t go_arm64_frame_size(const struct runtime_host *host, uintptr_t return_address)
{
    uint32_t call = code_at(host, return_address, -1);

    if (call >> 26 != 0x25 && (call & 0xfffffc1f) != 0xd63f0000) /* bl; blr */
        return 0;
    for (uintptr_t back = INSTRUCTION; back < LONGEST_FUNCTION; back += INSTRUCTION) {
        uintptr_t at = return_address - back;
        uint32_t code = code_at(host, at, 0);

        if (code == 0xa93ffa9d) /* stp x29, x30, [x20, #-8] */
            return large_frame_size(host, at);
        if ((code & 0xfff00fff) == 0xf8100ffe) /* str x30, [sp, #-N]! */
            return -signed_field(code, 12, 9);
    }
    return 0;
}
