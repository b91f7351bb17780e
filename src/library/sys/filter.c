#include "sys/filter.h"

#include "sys/sys.h"

#include <linux/seccomp.h>

enum { NUMBERS = 512 };

static struct {
    _Atomic unsigned pending;
    _Atomic bool is_any_read;
    _Atomic bool is_doubtful[NUMBERS];
} filters;

/* Runs the program for as long as it looks only at the call's number and architecture. The kernel
 * has checked that it jumps forwards, and ends in a return. */
static bool always_allows(const struct sock_fprog *program, uint32_t number)
{
    uint32_t value = 0;

    for (size_t next = 0; next < program->len;) {
        struct sock_filter step = program->filter[next++];

        switch (step.code) {
        case BPF_LD | BPF_W | BPF_ABS:
            if (step.k == offsetof(struct seccomp_data, nr))
                value = number;
            else if (step.k == offsetof(struct seccomp_data, arch))
                value = CPU_AUDIT_ARCH;
            else
                return false;
            break;
        case BPF_ALU | BPF_AND | BPF_K:
            value &= step.k;
            break;
        case BPF_JMP | BPF_JA:
            next += step.k;
            break;
        case BPF_JMP | BPF_JEQ | BPF_K:
            next += value == step.k ? step.jt : step.jf;
            break;
        case BPF_JMP | BPF_JGT | BPF_K:
            next += value > step.k ? step.jt : step.jf;
            break;
        case BPF_JMP | BPF_JGE | BPF_K:
            next += value >= step.k ? step.jt : step.jf;
            break;
        case BPF_JMP | BPF_JSET | BPF_K:
            next += value & step.k ? step.jt : step.jf;
            break;
        case BPF_RET | BPF_K:
            return (step.k & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ALLOW;
        default:
            return false;
        }
    }
    return false;
}

void filter_before_install(void)
{
    filters.pending++;
}

void filter_after_install(bool is_installed, const struct sock_fprog *program)
{
    for (uint32_t number = 0; is_installed && number < NUMBERS; number++) {
        if (program == NULL || !always_allows(program, number))
            store_relaxed(&filters.is_doubtful[number], true);
    }
    if (is_installed)
        filters.is_any_read = true;
    filters.pending--;
}

bool filter_allows_all(const short *numbers, size_t count)
{
    if (!load_relaxed(&sys_confined))
        return true;
    if (filters.pending != 0 || !filters.is_any_read)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] >= NUMBERS || filters.is_doubtful[numbers[i]])
            return false;
    }
    return true;
}
