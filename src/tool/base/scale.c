#include "base/scale.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

enum { SPELLINGS = 3 };

static const struct unit {
    const char *names[SPELLINGS]; /* the first is printed */
    uint64_t bytes;
    enum scale smaller;
} units[] = {
    [SCALE_B] = {{"B", "byte", "bytes"}, 1, SCALE_B},
    [SCALE_KB] = {{"KB", "K", "KiB"}, 1 << 10, SCALE_B},
    [SCALE_MB] = {{"MB", "M", "MiB"}, 1 << 20, SCALE_KB},
    [SCALE_GB] = {{"GB", "G", "GiB"}, 1 << 30, SCALE_MB},
};

uint64_t scale_unit(enum scale scale)
{
    return units[scale].bytes;
}

static struct scale_text format(uint64_t bytes, enum scale scale, bool round_up)
{
    const struct unit *unit = &units[scale];
    struct scale_text amount;

    while (bytes > 0 && bytes < unit->bytes)
        unit = &units[unit->smaller];

    uint64_t rest = bytes % unit->bytes;
    bool carry = round_up ? rest > 0 : 2 * rest >= unit->bytes;

    snprintf(amount.text, sizeof amount.text, "%" PRIu64 "%s", bytes / unit->bytes + carry,
             unit->names[0]);
    return amount;
}

struct scale_text scale_format(uint64_t bytes, enum scale scale)
{
    return format(bytes, scale, false);
}

struct scale_text scale_format_bound(uint64_t bytes, enum scale scale)
{
    return format(bytes, scale, true);
}

bool scale_parse(const char *text, enum scale *scale)
{
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        for (size_t spelling = 0; spelling < SPELLINGS; spelling++) {
            if (strcasecmp(text, units[i].names[spelling]) == 0) {
                *scale = (enum scale)i;
                return true;
            }
        }
    }
    return false;
}
