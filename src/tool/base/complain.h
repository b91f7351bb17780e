/* The tool's messages to the user. */
#ifndef NMT_BASE_COMPLAIN_H
#define NMT_BASE_COMPLAIN_H

/* Prints "nmt: MESSAGE" on stderr, safe for a terminal whatever the arguments hold. */
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);

#endif
