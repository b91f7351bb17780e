#include "track/sites.h"

#include "sys/pages.h"
#include "sys/table.h"
#include "track/code.h"
#include "track/ledger_writer.h"
#include "track/limits.h"
#include "track/modules.h"
#include "unwind/rules.h"

#include <string.h>

enum { RECORDS_PER_PAGE = 2048 };

site_id sites_first;

static _Atomic site_id last_id;

static struct {
    struct table by_hash;
    struct ledger_site *catch_all;
    struct ledger_site **_Atomic pages[SITES_PER_PROCESS / RECORDS_PER_PAGE];
} sites;

struct ledger_site *sites_record(site_id id)
{
    size_t index = id - sites_first;

    if (index == 0)
        return sites.catch_all;
    return load_acquire(&sites.pages[index / RECORDS_PER_PAGE])[index % RECORDS_PER_PAGE];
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

/* Takes the next id, and returns where its record is to be noted; NULL if there is no room. */
static struct ledger_site **take_id(site_id *id)
{
    for (site_id last = load_relaxed(&last_id);;) {
        size_t index = last + 1 - sites_first;

        if (index >= SITES_PER_PROCESS || last + 1 >= LEDGER_MAX_SITES)
            return NULL;

        struct ledger_site **_Atomic *place = &sites.pages[index / RECORDS_PER_PAGE];
        struct ledger_site **page = load_acquire(place);

        if (page == NULL) {
            struct ledger_site **fresh =
                pages_take(&pages_tables, RECORDS_PER_PAGE * sizeof(struct ledger_site *));

            if (fresh == NULL)
                return NULL;
            atomic_compare_exchange_strong(place, &page, fresh);
        } else if (atomic_compare_exchange_weak(&last_id, &last, last + 1)) {
            *id = last + 1;
            return &page[index % RECORDS_PER_PAGE];
        }
    }
}

static uint64_t hash_of(const struct walk *walk)
{
    uint64_t hash = walk->has_generated ? hash_mix(code_generation, walk->end) : walk->end;

    /* A rotation and a small multiple for each word keep the chain of dependent steps short. */
    for (size_t i = 0; i < walk->word_count; i++)
        hash = (hash << 23 | hash >> 41) * 5 + walk->words[i];
    for (size_t i = 0; i < walk->object_count; i++)
        hash = hash_mix(hash, walk->objects[i]);
    return hash;
}

static bool is_same(const struct ledger_site *site, const struct walk *walk)
{
    return site->word_count == walk->word_count && site->module_count == walk->object_count &&
           site->end == walk->end && site->prediction == walk->kind &&
           memcmp(site->words, walk->words, walk->word_count * sizeof *walk->words) == 0 &&
           memcmp(site->words + site->word_count, walk->objects,
                  walk->object_count * sizeof *walk->objects) == 0;
}

static void publish_sizes(void)
{
    ledger_writer_gauge(LEDGER_STACK_TABLE_SLOTS, table_slots(&sites.by_hash));
    ledger_writer_gauge(LEDGER_RULE_TABLE_SLOTS, table_slots(&rules_table));
    ledger_writer_gauge(LEDGER_TABLE_BYTES, load_relaxed(&pages_tables.mapped));
    store_relaxed(&ledger_writer_header->events[LEDGER_RULES_COMPILED],
                  load_relaxed(&rules_compiled));
}

/* The category is the tag, else the first module that is not the runtime's, else the first. */
static uint8_t limit_of(const struct walk *walk, tag_id tag)
{
    if (tag != 0)
        return limits_for(tags_name(tag), false);
    for (size_t i = 0; i < walk->object_count; i++) {
        if (!objects[walk->objects[i]]->is_runtime)
            return limits_for(modules_name(walk->objects[i]), true);
    }
    return walk->object_count == 0 ? 0 : limits_for(modules_name(walk->objects[0]), true);
}

static const struct ledger_site *add(const struct walk *walk, enum ledger_kind kind, tag_id tag,
                                     uint64_t key, char *path)
{
    size_t words = walk->word_count * sizeof *walk->words;
    size_t modules = walk->object_count * sizeof *walk->objects;

    if (load_relaxed(&last_id) + 1 - sites_first >= SITES_PER_PROCESS ||
        !modules_record(walk, path) || !tags_record(tag))
        return NULL;

    struct ledger_site *site =
        ledger_writer_append(offsetof(struct ledger_site, words) + words + modules);
    struct ledger_site **place = site == NULL ? NULL : take_id(&site->id);

    if (place == NULL)
        return NULL;
    *place = site;
    site->word_count = walk->word_count;
    site->module_count = walk->object_count;
    site->kind = (uint8_t)kind;
    site->tag = tag;
    site->limit = limits_are_set ? limit_of(walk, tag) : 0;
    site->end = (uint8_t)walk->end;
    site->prediction = (uint8_t)walk->kind;
    memcpy(mempcpy(site->words, walk->words, words), walk->objects, modules);
    ledger_writer_publish(&site->record, LEDGER_SITE);
    table_put(&sites.by_hash, key, (uintptr_t)site);
    publish_sizes();
    return site;
}

const struct ledger_site *sites_intern(const struct walk *walk, enum ledger_kind kind, tag_id tag,
                                       char path[LEDGER_MAX_TEXT])
{
    /* A frame whose module has no number would read as generated code. */
    if (walk->end == LEDGER_END_NO_ROOM)
        return NULL;
    /* Another stack with the same hash moves this one on to the next key. */
    for (uint64_t key = hash_mix(hash_of(walk), (uint64_t)kind << 16 | tag) | 1;; key += 2) {
        const struct ledger_site *site = (const struct ledger_site *)table_get(&sites.by_hash, key);

        if (site == NULL)
            return add(walk, kind, tag, key, path);
        if (site->kind == kind && site->tag == tag && is_same(site, walk))
            return site;
    }
}
