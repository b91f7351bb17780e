#include "preload/exec_environment.h"

#include "preload/next.h"
#include "startup/config.h"
#include "sys/sys.h"

#include <string.h>
#include <unistd.h>

static const char prefix[] = "LD_PRELOAD=";

/* Where the entry of the environment names this library; NULL if it does not. */
static const char *find_library(const char *entry, size_t *length)
{
    const char *name = elf_image_base_name(next.tracker);

    if (strncmp(entry, prefix, strlen(prefix)) != 0)
        return NULL;
    for (const char *item = entry + strlen(prefix); *item != '\0'; item += *length) {
        item += strspn(item, ": ");
        *length = strcspn(item, ": ");
        if (*length < strlen(name))
            continue;

        const char *base = item + *length - strlen(name);

        if (memcmp(base, name, strlen(name)) == 0 && (base == item || base[-1] == '/'))
            return item;
    }
    return NULL;
}

static bool preloads(char *const environment[])
{
    size_t length;

    for (; environment != NULL && *environment != NULL; environment++) {
        if (find_library(*environment, &length) != NULL)
            return true;
    }
    return false;
}

static bool lacks_interpreter(int fd)
{
    ElfW(Ehdr) header = {0};
    ElfW(Phdr) segment = {0};

    if (sys_call(SYS_pread64, fd, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    for (size_t i = 0; i < header.e_phnum && header.e_ident[EI_CLASS] == ELFCLASS64; i++) {
        if (sys_call(SYS_pread64, fd, &segment, sizeof segment,
                     header.e_phoff + i * sizeof segment) != sizeof segment ||
            segment.p_type == PT_INTERP)
            return false;
    }
    return true;
}

/* The loader has no interpreter either, and preloads all the same. */
static NOINLINE bool is_static(const char *path)
{
    struct stat status;

    if (strstr(path, "/ld-linux") != NULL || !sys_stat(AT_FDCWD, path, &status, 0) ||
        !S_ISREG(status.st_mode))
        return false;

    int fd = sys_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0);
    bool result = fd >= 0 && lacks_interpreter(fd);

    if (fd >= 0)
        sys_close(fd);
    return result;
}

bool exec_environment_is_lost(const char *path, char *const environment[])
{
    return load_relaxed(&sys_confined) || (config.is_in_environment && !preloads(environment)) ||
           (path != NULL && is_static(path));
}

size_t exec_environment_room(char *const environment[])
{
    size_t count = 0;

    while (load_relaxed(&sys_confined) && environment != NULL && environment[count] != NULL)
        count++;
    return count + 1;
}

static char *without_library(char *entry)
{
    static char copy[LEDGER_MAX_TEXT];
    size_t length;
    const char *item = find_library(entry, &length);

    if (item == NULL)
        return entry;
    if (strlen(entry) >= sizeof copy)
        return (char *)prefix;
    stpcpy(mempcpy(copy, entry, (size_t)(item - entry)), item + length);
    return copy;
}

char *const *exec_environment_for(char *const environment[], char **room)
{
    size_t count = exec_environment_room(environment) - 1;

    if (room == NULL || count == 0)
        return environment;
    for (size_t i = 0; i < count; i++)
        room[i] = without_library(environment[i]);
    room[count] = NULL;
    return room;
}

void exec_environment_renounce(void)
{
    for (char **entry = environ; entry != NULL && *entry != NULL; entry++)
        *entry = without_library(*entry);
}
