#include "unwind/predict.h"
#include "support/checks.h"
#include "sys/pages.h"

#include <stdlib.h>

/* Stacks that only their return addresses tell apart: each bit of a path chooses one. */
enum { FORKS = 8, PATHS = 1 << FORKS, ROUNDS = 20000, FRAME_WORDS = 3 };

static uintptr_t stack[(FORKS + 1) * FRAME_WORDS];

static uintptr_t address_of(unsigned path, unsigned frame)
{
    return frame == 0 ? 0x400000 : 0x500000 + (path >> (frame - 1) & 1) * 0x40;
}

static struct cpu_caller enter(unsigned path)
{
    for (size_t frame = 0; frame <= FORKS; frame++)
        stack[frame * FRAME_WORDS] = address_of(path, frame);
    return cpu_caller_at(stack[0], stack, 0);
}

/* Steps from frame `guarded` on are read within bounds. */
static const struct guess *make_guess(unsigned path, unsigned guarded)
{
    static struct walk walk;

    walk.step_count = 0;
    for (unsigned frame = 0; frame <= FORKS; frame++) {
        if (frame == guarded)
            walk.steps[walk.step_count++] =
                (struct step){0, STEPS_GUARD + STEPS_GUARD_UNIT * frame};
        walk.steps[walk.step_count++] = (struct step){frame * FRAME_WORDS, address_of(path, frame)};
    }
    walk.steps[walk.step_count++] = (struct step){0, STEPS_DONE};
    return predict_make_guess(&walk, path + 1);
}

static void stacks_in_any_order_are_soon_all_guessed(void **state)
{
    const unsigned guarded = (unsigned)(uintptr_t)*state;
    struct predictor predictor = {
        .stack.known = {(uintptr_t)stack, (uintptr_t)(stack + LENGTH(stack))}};
    const struct guess *guesses[PATHS];
    unsigned seed = 1, late_misses = 0;

    assert_true(predict_start(&predictor));
    for (unsigned path = 0; path < PATHS; path++)
        guesses[path] = make_guess(path, guarded);
    for (unsigned round = 0; round < 2 * ROUNDS; round++) {
        unsigned path = rand_r(&seed) % PATHS;
        struct cpu_caller caller = enter(path);
        const struct guess *first = predict_first(&predictor, caller);
        uint32_t answer =
            predict_again(&predictor, caller,
                          first == NULL ? UINTPTR_MAX : steps_run_plain(first->steps, caller));

        if (answer != 0) {
            assert_int_equal(answer, path + 1);
        } else {
            predict_learn(&predictor, caller, guesses[path]);
            late_misses += round >= ROUNDS;
        }
    }
    assert_in_range(late_misses, 0, ROUNDS / 10);
    pages_destroy(&pages_tables);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(stacks_in_any_order_are_soon_all_guessed, (void *)(FORKS + 1)),
        cmocka_unit_test_prestate(stacks_in_any_order_are_soon_all_guessed, (void *)3),
        cmocka_unit_test_prestate(stacks_in_any_order_are_soon_all_guessed, (void *)0),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
