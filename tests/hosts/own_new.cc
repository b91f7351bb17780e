// expect: leak_here 1044 1
// Replaces operator new in the executable, and expects the C++ runtime to use it.
#include "replaced_new.h"

extern "C" {
DEFINE_LEAK_HERE(1044)
}

int main()
{
    check_replaced_new();
    leak_here();
    return 0;
}
