/* Loses ten blocks, and ends with status 3 by a system call of its own.
 * usage: raw_exit syscall|instruction|go */
#include "hosts/host.h"

#include <sys/syscall.h>

DEFINE_LEAK_HERE(1000)

/* What the library knows of Go: an exported name, and a function that takes its argument from the
 * stack and is padded with traps. */
__asm__(".pushsection .text\n"
        ".globl _cgo_topofstack\n"
        ".type _cgo_topofstack, @function\n"
        "_cgo_topofstack: ret\n"
        ".balign 32\n"
        "runtime_exit: mov 8(%rsp), %edi; mov $231, %eax; syscall; ret\n"
        ".balign 32, 0xcc\n"
        ".popsection");

int main(int argc, char **argv)
{
    const char *way = argv[argc - 1];

    for (int i = 0; i < 10; i++)
        leak_here();
    if (strcmp(way, "syscall") == 0)
        syscall(SYS_exit_group, 3);
    if (strcmp(way, "go") == 0)
        __asm__ volatile("push $3; call runtime_exit");
    __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(3));
    return 1;
}
