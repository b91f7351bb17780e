/* gcc's AddressSanitizer ends a program in which any library comes before its own, for fear of
 * losing calls. We pass them all on. A program's own definition of this, or ASAN_OPTIONS, wins. */
#include "sys/compiler.h"

EXPORTED const char *__asan_default_options(void) // NOLINT(*-reserved-identifier,cert-dcl*)
{
    return "verify_asan_link_order=0";
}
