/* What every printer has: a stream, its options, and the frame-text cache, by which each distinct
 * frame is formatted once and kept in an arena. Printers open no files. */
#ifndef NMT_OUTPUT_PRINTER_H
#define NMT_OUTPUT_PRINTER_H

#include "base/buffer.h"
#include "base/scale.h"
#include "query/stacks.h"

enum report_kind {
    REPORT_DETAIL,
    REPORT_SUMMARY,
    REPORT_STATISTICS,
    REPORT_LEAKS,
    REPORT_BRIEF_LEAKS, /* with a few short stacks */
    REPORT_BRIEF,       /* the notes, the total and a few short stacks, for a terminal; text only */
};

struct frame_text {
    const char *bytes; /* not terminated */
    size_t size;
};

/* Set the first six, and zero the rest. One printer serves one set of stacks, in one format. */
struct printer {
    FILE *out;
    enum report_kind kind;
    enum scale scale; /* of text */
    size_t top;       /* as the user gave it; 0 for the default */
    size_t frames;    /* likewise: the most calls of a stack in text */
    bool full_names;  /* text does not shorten C++ and Rust names */

    /* The rest is private. */
    struct frame_text *texts; /* by the frame's number */
    size_t capacity;
    struct buffer scratch;
    struct arena arena;
};

typedef void frame_formatter(FILE *out, const struct frame *frame);

/* Good until printer_free. */
struct frame_text printer_frame_text(struct printer *printer, const struct frame *frame,
                                     frame_formatter *format);
void printer_free(struct printer *printer);

#endif
