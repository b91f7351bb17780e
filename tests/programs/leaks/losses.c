/* usage: losses SCENE. Loses blocks whose addresses are still somewhere that is no root. */
#include "leaks.h"
#include "programs/past_tracker.h"

#include <error.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void **volatile global;

APART void lose_list(void)
{
    void *volatile head = NULL;

    for (int i = 0; i < 10; i++) {
        void **node = calloc(1, 100);

        *node = head;
        ESCAPE(node);
        head = node;
    }
    head = NULL;
}

APART void lose_cycle(void)
{
    void **one = calloc(1, 300), **other = calloc(1, 300);

    *one = other;
    *other = one;
    ESCAPE(one);
}

/* The owners end up in the thread's cache, a fast bin and the unsorted bin. */
APART void lose_to_free(void)
{
    void **owners[12];

    for (int i = 0; i < 12; i++) {
        owners[i] = malloc(i < 10 ? 64 : 5000);
        keep_at(owners[i] + 5, 1000);
    }
    for (int i = 0; i < 12; i++)
        free(owners[i]);
    global = owners[0];
}

/* The allocator's pointer to the top of the heap lies in this block's last 8 bytes. */
APART void lose_last(void)
{
    ESCAPE(malloc(20008));
}

/* jemalloc's caches name each GiB by its first address. A multiple of 4 GiB will not do: it is also
 * what an int of 0 makes of any stale pointer nearby, in a live frame. */
APART void lose_at_boundary(void)
{
    global = aligned_alloc(1 << 30, 4096);
    for (;;) {
        void **block = aligned_alloc(1 << 30, 8192);

        CHECK(block != NULL);
        if ((uint32_t)(uintptr_t)block != 0)
            return;
        *block = global;
        global = block;
    }
}

APART void *lose_in_dead_frame(void *unused)
{
    void *volatile frame[8192];

    keep_at((void *)frame, 700);
    scrub();
    return unused;
}

APART void lose_in_ended_thread(void)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, lose_in_dead_frame, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

APART void *set_signal_stack(void *unused)
{
    CHECK(sigaltstack(&(stack_t){calloc(1, 30000), .ss_size = 30000}, NULL) == 0);
    return unused;
}

/* One is replaced, one is disabled, and one's thread has ended. */
APART void lose_signal_stacks(void)
{
    pthread_t thread;

    set_signal_stack(NULL);
    set_signal_stack(NULL);
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    CHECK(pthread_create(&thread, NULL, set_signal_stack, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

/* The child's one reachable block hangs from an inherited one. */
APART void lose_in_child(void)
{
    global = calloc(1, 64);
    lose(5000);
    if (fork() == 0) {
        keep_at(global, 200);
        lose(333);
        scrub();
        _exit(0);
    }
    wait(NULL);
}

APART void kill_child(void)
{
    global = malloc(1);
    if (fork() == 0)
        raise(SIGKILL);
    wait(NULL);
}

APART void confine(void)
{
    struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){1, &allow}) == 0);
    lose(100);
}

/* The child exits under its parent's ptrace. */
APART void trace_child(void)
{
    global = malloc(1);
    if (fork() == 0) {
        CHECK(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
        _exit(0);
    }
    wait(NULL);
}

APART void free_unseen(void)
{
    free_past_tracker(malloc(100));
    global = malloc(100);
}

/* No signal but SIGKILL reaches the parent until the child ends. */
APART void wait_in_vfork(void)
{
    // NOLINTBEGIN(*vfork,*Vfork)
    if (vfork() == 0) {
        await_scan();
        _exit(0);
    }
    // NOLINTEND(*vfork,*Vfork)
    exit(0);
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";

    if (strcmp(scene, "shapes") == 0) {
        lose_list();
        lose_cycle();
        lose(1 << 20);
        keep_at((void *)&global, 4000);
    } else if (strcmp(scene, "kept") == 0) {
        keep_at((void *)&global, 4000);
    } else if (strcmp(scene, "freed") == 0) {
        lose_to_free();
    } else if (strcmp(scene, "last") == 0) {
        lose_last();
    } else if (strcmp(scene, "boundary") == 0) {
        lose_at_boundary();
    } else if (strcmp(scene, "dead_frame") == 0) {
        lose_in_dead_frame(NULL);
    } else if (strcmp(scene, "ended_thread") == 0) {
        lose_in_ended_thread();
    } else if (strcmp(scene, "signal_stacks") == 0) {
        lose_signal_stacks();
    } else if (strcmp(scene, "child") == 0) {
        lose_in_child();
    } else if (strcmp(scene, "killed_child") == 0) {
        kill_child();
    } else if (strcmp(scene, "confined") == 0) {
        confine();
    } else if (strcmp(scene, "traced") == 0) {
        trace_child();
    } else if (strcmp(scene, "unseen_free") == 0) {
        free_unseen();
    } else if (strcmp(scene, "vfork") == 0) {
        wait_in_vfork();
    } else if (strcmp(scene, "error") == 0) {
        lose(48);
        error(1, 0, "giving up");
    } else if (strcmp(scene, "raw_exit") == 0) {
#ifdef __aarch64__
        __asm__ volatile("mov x8, %0\n mov x0, 0\n svc 0" : : "i"(SYS_exit_group));
#else
        __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(0));
#endif
    } else if (strcmp(scene, "unscrubbed") == 0) {
        lose(48);
        return 0;
    }
    scrub();
    await_scan();
    return argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
}
