/* Counts the loader's namespaces, of which dlmopen and audit modules make more. */
#ifndef NMT_SYS_NAMESPACES_H
#define NMT_SYS_NAMESPACES_H

#include <link.h>
#include <stdbool.h>

/* Notes how many there are now. Calls no other object. `first` is the executable. */
void namespaces_note(const struct link_map *first);

/* Notes that there is one, so that any other counts as added. */
void namespaces_note_one(const struct link_map *first);

/* Whether there are more than were noted. Before glibc 2.35, one that was closed leaves no trace.
 */
bool namespaces_have_grown(void);

#endif
