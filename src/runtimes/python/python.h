/* CPython 3.9 to 3.14, built with the GIL. */
#ifndef NMT_RUNTIMES_PYTHON_PYTHON_H
#define NMT_RUNTIMES_PYTHON_PYTHON_H

#include "runtimes/runtime.h"

extern const struct runtime python_runtime;

#endif
