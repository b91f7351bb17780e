#include "collect/followed.h"

#include "proc/liveness.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

bool followed_is_open(const struct followed_ledger *ledger)
{
    return ledger->file.descriptor >= 0;
}

static bool is_wanted(const struct followed *followed, const struct ledgers_file *file)
{
    struct ledger_header header;

    if (followed->root.pid == 0)
        return true;
    if (process_name_is_same(file->name, followed->root))
        return true;
    if (pread(file->descriptor, &header, sizeof header, 0) != sizeof header)
        return false;
    for (const struct followed_ledger *known = followed->table; known != NULL;
         known = known->hh.next) {
        const struct ledger_name *name = &known->file.name;

        if (known->is_wanted &&
            (process_name_is_same(*name, file->name) ||
             (name->pid == header.parent_pid && name->pid_namespace == file->name.pid_namespace &&
              name->start_ticks <= file->name.start_ticks)))
            return true;
    }
    return false;
}

static void note_name(struct followed *followed, const struct ledger_name *name)
{
    struct followed_ledger *ledger;
    struct ledgers_file file;
    struct error ignored;

    HASH_FIND(hh, followed->table, name, sizeof *name, ledger);
    if (ledger == NULL) {
        if (!ledgers_open_file(followed->ledgers, name, &file, &ignored))
            return;
        ledger = memory_allocate(1, sizeof *ledger);
        ledger->file = file;
        ledger->is_wanted = is_wanted(followed, &file);
        if (!ledger->is_wanted)
            ledgers_close_file(&ledger->file);
        HASH_ADD(hh, followed->table, file.name, sizeof *name, ledger);
    }
    ledger->is_listed = true;
}

/* The whole status can cost a search of /proc, so the lock alone vouches for a running process. */
static void renew(const struct followed *followed, struct ledgers_file *file)
{
    if (file->status != LEDGERS_RUNNING || file->pid == 0 || kill(file->pid, 0) != 0 ||
        !liveness_is_held(file->descriptor))
        ledgers_renew(followed->ledgers, file);
}

static void forget(struct followed *followed, struct followed_ledger *ledger)
{
    HASH_DEL(followed->table, ledger); // NOLINT(clang-analyzer-unix.Malloc): uthash's idiom
    ledgers_close_file(&ledger->file);
    free(ledger);
}

void followed_update(struct followed *followed)
{
    struct followed_ledger *ledger, *next;

    /* Parents come before their children. */
    ledgers_scan(followed->ledgers);
    for (size_t i = 0; i < followed->ledgers->count; i++) {
        if (followed->ledgers->names[i].run == followed->root.run)
            note_name(followed, &followed->ledgers->names[i]);
    }
    HASH_ITER(hh, followed->table, ledger, next)
    {
        bool is_listed = ledger->is_listed;

        ledger->is_listed = false;
        if (followed_is_open(ledger))
            renew(followed, &ledger->file);
        else if (!is_listed)
            forget(followed, ledger);
    }
}

void followed_close(struct followed *followed)
{
    struct followed_ledger *ledger, *next;

    HASH_ITER(hh, followed->table, ledger, next)
    {
        forget(followed, ledger);
    }
}
