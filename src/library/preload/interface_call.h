/* Makes and counts a call of one of the functions in interfaces.h. */
#ifndef NMT_PRELOAD_INTERFACE_CALL_H
#define NMT_PRELOAD_INTERFACE_CALL_H

#include "sys/cpu.h"

#include <stddef.h>

/* Passes on six arguments, and returns the function's result. */
uintptr_t interface_call(size_t index, const uintptr_t *arguments, struct cpu_caller caller);

#endif
