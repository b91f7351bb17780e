/* Loses a list whose 1,024 blocks have a stack each, so that each site leads to all before it. */
#include "leaks.h"

static void **volatile head;

APART void descend(int levels)
{
    if (levels == 0) {
        void **node = malloc(24);

        *node = head;
        head = node;
        return;
    }
    descend(levels - 1);
    descend(levels - 1);
    ESCAPE(levels);
}

int main(void)
{
    descend(10);
    head = NULL;
    return 0;
}
