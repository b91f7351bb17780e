/* nmt.h: lets a program tell nmt what its memory is for, and ask for stacks. For C and C++.
 *
 * There is nothing to link. Where libnmt.so is not preloaded, every function here does nothing,
 * and gives zero or NMT_NOT_LOADED. All may be called from any thread, and none changes errno. Only
 * those that say so may be called from a signal handler. */
#ifndef NMT_H
#define NMT_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Tags.
 *
 * Until the matching pop, what this thread allocates or maps is in the category `name`, instead of
 * that of the library which asked for it. The innermost tag counts. Tags nest 32 deep; a process
 * may have 1,023 names, with those of its arenas; a name is copied, and cut at 63 bytes. */
static inline void nmt_tag_push(const char *name);
static inline void nmt_tag_pop(void);

/* Arenas.
 *
 * A pool takes its memory from malloc or mmap between nmt_arena_push and nmt_tag_pop. Reports show
 * that memory as arena memory in the category `name`, and no longer as malloc or mmap. The blocks
 * that the pool reports are listed by call site as the part that is in use, and add to no total.
 *
 * Arenas may share a name. Every function accepts the NULL that nmt_arena_create returns without
 * the library. */
typedef struct nmt_arena nmt_arena;

static inline nmt_arena *nmt_arena_create(const char *name);
static inline void nmt_arena_push(nmt_arena *arena);
/* Call after handing out a block, and before taking it back. */
static inline void nmt_arena_alloc(nmt_arena *arena, const void *block, size_t size);
static inline void nmt_arena_free(nmt_arena *arena, const void *block);
/* Both count all of the arena's blocks as freed. Neither frees the pool's memory. */
static inline void nmt_arena_reset(nmt_arena *arena);
static inline void nmt_arena_destroy(nmt_arena *arena);

/* Results. */
enum {
    NMT_MORE = 1,     /* the stack may go on */
    NMT_COMPLETE = 0, /* the stack reached the entry point of its thread or fiber */
    NMT_NO_UNWIND_DATA = -1,
    NMT_UNREADABLE_STACK = -2,
    NMT_THREAD_EXITING = -3,
    NMT_NOT_LOADED = -4, /* or not tracking: NMT_LEVEL is off, or there is no ledger */
    NMT_FAILED = -5      /* nmt could not do it, and said why on standard error */
};

/* Walking the calling thread's stack.
 *
 * The first frame is in the function that calls nmt_walk_start, which must not return before the
 * last nmt_walk_next. `skip` frames are left out, and then `limit` are listed; 0 is no limit. The
 * addresses are return addresses, so a call that was inlined is not a frame. A walker needs no
 * cleaning up: to stop early, just stop. These four are safe in a signal handler. */
struct nmt_walker {
    int started_;
    uint64_t state_[23];
};

static inline void nmt_walk_start(struct nmt_walker *walker, size_t skip, size_t limit);
/* Returns how many it stored, which is less than `count` only at the end. */
static inline size_t nmt_walk_next(struct nmt_walker *walker, void **addresses, size_t count);
/* NMT_MORE, NMT_COMPLETE, or why the walk could not go on. */
static inline int nmt_walk_end(const struct nmt_walker *walker);
/* Where the calling function was called from; NULL if unknown. */
static inline void *nmt_caller(void);

/* Capturing in a signal handler, at any instruction, with no lock and no call of malloc.
 *
 * `context` is the handler's third argument. Stores the interrupted address and then return
 * addresses, and returns how many; or a negative result if not even the first caller was found.
 * `end`, unless NULL, gets the result that says why there are no more. */
static inline int nmt_capture(const void *context, void **addresses, size_t count, int *end);

/* Interned stacks.
 *
 * Equal stacks get the same id, save for a rare second one when threads race. It is valid in this
 * process only, not in a forked child; 0 means that there is none. A stack has at most 256 frames.
 * `nmt stack TARGET ID` prints it, also from a snapshot. */
typedef uint32_t nmt_stack;

enum { NMT_SHOW_HIDDEN = 1 << 0, NMT_NO_INLINED = 1 << 1 };

static inline nmt_stack nmt_stack_here(size_t skip, size_t limit);
/* From addresses whose libraries are still loaded. `interrupted` if nmt_capture gave them. */
static inline nmt_stack nmt_stack_of(void *const *addresses, size_t count, int interrupted);
/* Runs nmt to name the frames, and waits for it. Returns 0 or a negative result. */
static inline int nmt_stack_print(nmt_stack stack, int fd, unsigned options);

/* Fibers, for `nmt threads`.
 *
 * `context` is the ucontext_t, and `registers` the struct, in which the fiber's state is saved
 * while it is parked; it must stay there until the fiber is unregistered. The name is copied, and
 * cut at 63 bytes. A fiber is listed under the thread that registered it or last adopted it.
 * Without the library the handle is NULL, which the other calls accept. */
typedef struct nmt_fiber nmt_fiber;

struct nmt_registers {
    void *pc;            /* a return address */
    void *stack_pointer; /* as it will be on returning there */
    void *frame_pointer;
};

static inline nmt_fiber *nmt_fiber_register(const char *name, const void *context,
                                            const void *stack, size_t stack_size);
static inline nmt_fiber *nmt_fiber_register_saved(const char *name,
                                                  const struct nmt_registers *registers,
                                                  const void *stack, size_t stack_size);
static inline void nmt_fiber_adopt(nmt_fiber *fiber);
static inline void nmt_fiber_unregister(nmt_fiber *fiber);

/* Names generated code, in place of any that it overlaps. Call it before the code runs. The name is
 * copied, and cut at 4,095 bytes. */
static inline void nmt_code_register(const void *start, size_t size, const char *name);

/* For a program's own tests. Both return 0 or a negative result. */
struct nmt_totals {
    uint64_t live_bytes, live_blocks, allocated_bytes, allocated_blocks;
};

/* Of the heap. Exact while no other thread allocates; all zero on failure. */
static inline int nmt_read_totals(struct nmt_totals *totals);
/* Runs nmt to write a snapshot, and waits for it. */
static inline int nmt_snapshot(const char *path);

/* The rest of this file is not for programs to use. */

/* Only ever grows at its end. The library fills in as much as the program knows of. */
struct nmt_library_ {
    void (*tag_push)(const char *name);
    void (*tag_pop)(void);
    nmt_arena *(*arena_create)(const char *name);
    void (*arena_push)(nmt_arena *arena);
    void (*arena_alloc)(nmt_arena *arena, const void *block, size_t size);
    void (*arena_free)(nmt_arena *arena, const void *block);
    void (*arena_reset)(nmt_arena *arena);
    void (*arena_destroy)(nmt_arena *arena);
    void (*walk_start)(struct nmt_walker *walker, size_t skip, size_t limit);
    size_t (*walk_next)(struct nmt_walker *walker, void **addresses, size_t count);
    int (*walk_end)(const struct nmt_walker *walker);
    void *(*caller)(void);
    int (*capture)(const void *context, void **addresses, size_t count, int *end);
    nmt_stack (*stack_here)(size_t skip, size_t limit);
    nmt_stack (*stack_of)(void *const *addresses, size_t count, int interrupted);
    int (*stack_print)(nmt_stack stack, int fd, unsigned options);
    nmt_fiber *(*fiber_register)(const char *name, int is_ucontext, const void *context,
                                 const void *stack, size_t stack_size);
    void (*fiber_adopt)(nmt_fiber *fiber);
    void (*fiber_unregister)(nmt_fiber *fiber);
    void (*code_register)(const void *start, size_t size, const char *name);
    int (*snapshot)(const char *path);
    int (*totals)(struct nmt_totals *totals);
};

/* The library answers confstr for this name, which libc rejects. A weak symbol would stay null in a
 * program that is not position-independent, and dlsym allocates and sets dlerror when it fails. */
#define NMT_CONFSTR_NAME_ 0x6e6d7401

size_t nmt_confstr_(int name, void *buffer, size_t size) __asm__("confstr");

static inline const struct nmt_library_ *nmt_find_library_(void)
{
    static struct nmt_library_ library;
    static int found;

    if (!__atomic_load_n(&found, __ATOMIC_ACQUIRE)) {
        int saved_errno = errno;

        nmt_confstr_(NMT_CONFSTR_NAME_, &library, sizeof library);
        errno = saved_errno;
        __atomic_store_n(&found, 1, __ATOMIC_RELEASE);
    }
    return &library;
}

#define NMT_FUNCTION_(name) __atomic_load_n(&nmt_find_library_()->name, __ATOMIC_RELAXED)

/* For calls whose stack starts in their caller: inlined even without optimisation, and followed by
 * something, since a tail call would lose the caller's frame. */
#define NMT_IN_CALLER_ __attribute__((always_inline, artificial)) static inline
#define NMT_KEEP_FRAME_() __asm__ volatile("")

static inline void nmt_tag_push(const char *name)
{
    if (NMT_FUNCTION_(tag_push))
        NMT_FUNCTION_(tag_push)(name);
}

static inline void nmt_tag_pop(void)
{
    if (NMT_FUNCTION_(tag_pop))
        NMT_FUNCTION_(tag_pop)();
}

static inline nmt_arena *nmt_arena_create(const char *name)
{
    return NMT_FUNCTION_(arena_create) ? NMT_FUNCTION_(arena_create)(name) : NULL;
}

static inline void nmt_arena_push(nmt_arena *arena)
{
    if (NMT_FUNCTION_(arena_push))
        NMT_FUNCTION_(arena_push)(arena);
}

NMT_IN_CALLER_ void nmt_arena_alloc(nmt_arena *arena, const void *block, size_t size)
{
    if (arena)
        NMT_FUNCTION_(arena_alloc)(arena, block, size);
    NMT_KEEP_FRAME_();
}

static inline void nmt_arena_free(nmt_arena *arena, const void *block)
{
    if (arena)
        NMT_FUNCTION_(arena_free)(arena, block);
}

static inline void nmt_arena_reset(nmt_arena *arena)
{
    if (arena)
        NMT_FUNCTION_(arena_reset)(arena);
}

static inline void nmt_arena_destroy(nmt_arena *arena)
{
    if (arena)
        NMT_FUNCTION_(arena_destroy)(arena);
}

NMT_IN_CALLER_ void nmt_walk_start(struct nmt_walker *walker, size_t skip, size_t limit)
{
    walker->started_ = 0;
    if (NMT_FUNCTION_(walk_start))
        NMT_FUNCTION_(walk_start)(walker, skip, limit);
    NMT_KEEP_FRAME_();
}

static inline size_t nmt_walk_next(struct nmt_walker *walker, void **addresses, size_t count)
{
    return walker->started_ ? NMT_FUNCTION_(walk_next)(walker, addresses, count) : 0;
}

static inline int nmt_walk_end(const struct nmt_walker *walker)
{
    return walker->started_ ? NMT_FUNCTION_(walk_end)(walker) : NMT_NOT_LOADED;
}

NMT_IN_CALLER_ void *nmt_caller(void)
{
    void *address = NMT_FUNCTION_(caller) ? NMT_FUNCTION_(caller)() : NULL;

    NMT_KEEP_FRAME_();
    return address;
}

static inline int nmt_capture(const void *context, void **addresses, size_t count, int *end)
{
    if (NMT_FUNCTION_(capture))
        return NMT_FUNCTION_(capture)(context, addresses, count, end);
    if (end)
        *end = NMT_NOT_LOADED;
    return NMT_NOT_LOADED;
}

NMT_IN_CALLER_ nmt_stack nmt_stack_here(size_t skip, size_t limit)
{
    nmt_stack stack = NMT_FUNCTION_(stack_here) ? NMT_FUNCTION_(stack_here)(skip, limit) : 0;

    NMT_KEEP_FRAME_();
    return stack;
}

static inline nmt_stack nmt_stack_of(void *const *addresses, size_t count, int interrupted)
{
    return NMT_FUNCTION_(stack_of) ? NMT_FUNCTION_(stack_of)(addresses, count, interrupted) : 0;
}

static inline int nmt_stack_print(nmt_stack stack, int fd, unsigned options)
{
    return NMT_FUNCTION_(stack_print) ? NMT_FUNCTION_(stack_print)(stack, fd, options)
                                      : NMT_NOT_LOADED;
}

static inline nmt_fiber *nmt_fiber_register(const char *name, const void *context,
                                            const void *stack, size_t stack_size)
{
    if (!NMT_FUNCTION_(fiber_register))
        return NULL;
    return NMT_FUNCTION_(fiber_register)(name, 1, context, stack, stack_size);
}

static inline nmt_fiber *nmt_fiber_register_saved(const char *name,
                                                  const struct nmt_registers *registers,
                                                  const void *stack, size_t stack_size)
{
    if (!NMT_FUNCTION_(fiber_register))
        return NULL;
    return NMT_FUNCTION_(fiber_register)(name, 0, registers, stack, stack_size);
}

static inline void nmt_fiber_adopt(nmt_fiber *fiber)
{
    if (fiber)
        NMT_FUNCTION_(fiber_adopt)(fiber);
}

static inline void nmt_fiber_unregister(nmt_fiber *fiber)
{
    if (fiber)
        NMT_FUNCTION_(fiber_unregister)(fiber);
}

static inline void nmt_code_register(const void *start, size_t size, const char *name)
{
    if (NMT_FUNCTION_(code_register))
        NMT_FUNCTION_(code_register)(start, size, name);
}

static inline int nmt_read_totals(struct nmt_totals *totals)
{
    totals->live_bytes = totals->live_blocks = 0;
    totals->allocated_bytes = totals->allocated_blocks = 0;
    return NMT_FUNCTION_(totals) ? NMT_FUNCTION_(totals)(totals) : NMT_NOT_LOADED;
}

static inline int nmt_snapshot(const char *path)
{
    return NMT_FUNCTION_(snapshot) ? NMT_FUNCTION_(snapshot)(path) : NMT_NOT_LOADED;
}

#ifdef __cplusplus
}

/* Holds a tag until the end of its scope, also through an exception. */
class nmt_scoped_tag
{
  public:
    explicit nmt_scoped_tag(const char *name)
    {
        nmt_tag_push(name);
    }
    explicit nmt_scoped_tag(nmt_arena *arena)
    {
        nmt_arena_push(arena);
    }
    ~nmt_scoped_tag()
    {
        nmt_tag_pop();
    }
    nmt_scoped_tag(const nmt_scoped_tag &) = delete;
    nmt_scoped_tag &operator=(const nmt_scoped_tag &) = delete;
};
#endif

#endif
