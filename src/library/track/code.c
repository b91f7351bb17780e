#include "track/code.h"

#include "sys/lock.h"
#include "sys/recycler.h"
#include "sys/treap.h"
#include "track/ledger_writer.h"

#include <string.h>

struct code {
    struct treap_node node;
    char name[];
};

_Atomic uint64_t code_generation;

static struct lock lock;
static struct treap_node *root;

static size_t size_for(size_t length)
{
    return sizeof(struct code) + length + 1;
}

static void record(const struct code *code)
{
    struct ledger_code *record = ledger_writer_append(sizeof *record + strlen(code->name) + 1);

    if (record == NULL) {
        ledger_writer_count(LEDGER_DROPPED_NAMES, 1);
        return;
    }
    record->start = code->node.start;
    record->end = code->node.end;
    stpcpy(record->name, code->name);
    ledger_writer_publish(&record->record, LEDGER_CODE);
}

static bool is_same(const struct code *old, const struct code *code)
{
    return old != NULL && old->node.start == code->node.start && old->node.end == code->node.end &&
           strcmp(old->name, code->name) == 0;
}

/* Code that is partly overwritten is gone. */
static bool remove_within(struct range range)
{
    bool removed = false;

    for (struct treap_node *old; (old = treap_from(root, range.start)) && old->start < range.end;) {
        treap_remove(&root, old);
        recycler_give(old, size_for(strlen(((struct code *)old)->name)));
        removed = true;
    }
    return removed;
}

bool code_name(struct range range, const char *name)
{
    size_t length = strnlen(name, LEDGER_MAX_TEXT - 1);
    struct code *code = recycler_take(size_for(length));
    bool replaced = false;

    if (code == NULL) {
        ledger_writer_count(LEDGER_DROPPED_NAMES, 1);
        return false;
    }
    code->node = (struct treap_node){.start = range.start, .end = range.end};
    memcpy(code->name, name, length);
    lock_take(&lock);
    if (is_same((struct code *)treap_from(root, range.start), code)) {
        recycler_give(code, size_for(length));
    } else {
        replaced = remove_within(range);
        treap_insert(&root, &code->node);
        record(code);
        code_generation += replaced;
    }
    lock_give(&lock);
    return replaced;
}

void code_start(void)
{
    if (load_relaxed(&lock.state) != 0) {
        ledger_writer_count(LEDGER_DROPPED_NAMES, 1);
        root = NULL;
    }
    lock = (struct lock){0};
    for (struct treap_node *node = treap_from(root, 0); node; node = treap_from(root, node->end))
        record((struct code *)node);
}
