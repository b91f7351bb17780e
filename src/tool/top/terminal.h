/* The whole terminal, through ncurses: lines of users' text out, keys in. */
#ifndef NMT_TOP_TERMINAL_H
#define NMT_TOP_TERMINAL_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* A key is a Unicode character or one of these. */
enum terminal_key {
    TERMINAL_NO_KEY = -32, /* the time is up, or the screen must be drawn again */
    TERMINAL_STOP,         /* a signal asks us to end, or the terminal is gone */
    TERMINAL_UP,
    TERMINAL_DOWN,
    TERMINAL_LEFT,
    TERMINAL_RIGHT,
    TERMINAL_PAGE_UP,
    TERMINAL_PAGE_DOWN,
    TERMINAL_HOME,
    TERMINAL_END,
    TERMINAL_BACKSPACE,
    TERMINAL_ENTER = '\n',
    TERMINAL_ESCAPE = 27,
};

enum terminal_style { TERMINAL_PLAIN, TERMINAL_BOLD, TERMINAL_REVERSE };

struct terminal_size {
    size_t rows, columns;
};

/* Whether standard input and output are a terminal. Changes nothing. */
bool terminal_check(struct error *error);

bool terminal_open(struct error *error);
/* Restores the terminal. If a signal caused TERMINAL_STOP, the process then dies of it. */
void terminal_close(void);

int terminal_wait(uint64_t timeout_ns);

/* Drawing begins on a blank screen, and nothing shows before terminal_show. */
struct terminal_size terminal_begin(void);
/* Writes UTF-8 from `column` on, less its first `skipped` columns, and styles the rest of the row.
 * What does not fit is left out. */
void terminal_write(size_t row, size_t column, size_t skipped, enum terminal_style style,
                    const char *text);
void terminal_show(void);

#endif
