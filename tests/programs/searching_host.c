/* A C host that runs each C++ plugin it is given and unloads it. Prints, for each, what it returned
 * and how often the loaded objects were searched meanwhile. Link with -rdynamic. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

static int searches;

int dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument)
{
    static __typeof__(&dl_iterate_phdr) real;

    if (real == NULL)
        real = (__typeof__(real))dlsym(RTLD_NEXT, "dl_iterate_phdr");
    searches++;
    return real(visit, argument);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW);

        if (plugin == NULL)
            return 1;
        searches = 0;

        int result = ((int (*)(void))dlsym(plugin, "work"))();

        printf("%d %d\n", result, searches);
        dlclose(plugin);
    }
    return 0;
}
