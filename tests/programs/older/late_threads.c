/* usage: late_threads PLUGIN. For a glibc before 2.34: has no libpthread until the plugin brings
 * it, and is refused if it finds a pthread_create before then. */
#include "hosts/host.h"

int main(int count, char **arguments)
{
    int (*create)(pthread_t *, void *, void *, void *) = dlsym(RTLD_DEFAULT, "pthread_create");
    pthread_t thread;

    CHECK(count == 2 && dlopen("libpthread.so.0", RTLD_NOW | RTLD_NOLOAD) == NULL);
    CHECK(create == NULL || create(&thread, NULL, NULL, NULL) == ENOSYS);
    churn(1000);
    find_function(dlopen(arguments[1], RTLD_NOW), "start_threads")();
    return 0;
}
