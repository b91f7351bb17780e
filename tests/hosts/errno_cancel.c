// expect: leak_here 1022 1
// Expects allocation to leave the calling thread alone, as glibc's does: errno changes
// only on failure, and a pending cancellation is not acted on inside malloc or free.
#include "host.h"

#include <stdint.h>

DEFINE_LEAK_HERE(1022)

// Called through pointers so that the compiler assumes nothing about errno.
static void *(*volatile do_malloc)(size_t) = malloc;
static void *(*volatile do_calloc)(size_t, size_t) = calloc;
static void *(*volatile do_realloc)(void *, size_t) = realloc;
static void (*volatile do_free)(void *) = free;

static int reached_end;

static void check_errno(void)
{
    for (int i = 0; i < 3000; i++) {
        errno = EDOM;
        void *first = do_malloc(16 + i);
        CHECK(first != NULL && errno == EDOM);
        void *second = do_calloc(3, 16 + i);
        CHECK(second != NULL && errno == EDOM);
        first = do_realloc(first, 5000 + i);
        CHECK(first != NULL && errno == EDOM);
        do_free(first);
        do_free(second);
        CHECK(errno == EDOM);
    }
    CHECK(do_malloc(SIZE_MAX / 2) == NULL && errno == ENOMEM);
}

static void *with_cancel_pending(void *unused)
{
    CHECK(pthread_cancel(pthread_self()) == 0);
    check_errno();
    leak_here();
    reached_end = 1;
    pthread_testcancel();
    return unused;
}

int main(void)
{
    check_errno();

    pthread_t thread;
    void *result;
    CHECK(pthread_create(&thread, NULL, with_cancel_pending, NULL) == 0);
    CHECK(pthread_join(thread, &result) == 0);
    CHECK(result == PTHREAD_CANCELED && reached_end);
    check_errno();
    return 0;
}
