/* usage: exits WAY. Loses SLOTS blocks of 24 bytes, whose pointers fill a frame that has returned,
 * and then ends. The ways that call a function keep one more block in each callee-saved register.
 */
#include "leaks.h"

#include <argp.h>

enum { SLOTS = 256 };

APART void fill_frame(void)
{
    void *volatile slots[SLOTS];

    for (int i = 0; i < SLOTS; i++)
        slots[i] = malloc(24);
    ESCAPE(slots);
}

/* It has no frame, and so no gaps of its own. */
_Noreturn void end_holding(void (*end)(int), const uintptr_t *hidden);
#ifdef __aarch64__
enum { HELD = 19 };
__asm__(".text\n .balign 4\n"
        "end_holding:\n"
        ".irp r,19,20,21,22,23,24,25,26,27,28,29\n ldr x9, [x1], 8\n mvn x\\r, x9\n .endr\n"
        ".irp r,8,9,10,11,12,13,14,15\n ldr x9, [x1], 8\n mvn x9, x9\n fmov d\\r, x9\n .endr\n"
        "mov x9, x0\n mov w0, 0\n blr x9\n");
#else
enum { HELD = 6 };
__asm__(".text\n"
        "end_holding:\n"
        ".irp r,rbx,rbp,r12,r13,r14,r15\n mov (%rsi), %\\r\n not %\\r\n add $8, %rsi\n .endr\n"
        "push $0\n mov %rdi, %rax\n xor %edi, %edi\n call *%rax\n");
#endif

__attribute__((constructor)) static void start(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "constructor") == 0)
        fill_frame();
}

int main(int argc, char **argv)
{
    static uintptr_t hidden[HELD];
    const char *way = argv[argc - 1];
    void (*end)(int) = strcmp(way, "exit") == 0         ? exit
                       : strcmp(way, "_exit") == 0      ? _exit
                       : strcmp(way, "quick_exit") == 0 ? quick_exit
                                                        : NULL;

    if (strcmp(way, "constructor") == 0)
        return 0;
    /* This holds a block while it calls exit. */
    if (strcmp(way, "--usage") == 0)
        return argp_parse(NULL, argc, argv, 0, NULL, NULL);
    for (int i = 0; i < HELD && end != NULL; i++)
        hidden[i] = hidden_block(1000);
    fill_frame();
    if (end != NULL)
        end_holding(end, hidden);
    return 0;
}
