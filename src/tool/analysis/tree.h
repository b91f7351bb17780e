/* The callers of a table's sites, from the outermost in, each with the sum of all that it leads to.
 *
 * Every site lies on one path, so each sum counts it once however the program recurses. A function
 * that calls itself is one node. Calls in the runtimes are left out, as hidden ones are, and so
 * are nameless calls below the owner. */
#ifndef NMT_ANALYSIS_TREE_H
#define NMT_ANALYSIS_TREE_H

#include "analysis/analysis.h"

struct tree_sum {
    struct profile_amount now, before;
    bool is_estimate; /* it has objects of a sampled pool */
};

struct tree_node {
    struct stack_call call; /* none for a root, or for what stands in for callers */
    const char *label;      /* if there is no call */
    bool has_one_line;      /* all of its stacks pass through the call's line */
    struct tree_sum sum;

    const struct tree_node *first_child, *next; /* those shown, largest first */
    struct tree_sum omitted;                    /* of the other children */
    size_t omitted_count;
};

struct tree {
    const struct tree_node *roots[TABLE_LIST_COUNT];
};

struct tree_limits {
    size_t branches, depth;
    bool omits_small; /* those with half a percent or less */
};

/* Shows the weightiest calls within the limits. Sums are of the column by which the table is
 * ordered or, of mappings, of what is committed. */
void tree_add(struct analysis *analysis, struct tree_limits limits);

#endif
