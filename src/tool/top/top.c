#include "top/top.h"

#include "analysis/analysis.h"
#include "base/clock.h"
#include "base/memory.h"
#include "proc/procfs.h"
#include "targets/process.h"
#include "top/screen.h"
#include "top/terminal.h"

#include <stdlib.h>

struct top {
    const struct top_request *request;
    struct top_screen screen;
    uint64_t start_ticks; /* of the process, since its id can be reused */
    uint64_t started_ns;  /* of the image that the model shows */
    bool has_ended;
};

static void set_status(struct top *top, char *status)
{
    free(top->screen.status);
    top->screen.status = status;
}

static void describe(struct top *top, const struct profile *profile)
{
    const struct profile_process *process = &profile->processes[0];
    struct top_screen *screen = &top->screen;

    free(screen->command);
    screen->command = memory_format("%s", process->command != NULL ? process->command : "");
    notes_free(&screen->notes);
    notes_add_profile(&screen->notes, profile);
    top->started_ns = process->started_ns;
    set_status(top, NULL);
    if (process->state == PROFILE_LOST_AT_EXEC)
        set_status(top, memory_format("Tracking was lost at an exec. These are the last figures."));
}

/* An exec releases everything, so the new image starts from a baseline of its own. */
static void start_over(struct top *top, const struct profile *profile, uint64_t ns)
{
    struct top_screen *screen = &top->screen;
    enum column_id order = table_order(screen->model.table);

    top_model_close(&screen->model);
    top_model_open(&screen->model, top->request->focus, profile, ns);
    top_model_set_order(&screen->model, order);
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
        is_another ? NULL : process_load_id(top->screen.pid, top->request->ledger_dir, &error);
    uint64_t ns = clock_ns(CLOCK_MONOTONIC);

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
    uint64_t due_ns = clock_ns(CLOCK_MONOTONIC) + top->request->every_ns;

    for (;;) {
        top_screen_draw(&top->screen);

        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        int key = terminal_wait(due_ns > now ? due_ns - now : 0);

        if (key == TERMINAL_STOP || !top_keys_press(&top->screen, key))
            return;
        if (clock_ns(CLOCK_MONOTONIC) < due_ns)
            continue;
        if (!top->has_ended)
            read_again(top);
        due_ns = clock_ns(CLOCK_MONOTONIC) + top->request->every_ns;
    }
}

bool top_run(const struct top_request *request, struct error *error)
{
    struct top state = {request,
                        .screen = {.pid = request->pid, .full_names = request->full_names}};
    struct top *top = &state;
    struct top_screen *screen = &top->screen;
    struct ledger_name found = {0};
    bool is_gone = procfs_identify(screen->pid, &found) == PROCFS_GONE;
    struct profile *profile = process_load_id(top->screen.pid, top->request->ledger_dir, error);

    if (profile == NULL ||
        !analysis_check(profile, &(struct query){.focus = *top->request->focus}, false, error) ||
        !terminal_check(error)) {
        profile_free(profile);
        return false;
    }
    top->start_ticks = found.start_ticks;
    top_model_open(&screen->model, top->request->focus, profile, clock_ns(CLOCK_MONOTONIC));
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
