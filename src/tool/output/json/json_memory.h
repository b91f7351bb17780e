/* What a JSON report says of the memory beyond the heap. */
#ifndef NMT_OUTPUT_JSON_JSON_MEMORY_H
#define NMT_OUTPUT_JSON_JSON_MEMORY_H

#include "query/view.h"

/* The member `usage`, after another. */
void json_memory_write_usage(FILE *out, const struct view *view, const struct usage *before,
                             const struct usage *now);

/* The members of an object that give one part's figures. */
void json_memory_write_part(FILE *out, const struct view *view, enum usage_part part,
                            const struct profile_figures *before,
                            const struct profile_figures *now);

/* The member `regions`, after another. */
void json_memory_write_regions(FILE *out, const struct view *view);

#endif
