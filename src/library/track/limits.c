#include "track/limits.h"

#include <string.h>

bool limits_are_set;

/* A rule's number is its index plus one, and 0 is none. */
static struct {
    const struct limit_rules *rules;
    uint8_t total;
    _Atomic uint64_t live_bytes[LIMIT_MAX_RULES + 1];
} limits;

void limits_start(const struct limit_rules *rules)
{
    memset(&limits, 0, sizeof limits);
    limits.rules = rules;
    limits_are_set = rules->count != 0;
    for (size_t i = 0; i < rules->count; i++) {
        if (rules->rules[i].category[0] == '\0')
            limits.total = (uint8_t)(i + 1);
    }
}

uint8_t limits_for(const char *category, bool is_library)
{
    for (size_t i = 0; i < limits.rules->count; i++) {
        if (limit_rule_names(&limits.rules->rules[i], category, is_library))
            return (uint8_t)(i + 1);
    }
    return 0;
}

/* No block is larger, and the sums must not wrap on a request that is. */
static uint64_t weight(struct block block)
{
    const uint64_t largest = UINT64_C(1) << CPU_ADDRESS_BITS;

    return block.size < largest ? block.size : largest;
}

static const struct limit_rule *rule_of(uint8_t number)
{
    return &limits.rules->rules[number - 1];
}

/* The rules of one mode that a block comes under, the narrower first. Either may be 0. */
struct scope {
    uint8_t own, total;
};

static uint8_t if_mode(uint8_t number, bool is_fatal)
{
    return number != 0 && rule_of(number)->is_fatal == is_fatal ? number : 0;
}

static struct scope scope_of(struct block block, bool is_fatal)
{
    if (block.site < sites_first)
        return (struct scope){0};
    return (struct scope){if_mode(sites_limit(block.site), is_fatal),
                          if_mode(limits.total, is_fatal)};
}

/* True if the sum is then past the rule. */
static bool add(uint8_t number, uint64_t bytes)
{
    return number != 0 &&
           atomic_fetch_add(&limits.live_bytes[number], bytes) + bytes > rule_of(number)->bytes;
}

static const struct limit_rule *add_to_scope(struct scope scope, uint64_t bytes)
{
    bool past_own = add(scope.own, bytes);

    if (add(scope.total, bytes))
        return rule_of(scope.total);
    return past_own ? rule_of(scope.own) : NULL;
}

static bool fits(uint8_t number, uint64_t bytes)
{
    return number == 0 ||
           load_relaxed(&limits.live_bytes[number]) + bytes <= rule_of(number)->bytes;
}

static bool add_if_it_fits(uint8_t number, uint64_t bytes)
{
    if (number == 0)
        return true;

    uint64_t live = load_relaxed(&limits.live_bytes[number]);

    do {
        if (live + bytes > rule_of(number)->bytes)
            return false;
    } while (!atomic_compare_exchange_weak(&limits.live_bytes[number], &live, live + bytes));
    return true;
}

const struct limit_rule *limits_reserve(struct block block, bool may_refuse)
{
    struct scope scope = scope_of(block, false);
    uint64_t bytes = weight(block);

    if (!may_refuse) {
        add_to_scope(scope, bytes);
        return NULL;
    }
    /* Looking first keeps what the total refuses out of the category's sum. */
    if (fits(scope.own, bytes) && !fits(scope.total, bytes))
        return rule_of(scope.total);
    if (!add_if_it_fits(scope.own, bytes))
        return rule_of(scope.own);
    if (add_if_it_fits(scope.total, bytes))
        return NULL;
    add(scope.own, -bytes);
    return rule_of(scope.total);
}

void limits_cancel(struct block block)
{
    add_to_scope(scope_of(block, false), -weight(block));
}

const struct limit_rule *limits_confirm(struct block block)
{
    return add_to_scope(scope_of(block, true), weight(block));
}

const struct limit_rule *limits_charge(struct block block)
{
    limits_reserve(block, false);
    return limits_confirm(block);
}

void limits_release(struct block block)
{
    if (!limits_are_set || block.site < sites_first)
        return;
    add(limits.total, -weight(block));
    add(sites_limit(block.site), -weight(block));
}
