/* Keeps 500 bytes from FUNCTION. As a library, it does so in its constructor, which may be before
 * the first call of malloc. */
#include <stddef.h>

void *FUNCTION(size_t size);

void *volatile kept;

__attribute__((constructor, noipa)) static void keep_early(void)
{
    kept = FUNCTION(500);
}
