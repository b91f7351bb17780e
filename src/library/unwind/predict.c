#include "unwind/predict.h"

#include "sys/pages.h"

#include <string.h>

enum {
    FIRST_BUCKETS = 64,
    BUCKET_SIZE = PREDICT_WAYS * sizeof(struct guess),
    /* For all threads together. Past it, tables stop growing and old guesses give way. */
    BUDGET = 256 << 20,
    /* Beyond this many guesses, a walk is as quick. */
    MAX_TRIES = 12,
};

static _Atomic size_t budget_used;

static struct guess *bucket_of(const struct predictor *predictor, uint32_t key)
{
    return &predictor->guesses[((uint64_t)key * predictor->bucket_count >> 32) * PREDICT_WAYS];
}

static inline struct guess *find(const struct predictor *predictor, uint32_t key)
{
    if (unlikely(predictor->bucket_count == 0))
        return NULL;

    struct guess *bucket = bucket_of(predictor, key);
    unsigned hits = 0;

    /* Without branches, since which way holds the key is a coin toss. */
#pragma GCC unroll 4
    for (unsigned way = 0; way < PREDICT_WAYS; way++)
        hits |= (unsigned)(bucket[way].key == key) << way;
    return hits == 0 ? NULL : &bucket[__builtin_ctz(hits)];
}

static void put(struct predictor *predictor, struct guess guess)
{
    struct guess *bucket = bucket_of(predictor, guess.key);
    size_t way = 0;

    while (way < PREDICT_WAYS && bucket[way].key != 0 && bucket[way].key != guess.key)
        way++;
    if (way == PREDICT_WAYS || bucket[way].key == 0)
        predictor->guess_count++;
    bucket[way < PREDICT_WAYS ? way : predictor->guess_count % PREDICT_WAYS] = guess;
}

static void grow(struct predictor *predictor)
{
    struct guess *old = predictor->guesses;
    size_t old_count = predictor->bucket_count;
    size_t count = old_count == 0 ? FIRST_BUCKETS : old_count * 2;
    struct guess *guesses = NULL;

    predictor->guess_count = 0;
    if (load_relaxed(&budget_used) + old_count * BUCKET_SIZE <= BUDGET)
        guesses = pages_take(&pages_tables, count * BUCKET_SIZE);
    if (guesses == NULL)
        return;
    atomic_fetch_add(&budget_used, old_count * BUCKET_SIZE);
    pages_populate(guesses, count * BUCKET_SIZE);
    predictor->guesses = guesses;
    atomic_signal_fence(memory_order_seq_cst); /* a signal handler may jump away from here */
    predictor->bucket_count = (uint32_t)count;
    for (size_t i = 0; i < old_count * PREDICT_WAYS; i++) {
        if (old[i].key != 0)
            put(predictor, old[i]);
    }
    pages_release(old, old_count * BUCKET_SIZE);
}

static uint32_t remember(struct predictor *predictor, uint32_t first_key, struct guess guess)
{
    guess.key = predict_recent_key(predictor, first_key);
    *predict_recent(predictor, guess.key) = guess;
    return predictor->last_answer = guess.answer;
}

uint32_t predict_slow(struct predictor *predictor, struct cpu_caller caller, struct steps_stop stop)
{
    uint32_t first_key = predict_first_key(caller);
    const struct guess *guess =
        stop.step == NULL ? find(predictor, first_key)
                          : predict_recent(predictor, predict_recent_key(predictor, first_key));
    uint64_t prefix = first_key;
    size_t summed = 0;

    predictor->missing_key = first_key;
    predictor->sibling.key = 0;
    for (unsigned tries = 0; guess != NULL && tries < MAX_TRIES; tries++) {
        const uint64_t *steps = guess->steps;

        if (tries > 0 || stop.step == NULL)
            stop = steps_run(steps, caller, &predictor->stack);
        if (steps_matched(stop))
            return remember(predictor, first_key, *guess);
        /* A guess that matches no further than the last one came from a collision. */
        if (tries > 0 && (size_t)(stop.step - steps) <= summed)
            break;
        for (; steps + summed < stop.step; summed++)
            prefix = prefix * 5 + steps[summed];

        uint32_t sibling_key = predict_key(prefix ^ steps_address(*stop.step));

        predictor->missing_key = predict_key(prefix ^ stop.found);
        predictor->sibling = (struct guess){sibling_key, guess->answer, guess->steps};
        guess = find(predictor, predictor->missing_key);
    }
    return 0;
}

void predict_learn(struct predictor *predictor, struct cpu_caller caller, const uint64_t *steps,
                   enum steps_kind kind, uint32_t answer)
{
    uint32_t first_key = predict_first_key(caller);
    struct guess guess = {first_key, answer, steps};

    if (kind == STEPS_USELESS)
        return;
    remember(predictor, first_key, guess);
    if (predictor->guess_count >= predictor->bucket_count * (PREDICT_WAYS / 2))
        grow(predictor);
    if (predictor->bucket_count == 0)
        return;
    guess.key = predictor->missing_key;
    put(predictor, guess);
    /* The way back, for when the new stack is the guess and the old one is the truth. */
    if (predictor->sibling.key != 0 && find(predictor, predictor->sibling.key) == NULL)
        put(predictor, predictor->sibling);
}

void predict_forget(struct predictor *predictor)
{
    size_t size = (size_t)predictor->bucket_count * BUCKET_SIZE;

    memset(predictor->recent, 0, sizeof predictor->recent);
    if (predictor->guesses != NULL)
        memset(predictor->guesses, 0, size);
    predictor->guess_count = 0;
}

void predict_reset(void)
{
    store_relaxed(&budget_used, 0);
}
