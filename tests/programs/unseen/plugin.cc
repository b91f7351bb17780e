// Frees 100 blocks that libc allocated for it, and keeps 100, 200 and 300 bytes of its own.
#include <cstdlib>
#include <cstring>

static void *volatile kept[3];

extern "C" void work()
{
    char *names[100];

    for (auto &name : names)
        name = strdup("a name that is long enough to be worth a copy");
    for (auto &name : names)
        free(name);
    delete[] static_cast<char *>(kept[0] = new char[50]);
    kept[0] = malloc(100);
    kept[1] = realloc(kept[1] = calloc(1, 1), 200);
    kept[2] = new char[300];
}
