/* Runs a function's call frame instructions up to one address. Reentrant. */
#ifndef NMT_UNWIND_CFI_H
#define NMT_UNWIND_CFI_H

#include "unwind/fde.h"
#include "unwind/rule.h"

/* Leaves `object` and `noted` zero. */
union rule cfi_compile(const struct fde *fde, uintptr_t address);

#endif
