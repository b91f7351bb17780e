/* Whether a program that the host starts will be tracked, and keeping it from being so where that
 * would kill it. Safe in a vfork child and in a signal handler. */
#ifndef NMT_PRELOAD_EXEC_ENVIRONMENT_H
#define NMT_PRELOAD_EXEC_ENVIRONMENT_H

#include <stdbool.h>
#include <stddef.h>

/* True if the environment lacks the library, or `path`, unless NULL, is statically linked. */
bool exec_environment_is_lost(const char *path, char *const environment[]);

/* A seccomp filter outlasts exec, and the next image could not know of it before it made its first
 * system call. So a confined host's programs are started without the library. */

/* How many pointers exec_environment_for needs room for. */
size_t exec_environment_room(char *const environment[]);

/* The environment to pass on: the same one, unless the host is confined. */
char *const *exec_environment_for(char *const environment[], char **room);

/* Takes the library out of the host's own LD_PRELOAD, for system and popen. */
void exec_environment_renounce(void);

#endif
