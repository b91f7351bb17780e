/* Holds the live heap to the rules of NMT_LIMIT. The sums are exact, and so are shared between
 * threads; without rules, nothing here is called. */
#ifndef NMT_TRACK_LIMITS_H
#define NMT_TRACK_LIMITS_H

#include "format/limit_rules.h"
#include "track/shadow.h"

extern INTERNAL bool limits_are_set;

/* For a new ledger. The rules must stay where they are. */
void limits_start(const struct limit_rules *rules);

/* What a site in this category keeps as its limit. */
uint8_t limits_for(const char *category, bool is_library);

/* A request that fails must not count against other threads meanwhile. So the sums of `oom` rules
 * take a block before it is allocated, and only if it fits; those of fatal rules take it after.
 *
 * limits_reserve returns the rule that refuses the block. On NULL, call limits_cancel if the block
 * was not allocated after all, and otherwise limits_confirm, which returns NULL or a fatal rule
 * that is now broken. */
const struct limit_rule *limits_reserve(struct block block, bool may_refuse);
void limits_cancel(struct block block);
const struct limit_rule *limits_confirm(struct block block);

/* Reserves and confirms a block that has been allocated already. */
const struct limit_rule *limits_charge(struct block block);

void limits_release(struct block block);

#endif
