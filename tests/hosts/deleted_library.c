// expect: leak_here 1041 1
// A library that it is linked with is deleted, as by a package upgrade, before its first use.
#include "host.h"

void *leak_here(void);

int main(void)
{
    CHECK(unlink(plugin_path(".plugin.so")) == 0);
    leak_here();
    return 0;
}
