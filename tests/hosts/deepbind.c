// expect: leak_here 3078 3
// Passes blocks both ways to a plugin loaded with RTLD_DEEPBIND, whose malloc and free
// bind straight to libc. The leak then reuses addresses that the plugin released.
#include "host.h"

DEFINE_LEAK_HERE(1026)

int main(void)
{
    void *plugin = dlopen(plugin_path(".plugin.so"), RTLD_NOW | RTLD_DEEPBIND);
    CHECK(plugin != NULL);
    void *(*exchange)(void *) = (void *(*)(void *))dlsym(plugin, "exchange");
    CHECK(exchange != NULL);

    for (int i = 0; i < 3; i++) {
        char *block = exchange(malloc(1026));
        CHECK(block != NULL);
        strcpy(block, "from the plugin");
        block = realloc(block, 4000);
        CHECK(block != NULL && strcmp(block, "from the plugin") == 0);
        free(block);
        leak_here();
    }
    return 0;
}
