/* How much storage a ledger may take in the default folder, whose file system the host uses too.
 *
 * The ledgers of all processes and users together stay under a quarter of it, and leave its last
 * sixteenth free. No sum is stored, since any user could spoil it and a kill would leave it wrong.
 * A process measures instead, and where room is short it holds a flock on the folder from then
 * until it has taken its pages. Any other folder has no quota. */
#ifndef NMT_TRACK_LEDGER_QUOTA_H
#define NMT_TRACK_LEDGER_QUOTA_H

#include <stdbool.h>
#include <stdint.h>

/* The size of the file system if `folder` is the default one and that has a limit; else 0. */
uint64_t ledger_quota_shared_size(int folder);

/* For each new ledger. True if the quota applies. */
bool ledger_quota_start(int folder);

/* Calls `grow` to take a ledger's storage from `size` to `end`, if that is allowed, and returns its
 * result. False once the folder is out of reach, as after chroot. Safe in a signal handler. */
bool ledger_quota_grow(uint64_t size, uint64_t end, bool (*grow)(uint64_t size, uint64_t end));

/* What all ledgers together may still take, or a lower bound of that if it is `enough`.
 * UINT64_MAX where there is no quota. */
uint64_t ledger_quota_room(uint64_t enough);

#endif
