/* How the tool's functions fail: they return false or NULL and leave a message for the user. */
#ifndef NMT_BASE_ERROR_H
#define NMT_BASE_ERROR_H

#include <stdbool.h>

enum {
    ERROR_STATUS = 2, /* the exit status for bad usage or unusable data */
    ERROR_MAX = 4608, /* a path and a sentence */
};

/* The message names the thing, the cause and the next step. It has no "nmt: " and no newline, and
 * may quote a path, so it is users' text. */
struct error {
    char message[ERROR_MAX];
};

/* The arguments may include `error->message`. */
__attribute__((format(printf, 2, 3))) void error_set(struct error *error, const char *format, ...);

/* Sets the message and is false. A macro, so that static analysis sees the value. */
#define fail(...) (error_set(__VA_ARGS__), false)

#endif
