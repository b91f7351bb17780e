#include "runtimes/java/java.h"

#include "runtimes/java/methods.h"
#include "runtimes/java/walk.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

struct java {
    struct java_facts facts;
    struct java_code code;
    _Atomic bool has_code;
    _Atomic unsigned
        key; /* under which each thread keeps its Thread, plus 1; 0 until it is found */
};

static enum ledger_runtime_state open_java(void *state, const struct runtime_host *host)
{
    struct java *java = state;

    /* A forked child has its parent's JVM, and perhaps no thread by which to find the key again. */
    if (java->has_code &&
        runtime_word(host, java->facts.call_stub_return) == java->code.call_stub_return)
        return LEDGER_RUNTIME_READ;
    memset(java, 0, sizeof *java);
    return java_facts_read(&java->facts, host);
}

/* NULL unless it is a JavaThread that has not begun to end. The JVM's own threads, such as the
 * collector's, are of shorter types, and lack the rare number that this one has in a field. */
static const char *look_at_thread(const struct java_facts *facts, const struct runtime_host *host,
                                  uintptr_t address)
{
    const char *thread = address == 0 ? NULL : runtime_look(host, address, facts->thread.size);

    return thread != NULL && RUNTIME_FIELD(uint32_t, thread, facts->thread.end_state) ==
                                 facts->thread.exiting - 1
               ? thread
               : NULL;
}

static uintptr_t system_field(const struct java_facts *facts, const struct runtime_host *host,
                              const char *thread, uintptr_t member)
{
    return runtime_word(host, RUNTIME_FIELD(uintptr_t, thread, facts->thread.system) + member);
}

/* JNI's GetEnv reads a thread-local variable, for which the loader may call malloc. The JVM keeps
 * the same pointer under a pthread key, for its signal handlers, but does not say under which. */
static const char *own_thread(struct java *java, const struct runtime_host *host)
{
    const struct java_facts *facts = &java->facts;
    unsigned key = atomic_load_explicit(&java->key, memory_order_relaxed);

    if (key != 0)
        return look_at_thread(facts, host, (uintptr_t)pthread_getspecific(key - 1));
    if (runtime_word(host, facts->call_stub_return) == 0) /* no JVM has been started */
        return NULL;
    for (; key < PTHREAD_KEYS_MAX; key++) {
        const char *thread = look_at_thread(facts, host, (uintptr_t)pthread_getspecific(key));

        if (thread != NULL &&
            system_field(facts, host, thread, facts->thread.system_pointer) == pthread_self()) {
            atomic_store_explicit(&java->key, key + 1, memory_order_relaxed);
            return thread;
        }
    }
    return NULL;
}

static const char *find_thread(const struct java_facts *facts, const struct runtime_host *host,
                               uint32_t tid)
{
    enum { MAX_THREADS = 1 << 20 };
    uintptr_t list = runtime_word(host, facts->threads.current);
    uintptr_t items = runtime_word(host, list + facts->threads.items);
    uint32_t count = (uint32_t)runtime_word(host, list + facts->threads.length);

    for (size_t i = 0; i < count && i < MAX_THREADS; i++) {
        uintptr_t thread = runtime_word(host, items + i * sizeof thread);
        uintptr_t system = runtime_word(host, thread + facts->thread.system);

        if ((uint32_t)runtime_word(host, system + facts->thread.system_tid) == tid)
            return look_at_thread(facts, host, thread);
    }
    return NULL;
}

static enum ledger_chain_end walk_java(void *state, const struct runtime_host *host,
                                       struct runtime_thread which, struct runtime_stack *stack)
{
    struct java *java = state;
    const struct java_facts *facts = &java->facts;
    const char *thread =
        host->is_inside ? own_thread(java, host) : find_thread(facts, host, which.tid);

    if (thread == NULL)
        return LEDGER_NO_CHAIN;
    /* In any other state the JVM may walk the thread's frames itself, so they are whole. In this
     * one they may be half built, even under an anchor: by deoptimization, by the move of a loop to
     * compiled code, or by a virtual thread that comes or goes. */
    if (RUNTIME_FIELD(uint32_t, thread, facts->thread.state) == facts->thread.in_java ||
        RUNTIME_FIELD(uintptr_t, thread, facts->thread.deoptimizing) != 0)
        return LEDGER_CHAIN_UNKNOWN_FRAME;
    if (RUNTIME_FIELD(uintptr_t, thread, facts->thread.anchor + facts->anchor.sp) == 0)
        return LEDGER_NO_CHAIN;
    if (!atomic_load_explicit(&java->has_code, memory_order_acquire)) {
        if (!java_code_read(facts, host, &java->code))
            return LEDGER_CHAIN_UNREADABLE;
        atomic_store_explicit(&java->has_code, true, memory_order_release);
    }
    return java_walk(facts, host, &java->code, thread, stack);
}

static bool describe_java(void *state, const struct runtime_host *host,
                          const struct runtime_frame *frame, struct runtime_line *line)
{
    const struct java_facts *facts = &((const struct java *)state)->facts;
    struct java_method method;

    return java_method_read(facts, host, frame->function, &method) &&
           java_method_describe(facts, host, &method, frame->position, line);
}

const struct runtime java_runtime = {.language = LEDGER_JAVA,
                                     .marker = "AsyncGetCallTrace",
                                     .state_size = sizeof(struct java),
                                     .is_ready = java_facts_are_ready,
                                     .open = open_java,
                                     .walk = walk_java,
                                     .describe = describe_java};
