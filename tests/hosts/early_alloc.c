// expect: leak_here 3003 3
// Allocates from .preinit_array, before any library constructor has run. The very
// first allocation is the calloc that atexit makes while holding its own lock, and
// a pending dlerror message must outlive the first use of each allocation function.
#include "host.h"

#include <malloc.h>

DEFINE_LEAK_HERE(1001)

static char *early_block;

static void nothing(void)
{
}

static void before_libraries(void)
{
    for (int i = 0; i < 100; i++)
        CHECK(atexit(nothing) == 0);
    early_block = calloc(10, 10);
    CHECK(early_block != NULL && early_block[99] == 0);
    strcpy(early_block, "early");
    leak_here();
}

__attribute__((used, section(".preinit_array"))) static void (*preinit)(void) = before_libraries;

__attribute__((constructor)) static void before_main(void)
{
    leak_here();
}

int main(void)
{
    CHECK(dlsym(RTLD_DEFAULT, "no_such_symbol") == NULL);
    CHECK(malloc_usable_size(early_block) >= 100);
    early_block = realloc(early_block, 5000);
    CHECK(early_block != NULL && strcmp(early_block, "early") == 0);
    free(early_block);
    void *volatile block = memalign(64, 64);
    free(block);
    block = valloc(64);
    free(block);
    const char *message = dlerror();
    CHECK(message != NULL && strstr(message, "no_such_symbol") != NULL);
    leak_here();
    return 0;
}
