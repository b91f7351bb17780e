#include "sys/link_maps.h"

#include "sys/sys.h"

#include <linux/futex.h>
#include <time.h>

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the linker's
extern const ElfW(Ehdr) __ehdr_start INTERNAL;
extern const char _end[] INTERNAL;
// NOLINTEND(*-reserved-identifier,cert-dcl*)

enum { SEAT_GROUPS = 4, GROUP_SEATS = 64, PAUSE_NS = 100 * 1000, MAX_PAUSES = 10 * 1000 };

/* In words of a link_map, which goes on after the part that link.h shows. It points to itself
 * first. The other places differ between releases, and are found in our own. */
enum { SELF = sizeof(struct link_map) / sizeof(uintptr_t), LAST_SEARCHED = 128 };

static struct {
    const struct link_map *_Atomic own;
    _Atomic size_t range;    /* l_map_start, l_map_end */
    _Atomic size_t segments; /* l_phdr, l_entry, l_phnum */
} places;

struct seat {
    const struct link_map *_Atomic held[2];
};

static _Atomic uint64_t taken[SEAT_GROUPS];
static struct seat seats[SEAT_GROUPS][GROUP_SEATS];

static uintptr_t word_of(const struct link_map *map, size_t index)
{
    return __atomic_load_n((const uintptr_t *)map + index, __ATOMIC_ACQUIRE);
}

static const struct link_map *next_of(const struct link_map *map)
{
    return __atomic_load_n(&map->l_next, __ATOMIC_SEQ_CST);
}

static size_t place_of(const struct link_map *map, uintptr_t value, uintptr_t least_after)
{
    for (size_t i = SELF; i < LAST_SEARCHED; i++) {
        if (word_of(map, i) == value && word_of(map, i + 1) >= least_after)
            return i;
    }
    return 0;
}

const struct link_map *link_maps_own(void)
{
    const struct link_map *map = load_acquire(&places.own);
    uintptr_t start = (uintptr_t)&__ehdr_start;

    if (map != NULL)
        return map;
    for (map = _r_debug.r_map; map != NULL && map->l_ld != _DYNAMIC;)
        map = map->l_next;
    if (map != NULL) {
        store_relaxed(&places.range, place_of(map, start, (uintptr_t)_end));
        store_relaxed(&places.segments, place_of(map, start + __ehdr_start.e_phoff, 0));
    }
    store_release(&places.own, map);
    return map;
}

/* NULL if all are taken. */
static struct seat *take_seat(void)
{
    for (size_t group = 0; group < SEAT_GROUPS; group++) {
        for (uint64_t bits = load_relaxed(&taken[group]); bits != UINT64_MAX;) {
            int place = __builtin_ctzll(~bits);

            if (atomic_compare_exchange_weak(&taken[group], &bits, bits | UINT64_C(1) << place))
                return &seats[group][place];
        }
    }
    return NULL;
}

static void leave_seat(struct seat *seat)
{
    size_t number = (size_t)(seat - seats[0]);

    store_release(&seat->held[0], NULL);
    store_release(&seat->held[1], NULL);
    atomic_fetch_and(&taken[number / GROUP_SEATS], ~(UINT64_C(1) << number % GROUP_SEATS));
}

bool link_maps_is_in_gap(const struct link_maps_object *object, uintptr_t address)
{
    if (object->map != _r_debug.r_map && object->map->l_addr != _r_debug.r_ldbase)
        return false;
    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        uintptr_t start = object->map->l_addr + segment->p_vaddr;

        if (segment->p_type == PT_LOAD && address - start < segment->p_memsz)
            return false;
    }
    return true;
}

static bool search(struct seat *seat, uintptr_t address, struct link_maps_object *object)
{
    size_t range = load_relaxed(&places.range), segments = load_relaxed(&places.segments);
    const struct link_map *map = _r_debug.r_map;

    for (size_t hand = 0; map != NULL && range != 0 && segments != 0; hand ^= 1) {
        const struct link_map *following;

        *object = (struct link_maps_object){map, word_of(map, range), word_of(map, range + 1),
                                            (const ElfW(Phdr) *)word_of(map, segments),
                                            (ElfW(Half))word_of(map, segments + 2)};
        do {
            following = next_of(map);
            atomic_store(&seat->held[hand], following);
        } while (next_of(map) != following);
        /* Only after a free that did not wait for us. */
        if (word_of(map, SELF) != (uintptr_t)map)
            following = _r_debug.r_map;
        else if (address >= object->start && address < object->end &&
                 !link_maps_is_in_gap(object, address))
            return true;
        map = following;
    }
    return false;
}

bool link_maps_find(uintptr_t address, struct link_maps_object *object)
{
    if (link_maps_own() == NULL)
        return false;

    struct seat *seat = take_seat();
    struct seat standing;
    bool is_found = search(seat != NULL ? seat : &standing, address, object);

    if (seat != NULL)
        leave_seat(seat);
    return is_found;
}

/* The wait ends, since the searcher may be suspended, or left behind in the parent of a fork. */
static void await_release(const struct link_map *_Atomic *held, const struct link_map *map)
{
    const struct timespec pause = {.tv_nsec = PAUSE_NS};
    const uint32_t never_woken = 0;

    for (int pauses = 0; atomic_load(held) == map; pauses++) {
        if (pauses == MAX_PAUSES) {
            atomic_compare_exchange_strong(held, &map, NULL);
            return;
        }
        sys_call(SYS_futex, &never_woken, FUTEX_WAIT_PRIVATE, 0, &pause);
    }
}

void link_maps_await_searches(const void *block)
{
    /* After the loader's stores that unlinked it. */
    atomic_thread_fence(memory_order_seq_cst);
    for (size_t group = 0; group < SEAT_GROUPS && block != NULL; group++) {
        for (uint64_t bits = atomic_load(&taken[group]); bits != 0; bits &= bits - 1) {
            struct seat *seat = &seats[group][__builtin_ctzll(bits)];

            await_release(&seat->held[0], block);
            await_release(&seat->held[1], block);
        }
    }
}
