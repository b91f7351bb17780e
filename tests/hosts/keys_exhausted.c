// expect: leak_here 2100 2
// Takes every thread-specific key before any constructor runs, and expects their values to stay.
#include "host.h"

DEFINE_LEAK_HERE(1050)

static pthread_key_t keys[PTHREAD_KEYS_MAX];
static int key_count;

static void take_keys(void)
{
    while (key_count < PTHREAD_KEYS_MAX && pthread_key_create(&keys[key_count], NULL) == 0)
        key_count++;
}

__attribute__((used, section(".preinit_array"))) static void (*preinit)(void) = take_keys;

static void *use_keys(void *unused)
{
    for (int i = 0; i < key_count; i++)
        CHECK(pthread_getspecific(keys[i]) == NULL && pthread_setspecific(keys[i], &keys[i]) == 0);
    leak_here();
    for (int i = 0; i < key_count; i++)
        CHECK(pthread_getspecific(keys[i]) == &keys[i]);
    return unused;
}

int main(void)
{
    CHECK(key_count >= _POSIX_THREAD_KEYS_MAX);
    use_keys(NULL);
    run_thread(use_keys, NULL);
    return 0;
}
