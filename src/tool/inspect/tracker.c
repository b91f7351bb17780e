#include "inspect/tracker.h"

/* Chunks grow to 64 MiB, so this is terabytes of tables: a longer chain is a loop. */
enum { MAX_CHUNKS = 1 << 16 };

/* Adds the ledger's mappings, and reads its header from the first. */
static bool find_ledger(struct tracker *tracker, const struct remote *remote,
                        const struct maps *maps, const struct profile_process *process,
                        struct ledger_header *header)
{
    bool found = false;

    for (size_t i = 0; i < maps->count; i++) {
        const struct maps_entry *entry = &maps->entries[i];
        struct ledger_name name;

        if (!entry->shared || !entry->writable || !maps_is_ledger(entry, &name))
            continue;
        spans_add(&tracker->spans, entry->start, entry->end);
        if (!found && entry->offset == 0 && name.pid == process->pid &&
            name.exec_number == process->exec_number && name.run == process->run)
            found = remote_read(remote, entry->start, header, sizeof *header) &&
                    header->magic == LEDGER_MAGIC;
    }
    return found;
}

static bool add_pool(struct tracker *tracker, const struct remote *remote, uint64_t newest)
{
    struct remote_layout_chunk chunk = {0};

    if (newest != 0 && !remote_read(remote, newest, &chunk.previous, sizeof chunk.previous))
        return false;
    for (int count = 0; chunk.previous != 0; count++) {
        uint64_t start = chunk.previous;

        if (count == MAX_CHUNKS || !remote_read(remote, start, &chunk, sizeof chunk))
            return false;
        spans_add(&tracker->spans, start, start + chunk.size);
    }
    return true;
}

static bool damaged(const struct remote *remote, struct error *error)
{
    return remote_check(remote, error) &&
           fail(error,
                "the tracker's tables in process %d are damaged; it may have written over them",
                remote->pid);
}

bool tracker_read(struct tracker *tracker, const struct remote *remote, const struct maps *maps,
                  const struct profile_process *process, struct error *error)
{
    struct remote_layout *layout = &tracker->layout;
    struct ledger_header header;

    *tracker = (struct tracker){0};
    if (!find_ledger(tracker, remote, maps, process, &header))
        return remote_check(remote, error) &&
               fail(error, "process %d no longer maps its ledger; it may have called exec",
                    remote->pid);
    if (header.remote_layout != 0 &&
        !remote_read(remote, header.remote_layout, layout, sizeof *layout))
        return damaged(remote, error);
    if (layout->version != REMOTE_LAYOUT_VERSION)
        return fail(error,
                    "process %d runs another version of libnmt.so; use the nmt that came with it",
                    remote->pid);
    if (layout->shadow_planes != 1 && layout->shadow_planes != 4)
        return damaged(remote, error);
    for (size_t i = 0; i < REMOTE_LAYOUT_POOLS; i++) {
        if (!add_pool(tracker, remote, layout->newest_chunks[i]))
            return damaged(remote, error);
    }
    spans_add(&tracker->spans, arch_page_down(layout->library_start),
              arch_page_up(layout->library_end));
    spans_tidy(&tracker->spans);
    tracker->first_site = header.first_site;
    tracker->flags = header.flags;
    return true;
}

void tracker_free(struct tracker *tracker)
{
    spans_free(&tracker->spans);
}
