/* Reads /tmp/perf-PID.map, in which a runtime lists the code that it generates. Anyone may write to
 * /tmp, so the file is used only if it can be the process's own (docs/names.md). */
#ifndef NMT_TARGETS_PERF_MAP_H
#define NMT_TARGETS_PERF_MAP_H

#include "symbols/generated.h"

enum { PERF_MAP_MAX_SIZE = 512 << 20 };

generated_map_reader perf_map_read;

#endif
