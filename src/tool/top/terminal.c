#include "top/terminal.h"

#include "base/clock.h"

#define NCURSES_WIDECHAR 1

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <unistr.h>
#include <wchar.h>

enum { ESCAPE_DELAY_MS = 50, DELETE = 127 };

static const int ending_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

static SCREEN *screen;
static sigset_t usual_mask;
static volatile sig_atomic_t ending_signal;

static void note_signal(int number)
{
    ending_signal = number;
}

/* They are blocked except while we wait, so that none falls between a look and the wait. */
static void catch_signals(void)
{
    sigset_t caught;

    sigemptyset(&caught);
    sigaddset(&caught, SIGWINCH);
    for (size_t i = 0; i < sizeof ending_signals / sizeof *ending_signals; i++) {
        if (signal(ending_signals[i], note_signal) == SIG_IGN)
            signal(ending_signals[i], SIG_IGN);
        sigaddset(&caught, ending_signals[i]);
    }
    sigprocmask(SIG_BLOCK, &caught, &usual_mask);
}

bool terminal_check(struct error *error)
{
    if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
        return true;
    return fail(error,
                "standard %s is not a terminal; for a script or a log, use `nmt detail` or "
                "`nmt watch`",
                isatty(STDOUT_FILENO) ? "input" : "output");
}

static void restore(void)
{
    if (screen == NULL)
        return;
    endwin();
    delscreen(screen);
    screen = NULL;
}

bool terminal_open(struct error *error)
{
    const char *type = getenv("TERM");

    setlocale(LC_CTYPE, "");
    catch_signals();
    screen = newterm(NULL, stdout, stdin);
    if (screen == NULL || tigetstr("cup") == NULL) {
        terminal_close();
        return fail(error,
                    "TERM is '%s', which is unknown or cannot move the cursor; try TERM=xterm",
                    type != NULL ? type : "");
    }
    atexit(restore); /* running out of memory exits */
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    return true;
}

void terminal_close(void)
{
    restore();
    sigprocmask(SIG_SETMASK, &usual_mask, NULL);
    if (ending_signal != 0) {
        signal(ending_signal, SIG_DFL);
        raise(ending_signal);
    }
}

static int name_key(wint_t code)
{
    static const struct {
        wint_t code;
        enum terminal_key key;
    } keys[] = {
        {KEY_UP, TERMINAL_UP},         {KEY_DOWN, TERMINAL_DOWN},
        {KEY_LEFT, TERMINAL_LEFT},     {KEY_RIGHT, TERMINAL_RIGHT},
        {KEY_PPAGE, TERMINAL_PAGE_UP}, {KEY_NPAGE, TERMINAL_PAGE_DOWN},
        {KEY_HOME, TERMINAL_HOME},     {KEY_END, TERMINAL_END},
        {KEY_ENTER, TERMINAL_ENTER},   {KEY_BACKSPACE, TERMINAL_BACKSPACE},
    };

    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        if (keys[i].code == code)
            return keys[i].key;
    }
    return TERMINAL_NO_KEY;
}

int terminal_wait(uint64_t timeout_ns)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    struct timespec limit = clock_to_timespec(timeout_ns);
    wint_t code;
    int kind = get_wch(&code);

    if (kind == ERR) {
        ppoll(&input, 1, &limit, &usual_mask);
        if (ending_signal != 0 || (input.revents & (POLLHUP | POLLERR | POLLNVAL)) != 0)
            return TERMINAL_STOP;
        kind = get_wch(&code);
    }
    if (kind == ERR)
        return TERMINAL_NO_KEY;
    if (kind == KEY_CODE_YES)
        return name_key(code);
    if (code == '\f')
        clearok(curscr, true);
    return code == '\b' || code == DELETE ? TERMINAL_BACKSPACE : (int)code;
}

struct terminal_size terminal_begin(void)
{
    erase();
    return (struct terminal_size){(size_t)LINES, (size_t)COLS};
}

void terminal_write(size_t row, size_t column, size_t skipped, enum terminal_style style,
                    const char *text)
{
    static const attr_t attributes[] = {A_NORMAL, A_BOLD, A_REVERSE};
    const uint8_t *next = (const uint8_t *)text;
    size_t end = 0; /* of the text so far, in columns */
    ucs4_t character;

    if (row >= (size_t)LINES || column >= (size_t)COLS)
        return;
    move((int)row, (int)column);
    while ((next = u8_next(&character, next)) != NULL) {
        /* The locale may lack the character. */
        wchar_t shown = wcwidth((wchar_t)character) >= 0 ? (wchar_t)character : L'?';
        size_t start = end;

        end += (size_t)wcwidth(shown);
        if (column + end > skipped + (size_t)COLS)
            break;
        if (start >= skipped)
            addnwstr(&shown, 1);
    }
    mvchgat((int)row, (int)column, -1, attributes[style], 0, NULL);
}

void terminal_show(void)
{
    refresh();
}
