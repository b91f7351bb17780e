#include "runtimes/java/methods.h"

#include "runtimes/java/packed.h"

struct text {
    const char *bytes;
    size_t length;
};

struct names {
    struct text holder, method, file;
};

bool java_method_read(const struct java_facts *facts, const struct runtime_host *host,
                      uintptr_t address, struct java_method *method)
{
    enum { ACC_NATIVE = 0x100 };
    const char *head = runtime_look(host, address, facts->method.size);

    if (head == NULL)
        return false;

    uintptr_t start = RUNTIME_FIELD(uintptr_t, head, facts->method.body);
    const char *body = runtime_look(host, start, facts->body.size);

    if (body == NULL)
        return false;

    uint16_t flags = RUNTIME_FIELD(uint16_t, body, facts->body.flags);

    *method = (struct java_method){
        .pool = RUNTIME_FIELD(uintptr_t, body, facts->body.pool),
        .code = start + facts->body.size,
        .end = start + RUNTIME_FIELD(uint32_t, body, facts->body.words) * sizeof(uintptr_t),
        .code_size = RUNTIME_FIELD(uint16_t, body, facts->body.code_size),
        .name = RUNTIME_FIELD(uint16_t, body, facts->body.name),
        .has_lines = (flags & facts->body.has_lines) != 0,
        .is_native = (RUNTIME_FIELD(uint16_t, head, facts->method.access) & ACC_NATIVE) != 0,
        .is_hidden =
            (flags & facts->version.hidden_flag) != 0 ||
            (RUNTIME_FIELD(uint16_t, head, facts->method.flags) & facts->method.hidden) != 0};
    return method->code + method->code_size <= method->end &&
           method->is_native == (method->code_size == 0);
}

static bool read_symbol(const struct java_facts *facts, const struct runtime_host *host,
                        uintptr_t pointer, struct text *text)
{
    uintptr_t symbol = runtime_word(host, pointer);
    const char *head = runtime_look(host, symbol, facts->symbol.text);

    if (head == NULL)
        return false;
    text->length = RUNTIME_FIELD(uint16_t, head, facts->symbol.length);
    text->bytes =
        text->length == 0 ? "" : runtime_look(host, symbol + facts->symbol.text, text->length);
    return text->bytes != NULL;
}

static bool read_names(const struct java_facts *facts, const struct runtime_host *host,
                       const struct java_method *method, struct names *names)
{
    const char *pool = runtime_look(host, method->pool, facts->pool.size);

    if (pool == NULL)
        return false;

    uintptr_t holder = RUNTIME_FIELD(uintptr_t, pool, facts->pool.holder);
    uintptr_t entries = method->pool + facts->pool.size;
    uint32_t length = RUNTIME_FIELD(uint32_t, pool, facts->pool.length);
    uint16_t file = RUNTIME_FIELD(uint16_t, pool, facts->pool.file);
    /* A class and its pool point at each other. A redefined class has a newer pool. */
    uintptr_t newest = runtime_word(host, holder + facts->pool.holder_pool);

    names->file = (struct text){"", 0};
    return (newest == method->pool ||
            (holder != 0 && runtime_word(host, newest + facts->pool.holder) == holder)) &&
           method->name < length && file < length &&
           read_symbol(facts, host, holder + facts->pool.holder_name, &names->holder) &&
           read_symbol(facts, host, entries + method->name * sizeof(uintptr_t), &names->method) &&
           (file == 0 ||
            read_symbol(facts, host, entries + file * sizeof(uintptr_t), &names->file));
}

/* The table has the first bytecode of each line, in no order. Each entry is the change from the one
 * before: in one byte if it is small, else in two numbers after a mark. */
static bool read_line(const struct java_facts *facts, const struct runtime_host *host,
                      const struct java_method *method, uint32_t position, uint32_t *found)
{
    enum { END = 0, MARK = 0xff, LINE_BITS = 3, LONGEST_TABLE = 1 << 20 };
    uintptr_t start = method->code + method->code_size;
    size_t size = method->end - start < LONGEST_TABLE ? method->end - start : LONGEST_TABLE;

    *found = 0;
    if (!method->has_lines)
        return true;

    const char *table = runtime_look(host, start, size);

    if (table == NULL)
        return false;

    struct java_packed packed = {table, table + size, facts->version.lowest_byte, false};
    uint32_t at = 0, line = 0, nearest = 0;

    for (uint8_t byte; (byte = java_packed_byte(&packed)) != END;) {
        at += byte == MARK ? java_packed_difference(&packed) : byte >> LINE_BITS;
        line += byte == MARK ? java_packed_difference(&packed) : byte % (1U << LINE_BITS);
        if (at <= position && at >= nearest) {
            nearest = at;
            *found = line;
        }
        if (at == position)
            break;
    }
    return !packed.is_overrun;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

static uint64_t mix_text(uint64_t hash, struct text text)
{
    uint64_t rest = text.length;
    size_t i = 0;

    for (; i + sizeof hash <= text.length; i += sizeof hash)
        hash = mix(hash, RUNTIME_FIELD(uint64_t, text.bytes, i));
    for (; i < text.length; i++)
        rest = rest << 8 | (uint8_t)text.bytes[i];
    return mix(hash, rest);
}

uint64_t java_method_hash(const struct java_facts *facts, const struct runtime_host *host,
                          const struct java_method *method, uint32_t position)
{
    struct names names;
    uint32_t line;

    if (!read_names(facts, host, method, &names) ||
        !read_line(facts, host, method, position, &line))
        return 0;
    return mix_text(mix_text(mix_text(mix(1, line), names.holder), names.method), names.file) | 1;
}

static bool is_text(struct text text, const char *other)
{
    return text.length == strlen(other) && memcmp(text.bytes, other, text.length) == 0;
}

bool java_method_enters_continuation(const struct java_facts *facts,
                                     const struct runtime_host *host,
                                     const struct java_method *method)
{
    struct names names;

    return facts->version.has_continuations && read_names(facts, host, method, &names) &&
           is_text(names.method, "enterSpecial") &&
           is_text(names.holder, "jdk/internal/vm/Continuation");
}

/* The JVM writes a character above U+FFFF as two surrogates of three bytes each, and a zero in two
 * bytes. Stops before a character that might pass `end`, and returns where it put the terminator.
 */
static char *put_text(char *out, const char *end, struct text text, char slash)
{
    enum { LONGEST = 4, PAIR = 6 };
    const uint8_t *in = (const uint8_t *)text.bytes, *last = in + text.length;

    while (in < last && out + ((*in & 0xc0) == 0x80 ? 1 : LONGEST) < end) {
        if (last - in >= PAIR && in[0] == 0xed && in[1] >> 4 == 0xa && in[3] == 0xed &&
            in[4] >> 4 == 0xb) {
            uint32_t code = 0x10000 + ((in[1] & 0xfU) << 16 | (in[2] & 0x3fU) << 10 |
                                       (in[4] & 0xfU) << 6 | (in[5] & 0x3fU));

            *out++ = (char)(0xf0 | code >> 18);
            for (int shift = 12; shift >= 0; shift -= 6)
                *out++ = (char)(0x80 | (code >> shift & 0x3f));
            in += PAIR;
        } else if (last - in >= 2 && in[0] == 0xc0) {
            *out++ = '?';
            in += 2;
        } else {
            *out++ = (char)(*in == '/' ? slash : *in);
            in++;
        }
    }
    *out = '\0';
    return out;
}

bool java_method_describe(const struct java_facts *facts, const struct runtime_host *host,
                          const struct java_method *method, uint32_t position,
                          struct runtime_line *line)
{
    const char *end = line->function + sizeof line->function;
    struct names names;

    if (!read_names(facts, host, method, &names))
        return false;

    char *dot = put_text(line->function, end - 1, names.holder, '.');

    *dot = '.';
    put_text(dot + 1, end, names.method, '/');
    put_text(line->file, line->file + sizeof line->file, names.file, '/');
    return read_line(facts, host, method, position, &line->line);
}
