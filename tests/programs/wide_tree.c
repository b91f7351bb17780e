/* Leaks from 100,000 stacks: every sequence of five of the functions step0 to step9. The Nth
 * stack, counted from 1 in the order of their digits, holds 1 + N % 100 bytes, and the last 1 MB.
 */
#include <stdlib.h>

enum { STEPS = 10, LEVELS = 5, STACKS = 100000 };

typedef void step(int level);
static step *const volatile steps[STEPS];
static void *volatile kept;
static volatile int last_step;
static size_t count;

#define STEP(digit)                                                                                \
    __attribute__((noinline)) static void step##digit(int level)                                   \
    {                                                                                              \
        if (level == LEVELS)                                                                       \
            kept = malloc(++count == STACKS ? 1 << 20 : 1 + count % 100);                          \
        for (volatile int i = 0; level < LEVELS && i < STEPS; i++)                                 \
            steps[i](level + 1);                                                                   \
        last_step = digit;                                                                         \
    }

STEP(0)
STEP(1)
STEP(2)
STEP(3)
STEP(4)
STEP(5)
STEP(6)
STEP(7)
STEP(8)
STEP(9)

static step *const volatile steps[STEPS] = {step0, step1, step2, step3, step4,
                                            step5, step6, step7, step8, step9};

int main(void)
{
    for (volatile int i = 0; i < STEPS; i++)
        steps[i](1);
    return 0;
}
