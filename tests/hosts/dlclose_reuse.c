// expect: leak_here 5050 5
// Alternates two plugins that normally load at the same address and call malloc from
// the same offset with different frame sizes. Both keep their blocks, but only the
// first one's belong to leak_here, and both are unloaded before the end.
#include "host.h"

static void call_once_loaded(const char *suffix, const char *name)
{
    const char *path = plugin_path(suffix);
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin != NULL);
    int (*function)(void) = (int (*)(void))dlsym(plugin, name);
    CHECK(function != NULL && function());
    CHECK(dlclose(plugin) == 0);
    CHECK(dlopen(path, RTLD_NOW | RTLD_NOLOAD) == NULL);
}

int main(void)
{
    static const char *const suffixes[] = {".plugin.so", ".plugin2.so"};
    static const char *const names[] = {"leak_here", "bystander"};
    for (volatile int i = 0; i < 10; i++) // one call site, so the stacks look alike
        call_once_loaded(suffixes[i % 2], names[i % 2]);
    return 0;
}
