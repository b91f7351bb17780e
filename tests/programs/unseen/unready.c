/* Defines functions of libc's that cannot run before the loader has relocated the executable. With
 * COPIES, it also takes its own copies of two of the loader's variables. */
#include <link.h>
#include <stddef.h>

extern void *__libc_stack_end; // NOLINT(*-reserved-identifier,cert-dcl*)

static int calls;
static int *volatile relocated = &calls;

int strcmp(const char *a, const char *b)
{
    for (++*relocated; *a != '\0' && *a == *b; a++)
        b++;
    return (unsigned char)*a - (unsigned char)*b;
}

size_t strlen(const char *text)
{
    size_t length = 0;

    for (++*relocated; text[length] != '\0';)
        length++;
    return length;
}

void *memset(void *place, int byte, size_t size)
{
    for (++*relocated; size > 0;)
        ((volatile char *)place)[--size] = (char)byte;
    return place;
}

void *memcpy(void *to, const void *from, size_t size)
{
    for (++*relocated; size-- > 0;)
        ((volatile char *)to)[size] = ((const char *)from)[size];
    return to;
}

int main(void)
{
#ifdef COPIES
    return _r_debug.r_map == NULL || __libc_stack_end == NULL;
#endif
}
