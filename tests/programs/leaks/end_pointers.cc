// usage: end_pointers WAY SIZE. Loses zeroed blocks that are no empty arrays.
// "calloc", "new" and "array" make 100 in a row, and keep the last. "end" keeps only the end of one
// from calloc, and "array_end" that of one from operator new[].
#include "leaks.h"

static char *volatile kept;

APART char *make(const char *way, size_t size)
{
    if (strncmp(way, "array", 5) == 0)
        return new char[size]();
    if (strcmp(way, "new") == 0)
        return static_cast<char *>(memset(operator new(size), 0, size));
    return static_cast<char *>(calloc(1, size));
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);

    size_t size = strtoul(argv[2], nullptr, 10);
    bool keeps_end = strstr(argv[1], "end") != nullptr;

    for (int i = 0; i < (keeps_end ? 1 : 100); i++)
        kept = make(argv[1], size) + (keeps_end ? size : 0);
}
