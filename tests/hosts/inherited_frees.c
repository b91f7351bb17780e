// expect: leak_here 12660 12
// A child and a grandchild free and resize the blocks that they inherited, and each leaks one at a
// reused address, from the stack that allocated the parent's ten.
#include "host.h"

DEFINE_LEAK_HERE(1055)

int main(void)
{
    void *blocks[10];
    for (volatile int generation = 0, count = 10;; generation++, count = 1) {
        for (int i = 0; i < count; i++)
            blocks[i] = leak_here();
        if (generation == 2)
            return 0;
        pid_t child = fork();
        if (child != 0)
            return exit_code(child);

        blocks[0] = realloc(blocks[0], 50000);
        CHECK(blocks[0] != NULL);
        for (int i = 0; i < count; i++)
            free(blocks[i]);
    }
}
