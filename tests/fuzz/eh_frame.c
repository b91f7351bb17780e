/* The input is a loaded object's .eh_frame_hdr and .eh_frame. Its code lies just before them. */
#include "fuzz.h"
#include "unwind/cfi.h"

enum { CODE_SIZE = 256, STEP = 7 };

static bool lies_within(struct bytes bytes, const struct elf_image *image)
{
    return !bytes.failed && image->start <= (uintptr_t)bytes.at && bytes.at <= bytes.end &&
           (uintptr_t)bytes.end <= image->end;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct elf_image image = {
        .start = (uintptr_t)data, .end = (uintptr_t)data + size, .unwind_index = data};
    struct fde fde;

    for (uintptr_t address = image.start - CODE_SIZE; address < image.start; address += STEP) {
        if (!fde_find(&image, address, &fde))
            continue;
        files_require(fde.start <= address && address < fde.end);
        files_require(lies_within(fde.common_program, &image) && lies_within(fde.program, &image));

        union rule rule = cfi_compile(&fde, address);

        files_require(rule.object == 0 && rule.kind != RULE_NO_DATA);
        files_require(rule.kind != RULE_SIGNAL || fde.is_signal_frame);
    }
    return 0;
}
