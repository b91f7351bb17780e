/* What `nmt run` does: starts a supervisor and the program, and waits for both. */
#ifndef NMT_COLLECT_LAUNCH_H
#define NMT_COLLECT_LAUNCH_H

#include "collect/supervisor.h"

/* Returns the status to exit with, which is `leak_status` for a leak unless that is 0. The settings
 * must be in the environment too. Complains of what fails, and of settings that conflict. */
int launch_program(char **argv, struct settings settings, struct supervisor *supervisor,
                   int leak_status);

#endif
