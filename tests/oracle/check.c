/* Linked into the checking build of the library: compares the stack of every allocation, predicted
 * or walked, with libgcc's. It reads the stack from the ledger's records, as nmt does. The first
 * difference ends the process. */
#include "format/route.h"
#include "preload/next.h"
#include "sys/table.h"
#include "track/track.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

struct comparison {
    struct route_reader route;
    uint32_t frame;
    uintptr_t first_stack_pointer;
    uint32_t matched;
    uintptr_t extra; /* the first frame of libgcc's that the site does not have */
};

static _Atomic uint64_t checked;

static _Noreturn void differ(const char *what, uint32_t frame, uintptr_t ours, uintptr_t theirs)
{
    char text[200];
    int size = snprintf(text, sizeof text, "oracle: %s at frame %u: ours %#lx, libgcc's %#lx\n",
                        what, frame, ours, theirs);

    _exit(write(STDERR_FILENO, text, (size_t)size) < 0 ? 98 : 99);
}

static uint64_t key_of(uint32_t callee, uint64_t number)
{
    return (uint64_t)callee << 32 | number;
}

/* Each thread has its own index of the calls, which it brings up to date when it must. */
static const struct ledger_call *find_call(uint64_t key)
{
    static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
        site_id ledger;
        uint64_t offset; /* all before is indexed */
        struct table calls;
    } index;

    if (index.ledger != sites_first)
        index = (__typeof__(index)){sites_first, .offset = ledger_writer_header->first_record};

    const struct ledger_call *call = (const void *)table_get(&index.calls, key);
    const struct ledger_record *record;
    bool has_pending = false;

    for (uint64_t offset = index.offset;
         call == NULL && (record = ledger_writer_next_record(&offset)) != NULL;) {
        const struct ledger_call *other = (const void *)record;
        uint32_t type = load_acquire(&record->type);

        has_pending |= type == LEDGER_PENDING && record->size == sizeof *other;
        if (!has_pending)
            index.offset = offset;
        if (type == LEDGER_CALL) {
            table_put(&index.calls, key_of(other->callee, other->number), (uintptr_t)other);
            call = key_of(other->callee, other->number) == key ? other : NULL;
        }
    }
    return call;
}

static uintptr_t next_frame(struct comparison *comparison)
{
    uint64_t number = route_read(&comparison->route);
    const struct ledger_call *call =
        number == 0 ? NULL : find_call(key_of(comparison->frame, number));

    if (call == NULL && number != 0)
        differ("a call that was not recorded", comparison->matched, number, 0);
    if (call == NULL)
        return 0;
    comparison->frame = call->caller;
    return call->address;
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

void identify_check(site_id site, struct cpu_caller caller)
{
    const struct ledger_site *record = sites_record(site);
    struct comparison comparison = {
        .route = {record->route, record->route + route_word_count(record->record.size), 0},
        .first_stack_pointer = (uintptr_t)cpu_caller_base(caller)};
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
