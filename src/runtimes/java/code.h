/* The code that the JVM has generated: what lies at an address, and which methods run there.
 *
 * Nothing is remembered of a compiled method, since its place is reused. It stays for as long as it
 * is on a stack. */
#ifndef NMT_RUNTIMES_JAVA_CODE_H
#define NMT_RUNTIMES_JAVA_CODE_H

#include "runtimes/java/facts.h"

enum { JAVA_MAX_HEAPS = 4 };

/* What is fixed once the JVM runs Java code. */
struct java_code {
    uintptr_t call_stub_return, interpreter_start, interpreter_end;
    uintptr_t shared_start, shared_end; /* the archive of classes, which are never unloaded */
    struct java_heap {
        uintptr_t start, end, map;
        uint8_t shift;
    } heaps[JAVA_MAX_HEAPS];
};

struct java_blob {
    enum { JAVA_BLOB_COMPILED, JAVA_BLOB_STUB, JAVA_BLOB_UPCALL } kind;
    uintptr_t address, code;
    const char *header;
    size_t frame_size; /* for an upcall, the offset of its anchor */
};

/* The methods that a compiled one runs at a return address, from the innermost. */
struct java_scopes {
    uintptr_t table, table_end, methods, methods_end;
    uint32_t next; /* 0 after the last */
};

/* Threads may call it at once for the same `code`. */
bool java_code_read(const struct java_facts *facts, const struct runtime_host *host,
                    struct java_code *code);

/* False unless `pc` is in live code whose frame can be passed. */
bool java_code_find(const struct java_facts *facts, const struct runtime_host *host,
                    const struct java_code *code, uintptr_t pc, struct java_blob *blob);

/* If the frame at `sp` awaits deoptimization, its return address was moved to a slot within it.
 * Returns the address of that slot, or else 0. */
uintptr_t java_code_moved_pc(const struct java_facts *facts, const struct java_blob *blob,
                             uintptr_t pc, uintptr_t sp);

bool java_scopes_find(const struct java_facts *facts, const struct runtime_host *host,
                      const struct java_blob *blob, uintptr_t pc, struct java_scopes *scopes);

/* Sets the frame's function, position and `is_inlined`. */
bool java_scopes_next(const struct java_facts *facts, const struct runtime_host *host,
                      struct java_scopes *scopes, struct runtime_frame *frame);

#endif
