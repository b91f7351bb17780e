/* Keeps 100 each of three copies of a string: of 11, 4 and 2 bytes. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static void *volatile sink;
static const char *volatile text = "0123456789";

__attribute__((noipa)) static void keep_copies(void)
{
    static char buffer[PATH_MAX];

    sink = strdup(text);
    sink = strndup(text, 3);
    sink = realpath("/", NULL);
    sink = realpath("/", buffer);
    free(sink = strdup(text));
}

int main(void)
{
    for (int i = 0; i < 100; i++)
        keep_copies();
}
