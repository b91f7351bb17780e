// expect: leak_here 301423 4
// Uses the corners of realloc: a null pointer, size zero, failure that keeps the old
// block, reallocarray overflow, shrinking, and growth into a mapped block.
#include "host.h"

#include <stdint.h>

// Volatile so that the compiler can neither fold nor reject the calls.
static void *volatile null;
static volatile size_t zero, huge = SIZE_MAX / 2;

__attribute__((noinline)) void leak_here(void)
{
    char *volatile block = realloc(null, 1023); // stays: 1023
    CHECK(block != NULL);

    block = malloc(300); // stays: 300
    CHECK(block != NULL);
    strcpy(block, "intact");
    CHECK(realloc(block, huge) == NULL && errno == ENOMEM);
    CHECK(reallocarray(block, huge, 4) == NULL && errno == ENOMEM);
    CHECK(calloc(huge, 4) == NULL && errno == ENOMEM);
    CHECK(strcmp(block, "intact") == 0);

    block = malloc(9000);
    block = realloc(block, 100); // stays: 100
    CHECK(block != NULL);

    block = calloc(5, 10);
    block = realloc(block, 300000); // stays: 300000
    CHECK(block != NULL && block[49] == 0);

    block = malloc(zero);
    CHECK(block != NULL);
    free(block);
    free(null);

    block = malloc(7000);
    CHECK(block != NULL && realloc(block, zero) == NULL); // glibc frees it
}

int main(void)
{
    leak_here();
    return 0;
}
