/* Loses ten blocks of 20,000 bytes. */
#include <stdlib.h>

static void *volatile last;

void work(void)
{
    for (int i = 0; i < 10; i++)
        last = malloc(20000);
    last = NULL;
}

int main(void)
{
    work();
}
