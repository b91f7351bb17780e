/* Tags and an arena, through nesting, realloc, a thread and a fork. Prints "done". */
#include "nmt.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KB = 1024, BLOCKS = 5000, BLOCK = 16 };

static void *volatile kept;
static char *chunk;
static nmt_arena *arena;

__attribute__((noipa)) static void *untagged_thread(void *unused)
{
    kept = malloc(500 * KB);
    return unused;
}

static void use_tags(void)
{
    pthread_t thread;

    nmt_tag_pop();
    nmt_tag_push("outer");
    kept = malloc(100 * KB);
    kept = malloc(KB);
    nmt_tag_push("inner");
    kept = realloc(kept, 200 * KB);
    nmt_tag_pop();
    kept = calloc(300, KB);
    nmt_tag_push("starter");
    pthread_create(&thread, NULL, untagged_thread, NULL);
    pthread_join(thread, NULL);
    nmt_tag_pop();
    nmt_tag_pop();
}

__attribute__((noipa)) static void take_blocks(int count)
{
    for (int i = 0; i < count; i++)
        nmt_arena_alloc(arena, chunk + i * BLOCK, BLOCK);
}

static void use_arena(void)
{
    arena = nmt_arena_create("pool");
    nmt_arena_push(arena);
    chunk = malloc(1024 * KB);
    nmt_tag_pop();
    take_blocks(BLOCKS);
    nmt_arena_reset(arena);
    take_blocks(BLOCKS);
    for (int i = 0; i < BLOCKS; i += 2)
        nmt_arena_free(arena, chunk + i * BLOCK);
    nmt_arena_free(arena, chunk);
}

static void use_both_in_child(void)
{
    nmt_tag_push("forked");
    if (fork() == 0) {
        kept = malloc(700 * KB);
        nmt_arena_free(arena, chunk + BLOCK);
        take_blocks(3);
        _exit(0);
    }
    nmt_tag_pop();
    wait(NULL);
}

int main(int argc, char **argv)
{
    (void)argv;
    use_tags();
    use_arena();
    if (argc > 1)
        use_both_in_child();
    puts("done");
    return 0;
}
