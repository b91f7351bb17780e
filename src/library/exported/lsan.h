/* LeakSanitizer's interface, for the programs that look for it by weak symbols or with dlsym. */
#ifndef NMT_EXPORTED_LSAN_H
#define NMT_EXPORTED_LSAN_H

#include "sys/elf_image.h"

/* Makes the functions visible, unless a real sanitizer is there. Takes the executable and
 * libnmt.so, and calls no other object. */
void lsan_reveal(const struct link_map *first, const struct link_map *tracker);

/* Looks for the functions that the program itself defines. Call once, when tracking has started. */
void lsan_start(void);

/* Asks those functions, as LeakSanitizer does at exit. */
void lsan_before_scan(void);

#endif
