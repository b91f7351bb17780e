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

static void a_frame_pointer_that_leads_nowhere_is_a_parting(void **state)
{
    const struct step steps[] = {{0, address_of(0, 0)},
                                 {0, STEPS_GUARD + STEPS_GUARD_UNIT},
                                 {STEPS_FOLLOW | 1, address_of(0, 1)},
                                 {0, STEPS_DONE}};
    struct bounds_stack bounds = {.known = {(uintptr_t)stack, (uintptr_t)(stack + LENGTH(stack))}};

    (void)state;
    stack[1] = (uintptr_t)&stack[FRAME_WORDS - 1];
    assert_null(steps_run(steps, enter(0), &bounds).step);
    assert_int_equal(steps_run(steps, enter(1), &bounds).found, address_of(1, 1));
    stack[1] = 8;
    assert_ptr_equal(steps_run(steps, enter(0), &bounds).step, &steps[2]);
    assert_int_equal(steps_run(steps, enter(0), &bounds).found, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(stacks_in_any_order_are_soon_all_guessed, (void *)(FORKS + 1)),
        cmocka_unit_test_prestate(stacks_in_any_order_are_soon_all_guessed, (void *)3),
        cmocka_unit_test_prestate(stacks_in_any_order_are_soon_all_guessed, (void *)0),
        cmocka_unit_test(a_frame_pointer_that_leads_nowhere_is_a_parting),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
