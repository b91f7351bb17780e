#include "unwind/predict.h"

#include <string.h>

static const struct hints_shape shape = {
    .slot_size = sizeof(struct guess *), .first_bits = 8, .most_bits = 14, .misses_per_slot = 1};

bool predict_start(struct predictor *predictor)
{
    return hints_start(&predictor->guesses, &shape);
}

uint32_t predict_again(struct predictor *predictor, struct cpu_caller caller, uintptr_t stop)
{
    const struct guess **first = predict_slot(predictor, caller, predictor->history);

    if (stop < LEDGER_FIRST_ADDRESS &&
        steps_finish((*first)->steps, stop, caller, &predictor->stack))
        return predict_note(predictor, (*first)->answer);

    const struct guess *guess = *predict_slot(predictor, caller, 0);

    if (guess == NULL || guess == *first ||
        !steps_finish(guess->steps, steps_run_plain(guess->steps, caller), caller,
                      &predictor->stack))
        return 0;
    *first = guess;
    hints_note_miss(&predictor->guesses, &shape);
    return predict_note_surprise(predictor, guess->answer);
}

const struct guess *predict_make_guess(const struct walk *walk, uint32_t answer)
{
    size_t size = walk->step_count * sizeof *walk->steps;
    struct guess *guess = size == 0 ? NULL : hints_take(sizeof *guess + size);

    if (guess != NULL) {
        guess->answer = answer;
        memcpy(guess->steps, walk->steps, size);
    }
    return guess;
}

void predict_learn(struct predictor *predictor, struct cpu_caller caller, const struct guess *guess)
{
    hints_note_miss(&predictor->guesses, &shape);
    *predict_slot(predictor, caller, predictor->history) = guess;
    *predict_slot(predictor, caller, 0) = guess;
}

void predict_forget(struct predictor *predictor)
{
    hints_clear(&predictor->guesses, &shape);
}
