#include "preload/interfaces.h"

#include "preload/interface_call.h"
#include "preload/interface_list.h"
#include "preload/operators.h"

#define NEW_OPERATOR(name, symbol, ...) ENTRY(REPLACEMENT, name, symbol, NEW, "s")
#define DELETE_OPERATOR(name, symbol, ...) ENTRY(REPLACEMENT, name, symbol, FREE, "p")
#define FUNCTION(family, name, form, arguments) ENTRY(family, name, #name, form, arguments)
#define ALL_ENTRIES                                                                                \
    INTERFACE_LIST(FUNCTION) OPERATORS_NEW(NEW_OPERATOR) OPERATORS_DELETE(DELETE_OPERATOR)

#define ENTRY(family, name, ...) INDEX_##family##_##name,
enum { ALL_ENTRIES COUNT };
#undef ENTRY

#define ENTRY(family, name, symbol, form, arguments)                                               \
    {symbol, arguments, INTERFACE_##family, INTERFACE_##form},
const struct interface interfaces[] = {ALL_ENTRIES};
#undef ENTRY

const size_t interfaces_count = COUNT;
uintptr_t interfaces_real[COUNT];
const struct link_map *interfaces_libraries[INTERFACE_FAMILIES];

/* All arguments are integers or pointers, so one type serves for passing them on. */
#define ENTRY(family, name, ...)                                                                   \
    static uintptr_t wrap_##family##_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,    \
                                            uintptr_t e, uintptr_t f)                              \
    {                                                                                              \
        return interface_call(INDEX_##family##_##name, (uintptr_t[]){a, b, c, d, e, f},            \
                              CPU_CALLER());                                                       \
    }
ALL_ENTRIES
#undef ENTRY

interface_function *interfaces_wrapper(size_t index)
{
#define ENTRY(family, name, ...)                                                                   \
    case INDEX_##family##_##name:                                                                  \
        return wrap_##family##_##name;

    switch (index) {
        ALL_ENTRIES
    default:
        return NULL;
    }
}
