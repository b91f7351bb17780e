/* Diverts the calls of a function by a jump at its entry, which every caller passes however it
 * found the function. The instructions that the jump replaces move to a room nearby, where they
 * still lead into the function. This only works out bytes; it writes no code and allocates nothing.
 *
 * The tool asks first, before it changes a process. The library then makes the detours. */
#ifndef NMT_FORMAT_DETOUR_H
#define NMT_FORMAT_DETOUR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    DETOUR_LONGEST_JUMP = 5,
    DETOUR_ROOM = 80,  /* for each function */
    DETOUR_MOVED = 16, /* where in its room the moved instructions begin */
};

struct detour_function {
    uint64_t address;
    size_t size;         /* of its symbol */
    const uint8_t *code; /* at least detour_code_size(size) bytes */
};

/* The jump may cover the padding after a very short function. */
static inline size_t detour_code_size(size_t size)
{
    return size < DETOUR_LONGEST_JUMP ? 16 : size;
}

/* Which bytes of the function change, and how far from it its room may lie. */
size_t detour_jump_offset(const struct detour_function *function);
size_t detour_jump_size(void);
size_t detour_reach(void);

/* The length of the instruction; 0 if it is unknown, or longer than `size`. */
size_t detour_instruction_length(const uint8_t *code, size_t size);

/* False if an instruction cannot be moved, or the function branches into the midst of the jump. */
bool detour_is_possible(const struct detour_function *function);

/* Fills in the room, which will lie at `room_address`, and the jump to `wrapper`. */
bool detour_build(const struct detour_function *function, uint64_t wrapper, uint64_t room_address,
                  uint8_t room[DETOUR_ROOM], uint8_t jump[DETOUR_LONGEST_JUMP]);

#endif
