/* Obeys lines on its input, and answers each with its process id:
 *   leak N, cache N, tooth N   that site holds N blocks of 1024 bytes from now on
 *   churn N                    allocates and frees N such blocks
 *   exec                       starts again */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK = 1024 };

typedef void *address;

struct pile {
    void *top; /* each block begins with the address of the one below */
    long count;
};

/* The assembler comment keeps the functions apart, and malloc from being a tail call. */
#define SITE(name)                                                                                 \
    __attribute__((noinline)) static address name(void)                                            \
    {                                                                                              \
        void *block = malloc(BLOCK);                                                               \
        __asm__ volatile("# " #name);                                                              \
        return block;                                                                              \
    }

SITE(leak)
SITE(cache)
SITE(tooth)
SITE(churn)

static void resize(struct pile *pile, long count, void *(*site)(void))
{
    for (; pile->count < count; pile->count++) {
        void **block = site();

        *block = pile->top;
        pile->top = block;
    }
    for (; pile->count > count; pile->count--) {
        void **block = pile->top;

        pile->top = *block;
        free((void *)block);
    }
}

int main(int argc, char **argv)
{
    static struct pile leaked, cached, teeth;
    char line[64];

    while (argc > 0 && printf("%d\n", getpid()) > 0 && fflush(stdout) == 0 &&
           fgets(line, sizeof line, stdin) != NULL) {
        long count = strtol(line + strcspn(line, " "), NULL, 10);

        if (strstr(line, "leak") != NULL)
            resize(&leaked, count, leak);
        if (strstr(line, "cache") != NULL)
            resize(&cached, count, cache);
        if (strstr(line, "tooth") != NULL)
            resize(&teeth, count, tooth);
        while (strstr(line, "churn") != NULL && count-- > 0)
            free(churn());
        if (strstr(line, "exec") != NULL)
            execv(argv[0], argv);
    }
    resize(&leaked, 0, leak);
    return 0;
}
