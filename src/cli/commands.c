#include "cli/command.h"

/* In the order of `nmt --help`. */
const struct command *const command_table[] = {
    &summary_command,
    &detail_command,
    &statistics_command,
    NULL,
};
