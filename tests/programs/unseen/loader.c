/* Loads the library argv[2] in the way that argv[1] names, and calls its `work` if it has one. With
 * argv[3] it is then killed, so that nothing can be left to the exit. */
#include "hosts/host.h"

#include <signal.h>

int main(int argc, char **argv)
{
    if (argc < 3)
        return 0;

    int flags = RTLD_LAZY | (strstr(argv[1], "now") != NULL ? RTLD_NOW : 0) |
                (strstr(argv[1], "deep") != NULL ? RTLD_DEEPBIND : 0);
    void *library = strcmp(argv[1], "dlmopen") == 0 ? dlmopen(LM_ID_NEWLM, argv[2], flags)
                                                    : dlopen(argv[2], flags);

    CHECK(library != NULL);

    plugin_function *work = (plugin_function *)dlsym(library, "work");

    if (work != NULL)
        work();
    if (argc > 3)
        raise(SIGKILL);
}
