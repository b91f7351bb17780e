// What the hosts share. A host is a legal program of a kind that memory trackers break. It checks
// its own expectations, and exits 0 when nothing disturbed it. Its first line,
// `// expect: leak_here BYTES BLOCKS`, gives what leak_here allocated directly and never freed,
// summed over all of its processes.
//
// plugins/NAME.plugin.c (or .cc) is built into NAME.plugin.so beside the host NAME.
// Include this file first.
#ifndef NMT_TESTS_HOST_H
#define NMT_TESTS_HOST_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

// The status of a host that lacks a privilege it needs.
enum { NOT_PERMITTED = 77 };

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                \
            _exit(1);                                                                              \
        }                                                                                          \
    } while (0)

// NOLINTBEGIN(bugprone-macro-parentheses): it is a definition, not an expression
#define DEFINE_LEAK_HERE(size)                                                                     \
    __attribute__((noinline)) void *leak_here(void)                                                \
    {                                                                                              \
        void *volatile block = malloc(size);                                                       \
        CHECK(block != NULL);                                                                      \
        return block;                                                                              \
    }
// NOLINTEND(bugprone-macro-parentheses)

static inline void churn(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        void *volatile block = malloc(16 + i % 2000);
        CHECK(block != NULL);
        free(block);
    }
}

// Allocates and frees from 2^levels distinct stacks, which makes a tracker's tables grow.
__attribute__((noinline, unused)) static void churn_stacks(int levels)
{
    if (levels == 0) {
        churn(1);
        return;
    }
    churn_stacks(levels - 1);
    churn_stacks(levels - 1);
    __asm__ volatile(""); // no tail call
}

static inline int exit_code(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static inline void run_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, argument) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

static inline const char *plugin_path(const char *suffix)
{
    static char path[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", path, sizeof path - strlen(suffix) - 1);
    CHECK(length > 0);
    strcpy(path + length, suffix);
    return path;
}

typedef void plugin_function(void);

static inline plugin_function *find_function(void *plugin, const char *name)
{
    CHECK(plugin != NULL);
    void *function = dlsym(plugin, name);
    CHECK(function != NULL);
    return (plugin_function *)function;
}

#endif
