/* Where each version of CPython keeps what we read, as offsets in bytes, on 64-bit processors. */
#ifndef NMT_RUNTIMES_PYTHON_LAYOUTS_H
#define NMT_RUNTIMES_PYTHON_LAYOUTS_H

#include "runtimes/python/lines.h"

/* The same in all. */
enum {
    PYTHON_OBJECT_TYPE = 8,
    PYTHON_OBJECT_LENGTH = 16, /* of bytes, of a string, and from 3.11 of code */
    PYTHON_BYTES_DATA = 32,
    PYTHON_STRING_STATE = 32,
    PYTHON_TYPE_BASIC_SIZE = 32,
    PYTHON_TYPE_DEALLOC = 48,
    PYTHON_THREAD_NEXT = 8,
    PYTHON_OWNED_BY_GENERATOR = 1,
    PYTHON_OWNED_BY_LOOP = 3, /* or more: no frame of the program's, but the mark of an entry */
};

/* From a runtime to its threads. */
struct python_lists {
    uintptr_t first_interpreter, next_interpreter, first_thread;
};

/* A field that a version lacks is 0. */
struct python_layout {
    uint32_t oldest; /* the first release that is known, as PY_VERSION_HEX */
    /* Where `are_lists_told`, these are offsets in _PyRuntime of the offsets themselves, which may
     * change in any release. */
    struct python_lists lists;
    bool are_lists_told;
    struct {
        uint8_t id, cframe;
        uint8_t frame; /* in its cframe, if it has one */
    } thread;
    struct {
        uint8_t size; /* as far as we read, with 8 bytes of the position */
        uint8_t previous, code, position, owner, is_entry;
        uint8_t position_unit; /* in bytes, if the position is an index and not an address */
    } frame;
    struct {
        uint8_t size; /* where the instructions begin, if a position is an address */
        uint8_t first_line, file, name, lines, first_traceable;
        enum python_line_format line_format;
    } code;
    struct {
        uint8_t ascii, other; /* where the characters begin */
    } string;
};

/* NULL if the version is not known. */
const struct python_layout *python_layout_of(uint32_t version);

#endif
