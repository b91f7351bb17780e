// expect: leak_here 1027 1
// Loads a plugin by a path that starts with $ORIGIN. The loader works that out, as it
// does RUNPATH, from the address dlopen was called from, so a wrapper changes it.
#include "host.h"

int main(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "$ORIGIN%s", strrchr(plugin_path(".plugin.so"), '/'));
    void *plugin = dlopen(path, RTLD_NOW);
    find_function(plugin, "leak_here")();
    return 0;
}
