/* Users' text inside the JSON of a web page. */
#ifndef NMT_OUTPUT_HTML_HTML_TEXT_H
#define NMT_OUTPUT_HTML_HTML_TEXT_H

#include <stdio.h>

#include "base/arena.h"

/* Writes the text, as printable_write shows it, as a JSON string; null for NULL. The result is
 * ASCII with no '<', so it cannot end the element that holds it. */
void html_text_write(FILE *out, const char *text);

/* Numbers distinct texts from 0, in the order met, and keeps copies. Zeroed, it is empty. */
struct html_texts {
    struct html_text_entry *entries;
    struct arena arena;
};

size_t html_text_number(struct html_texts *texts, const char *text);

/* Writes them as a JSON array, and frees them. */
void html_text_finish(FILE *out, struct html_texts *texts);

#endif
