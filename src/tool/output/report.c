#include "output/report.h"

#include "base/scale.h"
#include "output/export/folded.h"
#include "output/export/pprof.h"
#include "output/export/prometheus.h"
#include "output/html/html.h"
#include "output/json/json.h"
#include "output/text/text.h"
#include "profile/estimate.h"
#include "query/identity.h"
#include "query/view.h"
#include "targets/baselines.h"

enum {
    ALWAYS_LISTED = 20, /* sites, however small: a small program's report is not left empty */
    BRIEF_SITES = 5,
    BRIEF_FRAMES = 6,
};

/* One for each entry of format/output_formats.h. */
static const struct printer {
    frame_formatter *format_frame;
    void (*write)(FILE *out, const struct view *view, const struct report_options *options);
    bool for_people; /* who do not want sites that hold little or nothing */
    bool by_name;    /* it shows no lines or offsets, so sites that differ only there are one */
    bool sites_only; /* its summary is a list of sites too, one for each category */
    bool is_binary, omits_notes;
} printers[REPORT_FORMAT_COUNT] = {
    [REPORT_TEXT] = {text_format_frame, text_write, .for_people = true},
    [REPORT_JSON] = {json_report_format_frame, json_report_write, .for_people = false},
    [REPORT_FOLDED] = {folded_format_frame, folded_write, .by_name = true, .sites_only = true,
                       .omits_notes = true},
    [REPORT_PPROF] = {folded_format_frame, pprof_write, .sites_only = true, .is_binary = true},
    [REPORT_PROMETHEUS] = {folded_format_frame, prometheus_write, .for_people = true,
                           .by_name = true},
    [REPORT_HTML] = {folded_format_frame, html_write, .sites_only = true},
};

bool report_is_binary(enum report_format format)
{
    return printers[format].is_binary;
}

bool report_omits_notes(enum report_format format)
{
    return printers[format].omits_notes;
}

static struct view_options plan_view(const struct report_options *options)
{
    const struct printer *printer = &printers[options->format];
    struct view_options plan = {
        .base = options->base,
        .at_peak = options->at_peak,
        .focus = options->focus,
        .by_name = printer->by_name,
        .order = options->order,
        .max_sites = options->top != 0 ? options->top : SIZE_MAX,
        .max_frames = LEDGER_MAX_DEPTH,
        .format_frame = printer->format_frame,
        .uncached = options->uncached,
    };

    if (options->format == REPORT_PROMETHEUS && options->top == 0)
        plan.max_sites = PROMETHEUS_DEFAULT_TOP;
    switch (options->kind) {
    case REPORT_SUMMARY:
        if (printer->sites_only)
            plan.focus.group = FOCUS_BY_LIBRARY;
        else
            plan.max_sites = 0;
        /* Hiding changes no category, and would read symbols. A gate does judge sites. */
        plan.focus.show_hidden |= options->base == NULL;
        break;
    case REPORT_DETAIL:
        plan.with_map = !printer->by_name && !printer->sites_only;
        plan.live_only = printer->for_people;
        if (printer->for_people && plan.max_sites == SIZE_MAX && options->order != VIEW_BY_BLOCKS) {
            plan.small_bytes = scale_unit(options->scale);
            plan.small_from_rank = ALWAYS_LISTED;
        }
        break;
    case REPORT_LEAKS:
        plan.order = VIEW_BY_LOST;
        plan.live_only = printer->for_people;
        break;
    case REPORT_BRIEF_LEAKS:
        plan.order = VIEW_BY_LOST;
        /* fall through */
    case REPORT_BRIEF:
        plan.live_only = true;
        plan.max_sites = options->top != 0 ? options->top : BRIEF_SITES;
        plan.max_frames = BRIEF_FRAMES;
        break;
    case REPORT_STATISTICS:
        /* So that the cache's figures are the same in every format. */
        plan.format_frame = text_format_frame;
        break;
    }
    return plan;
}

static bool check_peak(const struct profile *profile, struct error *error)
{
    if (!profile->peak.known) {
        return fail(error,
                    "--at-peak needs one process, and this is a sum of %zu, each with a peak of "
                    "its own; name a process id or one process's .nmt file",
                    profile->process_count);
    }
    if (!profile->peak.sites_at_peak_known) {
        return fail(error, "what was live at the peak is not known for this process; the report "
                           "without --at-peak has the peak's size");
    }
    return true;
}

bool report_check_focus(const struct profile *profile, const struct focus *focus,
                        struct error *error)
{
    if (identity_depth_of(profile) != IDENTITY_NO_STACKS ||
        (focus->filter.count == 0 && focus->categories.count == 0 &&
         focus->suppressions.count == 0))
        return true;
    return fail(error,
                "%s needs stacks, and NMT_LEVEL=summary kept none; run the program with "
                "NMT_LEVEL=detail",
                focus->filter.count > 0       ? "--filter"
                : focus->categories.count > 0 ? "--categories"
                                              : "--suppressions");
}

static bool check_tracked(const struct profile *profile, const struct report_options *options,
                          const char *side, struct error *error)
{
    if (profile->total.allocated.blocks > 0 ||
        (!options->needs_heap && profile->other_site_count > 0))
        return true;
    if (estimate_rate_of(profile) != 0)
        return fail(error,
                    "no allocation was sampled in the %s, so there is nothing to compare; "
                    "run it with a smaller NMT_SAMPLE, or none",
                    side);
    return fail(error,
                "nothing was tracked in the %s, so there is nothing to compare: its program "
                "allocated nothing, or not through the malloc family",
                side);
}

bool report_check(const struct profile *profile, const struct report_options *options,
                  struct error *error)
{
    const struct profile *base = options->base;

    if (options->format == REPORT_PROMETHEUS && (base != NULL || options->at_peak))
        return fail(error,
                    "Prometheus takes present values only, and so no %s; use --format "
                    "json, folded or pprof",
                    base != NULL ? "diff" : "--at-peak");
    if (!report_check_focus(profile, &options->focus, error) ||
        (base != NULL && !report_check_focus(base, &options->focus, error)))
        return false;
    if (base != NULL && !check_tracked(profile, options, "target", error))
        return false;
    /* A process that had yet to allocate is a true baseline for itself. */
    if (base != NULL && !baselines_same_image(base, profile) &&
        !check_tracked(base, options, "baseline", error))
        return false;
    return !options->at_peak ||
           (check_peak(profile, error) && (base == NULL || check_peak(base, error)));
}

struct view *report_view(const struct profile *profile, const struct report_options *options)
{
    struct view_options plan = plan_view(options);

    return view_create(profile, &plan);
}

void report_print(FILE *out, const struct view *view, const struct report_options *options)
{
    printers[options->format].write(out, view, options);
}

bool report_write(FILE *out, const struct profile *profile, const struct report_options *options,
                  struct error *error)
{
    if (!report_check(profile, options, error))
        return false;

    struct view *view = report_view(profile, options);

    report_print(out, view, options);
    view_free(view);
    return true;
}
