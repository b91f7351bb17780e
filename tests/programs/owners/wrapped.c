/* Each line marked "owner" allocates through another kind of wrapper, or through none. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct node {
    struct node *next;
    char text[100];
};

struct pool {
    char *next;
    size_t left;
};

void *volatile kept;
static struct pool pool;

#define CALLED __attribute__((noinline))

CALLED void *checked(void *block)
{
    if (block == NULL)
        abort();
    return block;
}

CALLED void *my_alloc(size_t size)
{
    return checked(malloc(size));
}

static void *calloc_or_die(size_t count, size_t size)
{
    return checked(calloc(count, size));
}

CALLED char *dup_string(const char *text)
{
    return checked(strdup(text));
}

CALLED void add_chunk(struct pool *from)
{
    from->next = checked(malloc(from->left = 1004));
}

CALLED void *pool_alloc(struct pool *from, size_t size)
{
    if (from->left < size)
        add_chunk(from);
    from->left -= size;
    return from->next + from->left;
}

/* Only its type tells that this one is a wrapper. */
CALLED void *obtain(size_t size)
{
    return checked(malloc(size));
}

CALLED void *map_pages(size_t size)
{
    return checked(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

CALLED void start_thread(void *(*work)(void *))
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, work, NULL) != 0)
        abort();
}

CALLED void *idle(void *argument)
{
    return argument;
}

CALLED void record(size_t size)
{
    kept = malloc(size); /* owner: record */
}

CALLED struct node *make_node(void)
{
    return checked(my_alloc(sizeof(struct node))); /* owner: make_node */
}

CALLED void cache_put(const char *key)
{
    kept = dup_string(key);        /* owner: cache_put */
    kept = calloc_or_die(1, 1003); /* owner: cache_put */
    kept = pool_alloc(&pool, 16);  /* owner: cache_put */
}

CALLED void open_log(void)
{
    kept = fopen("/dev/null", "w"), fputs("x", kept); /* owner: open_log */
    kept = map_pages(1 << 20);                        /* owner: open_log */
    start_thread(idle);                               /* owner: open_log */
    kept = NULL;
}

CALLED struct node *node_alloc(void)
{
    return checked(malloc(sizeof(struct node))); /* owner with debug information */
}

CALLED void by_type(void)
{
    kept = node_alloc();
    kept = obtain(1005); /* owner with debug information */
}

int main(int count, char **words)
{
    record(1000 + (size_t)count);
    record(2000 + (size_t)count);
    kept = make_node();
    cache_put(words[0]);
    open_log();
    by_type();
    return 0;
}
