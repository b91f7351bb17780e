// expect: leak_here 1045 1
// A C program whose plugin replaces operator new. Nothing in the global scope defines it, so the
// plugin and the C++ runtime that it brings both get the plugin's.
#include "host.h"

DEFINE_LEAK_HERE(1045)

int main(void)
{
    find_function(dlopen(plugin_path(".plugin.so"), RTLD_NOW | RTLD_LOCAL), "use_new")();
    leak_here();
    return 0;
}
