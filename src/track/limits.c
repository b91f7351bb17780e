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

static const struct limit_rule *charge(uint8_t number, uint64_t bytes)
{
    if (number == 0)
        return NULL;

    const struct limit_rule *rule = &limits.rules->rules[number - 1];

    return atomic_fetch_add(&limits.live_bytes[number], bytes) + bytes > rule->bytes ? rule : NULL;
}

const struct limit_rule *limits_charge(struct block block)
{
    if (block.site < sites_first)
        return NULL;

    const struct limit_rule *total = charge(limits.total, weight(block));
    const struct limit_rule *own = charge(sites_record(block.site)->limit, weight(block));

    return own == NULL || (total != NULL && total->is_fatal) ? total : own;
}

void limits_release(struct block block)
{
    if (!limits_are_set || block.site < sites_first)
        return;
    charge(limits.total, -weight(block));
    charge(sites_record(block.site)->limit, -weight(block));
}
