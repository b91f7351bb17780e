#include "inspect/threads/unwinder.h"

#include "base/memory.h"
#include "format/program.h"

#include <stdlib.h>

enum { LARGEST_FRAME = 1 << 20 };

struct unwinder_place {
    UT_hash_handle hh;
    uint64_t key; /* the address, and in the lowest bit whether it is exact */
    uint32_t location;
    Dwarf_Frame *rules; /* NULL if there are none */
    bool is_generated, is_signal_return, is_fiber_start;
    bool is_bare_entry; /* the program's, to which some older builds of glibc gave no rules */
};

struct cursor {
    struct registers registers;
    bool exact; /* the instruction itself, not a return address */
    enum ledger_end end;
};

static bool is_executable(const struct unwinder *unwinder, uint64_t address)
{
    const struct maps_entry *entry = maps_find(unwinder->peek->maps, address);

    return entry != NULL && entry->executable;
}

/* Go's unwind rules do not tell that asmcgocall has moved the stack pointer, so they would take a
 * stale word for its return address. */
static bool is_go_switch(const struct unwinder *unwinder, const struct elf_image *image,
                         uint64_t return_address)
{
    return unwinder->profile->modules[image->module].flags &
               profile_runtime_flag(LEDGER_GO, LEDGER_RUNTIME_READ) &&
           arch_is_go_switch(unwinder->peek, return_address);
}

static void learn(struct unwinder *unwinder, struct unwinder_place *place, uint64_t pc, bool exact)
{
    /* glibc's trampoline has no size, and so no name. These are gdb's words. */
    static const struct profile_frame signal_frame = {.function = "<signal handler called>"};
    uint64_t address = exact ? pc : pc - 1;
    const struct elf_image *image = elf_images_find(unwinder->images, address);
    struct profile_location location = {PROFILE_NONE, exact, pc, .address = pc};

    place->is_generated = image == NULL;
    if (image != NULL) {
        place->is_signal_return = arch_is_bare_signal_return(unwinder->peek, pc);
        if (!place->is_signal_return && (exact || !is_go_switch(unwinder, image, pc)))
            place->rules = elf_images_rules_at(image, address);
        place->is_bare_entry = place->rules == NULL && address - image->entry < PROGRAM_ENTRY_SIZE;
        place->is_fiber_start = arch_is_fiber_start(unwinder->peek, pc);
        if (place->rules != NULL)
            dwarf_frame_info(place->rules, NULL, NULL, &place->is_signal_return);
        location.module = image->module;
        location.offset -= image->bias;
        location.exact |= place->is_fiber_start || place->is_signal_return;
    }
    if (place->is_signal_return) {
        location.frames = &signal_frame;
        location.frame_count = 1;
    }
    place->location = profile_add_location(unwinder->profile, &location);
}

static const struct unwinder_place *place_at(struct unwinder *unwinder, uint64_t pc, bool exact)
{
    uint64_t key = pc << 1 | exact;
    struct unwinder_place *place;

    HASH_FIND(hh, unwinder->places, &key, sizeof key, place);
    if (place == NULL) {
        place = arena_allocate(&unwinder->arena, sizeof *place);
        place->key = key;
        learn(unwinder, place, pc, exact);
        HASH_ADD(hh, unwinder->places, key, sizeof key, place);
    }
    return place;
}

/* An interpreter in generated code pushes return addresses without a call. */
static bool is_return_address(struct unwinder *unwinder, uint64_t address)
{
    if (!is_executable(unwinder, address))
        return false;

    const struct unwinder_place *place = place_at(unwinder, address, false);

    return place->is_generated || place->is_signal_return || place->is_fiber_start ||
           arch_follows_call(unwinder->peek, address);
}

/* A function that has called another has a link register that points into itself, and one that has
 * made a frame has saved it there. If neither is so, the frame pointer is still the caller's. */
static bool is_leaf(struct unwinder *unwinder, const struct registers *registers)
{
    uint64_t link = arch_plain_return(registers->values[REGISTERS_LINK]);
    struct registers caller = *registers;

    if (!registers_has(registers, REGISTERS_LINK) || !is_return_address(unwinder, link))
        return false;

    const struct unwinder_place *place = place_at(unwinder, link, false);

    return (place->rules != NULL || place->is_signal_return || place->is_fiber_start) &&
           !(arch_return_from_frame(unwinder->peek, &caller) &&
             caller.values[REGISTERS_PC] == link);
}

static bool is_in_clone(const struct unwinder *unwinder, const struct cursor *cursor,
                        const struct unwinder_place *place)
{
    return cursor->exact && !place->is_generated &&
           arch_is_in_clone(unwinder->peek, cursor->registers.values[REGISTERS_PC],
                            place->rules != NULL);
}

static bool step_without_rules(struct unwinder *unwinder, struct cursor *cursor,
                               const struct unwinder_place *place)
{
    struct registers *registers = &cursor->registers;
    const uint64_t *values = registers->values;
    /* The first is a call through a bad pointer, as a handler of SIGSEGV finds it. */
    bool has_no_frame = (cursor->exact && !is_executable(unwinder, values[REGISTERS_PC])) ||
                        is_in_clone(unwinder, cursor, place);

    cursor->end = place->is_generated ? LEDGER_END_NO_MODULE : LEDGER_END_NO_UNWIND_DATA;
    if (place->is_signal_return)
        return arch_return_from_signal(unwinder->peek, registers);
    if (!has_no_frame && cursor->exact && is_leaf(unwinder, registers))
        has_no_frame = registers->is_stack_guessed = true;

    bool has_returned =
        has_no_frame ? arch_return_at_once(unwinder->peek, registers)
                     : registers_has(registers, REGISTERS_FRAME) &&
                           values[REGISTERS_FRAME] - values[REGISTERS_STACK] <= LARGEST_FRAME &&
                           arch_return_from_frame(unwinder->peek, registers);

    return has_returned && is_return_address(unwinder, values[REGISTERS_PC]);
}

static bool step(struct unwinder *unwinder, struct cursor *cursor,
                 const struct unwinder_place *place)
{
    struct registers *registers = &cursor->registers;
    uint64_t stack_pointer = registers->values[REGISTERS_STACK];

    cursor->end = LEDGER_END_COMPLETE;
    if (place->is_fiber_start || place->is_bare_entry ||
        (is_in_clone(unwinder, cursor, place) && registers->values[REGISTERS_RESULT] == 0))
        return false;
    if (place->rules != NULL
            ? !registers_unwind(registers, place->rules, unwinder->peek, &cursor->end)
            : !step_without_rules(unwinder, cursor, place))
        return false;

    uint64_t pc = registers->values[REGISTERS_PC];
    /* Only a signal, or a switch of context caught in the act, leads to another stack. */
    bool goes_up = cursor->exact || registers->values[REGISTERS_STACK] > stack_pointer;

    cursor->exact = place->is_signal_return;
    /* Some runtimes end a stack with a zero. */
    cursor->end = pc == 0 ? LEDGER_END_COMPLETE : LEDGER_END_BAD_STACK;
    return cursor->exact || (goes_up && is_executable(unwinder, pc - 1));
}

static struct stack_pointers walk(struct unwinder *unwinder, struct cursor cursor,
                                  struct thread_dump_task *task)
{
    uint32_t locations[THREAD_DUMP_MAX_DEPTH], count = 0;
    struct stack_pointers pointers = {0};
    const struct unwinder_place *place;

    do {
        if (count == THREAD_DUMP_MAX_DEPTH) {
            cursor.end = LEDGER_END_DEPTH;
            break;
        }
        if (cursor.exact && pointers.count < UNWINDER_MAX_INTERRUPTIONS)
            pointers.values[pointers.count++] = cursor.registers.values[REGISTERS_STACK];
        place = place_at(unwinder, cursor.registers.values[REGISTERS_PC], cursor.exact);
        locations[count++] = place->location;
    } while (step(unwinder, &cursor, place));
    task->locations = arena_copy(&unwinder->profile->arena, locations, count * sizeof *locations);
    task->location_count = count;
    task->end = cursor.end;
    return pointers;
}

struct stack_pointers unwinder_walk_thread(struct unwinder *unwinder, struct registers registers,
                                           struct thread_dump_task *task)
{
    return walk(unwinder, (struct cursor){registers, .exact = true}, task);
}

void unwinder_walk_fiber(struct unwinder *unwinder, struct registers registers,
                         struct thread_dump_task *task)
{
    struct registers caller = registers;
    /* A fiber that has yet to run stands at the first instruction of its function. */
    bool is_new = !arch_follows_call(unwinder->peek, registers.values[REGISTERS_PC]) ||
                  (arch_return_at_once(unwinder->peek, &caller) &&
                   is_executable(unwinder, caller.values[REGISTERS_PC]) &&
                   arch_is_fiber_start(unwinder->peek, caller.values[REGISTERS_PC]));

    walk(unwinder, (struct cursor){registers, .exact = is_new}, task);
}

void unwinder_close(struct unwinder *unwinder)
{
    for (struct unwinder_place *place = unwinder->places; place != NULL; place = place->hh.next)
        free(place->rules);
    HASH_CLEAR(hh, unwinder->places);
    arena_free(&unwinder->arena);
}
