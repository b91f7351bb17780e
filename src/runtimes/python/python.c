#include "runtimes/python/python.h"

#include "runtimes/python/names.h"

enum { VERSIONS = 1024, MAX_THREADS = 1 << 20 };

typedef void destructor(void *object);

struct python {
    const struct python_layout *layout;
    uintptr_t runtime, code_type;

    /* The rest is used only inside. */
    const struct runtime_host *host;
    uintptr_t (*this_thread)(void);
    int (*is_finalizing)(void);
    destructor *destroy_code;
    /* Then nothing of Python's is touched, since its library may be about to be unloaded. */
    _Atomic bool has_ended;
    _Atomic uint64_t versions[VERSIONS]; /* how many code objects with each hash have died */
    _Atomic uint64_t deaths;             /* their sum */
};

static struct python *inside;

static size_t hash_of(uintptr_t code)
{
    return (uint32_t)code * 0x9e3779b1U / (UINT32_MAX / VERSIONS + 1);
}

/* Python soon gives a code object's address to another. This also runs if Python starts anew. */
static void note_dead_code(void *code)
{
    /* Python found us by a plain load, and watch_code may have run without its lock. */
    atomic_thread_fence(memory_order_acquire);

    bool is_ending = inside->is_finalizing();

    atomic_fetch_add(&inside->versions[hash_of((uintptr_t)code)], 1);
    atomic_fetch_add(&inside->deaths, 1);
    if (atomic_exchange(&inside->has_ended, is_ending) && !is_ending)
        inside->host->note_restart(inside->host);
    inside->destroy_code(code);
}

static destructor **destructor_of_code(const struct python *python)
{
    return (destructor **)(python->code_type + PYTHON_TYPE_DEALLOC);
}

/* Only Python's own is replaced, which is back if its library was loaded again. In a forked child
 * there is ours, or one that calls it. */
static void watch_code(const struct python *python)
{
    if (*destructor_of_code(python) == python->destroy_code)
        __atomic_store_n(destructor_of_code(python), note_dead_code, __ATOMIC_RELEASE);
}

static bool enter(struct python *python, const struct runtime_host *host)
{
    uintptr_t is_finalizing = host->symbol(host, "Py_IsFinalizing");

    python->this_thread = (uintptr_t(*)(void))host->symbol(host, "PyGILState_GetThisThreadState");
    python->is_finalizing = (int (*)(void))(
        is_finalizing != 0 ? is_finalizing : host->symbol(host, "_Py_IsFinalizing"));
    if (python->this_thread == NULL || python->is_finalizing == NULL)
        return false;
    if (python->destroy_code == NULL)
        python->destroy_code = *destructor_of_code(python);
    inside = python;
    python->host = host;
    python->has_ended = false;
    watch_code(python);
    return true;
}

/* Finalizing frees the frames of daemon threads while they may run. */
static uintptr_t own_thread(struct python *python)
{
    if (atomic_load_explicit(&python->has_ended, memory_order_relaxed))
        return 0;
    if (python->is_finalizing()) {
        python->has_ended = true;
        return 0;
    }
    watch_code(python);
    return python->this_thread();
}

/* Before 3.11, only the functions that a version added tell which it is. */
static uint32_t version_of(const struct runtime_host *host)
{
    uintptr_t version = host->symbol(host, "Py_Version");

    if (version != 0)
        return (uint32_t)runtime_word(host, version);
    if (host->symbol(host, "PyIter_Send") != 0)
        return 0x030a00f0;
    return host->symbol(host, "PyCMethod_New") != 0 ? 0x030900f0 : 0;
}

static enum ledger_runtime_state open_python(void *state, const struct runtime_host *host)
{
    struct python *python = state;
    uintptr_t code_type = host->symbol(host, "PyCode_Type");

    if (python->code_type != code_type)
        python->destroy_code = NULL;
    python->code_type = code_type;
    python->runtime = host->symbol(host, "_PyRuntime");
    if ((python->layout = python_layout_of(version_of(host))) == NULL)
        return LEDGER_RUNTIME_UNKNOWN_VERSION;
    /* A build without the GIL, or one that traces references, has a longer header on each object.
     */
    if (python->runtime == 0 ||
        runtime_word(host, code_type + PYTHON_TYPE_BASIC_SIZE) != python->layout->code.size ||
        (host->is_inside && !enter(python, host)))
        return LEDGER_RUNTIME_UNKNOWN_BUILD;
    return LEDGER_RUNTIME_READ;
}

/* Where the thread keeps the address of its innermost frame. */
static uintptr_t frame_slot(const struct python *python, const struct runtime_host *host,
                            uintptr_t thread)
{
    if (python->layout->thread.cframe != 0)
        thread = runtime_word(host, thread + python->layout->thread.cframe);
    return thread + python->layout->thread.frame;
}

/* A thread's id is its pthread_t, the address of its descriptor, which begins or ends at its
 * pointer. The main interpreter comes last, and the thread's first state last in that, as
 * PyGILState_GetThisThreadState would give it. */
static uintptr_t find_thread(const struct python *python, const struct runtime_host *host,
                             uintptr_t pointer)
{
    enum { LONGEST_DESCRIPTOR = 4095 };
    struct python_lists lists = python->layout->lists;
    uintptr_t found = 0;
    size_t left = MAX_THREADS;

    if (python->layout->are_lists_told)
        lists = (struct python_lists){runtime_word(host, python->runtime + lists.first_interpreter),
                                      runtime_word(host, python->runtime + lists.next_interpreter),
                                      runtime_word(host, python->runtime + lists.first_thread)};
    for (uintptr_t interpreter = runtime_word(host, python->runtime + lists.first_interpreter);
         interpreter != 0 && left > 0;
         interpreter = runtime_word(host, interpreter + lists.next_interpreter), left -= left > 0) {
        for (uintptr_t thread = runtime_word(host, interpreter + lists.first_thread);
             thread != 0 && left > 0;
             thread = runtime_word(host, thread + PYTHON_THREAD_NEXT), left--) {
            if (pointer - runtime_word(host, thread + python->layout->thread.id) <=
                    LONGEST_DESCRIPTOR &&
                runtime_word(host, frame_slot(python, host, thread)) != 0)
                found = thread;
        }
    }
    return found;
}

/* Leaves `function` 0 in a frame that Python's tracebacks leave out: the loop's own, or one that is
 * still being set up. Returns LEDGER_NO_CHAIN if all is well. */
static enum ledger_chain_end read_frame(const struct python *python,
                                        const struct runtime_host *host, const char *view,
                                        struct runtime_frame *frame)
{
    enum { TAG_BITS = 3, INSTRUCTION = 2 };
    const struct python_layout *layout = python->layout;
    uint8_t owner =
        layout->frame.owner != 0 ? RUNTIME_FIELD(uint8_t, view, layout->frame.owner) : 0;
    uintptr_t address = RUNTIME_FIELD(uintptr_t, view, layout->frame.code) & ~(uintptr_t)TAG_BITS;

    *frame = (struct runtime_frame){
        .is_entry = layout->frame.owner == 0 || owner >= PYTHON_OWNED_BY_LOOP ||
                    (layout->frame.is_entry != 0 && view[layout->frame.is_entry] != 0)};
    if (owner >= PYTHON_OWNED_BY_LOOP)
        return LEDGER_NO_CHAIN;

    const char *code = runtime_look(host, address, layout->code.size);
    intptr_t position;

    if (code == NULL)
        return LEDGER_CHAIN_UNREADABLE;
    if (RUNTIME_FIELD(uintptr_t, code, PYTHON_OBJECT_TYPE) != python->code_type)
        return LEDGER_CHAIN_UNKNOWN_FRAME;
    if (layout->frame.position_unit != 0) {
        position = (intptr_t)RUNTIME_FIELD(int32_t, view, layout->frame.position) *
                   layout->frame.position_unit;
    } else {
        position = (intptr_t)(RUNTIME_FIELD(uintptr_t, view, layout->frame.position) - address -
                              layout->code.size);
        if (position < -INSTRUCTION ||
            position / INSTRUCTION > RUNTIME_FIELD(intptr_t, code, PYTHON_OBJECT_LENGTH))
            return LEDGER_CHAIN_UNKNOWN_FRAME;
        if (owner != PYTHON_OWNED_BY_GENERATOR &&
            position / INSTRUCTION < RUNTIME_FIELD(int32_t, code, layout->code.first_traceable))
            return LEDGER_NO_CHAIN;
    }
    frame->function = address;
    frame->version =
        atomic_load_explicit(&python->versions[hash_of(address)], memory_order_relaxed);
    frame->position = position < 0 ? PYTHON_NOT_STARTED : (uint32_t)position;
    return LEDGER_NO_CHAIN;
}

/* A frame that is not shown hands its mark to the one before, if that has none. */
static bool keep(struct runtime_stack *stack, struct runtime_frame frame)
{
    if (frame.function != 0)
        return runtime_push(stack, frame);
    if (!frame.is_entry)
        return true;
    if (stack->count == 0 || stack->frames[stack->count - 1].is_entry)
        return runtime_push(stack, frame);
    stack->frames[stack->count - 1].is_entry = true;
    return true;
}

/* All that read_frame takes from the frame itself; the rest follows, until a code object dies. For
 * a field that the version lacks or has shorter, other bytes are read, which can only cost a walk.
 */
static inline struct runtime_fingerprint fingerprint_of(const struct python_layout *layout,
                                                        const char *view)
{
    enum { ADDRESS_BITS = 48 };
    uint64_t marks =
        (uint64_t)(uint8_t)view[layout->frame.owner] << 8 | (uint8_t)view[layout->frame.is_entry];

    return (struct runtime_fingerprint){
        {RUNTIME_FIELD(uint64_t, view, layout->frame.code) ^ marks << ADDRESS_BITS,
         RUNTIME_FIELD(uint64_t, view, layout->frame.position)}};
}

/* A function in C may make many objects before it returns. This reads no code object. */
static bool is_unchanged(void *state, const struct runtime_host *host,
                         const struct runtime_stack *stack)
{
    struct python *python = state;
    const struct python_layout *layout = python->layout;
    uintptr_t thread = own_thread(python);

    if (thread == 0 || stack->memo.count > LEDGER_MAX_CHAIN ||
        stack->memo.version != atomic_load_explicit(&python->deaths, memory_order_relaxed))
        return false;

    uintptr_t address = runtime_word(host, frame_slot(python, host, thread));

    for (size_t i = 0; i < stack->memo.count; i++) {
        const char *view = address == 0 ? NULL : runtime_look(host, address, layout->frame.size);

        if (view == NULL)
            return false;

        struct runtime_fingerprint now = fingerprint_of(layout, view);

        if (memcmp(&now, &stack->memo.frames[i], sizeof now) != 0)
            return false;
        address = RUNTIME_FIELD(uintptr_t, view, layout->frame.previous);
    }
    return address == 0;
}

static enum ledger_chain_end walk_python(void *state, const struct runtime_host *host,
                                         struct runtime_thread thread,
                                         struct runtime_stack *restrict stack)
{
    struct python *python = state;
    uintptr_t found =
        host->is_inside ? own_thread(python) : find_thread(python, host, thread.pointer);

    if (found == 0)
        return LEDGER_NO_CHAIN;

    const char *slot = runtime_look(host, frame_slot(python, host, found), sizeof found);

    if (slot == NULL)
        return LEDGER_CHAIN_UNREADABLE;

    uintptr_t address = RUNTIME_FIELD(uintptr_t, slot, 0);

    stack->memo.count = 0;
    stack->memo.version = atomic_load_explicit(&python->deaths, memory_order_relaxed);
    for (size_t left = (size_t)4 * LEDGER_MAX_CHAIN; address != 0; left--) {
        const char *view = runtime_look(host, address, python->layout->frame.size);
        struct runtime_frame frame;
        enum ledger_chain_end end =
            view == NULL ? LEDGER_CHAIN_UNREADABLE : read_frame(python, host, view, &frame);

        if (end != LEDGER_NO_CHAIN)
            return end;
        if (left == 0 || !keep(stack, frame))
            return LEDGER_CHAIN_DEPTH;
        if (stack->memo.count++ < LEDGER_MAX_CHAIN)
            stack->memo.frames[stack->memo.count - 1] = fingerprint_of(python->layout, view);
        address = RUNTIME_FIELD(uintptr_t, view, python->layout->frame.previous);
    }
    return stack->count == 0 ? LEDGER_NO_CHAIN : LEDGER_CHAIN_COMPLETE;
}

static bool describe_python(void *state, const struct runtime_host *host,
                            const struct runtime_frame *frame, struct runtime_line *line)
{
    return python_name_frame(((const struct python *)state)->layout, host, frame, line);
}

const struct runtime python_runtime = {.language = LEDGER_PYTHON,
                                       .marker = "_PyEval_EvalFrameDefault",
                                       .old_marker = "PyEval_EvalFrameEx",
                                       .marker_is_loop = true,
                                       .state_size = sizeof(struct python),
                                       .open = open_python,
                                       .walk = walk_python,
                                       .is_unchanged = is_unchanged,
                                       .describe = describe_python};
