#ifndef NMT_SYS_COMPILER_H
#define NMT_SYS_COMPILER_H

#include <stdatomic.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((noinline, cold))
#define EXPORTED __attribute__((visibility("default")))
/* On the declaration of a variable, saves a load through the GOT. */
#define INTERNAL __attribute__((visibility("hidden")))

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define ROUND_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))

#define load_relaxed(place) atomic_load_explicit(place, memory_order_relaxed)
#define load_acquire(place) atomic_load_explicit(place, memory_order_acquire)
#define store_relaxed(place, value) atomic_store_explicit(place, value, memory_order_relaxed)
#define store_release(place, value) atomic_store_explicit(place, value, memory_order_release)

#endif
