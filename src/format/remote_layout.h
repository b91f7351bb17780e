/* What nmt reads from a live process's own memory, to find its blocks and the tracker's pages.
 *
 * None of this is stored, so it may change in any release: a reader refuses another version. All
 * addresses are the process's, and a reader trusts none of them. */
#ifndef NMT_FORMAT_REMOTE_LAYOUT_H
#define NMT_FORMAT_REMOTE_LAYOUT_H

#include <stdint.h>

enum { REMOTE_LAYOUT_VERSION = 1, REMOTE_LAYOUT_POOLS = 3 };

/* The shadow map is a tree of three levels: top[address >> 36] points to a middle node, whose entry
 * (address >> 24) % 4096 points to a leaf. Either may be NULL.
 *
 * A leaf has a 4-byte cell for each 32 bytes of its 16 MiB, in each of four planes, one for each
 * multiple of 8. glibc's blocks are at least 32 bytes apart, so there they all use the first plane,
 * the others do not exist, and a block starts at 0 or 16 bytes into its cell. Most pages of a leaf
 * have never been touched.
 *
 * A start cell holds, from the top: 1, bit 4 of the address, the site, and the size or a mark.
 * After a mark, the next cell or two of the plane hold 31 bits of the size each, lowest first,
 * under a top bit of 0. They lie inside the block, so no other block needs them. A free cell is 0.
 * After an unseen free, low bits of 0 may have given way to another block's start cell.
 *
 * In a process with LEDGER_ANNOTATED, a leaf's planes are followed by a bit for each of their
 * cells: cell i, counted from the start of the leaf, has bit i % 32 of the uint32_t at index
 * shadow_planes * SHADOW_PLANE + i / 32. If it is set for a start cell, the program wants that
 * block ignored, by __lsan_ignore_object or __lsan_disable: the block is not lost, and is a root.
 * For any other cell the bit means nothing.
 */
enum {
    SHADOW_CELL_BITS = 5,
    SHADOW_LEAF_BITS = 24,
    SHADOW_MIDDLE_BITS = 12,
    SHADOW_TOP_BITS = 12,
    SHADOW_CELLS = 1 << (SHADOW_LEAF_BITS - SHADOW_CELL_BITS),
    SHADOW_PLANE = SHADOW_CELLS + 1024, /* with room for a spill from the last cell */

    SHADOW_SITE_SHIFT = 8,
    SHADOW_ODD_SHIFT = 30,
    SHADOW_SIZE_MASK = 0xff,
    SHADOW_SPILLS_ONE = 0xfe,
    SHADOW_SPILLS_TWO = 0xff,
    SHADOW_SPILL_BITS = 31,
};

#define SHADOW_START (UINT32_C(1) << 31)

/* Begins each of the tracker's private mappings. */
struct remote_layout_chunk {
    uint64_t previous; /* 0 at the end */
    uint64_t size;
};

/* One for each thread that has allocated, or did and has ended. */
struct remote_layout_thread {
    uint64_t older; /* 0 at the end */
    /* The thread's id in the low half, and above it how many owners this has had. */
    _Atomic uint64_t owner;
    /* A block in the middle of realloc is in no shadow cell. Its contents are at `moving`, which
     * may have been unmapped, or at an address that only the thread's registers and the top of its
     * stack hold. 0 if there is none. Under jemalloc's hooks it stays set until the next call. */
    _Atomic uint64_t moving;
    _Atomic uint64_t moving_size;
};

enum remote_layout_context {
    REMOTE_LAYOUT_UCONTEXT,  /* a ucontext_t, as getcontext and swapcontext leave it */
    REMOTE_LAYOUT_REGISTERS, /* nmt.h's struct nmt_registers */
};

/* A fiber that the program registered. It is running if a thread's stack pointer lies in its stack,
 * and then its context is stale. */
struct remote_layout_fiber {
    uint64_t older;           /* 0 at the end */
    _Atomic uint64_t context; /* 0 while this entry is unused */
    /* The serial number of the thread that registered it or last adopted it. A thread pointer or id
     * would not do: both are reused, and an id changes at fork. */
    _Atomic uint64_t owner;
    uint64_t stack_start, stack_end;
    uint32_t form; /* enum remote_layout_context */
    char name[64];
};

/* From __lsan_register_root_region: whatever is readable in it is a root, even inside a block or an
 * allocator's heap. It may be unaligned or unmapped, and may overlap others. */
struct remote_layout_root {
    uint64_t older; /* 0 at the end */
    _Atomic uint64_t start;
    _Atomic uint64_t size; /* 0 while this entry is unused */
};

enum { REMOTE_LAYOUT_COUNT_SITES = 1 << 16 };

/* A bit for each size that an empty array can have, up to 1 KiB; 0 for any other size. */
static inline uint8_t remote_layout_count_bit(uint64_t size)
{
    return (size & (size - 1)) == 0 ? (uint8_t)(size / sizeof size) : 0;
}

/* What the program has said through LeakSanitizer's interface, sigaltstack and operator new[]. */
struct remote_layout_annotations {
    _Atomic uint64_t newest_root; /* that remote_layout_root's address, or 0 */
    /* What __lsan_default_suppressions returned: lines as in a file of suppressions, of any length.
     * It is asked just before the scan at exit; until then the size, without a terminator, is 0. */
    _Atomic uint64_t suppressions;
    _Atomic uint64_t suppressions_size;
    /* From a thread's pointer to the address of its signal stack; 0 until a thread has had one. The
     * address is negated, so that it is no pointer once the thread has ended. */
    _Atomic uint64_t signal_stack_offset;
    /* 0, or the address of a byte for each site, modulo REMOTE_LAYOUT_COUNT_SITES. It has the bit
     * of each size in which operator new[] made a block there that may be a bare count. */
    _Atomic uint64_t bare_counts;
};

/* The tracker's memory is its pools' chunks, the ledger's mappings, and libnmt.so's own segments.
 */
struct remote_layout {
    uint32_t version;
    uint32_t shadow_planes; /* 1 or 4 */
    uint64_t shadow_top;
    uint64_t newest_chunks[REMOTE_LAYOUT_POOLS]; /* where each pool keeps that chunk's address */
    uint64_t newest_thread;              /* where that remote_layout_thread's address is kept */
    uint64_t newest_fiber;               /* likewise, a remote_layout_fiber's */
    uint64_t library_start, library_end; /* with its .bss */
    /* From a thread's pointer to its serial number, which is 0 until it has had a fiber. */
    uint64_t serial_offset;

    /* The address of the remote_layout_annotations. Use it only if the ledger has LEDGER_ANNOTATED:
     * in earlier releases, which never set that, the struct ends above. */
    uint64_t annotations;
};

#endif
