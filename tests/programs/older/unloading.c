/* usage: unloading ROUNDS PLUGIN FUNCTION... A thread for each plugin loads it, calls it and
 * unloads it, for so many rounds. */
#include "hosts/host.h"

#include <malloc.h>

static long rounds;

static void *reload(void *argument)
{
    char **words = argument;

    for (long i = 0; i < rounds; i++) {
        void *plugin = dlopen(words[0], RTLD_NOW);

        find_function(plugin, words[1])();
        CHECK(dlclose(plugin) == 0);
    }
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_t threads[count];

    /* So that a freed link_map leads nowhere. */
    mallopt(M_PERTURB, 0x55);
    rounds = strtol(arguments[1], NULL, 10);
    for (int i = 2; i < count; i += 2)
        CHECK(pthread_create(&threads[i], NULL, reload, arguments + i) == 0);
    for (int i = 2; i < count; i += 2)
        CHECK(pthread_join(threads[i], NULL) == 0);
    return 0;
}
