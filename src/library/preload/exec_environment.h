/* Whether a program that the host starts will be tracked in this run, and keeping the library from
 * one that it would harm. Safe in a vfork child and in a signal handler. */
#ifndef NMT_PRELOAD_EXEC_ENVIRONMENT_H
#define NMT_PRELOAD_EXEC_ENVIRONMENT_H

#include <spawn.h>
#include <stdbool.h>
#include <stddef.h>

struct exec_program {
    int folder;                                /* or AT_FDCWD */
    const char *path;                          /* if it is empty, `folder` is the program itself */
    bool is_searched;                          /* in PATH */
    const posix_spawn_file_actions_t *actions; /* may be NULL; they may change the folder */
};

enum exec_outlook {
    EXEC_TRACKED,
    EXEC_UNTRACKED,
    /* It must start without the library: its loader cannot load that, or the host is confined. A
     * seccomp filter outlasts exec, and the next image could not know of it in time. */
    EXEC_HARMED,
};

/* Leaves errno alone. */
enum exec_outlook exec_environment_outlook(struct exec_program program, char *const environment[]);

/* How many pointers exec_environment_without_library needs room for. */
size_t exec_environment_room(char *const environment[]);

/* A copy of the environment, made in `room`, whose LD_PRELOAD does not name the library. */
char *const *exec_environment_without_library(char *const environment[], char **room);

/* Takes the library out of the host's own LD_PRELOAD, for system and popen. */
void exec_environment_renounce(void);

#endif
