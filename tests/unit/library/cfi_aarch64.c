#include "support/checks.h"
#include "unwind/cfi.h"

/* DWARF's numbers, written out again so that a slip in the compiler's own shows. */
enum { X15 = 15, X29 = 29, X30 = 30, SP = 31, START = 0x1000, CFA_VALUE = 1 << 30 };
enum { OFFSET = 0x80, IN_REGISTER = 9, CFA = 12, CFA_OFFSET = 14, CFA_EXPRESSION };
enum { OFFSET_SIGNED = 0x11, SIGNS = 0x2d, BREG = 0x70, BREGX = 0x92 };

#define RULE(...) rule_of((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

/* Each place is in bytes below the CFA. */
#define assert_frame(rule, base, size, return_place, frame_place)                                  \
    (assert_int_equal((rule).kind, RULE_DIRECT), assert_int_equal((rule).base_register, base),     \
     assert_int_equal((rule).offset_words * 8, size),                                              \
     assert_int_equal(CFA_VALUE - rule_return_place(rule, CFA_VALUE), return_place),               \
     assert_int_equal((return_place) + ((rule).saved_frame_register - 1) * 8, frame_place))

static union rule rule_of(const uint8_t *program, size_t size)
{
    static const uint8_t common[] = {CFA, SP, 0};
    struct fde fde = {.start = START,
                      .common_program = {common, common + sizeof common, false},
                      .program = {program, program + size, false},
                      .code_factor = 4,
                      .data_factor = -8,
                      .return_register = X30};

    return cfi_compile(&fde, START);
}

static void finds_the_return_address_at_either_end_of_a_frame(void **state)
{
    (void)state;
    assert_frame(RULE(SIGNS, CFA_OFFSET, 48, OFFSET + X29, 6, OFFSET + X30, 5), SP, 48, 40, 48);
    assert_frame(RULE(CFA, X29, 32, OFFSET + X29, 4, OFFSET + X30, 3), X29, 32, 24, 32);
    /* 16 KiB, with the record at the top, and above two words of arguments. */
    assert_frame(RULE(CFA_OFFSET, 0x80, 0x80, 1, OFFSET + X29, 2, OFFSET + X30, 1), SP, 16384, 8,
                 16);
    assert_frame(RULE(CFA_OFFSET, 0x80, 0x80, 1, OFFSET + X29, 0xfe, 15, OFFSET + X30, 0xfd, 15),
                 SP, 16384, 16360, 16368);
}

static void knows_a_leaf_and_the_resolver_of_lazy_calls(void **state)
{
    union rule resolver = RULE(OFFSET_SIGNED, X30, 0x7f, CFA_OFFSET, 96);

    (void)state;
    assert_int_equal(RULE(SIGNS).saved_link, RULE_IN_LINK_REGISTER);
    assert_false(rule_is_plain(RULE(CFA_OFFSET, 32)));
    assert_int_equal(resolver.offset_words * 8, 112);
    assert_int_equal(rule_return_place(resolver, CFA_VALUE), CFA_VALUE - 8);
}

static void says_what_a_rule_cannot_hold(void **state)
{
    const union rule unsupported[] = {
        RULE(CFA_OFFSET, 0x80, 0x80, 1, OFFSET + X30, 0x80, 8), /* in the middle of 16 KiB */
        RULE(CFA_OFFSET, 16, OFFSET + X30, 3),                  /* below the stack pointer */
        RULE(IN_REGISTER, X30, X15),
        RULE(CFA_EXPRESSION, 5, BREG + SP, 16, BREGX, 46, 0, OFFSET + X30, 1), /* SVE's */
    };

    (void)state;
    for (size_t i = 0; i < sizeof unsupported / sizeof *unsupported; i++)
        assert_int_equal(unsupported[i].kind, RULE_UNSUPPORTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_return_address_at_either_end_of_a_frame),
        cmocka_unit_test(knows_a_leaf_and_the_resolver_of_lazy_calls),
        cmocka_unit_test(says_what_a_rule_cannot_hold),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
