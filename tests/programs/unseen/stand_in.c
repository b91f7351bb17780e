/* An allocator that is shaped like a recent mimalloc: it has its own strdup, strndup and realpath,
 * which do not go through malloc. It reserves its memory at once, and never reuses any. */
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ARENA = 64 << 20, HEADER = 16 };

static void *take(size_t size)
{
    static const char complaint[] = "mimalloc: no memory\n";
    static char *next;

    if (next == NULL)
        next = mmap(NULL, ARENA, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (next == MAP_FAILED)
        _exit((int)write(STDERR_FILENO, complaint, sizeof complaint - 1));

    char *block = next + HEADER;

    ((size_t *)block)[-1] = size;
    next = block + (size + HEADER - 1) / HEADER * HEADER;
    return block;
}

__attribute__((noipa)) void *mi_malloc(size_t size)
{
    return take(size);
}

/* As some later version might add. */
void *mi_malloc_tomorrow(size_t size)
{
    return take(size);
}

#ifdef REPLACES_MALLOC

void *malloc(size_t size)
{
    return take(size);
}

void *calloc(size_t count, size_t size)
{
    return take(count * size);
}

void *realloc(void *old, size_t size)
{
    size_t old_size = old == NULL ? 0 : ((size_t *)old)[-1];

    return old == NULL ? take(size) : memcpy(take(size), old, old_size < size ? old_size : size);
}

void free(void *block)
{
    (void)block;
}

static char *copy(const char *text, size_t length)
{
    return memcpy(take(length + 1), text, length);
}

char *strdup(const char *text)
{
    return copy(text, strlen(text));
}

char *strndup(const char *text, size_t limit)
{
    return copy(text, strnlen(text, limit));
}

char *realpath(const char *path, char *buffer)
{
    return buffer == NULL ? copy(path, strlen(path)) : strcpy(buffer, path);
}

#endif
