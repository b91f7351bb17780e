#include "sys/detours.h"

#include "sys/sys.h"

#include <string.h>
#include <sys/mman.h>

enum { HOUSE_SIZE = ATTACH_MAX_EDITS * DETOUR_ROOM, SEARCH_STEP = 64 << 10 /* whole pages */ };

struct attach_edit detours_edits[ATTACH_MAX_EDITS];
size_t detours_count;

/* A house has a room for each edit, and serves the functions that are near enough. */
static uint8_t *houses[4];
static uint8_t *rooms[ATTACH_MAX_EDITS];
static const void *functions[ATTACH_MAX_EDITS];

static bool is_near(const uint8_t *house, uintptr_t function)
{
    return (uintptr_t)house - function + detour_reach() < 2 * detour_reach();
}

/* The first try is the kernel's own choice, the nearest free place below the libraries. */
static uint8_t *search(uintptr_t function, bool goes_down)
{
    for (uintptr_t distance = 0; distance < detour_reach(); distance += SEARCH_STEP) {
        uintptr_t hint = goes_down ? function - distance : function + distance;
        long house =
            sys_call(SYS_mmap, distance == 0 ? 0 : hint / SEARCH_STEP * SEARCH_STEP, HOUSE_SIZE,
                     PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        if (house < 0 || is_near((uint8_t *)house, function))
            return house < 0 ? NULL : (uint8_t *)house;
        sys_call(SYS_munmap, house, HOUSE_SIZE);
    }
    return NULL;
}

/* Above an executable, it would be in the way of the heap. */
static uint8_t *build_house(uintptr_t function, bool is_executable)
{
    uint8_t *house = is_executable ? NULL : search(function, false);

    return house != NULL ? house : search(function, true);
}

static uint8_t *house_for(uintptr_t function, bool is_executable)
{
    for (size_t i = 0; i < LENGTH(houses); i++) {
        if (houses[i] == NULL)
            return houses[i] = build_house(function, is_executable);
        if (is_near(houses[i], function))
            return houses[i];
    }
    return NULL;
}

void *detours_past(void *function)
{
    for (size_t i = 0; i < detours_count; i++) {
        if (functions[i] == function)
            return rooms[i] + DETOUR_MOVED;
    }
    return function;
}

bool detours_add(const struct link_map *map, const ElfW(Sym) * symbol, void *wrapper)
{
    uint8_t *code = (uint8_t *)(map->l_addr + symbol->st_value);
    struct detour_function function = {(uintptr_t)code, symbol->st_size, code};

    if (detours_past(code) != code)
        return true;
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || detours_count == ATTACH_MAX_EDITS)
        return false;

    struct attach_edit *edit = &detours_edits[detours_count];
    uint8_t *house = house_for(function.address, map->l_prev == NULL);
    uint8_t *room = house == NULL ? NULL : house + detours_count * DETOUR_ROOM;

    if (room == NULL ||
        !detour_build(&function, (uintptr_t)wrapper, (uintptr_t)room, room, edit->after))
        return false;
    edit->address = function.address + detour_jump_offset(&function);
    memcpy(edit->before, (const void *)edit->address, detour_jump_size());
    __builtin___clear_cache((char *)room, (char *)room + DETOUR_ROOM);
    functions[detours_count] = code;
    rooms[detours_count++] = room;
    return true;
}

long detours_seal(void)
{
    long result = 0;

    for (size_t i = 0; i < LENGTH(houses) && houses[i] != NULL && result == 0; i++)
        result = sys_call(SYS_mprotect, houses[i], HOUSE_SIZE, PROT_READ | PROT_EXEC);
    return result;
}

bool detours_apply(void)
{
    bool is_done = true;

    for (size_t i = 0; i < detours_count && is_done; i++)
        is_done =
            sys_write_code(detours_edits[i].address, detours_edits[i].after, detour_jump_size());
    return is_done;
}
