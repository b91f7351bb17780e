#include "dlclose_reuse.h"

DEFINE_ALLOCATOR(bystander, 2048, 7777)
