#include "dlclose_reuse.h"

DEFINE_ALLOCATOR(leak_here, 256, 1010)
