// Has some of everything that a report can list, so that every JSON key appears. Writes an interned
// stack's id to the file stack-id, prints "ready", and waits for its standard input to close.
#include "hosts/host.h"

#include <nmt.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { BLOCKS = 64, PAGE = 4096, REGION = 1 << 20 };

static void *volatile blocks[BLOCKS];

// Two lines of one function, which a diff merges into one site.
__attribute__((noipa)) static void keep_block(void)
{
    blocks[0] = malloc(REGION);
    blocks[1] = malloc(REGION);
}

__attribute__((noipa)) static void pin_pages(void)
{
    static void *volatile scratch[BLOCKS];

    for (int i = 2; i < BLOCKS; i++) {
        scratch[i] = memset(malloc(PAGE), 1, PAGE);
        blocks[i] = malloc(16);
    }
    for (int i = 2; i < BLOCKS; i++)
        free(scratch[i]);
}

int main(void)
{
    static struct nmt_registers saved;
    const int access = PROT_READ | PROT_WRITE, kind = MAP_PRIVATE | MAP_ANONYMOUS;
    char *mapped = mmap(NULL, REGION, access, kind, -1, 0);
    char *unexplained = (char *)syscall(SYS_mmap, NULL, REGION, access, kind, -1, 0);
    FILE *id = fopen("stack-id", "w");

    CHECK(mapped != MAP_FAILED && unexplained != MAP_FAILED && id != NULL);
    memset(unexplained, 1, REGION);
    keep_block();
    pin_pages();
    nmt_arena_alloc(nmt_arena_create("pool"), mapped, PAGE);
    nmt_fiber_register_saved("fiber", &saved, mapped, REGION);
    fprintf(id, "%u", nmt_stack_here(0, 0));
    fclose(id);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    return 0;
}
