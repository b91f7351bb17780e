#include "format/detour.h"

#include <string.h>

enum {
    JUMP_SIZE = 5,
    LONGEST = 15,
    NEAR_CALL = 0xe8,
    NEAR_JUMP = 0xe9,
    SHORT_JUMP = 0xeb,
    ESCAPE = 0x0f
};

/* What follows each opcode:
 *
 *     .  nothing       m  a ModRM operand      j, J  a branch of 1 or 4 bytes
 *     b  1 byte        B  m, then b            g     m, then b or z if it is a test
 *     w  2 bytes       Z  m, then z            q     z, or 8 bytes under REX.W
 *     e  3 bytes       z  4 bytes, or 2 after the prefix 0x66
 *     a  8 bytes       p  it is a prefix       x     it is unknown, or begins a longer opcode */
/* clang-format off */
static const char one_byte[] =
    "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
    "pppppppppppppppp" "................" "xxxmppppzZbB...." "jjjjjjjjjjjjjjjj"
    "BZxBmmmmmmmmmmmm" "..........x....." "aaaa....bz......" "bbbbbbbbqqqqqqqq"
    "BBw.xxBZe.w..bx." "mmmmxxx.mmmmmmmm" "jjjjbbbbJJxj...." "p.pp..gg......mm";
static const char two_bytes[] =
    "mmmmx.....x.xm.x" "mmmmmmmmmmmmmmmm" "mmmmxxxxmmmmmmmm" "......x.xxxxxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
    "JJJJJJJJJJJJJJJJ" "mmmmmmmmmmmmmmmm" "...mBmxx...mBmmm" "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
/* clang-format on */

struct instruction {
    size_t length; /* 0 if it is unknown */
    unsigned map;  /* 0 for an opcode of one byte, 1 after the escape, and so on */
    uint8_t opcode, modrm;
    size_t relative; /* where a displacement from the next instruction lies; else 0 */
    bool is_branch;
    int64_t displacement;
};

/* Returns what follows the opcode. Each of the three vector prefixes names a map. */
static const uint8_t *read_opcode(const uint8_t *at, struct instruction *found)
{
    if (*at == 0xc5 || *at == 0xc4 || *at == 0x62) {
        found->map = *at == 0xc5 ? 1U : at[1] & (*at == 0xc4 ? 0x1fU : 7U);
        at += *at == 0xc5 ? 2 : *at == 0xc4 ? 3 : 4;
    } else if (*at == ESCAPE) {
        found->map = at[1] == 0x38 ? 2 : at[1] == 0x3a ? 3 : 1;
        at += found->map == 1 ? 1 : 2;
    }
    found->opcode = *at;
    return at + 1;
}

static const uint8_t *read_operand(const uint8_t *start, const uint8_t *at,
                                   struct instruction *found)
{
    unsigned mode = *at >> 6, base = *at & 7;

    found->modrm = *at++;
    if (mode == 0 && base == 5)
        found->relative = (size_t)(at - start);
    else if (mode != 3 && base == 4)
        base = *at++ & 7;
    return at + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

static size_t immediate_size(char form, const struct instruction *found, bool is_short,
                             bool is_wide)
{
    if (form == 'g' && (found->modrm & 0x30) == 0)
        form = found->opcode & 1 ? 'z' : 'b';
    if (form == 'a' || (form == 'q' && is_wide))
        return 8;
    if (strchr("zZq", form) != NULL)
        return is_short && !is_wide ? 2 : 4;
    if (strchr("bBj", form) != NULL)
        return 1;
    return form == 'J' ? 4 : form == 'e' ? 3 : form == 'w' ? 2 : 0;
}

static struct instruction decode(const uint8_t *code, size_t size)
{
    uint8_t start[3 * LONGEST] = {0};
    const uint8_t *at = memcpy(start, code, size < LONGEST ? size : LONGEST);
    struct instruction found = {0};
    bool is_short = false, is_wide = false;

    for (; one_byte[*at] == 'p'; at++) {
        is_short |= *at == 0x66;
        is_wide = (*at & 0xf8) == 0x48;
    }
    at = read_opcode(at, &found);

    char form = (char)(found.map == 0   ? one_byte[found.opcode]
                       : found.map == 1 ? two_bytes[found.opcode]
                       : found.map == 3 ? 'B'
                                        : 'm');

    if (strchr("mBZg", form) != NULL)
        at = read_operand(start, at, &found);
    if ((found.is_branch = form == 'j' || form == 'J'))
        found.relative = (size_t)(at - start);

    int32_t displacement;
    size_t length = (size_t)(at - start) + immediate_size(form, &found, is_short, is_wide);

    memcpy(&displacement, start + found.relative, sizeof displacement);
    found.displacement = form == 'j' ? (int8_t)start[found.relative] : displacement;
    found.length = form == 'x' || form == 'p' || length > size || length > LONGEST ? 0 : length;
    return found;
}

size_t detour_jump_offset(const struct detour_function *function)
{
    (void)function;
    return 0;
}

size_t detour_jump_size(void)
{
    return JUMP_SIZE;
}

size_t detour_reach(void)
{
    return 1 << 30;
}

size_t detour_instruction_length(const uint8_t *code, size_t size)
{
    return decode(code, size).length;
}

/* A thread may stay in a system call, and an indirect call would return into the room, which has no
 * unwind data. The loops have no long form. A breakpoint is a debugger's. */
static bool is_movable(const struct instruction *found)
{
    uint8_t opcode = found->opcode;

    if (found->map != 0)
        return found->map != 1 || opcode != 0x05;
    return (opcode < 0xe0 || opcode > 0xe3) && opcode != 0xcc && opcode != 0xcd &&
           (opcode != 0xff || (found->modrm & 0x30) != 0x10) &&
           (opcode != 0xc7 || found->modrm != 0xf8);
}

static bool is_padding(const struct instruction *found)
{
    return found->map == 0 ? found->opcode == 0x90 || found->opcode == 0xcc
                           : found->map == 1 && found->opcode == 0x1f;
}

bool detour_is_possible(const struct detour_function *function)
{
    size_t size = detour_code_size(function->size);
    struct instruction found;

    for (size_t at = 0; at < function->size || at < JUMP_SIZE; at += found.length) {
        found = decode(function->code + at, size - at);

        int64_t target = (int64_t)(at + found.length) + found.displacement;

        if (found.length == 0 || (found.is_branch && target > 0 && target < JUMP_SIZE) ||
            (at >= function->size ? !is_padding(&found) : at < JUMP_SIZE && !is_movable(&found)))
            return false;
    }
    return function->size != 0;
}

struct writer {
    uint8_t *start, *at;
    uint64_t address; /* of `start` */
    bool is_too_far;
};

static void put(struct writer *writer, const void *bytes, size_t size)
{
    writer->at = mempcpy(writer->at, bytes, size);
}

/* `rest` is how many bytes of the instruction come after it. */
static void put_displacement(struct writer *writer, uint64_t target, size_t rest)
{
    int32_t near;
    int64_t distance =
        (int64_t)(target - writer->address - sizeof near - rest) - (writer->at - writer->start);

    near = (int32_t)distance;
    writer->is_too_far |= near != distance;
    put(writer, &near, sizeof near);
}

static void put_jump(struct writer *writer, uint64_t target)
{
    put(writer, &(uint8_t){NEAR_JUMP}, 1);
    put_displacement(writer, target, 0);
}

/* A call returns into the function itself, past the jump: it is at least as long. */
static void put_return_address(struct writer *writer, uint64_t address)
{
    uint32_t high = (uint32_t)(address >> 32);

    put(writer, "\x68", 1); /* push $low */
    put(writer, &address, sizeof high);
    put(writer, "\xc7\x44\x24\x04", 4); /* movl $high, 4(%rsp) */
    put(writer, &high, sizeof high);
}

static void put_moved(struct writer *writer, const uint8_t *code, const struct instruction *found,
                      uint64_t next)
{
    uint64_t target = next + (uint64_t)found->displacement;
    bool is_call = found->map == 0 && found->opcode == NEAR_CALL;

    if (found->relative == 0) {
        put(writer, code, found->length);
    } else if (!found->is_branch) {
        size_t rest = found->length - found->relative - sizeof(int32_t);

        put(writer, code, found->relative);
        put_displacement(writer, target, rest);
        put(writer, code + found->length - rest, rest);
    } else if (is_call || found->opcode == NEAR_JUMP || found->opcode == SHORT_JUMP) {
        if (is_call)
            put_return_address(writer, next);
        put_jump(writer, target);
    } else {
        put(writer, (uint8_t[]){ESCAPE, 0x80 | (found->opcode & 0xf)}, 2);
        put_displacement(writer, target, 0);
    }
}

// NOLINTBEGIN(readability-non-const-parameter): the writers write them
bool detour_build(const struct detour_function *function, uint64_t wrapper, uint64_t room_address,
                  uint8_t room[DETOUR_ROOM], uint8_t jump[DETOUR_LONGEST_JUMP])
{
    struct writer inside = {room, room, room_address, false};
    struct writer entry = {jump, jump, function->address, false};
    size_t at = 0;

    if (!detour_is_possible(function))
        return false;
    put_jump(&entry, wrapper);
    if (entry.is_too_far) {
        entry = (struct writer){jump, jump, function->address, false};
        put_jump(&entry, room_address);
        put(&inside, "\xff\x25\0\0\0\0", 6); /* jmp *0(%rip) */
        put(&inside, &wrapper, sizeof wrapper);
    }
    inside.at = room + DETOUR_MOVED;
    while (at < JUMP_SIZE && at < function->size) {
        struct instruction found = decode(function->code + at, function->size - at);

        if (found.length == 0)
            return false;
        put_moved(&inside, function->code + at, &found, function->address + at + found.length);
        at += found.length;
    }
    put_jump(&inside, function->address + at);
    return !entry.is_too_far && !inside.is_too_far;
}
// NOLINTEND(readability-non-const-parameter)
