// Interns a stack that starts in a wrapper and has an inlined call, and its first frame alone.
// Prints their ids, and then the first with each set of options. Allocates nothing.
#include <nmt.h>

#include <assert.h>
#include <stdio.h>
#include <unistd.h>

static nmt_stack whole, cut;

__attribute__((noinline)) static void xmalloc(void)
{
    whole = nmt_stack_here(0, 0);
    cut = nmt_stack_here(0, 1);
}

__attribute__((always_inline)) static inline void inner(void)
{
    xmalloc();
}

int main(void)
{
    static char buffer[BUFSIZ];

    setvbuf(stdout, buffer, _IOLBF, sizeof buffer);
    inner();
    printf("%u %u\n", whole, cut);
    for (unsigned options = 0; options <= (NMT_SHOW_HIDDEN | NMT_NO_INLINED); options++) {
        puts("");
        assert(nmt_stack_print(whole, STDOUT_FILENO, options) == 0);
    }
    assert(nmt_stack_print(whole + cut, STDOUT_FILENO, 0) == NMT_FAILED);
    assert(nmt_stack_print(whole, -1, 0) == NMT_FAILED);
    assert(nmt_stack_print(whole, 999, 0) == NMT_FAILED);
    assert(nmt_snapshot("missing/now.nmt") == NMT_FAILED && nmt_snapshot(NULL) == NMT_FAILED);
    assert(nmt_snapshot("now.nmt") == 0 && nmt_snapshot("-") == 0);
}
