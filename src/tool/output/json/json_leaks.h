/* What leak scans and suppressions add to a JSON report. Each writes members that follow another.
 */
#ifndef NMT_OUTPUT_JSON_JSON_LEAKS_H
#define NMT_OUTPUT_JSON_JSON_LEAKS_H

#include "query/view.h"

void json_leaks_write_figures(FILE *out, const struct profile_figures *figures);
void json_leaks_write_scan(FILE *out, const struct view *view);
void json_leaks_write_suppressions(FILE *out, const struct view *view);

#endif
