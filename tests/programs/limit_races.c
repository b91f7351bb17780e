/* What one thread meets while another runs into a limit. argv[1] chooses the case. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROUNDS = 200000 };

static void *volatile kept;
static atomic_int refusals;
static atomic_bool is_done;

static void *ask_for_too_much(void *unused)
{
    while (!is_done) {
        kept = malloc((size_t)1 << 60);
        refusals++;
    }
    return unused;
}

static int allocate_beside_greed(void)
{
    pthread_t thread;
    int failed = 0;

    pthread_create(&thread, NULL, ask_for_too_much, NULL);
    for (int i = 0; i < ROUNDS || refusals < ROUNDS / 10; i++) {
        void *volatile block = malloc(16);

        failed += block == NULL;
        free(block);
    }
    is_done = 1;
    pthread_join(thread, NULL);
    printf("%d failed\n", failed);
    return 0;
}

static void *pass_limit(void *unused)
{
    kept = malloc(2 << 20);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    char byte;

    if (argc < 2 || strcmp(argv[1], "greedy") == 0)
        return allocate_beside_greed();

    pthread_create(&thread, NULL, pass_limit, NULL);
    /* Standard error leads here, so this waits for the library's line about the limit. */
    if (read(STDIN_FILENO, &byte, 1) != 1)
        return 1;
    if (strcmp(argv[1], "_exit") == 0)
        _exit(0);
    if (strcmp(argv[1], "allocate") == 0) {
        kept = malloc(1 << 20);
        return write(STDOUT_FILENO, "went on\n", 8) != 8;
    }
    return 0;
}
