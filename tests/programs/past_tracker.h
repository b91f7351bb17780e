/* Finds a function of the allocator's in a way that the tracker cannot follow: by its file.
 * Include it after the header that defines CHECK. */
#ifndef NMT_TESTS_PAST_TRACKER_H
#define NMT_TESTS_PAST_TRACKER_H

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

/* Of the library that defines malloc_usable_size. Allocates nothing. */
static inline void *past_tracker(const char *name)
{
    Dl_info library;
    const ElfW(Sym) * loaded;
    ElfW(Sym) stored;

    CHECK(dladdr1(dlsym(RTLD_DEFAULT, "malloc_usable_size"), &library, (void **)&loaded,
                  RTLD_DL_SYMENT) != 0);

    const char *base = library.dli_fbase;
    const char *names = library.dli_sname - loaded->st_name;
    int fd = open(library.dli_fname, O_RDONLY);

    /* The table begins with a symbol that has no name. */
    while (loaded->st_name != 0 || loaded->st_info != 0)
        loaded--;
    while (strcmp(names + loaded->st_name, name) != 0)
        loaded++;
    CHECK(pread(fd, &stored, sizeof stored, (const char *)loaded - base) == sizeof stored);
    CHECK(close(fd) == 0);
    return (void *)(base + stored.st_value);
}

static inline void *malloc_past_tracker(size_t size)
{
    return ((void *(*)(size_t))past_tracker("malloc"))(size);
}

static inline void free_past_tracker(void *block)
{
    ((void (*)(void *))past_tracker("free"))(block);
}

#endif
