/* The stack table: gives each distinct stack an id and a record in the ledger. Takes no lock. */
#ifndef NMT_TRACK_SITES_H
#define NMT_TRACK_SITES_H

#include "track/calls.h"
#include "track/tags.h"

typedef uint32_t site_id; /* 0 is none */

/* Leaves half of the ids to forked children, which go on counting from their parent's last. */
enum { SITES_PER_PROCESS = LEDGER_MAX_SITES / 2 };

enum { SITES_BUSY_BLOCKS = 128 };

/* This process's lowest id: the site with no frames, which takes whatever finds no room. A block
 * whose site is lower was inherited through fork. */
extern INTERNAL site_id sites_first;

/* Starts an empty table in a new ledger. False if there is no room even for that. */
bool sites_start(void);

/* The record of the untagged heap site with that id or the next, if it has this route. Else NULL.
 * A program that repeats itself meets its sites again in the order of their ids. */
struct ledger_site *sites_find_near(const struct route *route, site_id id);

/* The route's untagged heap record, or NULL if it is new. */
struct ledger_site *sites_find(const struct route *route);

/* The route's untagged record, or NULL if it is new and does not fit. `limit` is what limits_for
 * gave. */
struct ledger_site *sites_intern(const struct route *route, enum ledger_kind kind, uint8_t limit);

/* The native stack of an untagged heap site, with another kind, a tag or a runtime's chain. */
struct site_variant {
    site_id plain;
    uint32_t chain;
    enum ledger_kind kind;
    tag_id tag;
};

/* 0 if it is new. */
site_id sites_find_variant(struct site_variant variant);

/* sites_first if it does not fit. `route` is scratch space. */
site_id sites_add_variant(struct site_variant variant, uint8_t limit, struct route *route);

/* From then on, the site is worth a counter in each thread. */
static inline bool sites_is_busy(const struct ledger_site *site)
{
    return pair_load(&site->allocated).blocks >= SITES_BUSY_BLOCKS;
}

/* Counts a meeting of a stack that was not guessed. True once it is worth steps. Threads may lose
 * each other's counts. Not for sites_first. */
bool sites_meet(site_id id);

/* Both are for an id that this process gave out. */
struct ledger_site *sites_record(site_id id);
uint8_t sites_limit(site_id id);

#endif
