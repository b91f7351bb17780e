/* Holds the live heap to the rules of NMT_LIMIT. The sums are exact, and so are shared between
 * threads; without rules, nothing here is called. */
#ifndef NMT_TRACK_LIMITS_H
#define NMT_TRACK_LIMITS_H

#include "format/limit_rules.h"
#include "track/shadow.h"

extern INTERNAL bool limits_are_set;

/* For a new ledger. The rules must stay where they are. */
void limits_start(const struct limit_rules *rules);

/* What a site in this category keeps in its `limit` field. */
uint8_t limits_for(const char *category, bool is_library);

/* Adds the block to the sums, and returns NULL or a rule that they now break. A fatal one comes
 * first. If the block is then not allocated, release it. */
const struct limit_rule *limits_charge(struct block block);

void limits_release(struct block block);

#endif
