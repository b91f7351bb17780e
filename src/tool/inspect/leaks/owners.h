/* Finds the owners of lost blocks, as struct profile_owned defines them. With those, a suppression
 * that is given later can hide what its blocks own, though the pointers are gone by then. */
#ifndef NMT_INSPECT_LEAKS_OWNERS_H
#define NMT_INSPECT_LEAKS_OWNERS_H

#include "files/verdicts.h"
#include "inspect/leaks/graph.h"

/* `judged` is from graph_judge. Sets the verdicts' `owned`, and returns whether that is complete.
 * The work grows with sites times blocks, so past a bound some owners are left out. */
bool owners_find(const struct graph *graph, const uint8_t *judged, struct verdicts *verdicts);

#endif
