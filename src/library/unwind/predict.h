/* Guesses which known stack a thread is on, and checks the guess by running its steps.
 *
 * The first guess is the stack that last came with this return address and stack pointer after the
 * same stack as now: loops allocate in the same order each time round. When
 * it fails, the frames that did match and the address found instead are the key to a guess that
 * matches further. The tables are only hints: every guess is checked from its first step, so a
 * collision or an evicted entry costs time and never gives a wrong answer.
 *
 * One thread owns a predictor. */
#ifndef NMT_UNWIND_PREDICT_H
#define NMT_UNWIND_PREDICT_H

#include "sys/hash.h"
#include "unwind/steps.h"

enum { PREDICT_RECENT_BITS = 11, PREDICT_WAYS = 4 };

struct guess {
    uint32_t key; /* 0 if empty */
    uint32_t answer;
    const uint64_t *steps;
};

struct predictor {
    struct bounds_stack stack;
    struct guess *guesses; /* in buckets of PREDICT_WAYS */
    uint32_t bucket_count;
    uint32_t guess_count;
    uint32_t last_answer;
    /* After a miss: where the new stack belongs, and the guess that it parts from. */
    uint32_t missing_key;
    struct guess sibling;
    struct guess recent[1 << PREDICT_RECENT_BITS];
};

static inline uint32_t predict_key(uint64_t value)
{
    return (uint32_t)(hash_spread(value) >> 32) | 1;
}

/* Measured from the thread pointer, so that the guesses stay good for the predictor's next owner.
 */
static inline uint32_t predict_first_key(struct cpu_caller caller)
{
    return predict_key(*caller.return_slot +
                       (((uintptr_t)caller.return_slot - cpu_thread_pointer()) << 24));
}

static inline uint32_t predict_recent_key(const struct predictor *predictor, uint32_t first_key)
{
    return (first_key ^ predictor->last_answer * 0x9e3779b1U) | 1;
}

static inline struct guess *predict_recent(struct predictor *predictor, uint32_t key)
{
    return &predictor->recent[key >> (32 - PREDICT_RECENT_BITS)];
}

/* `stop` is where the recent guess failed, or NULL if it was not tried. */
uint32_t predict_slow(struct predictor *predictor, struct cpu_caller caller,
                      struct steps_stop stop);

/* The answer that was stored for the current stack, or 0. */
ALWAYS_INLINE uint32_t predict(struct predictor *predictor, struct cpu_caller caller)
{
    uint32_t key = predict_recent_key(predictor, predict_first_key(caller));
    const struct guess *guess = predict_recent(predictor, key);
    struct steps_stop stop = {0};

    if (likely(guess->key == key)) {
        stop = steps_run(guess->steps, caller, &predictor->stack);
        if (likely(steps_matched(stop)))
            return predictor->last_answer = guess->answer;
    }
    return predict_slow(predictor, caller, stop);
}

/* Stores the answer for the stack that predict has just missed. The steps must stay where they are.
 */
void predict_learn(struct predictor *predictor, struct cpu_caller caller, const uint64_t *steps,
                   enum steps_kind kind, uint32_t answer);

/* Call after an unload: the same addresses may now belong to other code. */
void predict_forget(struct predictor *predictor);

/* Gives back the budget that all predictors share, in a forked child. */
void predict_reset(void);

#endif
