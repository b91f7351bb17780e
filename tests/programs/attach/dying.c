/* Preloaded into nmt, this kills it just before its LAST_STEP-th call of ptrace. A run of writes to
 * neighbouring words is one step. With a step of 0, it prints how many there were. With PAUSE_MS,
 * it sleeps there instead, as on a machine that is overloaded. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>

static long steps;

static long last_step(void)
{
    const char *text = getenv("LAST_STEP");

    return text != NULL ? strtol(text, NULL, 10) : 0;
}

long ptrace(enum __ptrace_request request, ...) // NOLINT(*-inconsistent-declaration-*)
{
    static char *next_word;
    __typeof__(&ptrace) real = (__typeof__(&ptrace))dlsym(RTLD_NEXT, "ptrace");
    va_list rest;

    va_start(rest, request);
    int tid = va_arg(rest, int);
    char *address = va_arg(rest, char *);
    void *data = va_arg(rest, void *);
    va_end(rest);

    if ((request != PTRACE_POKEDATA || address != next_word) && ++steps == last_step()) {
        const char *pause = getenv("PAUSE_MS");

        if (pause == NULL)
            raise(SIGKILL);
        else
            poll(NULL, 0, (int)strtol(pause, NULL, 10));
    }
    next_word = address + sizeof(long);
    return real(request, tid, address, data);
}

__attribute__((destructor)) static void tell(void)
{
    if (last_step() == 0)
        fprintf(stderr, "%ld\n", steps);
}
