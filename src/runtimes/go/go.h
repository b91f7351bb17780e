/* The goroutine behind a cgo call. Its frames are return addresses, which the tool names. */
#ifndef NMT_RUNTIMES_GO_GO_H
#define NMT_RUNTIMES_GO_GO_H

#include "runtimes/runtime.h"

extern const struct runtime go_runtime;

#endif
