/* For each line of its input it maps a page, and loses small blocks between large ones that it
 * frees. So one site grows, leaks, and keeps free heap resident. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { COUNT = 200, SMALL = 32, LARGE = 16384, PAGE = 4096 };

__attribute__((noinline)) static void lose(void)
{
    __asm__ volatile("" : : "r"(malloc(SMALL)) : "memory");
}

__attribute__((noinline)) static char *churn(void)
{
    char *block = malloc(LARGE);

    memset(block, 1, LARGE);
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}

__attribute__((noinline)) static void map_page(void)
{
    *(volatile char *)mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

int main(void)
{
    static char *large[COUNT];

    while (getchar() != EOF) {
        for (int i = 0; i < COUNT; i++) {
            large[i] = churn();
            lose();
        }
        for (int i = 0; i < COUNT; i++)
            free(large[i]);
        map_page();
        puts("grown");
        fflush(stdout);
    }
    return 0;
}
