// expect: leak_here 2024 2
// Allocates below generated code that uses rbp as scratch, first without unwind data
// and then with it registered. The program's own first unwind after __register_frame
// makes some libgcc versions call malloc while holding the unwinder's lock.
#include "host.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unwind.h>

DEFINE_LEAK_HERE(1012)

void __register_frame(void *);
void __deregister_frame(void *);

static const unsigned char code[] = {
    0x55,                         // push %rbp
    0xbd, 0x10, 0x00, 0x00, 0x00, // mov $16, %ebp
    0xff, 0xd7,                   // call *%rdi
    0x5d,                         // pop %rbp
    0xc3,                         // ret
};

static struct {
    uint32_t cie_length, cie_id;
    unsigned char cie[16];
    uint32_t fde_length, cie_distance;
    uint64_t start, size;
    unsigned char rules[8];
    uint32_t terminator;
} eh_frame = {
    .cie_length = 20,
    // Version 1, no augmentation, factors 1 and -8; CFA is rsp+8, return address below it.
    .cie = {1, 0, 1, 0x78, 16, 0x0c, 7, 8, 0x90, 1},
    .fde_length = 28,
    .cie_distance = 28,
    .size = sizeof code,
    // After the push, CFA is rsp+16 and rbp is saved; after the pop, rsp+8 again.
    .rules = {0x41, 0x0e, 16, 0x86, 2, 0x48, 0x0e, 8},
};

static _Unwind_Reason_Code count_beyond_stub(struct _Unwind_Context *context, void *data)
{
    int *frames = data;
    if (*frames > 0 || _Unwind_GetIP(context) - eh_frame.start < sizeof code)
        ++*frames;
    return _URC_NO_REASON;
}

static void *unwind_then_leak(void)
{
    int frames = 0;
    _Unwind_Backtrace(count_beyond_stub, &frames);
    CHECK(frames >= 3);
    return leak_here();
}

int main(void)
{
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    memcpy(page, code, sizeof code);
    CHECK(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0);
    void (*stub)(void *(*)(void)) = (void (*)(void *(*)(void)))page;

    stub(leak_here);
    eh_frame.start = (uintptr_t)page;
    __register_frame(&eh_frame);
    stub(unwind_then_leak);
    __deregister_frame(&eh_frame);
    CHECK(munmap(page, 4096) == 0);
    return 0;
}
