#include "track/annotations.h"

#include "sys/recycler.h"
#include "track/ledger_writer.h"
#include "track/sampler.h"

#include <string.h>

_Atomic bool annotations_ignore_blocks;
_Thread_local uint32_t annotations_disabled __attribute__((tls_model("initial-exec")));

static _Thread_local volatile uintptr_t signal_stack __attribute__((tls_model("initial-exec")));
static struct remote_layout_annotations shown;
static _Atomic uint8_t bare_counts[REMOTE_LAYOUT_COUNT_SITES];

uintptr_t annotations_address(void)
{
    return (uintptr_t)&shown;
}

static void note_use(void)
{
    atomic_fetch_or(&ledger_writer_header->flags, LEDGER_ANNOTATED);
}

void annotations_begin_ignoring(void)
{
    note_use();
    atomic_store(&annotations_ignore_blocks, true);
}

void annotations_ignore(const void *address)
{
    /* Most blocks have no record under sampling, and the search for one would be long. */
    const void *block = sampler.mean == 0 ? shadow_block_around(address) : NULL;

    if (block != NULL)
        shadow_set_ignored(block, true);
}

void annotations_note_bare_count(const void *block, size_t size)
{
    shadow_cell *cell = shadow_cell_of(block);
    uint32_t value = cell == NULL ? 0 : load_relaxed(cell);
    _Atomic uint8_t *sizes = &bare_counts[(value >> SHADOW_SITE_SHIFT) % LENGTH(bare_counts)];
    uint8_t bit = remote_layout_count_bit(size);

    if (!(value & SHADOW_START) || (load_relaxed(sizes) & bit) == bit)
        return;
    atomic_fetch_or(sizes, bit);
    store_release(&shown.bare_counts, (uintptr_t)bare_counts);
    note_use();
}

static struct remote_layout_root *root_at(uint64_t address)
{
    return (struct remote_layout_root *)address;
}

/* Whoever changes `start` from 0 has the entry. */
static struct remote_layout_root *take_root(uintptr_t start)
{
    struct remote_layout_root *root = root_at(load_acquire(&shown.newest_root));

    for (; root != NULL; root = root_at(root->older)) {
        uint64_t none = 0;

        if (load_relaxed(&root->start) == 0 &&
            atomic_compare_exchange_strong(&root->start, &none, start))
            return root;
    }
    if ((root = pages_take(&recycler_pool, sizeof *root)) == NULL)
        return NULL;
    root->start = start;
    while (!atomic_compare_exchange_weak(&shown.newest_root, &root->older, (uintptr_t)root))
        continue;
    return root;
}

void annotations_add_root(uintptr_t start, size_t size)
{
    struct remote_layout_root *root = start == 0 || size == 0 ? NULL : take_root(start);

    note_use();
    if (root != NULL)
        store_release(&root->size, size);
}

void annotations_remove_root(uintptr_t start, size_t size)
{
    for (struct remote_layout_root *root = root_at(load_acquire(&shown.newest_root));
         root != NULL && size != 0; root = root_at(root->older)) {
        uint64_t expected = size;

        if (load_acquire(&root->start) == start &&
            atomic_compare_exchange_strong(&root->size, &expected, 0)) {
            store_release(&root->start, 0);
            return;
        }
    }
}

void annotations_set_suppressions(const char *text)
{
    if (text == NULL)
        return;
    store_relaxed(&shown.suppressions, (uintptr_t)text);
    store_release(&shown.suppressions_size, strlen(text));
    note_use();
}

void annotations_set_signal_stack(const void *start)
{
    signal_stack = -(uintptr_t)start;
    store_relaxed(&shown.signal_stack_offset,
                  (uintptr_t)&signal_stack - (uintptr_t)__builtin_thread_pointer());
    note_use();
}
