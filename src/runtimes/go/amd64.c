#include "runtimes/go/code.h"

#include "format/call_x86_64.h"

enum { FUNCTION_BYTES = 32, EPILOGUE_WITHIN = 256 };

/* Steps over the instructions if they are next, and over `operand` bytes after them. */
static bool take(const char **code, const char *instructions, size_t operand)
{
    size_t size = 0;

    for (; instructions[size] != '\0'; size++) {
        if ((*code)[size] != instructions[size])
            return false;
    }
    *code += size + operand;
    return true;
}

static int32_t last_operand(const char *code)
{
    return RUNTIME_FIELD(int32_t, code - sizeof(int32_t), 0);
}

bool go_amd64_read_offsets(const struct runtime_host *host, uintptr_t function,
                           struct go_offsets *offsets)
{
    const char *start = runtime_look(host, function, FUNCTION_BYTES), *code = start;

    if (start == NULL)
        return false;

    bool is_direct = take(&code, "\x64\x48\x8b\x04\x25", 4);         /* mov %fs:N, %rax */
    bool is_in_table = !is_direct && take(&code, "\x48\x8b\x0d", 4); /* mov N(%rip), %rcx */

    if (!is_direct && !is_in_table && !take(&code, "\x48\xc7\xc1", 4)) /* mov $N, %rcx */
        return false;
    offsets->current = last_operand(code);
    if (is_in_table)
        offsets->current =
            (intptr_t)runtime_word(host, function + (uintptr_t)(code - start + offsets->current));
    /* mov %fs:(%rcx), %rax; mov 48(%rax), %rax; mov N(%rax), %rax; mov 8(%rax), %rax; ret */
    if ((!is_direct && !take(&code, "\x64\x48\x8b\x01", 0)) ||
        !take(&code, "\x48\x8b\x40\x30\x48\x8b\x80", 4))
        return false;
    offsets->goroutine = (uint32_t)last_operand(code);
    return take(&code, "\x48\x8b\x40\x08\xc3", 0) && offsets->current < 0;
}

uint8_t go_amd64_frame_offset(const struct runtime_host *host, uintptr_t address)
{
    const char *start = runtime_look(host, address, EPILOGUE_WITHIN + FUNCTION_BYTES);

    for (size_t i = 0; start != NULL && i < EPILOGUE_WITHIN; i++) {
        const char *code = start + i;

        /* mov N(%rsp), %rbp; add $N+8, %rsp; ret */
        if (take(&code, "\x48\x8b\x6c\x24", 1) && take(&code, "\x48\x83\xc4", 1) &&
            code[-1] == code[-5] + 8 && take(&code, "\xc3", 0))
            return (uint8_t)code[-6];
    }
    return 0;
}

bool go_amd64_follows_call(const struct runtime_host *host, uintptr_t address)
{
    const char *code = runtime_look(host, address - X86_64_LONGEST_CALL, X86_64_LONGEST_CALL);

    return code == NULL || x86_64_follows_call((const uint8_t *)code + X86_64_LONGEST_CALL);
}
