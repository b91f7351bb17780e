#include "unwind/walk.h"

#include "unwind/follow.h"
#include "unwind/trace.h"

enum {
    WORD = sizeof(uintptr_t),
    /* A frame takes two words at most, apart from these, which cross frames of over 256 KiB. */
    MAX_ADVANCES = WALK_MAX_WORDS - 2 * LEDGER_MAX_DEPTH - 8,
};

struct writer {
    struct walk *walk;
    uint64_t *next;
    uintptr_t base;       /* as it will be when the steps so far have run */
    uintptr_t frame_slot; /* how the next frame is found, as the low bits of its word */
    unsigned advances;
    object_id last_object;
    bool shows_base;
    bool has_base; /* a STEPS_THREAD_START has been written */
};

static void demote(struct writer *writer, enum steps_kind kind)
{
    if (writer->walk->kind < kind)
        writer->walk->kind = kind;
}

static void add_object(struct writer *writer, object_id id)
{
    struct walk *walk = writer->walk;

    writer->last_object = id;
    for (size_t i = 0; i < walk->object_count; i++) {
        if (walk->objects[i] == id)
            return;
    }
    if (id != 0)
        walk->objects[walk->object_count++] = id;
}

/* Aims the next word at a return address in `place`. */
static inline void aim(struct writer *writer, uintptr_t place)
{
    while (unlikely((place - writer->base) / WORD > STEPS_MAX_SLOT)) {
        if (writer->walk->kind == STEPS_USELESS || writer->advances++ == MAX_ADVANCES) {
            demote(writer, STEPS_USELESS);
            writer->base = place;
            break;
        }
        demote(writer, STEPS_GUARDED);
        *writer->next++ = steps_word(STEPS_NO_CHECK, STEPS_MAX_SLOT);
        writer->base += (uintptr_t)STEPS_MAX_SLOT * WORD;
    }
    writer->frame_slot = (place - writer->base) / WORD;
}

/* Writes down a step by a rule that is not plain. `frame_place` is that of the frame just left. */
static void aim_by_rule(struct writer *writer, union rule rule, uintptr_t frame_place,
                        const struct cursor *cursor)
{
    uintptr_t place = cursor->stack_pointer - (uintptr_t)CPU_RETURN_SLOT * WORD;
    uintptr_t slot = (frame_place - writer->base) / WORD;
    bool from_frame = rule.base_register == CPU_FRAME_REGISTER;

    if (frame_place == CURSOR_AT_START)
        slot = STEPS_SLOT_AT_START;
    else if (slot > STEPS_MAX_SLOT && from_frame)
        demote(writer, STEPS_USELESS);
    /* The frame register's place must stay a fixed distance from the base. */
    if (rule.kind != RULE_DIRECT || rule.saved_frame_register >= RULE_BELOW_FRAME_REGISTER ||
        (from_frame ? rule.saved_frame_register == RULE_UNCHANGED || rule.offset_words < 2
                    : rule.base_register != CPU_STACK_REGISTER))
        demote(writer, STEPS_USELESS);

    if (writer->walk->kind == STEPS_USELESS) {
        writer->base = place;
    } else if (from_frame) {
        demote(writer, STEPS_GUARDED);
        writer->base = cursor->stack_pointer - (uintptr_t)rule.offset_words * WORD;
        if (place == writer->base + WORD) {
            writer->frame_slot = STEPS_FOLLOW | slot;
            return;
        }
        *writer->next++ = steps_word(STEPS_NO_CHECK, STEPS_FOLLOW | slot);
    }
    aim(writer, place);
}

static void hide_frame(struct writer *writer, uintptr_t address)
{
    bool is_base = address == load_relaxed(&steps_thread_start) &&
                   writer->walk->kind != STEPS_USELESS && !writer->has_base;

    demote(writer, is_base ? STEPS_GUARDED : STEPS_USELESS);
    if (is_base)
        *writer->next++ = steps_word(STEPS_THREAD_START, writer->frame_slot);
    writer->has_base |= is_base;
}

/* False if the frame is the tracker's own. */
static inline bool add_frame(struct writer *writer, const struct cursor *cursor, union rule rule)
{
    if (unlikely(rule.object != writer->last_object)) {
        if (rule.object != 0 && objects[rule.object]->is_tracker &&
            !(writer->shows_base && cursor->pc == load_relaxed(&steps_thread_start))) {
            hide_frame(writer, cursor->pc);
            return false;
        }
        add_object(writer, rule.object);
    }
    if (unlikely(cursor->context != NULL || rule.kind == RULE_SIGNAL ||
                 rule.kind == RULE_FIBER_START)) {
        /* The marker doubles as a step that does nothing. */
        demote(writer, rule.kind == RULE_FIBER_START ? STEPS_GUARDED : STEPS_USELESS);
        *writer->next++ = steps_word(LEDGER_NEXT_IS_EXACT, 0);
    }
    if (unlikely(!rule.noted)) {
        writer->walk->all_noted &= rule.object == 0;
        writer->walk->has_generated |= rule.object == 0;
    }
    *writer->next++ = steps_word(cursor->pc, writer->frame_slot);
    return true;
}

static bool decides_category(union rule rule)
{
    return rule.object != 0 && !objects[rule.object]->is_runtime;
}

static enum ledger_end write_frames(struct writer *writer, struct cursor *cursor,
                                    struct walk_extent extent)
{
    /* Bounded, since a signal frame may lead anywhere and hidden frames use no depth. */
    for (unsigned frames = 0; frames < 2 * LEDGER_MAX_DEPTH; frames++) {
        if (unlikely(!cursor_is_address(cursor->pc))) {
            /* Some runtimes end a stack with a zero. No step can say "anything else". */
            demote(writer, cursor->pc == 0 ? STEPS_GUARDED : STEPS_USELESS);
            *writer->next++ = steps_word(0, writer->frame_slot);
            return cursor->pc == 0 ? LEDGER_END_COMPLETE : LEDGER_END_BAD_STACK;
        }

        union rule rule = rules_for(cursor_address(cursor));
        uintptr_t frame_place = cursor->frame_place;
        enum ledger_end end = LEDGER_END_DEPTH;

        if (add_frame(writer, cursor, rule) &&
            (--extent.depth == 0 || (extent.ends_at_category && decides_category(rule))))
            return cursor_end(rule);
        if (unlikely(rule.kind == RULE_NO_DATA))
            rule = follow_frame_pointer(cursor, rule);
        if (unlikely(!cursor_step(cursor, rule, &end))) {
            if (end != cursor_end(rule))
                demote(writer, STEPS_USELESS);
            return end;
        }
        if (likely(cursor_is_plain(rule)))
            aim(writer, cursor->stack_pointer - (uintptr_t)CPU_RETURN_SLOT * WORD);
        else
            aim_by_rule(writer, rule, frame_place, cursor);
    }
    demote(writer, STEPS_USELESS);
    return LEDGER_END_BAD_STACK;
}

static struct writer start_writing(struct walk *walk, enum steps_kind kind)
{
    walk->kind = kind;
    walk->all_noted = true;
    walk->has_generated = false;
    walk->object_count = 0;
    return (struct writer){.walk = walk, .next = walk->words};
}

static void finish_writing(struct writer *writer)
{
    *writer->next++ = steps_word(STEPS_DONE, 0);
    writer->walk->word_count = (uint16_t)(writer->next - writer->walk->words);
}

/* The checks before the guard run at full speed. glibc's start_thread has a frame pointer, so every
 * short stack of a thread needs one, though only for its last frame. */
static void insert_guard(struct writer *writer, bool ended_soundly)
{
    uint64_t *word = writer->walk->words;

    while (ended_soundly && word < writer->next && !(*word & STEPS_FOLLOW) &&
           steps_address(*word) >= LEDGER_FIRST_ADDRESS)
        word++;
    for (uint64_t *moved = writer->next++; moved > word; moved--)
        moved[0] = moved[-1];
    *word = steps_word(STEPS_GUARD, 0);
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
    struct writer writer = start_writing(walk, extent.skip == 0 ? STEPS_PLAIN : STEPS_USELESS);

    writer.base = (uintptr_t)caller.return_slot;
    writer.shows_base = extent.shows_base;
    if (unlikely(extent.skip != 0))
        skip_frames(&cursor, extent.skip);
    walk->end = write_frames(&writer, &cursor, extent);

    /* Otherwise a read may have been past the top of a fiber's stack, and found junk. */
    bool ended_soundly = walk->end == LEDGER_END_COMPLETE || walk->end == LEDGER_END_DEPTH;

    if (!ended_soundly)
        demote(&writer, STEPS_GUARDED);
    if (walk->kind == STEPS_GUARDED)
        insert_guard(&writer, ended_soundly);
    finish_writing(&writer);
}

void walk_addresses(struct walk *walk, void *const *addresses, size_t count, bool interrupted)
{
    static const ucontext_t some_context;
    struct writer writer = start_writing(walk, STEPS_USELESS);

    writer.shows_base = true;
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
    finish_writing(&writer);
}

void walk_keep_frames_only(struct walk *walk)
{
    struct writer writer = {.walk = walk, .next = walk->words};

    walk->kind = STEPS_USELESS;
    for (size_t i = 0; i < walk->word_count; i++) {
        uintptr_t address = steps_address(walk->words[i]);

        if (address >= LEDGER_FIRST_ADDRESS || address == LEDGER_NEXT_IS_EXACT)
            *writer.next++ = steps_word(address, 0);
    }
    finish_writing(&writer);
}
