#include "files/snapshot_reader.h"

#include "base/memory.h"
#include "files/snapshot_format.h"
#include "files/snapshot_items.h"

#include <stdlib.h>
#include <zstd.h>

static bool too_large(const struct input *input)
{
    return input_damaged(input, "a section claims more than the limit of 1 GiB");
}

static bool decode_section(const struct input *input, const struct snapshot_section *section,
                           const void *frame, struct profile *profile)
{
    unsigned long long size = ZSTD_getFrameContentSize(frame, section->size);

    if (size == ZSTD_CONTENTSIZE_UNKNOWN || size == ZSTD_CONTENTSIZE_ERROR)
        return input_damaged(input, "a section does not decompress");
    if (size > SNAPSHOT_MAX_CONTENT)
        return too_large(input);

    uint8_t *content = memory_allocate(size, 1);
    const char *complaint = ZSTD_decompress(content, size, frame, section->size) == size
                                ? snapshot_items_take(section->tag, content, size, profile)
                                : "a section does not decompress";

    free(content);
    return complaint == NULL || input_damaged(input, complaint);
}

/* Reads the section at `offset` and moves past it, and past `expected` if that was its tag. */
static bool read_section(const struct input *input, uint64_t *offset, uint32_t *expected,
                         struct profile *profile)
{
    struct snapshot_section section;

    if (!input_read(input, &section, sizeof section, *offset))
        return false;
    *offset += sizeof section;
    if (section.size > SNAPSHOT_MAX_CONTENT)
        return too_large(input);
    if (*offset + section.size > input->size)
        return input_cut_short(input);

    void *frame = memory_allocate(section.size, 1);
    bool done = input_read(input, frame, section.size, *offset);

    *offset += section.size;
    if (done && snapshot_checksum(&section, frame) != section.checksum)
        done = input_damaged(input, "a checksum does not match");
    if (done && section.tag <= SNAPSHOT_END) {
        done = section.tag == (*expected)++
                   ? decode_section(input, &section, frame, profile)
                   : input_damaged(input, "a section is missing or out of order");
    } else if (done && section.tag < SNAPSHOT_TAG_COUNT) {
        done = decode_section(input, &section, frame, profile);
    }
    free(frame);
    return done;
}

bool snapshot_reader_load(const struct input *input, enum load_extent extent,
                          struct profile *profile)
{
    uint32_t last = extent == LOAD_PROCESSES ? SNAPSHOT_PROCESSES : SNAPSHOT_END;
    uint32_t expected = SNAPSHOT_PROCESSES;
    struct snapshot_header header;
    uint64_t offset = sizeof header;

    if (!input_read(input, &header, sizeof header, 0) ||
        !input_check_version(input, "snapshot", header.version, SNAPSHOT_VERSION))
        return false;
    if (header.reserved != 0)
        return input_damaged(input, "its header holds an impossible value");
    for (int count = 0; expected <= last; count++) {
        if (count == SNAPSHOT_MAX_SECTIONS)
            return input_damaged(input, "it has too many sections");
        if (!read_section(input, &offset, &expected, profile))
            return false;
    }
    return extent == LOAD_PROCESSES || offset == input->size ||
           input_damaged(input, "something follows its end");
}
