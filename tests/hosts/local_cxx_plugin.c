// expect: leak_here 2086 2
// A C program that loads a C++ plugin with RTLD_LOCAL, so the C++ runtime is not in the global
// scope. It unloads the plugin, and does it all again.
#include "host.h"

int main(void)
{
    for (int i = 0; i < 2; i++) {
        void *plugin = dlopen(plugin_path(".plugin.so"), RTLD_NOW | RTLD_LOCAL);
        plugin_function *leak = find_function(plugin, "leak_here");
        CHECK(dlsym(RTLD_DEFAULT, "__cxa_throw") == NULL);
        leak();
        CHECK(dlerror() != NULL); // the first operator new must leave it pending
        find_function(plugin, "run_out_of_memory")();
        CHECK(dlclose(plugin) == 0);
    }
    return 0;
}
