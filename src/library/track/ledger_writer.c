#include "track/ledger_writer.h"

#include "sys/pages.h"
#include "sys/sys.h"
#include "track/ledger_quota.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

/* Segment 0 is the first MiB. Segment N starts at 2^(N-1) MiB, and is as long. */
enum {
    FIRST_SEGMENT_BITS = 20,
    SEGMENTS = 12,
    FIRST_RESERVE = 8 << 10,
    LONGEST_RESERVE = 256 << 10,
    AHEAD_SHARE = 32, /* of the quota's room, for pages that may never be used */
};

struct ledger_header *ledger_writer_header;

static struct {
    char *_Atomic segments[SEGMENTS];
    uint64_t capacity;
    _Atomic uint64_t reserved; /* all below is mapped and has storage */
} writer;

static unsigned segment_of(uint64_t offset)
{
    offset >>= FIRST_SEGMENT_BITS;
    return offset == 0 ? 0 : 64 - (unsigned)__builtin_clzl(offset);
}

static uint64_t segment_end(unsigned segment)
{
    return UINT64_C(1) << (FIRST_SEGMENT_BITS + segment);
}

static uint64_t segment_start(unsigned segment)
{
    return segment == 0 ? 0 : segment_end(segment - 1);
}

static uint64_t segment_size(unsigned segment)
{
    return segment_end(segment) - segment_start(segment);
}

static char *address_of(uint64_t offset)
{
    unsigned segment = segment_of(offset);

    return load_acquire(&writer.segments[segment]) + (offset - segment_start(segment));
}

/* mremap from a size of 0 maps the file again, from the page given: here the last one before. */
static bool map_segment(unsigned segment)
{
    if (load_acquire(&writer.segments[segment]) != NULL)
        return true;

    long mapped = sys_call(SYS_mremap, address_of(segment_start(segment) - sys_page()), 0,
                           segment_size(segment) + sys_page(), MREMAP_MAYMOVE);
    char *none = NULL;

    if (mapped < 0)
        return false;
    sys_call(SYS_munmap, mapped, sys_page());
    if (!atomic_compare_exchange_strong(&writer.segments[segment], &none,
                                        (char *)mapped + sys_page()))
        sys_call(SYS_munmap, (char *)mapped + sys_page(), segment_size(segment));
    return true;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static bool give_storage(uint64_t start, uint64_t end)
{
    return sys_reserve(address_of(start), end - start);
}

/* Reserves a step further, within one segment. */
static bool reserve_more(uint64_t reserved)
{
    unsigned segment = segment_of(reserved);
    uint64_t step = smaller(sys_page_up(reserved / 2), LONGEST_RESERVE);
    uint64_t end = smaller(smaller(reserved + step, segment_end(segment)), writer.capacity);

    if (load_relaxed(&sys_confined) || !map_segment(segment))
        return false;
    if (!ledger_quota_grow(reserved, end, give_storage)) {
        end = reserved + sys_page();
        if (!ledger_quota_grow(reserved, end, give_storage))
            return false;
    }
    atomic_compare_exchange_strong(&writer.reserved, &reserved, end);
    return true;
}

static bool reserve(uint64_t end)
{
    if (end > writer.capacity)
        return false;
    for (uint64_t reserved; (reserved = load_acquire(&writer.reserved)) < end;) {
        if (!reserve_more(reserved))
            return false;
    }
    return true;
}

int ledger_writer_open(int folder, int fd)
{
    uint64_t capacity = smaller(LEDGER_MAX_SIZE, sys_page_down(sys_file_size_limit()));
    uint64_t first = sys_page_up(FIRST_RESERVE);
    long result = capacity < first ? -EFBIG : sys_call(SYS_ftruncate, fd, capacity);

    if (result == 0)
        result =
            sys_call(SYS_mmap, NULL, segment_size(0), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (result < 0)
        return (int)result;
    writer.segments[0] = (char *)result;
    if (load_relaxed(&pages_future_is_locked))
        sys_call(SYS_munlock, result, segment_size(0));

    bool has_quota = ledger_quota_start(folder);

    /* A huge page would take far more than was asked for. */
    if (has_quota)
        sys_call(SYS_madvise, result, segment_size(0), MADV_NOHUGEPAGE);
    if (!ledger_quota_grow(0, first, give_storage)) {
        sys_call(SYS_munmap, result, segment_size(0));
        writer.segments[0] = NULL;
        return has_quota ? -EDQUOT : -ENOSPC;
    }
    writer.capacity = capacity;
    writer.reserved = first;
    ledger_writer_header = (struct ledger_header *)result;
    ledger_writer_header->magic = LEDGER_MAGIC;
    ledger_writer_header->version = LEDGER_VERSION;
    ledger_writer_header->first_record = sizeof *ledger_writer_header;
    ledger_writer_header->used = sizeof *ledger_writer_header;
    return 0;
}

struct ledger_header *ledger_writer_detach(void)
{
    struct ledger_header *header = ledger_writer_header;

    /* Each is forgotten first, or a child that another thread forks would unmap its place again. */
    for (unsigned segment = 1; segment < SEGMENTS; segment++) {
        void *start = atomic_exchange(&writer.segments[segment], NULL);

        if (start != NULL)
            sys_call(SYS_munmap, start, segment_size(segment));
    }
    memset(&writer, 0, sizeof writer);
    ledger_writer_header = NULL;
    return header;
}

void ledger_writer_unmap_header(struct ledger_header *header)
{
    if (header != NULL)
        sys_call(SYS_munmap, header, segment_size(0));
}

void ledger_writer_abandon(void)
{
    ledger_writer_unmap_header(ledger_writer_detach());
}

/* A record is claimed by storing its size, and any thread may then move `used` past it. So a reader
 * finds a size at each step below `used`, wherever the writers were stopped. */
void *ledger_writer_append(size_t size)
{
    size = ROUND_UP(size, LEDGER_ALIGNMENT);
    for (;;) {
        uint64_t offset = load_acquire(&ledger_writer_header->used);
        uint32_t length = (uint32_t)smaller(size, segment_end(segment_of(offset)) - offset);
        uint32_t taken = 0;

        if (!reserve(offset + length))
            return NULL;

        struct ledger_record *record = (struct ledger_record *)address_of(offset);
        bool claimed = atomic_compare_exchange_strong(&record->size, &taken, length);

        atomic_compare_exchange_strong(&ledger_writer_header->used, &offset,
                                       offset + (claimed ? length : taken));
        /* One that is too short pads its segment. */
        if (claimed && length == size)
            return record;
    }
}

void *ledger_writer_at(uint64_t offset)
{
    return address_of(offset);
}

uint32_t ledger_writer_offset_of(const void *record)
{
    for (unsigned segment = 0;; segment++) {
        uintptr_t within = (uintptr_t)record - (uintptr_t)load_acquire(&writer.segments[segment]);

        if (within < segment_size(segment))
            return (uint32_t)(segment_start(segment) + within);
    }
}

const struct ledger_record *ledger_writer_next_record(uint64_t *offset)
{
    /* A scan appends its result from outside, perhaps past what is mapped here. */
    if (*offset >= load_acquire(&ledger_writer_header->used) ||
        *offset >= load_acquire(&writer.reserved))
        return NULL;

    const struct ledger_record *record = (const struct ledger_record *)address_of(*offset);

    *offset += record->size;
    return record;
}

bool ledger_writer_text(enum ledger_text_key key, const char *text)
{
    size_t length = strnlen(text, LEDGER_MAX_TEXT - 1);
    struct ledger_text *record =
        ledger_writer_append(offsetof(struct ledger_text, text) + length + 1);

    if (record == NULL)
        return false;
    record->key = key;
    memcpy(record->text, text, length);
    ledger_writer_publish(&record->record, LEDGER_TEXT);
    return true;
}

void ledger_writer_reserve_ahead(size_t size)
{
    size = smaller(size, ledger_quota_room(size * AHEAD_SHARE) / AHEAD_SHARE);
    reserve(smaller(load_relaxed(&ledger_writer_header->used) + size, writer.capacity));
}

void ledger_writer_visit(pages_visitor *visit, void *argument)
{
    for (unsigned segment = 0; segment < SEGMENTS; segment++) {
        if (writer.segments[segment] != NULL)
            visit((uintptr_t)writer.segments[segment], segment_size(segment), argument);
    }
}
