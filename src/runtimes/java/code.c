#include "runtimes/java/code.h"

#include "runtimes/java/packed.h"

bool java_code_read(const struct java_facts *facts, const struct runtime_host *host,
                    struct java_code *code)
{
    uintptr_t queue = runtime_word(host, facts->interpreter.queue);
    uintptr_t list = runtime_word(host, facts->heap.list);
    uintptr_t items = runtime_word(host, list + facts->heap.items);
    uint32_t count = (uint32_t)runtime_word(host, list + facts->heap.count);

    if (queue == 0 || items == 0 || count > JAVA_MAX_HEAPS)
        return false;
    for (size_t i = 0; i < count; i++) {
        uintptr_t heap = runtime_word(host, items + i * sizeof heap);

        code->heaps[i].start = runtime_word(host, heap + facts->heap.memory + facts->heap.start);
        code->heaps[i].end = runtime_word(host, heap + facts->heap.memory + facts->heap.end);
        code->heaps[i].map = runtime_word(host, heap + facts->heap.map + facts->heap.start);
        code->heaps[i].shift = runtime_word(host, heap + facts->heap.shift) % 64;
    }
    code->call_stub_return = runtime_word(host, facts->call_stub_return);
    code->shared_start = runtime_word(host, facts->shared_start);
    code->shared_end = runtime_word(host, facts->shared_end);
    code->interpreter_start = runtime_word(host, queue + facts->interpreter.start);
    code->interpreter_end =
        code->interpreter_start + (uint32_t)runtime_word(host, queue + facts->interpreter.length);
    return code->call_stub_return != 0;
}

/* The map has a byte for each segment, which says how many to go back towards its block's first. */
static uintptr_t find_block(const struct runtime_host *host, const struct java_heap *heap,
                            uintptr_t pc)
{
    enum { FREE = 0xff };

    for (size_t segment = (pc - heap->start) >> heap->shift;;) {
        const uint8_t *step = (const uint8_t *)runtime_look(host, heap->map + segment, 1);

        if (step == NULL || *step == FREE || *step > segment)
            return 0;
        if (*step == 0)
            return heap->start + (segment << heap->shift);
        segment -= *step;
    }
}

static uintptr_t offset_from(uintptr_t base, const struct java_blob *blob, uintptr_t member)
{
    return base + (uintptr_t)(intptr_t)RUNTIME_FIELD(int32_t, blob->header, member);
}

static uintptr_t address_in(const struct java_facts *facts, const struct java_blob *blob,
                            uintptr_t member)
{
    return facts->version.tables != JAVA_TABLES_WITHIN
               ? offset_from(blob->address, blob, member)
               : RUNTIME_FIELD(uintptr_t, blob->header, member);
}

bool java_code_find(const struct java_facts *facts, const struct runtime_host *host,
                    const struct java_code *code, uintptr_t pc, struct java_blob *blob)
{
    uintptr_t block = 0;

    for (const struct java_heap *heap = code->heaps; heap < code->heaps + JAVA_MAX_HEAPS; heap++) {
        if (pc >= heap->start && pc < heap->end)
            block = find_block(host, heap, pc);
    }

    const char *view =
        block == 0 ? NULL : runtime_look(host, block, facts->heap.block_size + facts->blob.size);

    if (view == NULL || view[facts->heap.block_is_used] != 1)
        return false;
    blob->address = block + facts->heap.block_size;
    blob->header = view + facts->heap.block_size;
    blob->code = address_in(facts, blob, facts->blob.code_start);

    size_t size = RUNTIME_FIELD(uint16_t, blob->header, facts->blob.header_size);
    int32_t words = RUNTIME_FIELD(int32_t, blob->header, facts->blob.frame_words);

    if (pc < blob->code || pc > address_in(facts, blob, facts->blob.code_end) ||
        size < facts->blob.size || (blob->header = runtime_look(host, blob->address, size)) == NULL)
        return false;
    if (size == facts->blob.upcall_size &&
        RUNTIME_FIELD(uint8_t, blob->header, facts->blob.kind) == facts->blob.upcall_kind) {
        blob->kind = JAVA_BLOB_UPCALL;
        blob->frame_size = offset_from(facts->anchor.in_upcall, blob, facts->blob.upcall_data);
        return true;
    }
    /* No other kind of blob has a header nearly as long as a compiled method's. */
    blob->kind = size == facts->compiled.size ? JAVA_BLOB_COMPILED : JAVA_BLOB_STUB;
    blob->frame_size = (size_t)words * sizeof(uintptr_t);
    return words > 0;
}

uintptr_t java_code_moved_pc(const struct java_facts *facts, const struct java_blob *blob,
                             uintptr_t pc, uintptr_t sp)
{
    return pc == address_in(facts, blob, facts->compiled.deoptimizer) ||
                   pc == address_in(facts, blob, facts->compiled.handle_deoptimizer)
               ? offset_from(sp, blob, facts->compiled.original_pc)
               : 0;
}

/* The places are sorted by their offset in the code, and the first is negative. 0 if none is at it.
 */
static uint32_t find_scope(const struct java_facts *facts, const struct runtime_host *host,
                           uintptr_t start, uintptr_t end, intptr_t offset)
{
    enum { LONGEST_TABLE = 1 << 24 };
    const char *places =
        end - start > LONGEST_TABLE ? NULL : runtime_look(host, start, end - start);
    size_t low = 0, high = places == NULL ? 0 : (end - start) / facts->place.size;

    while (low < high) {
        size_t middle = (low + high) / 2;
        const char *place = places + middle * facts->place.size;
        int32_t found = RUNTIME_FIELD(int32_t, place, facts->place.pc);

        if (found == offset)
            return RUNTIME_FIELD(uint32_t, place, facts->place.scope);
        if (found < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

static void find_methods(const struct java_facts *facts, const struct java_blob *blob,
                         struct java_scopes *scopes)
{
    if (facts->version.tables == JAVA_TABLES_WITHIN) {
        scopes->methods = offset_from(blob->address, blob, facts->compiled.methods);
        scopes->methods_end = scopes->table;
    } else if (facts->version.tables == JAVA_SCOPES_APART) {
        scopes->methods = address_in(facts, blob, facts->blob.code_end) +
                          RUNTIME_FIELD(uint16_t, blob->header, facts->compiled.methods);
        scopes->methods_end = address_in(facts, blob, facts->blob.whole_size);
    } else {
        uintptr_t changing = RUNTIME_FIELD(uintptr_t, blob->header, facts->compiled.changing);

        scopes->methods = offset_from(changing, blob, facts->compiled.methods);
        scopes->methods_end = offset_from(changing, blob, facts->compiled.changing_size);
    }
}

bool java_scopes_find(const struct java_facts *facts, const struct runtime_host *host,
                      const struct java_blob *blob, uintptr_t pc, struct java_scopes *scopes)
{
    uintptr_t places, places_end;

    if (facts->version.tables == JAVA_TABLES_WITHIN) {
        scopes->table = address_in(facts, blob, facts->compiled.scopes);
        places = scopes->table_end = offset_from(blob->address, blob, facts->compiled.places);
        places_end = offset_from(blob->address, blob, facts->compiled.places_end);
    } else {
        uintptr_t fixed = RUNTIME_FIELD(uintptr_t, blob->header, facts->compiled.fixed);

        places = offset_from(fixed, blob, facts->compiled.places);
        scopes->table = places_end = offset_from(fixed, blob, facts->compiled.scopes);
        scopes->table_end = offset_from(fixed, blob, facts->compiled.fixed_size);
    }
    find_methods(facts, blob, scopes);
    scopes->next = find_scope(facts, host, places, places_end, (intptr_t)(pc - blob->code));
    return scopes->next != 0;
}

/* A scope begins with its caller's offset, which is lower than its own, its method's number from 1,
 * and its position plus 1. A method that is taking its lock has the position -1. */
bool java_scopes_next(const struct java_facts *facts, const struct runtime_host *host,
                      struct java_scopes *scopes, struct runtime_frame *frame)
{
    enum { LONGEST_HEAD = 15 };
    uintptr_t start = scopes->table + scopes->next;
    size_t size =
        scopes->table_end - start < LONGEST_HEAD ? scopes->table_end - start : LONGEST_HEAD;
    const char *head = start < scopes->table_end ? runtime_look(host, start, size) : NULL;

    if (head == NULL)
        return false;

    struct java_packed packed = {head, head + size, facts->version.lowest_byte, false};
    uint32_t caller = java_packed_number(&packed);
    uintptr_t slot = scopes->methods + (java_packed_number(&packed) - 1) * sizeof slot;
    uint32_t position = java_packed_number(&packed);

    if (packed.is_overrun || caller >= scopes->next || slot >= scopes->methods_end)
        return false;
    scopes->next = caller;
    frame->function = runtime_word(host, slot);
    frame->position = position - (position > 0);
    frame->is_inlined = caller != 0;
    return true;
}
