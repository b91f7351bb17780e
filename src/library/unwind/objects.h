/* Numbers the loaded objects that stacks pass through. Takes no lock.
 *
 * The same file loaded again at the same address gets its old number back, so that a host which
 * loads and unloads for ever needs no more rules or sites for it. Another file at that address gets
 * a new one. */
#ifndef NMT_UNWIND_OBJECTS_H
#define NMT_UNWIND_OBJECTS_H

#include "format/ledger.h"
#include "sys/compiler.h"
#include "sys/elf_image.h"

typedef uint16_t object_id; /* 0 is none */

struct object {
    struct elf_image image;
    uint64_t file_size, file_mtime_ns; /* only without a build id */
    bool is_tracker;
    bool is_runtime; /* see format/runtime.h */
    /* For the layers above. */
    void *_Atomic module;
    _Atomic uint8_t operators;
    _Atomic bool is_noticed; /* since it was last loaded */
};

extern INTERNAL struct object *objects[LEDGER_MAX_MODULES];
extern INTERNAL _Atomic bool objects_loaded[LEDGER_MAX_MODULES];

enum objects_result { OBJECTS_FOUND, OBJECTS_NONE, OBJECTS_NO_ROOM };

enum objects_result objects_find(uintptr_t address, object_id *id);

/* Call with each block that the loader may be freeing. It frees an object's link_map under its own
 * lock, before another object can take the addresses. True if a numbered object is gone. */
bool objects_note_free(const void *block);

/* Forgets all objects, in a forked child. */
void objects_reset(void);

#endif
