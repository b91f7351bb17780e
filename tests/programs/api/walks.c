// Checks the walker, nmt_caller and interned stacks against libgcc: at many depths, in a thread, in
// a signal handler and through libc. Prints how many stacks agreed.
#include <nmt.h>

#include <assert.h>
#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROOM = 512 };

static int agreed;

// Each list starts at its own call in this function, so that first frame is not compared.
__attribute__((noinline)) static void compare(size_t skip, size_t limit, size_t batch)
{
    void *expected[ROOM], *found[ROOM];
    size_t depth = (size_t)backtrace(expected, ROOM), count = 0, more;
    size_t left = skip < depth ? depth - skip : 0;
    size_t wanted = limit != 0 && limit < left ? limit : left;
    struct nmt_walker walker;

    errno = EDOM;
    nmt_walk_start(&walker, skip, limit);
    assert(nmt_walk_end(&walker) == NMT_MORE);
    do
        count += more = nmt_walk_next(&walker, found + count, batch);
    while (more == batch);
    assert(count == wanted && nmt_walk_next(&walker, found, 1) == 0);
    for (size_t i = skip == 0; i < count; i++)
        assert(found[i] == expected[skip + i]);
    assert(nmt_walk_end(&walker) == (wanted < left ? NMT_MORE : NMT_COMPLETE));
    assert(nmt_caller() == expected[1]);
    if (skip > 0 && count > 0 && count <= 256) {
        nmt_stack stack = nmt_stack_here(skip, limit);

        assert(stack != 0 && stack == nmt_stack_of(found, count, 0));
        assert(stack != nmt_stack_of(found, count - 1, 0));
    }
    assert(errno == EDOM);
    agreed++;
}

// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static void descend(size_t depth)
{
    static const size_t sizes[] = {0, 1, 2, 7, 400};
    volatile char variable[depth + 1];

    variable[depth] = 0;
    if (depth > 0)
        descend(depth - 1);
    for (size_t i = 0; depth == 0 && i < 25; i++)
        compare(sizes[i / 5], sizes[i % 5], 1 + i % 4);
    assert(variable[depth] == 0);
}

static void *at_each_depth(void *unused)
{
    for (size_t depth = 0; depth <= 300; depth += 30)
        descend(depth);
    return unused;
}

static void in_handler(int number)
{
    (void)number;
    at_each_depth(NULL); // NOLINT(*-signal-handler,cert-sig30-c,cert-msc54-cpp): raised by us
}

static int in_libc(const void *left, const void *right)
{
    at_each_depth(NULL);
    return memcmp(left, right, 1);
}

int main(void)
{
    char pair[] = {2, 1};
    pthread_t thread;

    at_each_depth(NULL);
    pthread_create(&thread, NULL, at_each_depth, NULL);
    pthread_join(thread, NULL);
    signal(SIGUSR1, in_handler);
    raise(SIGUSR1);
    qsort(pair, 2, 1, in_libc);
    printf("%d\n", agreed);
}
