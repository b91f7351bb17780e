#include "format/program.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SCRIPT_DEPTH = 5, LOADER_NAMES_END = 16 << 10 };

/* glibc's loader lists this version near its start. */
static const char needed_version[] = "GLIBC_PRIVATE";

extern const ElfW(Ehdr) __ehdr_start // NOLINT(*-reserved-identifier,cert-dcl*): the linker's
    __attribute__((visibility("hidden")));

static bool read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
    return syscall(SYS_pread64, fd, buffer, size, offset) == (long)size;
}

/* Opening a device can have effects. */
static bool is_regular(int folder, const char *path, struct stat *status)
{
    return syscall(SYS_newfstatat, folder, path, status, 0) == 0 && S_ISREG(status->st_mode);
}

static int open_file(int folder, const char *path)
{
    return (int)syscall(SYS_openat, folder, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static bool is_fit_loader(int fd)
{
    char text[512];

    for (size_t at = 0; at < LOADER_NAMES_END && read_at(fd, text, sizeof text, at);
         at += sizeof text - sizeof needed_version) {
        if (memmem(text, sizeof text, needed_version, sizeof needed_version) != NULL)
            return true;
    }
    return false;
}

static enum program_obstacle loader_obstacle(int program, const ElfW(Phdr) * segment)
{
    char path[2 * PROGRAM_SCRIPT_LINE] = "";
    struct stat status;

    if (segment->p_filesz >= sizeof path ||
        !read_at(program, path, segment->p_filesz, segment->p_offset) ||
        !is_regular(AT_FDCWD, path, &status))
        return PROGRAM_NO_OBSTACLE;

    int fd = open_file(AT_FDCWD, path);

    if (fd < 0)
        return PROGRAM_NO_OBSTACLE;

    bool is_fit = is_fit_loader(fd);

    syscall(SYS_close, fd);
    return is_fit ? PROGRAM_NO_OBSTACLE : PROGRAM_OTHER_LIBC;
}

static enum program_obstacle format_obstacle(int fd, const char *path)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;

    if (!read_at(fd, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return PROGRAM_NO_OBSTACLE;
    if (header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
        header.e_machine != __ehdr_start.e_machine)
        return PROGRAM_OTHER_MACHINE;
    for (size_t i = 0; i < header.e_phnum; i++) {
        if (!read_at(fd, &segment, sizeof segment, header.e_phoff + i * sizeof segment))
            return PROGRAM_NO_OBSTACLE;
        if (segment.p_type == PT_INTERP)
            return loader_obstacle(fd, &segment);
    }
    /* A loader, run as a program, names no loader either. */
    if (header.e_type == ET_DYN && is_fit_loader(fd))
        return PROGRAM_NO_OBSTACLE;
    return strstr(path, "/ld-musl-") != NULL ? PROGRAM_OTHER_LIBC : PROGRAM_STATIC;
}

/* The loader ignores LD_PRELOAD if the real and effective ids differ, or capabilities are gained.
 * `fd` is negative for a file that may be run but not read. */
static enum program_obstacle privilege_obstacle(int fd, const struct stat *status)
{
    long user = syscall(SYS_geteuid), group = syscall(SYS_getegid);
    long real_user = syscall(SYS_getuid);
    bool sets_user = status->st_mode & S_ISUID;
    bool sets_group = (status->st_mode & S_ISGID) && (status->st_mode & S_IXGRP);
    bool has_capabilities =
        real_user != 0 && syscall(SYS_fgetxattr, fd, "security.capability", NULL, 0L) > 0;
    struct statfs mount;

    if ((sets_user || sets_group || has_capabilities) &&
        (syscall(SYS_fstatfs, fd, &mount) != 0 || !(mount.f_flags & ST_NOSUID))) {
        if (has_capabilities)
            return PROGRAM_CAPABILITIES;
        if (syscall(SYS_prctl, PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L) != 1) {
            user = sets_user ? status->st_uid : user;
            group = sets_group ? status->st_gid : group;
        }
    }
    if (user != real_user)
        return PROGRAM_SETUID;
    return group != syscall(SYS_getgid) ? PROGRAM_SETGID : PROGRAM_NO_OBSTACLE;
}

static bool read_interpreter(int fd, char interpreter[PROGRAM_SCRIPT_LINE])
{
    char line[PROGRAM_SCRIPT_LINE] = "";

    if (syscall(SYS_pread64, fd, line, sizeof line - 1, 0L) <= 2 || strncmp(line, "#!", 2) != 0)
        return false;

    const char *start = line + 2 + strspn(line + 2, " \t");

    *(char *)mempcpy(interpreter, start, strcspn(start, " \t\n")) = '\0';
    return true;
}

enum program_obstacle program_examine(int folder, const char *path,
                                      char interpreter[PROGRAM_SCRIPT_LINE])
{
    enum program_obstacle obstacle = PROGRAM_NO_OBSTACLE;
    bool is_script = true;
    struct stat status;

    interpreter[0] = '\0';
    for (int depth = 0; is_script && depth <= SCRIPT_DEPTH && is_regular(folder, path, &status);
         depth++) {
        int fd = open_file(folder, path);

        is_script = read_interpreter(fd, interpreter);
        if (!is_script && (obstacle = privilege_obstacle(fd, &status)) == PROGRAM_NO_OBSTACLE)
            obstacle = format_obstacle(fd, path);
        if (fd >= 0)
            syscall(SYS_close, fd);
        folder = AT_FDCWD;
        path = interpreter;
    }
    return obstacle;
}

const char *program_obstacle_text(enum program_obstacle obstacle)
{
    static const char *const texts[] = {
        [PROGRAM_NO_OBSTACLE] = "can be tracked",
        [PROGRAM_STATIC] = "is statically linked",
        [PROGRAM_SETUID] = "is setuid",
        [PROGRAM_SETGID] = "is setgid",
        [PROGRAM_CAPABILITIES] = "has file capabilities",
        [PROGRAM_OTHER_MACHINE] = "is built for another architecture",
        [PROGRAM_OTHER_LIBC] = "is built for musl, or another C library than glibc",
    };

    return texts[obstacle];
}

bool program_search(int base, const char *command, const char *folders, char *path, size_t size)
{
    struct stat status;

    if (strchr(command, '/') != NULL)
        folders = "";
    for (const char *folder = folders == NULL ? "/bin:/usr/bin" : folders;; folder++) {
        size_t length = strcspn(folder, ":");

        if (length + 1 + strlen(command) < size) {
            stpcpy(stpcpy(mempcpy(path, folder, length), length > 0 ? "/" : ""), command);
            if (is_regular(base, path, &status) && syscall(SYS_faccessat, base, path, X_OK) == 0)
                return true;
        }
        folder += length;
        if (*folder == '\0')
            return false;
    }
}
