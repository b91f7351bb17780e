/* The stack table: gives each distinct stack an id and a record in the ledger. Takes no lock. */
#ifndef NMT_TRACK_SITES_H
#define NMT_TRACK_SITES_H

#include "track/tags.h"
#include "unwind/walk.h"

typedef uint32_t site_id; /* 0 is none */

/* Leaves half of the ids to forked children, which go on counting from their parent's last. */
enum { SITES_PER_PROCESS = LEDGER_MAX_SITES / 2 };

/* This process's lowest id: the site with no frames, which takes whatever finds no room. A block
 * whose site is lower was inherited through fork. */
extern INTERNAL site_id sites_first;

/* Starts an empty table in a new ledger. False if there is no room even for that. */
bool sites_start(void);

/* The record of the walked stack, or NULL if it is new and does not fit. `path` is scratch space.
 */
const struct ledger_site *sites_intern(const struct walk *walk, enum ledger_kind kind, tag_id tag,
                                       char path[LEDGER_MAX_TEXT]);

/* For an id that this process gave out. */
struct ledger_site *sites_record(site_id id);

#endif
