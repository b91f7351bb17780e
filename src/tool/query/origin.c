#include "query/origin.h"

#include "base/memory.h"
#include "base/pattern.h"
#include "format/runtime.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* clang-format off */

static const char *runtime_modules[] = {
    "^libnmt.so", "^libm.so", "^libm-2.", "^libnss_",
    "^libresolv.so", "^linux-vdso", "^libstd-*.so", "^libgomp", "^libomp", "^libgfortran",
    "^libjemalloc", "^libtcmalloc", "^libmimalloc", "^libasan.so", "^libtsan.so", "^liblsan.so",
};

static const char *runtime_functions[] = {
    "^_start$", "^std::", "^__gnu_", "^__cxa_", "^__cxxabiv1::", "^__gthread_", "^__libc_",
    "^__pstl::", "^__interceptor_", "^__rust", "^rust_begin_unwind",
    /* Go */
    "^runtime.", "^_cgo_", "^x_cgo_", "^crosscall", "._Cfunc_", "._cgo_cmalloc",
};

/* In C++ these are anybody's namespaces. */
static const char *runtime_crates[] = {
    "^core::", "^alloc::", "^hashbrown::", "^test::run_test", "^test::__rust",
};

static const char *runtime_files[] = {
    "/include/c++/", "^/usr/lib/gcc/", "/lib/clang/", "^/rustc/", "^/rust/deps/", "^/usr/src/rustc-",
    "/lib/rustlib/", "^/usr/include/*bits/", "library/alloc/src/", "library/core/src/",
    "library/std/src/", "/hashbrown-*/src/",
};

/* Of modules and of source files alike. */
static const char *packages[] = {
    "/site-packages/", "/dist-packages/", "/node_modules/", "/lib-dynload/", "/gems/",
    "^/nix/store/", "^/gnu/store/", "^/snap/", "/.linuxbrew/", "/opt/spack/", "^/opt/rh/",
    "/.conan/", "/.conan2/", "/vcpkg_installed/", "/vcpkg/installed/", "/.pyenv/", "/.rbenv/",
    "/.nvm/", "/.sdkman/", "/.rustup/", "/uv/python/", "/.pixi/", "^/opt/conda/", "/.conda/",
    "/miniconda*/", "/anaconda*/", "/miniforge*/", "/mambaforge/", "/micromamba/", "/envs/*/lib/",
};

static const char *installed_modules[] = {
    "^/usr/lib", "^/lib/", "^/lib64/", "^/usr/local/lib", "^/usr/bin/", "^/usr/sbin/", "^/bin/",
    "^/sbin/", "^/usr/share/", "/bin/python3*", "/libpython3*", "/bin/node$", "/libjvm.so$",
};

static const char *installed_files[] = {
    "^/usr/include/", "^/usr/local/include/", "/sysroot/usr/include/", "cargo/registry/",
    "cargo/git/", "/registry/src/*crates.io", "/pkg/mod/", "^/usr/lib/go", "^/usr/local/go/",
    "^/usr/share/go", "/_deps/", "/third_party/", "/third-party/", "/3rdparty/", "/vendor/",
    "^_deps/", "^third_party/", "^third-party/", "^3rdparty/", "^vendor/",
    "^/usr/local/src/conda/", "/conda-bld/", "/feedstock_root/",
};

/* Header libraries and crates are compiled into the user's module. With no file, only a name tells.
 */
static const char *installed_namespaces[] = {
    "^boost::", "^absl::", "^fmt::", "^folly::", "^google::", "^nlohmann::", "^Eigen::", "^tbb::",
    "^spdlog::", "^asio::", "^rapidjson::", "^pybind11::", "^testing::", "^Catch::", "^QList<",
    "^QHash<", "^QMap<", "^QVector<", "^serde::", "^serde_", "^tokio::", "^futures_", "^bytes::",
    "^indexmap::", "^smallvec::", "^dashmap::", "^slab::", "^rayon", "^crossbeam_", "^regex_",
    "^regex::", "^hyper::", "^anyhow::", "^parking_lot", "^once_cell::", "^bumpalo::", "^lru::",
};

/* The standard library's shells, into which a lambda of the user's is inlined. */
static const char *shells[] = {
    "^std::thread::_State_impl<*{lambda(*>::_M_run()$", "^std::thread::_State_impl<*::$_*>::_M_run()$",
    "^std::_Function_handler<*{lambda(*>::_M_invoke(", "^std::_Function_handler<*::$_*>::_M_invoke(",
};

/* Node.js ends a function's name with its place, which for its own code begins with node:. */
static const char *scripts[] = {" /*.js:", " /*.cjs:", " /*.mjs:", " /*.ts:", " file:///"};

/* clang-format on */

bool origin_is_runtime(const char *path)
{
    return path != NULL && (runtime_is_any(basename(path)) ||
                            pattern_any_matches(PATTERNS(runtime_modules), basename(path)));
}

/* The path that tells whose a function is. In Rust's <Type as Trait>::method that is the type's,
 * unless the type is a primitive or a parameter. */
static const char *deciding_name(const char *brief)
{
    while (*brief == '<') {
        const char *type = brief + strspn(brief, "<&*"), *trait = strstr(brief, " as ");

        if (strncmp(type, "mut ", 4) == 0 || strncmp(type, "dyn ", 4) == 0)
            type += 4;
        if (type[strcspn(type, ":<>[( ")] == ':')
            return type;
        brief = trait != NULL ? trait + strlen(" as ") : "core::";
    }
    return brief;
}

static bool has_runtime_name(const struct profile_frame *call, const char *name, bool is_impl)
{
    bool may_be_rust = call->file != NULL ? pattern_matches(".rs$", call->file)
                                          : !pattern_matches("()", name) || is_impl;

    /* A user may implement a trait for a type of the standard library, and the file shows it. */
    if (is_impl && call->file != NULL)
        return false;
    if (call->file == NULL && pattern_any_matches(PATTERNS(shells), call->function) &&
        !pattern_matches("std::__future_base", call->function))
        return false;
    return pattern_any_matches(PATTERNS(runtime_functions), name) ||
           (may_be_rust && pattern_any_matches(PATTERNS(runtime_crates), name));
}

/* A conda environment may lie anywhere. */
static bool is_in_conda_prefix(const char *path, const char *folder)
{
    const char *end = path != NULL ? strstr(path, folder) : NULL;

    if (end == NULL)
        return false;

    char *mark = memory_format("%.*s/conda-meta", (int)(end - path), path);
    bool exists = access(mark, F_OK) == 0;

    free(mark);
    return exists;
}

enum origin origin_of(const char *path, const struct profile_frame *call, const char *brief)
{
    const char *name = deciding_name(brief), *file = call->file;

    if (origin_is_runtime(path) || pattern_any_matches(PATTERNS(runtime_files), file) ||
        has_runtime_name(call, name, *brief == '<'))
        return ORIGIN_RUNTIME;
    if (pattern_any_matches(PATTERNS(installed_modules), path) ||
        pattern_any_matches(PATTERNS(packages), path) || is_in_conda_prefix(path, "/lib/") ||
        is_in_conda_prefix(path, "/bin/"))
        return ORIGIN_INSTALLED;
    if (file != NULL)
        return pattern_any_matches(PATTERNS(installed_files), file) ||
                       pattern_any_matches(PATTERNS(packages), file) ||
                       is_in_conda_prefix(file, "/include/")
                   ? ORIGIN_INSTALLED
                   : ORIGIN_USER;
    if (path == NULL && pattern_any_matches(PATTERNS(scripts), call->function))
        return pattern_any_matches(PATTERNS(packages), call->function) ? ORIGIN_INSTALLED
                                                                       : ORIGIN_USER;
    /* A compiler at run time names its own stubs as it does the user's functions. */
    return path == NULL || pattern_any_matches(PATTERNS(installed_namespaces), name)
               ? ORIGIN_INSTALLED
               : ORIGIN_USER;
}
