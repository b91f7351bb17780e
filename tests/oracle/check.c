/* Linked into the checking build of the library: compares the stack of every allocation, predicted
 * or walked, with libgcc's. The first difference ends the process. */
#include "preload/next.h"
#include "track/track.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

struct comparison {
    const uint64_t *word, *end;
    uintptr_t first_stack_pointer;
    uint32_t matched;
    uintptr_t extra; /* the first frame of libgcc's that the site does not have */
};

static _Atomic uint64_t checked;

static uintptr_t next_frame(struct comparison *comparison)
{
    while (comparison->word < comparison->end) {
        uintptr_t address = steps_address(*comparison->word++);

        if (address >= LEDGER_FIRST_ADDRESS)
            return address;
    }
    return 0;
}

static _Noreturn void differ(const char *what, uint32_t frame, uintptr_t ours, uintptr_t theirs)
{
    char text[200];
    int size = snprintf(text, sizeof text, "oracle: %s at frame %u: ours %#lx, libgcc's %#lx\n",
                        what, frame, ours, theirs);

    _exit(write(STDERR_FILENO, text, (size_t)size) < 0 ? 98 : 99);
}

static _Unwind_Reason_Code compare(struct _Unwind_Context *context, void *argument)
{
    struct comparison *comparison = argument;
    uintptr_t theirs = _Unwind_GetIP(context);

    if (theirs == 0 || elf_image_map_at(theirs) == next.tracker ||
        (comparison->matched == 0 && _Unwind_GetCFA(context) < comparison->first_stack_pointer))
        return _URC_NO_REASON;

    uintptr_t ours = next_frame(comparison);

    if (ours == 0) {
        comparison->extra = theirs;
        return _URC_NORMAL_STOP;
    }
    if (ours != theirs)
        differ("another address", comparison->matched, ours, theirs);
    comparison->matched++;
    return _URC_NO_REASON;
}

void track_check(site_id site, struct cpu_caller caller)
{
    const struct ledger_site *record = sites_record(site);
    struct comparison comparison = {.word = record->words,
                                    .end = record->words + record->word_count,
                                    .first_stack_pointer = (uintptr_t)caller.return_slot};
    uintptr_t surplus;

    _Unwind_Backtrace(compare, &comparison);
    if ((surplus = next_frame(&comparison)) != 0)
        differ("a frame too many", comparison.matched, surplus, 0);
    if (comparison.extra != 0 && comparison.matched != ledger_writer_header->depth)
        differ("a frame too few", comparison.matched, 0, comparison.extra);
    if ((comparison.extra != 0) != (record->end == LEDGER_END_DEPTH))
        differ("a wrong truncated flag", comparison.matched, record->end, comparison.extra);
    checked++;
}

__attribute__((destructor)) static void say_how_many(void)
{
    /* Not dprintf, which allocates. */
    char text[64];
    int size = snprintf(text, sizeof text, "oracle: %lu stacks agree\n", (unsigned long)checked);

    if (write(STDERR_FILENO, text, (size_t)size) < 0)
        return;
}
