/* For programs whose pointers must be in one known place and nowhere else. */
#ifndef NMT_TESTS_LEAKS_H
#define NMT_TESTS_LEAKS_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noipa, unused)) static
#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), abort()))
#define ESCAPE(value) __asm__ volatile("" : : "r"(value) : "memory")

/* Wipes what earlier calls left in the stack below the caller, and in scratch registers. */
APART void scrub(void)
{
    char stack[8192];

    explicit_bzero(stack, sizeof stack);
#ifdef __aarch64__
    __asm__ volatile(".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18\n mov x\\r, 0\n .endr\n"
                     ".irp r,0,1,2,3,4,5,6,7\n movi v\\r\\().2d, 0\n .endr"
                     :
                     :
                     : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11",
                       "x12", "x13", "x14", "x15", "x16", "x17", "x18", "v0", "v1", "v2", "v3",
                       "v4", "v5", "v6", "v7");
#else
    __asm__ volatile(".irp r,ax,cx,dx,si,di\n xor %%e\\r, %%e\\r\n .endr\n"
                     ".irp r,8,9,10,11\n xor %%r\\r, %%r\\r\n .endr\n"
                     ".irp r,0,1,2,3,4,5,6,7\n pxor %%xmm\\r, %%xmm\\r\n .endr"
                     :
                     :
                     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "xmm1",
                       "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7");
#endif
}

/* The complement of a new block's address, which no scan takes for a pointer. */
APART uintptr_t hidden_block(size_t size)
{
    return ~(uintptr_t)calloc(1, size);
}

APART void keep_at(void *place, size_t size)
{
    *(void *volatile *)place = calloc(1, size);
}

APART void lose(size_t size)
{
    ESCAPE(calloc(1, size));
}

/* Says "ready", and returns at the end of the input. */
APART void await_scan(void)
{
    char byte;

    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    while (read(STDIN_FILENO, &byte, 1) > 0)
        continue;
}

#endif
