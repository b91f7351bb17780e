#include "collect/child.h"

#include "base/complain.h"
#include "base/listing.h"
#include "format/decimal.h"
#include "proc/procfs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void child_prepare(struct child *child)
{
    sigset_t all;

    *child = (struct child){0};
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &child->inherited_mask);
    /* If it were ignored, there would be no status to wait for. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child->inherited_sigchld);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0)
            open("/", O_PATH | O_CLOEXEC);
    }
}

/* systemd names the process that its sockets and its watchdog are meant for. */
static void take_over_variable(const char *variable)
{
    const char *value = getenv(variable);
    char text[DECIMAL_MAX];

    decimal_format(text, (uint64_t)getppid());
    if (value != NULL && strcmp(value, text) == 0) {
        decimal_format(text, (uint64_t)getpid());
        setenv(variable, text, true);
    }
}

static _Noreturn void execute(const struct child *child, char **argv, int failure_pipe)
{
    take_over_variable("LISTEN_PID");
    take_over_variable("WATCHDOG_PID");
    sigaction(SIGCHLD, &child->inherited_sigchld, NULL);
    sigprocmask(SIG_SETMASK, &child->inherited_mask, NULL);
    execvp(argv[0], argv);

    int cause = errno;

    _exit(write(failure_pipe, &cause, sizeof cause) < 0 ? CHILD_OWN_FAILURE : CHILD_NOT_FOUND);
}

int child_start(struct child *child, char **argv)
{
    int ends[2], cause;

    if (pipe2(ends, O_CLOEXEC) != 0 || (child->pid = fork()) < 0) {
        complain("cannot start a process: %s", strerror(errno));
        return CHILD_OWN_FAILURE;
    }
    if (child->pid == 0)
        execute(child, argv, ends[1]);
    close(ends[1]);

    bool has_failed = read(ends[0], &cause, sizeof cause) == sizeof cause;

    close(ends[0]);
    if (!has_failed)
        return 0;
    waitpid(child->pid, NULL, 0);
    complain("cannot run '%s': %s", argv[0], strerror(cause));
    return cause == ENOENT ? CHILD_NOT_FOUND : CHILD_NOT_EXECUTABLE;
}

/* Our own descriptors are close-on-exec, which an inherited one cannot be. The standard ones are
 * replaced, not closed, lest a file take their place. */
void child_close_inherited(void)
{
    int plug = open("/", O_PATH | O_CLOEXEC);

    dup3(plug, STDIN_FILENO, O_CLOEXEC);
    dup3(plug, STDOUT_FILENO, O_CLOEXEC);
    close(plug);
    for (struct listing entry = listing_open(AT_FDCWD, procfs_path(PROCFS_SELF, "fd").text);
         listing_next(&entry);) {
        if (entry.number > STDERR_FILENO && fcntl(entry.number, F_GETFD) == 0)
            close(entry.number);
    }
}

/* Returns whether the program has ended, with its `status`. */
static bool reap(struct child *child, int *status)
{
    for (pid_t pid; (pid = waitpid(-1, status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
        bool has_ended = WIFEXITED(*status) || WIFSIGNALED(*status);

        if (pid == child->pid && has_ended) {
            child->pid = 0;
            return true;
        }
        if (pid == child->pid) {
            child->is_stopped = WIFSTOPPED(*status);
        } else if (pid == child->sibling && has_ended && !child->has_sibling_ended) {
            child->has_sibling_ended = true;
            child->sibling_status = *status;
        }
    }
    return false;
}

static bool is_stop_request(int signal)
{
    return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* A terminal signals its whole foreground group, except that a hangup goes to the session's leader
 * alone. */
static bool was_sent_to_group(const siginfo_t *info)
{
    int signal = info->si_signo;

    return info->si_code == SI_KERNEL &&
           (signal == SIGINT || signal == SIGQUIT || signal == SIGWINCH ||
            is_stop_request(signal) || (signal == SIGHUP && getsid(0) != getpid()));
}

static void pass_on(const struct child *child, const siginfo_t *info)
{
    bool has_sender = info->si_code == SI_USER || info->si_code == SI_QUEUE;

    /* The program signalled its group or its parent, or one of our own writes failed. */
    if (has_sender && (info->si_pid == child->pid || info->si_pid == getpid()))
        return;
    if (was_sent_to_group(info) && getpgid(child->pid) == getpgrp())
        return;
    if (info->si_code == SI_QUEUE)
        sigqueue(child->pid, info->si_signo, info->si_value);
    else
        kill(child->pid, info->si_signo);
}

static void stop_with(int signal)
{
    sigset_t only;

    sigemptyset(&only);
    sigaddset(&only, signal);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
}

static int next_signal(siginfo_t *info)
{
    sigset_t all;

    sigfillset(&all);
    return sigwaitinfo(&all, info);
}

int child_wait(struct child *child)
{
    int status;

    while (!reap(child, &status)) {
        siginfo_t info;

        /* The shell must see the job stop, but only once the program has. We do not follow a stop
         * that was meant for the program alone: nobody would continue us. */
        if (child->is_stopped && child->requested_stop != 0) {
            stop_with(child->requested_stop);
            child->requested_stop = 0;
        }

        int signal = next_signal(&info);

        if (is_stop_request(signal))
            child->requested_stop = signal;
        else if (signal == SIGCONT)
            child->requested_stop = 0;
        if (signal > 0 && signal != SIGCHLD)
            pass_on(child, &info);
    }
    return status;
}

int child_wait_for_sibling(struct child *child)
{
    siginfo_t info;
    sigset_t all;
    int status;

    /* Among what is pending may be the Ctrl-C that ended the program. */
    sigfillset(&all);
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        continue;
    for (reap(child, &status); !child->has_sibling_ended; reap(child, &status)) {
        if (next_signal(&info) == SIGINT && info.si_code == SI_KERNEL)
            kill(child->sibling, SIGKILL);
    }
    return child->sibling_status;
}
