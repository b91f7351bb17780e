/* The allocators' own functions that are counted. Each entry is a family, a name, a form (see
 * interfaces.h), and a letter for each argument up to the last that matters:
 *
 *     s  the size                  p  the block that is freed or resized
 *     n  a count, times the size   r  where the new block is stored
 *     t  a string to copy          R  where the old block is, and the new one is stored
 *     l  a limit on its length     b  a buffer, or NULL to have one allocated
 *     -  anything else */
#ifndef NMT_PRELOAD_INTERFACE_LIST_H
#define NMT_PRELOAD_INTERFACE_LIST_H

/* clang-format off */
#define INTERFACE_LIST_STANDARD(X, family) \
    X(family, malloc, ALLOCATE, "s") \
    X(family, calloc, ALLOCATE, "ns") \
    X(family, realloc, ALLOCATE, "ps") \
    X(family, memalign, ALLOCATE, "-s") \
    X(family, aligned_alloc, ALLOCATE, "-s") \
    X(family, posix_memalign, ALLOCATE, "r-s") \
    X(family, valloc, ALLOCATE, "s") \
    X(family, pvalloc, ALLOCATE, "s") \
    X(family, free, FREE, "p") \
    X(family, free_sized, FREE, "p") \
    X(family, free_aligned_sized, FREE, "p") \
    X(family, __libc_malloc, ALLOCATE, "s") \
    X(family, __libc_calloc, ALLOCATE, "ns") \
    X(family, __libc_realloc, ALLOCATE, "ps") \
    X(family, __libc_memalign, ALLOCATE, "-s") \
    X(family, __libc_valloc, ALLOCATE, "s") \
    X(family, __libc_pvalloc, ALLOCATE, "s") \
    X(family, __libc_free, FREE, "p")

/* libc's own versions of these, where it has them, call malloc. */
#define INTERFACE_LIST_REPLACEMENT(X) \
    X(REPLACEMENT, strdup, ALLOCATE, "t") \
    X(REPLACEMENT, strndup, ALLOCATE, "tl") \
    X(REPLACEMENT, __strdup, ALLOCATE, "t") \
    X(REPLACEMENT, __strndup, ALLOCATE, "tl") \
    X(REPLACEMENT, realpath, PATH, "-b") \
    X(REPLACEMENT, reallocarray, ALLOCATE, "pns") \
    X(REPLACEMENT, reallocarr, ALLOCATE, "Rns") \
    X(REPLACEMENT, reallocf, CONSUME, "ps") \
    X(REPLACEMENT, _aligned_malloc, ALLOCATE, "-s") \
    X(REPLACEMENT, __posix_memalign, ALLOCATE, "r-s") \
    X(REPLACEMENT, cfree, FREE, "p") \
    X(REPLACEMENT, vfree, FREE, "p") \
    X(REPLACEMENT, __libc_cfree, FREE, "p")

/* Those that also come with a heap as their first argument. */
#define INTERFACE_LIST_MIMALLOC_HEAP(X, prefix, heap) \
    X(MIMALLOC, prefix##malloc, ALLOCATE, heap "s") \
    X(MIMALLOC, prefix##malloc_small, ALLOCATE, heap "s") \
    X(MIMALLOC, prefix##malloc_aligned, ALLOCATE, heap "s") \
    X(MIMALLOC, prefix##zalloc, ALLOCATE, heap "s") \
    X(MIMALLOC, prefix##zalloc_small, ALLOCATE, heap "s") \
    X(MIMALLOC, prefix##calloc, ALLOCATE, heap "ns") \
    X(MIMALLOC, prefix##realloc, ALLOCATE, heap "ps")

#define INTERFACE_LIST_MIMALLOC_MORE(X, prefix, heap) \
    INTERFACE_LIST_MIMALLOC_HEAP(X, prefix, heap) \
    X(MIMALLOC, prefix##malloc_aligned_at, ALLOCATE, heap "s") \
    X(MIMALLOC, prefix##mallocn, ALLOCATE, heap "ns") \
    X(MIMALLOC, prefix##zalloc_aligned, ALLOCATE, heap "s") \
    X(MIMALLOC, prefix##zalloc_aligned_at, ALLOCATE, heap "s") \
    X(MIMALLOC, prefix##calloc_aligned, ALLOCATE, heap "ns") \
    X(MIMALLOC, prefix##calloc_aligned_at, ALLOCATE, heap "ns") \
    X(MIMALLOC, prefix##realloc_aligned, ALLOCATE, heap "ps") \
    X(MIMALLOC, prefix##realloc_aligned_at, ALLOCATE, heap "ps") \
    X(MIMALLOC, prefix##reallocn, ALLOCATE, heap "pns") \
    X(MIMALLOC, prefix##reallocf, CONSUME, heap "ps") \
    X(MIMALLOC, prefix##rezalloc, ALLOCATE, heap "ps") \
    X(MIMALLOC, prefix##rezalloc_aligned, ALLOCATE, heap "ps") \
    X(MIMALLOC, prefix##rezalloc_aligned_at, ALLOCATE, heap "ps") \
    X(MIMALLOC, prefix##recalloc, ALLOCATE, heap "pns") \
    X(MIMALLOC, prefix##recalloc_aligned, ALLOCATE, heap "pns") \
    X(MIMALLOC, prefix##recalloc_aligned_at, ALLOCATE, heap "pns") \
    X(MIMALLOC, prefix##strdup, ALLOCATE, heap "t") \
    X(MIMALLOC, prefix##strndup, ALLOCATE, heap "tl") \
    X(MIMALLOC, prefix##realpath, PATH, heap "-b")

#define INTERFACE_LIST_MIMALLOC(X) \
    INTERFACE_LIST_MIMALLOC_MORE(X, mi_, "") \
    INTERFACE_LIST_MIMALLOC_MORE(X, mi_heap_, "-") \
    INTERFACE_LIST_MIMALLOC_HEAP(X, mi_theap_, "-") \
    X(MIMALLOC, mi_memalign, ALLOCATE, "-s") \
    X(MIMALLOC, mi_aligned_alloc, ALLOCATE, "-s") \
    X(MIMALLOC, mi_posix_memalign, ALLOCATE, "r-s") \
    X(MIMALLOC, mi_valloc, ALLOCATE, "s") \
    X(MIMALLOC, mi_pvalloc, ALLOCATE, "s") \
    X(MIMALLOC, mi_reallocarray, ALLOCATE, "pns") \
    X(MIMALLOC, mi_reallocarr, ALLOCATE, "Rns") \
    X(MIMALLOC, mi_aligned_recalloc, ALLOCATE, "pns") \
    X(MIMALLOC, mi_aligned_offset_recalloc, ALLOCATE, "pns") \
    X(MIMALLOC, mi_expand, ALLOCATE, "ps") \
    X(MIMALLOC, mi__expand, ALLOCATE, "ps") \
    X(MIMALLOC, mi_mbsdup, ALLOCATE, "t") \
    X(MIMALLOC, mi_umalloc, ALLOCATE, "s") \
    X(MIMALLOC, mi_umalloc_small, ALLOCATE, "s") \
    X(MIMALLOC, mi_umalloc_aligned, ALLOCATE, "s") \
    X(MIMALLOC, mi_uzalloc_small, ALLOCATE, "s") \
    X(MIMALLOC, mi_uzalloc_aligned, ALLOCATE, "s") \
    X(MIMALLOC, mi_ucalloc, ALLOCATE, "ns") \
    X(MIMALLOC, mi_urealloc, ALLOCATE, "ps") \
    X(MIMALLOC, mi_new, NEW, "s") \
    X(MIMALLOC, mi_new_nothrow, NEW, "s") \
    X(MIMALLOC, mi_new_aligned, NEW, "s") \
    X(MIMALLOC, mi_new_aligned_nothrow, NEW, "s") \
    X(MIMALLOC, mi_new_n, NEW, "ns") \
    X(MIMALLOC, mi_new_realloc, NEW, "ps") \
    X(MIMALLOC, mi_new_reallocn, NEW, "pns") \
    X(MIMALLOC, mi_heap_alloc_new, NEW, "-s") \
    X(MIMALLOC, mi_heap_alloc_new_n, NEW, "-ns") \
    X(MIMALLOC, mi_free, FREE, "p") \
    X(MIMALLOC, mi_free_small, FREE, "p") \
    X(MIMALLOC, mi_free_size, FREE, "p") \
    X(MIMALLOC, mi_free_aligned, FREE, "p") \
    X(MIMALLOC, mi_free_size_aligned, FREE, "p") \
    X(MIMALLOC, mi_cfree, FREE, "p") \
    X(MIMALLOC, mi_ufree, FREE, "p") \
    X(MIMALLOC, mi_heap_destroy, DESTROY, "")

#define INTERFACE_LIST_TCMALLOC_OPERATORS(X, new, delete) \
    X(TCMALLOC, new, NEW, "s") \
    X(TCMALLOC, new##_nothrow, NEW, "s") \
    X(TCMALLOC, new##_aligned, NEW, "s") \
    X(TCMALLOC, new##_aligned_nothrow, NEW, "s") \
    X(TCMALLOC, delete, FREE, "p") \
    X(TCMALLOC, delete##_nothrow, FREE, "p") \
    X(TCMALLOC, delete##_sized, FREE, "p") \
    X(TCMALLOC, delete##_aligned, FREE, "p") \
    X(TCMALLOC, delete##_aligned_nothrow, FREE, "p") \
    X(TCMALLOC, delete##_sized_aligned, FREE, "p")

#define INTERFACE_LIST_TCMALLOC(X) \
    INTERFACE_LIST_TCMALLOC_OPERATORS(X, tc_new, tc_delete) \
    INTERFACE_LIST_TCMALLOC_OPERATORS(X, tc_newarray, tc_deletearray) \
    X(TCMALLOC, tc_malloc, ALLOCATE, "s") \
    X(TCMALLOC, tc_malloc_skip_new_handler, ALLOCATE, "s") \
    X(TCMALLOC, tc_calloc, ALLOCATE, "ns") \
    X(TCMALLOC, tc_realloc, ALLOCATE, "ps") \
    X(TCMALLOC, tc_memalign, ALLOCATE, "-s") \
    X(TCMALLOC, tc_posix_memalign, ALLOCATE, "r-s") \
    X(TCMALLOC, tc_valloc, ALLOCATE, "s") \
    X(TCMALLOC, tc_pvalloc, ALLOCATE, "s") \
    X(TCMALLOC, tc_free, FREE, "p") \
    X(TCMALLOC, tc_free_sized, FREE, "p") \
    X(TCMALLOC, tc_free_aligned_sized, FREE, "p") \
    X(TCMALLOC, tc_cfree, FREE, "p")

#define INTERFACE_LIST(X) \
    INTERFACE_LIST_STANDARD(X, LIBC) \
    INTERFACE_LIST_STANDARD(X, REPLACEMENT) \
    INTERFACE_LIST_REPLACEMENT(X) \
    INTERFACE_LIST_MIMALLOC(X) \
    INTERFACE_LIST_TCMALLOC(X)
/* clang-format on */

#endif
