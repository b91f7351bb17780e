// Prints the functions it can find of those by which programs detect an allocator.
#include "hosts/host.h"

int main(void)
{
    static const char *const names[] = {"malloc",   "mallocx", "rallocx", "xallocx",   "dallocx",
                                        "sdallocx", "nallocx", "mallctl", "tc_malloc", "mi_malloc"};

    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (dlsym(RTLD_DEFAULT, names[i]) != NULL)
            puts(names[i]);
    }
    return 0;
}
