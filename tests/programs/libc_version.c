/* Prints the version of the glibc that it runs on, and leaks 1000 bytes. */
#include "hosts/host.h"

#include <gnu/libc-version.h>

DEFINE_LEAK_HERE(1000)

int main(void)
{
    puts(gnu_get_libc_version());
    leak_here();
    return 0;
}
