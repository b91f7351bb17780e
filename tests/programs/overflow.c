// overflow INDEX: writes to that byte of a block of 1,000, which it keeps.
#include "hosts/host.h"

DEFINE_LEAK_HERE(1000)

static volatile char *volatile kept;

int main(int count, char **arguments)
{
    CHECK(count == 2);
    kept = leak_here();
    kept[atoi(arguments[1])] = 1;
    return 0;
}
