/* The input is this process's perf map. Addresses at the edges of its lines are then named, and
 * compared with what a plain search of the lines gives. */
#include "targets/perf_map.h"
#include "base/array.h"
#include "fuzz.h"
#include "proc/procfs.h"

enum { LINES_ASKED = 8, EDGES = 4, MAX_NAMES = 3 };

struct lines {
    struct generated_entry *items;
    size_t count, capacity;
    struct arena arena;
};

static bool note_line(void *context, const struct generated_entry *entry)
{
    struct lines *lines = context;
    struct generated_entry copy = *entry;

    files_require(entry->start < entry->end && strchr(entry->name, '\n') == NULL);
    files_require(entry->name[0] != '\0' && strlen(entry->name) < LEDGER_MAX_TEXT);
    copy.name = arena_string(&lines->arena, entry->name);
    ARRAY_PUSH(lines, copy);
    return true;
}

/* The names of the lines that hold the address, latest first; NULL for none or too many. */
static char *expected_name(const struct lines *lines, uint64_t address)
{
    const char *names[MAX_NAMES + 1] = {"", "", ""};
    size_t count = 0;

    for (size_t i = lines->count; i-- > 0 && count <= MAX_NAMES;) {
        const struct generated_entry *line = &lines->items[i];
        bool is_new = line->start <= address && address < line->end;

        for (size_t j = 0; j < count; j++)
            is_new = is_new && strcmp(names[j], line->name) != 0;
        if (is_new)
            names[count++] = line->name;
    }
    if (count == 0 || count > MAX_NAMES)
        return NULL;
    return memory_format("%s%s%s%s%s", names[0], count > 1 ? " or " : "", names[1],
                         count > 2 ? " or " : "", names[2]);
}

static uint64_t edge(const struct lines *lines, size_t index)
{
    const struct generated_entry *line = &lines->items[index / EDGES];

    return (uint64_t[EDGES]){line->start - 1, line->start, line->end - 1, line->end}[index % EDGES];
}

static void check_names(const struct lines *lines, const struct profile_process *process)
{
    struct generated generated = {.read_map = perf_map_read};
    const struct generated_place *places[LINES_ASKED * EDGES];
    size_t count = EDGES * (lines->count < LINES_ASKED ? lines->count : LINES_ASKED);
    struct profile *profile = profile_create();

    for (size_t i = 0; i < count; i++)
        places[i] = generated_ask(&generated, edge(lines, i) + i % 2, i % 2 == 0);
    files_require(generated_read_perf_map(&generated, process));
    for (size_t i = 0; i < count; i++) {
        uint32_t index = generated_add_location(profile, places[i], i, true);
        const struct profile_location *location = &profile->locations[index];
        char *name = expected_name(lines, edge(lines, i));

        files_require(location->frame_count == (name != NULL));
        files_require(name == NULL || strcmp(location->frames[0].function, name) == 0);
        free(name);
    }
    profile_free(profile);
    generated_free(&generated);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct profile_process process = {
        .pid = (uint32_t)getpid(), .pid_namespace = procfs_own_namespace(), .uid = geteuid()};
    char *path = memory_format("/tmp/perf-%d.map", getpid());
    struct lines lines = {0};
    size_t line_ends = 0;

    unlink(path);
    files_require(link(fuzz_file(data, size), path) == 0);
    files_require(perf_map_read(&process, note_line, &lines));
    for (size_t i = 0; i < size; i++)
        line_ends += data[i] == '\n';
    files_require(lines.count <= line_ends);
    check_names(&lines, &process);
    unlink(path);
    free(path);
    free(lines.items);
    arena_free(&lines.arena);
    return 0;
}
