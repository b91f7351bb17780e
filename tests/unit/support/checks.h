/* cmocka, and assertions about profiles. */
#ifndef NMT_TESTS_CHECKS_H
#define NMT_TESTS_CHECKS_H

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* cmocka and error.h each have a macro named fail. Tests use neither. */
#undef fail
#include <cmocka.h>
#undef fail

#define assert_amount(amount, expected_bytes, expected_blocks)                                     \
    (assert_int_equal((amount).bytes, expected_bytes),                                             \
     assert_int_equal((amount).blocks, expected_blocks))

/* Shows the whole text if the part is missing. */
#define assert_contains(text, part)                                                                \
    assert_string_equal(strstr(text, part) != NULL ? (part) : (text), part)

#endif
