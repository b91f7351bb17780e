#include <stdlib.h>

void *exchange(void *block)
{
    void *fresh = malloc(500);
    free(block);
    return fresh;
}
