/* Its child loses memory steadily, until the input ends. With an argument, it only waits. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#if defined ODD_MALLOC && defined __aarch64__
/* It begins with a system call, and is never called. */
__asm__(".globl valloc; .type valloc, %function; .balign 4\n"
        "valloc: svc 0; b __libc_valloc\n"
        ".size valloc, . - valloc");
#elif defined ODD_MALLOC
/* Its loop begins within the first five bytes. */
__asm__(".globl malloc; .type malloc, @function\n"
        "malloc: xor %eax, %eax; 1: inc %eax; cmp $2, %eax; jne 1b; jmp __libc_malloc@PLT\n"
        ".size malloc, . - malloc");
#endif

static char *volatile newest;

static __attribute__((noinline)) void lose(void)
{
    newest = malloc(20000);
    memset(newest, 1, 20000);
}

int main(int argc, char **argv)
{
    (void)argv;
    if (argc == 1 && fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;; usleep(5000))
            lose();
    }
    setlinebuf(stdout);
    puts("ready");
    while (getchar() != EOF)
        continue;
    puts("finished");
    return 0;
}
