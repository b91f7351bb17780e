/* Makes and counts a call of one of the functions in interfaces.h. */
#ifndef NMT_PRELOAD_INTERFACE_CALL_H
#define NMT_PRELOAD_INTERFACE_CALL_H

#include "sys/cpu.h"

#include <stddef.h>

enum { INTERFACE_CALL_ARGUMENTS = 6 };

/* Passes on the arguments, which it may then wipe, and returns the function's result. */
uintptr_t interface_call(size_t index, uintptr_t arguments[INTERFACE_CALL_ARGUMENTS],
                         struct cpu_caller caller);

#endif
