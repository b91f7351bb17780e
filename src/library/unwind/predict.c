#include "unwind/predict.h"

#include "sys/hash.h"

#include <string.h>

static const struct hints_shape shape = {
    .slot_size = sizeof(struct guess *), .first_bits = 8, .most_bits = 14, .misses_per_slot = 1};

bool predict_start(struct predictor *predictor)
{
    return hints_start(&predictor->guesses, &shape);
}

/* Each guess agrees with the stack for longer than the last, unless another has taken its slot. */
static const struct guess *search_tree(struct predictor *predictor, struct cpu_caller caller)
{
    predictor->branch = 0;
    for (ptrdiff_t agreed = 0;;) {
        const struct guess *guess = *predict_slot(predictor, caller, predictor->branch);

        if (guess == NULL)
            return NULL;

        struct steps_parting parting = steps_run(guess->steps, caller, &predictor->stack);

        if (parting.step == NULL)
            return guess;
        if (parting.step - guess->steps <= agreed)
            return NULL;
        agreed = parting.step - guess->steps;
        predictor->branch = (uint32_t)hash_mix((uintptr_t)parting.step << 16, parting.found);
    }
}

uint32_t predict_again(struct predictor *predictor, struct cpu_caller caller, uintptr_t stop)
{
    enum { PATIENCE = 4 };
    const struct guess **first = predict_slot(predictor, caller, predictor->history);

    if (stop < LEDGER_FIRST_ADDRESS &&
        steps_finish((*first)->steps, stop, caller, &predictor->stack))
        return predict_note(predictor, (*first)->answer);

    const struct guess *guess = search_tree(predictor, caller);

    if (guess == NULL)
        return 0;
    /* A first guess that is usually right should outlast an exception. */
    if (*first == NULL ||
        hash_spread((uint64_t)predictor->guesses.misses_left) < UINT64_MAX / PATIENCE)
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
    *predict_slot(predictor, caller, predictor->branch) = guess;
}

void predict_forget(struct predictor *predictor)
{
    hints_clear(&predictor->guesses, &shape);
}
