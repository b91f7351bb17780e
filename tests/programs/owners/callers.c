/* Known amounts under shared, recursive and very deep callers. An argument makes `right` hold more.
 */
#include <stdlib.h>
#include <sys/mman.h>

#define CALLED __attribute__((noinline))

void *volatile kept;

CALLED void keep(size_t size)
{
    kept = malloc(size);
}

CALLED void left(void)
{
    keep(1000);
    keep(2000);
}

CALLED void right(int more)
{
    keep(more ? 4500 : 4000);
}

CALLED void recurse(int depth, size_t size)
{
    if (depth > 0)
        recurse(depth - 1, size);
    if (depth == 0 || size < 100)
        keep(size);
}

int main(int count, char **words)
{
    (void)words;
    left();
    right(count > 1);
    recurse(3, 10);
    recurse(200, 500);
    kept = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return 0;
}
