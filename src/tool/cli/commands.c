#include "cli/command.h"

/* In the order of `nmt --help`. */
const struct command *const command_table[] = {
    &run_command,    &ps_command,           &summary_command,
    &detail_command, &statistics_command,   &baseline_command,
    &diff_command,   &summary_diff_command, &detail_diff_command,
    &watch_command,  &top_command,          &trend_command,
    &leaks_command,  &rss_command,          &threads_command,
    &stack_command,  &serve_command,        &collect_command,
    &scan_command,   &watch_run_command,    NULL,
};
