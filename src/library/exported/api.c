/* The library's side of nmt.h. */
#include "nmt.h"

#include "exported/api_stacks.h"
#include "format/decimal.h"
#include "preload/entry.h"
#include "preload/next.h"
#include "preload/process.h"
#include "preload/spawn.h"
#include "sys/complain.h"
#include "sys/sys.h"
#include "track/arenas.h"
#include "track/code.h"
#include "track/fibers.h"
#include "track/totals.h"

#include <string.h>
#include <unistd.h>

static void tag_push(const char *name)
{
    entry_push_tag(name == NULL || name[0] == '\0' ? 0 : tags_intern(name, LEDGER_TAG_PLAIN));
}

static nmt_arena *arena_create(const char *name)
{
    if (!entry_open())
        return NULL;

    tag_id tag = tags_intern(name == NULL || name[0] == '\0' ? "arena" : name, LEDGER_TAG_ARENA);

    return tag == 0 ? NULL : arenas_create(tag);
}

static void arena_push(nmt_arena *arena)
{
    entry_push_tag(arena == NULL ? 0 : arenas_tag(arena));
}

static void arena_alloc(nmt_arena *arena, const void *block, size_t size)
{
    if (block == NULL || !entry_open())
        return;

    site_id site = entry_site(CPU_CALLER(), LEDGER_KIND_ARENA_BLOCK, arenas_tag(arena));

    arenas_allocated(arena, block, (struct block){.site = site, .size = size});
}

static void arena_free(nmt_arena *arena, const void *block)
{
    if (block != NULL && entry_open())
        arenas_freed(arena, block);
}

static void arena_reset(nmt_arena *arena)
{
    if (entry_open())
        arenas_reset(arena);
}

static void arena_destroy(nmt_arena *arena)
{
    if (entry_open())
        arenas_destroy(arena);
}

static nmt_fiber *fiber_register(const char *name, int is_ucontext, const void *context,
                                 const void *stack, size_t stack_size)
{
    if (context == NULL || !entry_open())
        return NULL;
    return fibers_add(name == NULL ? "" : name,
                      is_ucontext ? REMOTE_LAYOUT_UCONTEXT : REMOTE_LAYOUT_REGISTERS, context,
                      stack, stack_size);
}

static void fiber_unregister(nmt_fiber *fiber)
{
    if (entry_open())
        fibers_remove(fiber);
}

static void code_register(const void *start, size_t size, const char *name)
{
    struct range range = {(uintptr_t)start, (uintptr_t)start + size};

    if (name != NULL && name[0] != '\0' && range.start < range.end && entry_open() &&
        code_name(range, name))
        entry_forget_guesses();
}

static int refuse(const char *cause)
{
    if (!entry_open())
        return NMT_NOT_LOADED;
    complain(cause);
    return NMT_FAILED;
}

/* `arguments` has the command in its second place, and the ledger goes in its third. */
static int run_on_ledger(char **arguments, int output)
{
    char path[LEDGER_MAX_TEXT];

    if (!entry_open())
        return NMT_NOT_LOADED;
    if (load_relaxed(&sys_confined))
        return NMT_FAILED;
    process_ledger_path(path);
    arguments[2] = path;

    bool succeeded = spawn_and_wait(arguments, output);

    arguments[2] = NULL;
    return succeeded ? 0 : NMT_FAILED;
}

static int stack_print(nmt_stack stack, int fd, unsigned options)
{
    char id[DECIMAL_MAX];
    char *arguments[7] = {NULL, "stack", NULL, id};
    char **flag = &arguments[4];

    decimal_format(id, stack);
    if (options & NMT_SHOW_HIDDEN)
        *flag++ = "--show-hidden";
    if (options & NMT_NO_INLINED)
        *flag = "--no-inlined";
    if (fd < 0 || (!load_relaxed(&sys_confined) && sys_call(SYS_fcntl, fd, F_GETFD) == -EBADF))
        return refuse("nmt_stack_print was given a descriptor that is not open");
    return run_on_ledger(arguments, fd);
}

static int snapshot(const char *path)
{
    if (path == NULL)
        return refuse("nmt_snapshot was given no path");

    /* To nmt, "-" is its standard output, which leads nowhere. */
    char *file = strcmp(path, "-") == 0 ? "./-" : (char *)path;
    char *arguments[] = {NULL, "baseline", NULL, "--output", file, NULL};

    return run_on_ledger(arguments, -1);
}

static int totals(struct nmt_totals *result)
{
    struct ledger_pair allocated;
    struct ledger_pair freed;

    if (!entry_open())
        return NMT_NOT_LOADED;
    totals_read(&allocated, &freed);
    *result = (struct nmt_totals){.live_bytes = allocated.bytes - freed.bytes,
                                  .live_blocks = allocated.blocks - freed.blocks,
                                  .allocated_bytes = allocated.bytes,
                                  .allocated_blocks = allocated.blocks};
    return 0;
}

typedef void (*any_function)(void);

EXPORTED size_t confstr(int name, char *buffer, size_t size)
{
    static const union {
        struct nmt_library_ named;
        any_function each[sizeof(struct nmt_library_) / sizeof(any_function)];
    } library = {{.tag_push = tag_push,
                  .tag_pop = entry_pop_tag,
                  .arena_create = arena_create,
                  .arena_push = arena_push,
                  .arena_alloc = arena_alloc,
                  .arena_free = arena_free,
                  .arena_reset = arena_reset,
                  .arena_destroy = arena_destroy,
                  .walk_start = api_walk_start,
                  .walk_next = api_walk_next,
                  .walk_end = api_walk_end,
                  .caller = api_caller,
                  .capture = api_capture,
                  .stack_here = api_stack_here,
                  .stack_of = api_stack_of,
                  .stack_print = stack_print,
                  .fiber_register = fiber_register,
                  .fiber_adopt = fibers_adopt,
                  .fiber_unregister = fiber_unregister,
                  .code_register = code_register,
                  .snapshot = snapshot,
                  .totals = totals}};

    if (name != NMT_CONFSTR_NAME_)
        return NEXT(confstr)(name, buffer, size);
    /* One at a time, since other threads may be reading the same table. */
    for (size_t i = 0; i < LENGTH(library.each) && i < size / sizeof(any_function); i++)
        store_relaxed((_Atomic any_function *)buffer + i, library.each[i]);
    return sizeof library;
}
