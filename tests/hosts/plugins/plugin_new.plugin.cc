#include "hosts/replaced_new.h"

extern "C" void use_new()
{
    check_replaced_new();
}
