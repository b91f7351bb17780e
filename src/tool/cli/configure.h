/* Reads the settings of format/settings.h for a command. */
#ifndef NMT_CLI_CONFIGURE_H
#define NMT_CLI_CONFIGURE_H

#include "base/error.h"
#include "cli/command.h"
#include "format/settings.h"

/* Takes each setting that the command has a flag for: from the flag, or else from its variable. A
 * flag is also put in the environment, where the library will look for it. */
bool configure_settings(const struct arguments *arguments, struct settings *settings,
                        struct error *error);

#endif
