#include "unwind/bytes.h"

struct bytes bytes_take(struct bytes *bytes, uint64_t size)
{
    if (bytes->failed || bytes->at > bytes->end || size > (size_t)(bytes->end - bytes->at)) {
        bytes->failed = true;
        return (struct bytes){bytes->at, bytes->at, true};
    }
    bytes->at += size;
    return (struct bytes){bytes->at - size, bytes->at, false};
}

uint64_t bytes_unsigned(struct bytes *bytes, size_t size)
{
    if (size == 1 && bytes_left(bytes)) /* most reads */
        return *bytes->at++;

    struct bytes field = bytes_take(bytes, size);
    uint64_t value = 0;

    while (field.end > field.at)
        value = value << 8 | *--field.end;
    return value;
}

static int64_t extend_sign(uint64_t value, size_t bits)
{
    return bits == 0 || bits >= 64 ? (int64_t)value
                                   : (int64_t)(value << (64 - bits)) >> (64 - bits);
}

int64_t bytes_signed(struct bytes *bytes, size_t size)
{
    return extend_sign(bytes_unsigned(bytes, size), size * 8);
}

static uint64_t read_leb(struct bytes *bytes, size_t *bits)
{
    uint64_t value = 0;
    uint64_t byte;

    do {
        byte = bytes_unsigned(bytes, 1);
        if (*bits < 64)
            value |= (byte & 0x7f) << *bits;
        *bits += 7;
    } while (byte & 0x80);
    return value;
}

uint64_t bytes_uleb(struct bytes *bytes)
{
    size_t bits = 0;

    return read_leb(bytes, &bits);
}

int64_t bytes_sleb(struct bytes *bytes)
{
    size_t bits = 0;
    uint64_t value = read_leb(bytes, &bits);

    return extend_sign(value, bits);
}

uintptr_t bytes_pointer(struct bytes *bytes, unsigned encoding)
{
    enum { NATIVE, ULEB, FIXED_2, FIXED_4, FIXED_8, SIGNED = 8 };
    uintptr_t base = (encoding & BYTES_BASE_MASK) == BYTES_PC_RELATIVE ? (uintptr_t)bytes->at : 0;
    unsigned width = encoding & (SIGNED - 1);

    if (width > FIXED_8 || (encoding & BYTES_BASE_MASK) > BYTES_PC_RELATIVE) {
        bytes->failed = true;
        return 0;
    }
    if (width == ULEB)
        return base + (encoding & SIGNED ? (uintptr_t)bytes_sleb(bytes) : bytes_uleb(bytes));

    size_t size = width == NATIVE ? sizeof(uintptr_t) : (size_t)1 << (width - 1);

    return base +
           (encoding & SIGNED ? (uintptr_t)bytes_signed(bytes, size) : bytes_unsigned(bytes, size));
}
