#include "track/tags.h"

#include "sys/hash.h"
#include "track/ledger_writer.h"

#include <string.h>

static struct {
    char name[LEDGER_MAX_TAG_NAME];
    enum ledger_tag_kind kind;
} tags[LEDGER_MAX_TAGS];

static _Atomic tag_id by_hash[2 * LEDGER_MAX_TAGS];
static _Atomic tag_id last_tag;
static _Atomic bool recorded[LEDGER_MAX_TAGS];

static tag_id add(const char *name, size_t length, enum ledger_tag_kind kind)
{
    tag_id last = load_relaxed(&last_tag);

    do {
        if (last + 1 >= LEDGER_MAX_TAGS)
            return 0;
    } while (!atomic_compare_exchange_weak(&last_tag, &last, (tag_id)(last + 1)));
    memcpy(tags[last + 1].name, name, length);
    tags[last + 1].kind = kind;
    return (tag_id)(last + 1);
}

tag_id tags_intern(const char *name, enum ledger_tag_kind kind)
{
    size_t length = strnlen(name, LEDGER_MAX_TAG_NAME - 1);
    tag_id fresh = 0;

    for (size_t i = hash_bytes(kind, name, length) >> 32;; i++) {
        _Atomic tag_id *slot = &by_hash[i % LENGTH(by_hash)];
        tag_id tag = load_acquire(slot);

        if (tag == 0) {
            if (fresh == 0 && (fresh = add(name, length, kind)) == 0)
                return 0;
            if (atomic_compare_exchange_strong(slot, &tag, fresh))
                return fresh;
        }
        if (tags[tag].kind == kind && memcmp(tags[tag].name, name, length) == 0 &&
            tags[tag].name[length] == '\0')
            return tag;
    }
}

const char *tags_name(tag_id tag)
{
    return tags[tag].name;
}

bool tags_record(tag_id tag)
{
    if (tag == 0 || load_acquire(&recorded[tag]))
        return true;

    struct ledger_tag *record = ledger_writer_append(sizeof *record + strlen(tags[tag].name) + 1);

    if (record == NULL)
        return false;
    record->id = tag;
    record->kind = tags[tag].kind;
    stpcpy(record->name, tags[tag].name);
    ledger_writer_publish(&record->record, LEDGER_TAG);
    store_release(&recorded[tag], true);
    return true;
}

void tags_start(void)
{
    for (size_t tag = 1; tag <= last_tag; tag++)
        store_relaxed(&recorded[tag], false);
}
