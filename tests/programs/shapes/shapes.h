// A path is a list of indexes into `shapes`, ended by END. Each shape makes one kind of frame and
// follows the rest of the path from inside it. tests/e2e/shapes.py generates the table.
#ifndef NMT_TESTS_SHAPES_H
#define NMT_TESTS_SHAPES_H

enum { END = 255 };

typedef const unsigned char *path;
typedef void shape(path rest);

extern shape *const shapes[];

shape allocate, by_qsort, by_signal, by_alternate_stack, by_lazy_binding, by_thread, by_fiber;

// Another number each time, below `limit`.
unsigned vary(unsigned limit);

void use(void *memory, ...);

// The plugin's. Its resolver calls `resolving`.
void bound_lazily(void);
void resolving(void);

#define FOLLOW(rest)                                                                               \
    do {                                                                                           \
        (*(rest) == END ? allocate : shapes[*(rest)])((rest) + 1);                                 \
        __asm__ volatile(""); /* no tail call */                                                   \
    } while (0)

#endif
