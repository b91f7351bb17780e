// Loads libpython, runs it, ends it and unloads it, several times, while another thread allocates.
// Each time Python allocates 1,000,000 + N bytes in a function named turnN. usage: embedder LIBRARY
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static atomic_int is_done;

static void *allocate(void *unused)
{
    while (!is_done) {
        void *volatile block = malloc(100);

        free(block);
    }
    return unused;
}

static int run(void *python, int turn)
{
    char code[200];

    (void)snprintf(code, sizeof code,
                   "for _ in range(50):\n"
                   "    exec('def other(): bytes(900)\\nother()')\n"
                   "def turn%d(): bytearray(%d)\n"
                   "turn%d()",
                   turn, 1000000 + turn - 1, turn);
    ((void (*)(void))dlsym(python, "Py_Initialize"))();
    return ((int (*)(const char *))dlsym(python, "PyRun_SimpleString"))(code) |
           ((int (*)(void))dlsym(python, "Py_FinalizeEx"))();
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc != 2 || pthread_create(&thread, NULL, allocate, NULL) != 0)
        return 2;
    for (int turn = 0; turn < 6; turn += 2) {
        void *python = dlopen(argv[1], RTLD_NOW);

        if (python == NULL || run(python, turn) != 0 || run(python, turn + 1) != 0 ||
            dlclose(python) != 0)
            return 1;
    }
    is_done = 1;
    return pthread_join(thread, NULL);
}
