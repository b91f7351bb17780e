/* The HotSpot JVM, in the versions that facts.c lists. */
#ifndef NMT_RUNTIMES_JAVA_JAVA_H
#define NMT_RUNTIMES_JAVA_JAVA_H

#include "runtimes/runtime.h"

extern const struct runtime java_runtime;

#endif
