/* Go ends a process by a system call of its own, even where it is linked with libc. So in a Go
 * program the runtime's function for that is made to jump to our _exit. Where it cannot be found or
 * changed, the process reads as ended without exiting. */
#include "exported/go_exit.h"

#include "preload/entry.h"
#include "preload/spawn.h"
#include "sys/elf_image.h"
#include "sys/sys.h"

#include <linux/futex.h>
#include <sys/resource.h>
#include <unistd.h>

enum { STACK_SIZE = 64 << 10 };

static alignas(16) char stack[STACK_SIZE];
static bool is_go;
static long faults_at_start;

static _Noreturn void exit_on_own_stack(int status)
{
    _exit(status);
}

/* On a goroutine's stack, of which only a few hundred bytes may be left. */
static CPU_GO_ENTRY _Noreturn void enter(int status)
{
    static atomic_flag is_taken = ATOMIC_FLAG_INIT;
    const uint64_t all = UINT64_MAX;

    /* Under a filter there is no report to wait for, and no other call is safe. */
    if (!load_relaxed(&sys_confined))
        sys_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
    /* The first caller's status must be the process's, as it would have been. */
    while (atomic_flag_test_and_set(&is_taken))
        sys_call(SYS_futex, &(uint32_t){0}, FUTEX_WAIT_PRIVATE, 0, NULL);
    cpu_call_on_stack(exit_on_own_stack, CPU_GO_STATUS(status), stack + STACK_SIZE);
}

/* The runtime comes early in the code, so few pages are read. */
static const uint8_t *find_exit(const struct link_map *program)
{
    size_t count;
    const ElfW(Phdr) *segments = elf_image_segments(program, &count);

    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
        uintptr_t start = program->l_addr + segment->p_vaddr;

        if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_X)) != (PF_R | PF_X))
            continue;
        for (uintptr_t at = ROUND_UP(start, CPU_GO_EXIT_SIZE);
             at + CPU_GO_EXIT_SIZE <= start + segment->p_filesz; at += CPU_GO_EXIT_SIZE) {
            if (cpu_go_is_exit((const uint8_t *)at))
                return (const uint8_t *)at;
        }
    }
    return NULL;
}

/* Of the children that have been waited for. No program starts without one. */
static long faults_of_children(void)
{
    struct rusage usage = {0};

    sys_call(SYS_getrusage, RUSAGE_CHILDREN, &usage);
    return usage.ru_minflt;
}

void go_exit_follow(void)
{
    const struct link_map *program = elf_image_first_map();

    /* Every program that uses cgo exports this name. */
    if (load_relaxed(&sys_confined) || elf_image_symbol(program, "_cgo_topofstack") == NULL)
        return;
    is_go = true;
    faults_at_start = faults_of_children();

    const uint8_t *function = find_exit(program);
    uint8_t code[CPU_GO_EXIT_SIZE];

    cpu_go_write_exit(code, enter);
    if (function != NULL)
        sys_write_code((uintptr_t)function, code, sizeof code);
}

/* Children leave no trace while SIGCHLD is ignored. */
static bool ignores_children(void)
{
    struct sys_signal_action action = {0};

    sys_call(SYS_rt_sigaction, SIGCHLD, NULL, &action, sizeof action.mask);
    return (uintptr_t)action.handler == (uintptr_t)SIG_IGN;
}

bool go_exit_is_followed(void)
{
    return is_go;
}

void go_exit_note_children(void)
{
    if (is_go && entry_is_own_process() && !load_relaxed(&sys_confined) &&
        (spawn_has_children(false) || faults_of_children() > faults_at_start || ignores_children()))
        ledger_writer_header->flags |= LEDGER_UNCOUNTED_CHILDREN;
}
