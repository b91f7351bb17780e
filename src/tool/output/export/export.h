/* The formats for other tools. They have the heap alone, with the sites that are not listed as one
 * more. Those tools print names as they are, so each is as printable_write gives it. */
#ifndef NMT_OUTPUT_EXPORT_EXPORT_H
#define NMT_OUTPUT_EXPORT_EXPORT_H

#include "analysis/analysis.h"
#include "output/printer.h"

#define EXPORT_OTHER_SITES "[other]"

/* Folded stacks, for flame graph tools. */
void folded_write(struct printer *printer, const struct analysis *analysis);

/* The innermost `most` frames, outermost first; the category if there are none. */
void folded_write_stack(FILE *out, struct printer *printer, const struct stack *stack, size_t most,
                        const char *category);

/* A gzipped pprof heap profile, with its frames named. */
void pprof_write(struct printer *printer, const struct analysis *analysis);

#endif
