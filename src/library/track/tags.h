/* The names that the program gave to tags and arenas. Ids stay valid in a forked child. No lock. */
#ifndef NMT_TRACK_TAGS_H
#define NMT_TRACK_TAGS_H

#include "format/ledger.h"

#include <stdbool.h>
#include <stdint.h>

typedef uint16_t tag_id; /* 0 is none */

/* 0 if there are too many. */
tag_id tags_intern(const char *name, enum ledger_tag_kind kind);

const char *tags_name(tag_id tag);

/* Call before recording a site with this tag. False if the ledger has no room. */
bool tags_record(tag_id tag);

/* For a new ledger. */
void tags_start(void);

#endif
