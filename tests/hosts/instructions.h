// The assembly of the library's test programs, for each processor.
#ifndef NMT_TESTS_INSTRUCTIONS_H
#define NMT_TESTS_INSTRUCTIONS_H

// A multiple of every size of page.
enum { ANY_PAGE = 64 << 10 };

// Each of these is the body of a function.
//   CALL_WITH_FRAME(function, value)  calls it, with the value in the frame register
//   CALL_IN_FRAME(function)           calls it, and keeps a frame pointer
//   CALL_SECOND_IN_FRAME(first, function)  likewise, and passes `first` on
//   CALL_ON_STACK(first, value, function, top)  calls function(first, value) on another stack,
//                                     with the value in the frame register too
//   TRAP_ON_STACK(top), TRAP_WITHOUT_FRAME()  raise SIGTRAP, whose handler must SKIP_TRAP
//   GO_EXIT                           is Go's runtime.exit, which CALL_GO_EXIT gives the status 3
// CFI_AT_ENTRY puts the return address in the word at the stack pointer. CFI_WITH_FRAME describes
// CALL_WITH_FRAME at its call, as bytes.
#ifdef __x86_64__
#define FRAME_REGISTER "6"
#define OTHER_REGISTER "12"
#define CFI_AT_ENTRY ""
#define CALL_WITH_FRAME "push %rbp; mov %rsi, %rbp; call *%rdi; pop %rbp; ret\n"
#define CFI_RETURN_COLUMN 16
#define CFI_WITH_FRAME 0x0c, 7, 16, 0x86, 2, 0x90, 1
#define CALL_IN_FRAME "push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret\n"
#define CALL_SECOND_IN_FRAME "push %rbp; mov %rsp, %rbp; call *%rsi; pop %rbp; ret\n"
#define CALL_ON_STACK                                                                              \
    "push %rbx; push %rbp; mov %rsp, %rbx; mov %rcx, %rsp; mov %rsi, %rbp\n"                       \
    "call *%rdx; mov %rbx, %rsp; pop %rbp; pop %rbx; ret\n"
#define TRAP "int3\n"
#define SKIP_TRAP(context) (void)(context)
#define TRAP_ON_STACK "xchg %rdi, %rsp; int3; xchg %rdi, %rsp; ret\n"
#define TRAP_WITHOUT_FRAME "push %rbp; xor %ebp, %ebp; int3; pop %rbp; ret\n"
#define GO_EXIT "mov 8(%rsp), %edi; mov $231, %eax; syscall; ret; .balign 32, 0xcc\n"
#define CALL_GO_EXIT "push $3; call "
#define EXIT_WITH_3 "mov $231, %eax; mov $3, %edi; syscall"
#else
#define FRAME_REGISTER "29"
#define OTHER_REGISTER "20"
#define CFI_AT_ENTRY ".cfi_def_cfa_offset 8; .cfi_offset 30, -8\n"
#define PUSH_RECORD "hint #34; stp x29, x30, [sp, #-16]!\n"
#define POP_RECORD "ldp x29, x30, [sp], #16; ret\n"
#define CALL_WITH_FRAME PUSH_RECORD "mov x29, x1; blr x0\n" POP_RECORD
#define CFI_RETURN_COLUMN 30
#define CFI_WITH_FRAME 0x0c, 31, 16, 0x9d, 2, 0x9e, 1
// As gcc's frames do, these two have more above the frame pointer.
#define IN_FRAME(call)                                                                             \
    "hint #34; stp x29, x30, [sp, #-48]!; mov x29, sp; " call "; ldp x29, x30, [sp], #48; ret\n"
#define CALL_IN_FRAME IN_FRAME("blr x0")
#define CALL_SECOND_IN_FRAME IN_FRAME("blr x1")
#define CALL_ON_STACK                                                                              \
    PUSH_RECORD "str x19, [sp, #-16]!; mov x19, sp; mov sp, x3; mov x29, x1\n"                     \
                "blr x2; mov sp, x19; ldr x19, [sp], #16\n" POP_RECORD
#define TRAP "brk #0\n"
#define SKIP_TRAP(context) (((ucontext_t *)(context))->uc_mcontext.pc += 4)
#define TRAP_ON_STACK CFI_AT_ENTRY "mov x1, sp; mov sp, x0; brk #0; mov sp, x1; ret\n"
#define TRAP_WITHOUT_FRAME PUSH_RECORD "mov x29, xzr; brk #0\n" POP_RECORD
#define GO_EXIT "ldrsw x0, [sp, #8]; mov x8, #94; svc #0; ret\n"
#define CALL_GO_EXIT "mov x0, #3; stp xzr, x0, [sp, #-16]!; mov x0, xzr; bl "
#define EXIT_WITH_3 "mov x8, #94; mov x0, #3; svc #0"
#endif

// Defines a function, and NAME_end after it.
#define DEFINE_CODE(name, body)                                                                    \
    __asm__(".pushsection .text\n.balign 32\n" #name ":\n" body #name "_end:\n.popsection");       \
    extern const char name##_end[] __attribute__((visibility("hidden")))

// Copies such a function, which C knows as an array, to where it can run.
#define COPY_CODE(to, name)                                                                        \
    __builtin___clear_cache((char *)__builtin_memcpy(to, name, name##_end - (name)),               \
                            (char *)(to) + (name##_end - (name)))

#endif
