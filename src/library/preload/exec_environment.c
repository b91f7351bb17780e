#include "preload/exec_environment.h"

#include "format/decimal.h"
#include "format/program.h"
#include "preload/next.h"
#include "startup/config.h"
#include "startup/folder.h"
#include "sys/spawn_folder.h"
#include "sys/sys.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

static const char prefix[] = "LD_PRELOAD=";

static bool is_preload(const char *entry)
{
    return strncmp(entry, prefix, strlen(prefix)) == 0;
}

/* The first item of the list that names this library, or NULL. */
static const char *find_library(const char *list, size_t *length)
{
    const char *name = elf_image_base_name(next.tracker);

    for (const char *item = list; *item != '\0'; item += *length) {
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

static bool names_library(const char *entry)
{
    size_t length;

    return is_preload(entry) && find_library(entry + strlen(prefix), &length) != NULL;
}

/* Of several, the loader takes the last. */
static const char *preload_list(char *const environment[])
{
    const char *list = "";

    for (; environment != NULL && *environment != NULL; environment++) {
        if (is_preload(*environment))
            list = *environment + strlen(prefix);
    }
    return list;
}

/* faccessat judges by the real ids and without capabilities, as the new program will be. */
static NOINLINE bool is_reachable(int working_folder, const char *item, size_t length)
{
    if (length >= PATH_MAX)
        return false;

    char path[length + 1];

    *(char *)mempcpy(path, item, length) = '\0';

    bool is_literal = strchr(path, '/') != NULL && strchr(path, '$') == NULL;

    return sys_call(SYS_faccessat, working_folder, is_literal ? path : config.library, R_OK) == 0;
}

static NOINLINE enum program_obstacle find_obstacle(struct exec_program program)
{
    char interpreter[PROGRAM_SCRIPT_LINE];

    if (program.path[0] == '\0') {
        char link[sizeof "/proc/thread-self/fd/" + DECIMAL_MAX];

        decimal_format(stpcpy(link, "/proc/thread-self/fd/"), (uint32_t)program.folder);
        return program_examine(AT_FDCWD, link, interpreter);
    }
    if (!program.is_searched)
        return program_examine(program.folder, program.path, interpreter);

    const char *folders = config_variable(environ, "PATH");
    char path[strnlen(folders == NULL ? "" : folders, PATH_MAX) + strnlen(program.path, PATH_MAX) +
              sizeof "/usr/bin/"];

    return program_search(program.folder, program.path, folders, path, sizeof path)
               ? program_examine(program.folder, path, interpreter)
               : PROGRAM_NO_OBSTACLE;
}

/* Other settings may spoil a scan, but then the child's own ledger is there to say so. */
static bool stays_in_run(char *const environment[])
{
    struct settings settings = settings_defaults;

    for (const struct setting *setting = settings_table; setting->variable != NULL; setting++) {
        const char *text = config_variable(environment, setting->variable);

        /* Limits are parsed in a static buffer. */
        if (text != NULL && strcmp(setting->variable, "NMT_LIMIT") != 0)
            setting->parse(&settings, text);
    }
    return settings.level != SETTINGS_OFF && config_run(environment) == config.run &&
           (config.run != 0 || strcmp(settings.output, config.output_setting) == 0) &&
           folder_is_usable_as(settings.ledger_dir);
}

static enum exec_outlook find_outlook(struct exec_program program, char *const environment[])
{
    size_t length;
    const char *item = find_library(preload_list(environment), &length);

    if (item == NULL && config.is_in_environment)
        return EXEC_UNTRACKED;
    if (load_relaxed(&sys_confined))
        return EXEC_HARMED;

    int working_folder = spawn_folder_open(program.actions);

    if (program.folder == AT_FDCWD)
        program.folder = working_folder;

    bool is_loadable = item == NULL || is_reachable(working_folder, item, length);
    enum program_obstacle obstacle = find_obstacle(program);

    if (working_folder >= 0)
        sys_close(working_folder);
    if (!is_loadable || program_refuses_preload(obstacle))
        return EXEC_HARMED;
    return obstacle == PROGRAM_NO_OBSTACLE && stays_in_run(environment) ? EXEC_TRACKED
                                                                        : EXEC_UNTRACKED;
}

enum exec_outlook exec_environment_outlook(struct exec_program program, char *const environment[])
{
    int saved_errno = errno;
    enum exec_outlook outlook = find_outlook(program, environment);

    errno = saved_errno;
    return outlook;
}

size_t exec_environment_room(char *const environment[])
{
    size_t count = 1;

    for (; environment != NULL && *environment != NULL; environment++)
        count += 1 + (names_library(*environment) ? strlen(*environment) / sizeof(char *) + 1 : 0);
    return count;
}

/* Returns the end of the copy, past its terminator. */
static char *copy_without_library(char *copy, const char *entry)
{
    const char *rest = entry + strlen(prefix);
    size_t length;

    copy = stpcpy(copy, prefix);
    for (const char *item; (item = find_library(rest, &length)) != NULL;) {
        copy = mempcpy(copy, rest, (size_t)(item - rest));
        rest = item + length + strspn(item + length, ": ");
    }
    return stpcpy(copy, rest) + 1;
}

char *const *exec_environment_without_library(char *const environment[], char **room)
{
    size_t count = 0;

    while (environment != NULL && environment[count] != NULL)
        count++;

    char *text = (char *)&room[count + 1];

    for (size_t i = 0; i < count; i++) {
        room[i] = environment[i];
        if (names_library(environment[i])) {
            room[i] = text;
            text = copy_without_library(text, environment[i]);
        }
    }
    room[count] = NULL;
    return room;
}

void exec_environment_renounce(void)
{
    static char copy[LEDGER_MAX_TEXT];

    for (char **entry = environ; entry != NULL && *entry != NULL; entry++) {
        if (!names_library(*entry))
            continue;
        copy_without_library(copy, strlen(*entry) < sizeof copy ? *entry : prefix);
        *entry = copy;
    }
}
