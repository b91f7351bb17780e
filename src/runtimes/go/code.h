/* What the instructions of Go's runtime tell of it. It exports no version. */
#ifndef NMT_RUNTIMES_GO_CODE_H
#define NMT_RUNTIMES_GO_CODE_H

#include "runtimes/runtime.h"

struct go_offsets {
    intptr_t current;   /* of the current g, from the thread pointer */
    uint32_t goroutine; /* of m.curg */
};

/* From _cgo_topofstack, which returns g.m.curg.stack.hi. False unless it is just that. */
bool go_amd64_read_offsets(const struct runtime_host *host, uintptr_t function,
                           struct go_offsets *offsets);
bool go_arm64_read_offsets(const struct runtime_host *host, uintptr_t function,
                           struct go_offsets *offsets);

/* How far above the stack pointer a function keeps its caller's frame pointer, by the first
 * epilogue after the address, in the form that Go gave it until 1.20. 0 if there is none near. */
uint8_t go_amd64_frame_offset(const struct runtime_host *host, uintptr_t address);

/* True unless the address is seen to follow no call, as where Go has turned a fault into one. */
bool go_amd64_follows_call(const struct runtime_host *host, uintptr_t address);

/* By how much the function that a call returns to has lowered the stack pointer. 0 if the address
 * follows no call, or the prologue is of an unknown form. */
uint64_t go_arm64_frame_size(const struct runtime_host *host, uintptr_t return_address);

#endif
