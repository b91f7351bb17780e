/* Uses LeakSanitizer's interface by weak symbols, and prints how many of its functions it sees.
 * With an argument it then drops blocks. Those that a scan should call lost are of LOST bytes. */
#include "hosts/host.h"

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*)
__attribute__((weak)) void __lsan_ignore_object(const void *), __lsan_disable(void),
    __lsan_enable(void), __lsan_register_root_region(const void *, size_t),
    __lsan_unregister_root_region(const void *, size_t), __lsan_do_leak_check(void);

#ifdef LIBRARY

void *early;

__attribute__((constructor)) static void start(void)
{
    if (__lsan_disable == NULL)
        return;
    __lsan_disable();
    early = malloc(10);
    __lsan_enable();
}

#else

extern void *early;

enum { LOST = 48 };

static void *volatile sink;

const char *__lsan_default_suppressions(void)
{
    static char text[10000];

    memset(text, '#', 9000);
    strcpy(text + 9000, getenv("NO_RULES") != NULL ? "" : "\nrace:main\nleak:\nleak:^drop_known$");
    return text;
}

int __lsan_is_turned_off(void)
{
    return getenv("TURN_OFF") != NULL;
}
// NOLINTEND(*-reserved-identifier,cert-dcl*)

static void *drop_in_thread(void *unused)
{
    sink = calloc(1, LOST);
    return unused;
}

/* Loses 4 blocks, and has 40 MiB and 600 bytes in 4 blocks ignored. */
__attribute__((noipa)) static void drop_ignored(void)
{
    void **owner = calloc(1, 100);
    char *large = calloc(1, 40 << 20);
    void *volatile reused = malloc(LOST);
    pthread_t thread;

    *owner = calloc(1, 200);
    sink = calloc(1, LOST);
    __lsan_ignore_object(owner);
    __lsan_ignore_object(large + (39 << 20));
    __lsan_ignore_object(&thread);
    __lsan_ignore_object(NULL);
    CHECK(realloc(owner, (size_t)1 << 60) == NULL);
    __lsan_ignore_object(reused);
    free(reused);
    CHECK(malloc(LOST) == reused);
    memset(reused, 0, LOST);

    CHECK(pthread_create(&thread, NULL, drop_in_thread, NULL) == 0);
    __lsan_disable();
    __lsan_disable();
    __lsan_enable();
    CHECK(pthread_join(thread, NULL) == 0);
    sink = calloc(1, 300);
    __lsan_enable();
    sink = calloc(1, LOST);
}

/* Loses 2 blocks: one that holds root regions, and one that only a former region points to. */
__attribute__((noipa)) static void drop_with_roots(void)
{
    void **holder = calloc(1, LOST);

    holder[1] = calloc(1, 1000);
    holder[3] = calloc(1, LOST);
    __lsan_register_root_region((char *)holder + 3, 14);
    __lsan_register_root_region((char *)holder + 3, 14);
    __lsan_register_root_region(holder + 3, 8);
    __lsan_register_root_region((void *)4096, 4096);
    __lsan_register_root_region((void *)-4096, 8192);
    __lsan_unregister_root_region((char *)holder + 3, 14);
    __lsan_unregister_root_region(holder + 3, 8);
}

__attribute__((noipa)) static void **drop_known(void)
{
    return sink = calloc(1, 400);
}

__attribute__((noipa)) static void drop_all(void)
{
    drop_ignored();
    drop_with_roots();
    *drop_known() = calloc(1, 500);
    sink = NULL;
}

int main(int argc, char **argv)
{
    printf("%d %d %d\n", early != NULL, __lsan_ignore_object != NULL,
           dlsym(RTLD_DEFAULT, "__lsan_do_recoverable_leak_check") != NULL);
    if (argc > 1 && __lsan_ignore_object != NULL) {
        drop_all();
        early = NULL;
        if (strcmp(argv[1], "check") == 0)
            __lsan_do_leak_check();
    }
}

#endif
