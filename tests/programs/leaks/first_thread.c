/* Loses SLOTS blocks of 24 bytes in a frame of the first thread, which then ends before the second.
 * One more block is kept only by the environment's array, at the top of the same stack. */
#include "leaks.h"

#include <pthread.h>

enum { SLOTS = 4096 };

static pthread_t first;

static void *outlive(void *unused)
{
    CHECK(pthread_join(first, NULL) == 0);
    await_scan();
    return unused;
}

APART void fill_frame(void)
{
    void *volatile slots[SLOTS];

    for (int i = 0; i < SLOTS; i++)
        slots[i] = malloc(24);
    ESCAPE(slots);
}

int main(void)
{
    pthread_t second;

    first = pthread_self();
    CHECK(getenv("PATH") != NULL && putenv(strdup("PATH=/usr/bin:/bin")) == 0);
    fill_frame();
    CHECK(pthread_create(&second, NULL, outlive, NULL) == 0);
    pthread_exit(NULL);
}
