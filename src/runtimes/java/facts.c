#include "runtimes/java/facts.h"

enum { LONGEST_NAME = 48, MAX_ENTRIES = 1 << 14, LATEST = UINT8_MAX };

/* Only versions that have been tried. */
static const struct java_version versions[] = {
    {17, 0, JAVA_TABLES_WITHIN, false, 0},      {20, 1, JAVA_TABLES_WITHIN, true, 0},
    {21, 1, JAVA_TABLES_WITHIN, true, 1 << 12}, {22, 1, JAVA_TABLES_WITHIN, true, 1 << 12},
    {23, 1, JAVA_SCOPES_APART, true, 1 << 12},  {24, 1, JAVA_SCOPES_APART, true, 1 << 12},
    {25, 1, JAVA_METHODS_APART, true, 1 << 12},
};

static const struct java_machine machines[] = {
    {EM_X86_64, -8, -6, false, UINT64_MAX},
    {EM_AARCH64, -9, -8, true, 1 << 17 | 1 << 21 | 1 << 25},
};

#define AT(member) offsetof(struct java_facts, member)
#define ALL 0, LATEST

/* It holds no pointer, so that a process without a JVM never touches it. */
static const struct wanted {
    char name[LONGEST_NAME];
    uint16_t offset;
    uint8_t first_version, last_version;
} wanted[] = {
    {"Abstract_VM_Version::_vm_major_version", AT(major), ALL},
    {"StubRoutines::_call_stub_return_address", AT(call_stub_return), ALL},
    {"MetaspaceObj::_shared_metaspace_base", AT(shared_start), ALL},
    {"MetaspaceObj::_shared_metaspace_top", AT(shared_end), ALL},
    {"ThreadsSMRSupport::_java_thread_list", AT(threads.current), ALL},
    {"ThreadsList::_length", AT(threads.length), ALL},
    {"ThreadsList::_threads", AT(threads.items), ALL},
    {"JavaThread", AT(thread.size), ALL},
    {"JavaThread::_anchor", AT(thread.anchor), ALL},
    {"JavaThread::_thread_state", AT(thread.state), ALL},
    {"_thread_in_Java", AT(thread.in_java), ALL},
    {"JavaThread::_terminated", AT(thread.end_state), ALL},
    {"JavaThread::_thread_exiting", AT(thread.exiting), ALL},
    {"JavaThread::_vframe_array_head", AT(thread.deoptimizing), ALL},
    {"JavaThread::_stack_base", AT(thread.stack_base), ALL},
    {"JavaThread::_stack_size", AT(thread.stack_size), ALL},
    {"JavaThread::_osthread", AT(thread.system), 0, 23},
    {"Thread::_osthread", AT(thread.system), 24, LATEST},
    {"OSThread::_thread_id", AT(thread.system_tid), ALL},
    {"OSThread::_pthread_id", AT(thread.system_pointer), ALL},
    {"JavaFrameAnchor", AT(anchor.size), ALL},
    {"JavaFrameAnchor::_last_Java_sp", AT(anchor.sp), ALL},
    {"JavaFrameAnchor::_last_Java_pc", AT(anchor.pc), ALL},
    {"JavaFrameAnchor::_last_Java_fp", AT(anchor.fp), ALL},
    {"JavaCallWrapper::_anchor", AT(anchor.in_wrapper), ALL},
    {"UpcallStub::FrameData::jfa", AT(anchor.in_upcall), 25, LATEST},
    {"AbstractInterpreter::_code", AT(interpreter.queue), ALL},
    {"StubQueue::_stub_buffer", AT(interpreter.start), ALL},
    {"StubQueue::_buffer_limit", AT(interpreter.length), ALL},
    {"CodeCache::_heaps", AT(heap.list), ALL},
    {"GrowableArrayBase::_len", AT(heap.count), ALL},
    {"GrowableArray<int>::_data", AT(heap.items), ALL},
    {"CodeHeap::_memory", AT(heap.memory), ALL},
    {"CodeHeap::_segmap", AT(heap.map), ALL},
    {"CodeHeap::_log2_segment_size", AT(heap.shift), ALL},
    {"VirtualSpace::_low_boundary", AT(heap.start), ALL},
    {"VirtualSpace::_high_boundary", AT(heap.end), ALL},
    {"HeapBlock", AT(heap.block_size), ALL},
    {"HeapBlock::Header::_used", AT(heap.block_is_used), ALL},
    {"CodeBlob", AT(blob.size), ALL},
    {"CodeBlob::_size", AT(blob.whole_size), ALL},
    {"CodeBlob::_header_size", AT(blob.header_size), ALL},
    {"CodeBlob::_frame_size", AT(blob.frame_words), ALL},
    {"CodeBlob::_code_begin", AT(blob.code_start), 0, 22},
    {"CodeBlob::_code_end", AT(blob.code_end), 0, 22},
    {"CodeBlob::_code_offset", AT(blob.code_start), 23, LATEST},
    {"CodeBlob::_data_offset", AT(blob.code_end), 23, LATEST},
    {"CodeBlob::_kind", AT(blob.kind), 25, LATEST},
    {"CodeBlobKind::Upcall", AT(blob.upcall_kind), 25, LATEST},
    {"UpcallStub", AT(blob.upcall_size), 25, LATEST},
    {"UpcallStub::_frame_data_offset", AT(blob.upcall_data), 25, LATEST},
    {"nmethod", AT(compiled.size), ALL},
    {"nmethod::_compile_id", AT(compiled.id), ALL},
    {"nmethod::_orig_pc_offset", AT(compiled.original_pc), ALL},
    {"nmethod::_scopes_pcs_offset", AT(compiled.places), ALL},
    {"CompiledMethod::_method", AT(compiled.method), 0, 22},
    {"CompiledMethod::_deopt_handler_begin", AT(compiled.deoptimizer), 0, 22},
    {"CompiledMethod::_deopt_mh_handler_begin", AT(compiled.handle_deoptimizer), 0, 22},
    {"CompiledMethod::_scopes_data_begin", AT(compiled.scopes), 0, 22},
    {"nmethod::_dependencies_offset", AT(compiled.places_end), 0, 22},
    {"nmethod::_metadata_offset", AT(compiled.methods), 0, 24},
    {"nmethod::_method", AT(compiled.method), 23, LATEST},
    {"nmethod::_deopt_handler_offset", AT(compiled.deoptimizer), 23, LATEST},
    {"nmethod::_deopt_mh_handler_offset", AT(compiled.handle_deoptimizer), 23, LATEST},
    {"nmethod::_scopes_data_offset", AT(compiled.scopes), 23, LATEST},
    {"nmethod::_immutable_data", AT(compiled.fixed), 23, LATEST},
    {"nmethod::_immutable_data_size", AT(compiled.fixed_size), 23, LATEST},
    {"CodeBlob::_mutable_data", AT(compiled.changing), 25, LATEST},
    {"CodeBlob::_mutable_data_size", AT(compiled.changing_size), 25, LATEST},
    {"CodeBlob::_relocation_size", AT(compiled.methods), 25, LATEST},
    {"PcDesc", AT(place.size), ALL},
    {"PcDesc::_pc_offset", AT(place.pc), ALL},
    {"PcDesc::_scope_decode_offset", AT(place.scope), ALL},
    {"Method", AT(method.size), ALL},
    {"Method::_constMethod", AT(method.body), ALL},
    {"Method::_access_flags", AT(method.access), ALL},
    {"Method::_flags", AT(method.flags), 0, 20},
    {"Method::_hidden", AT(method.hidden), 0, 20},
    {"ConstMethod", AT(body.size), ALL},
    {"ConstMethod::_constants", AT(body.pool), ALL},
    {"ConstMethod::_constMethod_size", AT(body.words), ALL},
    {"ConstMethod::_code_size", AT(body.code_size), ALL},
    {"ConstMethod::_name_index", AT(body.name), ALL},
    {"ConstMethod::_flags", AT(body.flags), 0, 20},
    {"ConstMethod::_has_linenumber_table", AT(body.has_lines), 0, 20},
    {"ConstMethod::_flags._flags", AT(body.flags), 21, LATEST},
    {"ConstMethodFlags::_misc_has_linenumber_table", AT(body.has_lines), 21, LATEST},
    {"ConstantPool", AT(pool.size), ALL},
    {"ConstantPool::_pool_holder", AT(pool.holder), ALL},
    {"ConstantPool::_length", AT(pool.length), ALL},
    {"ConstantPool::_source_file_name_index", AT(pool.file), ALL},
    {"Klass::_name", AT(pool.holder_name), ALL},
    {"InstanceKlass::_constants", AT(pool.holder_pool), ALL},
    {"Symbol::_length", AT(symbol.length), ALL},
    {"Symbol::_body", AT(symbol.text), ALL},
};

enum { WANTED_COUNT = sizeof wanted / sizeof *wanted };

/* One of the exported arrays, and the offsets within its entries. */
struct table {
    uintptr_t start, stride, name, value;
    bool has_fields;
    uintptr_t field, is_static, address;
};

static uintptr_t exported(const struct runtime_host *host, const char *name)
{
    return runtime_word(host, host->symbol(host, name));
}

static bool is_named(const char *name, const char *type, const char *field)
{
    if (name[0] != type[0])
        return false;

    size_t length = strnlen(type, LONGEST_NAME);

    if (length + 2 >= LONGEST_NAME || strncmp(name, type, length) != 0)
        return false;
    name += length;
    return field == NULL ? *name == '\0'
                         : name[0] == ':' && strncmp(name + 2, field, LONGEST_NAME) == 0;
}

/* Takes the values that the version wants, and returns their number. */
static size_t read_table(struct java_facts *facts, const struct runtime_host *host,
                         const struct table *table, size_t value_size)
{
    size_t count = 0;

    for (size_t index = 0; index < MAX_ENTRIES; index++) {
        uintptr_t entry = table->start + index * table->stride, value = 0;
        const char *type =
            runtime_look(host, runtime_word(host, entry + table->name), LONGEST_NAME);
        const char *field = NULL;

        if (type == NULL || (table->has_fields &&
                             (field = runtime_look(host, runtime_word(host, entry + table->field),
                                                   LONGEST_NAME)) == NULL))
            break;
        for (const struct wanted *item = wanted; item < wanted + WANTED_COUNT; item++) {
            if (facts->version.major < item->first_version ||
                facts->version.major > item->last_version || !is_named(item->name, type, field))
                continue;

            bool is_static =
                table->has_fields && (uint32_t)runtime_word(host, entry + table->is_static) != 0;

            value = runtime_word(host, entry + (is_static ? table->address : table->value));
            *(uintptr_t *)((char *)facts + item->offset) =
                value_size == sizeof(uint32_t) ? (uint32_t)value : value;
            count++;
        }
    }
    return count;
}

static size_t read_fields(struct java_facts *facts, const struct runtime_host *host)
{
    struct table table = {exported(host, "gHotSpotVMStructs"),
                          exported(host, "gHotSpotVMStructEntryArrayStride"),
                          exported(host, "gHotSpotVMStructEntryTypeNameOffset"),
                          exported(host, "gHotSpotVMStructEntryOffsetOffset"),
                          true,
                          exported(host, "gHotSpotVMStructEntryFieldNameOffset"),
                          exported(host, "gHotSpotVMStructEntryIsStaticOffset"),
                          exported(host, "gHotSpotVMStructEntryAddressOffset")};

    return read_table(facts, host, &table, sizeof(uint64_t));
}

static size_t read_sizes(struct java_facts *facts, const struct runtime_host *host)
{
    struct table table = {.start = exported(host, "gHotSpotVMTypes"),
                          .stride = exported(host, "gHotSpotVMTypeEntryArrayStride"),
                          .name = exported(host, "gHotSpotVMTypeEntryTypeNameOffset"),
                          .value = exported(host, "gHotSpotVMTypeEntrySizeOffset")};

    return read_table(facts, host, &table, sizeof(uint64_t));
}

static size_t read_constants(struct java_facts *facts, const struct runtime_host *host)
{
    struct table table = {.start = exported(host, "gHotSpotVMIntConstants"),
                          .stride = exported(host, "gHotSpotVMIntConstantEntryArrayStride"),
                          .name = exported(host, "gHotSpotVMIntConstantEntryNameOffset"),
                          .value = exported(host, "gHotSpotVMIntConstantEntryValueOffset")};

    return read_table(facts, host, &table, sizeof(uint32_t));
}

bool java_facts_are_ready(const struct runtime_host *host)
{
    uintptr_t stride = host->symbol(host, "gHotSpotVMIntConstantEntryArrayStride");

    return stride == 0 || runtime_word(host, stride) != 0;
}

enum ledger_runtime_state java_facts_read(struct java_facts *facts, const struct runtime_host *host)
{
    size_t count = 0;

    *facts = (struct java_facts){0};
    read_fields(facts, host); /* for the version alone */

    uint32_t major = (uint32_t)runtime_word(host, facts->major);

    for (size_t i = 0; i < sizeof versions / sizeof *versions; i++) {
        if (versions[i].major == major)
            facts->version = versions[i];
    }
    for (size_t i = 0; i < sizeof machines / sizeof *machines; i++) {
        if (machines[i].number == host->machine)
            facts->machine = machines[i];
    }
    if (facts->version.major == 0 || !(facts->machine.majors >> major & 1))
        return LEDGER_RUNTIME_UNKNOWN_VERSION;
    for (const struct wanted *item = wanted; item < wanted + WANTED_COUNT; item++)
        count += major >= item->first_version && major <= item->last_version;
    return read_fields(facts, host) + read_sizes(facts, host) + read_constants(facts, host) == count
               ? LEDGER_RUNTIME_READ
               : LEDGER_RUNTIME_UNKNOWN_BUILD;
}
