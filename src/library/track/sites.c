#include "track/sites.h"

#include "format/route.h"
#include "sys/paged.h"
#include "sys/recycler.h"
#include "sys/table.h"
#include "track/ledger_writer.h"
#include "unwind/rules.h"

#include <string.h>

/* A site's word in the index: its record's address, how often it was met, and its limit. */
enum { MEETINGS_SHIFT = 8, RECORD_SHIFT = 16 };

site_id sites_first;

static _Atomic site_id last_id;

static struct {
    struct table by_hash; /* all but the variants */
    struct table variants;
    struct ledger_site *catch_all;
    struct paged by_index;
} sites;

/* NULL while it is being made. */
static struct ledger_site *record_at(size_t index)
{
    return (struct ledger_site *)(load_acquire(paged_at(&sites.by_index, index)) >> RECORD_SHIFT);
}

struct ledger_site *sites_record(site_id id)
{
    return id == sites_first ? sites.catch_all : record_at(id - sites_first);
}

uint8_t sites_limit(site_id id)
{
    return id == sites_first ? 0
                             : (uint8_t)load_relaxed(paged_at(&sites.by_index, id - sites_first));
}

bool sites_meet(site_id id)
{
    paged_word *place = paged_at(&sites.by_index, id - sites_first);
    uintptr_t word = load_acquire(place);

    if ((uint8_t)(word >> MEETINGS_SHIFT) == SITES_BUSY_BLOCKS)
        return true;
    store_release(place, word + (1 << MEETINGS_SHIFT));
    return false;
}

bool sites_start(void)
{
    memset(&sites, 0, sizeof sites);
    if (last_id + 1 >= LEDGER_MAX_SITES ||
        (sites.catch_all = ledger_writer_append(sizeof *sites.catch_all)) == NULL)
        return false;
    sites_first = ledger_writer_header->first_site = sites.catch_all->id = ++last_id;
    sites.catch_all->end = LEDGER_END_NO_ROOM;
    ledger_writer_publish(&sites.catch_all->record, LEDGER_SITE);
    return true;
}

/* Where the record with that id is to be noted; NULL if there is no room. */
static paged_word *place_of(site_id id)
{
    return id - sites_first >= SITES_PER_PROCESS || id >= LEDGER_MAX_SITES
               ? NULL
               : paged_make(&sites.by_index, id - sites_first);
}

/* Takes the next id, and returns its place. */
static paged_word *take_id(site_id *id)
{
    for (site_id last = load_relaxed(&last_id);;) {
        paged_word *place = place_of(last + 1);

        *id = last + 1;
        if (place == NULL || atomic_compare_exchange_weak(&last_id, &last, last + 1))
            return place;
    }
}

static inline bool is_same(const struct ledger_site *site, const struct route *route,
                           enum ledger_kind kind)
{
    size_t room = route_word_count(load_relaxed(&site->record.size));

    if (room - route->word_count > 1)
        return false;
    for (size_t i = 0; i < route->word_count; i++) {
        if (site->route[i] != route->words[i])
            return false;
    }
    return (room == route->word_count || site->route[room - 1] == 0) && site->end == route->end &&
           site->kind == kind && site->tag == 0;
}

struct ledger_site *sites_find_near(const struct route *route, site_id id)
{
    size_t index = id - sites_first;

    if (route->generation != 0 || id < sites_first || id + 2 > load_acquire(&last_id))
        return NULL;
    __builtin_prefetch(sites_record(id + 2));
    for (size_t i = 0; i < 2; i++) {
        struct ledger_site *site = record_at(index + 1 - i);

        if (site != NULL && is_same(site, route, LEDGER_KIND_HEAP))
            return site;
    }
    return NULL;
}

/* Sets the key under which the site is, or belongs. */
static inline struct ledger_site *find(const struct route *route, enum ledger_kind kind,
                                       uint64_t *key)
{
    uint64_t hash = hash_spread(route->generation) ^ ((uint64_t)route->end << 8 | kind);

    for (size_t i = 0; i < route->word_count; i++)
        hash = hash_mix(hash, route->words[i] ^ route->words[i] >> 32);
    /* Another stack with the same hash moves this one on to the next key. */
    for (*key = hash | 1;; *key += 2) {
        struct ledger_site *site = (struct ledger_site *)table_get(&sites.by_hash, *key);

        if (site == NULL || is_same(site, route, kind))
            return site;
    }
}

struct ledger_site *sites_find(const struct route *route)
{
    uint64_t key;

    return find(route, LEDGER_KIND_HEAP, &key);
}

static void publish_sizes(void)
{
    ledger_writer_gauge(LEDGER_STACK_TABLE_SLOTS,
                        table_slots(&sites.by_hash) + table_slots(&sites.variants));
    ledger_writer_gauge(LEDGER_RULE_TABLE_SLOTS, table_slots(&rules_table));
    ledger_writer_gauge(LEDGER_TABLE_BYTES,
                        load_relaxed(&pages_tables.mapped) + load_relaxed(&recycler_pool.mapped));
    store_relaxed(&ledger_writer_header->events[LEDGER_RULES_COMPILED],
                  load_relaxed(&rules_compiled));
}

static struct ledger_site *add(const struct route *route, enum ledger_kind kind, tag_id tag,
                               uint8_t limit)
{
    size_t size = route->word_count * sizeof *route->words;

    /* The place first: while there is none, each allocation comes here, and must use up nothing. */
    if (place_of(load_relaxed(&last_id) + 1) == NULL || !tags_record(tag))
        return NULL;

    struct ledger_site *site = ledger_writer_append(sizeof *site + size);
    paged_word *place = site == NULL ? NULL : take_id(&site->id);

    if (place == NULL)
        return NULL;
    site->tag = tag;
    site->kind = (uint8_t)kind;
    site->end = (uint8_t)route->end;
    memcpy(site->route, route->words, size);
    ledger_writer_publish(&site->record, LEDGER_SITE);
    store_release(place, (uintptr_t)site << RECORD_SHIFT | limit);
    return site;
}

struct ledger_site *sites_intern(const struct route *route, enum ledger_kind kind, uint8_t limit)
{
    uint64_t key;
    struct ledger_site *site = find(route, kind, &key);

    if (site == NULL && (site = add(route, kind, 0, limit)) != NULL) {
        table_put(&sites.by_hash, key, (uintptr_t)site);
        publish_sizes();
    }
    return site;
}

static uint64_t key_of_variant(struct site_variant variant)
{
    return (((uint64_t)variant.chain * LEDGER_MAX_SITES + variant.plain) * LEDGER_MAX_TAGS +
            variant.tag) *
               LEDGER_KIND_COUNT +
           variant.kind;
}

site_id sites_find_variant(struct site_variant variant)
{
    return (site_id)table_get(&sites.variants, key_of_variant(variant));
}

site_id sites_add_variant(struct site_variant variant, uint8_t limit, struct route *route)
{
    const struct ledger_site *record = sites_record(variant.plain);
    size_t count = route_word_count(load_relaxed(&record->record.size));

    route->end = record->end | (variant.chain != 0 ? LEDGER_END_HAS_CHAIN : 0);
    route->words[0] = variant.chain;
    route->word_count = variant.chain != 0;
    for (size_t i = 0; i < count && record->route[i] != 0; i++)
        route->words[route->word_count++] = record->route[i];
    if ((record = add(route, variant.kind, variant.tag, limit)) == NULL)
        return sites_first;
    table_put(&sites.variants, key_of_variant(variant), record->id);
    publish_sizes();
    return record->id;
}
