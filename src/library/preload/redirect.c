#include "preload/redirect.h"

#include "preload/interfaces.h"
#include "preload/libc.h"
#include "startup/config.h"
#include "sys/detours.h"
#include "sys/elf_patch.h"
#include "sys/sys.h"

static struct {
    const struct link_map *first, *tracker, *libc;
    size_t objects_at_start;
    uintptr_t lowest, highest; /* of the real functions */
    bool is_incomplete, has_own_malloc;
} redirect = {.lowest = UINTPTR_MAX};

static bool redirect_library(const struct link_map *map, enum interface_family family)
{
    struct elf_image_symbols symbols;

    if (map == NULL || map == redirect.first || !elf_image_symbols(map, &symbols) ||
        !elf_patch_set_writable(map, symbols.symbols, true))
        return false;
    for (size_t i = 0; i < interfaces_count; i++) {
        ElfW(Sym) *symbol = interfaces[i].family == family
                                ? (ElfW(Sym) *)elf_image_symbol(map, interfaces[i].name)
                                : NULL;

        if (symbol == NULL || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;

        uintptr_t real = interfaces_real[i] = map->l_addr + symbol->st_value;

        redirect.lowest = real < redirect.lowest ? real : redirect.lowest;
        redirect.highest = real > redirect.highest ? real : redirect.highest;
        symbol->st_value = (uintptr_t)interfaces_wrapper(i) - map->l_addr;
    }
    elf_patch_set_writable(map, symbols.symbols, false);
    interfaces_libraries[family] = map;
    return true;
}

/* An allocator's calls of its own functions stay within it. Bound lazily, they would come to us. */
static uintptr_t choose_own(const struct elf_patch_slot *slot)
{
    if (!slot->is_for_calls || slot->symbol->st_shndx == SHN_UNDEF)
        return slot->value;
    for (size_t i = 0; i < interfaces_count; i++) {
        if (interfaces_real[i] != 0 &&
            slot->map->l_addr + slot->symbol->st_value == (uintptr_t)interfaces_wrapper(i) &&
            elf_image_definer(redirect.first, slot->name) == slot->map)
            return interfaces_real[i];
    }
    return slot->value;
}

static uintptr_t choose(const struct elf_patch_slot *slot)
{
    if (redirect_covers(slot->map))
        return choose_own(slot);
    if (slot->value < redirect.lowest || slot->value > redirect.highest)
        return slot->value;
    for (size_t i = 0; i < interfaces_count; i++) {
        if (slot->value == interfaces_real[i] && elf_image_is_named(slot->name, interfaces[i].name))
            return (uintptr_t)interfaces_wrapper(i);
    }
    return slot->value;
}

static bool has_own_heap(const struct link_map *map)
{
    return elf_image_symbol(map, "mi_malloc") != NULL ||
           elf_image_symbol(map, "tc_malloc") != NULL || elf_image_symbol(map, "mallctl") != NULL;
}

void redirect_interfaces(const struct link_map *first, const struct link_map *tracker)
{
    const struct link_map *allocator = elf_image_definer(tracker->l_next, "malloc");
    const struct link_map *libc = elf_image_definer(first, "gnu_get_libc_version");

    /* Behind another malloc, its free would take blocks unseen. A sanitizer looks up the real
     * functions for itself, and calls them before it is ready. */
    if (elf_image_definer(first, "malloc") != tracker ||
        elf_image_definer(first, "__sanitizer_get_allocated_size") != NULL)
        return;
    for (const struct link_map *map = first; map != NULL; map = map->l_next)
        redirect.objects_at_start++;
    redirect.first = first;
    redirect.tracker = tracker;
    redirect.libc = libc;
    redirect_library(elf_image_definer(first, "mi_malloc"), INTERFACE_MIMALLOC);
    redirect_library(elf_image_definer(first, "tc_malloc"), INTERFACE_TCMALLOC);
    if (allocator != libc)
        redirect.is_incomplete |= !redirect_library(allocator, INTERFACE_REPLACEMENT);
    /* Any other replacement may pass its calls on to libc, and they have been counted. */
    if (allocator == libc || has_own_heap(allocator))
        redirect_library(libc, INTERFACE_LIBC);
    redirect.is_incomplete |= !elf_patch_slots(first, choose);
}

static void detour_library(const struct link_map *map, enum interface_family family)
{
    for (size_t i = 0; i < interfaces_count; i++) {
        const ElfW(Sym) *symbol =
            interfaces[i].family == family ? elf_image_symbol(map, interfaces[i].name) : NULL;

        if (symbol != NULL && detours_add(map, symbol, (void *)interfaces_wrapper(i)))
            interfaces_real[i] = (uintptr_t)detours_past((void *)(map->l_addr + symbol->st_value));
        else if (symbol != NULL)
            redirect.is_incomplete = true;
    }
    /* The mappings of an executable are not all its allocator's. */
    if (map != NULL && map->l_prev != NULL)
        interfaces_libraries[family] = map;
}

void redirect_by_detours(const struct link_map *allocator)
{
    const struct link_map *first = elf_image_first_map();
    const struct link_map *libc = elf_image_definer(first, "gnu_get_libc_version");

    if (allocator != libc)
        detour_library(allocator, INTERFACE_REPLACEMENT);
    detour_library(elf_image_definer(first, "mi_malloc"), INTERFACE_MIMALLOC);
    detour_library(elf_image_definer(first, "tc_malloc"), INTERFACE_TCMALLOC);
    /* Behind our exported functions, `next` has libc's entries already. */
    if (config_is_attached())
        detour_library(libc, INTERFACE_LIBC);
}

void redirect_own_malloc(void)
{
    const struct link_map *first = elf_image_first_map();

    /* After libc, we were loaded by dlopen or as some library's dependency. */
    if (elf_image_symbol(first, "malloc") == NULL ||
        elf_image_definer(elf_image_own_map(), "gnu_get_libc_version") == NULL ||
        elf_image_definer(first, "__sanitizer_get_allocated_size") != NULL)
        return;
    redirect_by_detours(first);
    redirect.has_own_malloc = !redirect.is_incomplete && detours_seal() == 0 && detours_apply();
    redirect.is_incomplete = false;
    if (!redirect.has_own_malloc)
        detours_count = 0;
}

bool redirect_has_own_malloc(void)
{
    return redirect.has_own_malloc;
}

/* Where nobody else defines the function, ours only adds the counting to libc's. */
static uintptr_t choose_exported(const struct elf_patch_slot *slot)
{
    if (slot->symbol->st_shndx != SHN_UNDEF ||
        elf_image_symbol(redirect.tracker, slot->name) == NULL)
        return slot->value;

    bool is_unbound = slot->is_for_calls && elf_image_map_at(slot->value) == slot->map;
    const struct link_map *libc = redirect.libc;

    if (elf_image_symbol(libc, slot->name) == NULL)
        libc = libc_threads();
    if (libc == NULL ||
        (!is_unbound && slot->value != (uintptr_t)elf_image_function(libc, slot->name)) ||
        elf_image_definer(redirect.first, slot->name) != redirect.tracker ||
        elf_image_definer(redirect.tracker->l_next, slot->name) != libc ||
        elf_image_definer(libc->l_next, slot->name) != NULL)
        return slot->value;
    return (uintptr_t)elf_image_function(redirect.tracker, slot->name);
}

bool redirect_imports(const struct link_map *map)
{
    const struct link_map *early = redirect.first;

    if (early == NULL || load_relaxed(&sys_confined))
        return true;
    for (size_t i = 0; i < redirect.objects_at_start && early != NULL; i++, early = early->l_next) {
        if (early == map)
            return true;
    }
    return elf_patch_object(map, choose_exported); /* dlopen holds the loader's lock */
}

void *redirect_original(const struct link_map *map, const char *name)
{
    void *function = elf_image_function(map, name);

    for (size_t i = 0; function != NULL && i < interfaces_count; i++) {
        if (interfaces_real[i] != 0 && function == (void *)interfaces_wrapper(i))
            return (void *)interfaces_real[i];
    }
    return detours_past(function);
}

bool redirect_covers(const struct link_map *map)
{
    return map != NULL && (map == interfaces_libraries[INTERFACE_REPLACEMENT] ||
                           map == interfaces_libraries[INTERFACE_MIMALLOC] ||
                           map == interfaces_libraries[INTERFACE_TCMALLOC]);
}

bool redirect_is_incomplete(void)
{
    return redirect.is_incomplete;
}

bool redirect_has_second_allocator(void)
{
    return elf_image_definer(elf_image_first_map(), "mi_malloc") != NULL ||
           elf_image_definer(elf_image_first_map(), "tc_malloc") != NULL;
}
