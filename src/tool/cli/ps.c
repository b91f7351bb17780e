#include "base/memory.h"
#include "base/printable.h"
#include "base/scale.h"
#include "cli/command.h"
#include "cli/reading.h"
#include "files/replace.h"
#include "targets/ledgers.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { PS_VERSION = 1, NS_PER_MS = 1000000, MS_PER_SECOND = 1000, COMMAND_BYTES = 200 };

/* The keys are those of reports. */
static const struct {
    const char *key, *word;
} state_names[PROFILE_STATE_COUNT] = {
    [PROFILE_RUNNING] = {"running", "running"},
    [PROFILE_EXITED] = {"exited", "exited"},
    [PROFILE_ABORTED] = {"aborted", "aborted"},
    [PROFILE_ENDED] = {"ended", "killed"},
    [PROFILE_REPLACED] = {"replaced", "replaced"},
    [PROFILE_LOST_AT_EXEC] = {"lost_at_exec", "lost at exec"},
};

struct row {
    uint32_t pid, uid;
    enum profile_state state;
    uint64_t started_ms;
    struct profile_amount live;
    char *command, *ledger;
};

struct rows {
    struct row *items;
    size_t count;
};

static struct row make_row(const struct ledgers *ledgers, const struct ledgers_file *file,
                           const struct profile *profile)
{
    const struct profile_process *process = &profile->processes[0];

    return (struct row){
        .pid = file->pid != 0 ? (uint32_t)file->pid : process->pid,
        .uid = file->stat.st_uid,
        .state = process->state,
        .started_ms = process->started_ns / NS_PER_MS,
        .live = profile->total.live,
        .command = memory_format("%s", process->command != NULL ? process->command : ""),
        .ledger = memory_format("%s/%s", ledgers->path, file->base_name),
    };
}

/* Other users' ledgers are not our business, but a damaged one of ours is. */
static void add_row(struct rows *rows, const struct ledgers *ledgers,
                    const struct ledger_name *name)
{
    struct ledgers_file file;
    struct error error;

    if (!ledgers_open_file(ledgers, name, &file, &error))
        return;
    if (file.status != LEDGERS_REPLACED) {
        struct profile *profile = ledgers_load(ledgers, &file, &error);

        if (profile != NULL)
            rows->items[rows->count++] = make_row(ledgers, &file, profile);
        else
            complain("%s", error.message);
        profile_free(profile);
    }
    ledgers_close_file(&file);
}

static void write_text(FILE *out, const struct rows *rows)
{
    fprintf(out, "%7s  %-12s  %-19s  %12s  %s\n", "PID", "STATE", "STARTED", "LIVE", "COMMAND");
    for (const struct row *row = rows->items; row < rows->items + rows->count; row++) {
        time_t seconds = (time_t)(row->started_ms / MS_PER_SECOND);
        char started[sizeof "2024-01-31 23:59:59"] = "";
        struct tm fields;

        if (localtime_r(&seconds, &fields) != NULL)
            strftime(started, sizeof started, "%Y-%m-%d %H:%M:%S", &fields);
        printable_line(out, "%7" PRIu32 "  %-12s  %-19s  %12s  %.*s%s", row->pid,
                       state_names[row->state].word, started,
                       scale_format(row->live.bytes, SCALE_KB).text, COMMAND_BYTES, row->command,
                       strlen(row->command) > COMMAND_BYTES ? "..." : "");
    }
}

static json_t *row_object(const struct row *row)
{
    char *command = printable_utf8(row->command), *ledger = printable_utf8(row->ledger);
    json_t *object = json_pack("{sI sI ss sI sI sI ss ss}", "pid", (json_int_t)row->pid, "uid",
                               (json_int_t)row->uid, "state", state_names[row->state].key,
                               "started_ms", (json_int_t)row->started_ms, "live_bytes",
                               (json_int_t)row->live.bytes, "live_blocks",
                               (json_int_t)row->live.blocks, "command", command, "ledger", ledger);

    if (object == NULL)
        memory_exhausted();
    free(command);
    free(ledger);
    return object;
}

static void write_json(FILE *out, const struct rows *rows)
{
    json_t *processes = json_array();

    for (size_t i = 0; i < rows->count; i++)
        json_array_append_new(processes, row_object(&rows->items[i]));

    json_t *document = json_pack("{si so}", "version", PS_VERSION, "processes", processes);

    json_dumpf(document, out, JSON_INDENT(1) | JSON_ENSURE_ASCII);
    fputc('\n', out);
    json_decref(document);
}

static bool list(const struct ledgers *ledgers, bool as_json, const char *path, struct error *error)
{
    struct replacement output;

    if (!replace_open(&output, path, error))
        return false;

    struct rows rows = {.items = memory_allocate(ledgers->count, sizeof *rows.items)};

    for (size_t i = 0; i < ledgers->count; i++)
        add_row(&rows, ledgers, &ledgers->names[i]);
    (as_json ? write_json : write_text)(output.stream, &rows);
    for (size_t i = 0; i < rows.count; i++) {
        free(rows.items[i].command);
        free(rows.items[i].ledger);
    }
    free(rows.items);
    return replace_commit(&output, error);
}

static int run_ps(const struct arguments *arguments)
{
    const char *format = command_flag(arguments, "format");
    bool as_json = format != NULL && strcasecmp(format, "json") == 0;
    struct ledgers ledgers;
    struct error error;

    if (format != NULL && !as_json && strcasecmp(format, "text") != 0)
        return command_bad_value(arguments, "format", "text or json");

    bool is_listed =
        ledgers_open(&ledgers, ledgers_folder(command_flag(arguments, "ledger-dir")), &error);

    if (is_listed) {
        is_listed = list(&ledgers, as_json, command_flag(arguments, "output"), &error);
        ledgers_close(&ledgers);
    }
    if (!is_listed)
        complain("%s", error.message);
    return is_listed ? EXIT_SUCCESS : COMMAND_FAILED;
}

static const struct flag ps_flags[] = {
    {READING_FORMAT},
    {READING_OUTPUT},
    {"ledger-dir", 0, "DIR", "The ledger folder (NMT_LEDGER_DIR; default /dev/shm)"},
    {0},
};

const struct command ps_command = {
    .name = "ps",
    .summary = "List tracked processes, running or killed",
    .description = "Lists your processes that have a ledger in the ledger folder, oldest first.\n"
                   "Root sees every user's. `nmt detail PID` reads any of them.\n",
    .examples = "  nmt ps\n"
                "  nmt ps --format json | jq '.processes[].pid'\n",
    .flags = ps_flags,
    .run = run_ps,
};
