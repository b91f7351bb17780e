/* The forms that a report can take: the values of --format and of NMT_FORMAT. Each has a printer in
 * report/report.c. Nothing here allocates. */
#ifndef NMT_FORMAT_OUTPUT_FORMATS_H
#define NMT_FORMAT_OUTPUT_FORMATS_H

enum report_format {
    REPORT_TEXT,
    REPORT_JSON,
    REPORT_FOLDED,
    REPORT_PPROF,
    REPORT_PROMETHEUS,
    REPORT_HTML,
    REPORT_FORMAT_COUNT
};

/* For messages. */
#define OUTPUT_FORMAT_NAMES "text, json, folded, pprof, prometheus or html"

struct output_format {
    const char *name;
    const char *extension; /* of its files */
};

extern const struct output_format output_formats[REPORT_FORMAT_COUNT];

#endif
