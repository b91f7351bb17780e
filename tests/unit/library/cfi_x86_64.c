#include "support/checks.h"
#include "sys/cpu.h"
#include "sys/hash.h"
#include "unwind/cfi.h"
#include "unwind/expression.h"

#include <stdlib.h>

/* DWARF's numbers, written out again so that a slip in the compiler's own shows. */
enum { RBX = 3, RBP = 6, RSP = 7, R10 = 10, RIP = 16, START = 0x1000 };
enum { ADVANCE = 0x40, OFFSET = 0x80, RESTORE = 0xc0 };
enum { ADVANCE_1 = 2, ADVANCE_2, ADVANCE_4, UNDEFINED = 7, SAME_VALUE, IN_REGISTER };
enum { REMEMBER = 10, RECALL, CFA, CFA_REGISTER, CFA_OFFSET, CFA_EXPRESSION, EXPRESSION };
enum { OFFSET_SIGNED = 0x11, CFA_SIGNED, CFA_OFFSET_SIGNED, ARGUMENTS_SIZE = 0x2e };
enum { DEREF = 6, AND = 0x1a, PLUS = 0x22, PLUS_CONSTANT, SHL, GE = 0x2a, LIT = 0x30, BREG = 0x70 };

#define BYTES(...) bytes_of((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

#define assert_rule(rule, expected_kind, number, offset, frame_register)                           \
    (assert_int_equal((rule).kind, expected_kind), assert_int_equal((rule).base_register, number), \
     assert_int_equal((rule).offset_words * 8, offset),                                            \
     assert_int_equal((rule).saved_frame_register, frame_register))

static struct bytes bytes_of(const uint8_t *start, size_t size)
{
    return (struct bytes){start, start + size, false};
}

static union rule at(struct bytes program, uintptr_t offset)
{
    struct fde fde = {.start = START,
                      .common_program = BYTES(CFA, RSP, 8, OFFSET + RIP, 1),
                      .program = program,
                      .code_factor = 1,
                      .data_factor = -8,
                      .return_register = RIP};

    return cfi_compile(&fde, START + offset);
}

static void follows_a_prologue_and_an_early_return(void **state)
{
    struct bytes program =
        BYTES(ADVANCE + 1, CFA_OFFSET, 16, OFFSET + RBP, 2, ADVANCE + 3, CFA_REGISTER, RBP,
              OFFSET + RBX, 3, ARGUMENTS_SIZE, 16, ADVANCE_1, 200, REMEMBER, CFA, RSP, 8,
              RESTORE + RBP, SAME_VALUE, RBX, ADVANCE + 1, RECALL);

    (void)state;
    assert_rule(at(program, 0), RULE_DIRECT, RSP, 8, RULE_UNCHANGED);
    assert_rule(at(program, 1), RULE_DIRECT, RSP, 16, 2);
    assert_rule(at(program, 3), RULE_DIRECT, RSP, 16, 2);
    assert_rule(at(program, 203), RULE_DIRECT, RBP, 16, 2);
    assert_rule(at(program, 204), RULE_DIRECT, RSP, 8, RULE_UNCHANGED);
    assert_int_equal(at(program, 204).saved_spare_register, RULE_UNCHANGED);
    assert_rule(at(program, 205), RULE_DIRECT, RBP, 16, 2);
    assert_int_equal(at(program, 205).saved_spare_register, 3);
}

static void reads_wide_and_signed_operands(void **state)
{
    struct bytes program =
        BYTES(ADVANCE_2, 0, 1, CFA_OFFSET_SIGNED, 0x7c, OFFSET_SIGNED, RBP, 4, ADVANCE_4, 0, 0, 1,
              0, CFA_SIGNED, RBX, 0x7e, ADVANCE + 1, CFA_OFFSET, 0xf8, 0xff, 0xff, 0x1f);

    (void)state;
    assert_rule(at(program, 0xff), RULE_DIRECT, RSP, 8, RULE_UNCHANGED);
    assert_rule(at(program, 0x100), RULE_DIRECT, RSP, 32, 4);
    assert_rule(at(program, 0x10100), RULE_DIRECT, RBX, 16, 4);
    assert_rule(at(program, 0x10101), RULE_DIRECT, RBX, (64 << 20) - 8, 4);
}

static void knows_the_expressions_of_the_plt_and_of_realigned_frames(void **state)
{
    struct bytes plt = BYTES(CFA_EXPRESSION, 11, BREG + RSP, 8, BREG + RIP, 0, LIT + 15, AND,
                             LIT + 11, GE, LIT + 3, SHL, PLUS);
    struct bytes drap = BYTES(CFA, R10, 0, ADVANCE + 1, EXPRESSION, RBP, 2, BREG + RBP, 0,
                              CFA_EXPRESSION, 3, BREG + RBP, 0x78, DEREF);
    struct bytes parked = BYTES(CFA_EXPRESSION, 5, BREG + RSP, 40, DEREF, PLUS_CONSTANT, 8);

    (void)state;
    for (uintptr_t offset = 0; offset < 32; offset++)
        assert_rule(at(plt, offset), RULE_DIRECT, RSP, offset % 16 < 11 ? 8 : 16, RULE_UNCHANGED);
    assert_rule(at(drap, 0), RULE_DIRECT, R10, 0, RULE_UNCHANGED);
    assert_rule(at(drap, 1), RULE_INDIRECT, RBP, -8, RULE_BELOW_FRAME_REGISTER);
    assert_rule(at(parked, 0), RULE_INDIRECT_RETURN, RSP, 40, RULE_UNCHANGED);
}

static void says_what_a_rule_cannot_hold(void **state)
{
    const struct bytes unsupported[] = {
        BYTES(CFA_OFFSET, 12),
        BYTES(CFA_OFFSET, 0x80, 0x80, 0x80, 0x20),       /* 64 MiB */
        BYTES(CFA_OFFSET, 0x88, 0x80, 0x80, 0x80, 0x10), /* 4 GiB + 8 */
        BYTES(CFA_REGISTER, 17),
        BYTES(OFFSET + RIP, 2),
        BYTES(IN_REGISTER, RIP, 5),
        BYTES(CFA_EXPRESSION, 5, BREG + RSP, 0, DEREF, PLUS_CONSTANT, 16),
        BYTES(CFA_EXPRESSION, 9, BREG + RSP, 0),
        BYTES(CFA, RSP),
        BYTES(RECALL),
        BYTES(REMEMBER, REMEMBER, REMEMBER, REMEMBER, REMEMBER, REMEMBER, REMEMBER),
        BYTES(0x3f),
    };

    (void)state;
    for (size_t i = 0; i < sizeof unsupported / sizeof *unsupported; i++)
        assert_int_equal(at(unsupported[i], 0).kind, RULE_UNSUPPORTED);
    assert_int_equal(at(BYTES(UNDEFINED, RIP), 0).kind, RULE_OUTERMOST);
    assert_rule(at(BYTES(IN_REGISTER, RBP, 5), 0), RULE_DIRECT, RSP, 8, RULE_LOST);
    assert_rule(at(BYTES(OFFSET + RBP, 0xe0, 1), 0), RULE_DIRECT, RSP, 8, RULE_LOST);
    assert_rule(at(BYTES(OFFSET_SIGNED, RBP, 0x7f), 0), RULE_DIRECT, RSP, 8, RULE_LOST);
}

static void refuses_expressions_of_another_form(void **state)
{
    const struct bytes refused[] = {
        BYTES(LIT + 1),
        BYTES(PLUS),
        BYTES(BREG + RSP),
        BYTES(BREG + RSP, 0, PLUS),
        BYTES(BREG + RSP, 0, BREG + RBP, 0, PLUS),
        BYTES(BREG + RSP, 0, LIT + 15, AND),
        BYTES(BREG + RSP, 0, DEREF, DEREF),
        BYTES(LIT + 8, DEREF),
        BYTES(LIT, LIT, LIT, LIT, BREG + RSP, 0),
        BYTES(BREG + RSP, 0, DEREF, PLUS_CONSTANT, 0x88, 0x80, 0x80, 0x80, 0x10),
    };
    struct expression result;

    (void)state;
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++)
        assert_false(expression_reduce(refused[i], START, &result));
}

/* The sanitizers do most of the checking. Small bytes are the instructions with operands. */
static void junk_gives_a_rule_or_a_refusal(void **state)
{
    uint64_t seed = 1;
    size_t accepted = 0;

    (void)state;
    for (size_t round = 0; round < 200000; round++) {
        size_t size = 1 + round % 24;
        uint8_t *junk = malloc(size);
        struct expression result;

        for (size_t i = 0; i < size; i++) {
            seed = hash_mix(seed, round);
            junk[i] = (uint8_t)(seed >> 8) % (seed % 2 == 0 ? 256 : 24);
        }

        union rule rule = at(bytes_of(junk, size), seed % 64);

        assert_true(rule.object == 0 && rule.kind != RULE_SIGNAL && rule.kind != RULE_NO_DATA);
        accepted += rule.kind != RULE_UNSUPPORTED;
        if (expression_reduce(bytes_of(junk, size), START, &result))
            assert_true(result.base_register < CPU_PC_REGISTER);
        free(junk);
    }
    assert_in_range(accepted, 1000, 199000);
}

static void finds_the_entry_of_a_real_function(void **state)
{
    uintptr_t function = (uintptr_t)finds_the_entry_of_a_real_function;
    struct elf_image image = {0};
    struct fde fde = {0};

    (void)state;
    assert_true(elf_image_at(function, &image) && fde_find(&image, function + 1, &fde));
    assert_int_equal(fde.start, function);
    assert_rule(cfi_compile(&fde, function), RULE_DIRECT, RSP, 8, RULE_UNCHANGED);
    assert_false(fde_find(&image, image.start, &fde));
    assert_false(fde_find(&image, (uintptr_t)image.unwind_index, &fde));
    image.unwind_index = NULL;
    assert_false(fde_find(&image, function, &fde));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_a_prologue_and_an_early_return),
        cmocka_unit_test(reads_wide_and_signed_operands),
        cmocka_unit_test(knows_the_expressions_of_the_plt_and_of_realigned_frames),
        cmocka_unit_test(says_what_a_rule_cannot_hold),
        cmocka_unit_test(refuses_expressions_of_another_form),
        cmocka_unit_test(junk_gives_a_rule_or_a_refusal),
        cmocka_unit_test(finds_the_entry_of_a_real_function),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
