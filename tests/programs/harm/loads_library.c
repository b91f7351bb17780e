/* Leaks nothing, but leaves a library loaded, and a thread's storage with the loader. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static void *load(void *name)
{
    return dlopen(name, RTLD_NOW | RTLD_GLOBAL);
}

int main(void)
{
    pthread_t thread;
    void *library = NULL;

    if (pthread_create(&thread, NULL, load, "libz.so.1") != 0 ||
        pthread_join(thread, &library) != 0 || library == NULL || load("libresolv.so.2") == NULL)
        return 2;
    puts("hello");
    return fflush(stdout);
}
