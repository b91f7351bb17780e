#include "runtimes/python/layouts.h"

// clang-format off
static const struct python_layout layouts[] = {
    {0x030900f0, {32, 0, 8}, false, {.id = 176, .frame = 24},
     {112, .previous = 24, .code = 32, .position = 104, .position_unit = 1},
     {176, .first_line = 40, .file = 104, .name = 112, .lines = 120, 0, PYTHON_LINES_BY_START},
     {48, 72}},
    {0x030a00f0, {32, 0, 8}, false, {.id = 176, .frame = 24},
     {104, .previous = 24, .code = 32, .position = 96, .position_unit = 2},
     {176, .first_line = 40, .file = 104, .name = 112, .lines = 120, 0, PYTHON_LINES_BY_RANGE},
     {48, 72}},
    /* 3.11.0 clears a frame while it is still on the stack. */
    {0x030b01f0, {40, 0, 16}, false, {.id = 152, .cframe = 56, .frame = 8},
     {70, .previous = 48, .code = 32, .position = 56, .owner = 69, .is_entry = 68},
     {184, .first_line = 72, .file = 112, .name = 120, .lines = 136, 168, PYTHON_LINES_WITH_COLUMNS},
     {48, 72}},
    {0x030c00f0, {40, 0, 72}, false, {.id = 136, .cframe = 56, .frame = 0},
     {71, .previous = 8, .code = 0, .position = 56, .owner = 70},
     {192, .first_line = 68, .file = 112, .name = 120, .lines = 136, 176, PYTHON_LINES_WITH_COLUMNS},
     {40, 56}},
    {0x030d00f0, {40, 64, 72}, true, {.id = 152, .frame = 72},
     {71, .previous = 8, .code = 0, .position = 56, .owner = 70},
     {200, .first_line = 68, .file = 112, .name = 120, .lines = 136, 184, PYTHON_LINES_WITH_COLUMNS},
     {40, 56}},
    {0x030e00f0, {40, 64, 72}, true, {.id = 152, .frame = 72},
     {75, .previous = 8, .code = 0, .position = 56, .owner = 74},
     {208, .first_line = 68, .file = 112, .name = 120, .lines = 136, 192, PYTHON_LINES_WITH_COLUMNS},
     {40, 56}},
};
// clang-format on

const struct python_layout *python_layout_of(uint32_t version)
{
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        if (version >> 16 == layouts[i].oldest >> 16 && version >= layouts[i].oldest)
            return &layouts[i];
    }
    return NULL;
}
