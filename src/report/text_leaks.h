/* A view of leaks as text: the verdict, the processes and notes, then the sites that lost blocks.
 */
#ifndef NMT_REPORT_TEXT_LEAKS_H
#define NMT_REPORT_TEXT_LEAKS_H

#include "report/text_page.h"

void text_leaks_write(const struct text_page *page);

#endif
