#include "cli/configure.h"

#include "collect/preload.h"

#include <stdlib.h>
#include <string.h>

static bool has_flag(const struct command *command, const char *name)
{
    for (const struct flag *flag = command->flags; flag->name != NULL; flag++) {
        if (strcmp(flag->name, name) == 0)
            return true;
    }
    return false;
}

bool configure_settings(const struct arguments *arguments, struct settings *settings,
                        struct error *error)
{
    *settings = settings_defaults;
    for (const struct setting *setting = settings_table; setting->variable != NULL; setting++) {
        const char *flag = command_flag(arguments, setting->flag);
        const char *variable =
            has_flag(arguments->command, setting->flag) ? getenv(setting->variable) : NULL;

        if (flag != NULL) {
            if (!setting->parse(settings, flag))
                return fail(error, "--%s is '%s'; it must be %s", setting->flag, flag,
                            setting->accepts);
            preload_set_variable(setting->variable, flag);
        } else if (variable != NULL && *variable != '\0' && !setting->parse(settings, variable)) {
            return fail(error, "%s is '%s'; it must be %s", setting->variable, variable,
                        setting->accepts);
        }
    }
    return true;
}
