/* Where HotSpot keeps things: what its exported tables tell, and by version what they do not. */
#ifndef NMT_RUNTIMES_JAVA_FACTS_H
#define NMT_RUNTIMES_JAVA_FACTS_H

#include "runtimes/runtime.h"

struct java_version {
    uint8_t major;
    uint8_t lowest_byte; /* of those that a packed number is written in */
    /* A compiled method's scopes left the code cache, and then its list of methods too. With the
     * first, its header's addresses became offsets. */
    enum { JAVA_TABLES_WITHIN, JAVA_SCOPES_APART, JAVA_METHODS_APART } tables;
    bool has_continuations;
    uint16_t hidden_flag; /* among a ConstMethod's flags; 0 if the tables name one of Method's */
};

/* The slots that differ between processors, in words from a frame pointer. */
struct java_machine {
    uint16_t number;
    int8_t bytecode; /* in an interpreted frame, and the lowest that is read */
    int8_t wrapper;  /* in the stub through which the JVM calls Java */
    /* An interpreted method's frame begins in the room that its caller has not yet used. */
    bool frames_overlap;
    uint64_t majors; /* a bit for each version that has been tried on it */
};

/* Each is a field's offset, a static field's address, a type's size or a constant. facts.c has
 * their names in HotSpot, and the versions that have them. */
struct java_facts {
    uintptr_t major, call_stub_return, shared_start, shared_end;
    struct {
        uintptr_t current, length, items;
    } threads;
    struct {
        uintptr_t size, anchor, state, in_java, end_state, exiting, deoptimizing;
        uintptr_t stack_base, stack_size, system, system_tid, system_pointer;
    } thread;
    struct {
        uintptr_t size, sp, pc, fp, in_wrapper, in_upcall;
    } anchor;
    struct {
        uintptr_t queue, start, length;
    } interpreter;
    struct {
        uintptr_t list, count, items, memory, map, shift, start, end, block_size, block_is_used;
    } heap;
    struct {
        uintptr_t size, whole_size, header_size, frame_words, code_start, code_end;
        uintptr_t kind, upcall_kind, upcall_size, upcall_data;
    } blob;
    struct {
        uintptr_t size, method, id, deoptimizer, handle_deoptimizer, original_pc;
        uintptr_t places, places_end, scopes, methods;
        uintptr_t fixed, fixed_size, changing, changing_size;
    } compiled;
    struct {
        uintptr_t size, pc, scope;
    } place;
    struct {
        uintptr_t size, body, access, flags, hidden;
    } method;
    struct {
        uintptr_t size, pool, words, flags, has_lines, code_size, name;
    } body;
    struct {
        uintptr_t size, holder, length, file, holder_name, holder_pool;
    } pool;
    struct {
        uintptr_t length, text;
    } symbol;

    struct java_version version;
    struct java_machine machine;
};

/* The tables are filled in by the library's constructors. */
bool java_facts_are_ready(const struct runtime_host *host);

enum ledger_runtime_state java_facts_read(struct java_facts *facts,
                                          const struct runtime_host *host);

#endif
