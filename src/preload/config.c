#include "preload/config.h"

#include "format/decimal.h"
#include "format/names.h"
#include "sys/complain.h"
#include "sys/image.h"
#include "sys/sys.h"

#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

extern void *__libc_stack_end; // NOLINT(*-reserved-identifier,cert-dcl*): the loader's

struct config config;

/* The kernel's block: the count, the arguments, NULL, the environment. */
static char *const *arguments(void)
{
    return (char *const *)__libc_stack_end + 1;
}

static size_t argument_count(void)
{
    return *(const size_t *)__libc_stack_end;
}

/* Not getenv: hosts such as bash define their own, and `environ` is set only after the first
 * allocation. A privileged program takes no settings from its caller. */
static const char *variable(const char *name)
{
    char *const *entry = environ != NULL ? environ : arguments() + argument_count() + 1;
    size_t length = strlen(name);

    for (; *entry != NULL && getauxval(AT_SECURE) == 0; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return (*entry)[length + 1] == '\0' ? NULL : *entry + length + 1;
    }
    return NULL;
}

static void read_command(void)
{
    char *end = config.command;
    const char *limit = config.command + sizeof config.command - 1;

    for (size_t i = 0; i < argument_count() && arguments()[i] != NULL && end < limit; i++) {
        if (i > 0)
            *end++ = ' ';
        end = mempcpy(end, arguments()[i], strnlen(arguments()[i], (size_t)(limit - end)));
    }
}

static void read_path(uintptr_t address, char path[LEDGER_MAX_TEXT])
{
    struct image image;

    if (image_at(address, &image))
        image_path(&image, path, LEDGER_MAX_TEXT);
}

static const char *keep_folder(const char *folder, char absolute[LEDGER_MAX_TEXT])
{
    if (!sys_absolute_path(folder, absolute, LEDGER_MAX_TEXT - NAMES_MAX))
        stpcpy(absolute, folder);
    return absolute;
}

void config_read(void)
{
    struct settings *settings = &config.settings;
    const char *run = variable(NAMES_RUN_VARIABLE);

    *settings = settings_defaults;
    for (const struct setting *setting = settings_table; setting->variable != NULL; setting++) {
        const char *text = variable(setting->variable);

        if (text != NULL && !setting->parse(settings, text))
            complain(setting->variable, " is '", text, "', but it must be ", setting->accepts,
                     "; using the default");
    }
    if (run != NULL && decimal_parse(run, &config.run) == NULL)
        config.run = 0;
    if (settings->limit != NULL)
        limit_rules_parse(settings->limit, &config.limits);
    settings->limit = NULL;
    stpcpy(config.output_setting, settings->output);
    settings->output = keep_folder(settings->output, config.output);
    settings->ledger_dir = keep_folder(settings->ledger_dir, config.ledger_dir);
    read_command();
    read_path(getauxval(AT_ENTRY), config.executable);
    read_path((uintptr_t)config_read, config.library);
}
