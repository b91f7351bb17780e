/* Eight threads put blocks of one size into shared slots, and free what they find there, which is
 * mostly another thread's. They stop when the input ends. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* An odd size: bytes and blocks from different instants do not agree by chance. */
enum { THREADS = 8, SLOTS = 64, BLOCK = 1001 };

static void *_Atomic slots[SLOTS];
static atomic_bool stopping;

static void *exchange_blocks(void *unused)
{
    for (unsigned i = 0; !atomic_load(&stopping); i++)
        free(atomic_exchange(&slots[i % SLOTS], malloc(BLOCK)));
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    char byte;

    for (int i = 0; i < THREADS; i++) {
        if (pthread_create(&threads[i], NULL, exchange_blocks, NULL) != 0)
            return 1;
    }
    if (write(STDOUT_FILENO, "ready\n", 6) != 6 || read(STDIN_FILENO, &byte, 1) < 0)
        return 1;
    atomic_store(&stopping, 1);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
