/* What the tests of each processor's detours share. */
#ifndef NMT_TESTS_DETOURS_H
#define NMT_TESTS_DETOURS_H

#include "format/detour.h"

#include <stdlib.h>

/* Tries to divert that many short functions of seeded random bytes. Returns how many it could. */
static inline unsigned detours_build_random(int rounds)
{
    unsigned seed = 1, built = 0;

    for (int round = 0; round < rounds; round++) {
        size_t size = 1 + (size_t)rand_r(&seed) % 12;
        uint8_t *code = malloc(detour_code_size(size)), room[DETOUR_ROOM];
        uint8_t jump[DETOUR_LONGEST_JUMP];

        for (size_t i = 0; i < detour_code_size(size); i++)
            code[i] = (uint8_t)rand_r(&seed);
        built += detour_build(&(struct detour_function){1 << 20, size, code}, UINT64_C(1) << 40,
                              2 << 20, room, jump);
        free(code);
    }
    return built;
}

#endif
