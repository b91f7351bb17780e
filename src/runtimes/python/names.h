/* Reads the function, file and line of a position in a code object. */
#ifndef NMT_RUNTIMES_PYTHON_NAMES_H
#define NMT_RUNTIMES_PYTHON_NAMES_H

#include "runtimes/python/layouts.h"
#include "runtimes/runtime.h"

/* The position of a frame that has run no instruction. */
#define PYTHON_NOT_STARTED UINT32_MAX

bool python_name_frame(const struct python_layout *layout, const struct runtime_host *host,
                       const struct runtime_frame *frame, struct runtime_line *line);

#endif
