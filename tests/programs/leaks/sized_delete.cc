// Hands an array of 8 bytes to jemalloc's own sized delete[], as a plugin under RTLD_DEEPBIND does.
// jemalloc trusts the size, and would give a larger block out again as one of 8 bytes.
#include "leaks.h"

#include <dlfcn.h>
#include <malloc.h>

int main()
{
    void *jemalloc = dlopen("libjemalloc.so.2", RTLD_NOW | RTLD_NOLOAD);
    auto release = reinterpret_cast<void (*)(void *, size_t)>(dlsym(jemalloc, "_ZdaPvm"));

    CHECK(jemalloc != nullptr && release != nullptr);
    release(new char[8], 8);

    void *block = malloc(8);

    CHECK(malloc_usable_size(block) == 8);
    free(block);
}
