/* The records of frames in other languages than machine code. A site's own route is the same with
 * them as without. It may also have a chain of those frames, which a reader weaves into it.
 *
 * Each record comes before those that refer to it. Two threads may record the same under two ids.
 */
#ifndef NMT_FORMAT_LEDGER_RUNTIMES_H
#define NMT_FORMAT_LEDGER_RUNTIMES_H

#include "format/ledger.h"

enum {
    LEDGER_MAX_CHAIN = 256,      /* links in one chain; the innermost are kept */
    LEDGER_MAX_LINKS = 1 << 20,  /* ids are below this */
    LEDGER_MAX_LINES = 1 << 20,  /* likewise */
    LEDGER_MAX_LINE_TEXT = 1024, /* of a function or a file, with the terminator */
    LEDGER_POOL_SAMPLE_BYTES = 64 << 10,
};

/* Snapshots store the numbers of these three. */
enum ledger_language {
    LEDGER_NATIVE,
    LEDGER_PYTHON,
    LEDGER_JAVA,
    LEDGER_GO,
    LEDGER_LANGUAGE_COUNT
};

enum ledger_runtime_state {
    LEDGER_RUNTIME_READ,
    LEDGER_RUNTIME_UNKNOWN_VERSION,
    LEDGER_RUNTIME_UNKNOWN_BUILD, /* of a known version, as free-threaded Python is */
    LEDGER_RUNTIME_STATE_COUNT
};

/* Why a chain has no more frames. These stand in the place of a link's id. */
enum ledger_chain_end {
    LEDGER_NO_CHAIN,
    LEDGER_CHAIN_COMPLETE,
    LEDGER_CHAIN_DEPTH,         /* LEDGER_MAX_CHAIN */
    LEDGER_CHAIN_UNREADABLE,    /* it led to memory that is not there, or that we may not test */
    LEDGER_CHAIN_UNKNOWN_FRAME, /* a frame is not what the runtime's frames should be */
    LEDGER_CHAIN_NO_ROOM,
    LEDGER_CHAIN_END_COUNT,
    LEDGER_FIRST_LINK = 16
};

/* A runtime that the process has loaded. */
struct ledger_runtime {
    struct ledger_record record;
    uint32_t module;
    uint16_t language;
    uint16_t state;
    /* The code of the interpreter's loop, which may be in two parts; empty if there is none. Each
     * native frame there runs the chain's frames up to the next that `is_entry`. Frames that are
     * left over come after all native ones. */
    struct ledger_loop {
        uint64_t start, end;
    } loops[2];
};

/* A place in the program. It has a line and a text, or else a module and a return address. */
struct ledger_line {
    struct ledger_record record;
    uint32_t id;   /* from 1; not in order, and with gaps */
    uint32_t line; /* 0 if unknown */
    uint64_t address;
    uint16_t module;
    uint8_t language;
    uint8_t is_inlined; /* into the next frame */
    char text[];        /* the function and then the file, each terminated; empty if unknown */
};

/* A frame, and through `caller` all those outside it. */
struct ledger_link {
    struct ledger_record record;
    uint32_t id;     /* from LEDGER_FIRST_LINK; not in order, and with gaps */
    uint32_t caller; /* a lower id, or an end */
    uint32_t line;   /* 0 if this is no frame to show, and only marks an entry */
    uint32_t is_entry;
};

#endif
