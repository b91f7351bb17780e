/* The library's side of nmt.h's stack functions. nmt.h has the contracts. */
#ifndef NMT_EXPORTED_API_STACKS_H
#define NMT_EXPORTED_API_STACKS_H

#include "nmt.h"

void api_walk_start(struct nmt_walker *walker, size_t skip, size_t limit);
size_t api_walk_next(struct nmt_walker *walker, void **addresses, size_t count);
int api_walk_end(const struct nmt_walker *walker);
void *api_caller(void);
int api_capture(const void *context, void **addresses, size_t count, int *end);
nmt_stack api_stack_here(size_t skip, size_t limit);
nmt_stack api_stack_of(void *const *addresses, size_t count, int interrupted);

#endif
