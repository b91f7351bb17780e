#include "preload/libc.h"

#include "preload/next.h"

#include <errno.h>

/* Each takes at most four integers or pointers, which a tail call leaves where they are. */
// clang-format off
#define FUNCTIONS(X)                                                                               \
    X(__pthread_register_cancel) X(__pthread_unregister_cancel) X(__pthread_unwind_next)           \
    X(__sigsetjmp) X(bcmp) X(getauxval) X(memchr) X(memcmp) X(memcpy) X(memmem) X(memmove)         \
    X(mempcpy) X(memset) X(pthread_attr_destroy) X(pthread_attr_getdetachstate)                    \
    X(pthread_attr_getguardsize) X(pthread_attr_getstack) X(pthread_attr_getstacksize)             \
    X(pthread_attr_init) X(pthread_getspecific) X(pthread_mutex_consistent) X(pthread_mutex_init)  \
    X(pthread_mutex_trylock) X(pthread_mutexattr_init) X(pthread_mutexattr_setrobust)              \
    X(pthread_self) X(stpcpy) X(strchr) X(strcmp) X(strcpy) X(strcspn) X(strlen) X(strncmp)        \
    X(strnlen) X(strpbrk) X(strrchr) X(strspn) X(strstr)
// clang-format on

typedef long function(long, long, long, long);

#define MEMBER(name) function *_Atomic to_##name;
static struct {
    FUNCTIONS(MEMBER)
} found;

/* NULL under musl. */
static const struct link_map *find_glibc(void)
{
    return elf_image_definer(elf_image_first_map(), "gnu_get_libc_version");
}

/* Neither is ever unloaded. Until there is one, no other thread can be changing the list. */
const struct link_map *libc_threads(void)
{
    static const struct link_map *_Atomic known;
    const struct link_map *map = load_acquire(&known);

    if (map != NULL)
        return map;
    /* Sanitizers and we define pthread_create too, but not this. */
    map = elf_image_definer(elf_image_first_map(), "__pthread_unwind_next");
    store_release(&known, map);
    return map;
}

static void *find_in(const struct link_map *glibc, const char *name)
{
    if (glibc == NULL)
        return next_function(name);

    void *function = elf_image_function(glibc, name);

    return function != NULL ? function : elf_image_function(libc_threads(), name);
}

void *libc_function(const char *name)
{
    return find_in(find_glibc(), name);
}

/* All at once, because a go-between that has shed the loader's data can look nothing up. */
static COLD void find_all(void)
{
    const struct link_map *glibc = find_glibc();

#define FIND(name) store_relaxed(&found.to_##name, (function *)find_in(glibc, #name));
    FUNCTIONS(FIND)
}

static COLD long call_first(long a, long b, long c, long d, function *_Atomic *place)
{
    find_all();
    return load_relaxed(place) != NULL ? load_relaxed(place)(a, b, c, d) : ENOSYS;
}

#define DEFINE(name)                                                                               \
    INTERNAL __attribute__((used)) function libc_##name __asm__(#name);                            \
    long libc_##name(long a, long b, long c, long d)                                               \
    {                                                                                              \
        if (unlikely(load_relaxed(&found.to_##name) == NULL))                                      \
            return call_first(a, b, c, d, &found.to_##name);                                       \
        return load_relaxed(&found.to_##name)(a, b, c, d);                                         \
    }
FUNCTIONS(DEFINE)
