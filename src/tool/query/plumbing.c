#include "query/plumbing.h"

#include "base/memory.h"
#include "base/pattern.h"
#include "query/wrappers.h"
#include "symbols/short_name.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WORDS = 12, MAX_WORD_BYTES = 24 };

/* A function's own name in lower case, split at underscores, digits and capitals. */
struct words {
    char items[MAX_WORDS][MAX_WORD_BYTES];
    size_t count;
};

/* clang-format off */

static const char *libc_verbs[] = {
    "malloc", "calloc", "realloc", "zalloc$", "^xalloc$", "^palloc", "^pnalloc$", "^repalloc",
    "memalign$", "strdup$", "strndup$", "memdup$", "asprintf$", "^xnew$", "^xmmap$", "^dupstr$",
};
static const char *allocating_verbs[] = {"alloc$", "^allocate$", "^mmap$"};
static const char *copying_verbs[] = {"^dup$", "^duplicate$", "^copy$", "^clone$"};
static const char *growing_verbs[] = {
    "^grow$", "^reserve$", "^resize$", "^expand$", "^enlarge$", "^ensure$", "^rehash$", "^refill$",
};
static const char *starting_verbs[] = {"^create$", "^start$", "^spawn$", "^launch$"};

static const char *keeping_verbs[] = {
    "^put$", "^add$", "^insert$", "^push$", "^append$", "^record$", "^remember$", "^keep$",
    "^hold$", "^retain$", "^store$", "^save$", "^cache$", "^load$", "^read$", "^handle$", "^grow$",
};

/* Words that say nothing of what the memory is for. */
static const char *fillers[] = {
    "^x$", "^my$", "^do$", "^try$", "^must$", "^safe$", "^checked$", "^or$", "^die$", "^fail$",
    "^abort$", "^zero", "^aligned$", "^raw$", "^bytes$", "^mem$", "^memory$", "^array$", "^impl$",
    "^internal$", "^slow$", "^wrap", "^helper$", "^pages$", "^anon", "^tracked$", "^n$",
};
static const char *texts[] = {"^str$", "^string$", "^text$", "^cstr$"};
static const char *containers[] = {
    "^pool$", "^arena$", "^slab$", "vec$", "^vector$", "array$", "buf$", "^buffer$", "^str$",
    "^string$", "^sb$", "^hash", "^ht$",
};
static const char *threads[] = {"thread$"};
static const char *mapping_verbs[] = {"^map$"};

/* A function that tests or leaks is what the user looks for, whatever else it is called. */
static const char *purposes[] = {"^test", "^leak", "^bench", "^main$"};

/* Of installed code: the words of memory managers, lists, hash tables and strings. */
static const char *library_words[] = {
    "alloc", "^mem$", "^memory$", "^arena$", "^obstack$", "^copy$", "dup$", "^clone$", "^grow$",
    "^resize$", "^enlarge$", "^expand$", "^list$", "^lappend$", "^lcons$", "^hash$", "^sds",
    "printf$",
};

/* A lambda's copy constructor, as the demangler and gcc's debug files call it. */
static const char *lambda_copies[] = {
    "}::*({lambda(*} const&)$", "::$_*::$_*($_* const&)$", "{unnamed type}::<lambda>$",
};

/* clang-format on */

/* The function's own name, without its namespaces, its class, and what follows it. */
static const char *own_name(const char *brief, size_t *length)
{
    const char *name = brief;

    for (const char *next = brief; (next = strstr(next, "::")) != NULL; next += 2) {
        if (next[2] != '<')
            name = next + 2;
    }
    *length = strcspn(name, "(<:");
    return name;
}

static struct words split(const char *name, size_t length)
{
    struct words words = {0};
    size_t size = 0;

    for (size_t i = 0; i < length; i++) {
        unsigned char letter = (unsigned char)name[i];

        if (!isalpha(letter) || (i > 0 && isupper(letter) && islower((unsigned char)name[i - 1])))
            size = 0;
        if (!isalpha(letter) || (size == 0 && words.count == MAX_WORDS))
            continue;
        words.count += size == 0;
        if (size + 1 < MAX_WORD_BYTES)
            words.items[words.count - 1][size++] = (char)tolower(letter);
    }
    return words;
}

static size_t count_words(const struct words *words, struct patterns patterns)
{
    size_t count = 0;

    for (size_t i = 0; i < words->count; i++)
        count += pattern_any_matches(patterns, words->items[i]);
    return count;
}

/* Compilers write most of these, and give them the line of the type. */
static bool copies_its_object(const char *function, const char *name, size_t length)
{
    char *shortened = short_name_of(function);
    char *constructor = memory_format("%.*s*::%.*s(*%.*s* const&)$", (int)length, name, (int)length,
                                      name, (int)length, name);
    bool copies = (pattern_matches(constructor, shortened) && strchr(shortened, ',') == NULL) ||
                  pattern_matches("::operator=(", shortened) ||
                  pattern_matches(" as core::clone::Clone>::clone$", shortened);

    free(constructor);
    free(shortened);
    return copies;
}

#define COUNT(list) count_words(words, PATTERNS(list))

/* Whether the type allows it, as any does that is not known. */
static bool may(const struct profile_frame *call, unsigned bits)
{
    bool is_known =
        (call->signature & PROFILE_SIGNATURE_KNOWN) != 0 || pattern_matches("()$", call->function);

    return !is_known || (call->signature & bits) != 0;
}

/* session_alloc(void) is no allocator if it returns a session, nor do_malloc if it returns nothing.
 * A template that is one returns its caller's type. */
static bool is_allocator(const struct profile_frame *call, const struct words *words)
{
    bool has_verb = COUNT(allocating_verbs) > 0;
    bool is_named_so =
        COUNT(libc_verbs) > 0 || (has_verb && words->count - COUNT(fillers) == 1) ||
        pattern_any_matches(PATTERNS(allocating_verbs), words->items[words->count - 1]);

    return is_named_so && (may(call, PROFILE_RETURNS_UNTYPED | PROFILE_RETURNS_BYTES) ||
                           (strchr(call->function, '<') != NULL && may(call, PROFILE_TAKES_SIZE)));
}

/* It takes a size and returns raw memory, or it takes what a thread is to run. */
static bool has_type_of_helper(const struct profile_frame *call, const struct words *words)
{
    unsigned raw =
        PROFILE_RETURNS_UNTYPED | (COUNT(allocating_verbs) > 0 ? PROFILE_RETURNS_BYTES : 0);

    return (call->signature & PROFILE_TAKES_THREAD_START) != 0 ||
           ((call->signature & PROFILE_TAKES_SIZE) != 0 && (call->signature & raw) != 0 &&
            COUNT(keeping_verbs) == 0);
}

static bool has_name_of_helper(const struct profile_frame *call, const struct words *words)
{
    size_t telling = words->count - COUNT(fillers);

    if (COUNT(copying_verbs) > 0)
        return COUNT(texts) > 0 && telling == 2;
    if (COUNT(mapping_verbs) > 0 && telling == 1)
        return words->count > 1 && may(call, PROFILE_TAKES_SIZE);
    if (COUNT(starting_verbs) > 0)
        return COUNT(threads) > 0 && telling == 2 && may(call, PROFILE_TAKES_THREAD_START);
    return COUNT(growing_verbs) > 0 && pattern_any_matches(PATTERNS(containers), words->items[0]);
}

enum plumbing plumbing_of(const struct profile_frame *call, const char *brief, bool is_installed)
{
    size_t length;
    const char *name = own_name(brief, &length);
    const struct words split_name = split(name, length), *words = &split_name;

    if (wrappers_include(call->function))
        return PLUMBING_ALLOCATOR;
    if (pattern_any_matches(PATTERNS(lambda_copies), call->function))
        return PLUMBING_HELPER;
    if (words->count == 0 || COUNT(purposes) > 0)
        return PLUMBING_NONE;
    if (is_allocator(call, words))
        return PLUMBING_ALLOCATOR;
    if ((is_installed && COUNT(library_words) > 0) || has_type_of_helper(call, words) ||
        has_name_of_helper(call, words) || copies_its_object(call->function, name, length))
        return PLUMBING_HELPER;
    return PLUMBING_NONE;
}
