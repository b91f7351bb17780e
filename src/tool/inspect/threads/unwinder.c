#include "inspect/threads/unwinder.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { WORD = sizeof(uint64_t), LARGEST_FRAME = 1 << 20 };

struct unwinder_place {
    UT_hash_handle hh;
    uint64_t key; /* the address, and in the lowest bit whether it is exact */
    uint32_t location;
    Dwarf_Frame *rules; /* NULL if there are none */
    bool is_generated, is_signal_return, is_fiber_start;
};

struct cursor {
    struct registers registers;
    bool exact; /* the instruction itself, not a return address */
    enum ledger_end end;
};

static bool has_code(struct unwinder *unwinder, uint64_t address, const char *code)
{
    char found[16];

    return peek_read(unwinder->peek, address, found, strlen(code)) &&
           memcmp(found, code, strlen(code)) == 0;
}

/* makecontext plants the first byte of glibc's __start_context as a return address. It begins
 * `mov %rbx,%rsp; mov (%rsp),%rdi`, perhaps after endbr64. */
static bool is_fiber_start(struct unwinder *unwinder, uint64_t address)
{
    if (has_code(unwinder, address, "\xf3\x0f\x1e\xfa"))
        address += 4;
    return has_code(unwinder, address, "\x48\x89\xdc\x48\x8b\x3c\x24");
}

/* That of `call *OPERAND`, from the two bytes after its opcode; 0 if they make it no call. */
static size_t indirect_call_length(uint8_t modrm, uint8_t sib)
{
    static const size_t displacements[] = {0, 1, 4, 0};
    unsigned mode = modrm >> 6;
    bool has_sib = mode != 3 && (modrm & 7) == 4;
    bool has_no_base = mode == 0 && ((has_sib ? sib : modrm) & 7) == 5;

    if ((modrm >> 3 & 7) != 2)
        return 0;
    return (has_sib ? 3 : 2) + (has_no_base ? 4 : displacements[mode]);
}

static bool follows_call(struct unwinder *unwinder, uint64_t address)
{
    enum { LONGEST = 7, DIRECT = 0xe8, DIRECT_LENGTH = 5, INDIRECT = 0xff };
    uint8_t code[LONGEST + 1] = {0};

    if (!peek_read(unwinder->peek, address - LONGEST, code, LONGEST))
        return false;
    for (size_t i = 0; i + 2 <= LONGEST; i++) {
        if (code[i] == INDIRECT && i + indirect_call_length(code[i + 1], code[i + 2]) == LONGEST)
            return true;
    }
    return code[LONGEST - DIRECT_LENGTH] == DIRECT;
}

static bool is_executable(const struct unwinder *unwinder, uint64_t address)
{
    const struct maps_entry *entry = maps_find(unwinder->peek->maps, address);

    return entry != NULL && entry->executable;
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
        place->rules = elf_images_rules_at(image, address);
        place->is_fiber_start = is_fiber_start(unwinder, pc);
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
        place = memory_allocate(1, sizeof *place);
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
           follows_call(unwinder, address);
}

/* Returns through the word at `slot`, if that is plausible. */
static bool return_through(struct unwinder *unwinder, struct registers *registers, uint64_t slot)
{
    uint64_t address;

    if (!peek_word(unwinder->peek, slot, &address) || !is_return_address(unwinder, address))
        return false;
    registers_set(registers, REGISTERS_PC, address);
    registers_set(registers, REGISTERS_STACK, slot + WORD);
    return true;
}

static bool follow_frame_pointer(struct unwinder *unwinder, struct registers *registers)
{
    uint64_t frame = registers->values[REGISTERS_FRAME], saved;

    if (!registers_has(registers, REGISTERS_FRAME) ||
        frame - registers->values[REGISTERS_STACK] > LARGEST_FRAME ||
        !peek_word(unwinder->peek, frame, &saved))
        return false;
    registers->known = 0;
    registers_set(registers, REGISTERS_FRAME, saved);
    return return_through(unwinder, registers, frame + WORD);
}

/* glibc's clone has no rules around its system call, since two threads return from it. */
static bool is_in_clone(struct unwinder *unwinder, const struct cursor *cursor)
{
    uint64_t pc = cursor->registers.values[REGISTERS_PC];

    return cursor->exact && has_code(unwinder, pc - 2, "\x0f\x05\x48\x85\xc0");
}

static bool step_without_rules(struct unwinder *unwinder, struct cursor *cursor,
                               const struct unwinder_place *place)
{
    struct registers *registers = &cursor->registers;
    uint64_t top = registers->values[REGISTERS_STACK];

    cursor->end = place->is_generated ? LEDGER_END_NO_MODULE : LEDGER_END_NO_UNWIND_DATA;
    /* A call through a bad pointer, as a handler of SIGSEGV finds it. */
    if (cursor->exact && !is_executable(unwinder, registers->values[REGISTERS_PC]))
        return return_through(unwinder, registers, top);
    if (!place->is_generated && is_in_clone(unwinder, cursor)) {
        if (registers->values[REGISTERS_RESULT] != 0)
            return return_through(unwinder, registers, top);
        cursor->end = LEDGER_END_COMPLETE;
        return false;
    }
    return follow_frame_pointer(unwinder, registers);
}

static bool step(struct unwinder *unwinder, struct cursor *cursor,
                 const struct unwinder_place *place)
{
    struct registers *registers = &cursor->registers;
    uint64_t stack_pointer = registers->values[REGISTERS_STACK];

    cursor->end = LEDGER_END_COMPLETE;
    if (place->is_fiber_start)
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
    uint64_t top;
    /* A fiber that has yet to run stands at the first instruction of its function. */
    bool is_new = !follows_call(unwinder, registers.values[REGISTERS_PC]) ||
                  (peek_word(unwinder->peek, registers.values[REGISTERS_STACK], &top) &&
                   is_executable(unwinder, top) && is_fiber_start(unwinder, top));

    walk(unwinder, (struct cursor){registers, .exact = is_new}, task);
}

void unwinder_close(struct unwinder *unwinder)
{
    struct unwinder_place *place = unwinder->places;

    HASH_CLEAR(hh, unwinder->places);
    while (place != NULL) {
        struct unwinder_place *next = place->hh.next;

        free(place->rules);
        free(place);
        place = next;
    }
}
