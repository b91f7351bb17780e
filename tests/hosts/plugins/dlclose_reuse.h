// Gives both plugins the same code, apart from its constants.
#include <stdlib.h>

#define DEFINE_ALLOCATOR(name, frame_bytes, size)                                                  \
    __attribute__((noinline)) int name(void)                                                       \
    {                                                                                              \
        volatile char frame[frame_bytes];                                                          \
        for (int i = 0; i < (frame_bytes); i++)                                                    \
            frame[i] = 0x5a;                                                                       \
        void *volatile block = malloc(size);                                                       \
        return block != NULL && frame[0] == 0x5a;                                                  \
    }
