// Generates code as its input says, and answers each line with its process id.
//   call SLOT BYTES      leaks from the code in a slot
//   nest SLOT BYTES      leaks from that code, called by the next slot's
//   name SLOT COUNT NAME registers a name for COUNT slots
//   fork                 goes on in a child
// Slots are 64 bytes apart from 0x10000000, in every process.
#include "hosts/instructions.h"

#include <nmt.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BASE = 0x10000000, SLOT = 64, SLOTS = 64 };

typedef void (*callee)(void);
typedef void (*generated)(callee);

static size_t slot, number;
static void *volatile kept;

static char *address_of(size_t index)
{
    return (char *)BASE + index * SLOT;
}

__attribute__((noinline)) static void leak(void)
{
    kept = malloc(number);
}

extern const char code[] __attribute__((visibility("hidden")));
extern const char outer[] __attribute__((visibility("hidden")));
DEFINE_CODE(code, CALL_IN_FRAME);
DEFINE_CODE(outer, CALL_SECOND_IN_FRAME);

static void generate(void)
{
    if (mmap(address_of(0), (size_t)SLOTS * SLOT, PROT_READ | PROT_WRITE | PROT_EXEC,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
        abort();
    for (size_t i = 0; i < SLOTS; i++) {
        COPY_CODE(address_of(i), code);
        COPY_CODE(address_of(i) + SLOT / 2, outer);
    }
}

__attribute__((noinline)) static void enter(int nests)
{
    char *entry = nests ? address_of(slot + 1) + SLOT / 2 : address_of(slot);
    void (*volatile function)(callee, generated) = (void (*)(callee, generated))entry;

    function(leak, (generated)address_of(slot));
    __asm__ volatile("");
}

int main(void)
{
    char line[8192];

    generate();
    while (printf("%d\n", getpid()) > 0 && fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
        char *rest = line + strlen("call");

        line[strcspn(line, "\n")] = '\0';
        slot = strtoul(rest, &rest, 10);
        number = strtoul(rest, &rest, 10);
        if (strncmp(line, "name", 4) == 0)
            nmt_code_register(address_of(slot), number * SLOT, rest + 1);
        else if (strcmp(line, "fork") != 0)
            enter(strncmp(line, "nest", 4) == 0);
        else if (fork() != 0)
            return wait(NULL) < 0;
    }
}
