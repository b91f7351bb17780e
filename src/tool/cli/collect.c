#include "base/memory.h"
#include "base/signals.h"
#include "cli/command.h"
#include "collect/sweep.h"
#include "targets/prune.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The output folder is the ledger's word, which is taken only from a ledger of our own. */
static struct profile *load_own(const struct ledgers *ledgers, const struct ledgers_file *file,
                                struct error *error)
{
    if (file->stat.st_uid != geteuid()) {
        error_set(error,
                  "%s/%s belongs to user %u, who alone may collect it; `nmt detail` reads it",
                  ledgers->path, file->base_name, file->stat.st_uid);
        return NULL;
    }

    struct profile *profile = ledgers_load(ledgers, file, error);

    if (profile != NULL && profile->processes[0].output == NULL) {
        error_set(error, "%s/%s names no output folder; `nmt detail` reads it", ledgers->path,
                  file->base_name);
        profile_free(profile);
        return NULL;
    }
    return profile;
}

/* An exiting process has a collector of its own. */
static void add_finished_relatives(struct sweep *sweep, const struct ledger_name *own)
{
    struct ledgers_file file;

    for (size_t cursor = 0; sweep_next(sweep, &cursor, &file);) {
        bool is_own =
            process_name_is_same(file.name, *own) && file.name.exec_number == own->exec_number;

        if (file.status >= LEDGERS_EXITED && !is_own)
            sweep_add(sweep, &file, 0);
        else
            ledgers_close_file(&file);
    }
}

static int collect(struct sweep *sweep, const struct ledger_name *name)
{
    struct profile *profile = NULL;
    struct ledgers_file file;
    struct error error;

    if (ledgers_open_file(&sweep->ledgers, name, &file, &error))
        profile = load_own(&sweep->ledgers, &file, &error);
    if (profile == NULL) {
        complain("no report was written: %s", error.message);
        ledgers_close_file(&file);
        return COMMAND_FAILED;
    }

    char *output = memory_format("%s", profile->processes[0].output);

    sweep->store.path = output;
    /* Before our own ledger is removed, which shows that earlier images were replaced. */
    add_finished_relatives(sweep, name);
    sweep_add_loaded(sweep, &file, profile);
    sweep_flush(sweep);
    free(output);
    return sweep->unwritten == 0 ? EXIT_SUCCESS : COMMAND_FAILED;
}

static int run_collect(const struct arguments *arguments)
{
    const char *path = arguments->operands[0];
    const char *base_name = basename(path);
    struct ledger_name name;
    struct error error;
    int status = COMMAND_FAILED;

    signals_prepare();
    if (!file_names_parse_ledger(base_name, &name)) {
        complain("%s is not named as a ledger is; `nmt detail` reads any copy", path);
        return COMMAND_FAILED;
    }

    char *folder = base_name == path ? memory_format(".")
                                     : memory_format("%.*s", (int)(base_name - path - 1), path);
    struct sweep sweep = {.store.folder = -1, .run = name.run};

    if (ledgers_open(&sweep.ledgers, *folder != '\0' ? folder : "/", &error)) {
        status = collect(&sweep, &name);
        prune_ledgers(&sweep.ledgers);
        sweep_close(&sweep);
    } else {
        complain("no report was written: %s", error.message);
    }
    free(folder);
    return status;
}

const struct command collect_command = {
    .name = "collect",
    .operands = "LEDGER",
    .summary = "Write the reports of a process that has ended",
    .description =
        "libnmt.so calls this when its process exits, unless `nmt run` started it. It writes\n"
        "the snapshot and the text report to the output folder of that process, and removes the\n"
        "ledger. It does the same for other finished ledgers of the same run.\n",
    .examples = "  nmt collect /dev/shm/nmt-4242-*.ledger   # try again after a full disk\n",
    .min_operands = 1,
    .max_operands = 1,
    .hidden = true,
    .run = run_collect,
};
