// Exports the function by which a runtime is known, and nothing else of that runtime.
#include <stdlib.h>

void MARKER(void);

static void *volatile kept;

void MARKER(void)
{
    kept = malloc(1000);
}

int main(void)
{
    MARKER();
    return 0;
}
