#include "runtimes/go/go.h"

#include "runtimes/go/code.h"

#include <stdatomic.h>

enum {
    WORD = sizeof(uintptr_t),
    FRAME_RECORD = 2 * WORD, /* the caller's frame pointer, and the return address */
    WINDOW = 2048,           /* of a stack that is looked at in one go */

    /* In every version. */
    G_STACK_LOW = 0,
    G_STACK_HIGH = 8,
    G_M = 48,
    G_SCHED_SP = 56,
    G_SCHED_PC = 64,
    G_SCHED_G = 72,
    M_G0 = 0,
    CALLBACK_FRAME = 40,   /* what cgocallback takes of the goroutine's stack */
    UNUSED_TOP = 32,       /* of the goroutine that is lent to a thread that C started */
    FIRST_FRAME = 48,      /* goexit's, at the top of any other on aarch64 */
    SMALLEST_STACK = 2048, /* the ends of each are multiples of it */

    KNOWN_SIZES = 1024,
    SIZE_BITS = 16,
    SIZE_UNIT = 16,
};

/* Both follow a gobuf, which lost a word in Go 1.25. */
static const struct layout {
    uint32_t m_curg, g_syscallsp;
} layouts[] = {{192, 112}, {184, 104}};

struct go {
    const struct layout *layout;
    intptr_t current;
    _Atomic uint64_t known_frame; /* a return address in cgocall, and below it its frame's offset */
    _Atomic uint64_t known_sizes[KNOWN_SIZES]; /* on aarch64, likewise with its frame's size */
};

/* A goroutine that waits for C. Go neither moves nor frees its stack meanwhile. */
struct goroutine {
    uintptr_t pointer, high; /* of its stack */
    uintptr_t switch_mark;   /* the false return address that a callback puts below `pointer` */
    size_t call_size;        /* of asmcgocall's frame, which has a frame pointer since Go 1.21 */
};

static enum ledger_runtime_state open_go(void *state, const struct runtime_host *host)
{
    struct go *go = state;
    struct go_offsets offsets;
    uintptr_t marker = host->symbol(host, go_runtime.marker);

    if (host->machine == EM_AARCH64 ? !go_arm64_read_offsets(host, marker, &offsets)
                                    : !go_amd64_read_offsets(host, marker, &offsets))
        return LEDGER_RUNTIME_UNKNOWN_VERSION;
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        if (layouts[i].m_curg == offsets.goroutine) {
            go->layout = &layouts[i];
            go->current = offsets.current;
            return LEDGER_RUNTIME_READ;
        }
    }
    return LEDGER_RUNTIME_UNKNOWN_VERSION;
}

/* The runtime also leaves a goroutine's stack for work of its own, such as starting a thread. Only
 * cgocall does so from the very frame that announced a system call. */
static bool find_goroutine(const struct go *go, const struct runtime_host *host,
                           uintptr_t thread_pointer, struct goroutine *goroutine)
{
    uintptr_t current = runtime_word(host, thread_pointer + (uintptr_t)go->current);
    uintptr_t m = current == 0 ? 0 : runtime_word(host, current + G_M);
    uintptr_t g = m == 0 || runtime_word(host, m + M_G0) != current
                      ? 0
                      : runtime_word(host, m + go->layout->m_curg);
    const char *view = g == 0 ? NULL : runtime_look(host, g, go->layout->g_syscallsp + WORD);

    if (view == NULL)
        return false;
    goroutine->pointer = RUNTIME_FIELD(uintptr_t, view, G_SCHED_SP);
    goroutine->high = RUNTIME_FIELD(uintptr_t, view, G_STACK_HIGH);
    goroutine->switch_mark = RUNTIME_FIELD(uintptr_t, view, G_SCHED_PC);
    goroutine->call_size =
        RUNTIME_FIELD(uintptr_t, view, go->layout->g_syscallsp) - goroutine->pointer;
    return RUNTIME_FIELD(uintptr_t, view, G_M) == m &&
           RUNTIME_FIELD(uintptr_t, view, G_SCHED_G) == g &&
           RUNTIME_FIELD(uintptr_t, view, G_STACK_LOW) <= goroutine->pointer &&
           goroutine->pointer < goroutine->high &&
           (goroutine->call_size == WORD || goroutine->call_size == FRAME_RECORD);
}

/* The frame pointer of cgocall, from an asmcgocall that saved none; 0 if it is not known. The one
 * in g.sched does not outlast a callback. */
static uintptr_t frame_of_cgocall(struct go *go, const struct runtime_host *host,
                                  uintptr_t return_address, uintptr_t stack_pointer)
{
    uint64_t known = atomic_load_explicit(&go->known_frame, memory_order_relaxed);

    if (known >> 8 != return_address) {
        known = return_address << 8 | go_amd64_frame_offset(host, return_address);
        atomic_store_explicit(&go->known_frame, known, memory_order_relaxed);
    }
    return (uint8_t)known == 0 ? 0 : stack_pointer + (uint8_t)known;
}

/* A function that faulted may have no frame, so its caller would be missed. The outermost address,
 * in goexit, follows no call either. */
static bool is_return(const struct runtime_host *host, uintptr_t address, uintptr_t next_frame)
{
    return address != 0 && (next_frame == 0 || go_amd64_follows_call(host, address));
}

/* From asmcgocall's frame at `pointer`, for as long as the frame pointers stay on the stack.
 * Returns LEDGER_NO_CHAIN if they leave it, with `pointer` past the last frame record. */
static enum ledger_chain_end walk_call(struct go *go, const struct runtime_host *host,
                                       struct goroutine *goroutine, uintptr_t bottom,
                                       struct runtime_stack *stack)
{
    size_t size = goroutine->call_size;
    const char *window = NULL;
    uintptr_t start = 0, end = 0; /* of what it shows */

    for (uintptr_t frame = goroutine->pointer;; size = FRAME_RECORD) {
        if (frame % WORD != 0 || frame < goroutine->pointer || goroutine->high - frame < size)
            return LEDGER_CHAIN_UNKNOWN_FRAME;
        if (frame + size > end) {
            start = frame;
            end = goroutine->high - frame < WINDOW ? goroutine->high : frame + WINDOW;
            window = runtime_look(host, start, end - start);
        }
        if (window == NULL)
            return LEDGER_CHAIN_UNREADABLE;

        const char *view = window + (frame - start);
        uintptr_t address = RUNTIME_FIELD(uintptr_t, view, size - WORD);

        if (!is_return(host, address, RUNTIME_FIELD(uintptr_t, view, 0)))
            return LEDGER_CHAIN_UNKNOWN_FRAME;
        if (!runtime_push(stack, (struct runtime_frame){.function = address}))
            return LEDGER_CHAIN_DEPTH;
        goroutine->pointer = frame + size;
        frame = size == WORD ? frame_of_cgocall(go, host, address, goroutine->pointer)
                             : RUNTIME_FIELD(uintptr_t, view, 0);
        if (frame == 0)
            return size == WORD ? LEDGER_CHAIN_UNKNOWN_FRAME : LEDGER_CHAIN_COMPLETE;
        if (frame < bottom || frame >= goroutine->high)
            return LEDGER_NO_CHAIN;
    }
}

/* 0 if it is not known, or is 1 MiB or more. */
static size_t frame_size(struct go *go, const struct runtime_host *host, uintptr_t return_address)
{
    _Atomic uint64_t *slot = &go->known_sizes[return_address / sizeof(uint32_t) % KNOWN_SIZES];
    uint64_t known = atomic_load_explicit(slot, memory_order_relaxed);

    if (known >> SIZE_BITS != return_address) {
        uint64_t units = go_arm64_frame_size(host, return_address) / SIZE_UNIT;

        known = return_address << SIZE_BITS | (units >> SIZE_BITS == 0 ? units : 0);
        atomic_store_explicit(slot, known, memory_order_relaxed);
    }
    return (size_t)(uint16_t)known * SIZE_UNIT;
}

/* Whether a frame pointer belongs to a stack pointer, by the bits that no move of a stack changes.
 */
static bool is_frame_of(uintptr_t frame, uintptr_t pointer)
{
    return (frame + WORD - pointer) % SMALLEST_STACK == 0;
}

/* Whether Go made up the call, to turn a fault into a panic. It first lowers the stack pointer. */
static bool is_fault(const struct runtime_host *host, uintptr_t frame, uintptr_t pointer,
                     size_t size)
{
    pointer += FRAME_RECORD;
    return is_frame_of(frame, pointer) &&
           is_frame_of(runtime_word(host, pointer - WORD), pointer + size);
}

/* On aarch64, where a frame's record begins one word below its stack pointer. When Go before 1.21
 * moves a stack there, it leaves the frame pointers as they were, and loses one. So the walk goes
 * by the frames' sizes, which must add up to the stack's. If they do not, it keeps only the frames
 * that the pointers confirm. */
static enum ledger_chain_end walk_by_sizes(struct go *go, const struct runtime_host *host,
                                           const struct goroutine *goroutine,
                                           struct runtime_stack *stack)
{
    size_t size = goroutine->call_size, confirmed = 0;
    bool pointers_agree = true;
    const char *record;

    for (uintptr_t pointer = goroutine->pointer;
         (record = runtime_look(host, pointer - WORD, FRAME_RECORD)) != NULL;) {
        uintptr_t frame = RUNTIME_FIELD(uintptr_t, record, 0);
        uintptr_t address = RUNTIME_FIELD(uintptr_t, record, WORD);

        pointer += size;
        /* The outermost address is in goexit, which has neither a call nor a prologue. */
        size = pointer + FIRST_FRAME == goroutine->high ? FIRST_FRAME - UNUSED_TOP
                                                        : frame_size(go, host, address);
        if (address == 0 || size == 0 || pointer + size + UNUSED_TOP > goroutine->high ||
            is_fault(host, frame, pointer, size))
            break;
        if (!runtime_push(stack, (struct runtime_frame){.function = address}))
            return LEDGER_CHAIN_DEPTH;
        if (pointer + size + UNUSED_TOP == goroutine->high)
            return LEDGER_CHAIN_COMPLETE;
        if (pointers_agree)
            confirmed = stack->count;
        /* A callback's frame pointer leads to C's stack. Above its frame is the call that led
         * there. */
        if (runtime_word(host, pointer) == goroutine->switch_mark) {
            pointer += size;
            size = goroutine->call_size;
        } else if (!is_frame_of(frame, pointer)) {
            pointers_agree = false;
        }
    }
    stack->count = confirmed;
    return LEDGER_CHAIN_UNKNOWN_FRAME;
}

static enum ledger_chain_end walk_go(void *state, const struct runtime_host *host,
                                     struct runtime_thread thread, struct runtime_stack *stack)
{
    struct goroutine goroutine;
    enum ledger_chain_end end;

    if (!find_goroutine(state, host, thread.pointer, &goroutine))
        return LEDGER_NO_CHAIN;
    if (host->machine == EM_AARCH64)
        return walk_by_sizes(state, host, &goroutine, stack);
    /* A callback's frame pointer leads to C's stack. Above its frame is the call that led there. */
    for (uintptr_t bottom = goroutine.pointer;
         (end = walk_call(state, host, &goroutine, bottom, stack)) == LEDGER_NO_CHAIN;) {
        goroutine.pointer += CALLBACK_FRAME;
        if (goroutine.pointer + UNUSED_TOP == goroutine.high)
            return LEDGER_CHAIN_COMPLETE;
        if (goroutine.pointer >= goroutine.high ||
            runtime_word(host, goroutine.pointer - WORD) != goroutine.switch_mark)
            return LEDGER_CHAIN_UNKNOWN_FRAME;
    }
    return end;
}

static bool describe_go(void *state, const struct runtime_host *host,
                        const struct runtime_frame *frame, struct runtime_line *line)
{
    (void)state;
    (void)host;
    line->address = frame->function;
    return true;
}

const struct runtime go_runtime = {.language = LEDGER_GO,
                                   .marker = "_cgo_topofstack",
                                   .state_size = sizeof(struct go),
                                   .open = open_go,
                                   .walk = walk_go,
                                   .describe = describe_go};
