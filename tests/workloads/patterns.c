// Compiles and keeps random regular expressions. glibc's parser is recursive, so their nesting
// gives a great many distinct stacks in real, optimised code. usage: patterns COUNT
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NESTING = 12, MAX_LENGTH = 512 };

static unsigned choose(unsigned count)
{
    static unsigned long state = 88172645463325252u;

    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    return (state >> 20) % count;
}

static void write_pattern(char *end)
{
    static const char *const openings[] = {"(", "a(", "b|(", "c|d("};
    static const char *const leaves[] = {"[a-f]", "x[0-9]", "y|\\w", "z|z\\s"};
    unsigned nesting = MAX_NESTING - choose(6);

    for (unsigned i = 0; i < nesting; i++) {
        end = stpcpy(end, openings[choose(4)]);
        if (i + 4 >= nesting)
            end = stpcpy(end, leaves[choose(4)]);
    }
    for (unsigned i = 0; i < nesting; i++)
        end = stpcpy(end, ")");
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return fputs("usage: patterns COUNT\n", stderr), 2;
    for (long left = atol(argv[1]); left > 0; left--) {
        char pattern[MAX_LENGTH];
        regex_t compiled;

        write_pattern(pattern);
        if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
            return fprintf(stderr, "cannot compile %s\n", pattern), 1;
    }
    return 0;
}
