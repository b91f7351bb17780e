/* Notes in the ledger that the image is about to be replaced. Without that, an exec into a program
 * that is not tracked could not be told from a kill. libc's exec functions call each other
 * directly, so each needs a wrapper. */
#include "preload/gate.h"
#include "preload/next.h"

#include <stdarg.h>
#include <string.h>
#include <unistd.h>

static void before(const char *program)
{
    static _Atomic uint64_t last_hash;

    if (!gate_is_own_process() || program == NULL)
        return;

    /* A host that tries the same program for ever must not fill the ledger. */
    uint64_t hash = hash_bytes(store_header->pid, program, strnlen(program, LEDGER_MAX_TEXT));

    if (atomic_exchange(&last_hash, hash) != hash)
        store_text(LEDGER_TEXT_EXEC, program);
    store_header->state = LEDGER_EXECUTING;
}

static int after_failure(int result)
{
    if (gate_is_own_process())
        store_header->state = LEDGER_RUNNING;
    return result;
}

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
    before(path);
    return after_failure(NEXT(execve)(path, arguments, environment));
}

EXPORTED int execv(const char *path, char *const arguments[])
{
    before(path);
    return after_failure(NEXT(execv)(path, arguments));
}

EXPORTED int execvp(const char *file, char *const arguments[])
{
    before(file);
    return after_failure(NEXT(execvp)(file, arguments));
}

EXPORTED int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    before(file);
    return after_failure(NEXT(execvpe)(file, arguments, environment));
}

EXPORTED int fexecve(int fd, char *const arguments[], char *const environment[])
{
    before(arguments[0]);
    return after_failure(NEXT(fexecve)(fd, arguments, environment));
}

EXPORTED int execveat(int fd, const char *path, char *const arguments[], char *const environment[],
                      int flags)
{
    before(path[0] == '\0' ? arguments[0] : path);
    return after_failure(NEXT(execveat)(fd, path, arguments, environment, flags));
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

    before(program);
    return after_failure(
        (form == LIST_SEARCH ? NEXT(execvpe) : NEXT(execve))(program, arguments, environment));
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
