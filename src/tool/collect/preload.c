#include "collect/preload.h"

#include "base/complain.h"
#include "base/memory.h"
#include "proc/arch.h"
#include "proc/procfs.h"
#include "symbols/elf_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define LIBRARY "libnmt.so"

enum {
    /* The kernel's limits on a #! line and on scripts that interpret scripts. */
    SCRIPT_LINE = 256,
    SCRIPT_DEPTH = 4,
};

static bool find_library_folder(char folder[PATH_MAX], struct error *error)
{
    static const char *const places[] = {".", "../lib"};
    char executable[PATH_MAX];
    bool is_found = false;

    if (realpath(procfs_path(PROCFS_SELF, "exe").text, executable) == NULL)
        return fail(error, "cannot find " LIBRARY " without /proc/self/exe: %s", strerror(errno));
    *strrchr(executable, '/') = '\0';
    for (size_t i = 0; i < sizeof places / sizeof *places && !is_found; i++) {
        char *place = memory_format("%s/%s", executable, places[i]);
        char *library = memory_format("%s/" LIBRARY, place);

        is_found = access(library, R_OK) == 0 && realpath(place, folder) != NULL;
        free(library);
        free(place);
    }
    return is_found ||
           fail(error, "cannot find " LIBRARY " in %s or in %s/../lib", executable, executable);
}

void preload_set_variable(const char *variable, const char *value)
{
    if (setenv(variable, value, true) != 0)
        memory_exhausted();
}

static void extend_list(const char *variable, const char *item, bool is_first)
{
    const char *old = getenv(variable);
    char *value = old == NULL || *old == '\0'
                      ? memory_format("%s", item)
                      : memory_format("%s:%s", is_first ? item : old, is_first ? old : item);

    preload_set_variable(variable, value);
    free(value);
}

bool preload_set_environment(struct error *error)
{
    char folder[PATH_MAX];

    if (!find_library_folder(folder, error))
        return false;

    /* LD_PRELOAD is split at spaces and colons, LD_LIBRARY_PATH at colons and semicolons. */
    bool has_space = strchr(folder, ' ') != NULL;
    const char *separator = strpbrk(folder, has_space ? ":;" : ":");

    if (separator != NULL)
        return fail(error,
                    "the loader cannot preload %s/" LIBRARY " because of the '%c' in its path; "
                    "move nmt to another folder",
                    folder, *separator);
    if (has_space)
        extend_list("LD_LIBRARY_PATH", folder, false);

    char *library = has_space ? memory_format(LIBRARY) : memory_format("%s/" LIBRARY, folder);

    extend_list("LD_PRELOAD", library, true);
    free(library);
    return true;
}

static bool is_executable(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* As execvp does. NULL if there is no such program. */
static char *search_path(const char *command)
{
    const char *next = getenv("PATH");

    if (strchr(command, '/') != NULL)
        return is_executable(command) ? memory_format("%s", command) : NULL;
    if (next == NULL)
        next = "/bin:/usr/bin";
    for (;; next++) {
        int length = (int)strcspn(next, ":");
        char *path = memory_format("%.*s%s%s", length, next, length > 0 ? "/" : "", command);

        if (is_executable(path))
            return path;
        free(path);
        next += length;
        if (*next == '\0')
            return NULL;
    }
}

/* NULL if the file is not a script. */
static char *read_interpreter(const char *path)
{
    int descriptor = is_executable(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    char line[SCRIPT_LINE] = "";

    if (descriptor < 0)
        return NULL;

    bool is_script = read(descriptor, line, sizeof line - 1) > 2 && strncmp(line, "#!", 2) == 0;
    const char *start = line + 2 + strspn(line + 2, " \t");

    close(descriptor);
    return is_script ? memory_format("%.*s", (int)strcspn(start, " \t\n"), start) : NULL;
}

/* The loader ignores LD_PRELOAD in a program that gains privileges. */
static const char *privilege_obstacle(const char *path)
{
    struct statvfs mount;
    struct stat status;

    if (stat(path, &status) != 0 || (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID) != 0))
        return NULL;
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities";
    if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
        return NULL;
    if ((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid())
        return "is setuid";
    if ((status.st_mode & S_ISGID) != 0 && (status.st_mode & S_IXGRP) != 0 &&
        status.st_gid != getgid())
        return "is setgid";
    return NULL;
}

/* The loader itself, which can be run as a program, has no interpreter either but has a soname. */
static bool has_soname(Elf *elf, const GElf_Phdr *dynamic)
{
    Elf_Data *data =
        elf_getdata_rawchunk(elf, (int64_t)dynamic->p_offset, dynamic->p_filesz, ELF_T_DYN);
    GElf_Dyn entry;

    for (int i = 0; data != NULL && gelf_getdyn(data, i, &entry) != NULL; i++) {
        if (entry.d_tag == DT_SONAME)
            return true;
    }
    return false;
}

static const char *elf_obstacle(Elf *elf)
{
    GElf_Ehdr header;
    GElf_Phdr segment;

    if (gelf_getehdr(elf, &header) == NULL)
        return NULL;
    if (header.e_machine != ARCH_ELF_MACHINE || header.e_ident[EI_CLASS] != ELFCLASS64)
        return "is built for another architecture";
    for (int i = 0; gelf_getphdr(elf, i, &segment) != NULL; i++) {
        if (segment.p_type == PT_INTERP ||
            (segment.p_type == PT_DYNAMIC && has_soname(elf, &segment)))
            return NULL;
    }
    return "is statically linked";
}

void preload_check_program(const char *command)
{
    char *path = search_path(command), *interpreter;
    int depth = 0;

    if (path == NULL)
        return;
    for (; depth < SCRIPT_DEPTH && (interpreter = read_interpreter(path)) != NULL; depth++) {
        free(path);
        path = interpreter;
    }

    const char *obstacle = privilege_obstacle(path);
    struct elf_file file;

    if (obstacle == NULL && is_executable(path) && elf_file_open(&file, path) == 0) {
        obstacle = elf_obstacle(file.elf);
        elf_file_close(&file);
    }
    if (obstacle != NULL)
        complain("%s%s %s, so " LIBRARY " cannot be preloaded into it; it runs untracked",
                 depth > 0 ? "the script's interpreter " : "", path, obstacle);
    free(path);
}
