#include "cli/command.h"

/* In the order of `nmt --help`. */
const struct command *const command_table[] = {
    NULL,
};
