#include "format/output_formats.h"

const struct output_format output_formats[REPORT_FORMAT_COUNT] = {
    [REPORT_TEXT] = {"text", "txt"},
    [REPORT_JSON] = {"json", "json"},
    [REPORT_FOLDED] = {"folded", "folded"},
    [REPORT_PPROF] = {"pprof", "pb.gz"},
    [REPORT_PROMETHEUS] = {"prometheus", "prom"},
    [REPORT_HTML] = {"html", "html"},
};
