#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/memory.h"
#include "cli/reading.h"
#include "format/quantity.h"
#include "proc/procfs.h"
#include "targets/process.h"
#include "top/terminal.h"
#include "top/top_screen.h"

static const uint64_t NS_PER_SECOND = 1000000000;
static const uint64_t SHORTEST_NS = NS_PER_SECOND / 10, LONGEST_NS = 3600 * NS_PER_SECOND;

struct top {
    struct top_screen screen;
    struct focus focus;
    const char *ledger_dir;
    uint64_t every_ns;

    uint64_t start_ticks; /* of the process, since its id can be reused */
    uint64_t started_ns;  /* of the image that the model shows */
    bool has_ended;
};

static const struct flag flags[] = {
    {"every", 0, "TIME", "How often to read the process, from 100ms to 1h (1s)"},
    {READING_GROUP},
    {READING_FILTER},
    {READING_SUPPRESSIONS},
    {READING_CATEGORIES},
    {READING_HIDE},
    {READING_SHOW_HIDDEN},
    {READING_LEDGER_DIR},
    {0},
};

static uint64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static void set_status(struct top *top, char *status)
{
    free(top->screen.status);
    top->screen.status = status;
}

/* From a profile without the sites, since a view of those would name their frames again. */
static struct notes notes_of(const struct profile *profile)
{
    struct profile *outline = profile_create();

    profile_add_process(outline, &profile->processes[0]);
    outline->total = profile->total;

    struct view *view = report_view(outline, &(struct report_options){.kind = REPORT_SUMMARY});
    struct notes notes = notes_collect(view);

    view_free(view);
    profile_free(outline);
    return notes;
}

static void describe(struct top *top, const struct profile *profile)
{
    const struct profile_process *process = &profile->processes[0];
    struct top_screen *screen = &top->screen;

    free(screen->command);
    screen->command = memory_format("%s", process->command != NULL ? process->command : "");
    notes_free(&screen->notes);
    screen->notes = notes_of(profile);
    top->started_ns = process->started_ns;
    set_status(top, NULL);
    if (process->state == PROFILE_LOST_AT_EXEC)
        set_status(top, memory_format("Tracking was lost at an exec. These are the last figures."));
}

/* An exec releases everything, so the new image starts from a baseline of its own. */
static void start_over(struct top *top, const struct profile *profile, uint64_t ns)
{
    struct top_screen *screen = &top->screen;
    enum top_model_sort sort = screen->model.sort;

    top_model_close(&screen->model);
    top_model_open(&screen->model, &top->focus, profile, ns);
    top_model_set_sort(&screen->model, sort);
    top_model_set_filter(&screen->model, screen->filter);
    screen->page = TOP_SITES;
    screen->is_following = false;
}

static void read_again(struct top *top)
{
    struct ledger_name found = {0};
    bool is_gone = procfs_identify(top->screen.pid, &found) == PROCFS_GONE;
    bool is_another = !is_gone && found.start_ticks != 0 && found.start_ticks != top->start_ticks;
    struct error error;
    /* A process that was killed has left its last figures. */
    struct profile *profile =
        is_another ? NULL : process_load_id(top->screen.pid, top->ledger_dir, &error);
    uint64_t ns = now_ns();

    if (profile != NULL && profile->processes[0].started_ns == top->started_ns) {
        top_model_update(&top->screen.model, profile, ns);
        describe(top, profile);
    } else if (profile != NULL && !is_gone) {
        start_over(top, profile, ns);
        describe(top, profile);
    }
    top->has_ended = is_gone || is_another;
    if (top->has_ended)
        set_status(top, memory_format("The process has ended. These are the last figures read."));
    else if (profile == NULL)
        set_status(top, memory_format("These figures are old: %s.", error.message));
    if (top->screen.status != NULL)
        top_model_stop(&top->screen.model);
    profile_free(profile);
}

static void interact(struct top *top)
{
    uint64_t due_ns = now_ns() + top->every_ns;

    for (;;) {
        top_screen_draw(&top->screen);

        uint64_t now = now_ns();
        int key = terminal_wait(due_ns > now ? due_ns - now : 0);

        if (key == TERMINAL_STOP || !top_keys_press(&top->screen, key))
            return;
        if (now_ns() < due_ns)
            continue;
        if (!top->has_ended)
            read_again(top);
        due_ns = now_ns() + top->every_ns;
    }
}

static bool show(struct top *top, struct error *error)
{
    struct top_screen *screen = &top->screen;
    struct ledger_name found = {0};
    bool is_gone = procfs_identify(screen->pid, &found) == PROCFS_GONE;
    struct profile *profile = process_load_id(top->screen.pid, top->ledger_dir, error);

    if (profile == NULL || !report_check_focus(profile, &top->focus, error) ||
        !terminal_check(error)) {
        profile_free(profile);
        return false;
    }
    top->start_ticks = found.start_ticks;
    top_model_open(&screen->model, &top->focus, profile, now_ns());
    describe(top, profile);
    profile_free(profile);
    if (is_gone)
        read_again(top);

    bool is_open = terminal_open(error);

    if (is_open) {
        interact(top);
        terminal_close();
    }
    top_model_close(&screen->model);
    notes_free(&screen->notes);
    free(screen->command);
    free(screen->status);
    return is_open;
}

static int run(const struct arguments *arguments)
{
    struct top top = {.ledger_dir = command_flag(arguments, "ledger-dir"),
                      .every_ns = NS_PER_SECOND};
    const char *every = command_flag(arguments, "every");
    struct error error;

    top.screen.pid = process_parse_id(arguments->operands[0]);
    if (top.screen.pid == 0) {
        complain("'%s' is not a process id; `nmt detail` and `nmt trend` read files",
                 arguments->operands[0]);
        return COMMAND_FAILED;
    }
    if (every != NULL && (!quantity_parse_duration(every, &top.every_ns) ||
                          top.every_ns < SHORTEST_NS || top.every_ns > LONGEST_NS))
        return command_bad_value(arguments, "every", "a time from 100ms to 1h, such as 2s");

    int status = reading_parse_focus(arguments, &top.focus);

    if (status == EXIT_SUCCESS && !show(&top, &error)) {
        complain("%s", error.message);
        status = COMMAND_FAILED;
    }
    reading_free_focus(&top.focus);
    return status;
}

const struct command top_command = {
    .name = "top",
    .operands = "PID",
    .summary = "Watch a process's sites in the terminal",
    .description = "Shows what each site holds, how much that has grown since a baseline, and how\n"
                   "fast it allocates. Press ? for the keys, and q to quit.\n",
    .examples = "  nmt top 4158\n"
                "  nmt top 4158 --group library --every 5s\n",
    .flags = flags,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
