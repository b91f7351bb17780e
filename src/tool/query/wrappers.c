#include "query/wrappers.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/pattern.h"

/* clang-format off */

/* A C wrapper is named by one of these prefixes and one of the verbs below. */
static const char *const prefixes[] = {
    "", "x", "xn", "x2", "x2n", "xi", "xp", "xz", "e", "z", "ztry", "sh_x", "rpl_", "do_x",
    "ck_", "safe_", "checked_", "g_", "g_try_", "g_slice_", "g_aligned_", "av_", "uv__", "hi_",
    "CRYPTO_", "OPENSSL_", "ruby_x", "Perl_safesys", "sqlite3_", "pg_", "ngx_", "__rust_",
    "__rdl_", "__rg_", "__rustc::__rust_", "__rustc::__rdl_", "__libc_", "je_", "mi_", "tc_",
};

static const char *const verbs[] = {
    "malloc", "calloc", "realloc", "alloc", "zalloc", "mallocz", "reallocarray", "memalign",
    "malloc0", "malloc_n", "malloc0_n", "realloc_n", "alloc0", "malloc64", "realloc64",
    "malloc_usable", "calloc_usable", "realloc_usable", "calloc_num", "alloc_zeroed",
    "malloc_usable_internal", "calloc_usable_internal", "realloc_usable_internal",
    "malloc_array", "realloc_array", "strdup", "strndup", "memdup", "memdup2",
};

static const char *others[] = {
    "^sqlite3Malloc$", "^sqlite3MallocZero$", "^sqlite3Realloc$", "^sqlite3MemMalloc$",
    "^sqlite3MemRealloc$", "^sqlite3DbMalloc", "^sqlite3DbRealloc", "^dbMallocRawFinish$",
    "^dbReallocFinish$", "^mallocWithAlarm$",
    "^PyMem_*alloc$", "^_PyMem_*alloc$", "^PyObject_*alloc$", "^_PyObject_*alloc$",
    "^l_alloc$", "^luaM_malloc_$", "^luaM_realloc_$", "^luaM_saferealloc_$",
    "^zcalloc$", "^os::malloc$", "^os::realloc$", "^AllocateHeap$", "^ReallocateHeap$",
    "^llvm::safe_*alloc$", "^llvm::allocate_buffer$", "^nmt_arena_alloc$",
    "^nmt_stack_here$", "^nmt_walk_start$",

    /* C++: the allocators, and the private members through which containers reach them. */
    "^operator new$", "^operator new[]$", "::operator new$", "::operator new[]$",
    "^std::*allocator*::allocate", "^std::*allocator*::do_allocate", "^__gnu_cxx::*::allocate",
    "^std::pmr::*allocate", "^std::*::_M_", "^std::*::_S_", "^std::_Vector_base::",
    "^std::__detail::_Hashtable_alloc::", "^std::__detail::_AllocNode::", "^std::__allocate_",
    "^std::_Rb_tree::_Alloc_node::", "^std::_Rb_tree::_Auto_node::", "^std::__1::__",
    "^std::__1::*::__",

    /* Rust: the alloc crate, the system allocator behind it, and the table inside HashMap. */
    "^alloc::alloc::", "^alloc::raw_vec::", "^alloc::vec::", "^alloc::boxed::", "^alloc::string::",
    "^alloc::slice::", "^alloc::str::", "^alloc::sync::", "^alloc::rc::", "^alloc::collections::",
    "^std::alloc::", "^std::sys::*alloc::", "^hashbrown::raw::",
};

static const char *copiers[] = {
    "^strdup$", "^strndup$", "^wcsdup$", "^asprintf$", "^vasprintf$", "^reallocarray$",
};

/* clang-format on */

static bool is_c_wrapper(const char *name)
{
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        size_t length = strlen(prefixes[i]);

        if (strncmp(name, prefixes[i], length) != 0)
            continue;
        for (size_t j = 0; j < sizeof verbs / sizeof *verbs; j++) {
            /* A bare verb may be anyone's function, unless it is one of libc's three. */
            if (strcmp(name + length, verbs[j]) == 0 && (length > 0 || j < 3))
                return true;
        }
    }
    return false;
}

/* The name without template arguments and parameters, in which any other name may occur. Rust's
 * `<Type as Trait>::method` gives Type::method. The caller frees it. */
static char *bare_name(const char *function)
{
    char *bare = memory_allocate(strlen(function) + 1, 1), *end = bare;
    size_t nesting = 0;

    for (const char *next = function + (*function == '<'); *next != '\0'; next++) {
        if (*next == '<' || *next == '(' || (nesting == 0 && strncmp(next, " as ", 4) == 0))
            nesting++;
        else if (*next == '>' || *next == ')')
            nesting -= nesting > 0;
        else if (nesting == 0)
            *end++ = *next;
    }
    return bare;
}

bool wrappers_include(const char *function)
{
    char *name = bare_name(function);
    bool found = is_c_wrapper(name) || pattern_any_matches(PATTERNS(others), name) ||
                 pattern_matches("^<* as alloc::", function);

    free(name);
    return found;
}

bool wrappers_may_call(const char *function)
{
    return pattern_any_matches(PATTERNS(copiers), function);
}
