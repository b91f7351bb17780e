#include "output/text/colour.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/printable.h"

static bool is_wanted(FILE *out)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");

    return (refusal == NULL || *refusal == '\0') && terminal != NULL && *terminal != '\0' &&
           strcmp(terminal, "dumb") != 0 && isatty(fileno(out));
}

void colour_set(FILE *out, enum colour colour)
{
    static const char *const codes[] = {
        [COLOUR_PLAIN] = "\033[0m", [COLOUR_STRONG] = "\033[1m",  [COLOUR_NAME] = "\033[36m",
        [COLOUR_NOTE] = "\033[33m", [COLOUR_GROWTH] = "\033[31m", [COLOUR_LOSS] = "\033[32m",
    };
    /* Asked once, since a large report would make a system call for each figure. */
    static enum { UNKNOWN, WANTED, UNWANTED } answers[2];
    size_t stream = out == stderr;

    if (out != stdout && out != stderr)
        return;
    if (answers[stream] == UNKNOWN)
        answers[stream] = is_wanted(out) ? WANTED : UNWANTED;
    if (answers[stream] == WANTED)
        fputs(codes[colour], out);
}

void colour_write(FILE *out, enum colour colour, const char *text)
{
    colour_set(out, colour);
    printable_write(out, text);
    colour_set(out, COLOUR_PLAIN);
}
