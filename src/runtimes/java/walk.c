#include "runtimes/java/walk.h"

#include "runtimes/java/methods.h"

/* What each step returns, unless the chain ends there. */
#define GO_ON LEDGER_NO_CHAIN

/* A frame's version is a compilation's id, which the JVM never gives out again. For an interpreted
 * frame it is 0 if the method is never unloaded, and else a hash of its names with this bit. */
#define HASHED ((uint64_t)1 << 63)

/* Slots that are the same on each processor, in words. */
enum {
    /* From the frame pointer of an interpreted frame. */
    INTERPRETED_END = 2,
    INTERPRETED_RETURN = 1,
    INTERPRETED_CALLER_FP = 0,
    INTERPRETED_CALLER_SP = -1, /* before any adapter made room for arguments */
    INTERPRETED_METHOD = -3,

    /* From the stack pointer of a frame, to what its callee saved. */
    SAVED_RETURN = -1,
    SAVED_FP = -2,
};

struct walk {
    const struct java_facts *facts;
    const struct runtime_host *host;
    const struct java_code *code;
    struct runtime_stack *stack;
    uintptr_t stack_end;
    uintptr_t sp, fp, pc; /* of the next frame */
};

static uintptr_t slot(uintptr_t base, int index)
{
    return base + (uintptr_t)(index * (intptr_t)sizeof base);
}

/* NULL unless it lies on the stack, in this frame or outside it. */
static const char *look_up_stack(const struct walk *walk, uintptr_t address, size_t size)
{
    return address >= walk->sp && address <= walk->stack_end - size && address % sizeof address == 0
               ? runtime_look(walk->host, address, size)
               : NULL;
}

/* An anchor says where the thread left Java code. It may leave the return address on the stack. */
static enum ledger_chain_end pass_anchor(struct walk *walk, const char *anchor)
{
    if (anchor == NULL)
        return LEDGER_CHAIN_UNKNOWN_FRAME;

    uintptr_t sp = RUNTIME_FIELD(uintptr_t, anchor, walk->facts->anchor.sp);

    if (sp == 0)
        return LEDGER_CHAIN_COMPLETE;
    if (sp <= walk->sp || sp >= walk->stack_end)
        return LEDGER_CHAIN_UNKNOWN_FRAME;
    walk->sp = sp;
    walk->fp = RUNTIME_FIELD(uintptr_t, anchor, walk->facts->anchor.fp);
    walk->pc = RUNTIME_FIELD(uintptr_t, anchor, walk->facts->anchor.pc);
    if (walk->pc == 0)
        walk->pc = runtime_word(walk->host, slot(sp, SAVED_RETURN));
    walk->pc &= walk->host->return_bits;
    return GO_ON;
}

/* The JVM called Java code here, and put the anchor that the thread had in a wrapper. */
static enum ledger_chain_end pass_entry(struct walk *walk)
{
    const char *wrapper =
        look_up_stack(walk, slot(walk->fp, walk->facts->machine.wrapper), sizeof(uintptr_t));

    if (wrapper == NULL)
        return LEDGER_CHAIN_UNKNOWN_FRAME;
    return pass_anchor(
        walk,
        look_up_stack(walk, RUNTIME_FIELD(uintptr_t, wrapper, 0) + walk->facts->anchor.in_wrapper,
                      walk->facts->anchor.size));
}

static enum ledger_chain_end keep(struct walk *walk, const struct java_method *method,
                                  const struct runtime_frame *frame)
{
    if (!method->is_native && frame->position >= method->code_size)
        return LEDGER_CHAIN_UNKNOWN_FRAME;
    return method->is_hidden || runtime_push(walk->stack, *frame) ? GO_ON : LEDGER_CHAIN_DEPTH;
}

static uintptr_t word_at(const char *view, int index)
{
    return RUNTIME_FIELD(uintptr_t, view, index * (intptr_t)sizeof(uintptr_t));
}

static bool is_interpreted(const struct walk *walk, uintptr_t pc)
{
    return pc >= walk->code->interpreter_start && pc < walk->code->interpreter_end;
}

static enum ledger_chain_end pass_interpreted(struct walk *walk)
{
    const struct java_machine *machine = &walk->facts->machine;
    const char *view = look_up_stack(walk, slot(walk->fp, machine->bytecode),
                                     slot(0, INTERPRETED_END - machine->bytecode));

    if (view == NULL)
        return LEDGER_CHAIN_UNKNOWN_FRAME;
    view += slot(0, -machine->bytecode);

    struct runtime_frame frame = {.function = word_at(view, INTERPRETED_METHOD)};
    uintptr_t sp = word_at(view, INTERPRETED_CALLER_SP);
    uintptr_t pc = word_at(view, INTERPRETED_RETURN) & walk->host->return_bits;
    struct java_method method;

    if (machine->frames_overlap && is_interpreted(walk, pc))
        sp = slot(walk->fp, INTERPRETED_END);
    if (sp <= walk->fp || sp >= walk->stack_end ||
        !java_method_read(walk->facts, walk->host, frame.function, &method))
        return LEDGER_CHAIN_UNKNOWN_FRAME;
    if (!method.is_native) {
        uintptr_t position = word_at(view, machine->bytecode) - method.code;

        frame.position = position > UINT32_MAX ? UINT32_MAX : (uint32_t)position;
    }
    if (!method.is_hidden &&
        (frame.function < walk->code->shared_start || frame.function >= walk->code->shared_end)) {
        frame.version = java_method_hash(walk->facts, walk->host, &method, frame.position) | HASHED;
        if (frame.version == HASHED)
            return LEDGER_CHAIN_UNKNOWN_FRAME;
    }
    walk->sp = sp;
    walk->fp = word_at(view, INTERPRETED_CALLER_FP);
    walk->pc = pc;
    return keep(walk, &method, &frame);
}

static enum ledger_chain_end keep_compiled(struct walk *walk, const struct java_blob *blob)
{
    const struct java_facts *facts = walk->facts;
    uintptr_t outermost = RUNTIME_FIELD(uintptr_t, blob->header, facts->compiled.method);
    uintptr_t moved = java_code_moved_pc(facts, blob, walk->pc, walk->sp);
    struct runtime_frame frame = {.function = outermost,
                                  .version =
                                      RUNTIME_FIELD(uint32_t, blob->header, facts->compiled.id)};
    struct java_method method;
    struct java_scopes scopes;
    enum ledger_chain_end end = GO_ON;

    if (!java_scopes_find(facts, walk->host, blob,
                          moved != 0 ? runtime_word(walk->host, moved) : walk->pc, &scopes)) {
        /* The wrapper of a native method has no scopes. */
        if (!java_method_read(facts, walk->host, outermost, &method) || !method.is_native)
            return LEDGER_CHAIN_UNKNOWN_FRAME;
        return java_method_enters_continuation(facts, walk->host, &method)
                   ? LEDGER_CHAIN_COMPLETE
                   : keep(walk, &method, &frame);
    }
    while (scopes.next != 0 && end == GO_ON) {
        if (!java_scopes_next(facts, walk->host, &scopes, &frame) ||
            (!frame.is_inlined && frame.function != outermost) ||
            !java_method_read(facts, walk->host, frame.function, &method))
            return LEDGER_CHAIN_UNKNOWN_FRAME;
        end = keep(walk, &method, &frame);
    }
    return end;
}

static enum ledger_chain_end pass_blob(struct walk *walk)
{
    struct java_blob blob;

    if (!java_code_find(walk->facts, walk->host, walk->code, walk->pc, &blob))
        return LEDGER_CHAIN_UNKNOWN_FRAME;

    uintptr_t sp = walk->sp + blob.frame_size;

    if (blob.kind == JAVA_BLOB_UPCALL)
        return pass_anchor(walk, look_up_stack(walk, sp, walk->facts->anchor.size));

    const char *saved = look_up_stack(walk, slot(sp, SAVED_FP), slot(0, -SAVED_FP));

    if (saved == NULL)
        return LEDGER_CHAIN_UNKNOWN_FRAME;

    enum ledger_chain_end end =
        blob.kind == JAVA_BLOB_COMPILED ? keep_compiled(walk, &blob) : GO_ON;

    walk->sp = sp;
    walk->fp = word_at(saved, 0);
    walk->pc = word_at(saved, SAVED_RETURN - SAVED_FP) & walk->host->return_bits;
    return end;
}

/* Each step raises the stack pointer, so the walk ends. */
enum ledger_chain_end java_walk(const struct java_facts *facts, const struct runtime_host *host,
                                const struct java_code *code, const char *thread,
                                struct runtime_stack *stack)
{
    uintptr_t stack_end = RUNTIME_FIELD(uintptr_t, thread, facts->thread.stack_base);
    struct walk walk = {
        facts,     host,
        code,      stack,
        stack_end, .sp = stack_end - RUNTIME_FIELD(size_t, thread, facts->thread.stack_size)};
    enum ledger_chain_end end = pass_anchor(&walk, thread + facts->thread.anchor);

    while (end == GO_ON) {
        if (walk.pc == code->call_stub_return)
            end = pass_entry(&walk);
        else if (is_interpreted(&walk, walk.pc))
            end = pass_interpreted(&walk);
        else
            end = pass_blob(&walk);
    }
    return end == LEDGER_CHAIN_COMPLETE && stack->count == 0 ? LEDGER_NO_CHAIN : end;
}
