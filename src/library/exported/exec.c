/* Notes in the ledger that the image is about to be replaced, or that a child which has no ledger
 * yet is starting a program that will have none. Otherwise the first could not be told from a kill,
 * and the second would leave no trace. libc's exec functions call each other directly, so each
 * needs a wrapper. */
#include "preload/entry.h"
#include "preload/exec_environment.h"
#include "preload/next.h"

#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

enum call_kind { EXECVE, EXECVPE, FEXECVE, EXECVEAT, SPAWN, SPAWNP };

struct call {
    enum call_kind kind;
    const char *program;
    char *const *arguments;
    char *const *environment;
    int fd, flags;
    pid_t *child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static int forward(const struct call *call)
{
    size_t size = exec_environment_room(call->environment);
    char *room[size];
    char *const *environment = exec_environment_for(call->environment, size > 1 ? room : NULL);

    switch (call->kind) {
    case EXECVE:
        return NEXT(execve)(call->program, call->arguments, environment);
    case EXECVPE:
        return NEXT(execvpe)(call->program, call->arguments, environment);
    case FEXECVE:
        return NEXT(fexecve)(call->fd, call->arguments, environment);
    case EXECVEAT:
        return NEXT(execveat)(call->fd, call->program, call->arguments, environment, call->flags);
    default:
        return (call->kind == SPAWN ? NEXT(posix_spawn) : NEXT(posix_spawnp))(
            call->child, call->program, call->actions, call->attributes, call->arguments,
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
    ledger_writer_header->state = LEDGER_EXECUTING;

    int result = forward(call);

    if (entry_is_own_process())
        ledger_writer_header->state = LEDGER_RUNNING;
    return result;
}

/* For posix_spawn, and for exec in a vfork child, which never returns to count a success. */
static int start_child(const struct call *call)
{
    bool has_path = call->kind != EXECVEAT && call->program != NULL &&
                    (call->kind == EXECVE || strchr(call->program, '/') != NULL);
    bool is_lost = load_acquire(&entry_process.phase) == ENTRY_OPEN &&
                   exec_environment_is_lost(has_path ? call->program : NULL, call->environment);

    if (is_lost)
        ledger_writer_count(LEDGER_UNTRACKED_CHILDREN, 1);

    int result = forward(call);

    if (is_lost && result != 0)
        ledger_writer_count(LEDGER_UNTRACKED_CHILDREN, UINT64_MAX);
    return result;
}

static int execute(struct call call)
{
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
                                     actions, attributes});                                        \
    }

DEFINE_SPAWN(posix_spawn, SPAWN)
DEFINE_SPAWN(posix_spawnp, SPAWNP)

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
