/* How HotSpot lays out its frames on this processor. Slots are counted in words. */
#ifndef NMT_RUNTIMES_JAVA_CPU_H
#define NMT_RUNTIMES_JAVA_CPU_H

#ifdef __x86_64__
#define JAVA_CPU_IS_KNOWN true
#else
#define JAVA_CPU_IS_KNOWN false
#endif

/* From the frame pointer of an interpreted frame. */
enum {
    JAVA_INTERPRETED_RETURN = 1,
    JAVA_INTERPRETED_CALLER_FP = 0,
    JAVA_INTERPRETED_CALLER_SP = -1, /* before any adapter made room for arguments */
    JAVA_INTERPRETED_METHOD = -3,
    JAVA_INTERPRETED_BYTECODE = -8, /* the lowest of these */
};

/* From the frame pointer of the stub through which the JVM calls Java. */
enum { JAVA_ENTRY_WRAPPER = -6 };

/* From the stack pointer of a frame, to what its callee saved. */
enum { JAVA_SAVED_RETURN = -1, JAVA_SAVED_FP = -2 };

#endif
