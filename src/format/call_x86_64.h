/* Tells a return address from others by the code before it. Go's frames are read with this too. */
#ifndef NMT_FORMAT_CALL_X86_64_H
#define NMT_FORMAT_CALL_X86_64_H

#include <stdbool.h>
#include <stdint.h>

enum { X86_64_LONGEST_CALL = 7 };

/* Whether the instruction that ends at `address` can be a call. */
static inline bool x86_64_follows_call(const uint8_t *address)
{
    enum { CALL_RELATIVE = 0xe8, GROUP_5 = 0xff, OPERATION_MASK = 0x38, CALL_INDIRECT = 0x10 };

    if (address[-5] == CALL_RELATIVE)
        return true;
    for (int length = 2; length <= X86_64_LONGEST_CALL; length++) {
        if (address[-length] == GROUP_5 && (address[1 - length] & OPERATION_MASK) == CALL_INDIRECT)
            return true;
    }
    return false;
}

#endif
