#include "unwind/walk.h"

#include "unwind/follow.h"
#include "unwind/trace.h"

enum { WORD = sizeof(uintptr_t) };

struct writer {
    struct walk *walk;
    struct step *next;
    uintptr_t base;       /* as it will be when the steps so far have run */
    uintptr_t frame_slot; /* how the next frame is found, as the slot of its step */
    bool shows_base;
    enum { WRITING, FINISHED /* at the base of a thread */, GIVEN_UP } steps;
};

static void give_up_steps(struct writer *writer)
{
    if (writer->steps == WRITING)
        writer->steps = GIVEN_UP;
}

static inline void add_step(struct writer *writer, uintptr_t address, uintptr_t slot)
{
    if (writer->steps == WRITING)
        *writer->next++ = (struct step){(uint32_t)slot, address};
}

/* Aims the next step at a return address in `place`. */
static inline void aim(struct writer *writer, uintptr_t place)
{
    writer->frame_slot = (place - writer->base) / WORD;
    if (unlikely(writer->frame_slot > STEPS_MAX_SLOT))
        give_up_steps(writer);
}

/* Writes down a step by a rule that is not plain. `frame_place` is that of the frame just left. */
static void aim_by_rule(struct writer *writer, union rule rule, uintptr_t frame_place,
                        const struct cursor *cursor)
{
    uintptr_t place = rule_return_place(rule, cursor->stack_pointer);
    uintptr_t slot = (frame_place - writer->base) / WORD;
    bool from_frame = rule.base_register == CPU_FRAME_REGISTER;

    if (frame_place == CURSOR_AT_START)
        slot = STEPS_SLOT_AT_START;
    else if (slot > STEPS_MAX_SLOT && from_frame)
        give_up_steps(writer);
    /* The frame register's place must stay a fixed distance from the base. */
    if (rule.kind != RULE_DIRECT || rule.saved_frame_register >= RULE_BELOW_FRAME_REGISTER ||
        (from_frame ? rule.saved_frame_register == RULE_UNCHANGED || rule.offset_words < 2
                    : rule.base_register != CPU_STACK_REGISTER))
        give_up_steps(writer);

    if (from_frame) {
        writer->base = cursor->stack_pointer - (uintptr_t)rule.offset_words * WORD;
        if (place == writer->base + WORD) {
            writer->frame_slot = STEPS_FOLLOW | slot;
            return;
        }
        add_step(writer, STEPS_NO_CHECK, STEPS_FOLLOW | slot);
    }
    aim(writer, place);
}

/* False if the frame is the tracker's own. */
static inline bool add_frame(struct writer *writer, const struct cursor *cursor, union rule rule)
{
    struct walk *walk = writer->walk;
    bool is_interrupted = cursor->context != NULL || rule.kind == RULE_SIGNAL;

    if (unlikely(is_interrupted))
        give_up_steps(writer);
    add_step(writer, cursor->pc, writer->frame_slot);
    if (unlikely(rule.object != 0 && objects[rule.object]->is_tracker)) {
        bool is_base = cursor->pc == load_relaxed(&steps_thread_start);

        if (writer->steps == WRITING)
            writer->steps = is_base ? FINISHED : GIVEN_UP;
        if (!is_base || !writer->shows_base)
            return false;
    }
    walk->is_exact[walk->frame_count] = is_interrupted || rule.kind == RULE_FIBER_START;
    walk->frames[walk->frame_count++] =
        (struct walk_frame){cursor->pc % (UINT64_C(1) << CPU_ADDRESS_BITS), rule.object};
    return true;
}

static enum ledger_end write_frames(struct writer *writer, struct cursor *cursor,
                                    struct walk_extent extent)
{
    /* Bounded, since a signal frame may lead anywhere and hidden frames use no depth. */
    for (unsigned frames = 0; frames < 2 * LEDGER_MAX_DEPTH; frames++) {
        if (unlikely(!cursor_is_address(cursor->pc))) {
            /* Some runtimes end a stack with a zero. No step can say "anything else". */
            if (cursor->pc != 0)
                give_up_steps(writer);
            add_step(writer, 0, writer->frame_slot);
            return cursor->pc == 0 ? LEDGER_END_COMPLETE : LEDGER_END_BAD_STACK;
        }

        union rule rule = rules_for(cursor_address(cursor));
        uintptr_t frame_place = cursor->frame_place;
        enum ledger_end end = LEDGER_END_DEPTH;

        if (add_frame(writer, cursor, rule) && (--extent.depth == 0 || walk_ends_at(extent, rule)))
            return cursor_end(rule);
        if (unlikely(follow_is_needed(cursor, rule)))
            rule = follow_frame_pointer(cursor, rule);
        if (unlikely(!cursor_step(cursor, rule, &end))) {
            if (end != cursor_end(rule))
                give_up_steps(writer);
            return end;
        }
        if (likely(rule_is_plain(rule)))
            aim(writer, rule_return_place(rule, cursor->stack_pointer));
        else
            aim_by_rule(writer, rule, frame_place, cursor);
    }
    give_up_steps(writer);
    return LEDGER_END_BAD_STACK;
}

/* Before the first step that is no plain check. If the stack did not end soundly, a read may have
 * been past the top of a fiber's stack, and found junk; then all steps are guarded. */
static void insert_guard(struct writer *writer)
{
    enum ledger_end end = writer->walk->end;
    struct step *step = writer->walk->steps;

    while ((end == LEDGER_END_COMPLETE || end == LEDGER_END_DEPTH) && step < writer->next &&
           !(step->slot & STEPS_FOLLOW) && step->address >= LEDGER_FIRST_ADDRESS)
        step++;
    if (step == writer->next)
        return;
    for (struct step *moved = writer->next++; moved > step; moved--)
        moved[0] = moved[-1];
    *step =
        (struct step){0, STEPS_GUARD + STEPS_GUARD_UNIT * (uintptr_t)(step - writer->walk->steps)};
}

/* If the stack ends first, leaves a cursor with no frame. */
static NOINLINE void skip_frames(struct cursor *cursor, size_t count)
{
    struct trace trace = trace_from(*cursor, count, 1);
    void *first;
    bool found = trace_next(&trace, &first, 1) == 1;

    *cursor = trace.cursor;
    if (!found)
        cursor->pc = 0;
}

void walk_stack(struct walk *walk, struct cpu_caller caller, struct bounds_stack *stack,
                struct walk_extent extent)
{
    struct cursor cursor = cursor_from_caller(caller, stack);
    struct writer writer = {walk, walk->steps, (uintptr_t)cpu_caller_base(caller),
                            .shows_base = extent.shows_base};

    walk->frame_count = walk->step_count = 0;
    if (unlikely(extent.skip != 0)) {
        give_up_steps(&writer);
        skip_frames(&cursor, extent.skip);
    }
    walk->end = write_frames(&writer, &cursor, extent);
    if (writer.steps == GIVEN_UP)
        return;
    insert_guard(&writer);
    *writer.next++ = (struct step){0, STEPS_DONE};
    walk->step_count = (uint16_t)(writer.next - walk->steps);
}

void walk_addresses(struct walk *walk, void *const *addresses, size_t count, bool interrupted)
{
    static const ucontext_t some_context;
    struct writer writer = {walk, .shows_base = true, .steps = GIVEN_UP};

    walk->frame_count = walk->step_count = 0;
    walk->end = LEDGER_END_BAD_STACK;
    for (size_t i = 0; i < count && i < LEDGER_MAX_DEPTH; i++) {
        struct cursor cursor = {.pc = (uintptr_t)addresses[i],
                                .context = interrupted ? &some_context : NULL};

        if (!cursor_is_address(cursor.pc))
            break;

        union rule rule = rules_for(cursor_address(&cursor));

        add_frame(&writer, &cursor, rule);
        interrupted = rule.kind == RULE_SIGNAL;
        if ((walk->end = cursor_end(rule)) == LEDGER_END_NO_ROOM)
            break;
    }
}
