/* One instruction changes, so no thread can stand in the midst of the jump. A landing pad, or the
 * signing of the return address that serves as one, stays before it. */
#include "format/detour.h"

#include <string.h>

enum { INSTRUCTION = 4, SCRATCH = 16 /* x16, which any call may change */, LINK = 30 };

/* The room ends with two addresses. */
enum { WRAPPER_ADDRESS = DETOUR_ROOM - 16, OPERAND_ADDRESS = DETOUR_ROOM - 8 };

#define BRANCH UINT32_C(0x14000000)
#define BRANCH_TO_SCRATCH UINT32_C(0xd61f0200)
#define LOAD_LITERAL UINT32_C(0x58000000)

size_t detour_jump_size(void)
{
    return INSTRUCTION;
}

/* A branch reaches 128 MiB. The rest is for the way from a room to what its function branches to.
 */
size_t detour_reach(void)
{
    return 112 << 20;
}

size_t detour_instruction_length(const uint8_t *code, size_t size)
{
    (void)code;
    return size < INSTRUCTION ? 0 : INSTRUCTION;
}

static uint32_t code_at(const struct detour_function *function, size_t offset)
{
    uint32_t code;

    memcpy(&code, function->code + offset, sizeof code);
    return code;
}

/* paciasp or pacibsp. The matching check differs by one bit. */
static bool signs_return(uint32_t code)
{
    return (code | 0x40) == 0xd503237f;
}

static uint32_t check_for(uint32_t signing)
{
    return signing | 0x80;
}

size_t detour_jump_offset(const struct detour_function *function)
{
    uint32_t first = code_at(function, 0);
    bool is_bti = (first & 0xffffff3f) == 0xd503241f;

    return is_bti || signs_return(first) ? INSTRUCTION : 0;
}

/* A thread may stay in a system call, and an indirect call would return into the room, which has no
 * unwind data. A breakpoint is a debugger's. Armv9.5 can sign with the instruction's own address.
 */
static bool is_movable(uint32_t code)
{
    bool raises_exception = code >> 24 == 0xd4 || code >> 16 == 0;
    bool is_indirect_call = (code & 0xfee00000) == 0xd6200000;
    bool signs_with_place = code == 0xd50324ff || (code | 0x400) == 0xdac1a7fe;
    bool compares_and_branches = (code & 0x7e000000) == 0x74000000; /* of Armv9.6 */

    return !raises_exception && !is_indirect_call && !signs_with_place && !compares_and_branches;
}

bool detour_is_possible(const struct detour_function *function)
{
    return function->address % INSTRUCTION == 0 &&
           function->size >= detour_jump_offset(function) + INSTRUCTION &&
           is_movable(code_at(function, detour_jump_offset(function)));
}

struct writer {
    uint8_t *start;
    uint64_t address; /* of `start` */
    size_t at;
    bool is_too_far;
};

static void put(struct writer *writer, uint32_t code)
{
    memcpy(writer->start + writer->at, &code, sizeof code);
    writer->at += sizeof code;
}

/* The signed field of `width` bits from bit `lowest` on. */
static int64_t field_of(uint32_t code, unsigned lowest, unsigned width)
{
    return (int32_t)(code << (32 - lowest - width)) >> (32 - width);
}

static void put_branch(struct writer *writer, uint64_t target)
{
    int64_t distance = (int64_t)(target - writer->address - writer->at);
    uint32_t code = BRANCH | ((uint32_t)distance / INSTRUCTION & 0x3ffffff);

    writer->is_too_far |= field_of(code, 0, 26) * INSTRUCTION != distance;
    put(writer, code);
}

/* Loads the register from that place in the room, and puts the address there. */
static void put_address(struct writer *room, uint32_t number, size_t place, uint64_t address)
{
    memcpy(room->start + place, &address, sizeof address);
    put(room, LOAD_LITERAL | (uint32_t)(place - room->at) / INSTRUCTION << 5 | number);
}

/* Its condition is kept, and leads over the branch back to one that has the full reach. */
static void put_conditional(struct writer *room, uint32_t code, unsigned width, uint64_t address)
{
    put(room, (code & ~(((UINT32_C(1) << width) - 1) << 5)) | 2 << 5);
    put_branch(room, address + INSTRUCTION);
    put_branch(room, address + (uint64_t)field_of(code, 5, width) * INSTRUCTION);
}

/* The same load through a register. A prefetch is left out. */
static void put_literal_load(struct writer *room, uint32_t code, uint64_t address)
{
    /* ldr w, ldr x, ldrsw, and prfm as nop; then ldr s, d and q. */
    static const uint32_t loads[2][4] = {{0xb9400000, 0xf9400000, 0xb9800000},
                                         {0xbd400000, 0xfd400000, 0x3dc00000}};
    uint32_t load = loads[code >> 26 & 1][code >> 30];

    if (load == 0)
        return;
    put_address(room, SCRATCH, OPERAND_ADDRESS,
                address + (uint64_t)field_of(code, 5, 19) * INSTRUCTION);
    put(room, load | SCRATCH << 5 | (code & 0x1f));
}

/* adr, or adrp, which counts in units of 4 KiB whatever the size of a page. */
static void put_relative_address(struct writer *room, uint32_t code, uint64_t address)
{
    uint64_t distance = (uint64_t)field_of(code, 5, 19) << 2 | (code >> 29 & 3);

    put_address(room, code & 0x1f, OPERAND_ADDRESS,
                code >> 31 ? ((address >> 12) + distance) << 12 : address + distance);
}

/* With the way back, which is direct since the function's second instruction is no landing pad. */
static void put_moved(struct writer *room, uint32_t code, uint64_t address)
{
    if ((code & 0x7c000000) == BRANCH) {
        /* A call returns into the function itself. */
        if (code >> 31)
            put_address(room, LINK, OPERAND_ADDRESS, address + INSTRUCTION);
        put_branch(room, address + (uint64_t)field_of(code, 0, 26) * INSTRUCTION);
    } else if (code >> 24 == 0x54 || (code & 0x7e000000) == 0x34000000) { /* b.cond, cbz, cbnz */
        put_conditional(room, code, 19, address);
    } else if ((code & 0x7e000000) == 0x36000000) { /* tbz, tbnz */
        put_conditional(room, code, 14, address);
    } else {
        if ((code & 0x1f000000) == 0x10000000)
            put_relative_address(room, code, address);
        else if ((code & 0x3b000000) == 0x18000000)
            put_literal_load(room, code, address);
        else
            put(room, code);
        put_branch(room, address + INSTRUCTION);
    }
}

// NOLINTBEGIN(readability-non-const-parameter): the writers write them
bool detour_build(const struct detour_function *function, uint64_t wrapper, uint64_t room_address,
                  uint8_t room[DETOUR_ROOM], uint8_t jump[DETOUR_LONGEST_JUMP])
{
    if (!detour_is_possible(function))
        return false;

    size_t offset = detour_jump_offset(function);
    uint32_t first = code_at(function, 0);
    struct writer inside = {room, .address = room_address};
    struct writer entry = {jump, .address = function->address + offset};

    put_branch(&entry, wrapper);
    /* The wrapper gets the return address as the caller left it. */
    if (entry.is_too_far || signs_return(first)) {
        entry = (struct writer){jump, .address = entry.address};
        put_branch(&entry, room_address);
        if (signs_return(first))
            put(&inside, check_for(first));
        put_address(&inside, SCRATCH, WRAPPER_ADDRESS, wrapper);
        put(&inside, BRANCH_TO_SCRATCH);
    }
    inside.at = DETOUR_MOVED;
    if (signs_return(first))
        put(&inside, first);
    put_moved(&inside, code_at(function, offset), entry.address);
    return !entry.is_too_far && !inside.is_too_far;
}
// NOLINTEND(readability-non-const-parameter)
