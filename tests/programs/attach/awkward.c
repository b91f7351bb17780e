/* Is where an attach could do harm, and aborts if it notices any.
 *
 *     wait CALL            blocks in the call until its input ends, or until SIGUSR1
 *     time CALL            blocks in the call until its timeout
 *     interrupt CALL       blocks in the call until a handler of SIGUSR2 makes it fail
 *     stay PLACE PLUGIN    stays in the place until a line comes
 *     loop WORK PLUGIN     repeats the work until its input ends
 *     locked, headless     waits with its memory locked, or without its first thread
 *     fatal                installs a filter that kills it for the last call in making a ledger
 *     filtered, confine    installs a seccomp filter: a lax one at once, or a harsh one at a line
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : abort())
#define IS(name) (strcmp(word, name) == 0)

enum { LONG_MS = 1000000, SHORT_MS = 1500, TRANSFER = 1 << 20 };

static const char *word, *plugin;
static void *volatile sink;
static volatile sig_atomic_t is_over, children_use_loader;
static int ends[2];

static void say(const char *line)
{
    CHECK(write(STDOUT_FILENO, line, strlen(line)) == (ssize_t)strlen(line));
}

static bool await_line(void)
{
    char line[64];
    ssize_t size = read(STDIN_FILENO, line, sizeof line);

    CHECK(size >= 0);
    return size > 0;
}

static void *close_at_end(void *unused)
{
    await_line();
    close(ends[1]);
    return unused;
}

/* Returns whether the event came. */
static bool block(int milliseconds)
{
    struct timespec timeout = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    struct epoll_event event = {.events = EPOLLIN};
    int set = IS("epoll_wait") || IS("epoll_pwait") ? epoll_create1(0) : -1;
    long result = 0;
    pthread_t thread;
    sigset_t signals, after;
    fd_set readers = {{1}};

    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigfillset(&after);
    epoll_ctl(set, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    say("ready\n");
    if (IS("recv")) {
        CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 1000},
                   sizeof(struct timeval));
        pthread_create(&thread, NULL, close_at_end, NULL);
        result = recv(ends[0], &event, 1, 0) == 0 ? 1 : -1;
    } else if (set >= 0) {
        result = IS("epoll_wait") ? epoll_wait(set, &event, 1, milliseconds)
                                  : epoll_pwait(set, &event, 1, milliseconds, &after);
    } else if (IS("read")) {
        result = !await_line();
    } else if (IS("poll")) {
        result = poll(&(struct pollfd){.events = POLLIN}, 1, milliseconds);
    } else if (IS("select")) {
        result = select(1, &readers, NULL, NULL, NULL);
    } else if (IS("sigtimedwait")) {
        result = sigtimedwait(&signals, NULL, &timeout) == SIGUSR1 ? 1 : errno == EAGAIN ? 0 : -1;
    } else {
        result = nanosleep(&timeout, NULL);
    }
    sigprocmask(SIG_SETMASK, NULL, &after);
    CHECK(result >= 0 && sigismember(&after, SIGUSR1) && !sigismember(&after, SIGUSR2));
    return result > 0;
}

static long now_ms(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void linger(void)
{
    say("ready\n");
    await_line();
}

void in_constructor(void);
void in_constructor(void)
{
    if (IS("constructor"))
        linger();
}

static void in_handler(int number)
{
    (void)number;
    linger();
}

static int in_iteration(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info;
    (void)size;
    (void)unused;
    linger();
    return 1;
}

static void *load(void *unused)
{
    void *handle = dlopen(plugin, RTLD_NOW);

    CHECK(handle != NULL && dlclose(handle) == 0);
    return unused;
}

static void *transfer(void *bytes)
{
    CHECK(write(ends[1], bytes, TRANSFER) == TRANSFER);
    close(ends[1]);
    return NULL;
}

static int at_first_object(struct dl_phdr_info *info, size_t size, void *unused)
{
    return info != NULL && size > 0 && unused == NULL;
}

static void fork_once(void)
{
    int status;
    pid_t child = fork();

    if (child == 0) {
        sink = malloc(100);
        if (children_use_loader) {
            alarm(20);
            dl_iterate_phdr(at_first_object, NULL);
        }
        _exit(7);
    }
    CHECK(waitpid(child, &status, 0) == child && status == W_EXITCODE(7, 0));
}

/* In the first and the last, the main thread is itself at a safe point. */
static void stay(void)
{
    static char bytes[TRANSFER];
    pthread_t thread;

    if (IS("constructor")) {
        pthread_create(&thread, NULL, load, NULL);
        pthread_join(thread, NULL);
    } else if (IS("handler")) {
        signal(SIGUSR1, in_handler);
        raise(SIGUSR1);
    } else if (IS("awaited")) {
        sigset_t all, none;

        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, &none);
        signal(SIGUSR1, in_handler);
        raise(SIGUSR1);
        sigprocmask(SIG_SETMASK, &none, NULL);
    } else if (IS("fork")) {
        pthread_atfork(linger, NULL, NULL);
        fork_once();
    } else if (IS("iteration")) {
        dl_iterate_phdr(in_iteration, NULL);
    } else {
        CHECK(pipe(ends) == 0);
        pthread_create(&thread, NULL, transfer, bytes);
        poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, -1);
        linger();
        while (read(ends[0], bytes, sizeof bytes) > 0)
            continue;
    }
    say("done\n");
    await_line();
}

static void *allocate(void *unused)
{
    void *volatile block = malloc(100);

    free(block);
    return unused;
}

static void on_signal(int number)
{
    for (volatile int i = 0; i < 2000; i++)
        continue;
    if (number == SIGIO)
        is_over = true;
    if (number == SIGUSR2)
        children_use_loader = true;
}

#ifdef __aarch64__
#define WIDEST
#define COUNTER double /* a long one takes calls */

/* Counts in all lanes of a scalable vector, under a predicate, and in x7, which ptrace mistreats.
 */
static void compute_scalable(void)
{
    long count, least, most;

    __asm__ volatile(".arch_extension sve\n ptrue p3.d\n dup z17.d, 0\n dup z18.d, 1\n mov x7, 0\n"
                     "1: add z17.d, p3/m, z17.d, z18.d\n add x7, x7, 1\n ldr w9, %3\n cbz w9, 1b\n"
                     "ptrue p3.d\n uminv d0, p3, z17.d\n umaxv d1, p3, z17.d\n"
                     "mov %0, x7\n fmov %1, d0\n fmov %2, d1"
                     : "=r"(count), "=r"(least), "=r"(most)
                     : "m"(is_over)
                     : "x7", "x9", "v0", "v1", "v17", "v18");
    CHECK(least == count && most == count);
}
#else
#define WIDEST __attribute__((target_clones("avx512f", "avx2", "default")))
#define COUNTER long double
#endif

/* All of its state is in registers, the widest vectors included, and in errno. */
WIDEST static void compute(void)
{
    typedef long lanes __attribute__((vector_size(64)));
    const lanes steps = {1, 2, 3, 4, 5, 6, 7, 8};
    lanes sums = {0};
    COUNTER count = 0;

    errno = ENOTTY;
#ifdef __aarch64__
    if (getauxval(AT_HWCAP) & HWCAP_SVE)
        compute_scalable();
#endif
    while (!is_over) {
        sums += steps;
        count++;
    }
    for (int i = 0; i < 8; i++)
        CHECK(sums[i] == (long)count * (i + 1));
    CHECK(*(volatile int *)&errno == ENOTTY);
}

static void *work(void *unused)
{
    pthread_t thread;

    while (!is_over) {
        if (IS("dlopen"))
            load(NULL);
        else if (IS("fork"))
            fork_once();
        else if (IS("threads"))
            CHECK(pthread_create(&thread, NULL, allocate, NULL) == 0 &&
                  !pthread_join(thread, NULL));
        allocate(NULL);
    }
    return unused;
}

static void loop(void)
{
    static char signal_stack[1 << 16];
    stack_t stack = {signal_stack, 0, sizeof signal_stack};
    pthread_t threads[2];

    sigaltstack(&stack, NULL);
    signal(SIGIO, on_signal);
    signal(SIGPROF, on_signal);
    signal(SIGUSR2, on_signal);
    if (IS("signals"))
        setitimer(ITIMER_PROF, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    fcntl(STDIN_FILENO, F_SETOWN, getpid());
    fcntl(STDIN_FILENO, F_SETFL, O_ASYNC);
    say("ready\n");
    if (IS("registers")) {
        compute();
    } else {
        for (size_t i = 0; i < 2; i++)
            pthread_create(&threads[i], NULL, work, NULL);
        for (size_t i = 0; i < 2; i++)
            pthread_join(threads[i], NULL);
    }
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == signal_stack && stack.ss_flags == 0);
}

static void await_interruption(void)
{
    struct epoll_event event;
    int set = epoll_create1(0);

    signal(SIGUSR2, on_signal);
    say("ready\n");

    long result = IS("pause")       ? pause()
                  : IS("nanosleep") ? nanosleep(&(struct timespec){.tv_sec = 1000}, NULL)
                                    : epoll_wait(set, &event, 1, -1);

    CHECK(result == -1 && errno == EINTR && children_use_loader);
}

static void forbid(unsigned number)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
}

static void confine(bool is_late)
{
    if (!is_late)
        forbid(SYS_reboot);
    say("ready\n");
    if (is_late && await_line()) {
        forbid(SYS_getpid);
        forbid(SYS_openat);
        fork_once();
        say("done\n");
    }
    await_line();
    fork_once();
}

static void *finish(void *first)
{
    CHECK(pthread_join((pthread_t)first, NULL) == 0);
    say("done\n");
    while (await_line())
        allocate(NULL);
    say("finished\n");
    exit(0);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    long began = now_ms();

    word = argc > 2 ? argv[2] : "";
    plugin = argc > 3 ? argv[3] : "";
    if (strcmp(mode, "wait") == 0) {
        CHECK(block(LONG_MS));
    } else if (strcmp(mode, "time") == 0) {
        CHECK(!block(SHORT_MS) && now_ms() - began >= SHORT_MS);
        say("not early\n");
        await_line();
    } else if (strcmp(mode, "interrupt") == 0) {
        await_interruption();
    } else if (strcmp(mode, "stay") == 0) {
        stay();
    } else if (strcmp(mode, "loop") == 0) {
        loop();
    } else if (strcmp(mode, "locked") == 0) {
        CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
        for (say("ready\n"); await_line(); say("done\n"))
            allocate(NULL);
    } else if (strcmp(mode, "fatal") == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        forbid(SYS_renameat);
        linger();
    } else if (strcmp(mode, "headless") == 0) {
        linger();
        pthread_create(&(pthread_t){0}, NULL, finish, (void *)pthread_self());
        pthread_exit(NULL);
    } else {
        confine(strcmp(mode, "confine") == 0);
    }
    say("finished\n");
    return 0;
}
