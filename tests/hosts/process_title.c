// expect: leak_here 2114 2
// Overwrites the strings of its arguments and its environment, as servers do to show a title in
// ps, and then forks a worker.
#include "host.h"

DEFINE_LEAK_HERE(1057)

static void overwrite(char **strings)
{
    for (; *strings != NULL; strings++)
        memset(*strings, '#', strlen(*strings));
}

int main(int argc, char **argv)
{
    CHECK(argc == 1);
    overwrite(argv);
    overwrite(environ);
    pid_t child = fork();
    leak_here();
    return child == 0 ? 0 : exit_code(child);
}
