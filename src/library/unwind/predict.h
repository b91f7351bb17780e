/* Guesses which busy stack a thread is on, and checks the guess by running its steps.
 *
 * The first guess is a stack that came with this return address and stack pointer after the same
 * two stacks as now: loops allocate in the same order each time round. After that, guesses form a
 * tree. Its root is the first that came with that address and pointer, and the step at which one
 * fails, with what stood there instead, leads to the next. The table is only a hint: every guess is
 * checked from its first step, so a collision costs time and never gives a wrong answer.
 *
 * One thread owns a predictor. */
#ifndef NMT_UNWIND_PREDICT_H
#define NMT_UNWIND_PREDICT_H

#include "unwind/hints.h"
#include "unwind/walk.h"

/* All threads share it, and it never changes. */
struct guess {
    uint32_t answer;
    struct step steps[];
};

struct predictor {
    struct hints guesses; /* of pointers, or NULL */
    uint32_t history;     /* 16 bits each of the last two answers */
    uint32_t branch;      /* where the last search of the tree ended */
    struct bounds_stack stack;
};

ALWAYS_INLINE const struct guess **predict_slot(const struct predictor *predictor,
                                                struct cpu_caller caller, uint32_t history)
{
    return (const struct guess **)predictor->guesses.slots +
           hints_index(&predictor->guesses, cpu_caller_pc(caller),
                       (uintptr_t)cpu_caller_base(caller), history);
}

/* The first guess, or NULL. */
ALWAYS_INLINE const struct guess *predict_first(const struct predictor *predictor,
                                                struct cpu_caller caller)
{
    return *predict_slot(predictor, caller, predictor->history);
}

ALWAYS_INLINE uint32_t predict_note(struct predictor *predictor, uint32_t answer)
{
    predictor->history = (predictor->history << 16) + answer * 0x2c1b3c6dU;
    return answer;
}

/* Call with an answer that was not the first guess. What came before a surprise is a poor hint. */
static inline uint32_t predict_note_surprise(struct predictor *predictor, uint32_t answer)
{
    return predict_note(predictor, predict_note(predictor, answer));
}

/* Whether the first guess is right after all, or one in the tree is; `stop` is where the first
 * one's plain steps stopped. Returns that answer, or else 0. */
uint32_t predict_again(struct predictor *predictor, struct cpu_caller caller, uintptr_t stop);

/* False if memory ran out. */
bool predict_start(struct predictor *predictor);

/* NULL if the walk has no steps, or memory ran out. */
const struct guess *predict_make_guess(const struct walk *walk, uint32_t answer);

/* Stores the guess for the stack that predict_again has just missed. */
void predict_learn(struct predictor *predictor, struct cpu_caller caller,
                   const struct guess *guess);

/* Call after an unload: the same addresses may now belong to other code. */
void predict_forget(struct predictor *predictor);

#endif
