/* The program whose files are stored in this folder. It has a little of all that a file can hold.
 */
#include "nmt.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#define FRAME __attribute__((noipa)) static

static void *volatile kept[4];

FRAME void keep(int slot, size_t size)
{
    kept[slot] = malloc(size);
}

FRAME void lose(void)
{
    for (int i = 0; i < 10; i++)
        kept[3] = malloc(700);
    kept[3] = NULL;
}

FRAME void borrow(void)
{
    void *volatile block = malloc(1000000);

    free(block);
}

FRAME void reserve(void)
{
    void *pages = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    mprotect(pages, 1 << 16, PROT_READ | PROT_WRITE);
}

FRAME void *rest(void *unused)
{
    return unused;
}

int main(void)
{
    nmt_arena *arena = nmt_arena_create("pool");
    pthread_t thread;

    lose();
    keep(0, 5000);
    nmt_tag_push("cache");
    keep(1, 30000);
    nmt_tag_pop();
    nmt_arena_push(arena);
    keep(2, 65536);
    nmt_tag_pop();
    nmt_arena_alloc(arena, kept[2], 123);
    borrow();
    reserve();
    return nmt_stack_here(0, 0) == 0 || pthread_create(&thread, NULL, rest, NULL) != 0 ||
           pthread_join(thread, NULL) != 0;
}
