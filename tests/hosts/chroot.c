// expect: leak_here 1052 1
// Moves into an empty root, with no /proc, no /dev/shm and no programs, and forks there. The root
// must stay empty.
#include "host.h"

#include <dirent.h>
#include <sys/stat.h>

DEFINE_LEAK_HERE(1052)

static int count_entries(const char *path)
{
    int count = 0;
    DIR *folder = opendir(path);
    CHECK(folder != NULL);
    while (readdir(folder) != NULL)
        count++;
    closedir(folder);
    return count - 2;
}

int main(void)
{
    CHECK(mkdir("jail", 0700) == 0);
    if (chroot("jail") != 0)
        return errno == EPERM ? NOT_PERMITTED : 1;
    CHECK(chdir("/") == 0);

    pid_t child = fork();
    churn_stacks(12);
    if (child == 0)
        exit(0);
    CHECK(exit_code(child) == 0 && count_entries("/") == 0);
    leak_here();
    return 0;
}
