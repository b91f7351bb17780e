#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

/* libiberty uses stack in proportion to a C++ name's length, so by default it gives up at 1024
 * bytes, which real templates pass. */
enum { MAX_MANGLED_LENGTH = 16384 };

bool demangle_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

bool demangle_is_cold_part(const char *symbol)
{
    return strstr(symbol, ".cold") != NULL;
}

static bool starts_with_word(const char *text, const char *word)
{
    size_t length = strlen(word);

    return strncmp(text, word, length) == 0 && (text[length] == '\0' || text[length] == '.');
}

/* Dots also occur within Rust's and Go's names, so the whole rest must be known words and numbers.
 */
static bool is_clone_suffix(const char *suffix)
{
    static const char *const words[] = {"cold",        "constprop",  "isra",   "part",   "clone",
                                        "lto_priv",    "localalias", "llvm",   "__uniq", "__part",
                                        "specialized", "argprom",    "argelim"};

    while (*suffix == '.') {
        size_t length = strspn(++suffix, "0123456789");

        for (size_t i = 0; length == 0 && i < ARRAY_SIZE(words); i++)
            if (starts_with_word(suffix, words[i]))
                length = strlen(words[i]);
        if (length == 0)
            return false;
        suffix += length;
    }
    return *suffix == '\0';
}

char *demangle_symbol(const char *symbol)
{
    /* glibc's internal aliases, after which the clones of its functions are named. */
    if (strncmp(symbol, "__GI_", strlen("__GI_")) == 0 && symbol[strlen("__GI_")] != '\0')
        symbol += strlen("__GI_");

    size_t length = strcspn(symbol, "@");
    char *name = xstrndup(symbol, length > 0 ? length : strlen(symbol));

    if (length == 0 || length > MAX_MANGLED_LENGTH)
        return name;
    for (char *dot = name; (dot = strchr(dot + 1, '.')) != NULL;) {
        if (is_clone_suffix(dot)) {
            *dot = '\0';
            break;
        }
    }
    if (!demangle_is_mangled(name))
        return name;

    /* Rust first: its older scheme is also valid C++, with the hash left in. */
    char *demangled = rust_demangle(name, DMGL_NO_OPTS);

    if (demangled == NULL)
        demangled = cplus_demangle_v3(name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP |
                                                DMGL_NO_RECURSE_LIMIT);
    if (demangled == NULL || demangled[0] == '\0') {
        free(demangled);
        return name;
    }
    free(name);
    return demangled;
}
