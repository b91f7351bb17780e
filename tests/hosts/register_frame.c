// expect: leak_here 2024 2
// Allocates below generated code that uses the frame register as scratch, first without unwind data
// and then with it registered. The program's own first unwind after __register_frame
// makes some libgcc versions call malloc while holding the unwinder's lock.
#include "host.h"

#include "instructions.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unwind.h>

DEFINE_LEAK_HERE(1012)

void __register_frame(void *);
void __deregister_frame(void *);

extern const char code[] __attribute__((visibility("hidden")));
DEFINE_CODE(code, CALL_WITH_FRAME);

static struct {
    uint32_t cie_length, cie_id;
    unsigned char cie[16];
    uint32_t fde_length, cie_distance;
    uint64_t start, size;
    unsigned char rules[8];
    uint32_t terminator;
} eh_frame = {
    .cie_length = 20,
    .cie = {1, 0, 1, 0x78, CFI_RETURN_COLUMN}, // version 1, no augmentation, factors 1 and -8
    .fde_length = 28,
    .cie_distance = 28,
    .rules = {CFI_WITH_FRAME},
};

static _Unwind_Reason_Code count_beyond_stub(struct _Unwind_Context *context, void *data)
{
    int *frames = data;
    if (*frames > 0 || _Unwind_GetIP(context) - eh_frame.start < eh_frame.size)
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
    COPY_CODE(page, code);
    CHECK(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0);
    void (*stub)(void *(*)(void), uintptr_t) = (void (*)(void *(*)(void), uintptr_t))page;

    stub(leak_here, 16);
    eh_frame.start = (uintptr_t)page;
    eh_frame.size = code_end - code;
    __register_frame(&eh_frame);
    stub(unwind_then_leak, 16);
    __deregister_frame(&eh_frame);
    CHECK(munmap(page, 4096) == 0);
    return 0;
}
