#include "query/interpreters.h"

#include "base/memory.h"
#include "base/pattern.h"
#include "format/runtime.h"
#include "profile/languages.h"

#include <ctype.h>
#include <stdlib.h>

/* clang-format off */

/* Where Python is a part of another program. An extension's PyInit_ is its author's. */
static const char *python_functions[] = {
    "^_Py", "^Py_", "^pymain_", "^pyrun_", "^run_mod$", "^run_eval_code_obj$", "^cfunction_call$",
    "^cfunction_vectorcall_", "^method_vectorcall", "^slot_tp_", "^type_call$", "^builtin_exec$",
    "^builtin_eval$", "^gen_send_ex", "^object_vacall$", "^pythread_wrapper$",
};
static const char *python_sources[] = {
    "/Python/*.c$", "/Python/*.h$", "/Objects/*object.c$", "/Objects/obmalloc.c$", "/Objects/call.c$",
    "/Objects/abstract.c$", "/Include/internal/pycore_",
};

static const char *python_packages[] = {
    "/site-packages/", "/dist-packages/", ".egg/", "^/usr/bin/", "^/usr/sbin/", "^/usr/share/",
    "^/usr/lib/", "^/nix/store/",
};
static const char *python_library[] = {
    "^<frozen ", "/lib/python3.", "/lib64/python3.", "/lib/python3*.zip/",
};

static const char *java_library[] = {"^java.", "^javax.", "^jdk.", "^sun.", "^com.sun."};
/* A frame does not tell which jar it came from. */
static const char *java_packages[] = {
    "^com.sun.jna.", "^org.apache.", "^io.netty.", "^io.grpc.", "^com.google.common.",
    "^com.google.protobuf.", "^org.springframework.", "^org.eclipse.jetty.", "^org.rocksdb.",
    "^org.sqlite.", "^org.lwjgl.", "^org.bytedeco.", "^org.xerial.", "^net.jpountz.", "^jnr.",
    "^com.github.luben.zstd.", "^org.junit.", "^kotlin.", "^kotlinx.", "^scala.", "^clojure.",
};

static const char *go_stubs[] = {
    "._Cfunc_", "._C2func_", "._cgo", "._Cgo_", "^_cgo", "^crosscall", "^runtime.", "^runtime/",
    "^internal/", "^vendor/golang.org/",
};
static const char *go_library[] = {
    "bufio", "bytes", "compress", "container", "context", "crypto", "database", "encoding", "fmt",
    "io", "iter", "log", "maps", "net", "os", "plugin", "reflect", "slices", "sort", "strings",
    "sync", "syscall", "testing", "text", "time",
};
static const char *go_packages[] = {"/pkg/mod/", "@v", "/vendor/", "^vendor/"};

/* clang-format on */

static bool is_plainly_python(const struct profile_frame *call)
{
    const char *name = call->function;

    if (name == NULL || pattern_matches("^PyInit_", name))
        return false;
    return (pattern_matches("^Py*_", name) && isupper((unsigned char)name[2]) &&
            strchr(name, '(') == NULL) ||
           pattern_any_matches(PATTERNS(python_functions), name) ||
           pattern_any_matches(PATTERNS(python_sources), call->file);
}

enum ledger_language interpreters_served_by(const struct profile_module *module,
                                            const struct profile_frame *outermost)
{
    if (module == NULL)
        return LEDGER_JAVA;
    return languages_is_python(module) ||
                   (languages_has_python(module) && is_plainly_python(outermost))
               ? LEDGER_PYTHON
               : LEDGER_NATIVE;
}

bool interpreters_is_starter(const struct profile_module *module)
{
    static const char *launchers[] = {"/libjvm.so$", "/libjli.so$"};

    return module != NULL && (runtime_is_libc(basename(module->path)) ||
                              pattern_any_matches(PATTERNS(launchers), module->path));
}

static enum interpreters_author author_of_python(const char *file)
{
    if (file == NULL)
        return INTERPRETERS_STANDARD;
    if (pattern_any_matches(PATTERNS(python_library), file) && strstr(file, "-packages/") == NULL)
        return INTERPRETERS_STANDARD;
    if (pattern_any_matches(PATTERNS(python_packages), file))
        return INTERPRETERS_INSTALLED;
    return file[0] == '<' ? INTERPRETERS_UNFILED : INTERPRETERS_USER;
}

static enum interpreters_author author_of_java(const char *function)
{
    if (pattern_any_matches(PATTERNS(java_packages), function))
        return INTERPRETERS_INSTALLED;
    return pattern_any_matches(PATTERNS(java_library), function) ? INTERPRETERS_STANDARD
                                                                 : INTERPRETERS_USER;
}

/* GOROOT may lie anywhere, or be trimmed away. Its packages lie in folders of their own names. */
static bool is_in_goroot(const struct profile_frame *call)
{
    bool found = false;

    for (size_t i = 0; i < sizeof go_library / sizeof *go_library && !found; i++) {
        size_t length = strlen(go_library[i]);

        if (strncmp(call->function, go_library[i], length) != 0 ||
            (call->function[length] != '.' && call->function[length] != '/'))
            continue;

        char *folder = memory_format("/src/%s/", go_library[i]);

        found = call->file == NULL || call->file[0] != '/' || strstr(call->file, folder) != NULL;
        free(folder);
    }
    return found;
}

static enum interpreters_author author_of_go(const struct profile_frame *call)
{
    if (pattern_any_matches(PATTERNS(go_stubs), call->function) || is_in_goroot(call) ||
        pattern_matches("_cgo_gotypes.go$", call->file))
        return INTERPRETERS_STANDARD;
    return pattern_any_matches(PATTERNS(go_packages), call->file) ? INTERPRETERS_INSTALLED
                                                                  : INTERPRETERS_USER;
}

enum interpreters_author interpreters_author_of(enum ledger_language language,
                                                const struct profile_frame *call)
{
    if (language == LEDGER_PYTHON)
        return author_of_python(call->file);
    return language == LEDGER_JAVA ? author_of_java(call->function) : author_of_go(call);
}
