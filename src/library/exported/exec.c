/* Notes in the ledger that the image is about to be replaced, or that a child which has no ledger
 * yet is starting a program. Otherwise the first could not be told from a kill, and the second
 * would leave no trace until it opens a ledger, if it ever does. libc's exec functions call each
 * other directly, so each needs a wrapper. */
#include "preload/entry.h"
#include "preload/exec_environment.h"
#include "preload/libc.h"
#include "preload/next.h"
#include "preload/process.h"
#include "preload/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

// NOLINTNEXTLINE(*-redundant-declaration): from glibc 2.34
int execveat(int fd, const char *path, char *const arguments[], char *const environment[],
             int flags);

/* glibc 2.39 added these. The first argument receives a descriptor. */
__typeof__(posix_spawn) pidfd_spawn, pidfd_spawnp; // NOLINT(*-redundant-declaration)

enum { SHELL_FAILURE = 127 };

enum call_kind { EXECVE, EXECVPE, FEXECVE, EXECVEAT, SPAWN, SPAWNP, PIDFD, PIDFDP };

struct call {
    enum call_kind kind;
    const char *program;
    char *const *arguments;
    char *const *environment;
    int fd, flags;
    pid_t *child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    enum exec_outlook outlook;
};

static enum exec_outlook outlook_of(struct exec_program program, char *const environment[])
{
    /* Another library's constructor may run before ours. */
    if (next.tracker == NULL)
        entry_open();
    return exec_environment_outlook(program, environment);
}

/* The ledger is the parent's in a child that has none yet, however it was forked. */
static void count_child(enum exec_outlook outlook, int change)
{
    entry_count_children(change);
    if (outlook != EXEC_TRACKED)
        entry_count_untracked_children(change);
}

static int forward_spawn(__typeof__(&posix_spawn) spawn, const struct call *call,
                         char *const environment[])
{
    return spawn(call->child, call->program, call->actions, call->attributes, call->arguments,
                 environment);
}

static int forward(const struct call *call)
{
    bool is_harmed = call->outlook == EXEC_HARMED;
    char *room[is_harmed ? exec_environment_room(call->environment) : 1];
    char *const *environment =
        is_harmed ? exec_environment_without_library(call->environment, room) : call->environment;

    switch (call->kind) {
    case EXECVE:
        return NEXT(execve)(call->program, call->arguments, environment);
    case EXECVPE:
        return NEXT(execvpe)(call->program, call->arguments, environment);
    case FEXECVE:
        return NEXT(fexecve)(call->fd, call->arguments, environment);
    case EXECVEAT:
        if (NEXT(execveat) == NULL)
            return (int)LIBC(syscall)(SYS_execveat, call->fd, call->program, call->arguments,
                                      environment, call->flags);
        return NEXT(execveat)(call->fd, call->program, call->arguments, environment, call->flags);
    case SPAWN:
        return forward_spawn(NEXT(posix_spawn), call, environment);
    case SPAWNP:
        return forward_spawn(NEXT(posix_spawnp), call, environment);
    default:
        /* As glibc answers on a kernel that is too old, so callers have a way round. */
        if (NEXT(pidfd_spawn) == NULL)
            return ENOSYS;
        return forward_spawn(call->kind == PIDFD ? NEXT(pidfd_spawn) : NEXT(pidfd_spawnp), call,
                             environment);
    }
}

static int replace_image(const struct call *call)
{
    static _Atomic uint64_t last_hash;
    const char *name = call->program;

    if ((name == NULL || name[0] == '\0') && call->arguments != NULL)
        name = call->arguments[0];
    if (name != NULL) {
        /* A host that tries the same program for ever must not fill the ledger. */
        uint64_t hash = hash_bytes(ledger_writer_header->pid, name, strnlen(name, LEDGER_MAX_TEXT));

        if (atomic_exchange(&last_hash, hash) != hash)
            ledger_writer_text(LEDGER_TEXT_EXEC, name);
    }
    relay_suspend();
    ledger_writer_header->state = LEDGER_EXECUTING;

    struct ledger_header *copy = process_before_exec();
    int result = forward(call);

    process_after_failed_exec(copy);
    if (entry_is_own_process()) {
        ledger_writer_header->state = LEDGER_RUNNING;
        relay_resume();
    }
    return result;
}

/* For posix_spawn, and for exec in a vfork child, which never returns to count a success. */
static int start_child(const struct call *call)
{
    count_child(call->outlook, 1);

    int result = forward(call);

    if (result != 0)
        count_child(call->outlook, -1);
    return result;
}

static int execute(struct call call)
{
    struct exec_program program = {
        .folder = call.kind == FEXECVE || call.kind == EXECVEAT ? call.fd : AT_FDCWD,
        .path = call.program == NULL ? "" : call.program,
        .is_searched = call.kind == EXECVPE || call.kind == SPAWNP || call.kind == PIDFDP,
        .actions = call.actions};

    call.outlook = outlook_of(program, call.environment);
    return call.kind < SPAWN && entry_is_own_process() ? replace_image(&call) : start_child(&call);
}

static int execute_plain(enum call_kind kind, const char *program, char *const arguments[],
                         char *const environment[])
{
    return execute((struct call){
        .kind = kind, .program = program, .arguments = arguments, .environment = environment});
}

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
    return execute_plain(EXECVE, path, arguments, environment);
}

EXPORTED int execv(const char *path, char *const arguments[])
{
    return execute_plain(EXECVE, path, arguments, environ);
}

EXPORTED int execvp(const char *file, char *const arguments[])
{
    return execute_plain(EXECVPE, file, arguments, environ);
}

EXPORTED int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    return execute_plain(EXECVPE, file, arguments, environment);
}

EXPORTED int fexecve(int fd, char *const arguments[], char *const environment[])
{
    return execute((struct call){
        .kind = FEXECVE, .arguments = arguments, .environment = environment, .fd = fd});
}

EXPORTED int execveat(int fd, const char *path, char *const arguments[], char *const environment[],
                      int flags)
{
    return execute((struct call){.kind = EXECVEAT,
                                 .program = path,
                                 .arguments = arguments,
                                 .environment = environment,
                                 .fd = fd,
                                 .flags = flags});
}

#define DEFINE_SPAWN(name, call_kind)                                                              \
    EXPORTED int name(                                                                             \
        pid_t *child, const char *program, const posix_spawn_file_actions_t *actions,              \
        const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[])   \
    {                                                                                              \
        return execute((struct call){call_kind, program, arguments, environment, 0, 0, child,      \
                                     actions, attributes, EXEC_TRACKED});                          \
    }

DEFINE_SPAWN(posix_spawn, SPAWN)
DEFINE_SPAWN(posix_spawnp, SPAWNP)
DEFINE_SPAWN(pidfd_spawn, PIDFD)
DEFINE_SPAWN(pidfd_spawnp, PIDFDP)

/* libc starts the shell by itself, with the host's own environment. */
static NOINLINE enum exec_outlook prepare_shell(void)
{
    enum exec_outlook outlook =
        outlook_of((struct exec_program){.folder = AT_FDCWD, .path = "/bin/sh"}, environ);

    if (outlook == EXEC_HARMED)
        exec_environment_renounce();
    return outlook;
}

EXPORTED int system(const char *command)
{
    enum exec_outlook outlook = prepare_shell();
    int saved_errno = errno;

    /* Without a command the shell only exits, so nothing is lost if it is not tracked. */
    if (command == NULL && outlook != EXEC_TRACKED)
        return NEXT(system)(command);
    count_child(outlook, 1);
    errno = 0;

    int status = NEXT(system)(command);
    bool has_failed = command == NULL ? status == 0 : status == W_EXITCODE(SHELL_FAILURE, 0);

    /* Only errno tells a shell that could not start from one that did not find its command. */
    if (has_failed && errno != 0 && errno != EINTR)
        count_child(outlook, -1);
    if (errno == 0)
        errno = saved_errno;
    return status;
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    enum exec_outlook outlook = prepare_shell();
    FILE *stream = NEXT(popen)(command, mode);

    if (stream != NULL)
        count_child(outlook, 1);
    return stream;
}

/* It may start any number of shells, but it waits for each, so tracked ones need no count. */
EXPORTED int wordexp(const char *words, wordexp_t *result, int flags)
{
    if (!(flags & WRDE_NOCMD) && (strstr(words, "$(") != NULL || strchr(words, '`') != NULL) &&
        prepare_shell() != EXEC_TRACKED)
        count_child(EXEC_UNTRACKED, 1);
    return NEXT(wordexp)(words, result, flags);
}

enum list_form { LIST_PATH, LIST_SEARCH, LIST_ENVIRONMENT };

static int exec_list(enum list_form form, const char *program, const char *first, va_list *rest)
{
    size_t count = 1;
    va_list counting;

    va_copy(counting, *rest);
    for (const char *word = first; word != NULL; word = va_arg(counting, const char *))
        count++;
    va_end(counting);

    char *arguments[count];

    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(*rest, char *);

    char *const *environment = form == LIST_ENVIRONMENT ? va_arg(*rest, char *const *) : environ;

    return execute_plain(form == LIST_SEARCH ? EXECVPE : EXECVE, program, arguments, environment);
}

#define DEFINE_LIST(name, form)                                                                    \
    EXPORTED int name(const char *program, const char *first, ...)                                 \
    {                                                                                              \
        va_list rest;                                                                              \
                                                                                                   \
        va_start(rest, first);                                                                     \
        int result = exec_list(form, program, first, &rest);                                       \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_LIST(execl, LIST_PATH)
DEFINE_LIST(execlp, LIST_SEARCH)
DEFINE_LIST(execle, LIST_ENVIRONMENT)
