#include "format/detour.h"

#include "support/checks.h"
#include "support/detours.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define CODE(bytes) (const uint8_t *)(bytes), sizeof(bytes) - 1

enum { PAGE = 4096, FUNCTION = 64, ROOM = 1024 };

typedef long function(long);

static function *moved;
static int calls;

static long wrapper(long argument)
{
    calls++;
    return moved(argument);
}

static bool is_possible(const uint8_t *code, size_t size, size_t symbol_size)
{
    uint8_t padded[64] = {0};

    memcpy(padded, code, size);
    return detour_is_possible(&(struct detour_function){0x1000, symbol_size, padded});
}

static void test_what_cannot_be_moved(void **state)
{
    (void)state;
    assert_true(is_possible(CODE("\x55\x48\x89\xe5\x5d\xc3"), 6));
    assert_true(is_possible(CODE("\xc3\x0f\x1f\x40\x00"), 1));
    assert_false(is_possible(CODE("\xc3\x55\x48\x89\xe5"), 1));         /* no padding */
    assert_false(is_possible(CODE("\x31\xc0\xff\xc0\x75\xfc\xc3"), 7)); /* a loop into it */
    assert_false(is_possible(CODE("\xcc\x48\x89\xe5\x5d\xc3"), 6));     /* a breakpoint */
    assert_false(is_possible(CODE("\x31\xc0\x0f\x05\x90\xc3"), 6));     /* a system call */
    assert_false(is_possible(CODE("\x50\xff\xd7\x58\x90\xc3"), 6));     /* an indirect call */
    assert_false(is_possible(CODE("\xe3\x04\x90\x90\x90\x90\xc3"), 7)); /* jrcxz */
    assert_false(is_possible(CODE("\x55\x48\x89\xe5\x5d\x06\xc3"), 7)); /* no instruction */
    assert_false(is_possible(CODE("\x90\x90\x90\x90\x90"), 0));
}

/* The page holds the number 40 at its start, and a function that returns it at offset 16. */
static void check_runs_alike(const uint8_t *code, size_t size)
{
    uint8_t *page =
        mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct detour_function entry = {(uintptr_t)page + FUNCTION, size, page + FUNCTION};
    function *call = (function *)entry.address;
    uint8_t jump[DETOUR_LONGEST_JUMP];

    page[0] = 40;
    memcpy(page + 16, (uint8_t[]){0xb8, 40, 0, 0, 0, 0xc3}, 6);
    memcpy(memset(page + FUNCTION, 0x90, 32), code, size);

    const long before[] = {call(0), call(2)};

    assert_true(
        detour_build(&entry, (uintptr_t)wrapper, (uintptr_t)page + ROOM, page + ROOM, jump));
    memcpy(page + FUNCTION, jump, sizeof jump);
    moved = (function *)(page + ROOM + DETOUR_MOVED);
    calls = 0;
    assert_int_equal(call(0), before[0]);
    assert_int_equal(call(2), before[1]);
    assert_int_equal(calls, 2);
    munmap(page, PAGE);
}

static void test_moved_instructions_do_the_same(void **state)
{
    (void)state;
    /* mov %edi, %eax; ret */
    check_runs_alike(CODE("\x89\xf8\xc3"));
    /* mov number(%rip), %rax; add %rdi, %rax; ret */
    check_runs_alike(CODE("\x48\x8b\x05\xb9\xff\xff\xff\x48\x01\xf8\xc3"));
    /* imul $3, number(%rip), %eax; ret */
    check_runs_alike(CODE("\x6b\x05\xb9\xff\xff\xff\x03\xc3"));
    /* test %rdi, %rdi; je other; lea 1(%rdi), %eax; ret */
    check_runs_alike(CODE("\x48\x85\xff\x74\xcb\x8d\x47\x01\xc3"));
    check_runs_alike(CODE("\x48\x85\xff\x0f\x84\xc7\xff\xff\xff\x8d\x47\x01\xc3"));
    /* jmp other */
    check_runs_alike(CODE("\xeb\xce"));
    /* push %rdi; call other; pop %rdi; add %edi, %eax; ret */
    check_runs_alike(CODE("\x57\xe8\xca\xff\xff\xff\x5f\x01\xf8\xc3"));
}

static void test_any_bytes_stay_within_their_room(void **state)
{
    (void)state;
    assert_in_range(detours_build_random(200000), 1000, 199000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_cannot_be_moved),
        cmocka_unit_test(test_moved_instructions_do_the_same),
        cmocka_unit_test(test_any_bytes_stay_within_their_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
