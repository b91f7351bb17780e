// expect: leak_here 2068 2
// Allocates in a dl_iterate_phdr callback, which holds the loader's lock. First the callback waits
// for a thread that allocates and forks; then it runs against a thread that loads and forks.
#include "host.h"

#include <link.h>
#include <stdatomic.h>

DEFINE_LEAK_HERE(1034)

static atomic_bool done;

static void fork_and_allocate(void)
{
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        churn_stacks(3);
        _exit(0);
    }
    CHECK(exit_code(child) == 0);
}

static void *while_locked_out(void *unused)
{
    leak_here();
    fork_and_allocate();
    return unused;
}

static void *load_and_fork(void *unused)
{
    for (int i = 0; i < 20; i++) {
        void *library = dlopen("libresolv.so.2", RTLD_NOW);
        CHECK(library != NULL);
        fork_and_allocate();
        CHECK(dlclose(library) == 0);
    }
    done = 1;
    return unused;
}

static int visit(struct dl_phdr_info *module, size_t size, void *first_time)
{
    CHECK(module != NULL && size > 0);
    churn_stacks(4);
    if (first_time == NULL)
        return 0;
    leak_here();
    run_thread(while_locked_out, NULL);
    return 1;
}

int main(void)
{
    pthread_t loader;
    CHECK(dl_iterate_phdr(visit, &loader) == 1);
    CHECK(pthread_create(&loader, NULL, load_and_fork, NULL) == 0);
    while (!done) {
        dl_iterate_phdr(visit, NULL);
        usleep(100); // the lock is not fair
    }
    CHECK(pthread_join(loader, NULL) == 0);
    return 0;
}
