/* Calls mimalloc, or with TCMALLOC tcmalloc, by its own names. Each round of keep_each keeps one
 * block of each size from 1,000 up; the number of sizes is printed. The other functions keep none.
 */
#include "hosts/host.h"

#include <stdint.h>

#define SITE __attribute__((noipa)) static void
#define KEEP(call) CHECK((sink = (call)) != NULL)

static void *volatile sink;
static size_t size;

#ifdef TCMALLOC

void *tc_malloc(size_t), *tc_calloc(size_t, size_t), *tc_realloc(void *, size_t);
void *tc_memalign(size_t, size_t), *tc_valloc(size_t), *tc_new(size_t), *tc_newarray(size_t);
void *tc_new_aligned(size_t, size_t), *tc_new_nothrow(size_t, const void *);
int tc_posix_memalign(void **, size_t, size_t);
void tc_free(void *), tc_free_sized(void *, size_t), tc_delete(void *), tc_deletearray(void *);

void *(*volatile initialised)(size_t) = tc_malloc;

SITE keep_each(void)
{
    void *block;

    KEEP(tc_malloc(size++));
    KEEP(initialised(size++));
    KEEP(((void *(*)(size_t))dlsym(RTLD_DEFAULT, "tc_malloc"))(size++));
    KEEP(tc_calloc(size++, 1));
    KEEP(tc_realloc(tc_malloc(7), size++));
    KEEP(tc_memalign(256, size++));
    KEEP(tc_valloc(size++));
    KEEP(tc_posix_memalign(&block, 64, size++) == 0 ? block : NULL);
    KEEP(tc_new(size++));
    KEEP(tc_newarray(size++));
    KEEP(tc_new_aligned(size++, 128));
    KEEP(tc_new_nothrow(size++, &block));
    CHECK(tc_realloc(sink, SIZE_MAX / 2) == NULL);
}

SITE free_each(void)
{
    tc_free(sink = malloc(10));
    free(tc_malloc(10));
    tc_free_sized(tc_malloc(10), 10);
    tc_delete(tc_new(10));
    tc_deletearray(tc_newarray(10));
    CHECK(tc_realloc(tc_malloc(10), 0) == NULL);
}

#else

void *mi_malloc(size_t), *mi_calloc(size_t, size_t), *mi_realloc(void *, size_t);
void *mi_malloc_aligned(size_t, size_t), *mi_reallocf(void *, size_t), *mi_new(size_t);
void *mi_new_n(size_t, size_t), *mi_new_realloc(void *, size_t), *mi_expand(void *, size_t);
void *mi_heap_new(void), *mi_heap_malloc(void *, size_t);
void *mi_heap_malloc_aligned_at(void *, size_t, size_t, size_t);
void *mi_heap_recalloc_aligned_at(void *, void *, size_t, size_t, size_t, size_t);
char *mi_strdup(const char *), *mi_strndup(const char *, size_t);
char *mi_realpath(const char *, char *);
int mi_posix_memalign(void **, size_t, size_t), mi_reallocarr(void *, size_t, size_t);
void mi_free(void *), mi_free_size(void *, size_t), mi_heap_destroy(void *), mi_heap_delete(void *);

void *(*volatile initialised)(size_t) = mi_malloc;

static const char *text_of(size_t bytes)
{
    static char text[2000];

    memset(text, 'x', sizeof text - 1);
    return text + sizeof text - bytes;
}

SITE keep_each(void)
{
    void *heap = mi_heap_new();
    void *block;

    KEEP(mi_malloc(size++));
    KEEP(initialised(size++));
    KEEP(((void *(*)(size_t))dlsym(RTLD_DEFAULT, "mi_malloc"))(size++));
    KEEP(mi_calloc(size++, 1));
    KEEP(mi_realloc(mi_malloc(7), size++));
    KEEP(mi_malloc_aligned(size++, 256));
    KEEP(mi_posix_memalign(&block, 64, size++) == 0 ? block : NULL);
    block = mi_malloc(7);
    KEEP(mi_reallocarr(&block, size++, 1) == 0 ? block : NULL);
    KEEP(mi_new(size++));
    KEEP(mi_new_n(size++, 1));
    KEEP(mi_new_realloc(mi_new(7), size++));
    KEEP(mi_strdup(text_of(size++)));
    KEEP(mi_strndup(text_of(2000), size++ - 1));
    KEEP(mi_heap_recalloc_aligned_at(heap, mi_heap_malloc(heap, 7), 1, size++, 64, 8));
    CHECK((uintptr_t)sink % 64 == 56);
    CHECK(mi_realloc(sink, SIZE_MAX / 2) == NULL && mi_expand(sink, 1 << 20) == NULL);
    mi_heap_delete(heap);
}

SITE free_each(void)
{
    void *heap = mi_heap_new();

#ifndef BESIDE_MALLOC
    mi_free(sink = malloc(10));
    free(mi_malloc(10));
#endif
    mi_free_size(mi_malloc(10), 10);
    mi_free(mi_realpath("/", NULL));
    CHECK(mi_reallocf(mi_malloc(10), SIZE_MAX / 2) == NULL);
    for (size_t i = 0; i < 200; i++) {
        KEEP(mi_heap_malloc(heap, i % 50 == 0 ? 300000 : i));
        KEEP(mi_heap_malloc_aligned_at(heap, 40, 512, 8));
    }
    mi_heap_destroy(heap);
}

#endif

int main(void)
{
    for (int round = 0; round < 100; round++) {
        size = 1000;
        keep_each();
        free_each();
    }
    printf("%zu\n", size - 1000);
}
