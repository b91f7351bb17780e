// Calls each way into the allocator three times, and prints each scratch register and each word of
// the dead stack that then points to the block, or to its header.
#include "leaks.h"

#include <dlfcn.h>

#ifdef __aarch64__
enum { REGISTER_WORDS = 18 + 2 * 24 };
#else
enum { REGISTER_WORDS = 8 + 2 * 16 };
#endif
enum { STACK_WORDS = 512, SIZE = 64, HEADER = 16 };

uintptr_t traces[REGISTER_WORDS + STACK_WORDS];

// The function starts on a clean stack, and what it leaves is copied before anything else runs.
extern "C" uintptr_t call_and_look(uintptr_t first, uintptr_t second, uintptr_t third,
                                   void *function);
#ifdef __aarch64__
__asm__(".text\n .balign 4\n"
        "call_and_look:\n"
        "stp x19, x30, [sp, -16]!\n sub x9, sp, 4096\n"
        "1: str xzr, [x9], 8\n cmp sp, x9\n b.ne 1b\n"
        "blr x3\n"
        "adrp x19, traces\n add x19, x19, :lo12:traces\n"
        ".irp r,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18\n str x\\r, [x19], 8\n .endr\n"
        ".irp r,0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "str q\\r, [x19], 16\n .endr\n"
        "sub x9, sp, 4096\n"
        "2: ldr x10, [x9], 8\n str x10, [x19], 8\n cmp sp, x9\n b.ne 2b\n"
        "ldp x19, x30, [sp], 16\n ret\n");
#else
__asm__(".text\n"
        "call_and_look:\n"
        "push $0\n mov %rcx, %r11\n mov $-512, %rcx\n"
        "1: movq $0, (%rsp,%rcx,8)\n inc %rcx\n jnz 1b\n"
        "call *%r11\n"
        ".set at, 0\n"
        ".irp r,rcx,rdx,rsi,rdi,r8,r9,r10,r11\n mov %\\r, traces+at(%rip)\n .set at, at+8\n .endr\n"
        ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "movups %xmm\\r, traces+at(%rip)\n .set at, at+16\n .endr\n"
        "lea traces+at(%rip), %rdi\n lea -4096(%rsp), %rsi\n mov $512, %ecx\n rep movsq\n"
        "pop %rcx\n ret\n");
#endif

static uintptr_t hidden, aligned;

// A first argument of 0 stands for the last block. That is kept hidden, so no callee saves it.
APART void look(const char *name, uintptr_t first, uintptr_t second = 0, uintptr_t third = 0)
{
    void *function = dlsym(RTLD_DEFAULT, name);

    if (function == nullptr)
        return;

    uintptr_t result = call_and_look(first != 0 ? first : ~hidden, second, third, function);

    if (first == reinterpret_cast<uintptr_t>(&aligned))
        hidden = ~aligned;
    else if (first != 0 || strstr(name, "realloc") != nullptr)
        hidden = ~result;
    for (size_t i = 0; i < REGISTER_WORDS + STACK_WORDS; i++) {
        if (traces[i] + hidden + 1 + HEADER < SIZE + HEADER)
            printf("%s left word %zu\n", name, i);
    }
}

int main()
{
    delete new int; // so that the C++ runtime is linked
    for (int round = 0; round < 3; round++) {
        look("malloc", SIZE);
        look("realloc", 0, SIZE + 1);
        look("reallocarray", 0, 100, SIZE);
        look("free", 0);
        look("calloc", 1, SIZE);
        look("free_sized", 0, SIZE);
        look("aligned_alloc", SIZE, SIZE);
        look("memalign", SIZE, SIZE);
        look("valloc", SIZE);
        look("posix_memalign", reinterpret_cast<uintptr_t>(&aligned), SIZE, SIZE);
        look("_Znwm", SIZE);
        look("_ZdlPvm", 0, SIZE);
        look("_Znam", 8);
        look("_ZdaPv", 0);
        look("_ZnamSt11align_val_t", SIZE, SIZE);
        look("mi_malloc", SIZE);
        look("mi_realloc", 0, SIZE);
        look("mi_free", 0);
    }
}
