/* Allocates 100,000-byte blocks until one fails, and says how many it got. argv[1] chooses how. */
#include "nmt.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { SIZE = 100000, MOST = 100, THREADS = 4 };

static void *blocks[MOST * THREADS];

__attribute__((noipa)) static void *one_block(const char *way)
{
    void *block = NULL;

    errno = 0;
    if (strcmp(way, "calloc") == 0)
        block = calloc(SIZE / 10, 10);
    else if (strcmp(way, "memalign") == 0)
        block = memalign(64, SIZE);
    else if (strcmp(way, "posix_memalign") == 0)
        errno = posix_memalign(&block, 64, SIZE);
    else
        block = malloc(SIZE);
    if (block == NULL && errno != ENOMEM)
        exit(3);
    return block;
}

static int fill(const char *way, void **place)
{
    int count = 0;

    while (count < MOST && (place[count] = one_block(way)) != NULL)
        count++;
    return count;
}

static int fill_twice(const char *way)
{
    int count = fill(way, blocks);

    for (int i = 0; i < count; i++)
        free(blocks[i]);
    return fill(way, blocks) == count ? count : -1;
}

static int grow(void)
{
    int count = 0;
    char *block = calloc(1, 1), *larger;

    while (count < MOST && (larger = realloc(block, (size_t)(count + 1) * SIZE)) != NULL) {
        block = larger;
        block[0] = (char)++count;
    }
    block = realloc(block, 10);
    return block != NULL && block[0] == count ? count : -1;
}

static void *fill_from_thread(void *place)
{
    return (void *)(size_t)fill("malloc", place);
}

static int fill_from_threads(void)
{
    pthread_t threads[THREADS];
    size_t total = 0;

    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, fill_from_thread, blocks + i * MOST);
    for (int i = 0; i < THREADS; i++) {
        void *count;

        pthread_join(threads[i], &count);
        total += (size_t)count;
    }
    return (int)total;
}

static int open_streams(void)
{
    static z_stream streams[MOST];
    int count = 0;

    while (count < MOST && deflateInit(&streams[count], Z_DEFAULT_COMPRESSION) == Z_OK)
        count++;
    return count;
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "malloc";
    int count;

    setvbuf(stdout, NULL, _IONBF, 0);
    if (strcmp(way, "realloc") == 0) {
        count = grow();
    } else if (strcmp(way, "threads") == 0) {
        count = fill_from_threads();
    } else if (strcmp(way, "zlib") == 0) {
        count = open_streams();
    } else {
        nmt_tag_push("my cache");
        count = fill_twice(way);
        nmt_tag_pop();
    }
    printf("%d %s\n", count, one_block("malloc") != NULL ? "more" : "full");
    return 0;
}
