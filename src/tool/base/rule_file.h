/* Text files of one rule a line, as people save them. A byte-order mark, the kind of line end,
 * blank lines, lines that begin with # and the space around a rule all mean nothing. Each of
 * Unicode's spaces, such as the no-break space, is read as a plain one. */
#ifndef NMT_BASE_RULE_FILE_H
#define NMT_BASE_RULE_FILE_H

#include "base/arena.h"
#include "base/error.h"

enum { RULE_FILE_MAX_BYTES = 1 << 20 };

struct rule_line {
    char *text; /* trimmed, and not empty; the caller may change it */
    unsigned number;
};

/* Begin with `path` set, and the rest zero. */
struct rule_file {
    const char *path;
    char *next;
    unsigned line_count;
};

/* Reads the whole file, which may be a pipe, into the arena. */
bool rule_file_open(struct rule_file *file, struct arena *arena, struct error *error);

/* False at the end of the file. */
bool rule_file_next(struct rule_file *file, struct rule_line *line);

/* Cuts off the space at the end, and returns what follows that at the start. */
char *rule_file_trim(char *text);

#endif
