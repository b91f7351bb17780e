// Under LD_BIND_NOT, each call of bound_lazily runs its resolver below the loader's trampoline.
#include "shapes.h"

static void nothing(void)
{
}

__attribute__((used)) static void (*resolve(void))(void)
{
    resolving();
    return nothing;
}

void bound_lazily(void) __attribute__((ifunc("resolve")));
