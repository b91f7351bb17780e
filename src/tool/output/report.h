/* Prints a profile (docs/reports.md). */
#ifndef NMT_OUTPUT_REPORT_H
#define NMT_OUTPUT_REPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "base/error.h"
#include "base/scale.h"
#include "format/output_formats.h"
#include "profile/profile.h"
#include "query/view.h"

enum report_kind {
    REPORT_DETAIL,
    REPORT_SUMMARY,
    REPORT_STATISTICS,
    REPORT_LEAKS,
    REPORT_BRIEF_LEAKS, /* with a few short stacks */
    REPORT_BRIEF,       /* the notes, the total and a few short stacks, for a terminal; text only */
};

/* Zeroed, they ask for the detail as text. */
struct report_options {
    enum report_kind kind;
    enum report_format format;
    enum scale scale; /* of text */
    size_t top;       /* the most sites, or a summary's categories; 0 for the default */
    bool at_peak;     /* show what was live at the process's peak */
    bool uncached;    /* bypass the frame-text cache, to test or measure it */
    bool needs_heap;  /* a side of a diff that has only mappings counts as not tracked */
    struct focus focus;
    enum view_order order;
    const struct profile *base; /* makes a summary or a detail a diff; else NULL */
    const char *history_folder; /* whose snapshots HTML charts, if the profile is its newest run */
};

/* Whether the format is no text, and whether it lacks a place for the notes of notes.h. */
bool report_is_binary(enum report_format format);
bool report_omits_notes(enum report_format format);

/* Fails if a profile cannot answer `at_peak` or the focus, or if a side of a diff tracked nothing.
 */
bool report_check(const struct profile *profile, const struct report_options *options,
                  struct error *error);

/* The part of that which concerns the focus: its patterns need stacks. */
bool report_check_focus(const struct profile *profile, const struct focus *focus,
                        struct error *error);

/* Unnamed locations that the report shows are named on the way; symbolize.h keeps names for good.
 *
 * Fails, before it writes anything, only if report_check does. The caller checks
 * the stream for write errors. */
bool report_write(FILE *out, const struct profile *profile, const struct report_options *options,
                  struct error *error);

/* report_write in two steps, for a caller that has checked, and wants the view too. */
struct view *report_view(const struct profile *profile, const struct report_options *options);
void report_print(FILE *out, const struct view *view, const struct report_options *options);

#endif
