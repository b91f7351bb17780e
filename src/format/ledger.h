/* The ledger: the file in which libnmt.so counts, and which nmt reads.
 *
 * A header is followed by records, from `header.first_record` up to `header.used`. Records are
 * appended and never move. Only counters and the header's atomic fields change afterwards, so a
 * reader may look at any instant, and a process killed at any instant leaves a valid file. The file
 * is sparse and may be far longer than `used`; a copy may end at `used`.
 *
 * Users store ledgers. Give a field a new meaning only together with a new LEDGER_VERSION. */
#ifndef NMT_FORMAT_LEDGER_H
#define NMT_FORMAT_LEDGER_H

#include <stdalign.h>
#include <stdint.h>

#define LEDGER_MAGIC UINT64_C(0x5247444c544d4e89) /* "\x89NMTLDGR" */

enum {
    LEDGER_VERSION = 2,
    LEDGER_ALIGNMENT = 16, /* of every record's offset and size */
    LEDGER_MAX_DEPTH = 256,
    LEDGER_MAX_SITES = 1 << 22,   /* ids are below this */
    LEDGER_MAX_FRAMES = 1 << 22,  /* likewise */
    LEDGER_MAX_CALLERS = 1 << 19, /* of one frame; their numbers are below this */
    LEDGER_MAX_MODULES = 1 << 16,
    LEDGER_MAX_SAMPLE_BYTES = 1 << 30,
    LEDGER_MAX_BUILD_ID = 64,
    LEDGER_MAX_TEXT = 4096,   /* with the terminator */
    LEDGER_MAX_TAGS = 1024,   /* ids are below this */
    LEDGER_MAX_TAG_NAME = 64, /* with the terminator */
    LEDGER_SLOTS = 32,        /* room for events and for gauges */
};

#define LEDGER_MAX_SIZE (UINT64_C(1) << 31)

/* Always stored whole, so a 16-byte load (pair.h) never sees the bytes without the blocks. */
struct ledger_pair {
    alignas(16) uint64_t bytes;
    uint64_t blocks;
};

/* What the process last said of itself. It holds a shared flock on the file until it ends or execs,
 * so LEDGER_RUNNING in an unlocked file means that it ended without exiting. */
enum ledger_state {
    LEDGER_RUNNING,
    LEDGER_EXITED,    /* `exit_status` and `ended_ns` are set, and counting has stopped */
    LEDGER_EXECUTING, /* in or past a call of exec; LEDGER_TEXT_EXEC names the program */
};

enum ledger_flag {
    LEDGER_FORKED = 1 << 0,     /* began at a fork: inherited blocks are not counted */
    LEDGER_SUPERVISED = 1 << 1, /* `nmt run` started the run */
    LEDGER_RAW = 1 << 2,        /* NMT_AT_EXIT=raw */
    LEDGER_HOOKED = 1 << 3,     /* jemalloc's hooks are installed */
    /* jemalloc is present but refused hooks: mallocx and its family are not seen. */
    LEDGER_BLIND_JEMALLOC = 1 << 4,
    /* malloc is defined ahead of libnmt.so, and no hooks reach it: nothing of it is seen. */
    LEDGER_BLIND_MALLOC = 1 << 5,
    /* The process put itself under a seccomp filter; from then on the ledger could not grow. */
    LEDGER_CONFINED = 1 << 6,
    /* NMT_LEVEL=summary: each stack ends at the first frame that decides its category. */
    LEDGER_SUMMARY = 1 << 7,
    /* A fatal limit was passed. The state is LEDGER_EXITED, for the report, and an abort follows.
     */
    LEDGER_ABORTED_AT_LIMIT = 1 << 8,
    /* Forked while the regions were changing, so those that it inherited are not listed. */
    LEDGER_LOST_INHERITED_REGIONS = 1 << 9,
    /* Set by a reader, and so only in snapshots: the process's perf map was there but not used. */
    LEDGER_PERF_MAP_REFUSED = 1 << 10,
    /* Set by `nmt run`, with LEDGER_EXITED: only the wait status told that the process exited. */
    LEDGER_EXIT_UNSEEN = 1 << 13,
    LEDGER_SCAN_WANTED = 1 << 14, /* NMT_AT_EXIT=leaks */
    LEDGER_UNDER_VALGRIND = 1 << 15,

    /* A thread left a call of the allocator without returning, as by longjmp from a signal handler,
     * and counting went on. The block of that one call may be missing, or still counted. */
    LEDGER_ABANDONED_CALL = 1 << 16,
    /* Some of LEDGER_NESTED_ALLOCATIONS were the program's own, or may have been: a signal handler
     * made them, or a thread that had abandoned a call. They are not seen. */
    LEDGER_MISSED_ALLOCATIONS = 1 << 17,
    /* An allocator is linked into the executable or a library, or came with dlopen: what its own
     * interface, such as mi_malloc, allocates is not seen. */
    LEDGER_BLIND_ALLOCATOR = 1 << 18,
    /* The program uses a function of its allocator that is not wrapped, and so is not seen. */
    LEDGER_BLIND_INTERFACE = 1 << 19,
    /* dlmopen made another namespace. Its libraries have a malloc of their own, which is not seen.
     */
    LEDGER_BLIND_NAMESPACE = 1 << 20,

    /* The program has something to tell a leak scan; remote_layout.h says where that finds what. */
    LEDGER_ANNOTATED = 1 << 21,
    /* At exit, __lsan_is_turned_off said that the program wants no check for leaks. */
    LEDGER_LEAK_CHECK_TURNED_OFF = 1 << 22,
    /* The program called __lsan_do_leak_check or its recoverable form. No check was made then. */
    LEDGER_LEAK_CHECK_PUT_OFF = 1 << 23,

    /* malloc is a jemalloc that rounds large blocks up to whole pages, and no further. */
    LEDGER_ROUNDS_TO_PAGES = 1 << 24,
    /* A runtime makes new objects in the sampled blocks of its pool without telling. */
    LEDGER_UNSEEN_REUSE = 1 << 25,

    /* It had children that it may have started by system calls of its own, as Go does. */
    LEDGER_UNCOUNTED_CHILDREN = 1 << 26,

    /* `nmt attach` began the run, so older blocks and mappings are not known. A child has it too.
     */
    LEDGER_ATTACHED = 1 << 27,
    LEDGER_DETACHED = 1 << 28, /* set by `nmt detach`, with LEDGER_EXITED and no `exit_status` */
    /* A malloc of the program's own is counted at its entry, which an inlined call does not pass.
     */
    LEDGER_OWN_MALLOC = 1 << 29,
    LEDGER_BLOCKS = 1 << 30, /* NMT_BLOCKS: it counts as ledger_blocks.h says */
};

/* Indexes of `header.events`. Each only grows. */
enum ledger_event {
    /* Not in any figure: there was no memory to note the block's address. */
    LEDGER_UNTRACKED_BLOCKS,
    LEDGER_UNTRACKED_BYTES,
    /* In version 1: counted in a site's own pairs, which had no figures for the peak. */
    LEDGER_SPILLED_UPDATES,
    /* Allocated while the thread was already in the allocator: the allocator's own calls, or a
     * signal handler's. Not in any figure. */
    LEDGER_NESTED_ALLOCATIONS,
    LEDGER_UNKNOWN_FREES, /* of blocks whose allocation was not seen */
    LEDGER_UNSEEN_FREES,  /* noticed, and counted, only when the address was given out again */
    LEDGER_DROPPED_NAMES, /* exported names that did not fit */
    LEDGER_WALKS,         /* stacks that were neither guessed nor retraced */
    LEDGER_RULES_COMPILED,
    LEDGER_MODULES_UNLOADED,
    LEDGER_UNTRACKED_CHILDREN, /* had no ledger; taken back if their exec fails */
    LEDGER_DROPPED_REGIONS,    /* mappings, or parts of one, that there was no room to list */
    LEDGER_DROPPED_TAGS,       /* pushes of a tag that was one too many, or nested too deep */
    LEDGER_DROPPED_ARENA_BLOCKS,
    LEDGER_REFUSED_AT_LIMIT, /* allocations that a limit in oom mode failed */
    /* Calls of nmt_capture, by how the stack ended. */
    LEDGER_CAPTURES_COMPLETE,
    LEDGER_CAPTURES_FULL,
    LEDGER_CAPTURES_NO_UNWIND_DATA,
    LEDGER_CAPTURES_UNREADABLE_STACK,
    LEDGER_CAPTURES_THREAD_EXITING,
    LEDGER_EVENT_COUNT
};

/* Indexes of `header.gauges`. */
enum ledger_gauge {
    LEDGER_TABLE_BYTES,  /* address space of the private tables; resident only where touched */
    LEDGER_SHADOW_BYTES, /* likewise, of the shadow map */
    LEDGER_STACK_TABLE_SLOTS,
    LEDGER_RULE_TABLE_SLOTS,
    /* jemalloc's own figures, all 0 if unknown, and when they were taken. */
    LEDGER_JEMALLOC_ALLOCATED,
    LEDGER_JEMALLOC_ACTIVE,
    LEDGER_JEMALLOC_RESIDENT,
    LEDGER_JEMALLOC_TAKEN_NS,
    /* Set by a reader, and so only in snapshots: its CLOCK_BOOTTIME, which never steps back. */
    LEDGER_READ_UPTIME_NS,
    /* The file_names_process_key of the nearest tracked ancestor, whose LEDGER_CHILDREN counts this
     * process; 0 if none does. Each image of a process has the same, or LEDGER_UNKNOWN_ELDER. */
    LEDGER_ELDER,
    LEDGER_CHILDREN, /* signed: one that leaves the run is taken back, perhaps by a later image */
    LEDGER_MISSING_REPORTS, /* set by a reader, in the sum of a run */
    /* Children that this image started, tracked or not. The parent counts them, so one that is
     * still loading when the parent ends is known. A raw exec in a vfork child is not counted. */
    LEDGER_STARTED_CHILDREN,
    /* A hash of the boot's id and the time namespace's offsets, or 0, and CLOCK_BOOTTIME when the
     * run began. They order runs whatever the time of day did. */
    LEDGER_BOOT,
    LEDGER_RUN_BEGAN_NS,
    LEDGER_PEAK_RSS_BYTES, /* the kernel's highest figure for this image, as it exits; or 0 */
    /* With LEDGER_BLOCKS: CLOCK_MONOTONIC as counting began, and the time from then to the latest
     * tick or the exit. A reader of a live ledger sets the second to its own instant. */
    LEDGER_BLOCKS_BEGAN_NS,
    LEDGER_BLOCKS_ELAPSED_NS,
    LEDGER_GAUGE_COUNT
};

enum { LEDGER_UNKNOWN_ELDER = 1 /* the earlier image was another user's */ };

/* Times in ns are CLOCK_REALTIME. The file gets its name only after the header is complete. */
struct ledger_header {
    uint64_t magic;
    uint32_t version;
    uint32_t first_record;
    _Atomic uint64_t used;

    /* Shared by a tracked process and its descendants. It is the time in ns at which the run began,
     * so a later run has a greater id unless the clock stepped back. */
    uint64_t run;
    uint64_t started_ns;
    _Atomic uint64_t ended_ns;
    uint64_t start_ticks;   /* field 22 of /proc/PID/stat; 0 if unknown */
    uint64_t pid_namespace; /* inode of /proc/PID/ns/pid; 0 if unknown */
    uint32_t pid;           /* in that namespace */
    uint32_t parent_pid;
    uint32_t uid;
    uint32_t exec_number; /* how many tracked images this process had before this one */

    _Atomic uint32_t state;
    _Atomic int32_t exit_status;
    _Atomic uint32_t flags;
    uint32_t depth;

    /* With one counter set the peak is exact. With more, it is within
     * 2 * counter_sets * peak_batch bytes of the true one. */
    _Atomic uint32_t counter_sets;
    uint32_t peak_batch;
    uint32_t first_site; /* lower ids belong to the ancestors of a forked process */
    uint32_t unused;

    uint64_t remote_layout; /* the address, in the process, of its struct remote_layout */
    /* Odd while the regions are being changed. A reader of a live ledger tries again if it was odd
     * or has moved. If the process died then, regions may overlap, and the newer one holds. */
    _Atomic uint64_t region_sequence;

    /* NMT_SAMPLE, or 0. If it is set, the heap's counters and peak are unbiased estimates: each
     * tracked block was added times its weight. The variance of a sum of B bytes is about
     * B * sample_bytes, or less where blocks are of that size or more, since those are exact. */
    uint64_t sample_bytes;

    /* The offset of the LEDGER_PENDING record in which nmt left its scan at exit; else 0. */
    _Atomic uint64_t scan_record;

    /* The library's own, for the process's relatives. Times are on CLOCK_BOOTTIME. */
    uint64_t run_uptime_ns;          /* when the run began */
    _Atomic uint64_t busy_until_ns;  /* each forked child's exit puts it off */
    _Atomic uint32_t orphans_return; /* it or a tracked ancestor is PID 1 or a subreaper */
    uint32_t wants_lingering;        /* its collector is to stay for its siblings */

    uint64_t reserved[41]; /* zero */

    /* The highest live total that the threads' batches showed, and how often it was raised. */
    alignas(64) _Atomic uint64_t peak_bytes;
    _Atomic uint64_t peak_epoch;

    alignas(64) _Atomic uint64_t events[LEDGER_SLOTS];
    _Atomic uint64_t gauges[LEDGER_SLOTS];
};

enum ledger_type {
    LEDGER_PENDING, /* padding, or still being written: skip it */
    LEDGER_TEXT,
    LEDGER_MODULE,
    LEDGER_SYMBOL,
    LEDGER_SITE,
    LEDGER_COUNTERS,
    LEDGER_TAG,
    LEDGER_REGIONS,
    LEDGER_CODE,
    LEDGER_CALL,
    LEDGER_RUNTIME, /* these three are in ledger_runtimes.h */
    LEDGER_LINE,
    LEDGER_LINK,
    LEDGER_SIZE_COUNTERS, /* these two are in ledger_blocks.h */
    LEDGER_COHORTS,
};

/* `size` covers the whole record. `type` is stored last. */
struct ledger_record {
    _Atomic uint32_t size;
    _Atomic uint32_t type;
};

enum ledger_text_key {
    LEDGER_TEXT_EXECUTABLE,
    LEDGER_TEXT_COMMAND,        /* the arguments, joined by spaces; cut at LEDGER_MAX_TEXT */
    LEDGER_TEXT_OUTPUT,         /* the absolute path of the output folder */
    LEDGER_TEXT_OUTPUT_SETTING, /* NMT_OUTPUT as it was given */
    LEDGER_TEXT_ALLOCATOR,      /* the path of the module whose malloc serves the process */
    LEDGER_TEXT_EXEC,           /* the program that the latest exec asked for */
    LEDGER_TEXT_LIMIT,          /* the part of NMT_LIMIT that was passed first, as it was given */
    LEDGER_TEXT_COUNT
};

/* A later record with the same key replaces an earlier one. */
struct ledger_text {
    struct ledger_record record;
    uint32_t key;
    char text[];
};

enum ledger_module_flag {
    LEDGER_MODULE_EXECUTABLE = 1 << 0,
    LEDGER_MODULE_VDSO = 1 << 1, /* has no file */
};

/* One file loaded at one address. Ranges of different modules overlap if one was unloaded. Two
 * threads may each record the same module, under one id. */
struct ledger_module {
    struct ledger_record record;
    uint32_t id; /* from 1; not in order, and with gaps */
    uint32_t flags;
    uint64_t start, end;
    uint64_t bias; /* an address less the bias is its offset: the address that the ELF file uses */
    /* For a file without a build id, what stat said when the module was first met; else 0. */
    uint64_t file_size, file_mtime_ns;
    uint32_t build_id_size;
    uint8_t build_id[LEDGER_MAX_BUILD_ID];
    /* Absolute; symbolic links in a library's path are kept, as in libz.so.1. In a repeated record,
     * its terminator may be followed by the file's origin (mounts.h). */
    char path[];
};

/* An exported function that some stack passes through, in case the file is gone by the time of the
 * report. The name is mangled. */
struct ledger_symbol {
    struct ledger_record record;
    uint32_t module;
    uint32_t size;
    uint64_t offset;
    char name[];
};

/* Generated code that the program named. It replaces the whole of any earlier range that it
 * overlaps. A site's frame is in the range that held it when the site was recorded, else in the
 * first one recorded later that holds it. So the order of the records matters. */
struct ledger_code {
    struct ledger_record record;
    uint64_t start, end;
    char name[];
};

/* Only heap sites have counters, and only they are part of the peak. */
enum ledger_kind {
    LEDGER_KIND_HEAP,
    LEDGER_KIND_MAPPING, /* a call of mmap or mremap; its figures are the regions that name it */
    LEDGER_KIND_STACK,   /* a call of pthread_create or thrd_create; likewise */
    /* A block of an arena; its figures are its own pairs, and its tag is the arena's. These
     * blocks lie inside memory that is counted already, so they are part of no total. */
    LEDGER_KIND_ARENA_BLOCK,
    LEDGER_KIND_CAPTURE, /* a stack that the program interned; it knows the id. No figures */
    LEDGER_KIND_COUNT
};

/* The heap and mapping sites with the tag of an arena are the memory of the arenas with its name. A
 * plain tag may have the same name; the two are then one category. */
enum ledger_tag_kind {
    LEDGER_TAG_PLAIN,
    LEDGER_TAG_ARENA,
    LEDGER_TAG_POOL, /* the arena in which a runtime keeps its objects */
    /* Likewise, and its blocks are estimates with a mean of LEDGER_POOL_SAMPLE_BYTES. */
    LEDGER_TAG_SAMPLED_POOL,
};

/* Comes before the sites that have it, and may be repeated. A site's tag is 0 if it has none. */
struct ledger_tag {
    struct ledger_record record;
    uint32_t id;
    uint32_t kind;
    char name[];
};

/* Why a stack has no more frames. All but the first make it a truncated one. */
enum ledger_end {
    LEDGER_END_COMPLETE,
    LEDGER_END_DEPTH,
    LEDGER_END_NO_MODULE, /* generated code */
    LEDGER_END_NO_UNWIND_DATA,
    LEDGER_END_UNSUPPORTED_RULE,
    LEDGER_END_BAD_STACK, /* the unwind data led to unreadable memory, or backwards */
    LEDGER_END_NO_ROOM,   /* the catch-all site, with no frames: memory or ledger space ran out */
    LEDGER_END_COUNT
};

/* In a site's `end`: the first word of `route` is no part of it, but the id of a chain. */
enum { LEDGER_END_HAS_CHAIN = 1 << 7 };

enum { LEDGER_FIRST_ADDRESS = 4096 /* no frame has a lower one */ };

/* That one frame was seen to be called by another. Frames have ids from 1, and frame 0 stands for
 * the allocator, so its callers are the innermost frames. Each frame numbers its callers from 1,
 * perhaps with gaps. Two threads may each record a frame or a call, under two ids or numbers. */
struct ledger_call {
    struct ledger_record record;
    uint32_t callee;
    uint32_t number;
    uint32_t caller;
    uint16_t module;  /* of the caller, whose record comes earlier; 0 for generated code */
    uint8_t is_exact; /* the address is the instruction itself, not the one after a call */
    uint8_t unused;
    uint64_t address;
};

/* Readers merge sites whose kind, tag, end, modules and offsets are equal: two threads may both
 * record a new stack, and a library may be loaded at two addresses in turn.
 *
 * A site's figures are its own plus its counters from every set. Any thread may count in its own,
 * and all do until the site is busy. So the many sites that are seldom used need no counters. */
struct ledger_site {
    struct ledger_record record;
    uint32_t id; /* from header.first_site; not in order, and with gaps */
    uint16_t tag;
    uint8_t kind;
    uint8_t end;
    struct ledger_pair allocated, freed;
    struct ledger_pair stamp; /* a counter's `at_peak` and `peak_epoch` in one piece: stamp.h */
    uint64_t route[]; /* the stack, as route.h says; the records of its calls come earlier */
};

/* What one counter set, which one thread owns at a time, did at one site. A block may be allocated
 * in one set and freed in another, so only the sum over all sets is meaningful. The pairs only
 * grow: read all `freed` before all `allocated`, and live is never negative.
 *
 * At the process's peak, allocated less freed was `at_peak` (modulo 2^64) if `peak_epoch` equals
 * the header's, and otherwise what it is now. */
struct ledger_counter {
    alignas(64) struct ledger_pair allocated;
    struct ledger_pair freed;
    struct ledger_pair at_peak;
    _Atomic uint64_t peak_epoch;
    _Atomic uint32_t site; /* 0 while the counter is unused; they are taken into use in order */
    uint32_t unused;
};

/* The counters start at the first multiple of 64, as a file offset, past this struct, and as many
 * follow as fit in the record. */
struct ledger_counters {
    struct ledger_record record;
    uint32_t set;
};

enum ledger_region_flag {
    LEDGER_REGION_COMMITTED = 1 << 0, /* accessible: its protection is not PROT_NONE */
    LEDGER_REGION_FILE = 1 << 1,      /* not anonymous */
    LEDGER_REGION_STACK = 1 << 2,     /* of a thread; its guard is the uncommitted part */
    /* These two have site 0 and are in no figure. The first is memory that the allocator mapped,
     * and whose blocks are counted; the second came through fork. */
    LEDGER_REGION_ALLOCATOR = 1 << 3,
    LEDGER_REGION_INHERITED = 1 << 4,
    /* Of a stack, which is listed until it has both. The first alone marks a thread that has ended
     * and that nobody has joined: its stack stays mapped until somebody does. */
    LEDGER_REGION_THREAD_ENDED = 1 << 5,
    LEDGER_REGION_THREAD_DETACHED = 1 << 6,
};

/* Whole pages that one call mapped, that are still mapped, and that have the same flags. A mapping
 * that was split has several, with one serial; pieces that touch are joined where they can be. */
struct ledger_region {
    _Atomic uint64_t start;
    _Atomic uint64_t end;    /* 0 while the slot is free */
    _Atomic uint64_t serial; /* greater for a later call */
    _Atomic uint32_t site;   /* first_site if its own did not fit */
    _Atomic uint32_t flags;
};

/* Slots, as many as fit in the record, in no order. They are reused. */
struct ledger_regions {
    struct ledger_record record;
    struct ledger_region slots[];
};

#endif
