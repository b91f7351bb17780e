#include "sys/namespaces.h"

#include "sys/compiler.h"
#include "sys/elf_image.h"

#include <pthread.h>

enum { MAX_NAMESPACES = 16 };

/* From glibc 2.35, once its version is 2. */
struct listed {
    struct r_debug base;
    const struct listed *next;
};

/* In the loader's data, this follows an array of all namespaces, whose size differs by release. */
struct counted {
    size_t count;
    pthread_mutex_t locks[2];
};

/* The loader's own, of which the executable may have a stale copy under the same name. */
static const struct listed *_Atomic first_listed;
static const struct counted *_Atomic counted;
static _Atomic size_t noted;

static const struct counted *find_counted(const struct link_map *loader)
{
    const ElfW(Sym) *data = elf_image_symbol(loader, "_rtld_global");
    const size_t step = MAX_NAMESPACES * sizeof(void *);

    for (size_t at = step; data != NULL && at + sizeof(struct counted) <= data->st_size;
         at += step) {
        const struct counted *place = (const void *)(loader->l_addr + data->st_value + at);

        if (place->count - 1 < MAX_NAMESPACES &&
            place->locks[0].__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
            place->locks[1].__data.__kind == PTHREAD_MUTEX_RECURSIVE)
            return place;
    }
    return NULL;
}

static size_t count_now(void)
{
    const struct listed *space = load_relaxed(&first_listed);
    size_t count = 1;

    if (load_relaxed(&counted) != NULL)
        return __atomic_load_n(&load_relaxed(&counted)->count, __ATOMIC_RELAXED);
    while (space != NULL && space->base.r_version >= 2 &&
           (space = __atomic_load_n(&space->next, __ATOMIC_ACQUIRE)) != NULL)
        count++;
    return count;
}

void namespaces_note_one(const struct link_map *first)
{
    const struct link_map *loader = elf_image_definer(first, "_dl_allocate_tls");

    store_relaxed(&first_listed, elf_image_function(loader, "_r_debug"));
    /* That function came with the list. _dl_find_object did too, but older releases have got it. */
    if (elf_image_symbol(elf_image_definer(first, "gnu_get_libc_version"), "epoll_pwait2") == NULL)
        store_relaxed(&counted, find_counted(loader));
    store_release(&noted, 1);
}

void namespaces_note(const struct link_map *first)
{
    namespaces_note_one(first);
    store_release(&noted, count_now());
}

bool namespaces_have_grown(void)
{
    size_t before = load_acquire(&noted);

    return before != 0 && count_now() > before;
}
