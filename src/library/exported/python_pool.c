/* Python calls these wrappers in place of its allocator, once it runs, and only with that
 * interpreter's lock held. */
#include "exported/python_pool.h"

#include "exported/python_free_lists.h"
#include "preload/entry.h"
#include "startup/config.h"
#include "sys/recycler.h"
#include "track/arenas.h"
#include "track/runtimes.h"
#include "track/small_blocks.h"

/* The pool passes larger objects on to malloc. It gets its own memory in pieces of at least the
 * second size; smaller ones are for the interpreter's stack. */
enum { LARGEST_OBJECT = SMALL_BLOCKS_LARGEST, SMALLEST_PIECE = 256 << 10 };

enum { MARKS = 1 << 18, MARKED_BYTES = 64, MARKED_FOR_GOOD = UINT8_MAX };

enum { COLLECTOR_HEAD = 16 }; /* before an object that the cycle collector knows */

/* Python's PyMemAllocatorDomain, PyMemAllocatorEx and PyObjectArenaAllocator. */
enum domain { DOMAIN_BUFFERS = 1, DOMAIN_OBJECTS };

struct allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t size);
    void (*free)(void *context, void *block);
};

struct supplier {
    void *context;
    void *(*take)(void *context, size_t size);
    void (*give)(void *context, void *piece, size_t size);
};

typedef int tracer(const char *object, int is_ending, void *context);

static struct {
    void (*get)(enum domain, struct allocator *), (*set)(enum domain, struct allocator *);
    void (*get_supplier)(struct supplier *), (*set_supplier)(struct supplier *);
    tracer *(*get_tracer)(void **context); /* these two from 3.13 */
    int (*set_tracer)(tracer *, void *context);
} python;

static struct {
    struct allocator next; /* of both domains */
    /* How many counted blocks, and objects in them, have such an address. Under `exact` all are
     * marked. Neighbours share a cache line, so that this takes little of the host's cache. */
    _Atomic uint8_t *marks;
    struct supplier supplier;
    uint64_t mean;
    tag_id tag;
    struct nmt_arena *_Atomic arena; /* NULL once it is retired */
    const void *newest; /* the block that was last counted, until an object is made in it */
} pool;

static void unwrap(void);

static bool is_counting(void)
{
    if (unlikely(load_relaxed(&pool.arena) == NULL))
        unwrap();
    return entry_open() && load_relaxed(&pool.arena) != NULL;
}

ALWAYS_INLINE bool passes(size_t size)
{
    uint64_t left = entry_thread.pool_samples.countdown;

    if (size - 1 >= LARGEST_OBJECT)
        return true;
    if (unlikely(size >= left))
        return false;
    entry_thread.pool_samples.countdown = left - size;
    return true;
}

ALWAYS_INLINE _Atomic uint8_t *mark_of(const void *address)
{
    return &pool.marks[(uintptr_t)address / MARKED_BYTES % MARKS];
}

/* For a block, or the object in it. */
ALWAYS_INLINE bool may_be_counted(const void *address)
{
    return unlikely(load_relaxed(mark_of(address)) != 0);
}

static void change_mark(_Atomic uint8_t *mark, int change)
{
    uint8_t old = load_relaxed(mark);

    while (old != MARKED_FOR_GOOD &&
           !atomic_compare_exchange_weak(mark, &old, (uint8_t)(old + change)))
        continue;
}

static void note(const char *block, int change)
{
    change_mark(mark_of(block), change);
    change_mark(mark_of(block + COLLECTOR_HEAD), change);
}

/* A block that came from malloc stays there, however small realloc makes it. */
static void *count(void *block, size_t size, struct cpu_caller caller)
{
    if ((pool.mean != 0 && !sampler_takes_slow(&entry_thread.pool_samples, size, pool.mean)) ||
        block == NULL || !is_counting() || shadow_has(block))
        return block;

    struct block record = {entry_site(caller, LEDGER_KIND_ARENA_BLOCK, pool.tag), 0, size};

    pool.newest = block;
    if (arenas_allocated(pool.arena, block, sampler_weigh_at(record, pool.mean)))
        note(block, 1);
    return block;
}

static void count_free(const void *block)
{
    if (block != NULL && is_counting() && arenas_freed(pool.arena, block))
        note(block, -1);
}

static NOINLINE void *malloc_counted(void *context, size_t size)
{
    return count(pool.next.malloc(context, size), size, CPU_CALLER());
}

static void *pool_malloc(void *context, size_t size)
{
    return passes(size) ? pool.next.malloc(context, size) : malloc_counted(context, size);
}

static NOINLINE void *calloc_counted(void *context, size_t items, size_t size)
{
    return count(pool.next.calloc(context, items, size), items * size, CPU_CALLER());
}

/* Python has checked that the product fits. */
static void *pool_calloc(void *context, size_t items, size_t size)
{
    return passes(items * size) ? pool.next.calloc(context, items, size)
                                : calloc_counted(context, items, size);
}

static NOINLINE void *realloc_counted(void *context, void *old, size_t size, bool is_passing)
{
    uint64_t gap = entry_thread.samples.countdown;
    void *block = pool.next.realloc(context, old, size);
    /* A sampled heap knows few of its blocks, but each one moves its countdown. */
    bool is_on_heap = entry_thread.samples.countdown != gap;

    if (block != NULL)
        count_free(old);
    return is_passing || is_on_heap ? block : count(block, size, CPU_CALLER());
}

static void *pool_realloc(void *context, void *old, size_t size)
{
    bool is_passing = passes(size);

    /* Our frame in the stack of a malloc would keep that stack from being guessed. */
    if (is_passing && (!may_be_counted(old) || !entry_open() || shadow_has(old)))
        return pool.next.realloc(context, old, size);
    return realloc_counted(context, old, size, is_passing);
}

static NOINLINE void free_counted(void *context, void *block)
{
    count_free(block);
    pool.next.free(context, block);
}

static void pool_free(void *context, void *block)
{
    if (may_be_counted(block))
        free_counted(context, block);
    else
        pool.next.free(context, block);
}

static NOINLINE int recount(const char *object)
{
    enum { TYPE = 8, TYPE_FLAGS = 168, IS_COLLECTED = 1 << 14 };
    const char *type = RUNTIME_FIELD(const char *, object, TYPE);
    const char *block = RUNTIME_FIELD(unsigned long, type, TYPE_FLAGS) & IS_COLLECTED
                            ? object - COLLECTOR_HEAD
                            : object;
    bool is_new = block == pool.newest;
    struct block record =
        is_new || !is_counting() ? (struct block){0} : arenas_take_back(pool.arena, block);

    if (is_new)
        pool.newest = NULL;
    if (record.site != 0) {
        record.site = entry_site(CPU_CALLER(), LEDGER_KIND_ARENA_BLOCK, pool.tag);
        if (!arenas_allocated(pool.arena, block, record))
            note(block, -1);
    }
    return 0;
}

/* Python keeps some dead objects, and makes new ones in them without a call of its allocator. From
 * 3.13 it tells of each object that it makes, so such a block can move to the line that has it now.
 */
static int trace_object(const char *object, int is_ending, void *context)
{
    (void)context;
    return is_ending == 0 && may_be_counted(object) ? recount(object) : 0;
}

static void *take_piece(void *context, size_t size)
{
    if (size < SMALLEST_PIECE)
        return pool.supplier.take(context, size);
    entry_push_tag(pool.tag);

    void *piece = pool.supplier.take(context, size);

    entry_pop_tag();
    return piece;
}

/* Other mappings may take its place, and the pool then moves on to ever new addresses. */
static void give_piece(void *context, void *piece, size_t size)
{
    if (size >= SMALLEST_PIECE && pool.mean == 0 && load_relaxed(&pool.arena) != NULL)
        small_blocks_release((uintptr_t)piece, (uintptr_t)piece + size);
    pool.supplier.give(context, piece, size);
}

/* Whoever has wrapped one of ours since, as tracemalloc does, keeps it. */
static void unwrap(void)
{
    struct allocator now;
    struct supplier supplier;

    for (enum domain domain = DOMAIN_BUFFERS; domain <= DOMAIN_OBJECTS; domain++) {
        python.get(domain, &now);
        if (now.malloc == pool_malloc)
            python.set(domain, &pool.next);
    }
    python.get_supplier(&supplier);
    if (supplier.take == take_piece)
        python.set_supplier(&pool.supplier);
    if (python.get_tracer != NULL && python.get_tracer(NULL) == trace_object)
        python.set_tracer(NULL, NULL);
    python_free_lists_restore();
}

void python_pool_retire(void)
{
    struct nmt_arena *arena = atomic_exchange(&pool.arena, NULL);

    if (arena != NULL) {
        arenas_abandon(arena);
        memset((void *)pool.marks, 0, MARKS);
    }
}

#define FIND(function, name) (((function) = (__typeof__(function))host->symbol(host, name)) != NULL)

/* There is room for one tracer, and the program's own may take our place. A bypass makes the cycle
 * collector run at other times, so it is never the default. */
static void follow_reuse(const struct runtime_host *host)
{
    if (!FIND(python.get_tracer, "PyRefTracer_GetTracer")) {
        if (pool.mean == 0)
            python_free_lists_bypass(host);
    } else if (FIND(python.set_tracer, "PyRefTracer_SetTracer") &&
               python.get_tracer(NULL) == NULL) {
        python.set_tracer(trace_object, NULL);
    }
}

/* Only the plain pool is wrapped. With PYTHONMALLOC=malloc the objects are on the heap already, and
 * one who has wrapped it before us could later put back what it found. */
static bool wrap(const struct runtime_host *host)
{
    int (*has_lock)(void);
    const char *(*name)(void);

    if (config.settings.python < SETTINGS_PYTHON_SAMPLED || !FIND(has_lock, "PyGILState_Check") ||
        !FIND(name, "_PyMem_GetCurrentAllocatorName") || !FIND(python.get, "PyMem_GetAllocator") ||
        !FIND(python.set, "PyMem_SetAllocator") ||
        !FIND(python.get_supplier, "PyObject_GetArenaAllocator") ||
        !FIND(python.set_supplier, "PyObject_SetArenaAllocator"))
        return true;
    if (!has_lock())
        return false;
    if (load_relaxed(&pool.arena) == NULL && pool.tag != 0)
        unwrap();
    if (name() == NULL || strcmp(name(), "pymalloc") != 0)
        return true;
    pool.mean = config.settings.python == SETTINGS_PYTHON_EXACT ? 0 : LEDGER_POOL_SAMPLE_BYTES;
    pool.tag =
        tags_intern("Python objects", pool.mean == 0 ? LEDGER_TAG_POOL : LEDGER_TAG_SAMPLED_POOL);
    if (pool.marks == NULL)
        pool.marks = pages_take(&recycler_pool, MARKS);
    if (pool.tag != 0 && pool.marks != NULL && load_relaxed(&pool.arena) == NULL)
        store_release(&pool.arena, pool.mean == 0 ? arenas_create_for_small_blocks(pool.tag)
                                                  : arenas_create(pool.tag));
    if (load_relaxed(&pool.arena) == NULL)
        return true;
    if (pool.mean == 0)
        memset((void *)pool.marks, MARKED_FOR_GOOD, MARKS);
    python.get(DOMAIN_OBJECTS, &pool.next);

    struct allocator ours = {pool.next.context, pool_malloc, pool_calloc, pool_realloc, pool_free};
    struct supplier supplier;

    python.set(DOMAIN_OBJECTS, &ours);
    python.set(DOMAIN_BUFFERS, &ours);
    follow_reuse(host);
    python.get_supplier(&supplier);
    if (supplier.take != take_piece) {
        pool.supplier = supplier;
        supplier.take = take_piece;
        supplier.give = give_piece;
        python.set_supplier(&supplier);
    }
    return true;
}

/* A forked child is wrapped already, but has a ledger of its own. */
static bool on_first_run(const struct runtime_host *host)
{
    bool is_done = wrap(host);

    if (load_relaxed(&pool.arena) != NULL && pool.mean != 0 && python.get_tracer == NULL)
        atomic_fetch_or(&ledger_writer_header->flags, LEDGER_UNSEEN_REUSE);
    return is_done;
}

__attribute__((constructor)) static void start(void)
{
    runtimes_on_first_run[LEDGER_PYTHON] = on_first_run;
}
