/* Many small reads of a held process, for one system call a page. */
#ifndef NMT_PROC_PEEK_H
#define NMT_PROC_PEEK_H

#include "proc/maps.h"

struct peek {
    const struct remote *remote;
    const struct maps *maps;
    struct peek_page *pages;
};

void peek_open(struct peek *peek, const struct remote *remote, const struct maps *maps);
void peek_close(struct peek *peek);

/* False unless the process itself could read all of it. */
bool peek_read(struct peek *peek, uint64_t address, void *buffer, size_t size);

static inline bool peek_word(struct peek *peek, uint64_t address, uint64_t *word)
{
    return peek_read(peek, address, word, sizeof *word);
}

#endif
