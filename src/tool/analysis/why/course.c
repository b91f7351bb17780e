#include "analysis/why/course.h"

#include "analysis/growth.h"
#include "profile/estimate.h"

#include <math.h>
#include <sys/param.h>

enum {
    MANY_STEPS = 8, /* chance does not give so many with no fall */
    FEW_STEPS = 4,
    LEAST_BYTES = 1024, /* of growth in fewer than many steps */
};

static const double NS_PER_HOUR = 3.6e12;
/* Growth has stopped after this many times its longest pause, and this share of the time. A buffer
 * that doubles pauses twice as long each time. */
static const double PAUSE_MARGIN = 2.2, STOPPED_SHARE = 0.1;
static const double SLOWING_RATIO = 1.4; /* from each third to the next, for a cache that fills */
static const double CHANCE_MARGIN = 5;   /* in standard deviations */

/* The moments that are judged. */
struct view {
    uint64_t started_ns; /* of the process */
    size_t count;
    uint64_t ns[RECORD_MAX_MOMENTS], bytes[RECORD_MAX_MOMENTS];
    double floor[RECORD_MAX_MOMENTS]; /* the lowest figure from there on */
    double length, rise;
    double fall, lasting_fall; /* the deepest, and the deepest from more than one moment's high */
    double lasting_falls;      /* all of the second kind together */
    struct record_mark first, last;
    bool has_marks;
};

/* Where the floor rose. */
struct steps {
    size_t count;
    double first_ns, last_ns, longest_pause_ns, last_bytes, least_bytes;
    double settled_ns;    /* of the first that is no part of the program's start; else 0 */
    double settled_bytes; /* of that one and those after it */
};

/* A buffer that is being replaced by a larger one is in no figure for a moment. */
static void fill_dips(struct view *view)
{
    uint64_t *bytes = view->bytes;

    for (size_t i = 1; i + 1 < view->count; i++) {
        if (bytes[i] < bytes[i - 1] / 2 && bytes[i + 1] >= bytes[i - 1])
            bytes[i] = bytes[i - 1];
    }
}

static void measure(struct view *view)
{
    double lowest = INFINITY;

    for (size_t i = view->count; i-- > 0;) {
        view->floor[i] = lowest = fmin(lowest, (double)view->bytes[i]);
        view->fall = fmax(view->fall, (double)view->bytes[i] - lowest);
        view->lasting_fall = fmax(view->lasting_fall,
                                  (double)MIN(view->bytes[i - (i > 0)], view->bytes[i]) - lowest);
    }
    for (size_t i = 2; i < view->count; i++)
        view->lasting_falls +=
            fmax((double)MIN(view->bytes[i - 2], view->bytes[i - 1]) - (double)view->bytes[i], 0);
    view->length = (double)(view->ns[view->count - 1] - view->ns[0]);
    view->rise = view->floor[view->count - 1] - view->floor[0];
}

static struct steps steps_of(const struct view *view, double least_bytes)
{
    struct steps steps = {.least_bytes = INFINITY};
    double level = view->floor[0];

    for (size_t i = 1; i < view->count; i++) {
        double ns = (double)(view->ns[i] - view->ns[0]);

        if (view->floor[i] - level <= least_bytes)
            continue;
        if (steps.count++ == 0)
            steps.first_ns = ns;
        else
            steps.longest_pause_ns = fmax(steps.longest_pause_ns,
                                          (double)(view->ns[i - 1] - view->ns[0]) - steps.last_ns);
        if (steps.settled_ns == 0 &&
            (double)view->ns[i - 1] > (double)view->started_ns + view->length / 10)
            steps.settled_ns = ns;
        steps.last_ns = ns;
        steps.last_bytes = view->floor[i] - level;
        steps.settled_bytes += steps.settled_ns > 0 ? steps.last_bytes : 0;
        steps.least_bytes = fmin(steps.least_bytes, steps.last_bytes);
        level = view->floor[i];
    }
    return steps;
}

static struct growth judge_evenly(const struct view *view)
{
    struct growth_clock clock = growth_clock_start(view->ns, view->count);
    struct growth_series series = {0};

    for (size_t i = 0; i < view->count; i++) {
        growth_record(&series, &clock, view->bytes[i]);
        growth_clock_tick(&clock);
    }
    return growth_judge(&series, &clock);
}

/* Between moments, it is taken to rise evenly. */
static double floor_at(const struct view *view, double share)
{
    double ns = share * view->length;
    size_t i = 1;

    while (i + 1 < view->count && (double)(view->ns[i] - view->ns[0]) < ns)
        i++;
    return view->floor[i] - (view->floor[i] - view->floor[i - 1]) *
                                ((double)(view->ns[i] - view->ns[0]) - ns) /
                                (double)(view->ns[i] - view->ns[i - 1]);
}

/* What a leak beside a cache leaves in the last third is even, and has many steps. */
static bool ends_evenly(const struct view *view)
{
    double start = floor_at(view, 2.0 / 3), half = floor_at(view, 5.0 / 6);
    size_t steps = 0;

    for (size_t i = 1; i < view->count; i++)
        steps += view->floor[i - 1] >= start && view->floor[i] > view->floor[i - 1];
    return steps >= view->count / 5 && half - start <= 1.15 * (floor_at(view, 1) - half);
}

/* Bursts that come at random may thin out by chance. */
static bool slows_down(const struct view *view, const struct steps *steps)
{
    double first = floor_at(view, 1.0 / 3), second = floor_at(view, 2.0 / 3);
    double middle = second - first, last = floor_at(view, 1) - second;

    first -= view->floor[0];
    return steps->count >= MANY_STEPS &&
           first - last > 3 * sqrt((first + last) * steps->least_bytes) &&
           first > SLOWING_RATIO * middle && middle > SLOWING_RATIO * last && !ends_evenly(view);
}

static bool has_stopped(const struct view *view, const struct steps *steps)
{
    /* One moment with no rise proves nothing. */
    double pause = (double)(view->ns[view->count - 2] - view->ns[0]) - steps->last_ns;

    return pause > fmax(PAUSE_MARGIN * steps->longest_pause_ns, STOPPED_SHARE * view->length);
}

/* A site that frees in batches is on its way up a tooth. One that leaks among its other blocks
 * frees all the time. */
static bool recurs(const struct view *view)
{
    double latest = (double)view->bytes[view->count - 1];
    double earlier = (double)view->first.freed.bytes;
    double lately = (double)view->last.freed.bytes - earlier;

    if (!view->has_marks)
        return false;
    if (lately <= 0)
        return earlier >= fmax(view->rise, latest / 2);
    return lately <= 3 * fmax(view->fall, latest) &&
           ((view->lasting_fall >= view->rise / 2 && view->floor[0] < (double)view->bytes[0]) ||
            ((double)view->first.at_peak_bytes >= latest && earlier > latest));
}

/* As blocks are replaced, a level figure wanders, and may do so one way for a while. */
static bool is_beyond_chance(const struct view *view, const struct steps *steps, double rise)
{
    const struct record_mark *last = &view->last;
    double blocks = fmax((double)last->live.blocks, 1);
    double freed = (double)last->freed.blocks - (double)view->first.freed.blocks;
    double replaced = freed > 0 ? fmin(freed, blocks) : blocks;
    double size = (double)last->live.bytes / blocks;
    /* All that a buffer has outgrown comes to less than this. */
    bool doubles = freed > 0 && last->freed.bytes <= 3 * last->live.bytes &&
                   last->live.blocks <= FEW_STEPS && rise >= view->floor[0];

    if (!view->has_marks || (view->fall == 0 && freed <= 0) || doubles)
        return true;
    /* Unless a few buffers grow, a leak adds blocks. */
    bool adds = last->live.blocks <= FEW_STEPS || last->live.blocks > view->first.live.blocks;
    size_t enough = adds ? MANY_STEPS : 2 * MANY_STEPS;

    return (adds && view->lasting_fall == 0 && steps->count >= FEW_STEPS && rise >= size / 4) ||
           (view->lasting_falls <= rise / MANY_STEPS && steps->count >= enough) ||
           rise > CHANCE_MARGIN * size * sqrt(2 * replaced);
}

/* The last few entries of a large cache come as seldom as the bursts of a leak. */
static bool matters(const struct view *view, const struct steps *steps)
{
    uint64_t last_ns = view->ns[view->count - 1];
    double age = fmax((double)(last_ns - MIN(last_ns, view->started_ns)), view->length);

    return steps->count >= MANY_STEPS ||
           (view->rise >= LEAST_BYTES &&
            view->rise * age / view->length >= view->floor[view->count - 1] / 20);
}

static bool comes_in_bursts(const struct view *view, const struct steps *steps)
{
    return steps->settled_ns > 0 && view->lasting_fall <= view->rise / MANY_STEPS &&
           steps->last_ns - steps->settled_ns >= view->length / 5 &&
           steps->last_bytes >= view->rise / (double)steps->count / 4;
}

/* RSS has a spike whenever a large buffer is copied. */
static bool rises_under_spikes(const struct view *view)
{
    double first = floor_at(view, 1.0 / 3), second = floor_at(view, 2.0 / 3);

    return (double)view->bytes[0] - view->floor[0] < view->rise / MANY_STEPS &&
           fmin(first - view->floor[0], second - first) > view->rise / MANY_STEPS;
}

static struct course judge(struct view *view, uint64_t sample_bytes)
{
    if (view->has_marks && view->last.live.blocks <= 1)
        fill_dips(view);
    measure(view);

    uint64_t first = view->bytes[0], latest = view->bytes[view->count - 1];
    struct course course = {.fallen_bytes = first - MIN(first, latest)};

    if (view->rise <=
        (double)estimate_error(2.0 * (double)latest * (double)sample_bytes, sample_bytes))
        return course;

    struct growth growth =
        view->count >= GROWTH_MIN_INSTANTS ? judge_evenly(view) : (struct growth){0};
    double hours = view->length / NS_PER_HOUR, rate = growth.bytes_per_hour;
    struct steps steps = steps_of(view, fmin(rate > 0 ? rate * hours : INFINITY, view->rise) / 200);
    bool is_late = growth.pattern == GROWTH_RECENT && steps.first_ns > view->length / 4;

    if (rate == 0 && view->count >= GROWTH_MIN_INSTANTS && comes_in_bursts(view, &steps)) {
        /* What the program took as it started is no burst. */
        rate = (steps.settled_bytes < view->rise / 2 ? steps.settled_bytes : view->rise) / hours;
        is_late = steps.first_ns > fmax(view->length / 4, PAUSE_MARGIN * steps.longest_pause_ns);
    }
    if (rate == 0 && !view->has_marks && steps.count >= MANY_STEPS && rises_under_spikes(view))
        rate = view->rise / hours;
    course.recurs = recurs(view);

    /* The rest of an uneven rise is a cache's. */
    bool is_even = rate * hours >= view->rise / 2;
    double rise = is_even ? view->rise : rate * hours;

    if (rate > 0 && !course.recurs && !has_stopped(view, &steps) && matters(view, &steps) &&
        !slows_down(view, &steps) && is_beyond_chance(view, &steps, rise)) {
        course.pattern = is_late ? COURSE_RECENT : COURSE_STEADY;
        course.bytes_per_hour = rate;
        course.is_even = is_even;
        course.risen_bytes = (uint64_t)rise;
    } else if (view->rise > 2 * view->fall) {
        course.pattern = COURSE_ROSE;
        course.risen_bytes = (uint64_t)view->rise;
        course.is_long = !course.recurs && steps.last_ns - steps.first_ns >= view->length / 2 &&
                         floor_at(view, 1) - floor_at(view, 0.4) >= view->rise / 4 &&
                         is_beyond_chance(view, &steps, view->rise);
    }
    return course;
}

/* A process that ended may have been seen while it freed everything. */
static size_t end_of(const struct record_process *process)
{
    size_t end = process->moment_count, count = end;
    const struct record_totals *totals = process->totals;

    for (size_t i = count - 1; process->has_ended && i > 0 && count - i <= MAX(count / 6, 1); i--) {
        if (totals[i].heap_bytes + totals[i].mapped_bytes <
            (totals[i - 1].heap_bytes + totals[i - 1].mapped_bytes) / 10 * 9)
            end = i;
    }
    return end;
}

/* From the moment `from` on. Those of the watch are at least `apart_ns` apart, or are the last. */
static struct course judge_from(const struct record_process *process, const uint64_t *series,
                                const struct record_mark *marks, uint64_t sample_bytes, size_t from,
                                uint64_t apart_ns)
{
    struct view view = {MIN(process->started_ns, process->ns[0]), .has_marks = marks != NULL};
    size_t end = MAX(end_of(process), from + 1);

    for (size_t i = from; i < end; i++) {
        if (i > from && i >= process->watched_from && i + 1 < end &&
            process->ns[i] - view.ns[view.count - 1] < apart_ns)
            continue;
        view.ns[view.count] = process->ns[i];
        view.bytes[view.count++] = series[i];
    }
    if (marks != NULL) {
        view.first = marks[from >= process->watched_from ? RECORD_WATCHED : RECORD_FIRST];
        view.last = marks[RECORD_LAST];
        /* What it freed as it ended was not freed while it grew. */
        if (series[end - 1] > view.last.live.bytes) {
            view.last.freed = view.first.freed;
            view.last.live.bytes = series[end - 1];
        }
    }

    struct course course = judge(&view, sample_bytes);

    course.from = from;
    return course;
}

/* What a program takes as it starts can dwarf a leak, and hide it. */
static struct course judge_past_start(const struct record_process *process, const uint64_t *series,
                                      const struct record_mark *marks, uint64_t sample_bytes,
                                      size_t from, uint64_t apart_ns)
{
    struct course whole = judge_from(process, series, marks, sample_bytes, from, apart_ns);
    size_t later = from;

    while (5 * (process->ns[later] - process->ns[from]) <
           process->ns[process->moment_count - 1] - process->ns[from])
        later++;
    if (whole.is_even || whole.pattern == COURSE_LEVEL || whole.recurs ||
        later + MANY_STEPS > process->moment_count)
        return whole;

    struct course rest = judge_from(process, series, marks, sample_bytes, later, apart_ns);

    return rest.is_even && (course_grows(&whole) || rest.risen_bytes < whole.risen_bytes / 3)
               ? rest
               : whole;
}

/* Two moments cannot tell a leak from a cache. The watch can, unless it was too short to see the
 * next block. */
static void judge_baseline(struct course *course, const struct record_process *process,
                           const uint64_t *series, const struct record_mark *marks)
{
    double length = (double)record_span_ns(process);
    double watched = length - (double)(process->ns[process->watched_from] - process->ns[0]);
    double blocks = marks == NULL
                        ? 0
                        : (double)marks[RECORD_LAST].live.blocks -
                              (series[0] > 0 ? (double)marks[RECORD_FIRST].live.blocks : 0);

    course->is_long = true;
    if (blocks >= FEW_STEPS && blocks * watched / length < 1) {
        course->pattern = COURSE_STEADY;
        course->bytes_per_hour = (double)course->risen_bytes / length * NS_PER_HOUR;
        course->is_even = true;
    }
}

struct course course_of(const struct record_process *process, const uint64_t *series,
                        const struct record_mark *marks, uint64_t sample_bytes)
{
    size_t count = process->moment_count, earlier = process->watched_from;

    if (count < 2 || earlier == count)
        return (struct course){0};

    struct course watched = judge_past_start(process, series, marks, sample_bytes, earlier, 0);

    if (earlier == 0)
        return watched;

    bool is_baseline = earlier < GROWTH_MIN_INSTANTS - 1;
    uint64_t apart_ns =
        is_baseline ? UINT64_MAX : (process->ns[earlier] - process->ns[0]) / earlier;
    struct course whole = judge_past_start(process, series, marks, sample_bytes, 0, apart_ns);
    bool was_higher = false;

    for (size_t i = 0; i < earlier; i++)
        was_higher |= series[i] >= series[count - 1];
    if (course_grows(&whole))
        return whole;
    if (course_grows(&watched) && (is_baseline || !was_higher))
        return watched;
    if (is_baseline && whole.pattern == COURSE_LEVEL)
        return watched;
    if (process->has_baseline && is_baseline && whole.pattern == COURSE_ROSE && !watched.recurs &&
        watched.fallen_bytes == 0)
        judge_baseline(&whole, process, series, marks);
    return whole;
}
