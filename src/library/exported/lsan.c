#include "exported/lsan.h"

#include "preload/entry.h"
#include "preload/symtab.h"
#include "startup/config.h"
#include "sys/elf_patch.h"
#include "track/annotations.h"

#include <string.h>

/* A symbol cannot be added to a loaded library, but it can be renamed if its hash stays the same.
 * So each function is exported with "mR" for the "ls" of its name, which DT_GNU_HASH cannot tell
 * apart.
 */
_Static_assert('m' * 33 + 'R' == 'l' * 33 + 's', "the same hash");

#define FUNCTIONS(X)                                                                               \
    X(void, ignore_object, const void *address)                                                    \
    X(void, disable, void)                                                                         \
    X(void, enable, void)                                                                          \
    X(void, register_root_region, const void *start, size_t size)                                  \
    X(void, unregister_root_region, const void *start, size_t size)                                \
    X(void, do_leak_check, void)                                                                   \
    X(int, do_recoverable_leak_check, void)

#define DECLARE(type, name, ...) EXPORTED type lsan_##name(__VA_ARGS__) __asm__("__mRan_" #name);
#define DISGUISE(type, name, ...) "__mRan_" #name,

FUNCTIONS(DECLARE)

static const char disguises[][40] = {FUNCTIONS(DISGUISE)};

static const struct link_map *revealed_in;
static const char *(*default_suppressions)(void);
static int (*is_turned_off)(void);

/* A weak reference that was bound before the names were there. */
static uintptr_t choose(const struct elf_patch_slot *slot)
{
    const char *name = slot->name;

    if (slot->value != 0 || name[0] != '_' || name[1] != '_' || name[2] != 'l' || name[3] != 's')
        return slot->value;
    return (uintptr_t)elf_image_function(revealed_in, name);
}

void lsan_reveal(const struct link_map *first, const struct link_map *tracker)
{
    struct elf_image_symbols symbols;

    if (elf_image_definer(first, "__lsan_do_recoverable_leak_check") != NULL ||
        !elf_image_symbols(tracker, &symbols) ||
        !elf_patch_set_writable(tracker, symbols.names, true))
        return;
    for (size_t i = 0; i < LENGTH(disguises); i++) {
        char *name = (char *)symbols.names + elf_image_symbol(tracker, disguises[i])->st_name;

        name[2] = 'l';
        name[3] = 's';
    }
    elf_patch_set_writable(tracker, symbols.names, false);
    revealed_in = tracker;
    elf_patch_slots(first, choose);
}

static void visit_function(const char *name, uintptr_t address, size_t size)
{
    (void)size;
    if (strcmp(name, "__lsan_default_suppressions") == 0)
        default_suppressions = (const char *(*)(void))address;
    else if (strcmp(name, "__lsan_is_turned_off") == 0)
        is_turned_off = (int (*)(void))address;
}

static void find_exported(const char *name)
{
    const struct link_map *map = elf_image_definer(elf_image_first_map(), name);

    if (map != NULL)
        visit_function(name, (uintptr_t)elf_image_function(map, name), 0);
}

void lsan_start(void)
{
    if (revealed_in == NULL)
        return;
    find_exported("__lsan_default_suppressions");
    find_exported("__lsan_is_turned_off");
    /* An executable exports them only if it was linked with a library that asks for them. */
    symtab_scan(config.executable, (const char *const[]){"__lsan_", NULL}, visit_function);
}

void lsan_before_scan(void)
{
    if ((default_suppressions == NULL && is_turned_off == NULL) || !entry_is_own_process())
        return;
    if (default_suppressions != NULL)
        annotations_set_suppressions(default_suppressions());
    if (is_turned_off != NULL && is_turned_off() != 0)
        atomic_fetch_or(&ledger_writer_header->flags, LEDGER_LEAK_CHECK_TURNED_OFF);
}

/* The fast path knows nothing of ignored blocks, so from the first one on no thread takes it. */
static bool begin_ignoring(void)
{
    if (!entry_open())
        return false;
    if (!load_acquire(&annotations_ignore_blocks)) {
        annotations_begin_ignoring();
        entry_forget_guesses();
    }
    entry_leave_fast_path();
    return true;
}

void lsan_ignore_object(const void *address)
{
    if (begin_ignoring())
        annotations_ignore(address);
}

void lsan_disable(void)
{
    begin_ignoring();
    annotations_disabled++;
}

void lsan_enable(void)
{
    if (annotations_disabled > 0)
        annotations_disabled--;
}

void lsan_register_root_region(const void *start, size_t size)
{
    if (entry_open())
        annotations_add_root((uintptr_t)start, size);
}

void lsan_unregister_root_region(const void *start, size_t size)
{
    if (entry_open())
        annotations_remove_root((uintptr_t)start, size);
}

void lsan_do_leak_check(void)
{
    if (entry_open())
        atomic_fetch_or(&ledger_writer_header->flags, LEDGER_LEAK_CHECK_PUT_OFF);
}

/* As LeakSanitizer answers when it makes no check. */
int lsan_do_recoverable_leak_check(void)
{
    if (entry_open())
        atomic_fetch_or(&ledger_writer_header->flags, LEDGER_LEAK_CHECK_PUT_OFF);
    return 0;
}
