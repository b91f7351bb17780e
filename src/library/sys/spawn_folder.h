/* Finds the folder in which a child of posix_spawn will be when it starts its program.
 *
 * glibc has no way to read file actions back, so this knows their layout, which is the same from
 * 2.29 to 2.43. Paths in them go only to the kernel, so another layout gives a wrong folder and no
 * fault. A child that is misjudged for that reason is still found missing from the run. */
#ifndef NMT_SYS_SPAWN_FOLDER_H
#define NMT_SYS_SPAWN_FOLDER_H

#include <spawn.h>

/* Returns AT_FDCWD if no action changes the folder. Otherwise it is a descriptor for the caller to
 * close, or another negative number if it cannot be opened. `actions` may be NULL. */
int spawn_folder_open(const posix_spawn_file_actions_t *actions);

#endif
