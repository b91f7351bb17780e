// expect: leak_here 1000 1
// Code without unwind data keeps a pointer to the host's own data in the frame register, at first
// and again after it has long held a real frame. Nobody may read there: another thread could unmap
// it.
#include "host.h"

#include "instructions.h"

#include <sys/mman.h>

DEFINE_LEAK_HERE(1000)

enum { SIZE = 16 << 20, STACK = 256 << 10 };

void call_bare(void (*function)(void), void *frame_register);
DEFINE_CODE(call_bare, CALL_WITH_FRAME);

static void allocate(void)
{
    churn(1);
}

static void *work(void *data)
{
    for (volatile int i = 0; i < 1000; i++)
        call_bare(allocate, i < 10 || i > 990 ? data : __builtin_frame_address(0));
    return NULL;
}

int main(void)
{
    char *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *data = memory + SIZE - ANY_PAGE;
    pthread_attr_t attributes;
    pthread_t thread;
    unsigned char is_resident;

    CHECK(memory != MAP_FAILED && pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstack(&attributes, memory, STACK) == 0);
    CHECK(pthread_create(&thread, &attributes, work, data) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(mincore(data, 1, &is_resident) == 0 && !(is_resident & 1));
    return leak_here() == NULL;
}
