// expect: leak_here 1042 1
// Uses up its descriptors for good. Only then does it first call a plugin, fork and exit.
#include "host.h"

#include <sys/resource.h>

int main(void)
{
    plugin_function *leak = find_function(dlopen(plugin_path(".plugin.so"), RTLD_NOW), "leak_here");
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32}) == 0);
    while (dup(STDIN_FILENO) >= 0)
        continue;
    CHECK(errno == EMFILE);

    leak();
    pid_t child = fork();
    churn_stacks(12);
    if (child == 0)
        exit(0);
    CHECK(exit_code(child) == 0);
    return 0;
}
