/* nmt.h: lets a program tell nmt what its memory is for. For C and C++.
 *
 * There is nothing to link. Where libnmt.so is not preloaded, every function here does nothing. All
 * may be called from any thread, and none changes errno. */
#ifndef NMT_H
#define NMT_H

#include <errno.h>
#include <stddef.h>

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
 * the library. None may be called from a signal handler. */
typedef struct nmt_arena nmt_arena;

static inline nmt_arena *nmt_arena_create(const char *name);
static inline void nmt_arena_push(nmt_arena *arena);
/* Call after handing out a block, and before taking it back. */
static inline void nmt_arena_alloc(nmt_arena *arena, const void *block, size_t size);
static inline void nmt_arena_free(nmt_arena *arena, const void *block);
/* Both count all of the arena's blocks as freed. Neither frees the pool's memory. */
static inline void nmt_arena_reset(nmt_arena *arena);
static inline void nmt_arena_destroy(nmt_arena *arena);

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

/* Inlined even without optimisation, so that the stack starts in the pool. */
__attribute__((always_inline, artificial)) static inline void
nmt_arena_alloc(nmt_arena *arena, const void *block, size_t size)
{
    if (arena)
        NMT_FUNCTION_(arena_alloc)(arena, block, size);
    __asm__ volatile(""); /* a tail call would lose the pool's frame */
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
