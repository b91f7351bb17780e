/* The library's side of nmt.h. */
#include "nmt.h"

#include "preload/gate.h"
#include "preload/next.h"
#include "track/arenas.h"

#include <unistd.h>

static void push(tag_id tag)
{
    uint32_t depth = gate_thread.tag_depth;

    if ((tag == 0 || depth >= GATE_MAX_TAGS) && gate_open())
        store_count(LEDGER_DROPPED_TAGS, 1);
    if (depth < GATE_MAX_TAGS)
        gate_thread.tags[depth] = tag != 0 ? tag : gate_tag();
    gate_thread.tag_depth++;
    gate_leave_fast_path();
}

static void tag_push(const char *name)
{
    push(name == NULL || name[0] == '\0' ? 0 : tags_intern(name, false));
}

static void tag_pop(void)
{
    if (gate_thread.tag_depth > 0)
        gate_thread.tag_depth--;
}

static nmt_arena *arena_create(const char *name)
{
    if (!gate_open())
        return NULL;

    tag_id tag = tags_intern(name == NULL || name[0] == '\0' ? "arena" : name, true);

    return tag == 0 ? NULL : arenas_create(tag);
}

static void arena_push(nmt_arena *arena)
{
    push(arena == NULL ? 0 : arenas_tag(arena));
}

static void arena_alloc(nmt_arena *arena, const void *block, size_t size)
{
    if (block == NULL || !gate_open())
        return;

    site_id site = gate_site(CPU_CALLER(), LEDGER_KIND_ARENA_BLOCK, arenas_tag(arena));

    arenas_allocated(arena, block, (struct block){site, size});
}

static void arena_free(nmt_arena *arena, const void *block)
{
    if (block != NULL && gate_open())
        arenas_freed(arena, block);
}

static void arena_reset(nmt_arena *arena)
{
    if (gate_open())
        arenas_reset(arena);
}

static void arena_destroy(nmt_arena *arena)
{
    if (gate_open())
        arenas_destroy(arena);
}

typedef void (*any_function)(void);

EXPORTED size_t confstr(int name, char *buffer, size_t size)
{
    static const union {
        struct nmt_library_ named;
        any_function each[sizeof(struct nmt_library_) / sizeof(any_function)];
    } library = {{.tag_push = tag_push,
                  .tag_pop = tag_pop,
                  .arena_create = arena_create,
                  .arena_push = arena_push,
                  .arena_alloc = arena_alloc,
                  .arena_free = arena_free,
                  .arena_reset = arena_reset,
                  .arena_destroy = arena_destroy}};

    if (name != NMT_CONFSTR_NAME_)
        return NEXT(confstr)(name, buffer, size);
    /* One at a time, since other threads may be reading the same table. */
    for (size_t i = 0; i < LENGTH(library.each) && i < size / sizeof(any_function); i++)
        store_relaxed((_Atomic any_function *)buffer + i, library.each[i]);
    return sizeof library;
}
