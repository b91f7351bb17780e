#include "inspect/leaks/exit_frames.h"

#include "base/array.h"
#include "format/runtime.h"
#include "inspect/elf_images.h"
#include "inspect/registers.h"
#include "symbols/locate.h"
#include "symbols/symbol_table.h"

#include <string.h>

enum { MAX_FRAMES = 32 };

struct climb {
    struct scan_state *state;
    struct elf_images images;
    struct spans ways_out; /* code whose frames are dead */
    struct peek peek;
};

static bool is_tracker(const struct scan_state *state, uint64_t address)
{
    return address >= state->tracker.layout.library_start &&
           address < state->tracker.layout.library_end;
}

/* Opening a program's every library would take long. */
static void open_images(struct climb *climb)
{
    struct scan_state *state = climb->state;
    struct maps few = {0};
    size_t capacity = 0;

    for (size_t i = 0; i < state->maps.count; i++) {
        const struct maps_entry *entry = &state->maps.entries[i];

        if (is_tracker(state, entry->start) || runtime_is_named(basename(entry->name), "libc"))
            ARRAY_APPEND(few.entries, few.count, capacity, *entry);
    }
    elf_images_update(&climb->images, &state->remote, &few, state->profile);
    free(few.entries);
}

/* Each of these reaches the program's code, or ours, through one function that has no name. */
static void find_ways_out(struct climb *climb, const struct elf_image *libc)
{
    struct symbol_table table = {0};
    struct elf_file file = {0};

    if (locate_module(&climb->state->profile->modules[libc->module], &file) != 0)
        return;
    symbol_table_add_section(&table, &file, SHT_DYNSYM);
    for (size_t i = 0; i < table.functions.count; i++) {
        const struct range *function = &table.functions.items[i];

        if (strcmp(function->value, "exit") == 0 || strcmp(function->value, "quick_exit") == 0 ||
            strcmp(function->value, "__libc_start_main") == 0)
            spans_add(&climb->ways_out, libc->bias + function->start, libc->bias + function->end);
    }
    ranges_free(&table.functions);
    elf_file_close(&file);
}

/* Code that a signal interrupted may keep a pointer in any register, or below its stack pointer. */
static bool step(struct climb *climb, const struct elf_image *image, uint64_t address,
                 struct registers *registers)
{
    Dwarf_Frame *rules = elf_images_rules_at(image, address);
    bool is_signal = true;
    enum ledger_end end;

    /* On a busy machine, the thread may not have run since it started the scan. */
    if (rules == NULL && address == registers->values[REGISTERS_PC] &&
        arch_is_in_clone(&climb->peek, address, false))
        return arch_return_at_once(&climb->peek, registers);
    if (rules != NULL)
        dwarf_frame_info(rules, NULL, NULL, &is_signal);

    bool has_caller = !is_signal && registers_unwind(registers, rules, &climb->peek, &end);

    free(rules);
    return has_caller && (registers->known & arch.callee_saved) == arch.callee_saved;
}

/* Other functions of libc, such as argp_parse, may hold blocks when they call exit. */
static struct registers find_live_frame(struct climb *climb, struct registers registers)
{
    struct registers live = registers;

    for (int depth = 0, unknown = 0; depth < MAX_FRAMES && unknown < 2; depth++) {
        uint64_t address = registers.values[REGISTERS_PC] - (depth > 0);
        const struct elf_image *image = elf_images_find(&climb->images, address);

        if (image == NULL || !step(climb, image, address, &registers))
            break;
        unknown = spans_contain(&climb->ways_out, address) ? 0 : unknown + 1;
        if (unknown == 0)
            live = registers;
    }
    return live;
}

void exit_frames_leave(struct scan_state *state, const struct stop_thread *thread)
{
    struct climb climb = {.state = state};
    struct registers registers;

    if (!arch_registers_of(&thread->registers, &registers))
        return;
    open_images(&climb);
    for (size_t i = 0; i < climb.images.count; i++) {
        const struct elf_image *image = &climb.images.items[i];

        if (is_tracker(state, image->start))
            spans_add(&climb.ways_out, image->start, image->end);
        else
            find_ways_out(&climb, image);
    }
    spans_tidy(&climb.ways_out);
    peek_open(&climb.peek, &state->remote, &state->maps);
    registers = find_live_frame(&climb, registers);
    peek_close(&climb.peek);
    elf_images_free(&climb.images);
    spans_free(&climb.ways_out);
    if (registers.values[REGISTERS_STACK] <= state->exiting.stack_pointer)
        return;
    state->exiting.stack_pointer = registers.values[REGISTERS_STACK];
    state->exit_registers = registers;
}
