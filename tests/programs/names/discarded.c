/* With --gc-sections the linker drops `unused` and moves its DWARF to address 0, from where it
 * reaches over the code that is left. */
#include <stdlib.h>

#define TEN(statement)                                                                             \
    statement statement statement statement statement statement statement statement statement      \
        statement

void *(*volatile allocate)(size_t) = malloc;
void *volatile kept;

/* NOLINTNEXTLINE(readability-function-size) */
__attribute__((visibility("hidden"))) void unused(void)
{
    TEN(TEN(TEN(kept = allocate(1);)))
}

void run(void)
{
    kept = allocate(12345); /* in run */
}
