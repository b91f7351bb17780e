#include "format/detour.h"

#include "support/checks.h"
#include "support/detours.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#define CODE(...) (const uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__})

#define RET 0xd65f03c0
#define BTI_C 0xd503245f
#define ADD_ONE 0x91000400 /* add x0, x0, #1 */

enum { PART = 64 << 10, OTHER = 16, FUNCTION = 64, NEAR_WRAPPER = 256 };

typedef long function(long);

static function *moved;
static int calls;

static long wrapper(long argument)
{
    calls++;
    return moved(argument);
}

static bool is_possible(const uint32_t *code, size_t size)
{
    uint8_t padded[64] = {0};

    return detour_is_possible(&(struct detour_function){0x1000, size, memcpy(padded, code, size)});
}

static void test_what_cannot_be_moved(void **state)
{
    (void)state;
    assert_true(is_possible(CODE(RET)));
    assert_true(is_possible(CODE(BTI_C, RET)));
    assert_false(is_possible(CODE(BTI_C)));
    assert_false(is_possible(CODE(0xd4200000, RET)));        /* brk */
    assert_false(is_possible(CODE(BTI_C, 0xd4000001, RET))); /* svc */
    assert_false(is_possible(CODE(0xd63f0020, RET)));        /* blr x1 */
    assert_false(is_possible(CODE(BTI_C, 0xdac1a3fe, RET))); /* paciasppc */
    assert_false(is_possible(CODE(0, RET)));
    assert_false(is_possible((uint32_t[]){RET}, 0));
}

static void seal(uint8_t *part, int more)
{
    __builtin___clear_cache((char *)part, (char *)part + PART);
    assert_int_equal(mprotect(part, PART, PROT_READ | PROT_WRITE | PROT_EXEC | more), 0);
}

/* The first part holds the number -40 at its start, a function that returns 40, and a wrapper that
 * is within reach. The second is the room. Code with a landing pad is guarded, if it can be. */
static void check_with(bool is_near, const uint32_t *code, size_t size)
{
    uint8_t *part = mmap(NULL, 2 * PART, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct detour_function entry = {(uintptr_t)part + FUNCTION, size, part + FUNCTION};
    function *call = (function *)entry.address;
    uint8_t jump[DETOUR_LONGEST_JUMP], *room = part + PART;

    memcpy(part, &(long){-40}, sizeof(long));
    memcpy(part + OTHER, (uint32_t[]){0xd2800500, RET}, 8);
    memcpy(part + FUNCTION, code, size);
    memcpy(part + NEAR_WRAPPER, (uint32_t[]){0x58000050, 0xd61f0200}, 8); /* ldr x16; br x16 */
    memcpy(part + NEAR_WRAPPER + 8, &(function *){wrapper}, 8);

    int guard = detour_jump_offset(&entry) != 0 && getauxval(AT_HWCAP2) & HWCAP2_BTI ? PROT_BTI : 0;

    seal(part, guard);

    const long before[] = {call(0), call(2)};

    assert_true(detour_build(&entry, is_near ? (uintptr_t)part + NEAR_WRAPPER : (uintptr_t)wrapper,
                             (uintptr_t)room, room, jump));
    memcpy(part + FUNCTION + detour_jump_offset(&entry), jump, detour_jump_size());
    seal(part, guard);
    seal(room, 0);
    moved = (function *)(room + DETOUR_MOVED);
    calls = 0;
    assert_int_equal(call(0), before[0]);
    assert_int_equal(call(2), before[1]);
    assert_int_equal(calls, 2);
    munmap(part, 2 * PART);
}

static void check_runs_alike(const uint32_t *code, size_t size)
{
    check_with(false, code, size);
    /* The way from a room to the near wrapper is indirect, and that has no landing pad. */
    if (code[0] >> 8 != 0xd50323)
        check_with(true, code, size);
}

static void test_moved_instructions_do_the_same(void **state)
{
    (void)state;
    check_runs_alike(CODE(RET));
    check_runs_alike(CODE(ADD_ONE, RET));
    check_runs_alike(CODE(0x30fffe00, RET));             /* adr x0, number + 1 */
    check_runs_alike(CODE(0xb0000000, RET));             /* adrp x0, 4 KiB on */
    check_runs_alike(CODE(0xf0ffffe0, RET));             /* adrp x0, 4 KiB back */
    check_runs_alike(CODE(0x18fffe00, RET));             /* ldr w0, number */
    check_runs_alike(CODE(0x58fffe00, RET));             /* ldr x0, number */
    check_runs_alike(CODE(0x98fffe00, RET));             /* ldrsw x0, number */
    check_runs_alike(CODE(0xd8fffe00, RET));             /* prfm number */
    check_runs_alike(CODE(0x1cfffe01, 0x9e660020, RET)); /* ldr s1, number; fmov x0, d1 */
    check_runs_alike(CODE(0x5cfffe01, 0x9e660020, RET)); /* ldr d1 */
    check_runs_alike(CODE(0x9cfffe01, 0x9e660020, RET)); /* ldr q1 */
}

static void test_moved_branches_lead_to_the_same(void **state)
{
    (void)state;
    check_runs_alike(CODE(0x17fffff4));               /* b other */
    check_runs_alike(CODE(0xb4fffe80, ADD_ONE, RET)); /* cbz x0, other */
    check_runs_alike(CODE(0x35fffe80, ADD_ONE, RET)); /* cbnz w0, other */
    check_runs_alike(CODE(0x360ffe80, ADD_ONE, RET)); /* tbz w0, #1, other */
    check_runs_alike(CODE(0x370ffe80, ADD_ONE, RET)); /* tbnz w0, #1, other */
    check_runs_alike(CODE(0x54fffe8e, ADD_ONE, RET)); /* b.al other */
}

static void test_a_moved_call_returns_into_its_function(void **state)
{
    const uint32_t code[4] = {0x94000010, RET}; /* bl 64 bytes on */
    uint32_t room[DETOUR_ROOM / 4] = {0};
    uint8_t jump[DETOUR_LONGEST_JUMP];

    (void)state;
    assert_true(detour_build(&(struct detour_function){0x10000, 8, (const uint8_t *)code}, 0x30000,
                             0x20000, (uint8_t *)room, jump));
    assert_int_equal(room[4], 0x580001de); /* ldr x30, the last word of the room */
    assert_int_equal(room[18], 0x10004);
    assert_int_equal(room[5], 0x17ffc00b); /* b 0x10040 */
}

static void test_protected_entries_stay_protected(void **state)
{
    (void)state;
    check_runs_alike(CODE(BTI_C, ADD_ONE, RET));
    check_runs_alike(CODE(BTI_C, 0xb4fffe60, ADD_ONE, RET));             /* cbz x0, other */
    check_runs_alike(CODE(0xd503233f, ADD_ONE, 0xd50323bf, RET));        /* paciasp; autiasp */
    check_runs_alike(CODE(0xd503237f, ADD_ONE, 0xd50323ff, RET));        /* pacibsp; autibsp */
    check_runs_alike(CODE(BTI_C, 0xd503233f, ADD_ONE, 0xd50323bf, RET)); /* both */
}

static void test_a_room_must_be_within_reach(void **state)
{
    const uint32_t code[4] = {ADD_ONE, RET};
    const struct detour_function entry = {1 << 30, 8, (const uint8_t *)code};
    uint8_t room[DETOUR_ROOM], jump[DETOUR_LONGEST_JUMP];

    (void)state;
    assert_true(detour_build(&entry, 0, entry.address + detour_reach(), room, jump));
    assert_true(detour_build(&entry, 0, entry.address - detour_reach(), room, jump));
    assert_false(detour_build(&entry, 0, entry.address + (128 << 20), room, jump));
    assert_false(detour_build(&entry, entry.address + 64, entry.address - (129 << 20), room, jump));
}

static void test_any_bytes_stay_within_their_room(void **state)
{
    (void)state;
    assert_in_range(detours_build_random(20000), 1000, 19000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_cannot_be_moved),
        cmocka_unit_test(test_moved_instructions_do_the_same),
        cmocka_unit_test(test_moved_branches_lead_to_the_same),
        cmocka_unit_test(test_a_moved_call_returns_into_its_function),
        cmocka_unit_test(test_protected_entries_stay_protected),
        cmocka_unit_test(test_a_room_must_be_within_reach),
        cmocka_unit_test(test_any_bytes_stay_within_their_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
