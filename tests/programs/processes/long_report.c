/* Has a small ledger and a text report of over 64 KB. */
#include <stdlib.h>

#define JOIN(a, b) a##b
#define TWICE(a) JOIN(a, a)
#define NAME TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(a_long_name_)))))))

static void *volatile held;

__attribute__((noinline)) static void NAME(int depth)
{
    if (depth > 0)
        NAME(depth - 1);
    held = malloc(100);
}

int main(void)
{
    NAME(20);
    return 0;
}
