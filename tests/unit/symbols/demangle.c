#include "symbols/demangle.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void expect(const char *symbol, const char *function)
{
    char *name = demangle_symbol(symbol);

    assert_string_equal(name, function);
    free(name);
}

static void clones_and_versions_read_as_the_function(void **state)
{
    (void)state;
    expect("grow.cold", "grow");
    expect("grow.constprop.0.isra.0.cold", "grow");
    expect("grow.part.12", "grow");
    expect("grow.lto_priv.0", "grow");
    expect("grow.llvm.1234567890123456789", "grow");
    expect("fopen@@GLIBC_2.2.5", "fopen");
    expect("__GI_ungetc.cold", "ungetc");
    expect("_ZN4shop5orderEi.constprop.0", "shop::order(int)");
}

static void other_names_are_left_alone(void **state)
{
    static const char *const names[] = {"", "@", ".", ".cold", "i", "main.partition", "_Z", "_R"};

    (void)state;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        expect(names[i], names[i]);
}

static void no_name_becomes_empty(void **state)
{
    (void)state;
    expect("__GI_", "__GI_");
    expect("_RC0", "_RC0");
}

static void a_template_has_no_return_type(void **state)
{
    (void)state;
    expect("_ZN4shop4makeIcEEPT_PFivE", "shop::make<char>(int (*)())");
}

static void rust_has_no_hashes(void **state)
{
    (void)state;
    expect("_ZN4shop4cart7reserve17h0123456789abcdefE.llvm.42", "shop::cart::reserve");
    expect("_RNvNtCs1234_4shop4cart7reserve", "shop::cart::reserve");
}

static void a_long_name_is_demangled(void **state)
{
    enum { LENGTH = 16000 };
    static char symbol[LENGTH + 1] = "_Z1f";

    (void)state;
    memset(symbol + 4, 'i', LENGTH - 4);

    char *name = demangle_symbol(symbol);

    /* Past libiberty's own limit of nesting, the name stays as it is. */
    assert_string_equal(name, symbol);
    free(name);
    for (size_t i = 0; i < 400; i++)
        snprintf(symbol + 4 + 10 * i, 11, "9Parameter");
    name = demangle_symbol(symbol);
    assert_memory_equal(name, "f(Parameter, Parameter", strlen("f(Parameter, Parameter"));
    free(name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clones_and_versions_read_as_the_function),
        cmocka_unit_test(other_names_are_left_alone),
        cmocka_unit_test(no_name_becomes_empty),
        cmocka_unit_test(a_template_has_no_return_type),
        cmocka_unit_test(rust_has_no_hashes),
        cmocka_unit_test(a_long_name_is_demangled),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
