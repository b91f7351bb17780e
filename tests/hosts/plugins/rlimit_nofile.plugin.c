#include "hosts/host.h"

DEFINE_LEAK_HERE(1042)
