#include "profile/estimate.h"

#include <math.h>
#include <sys/param.h>

#define FALSE_ALARM_CHANCE 0.001

uint64_t estimate_rate_of(const struct profile *profile)
{
    uint64_t rate = 0;

    for (size_t i = 0; profile != NULL && i < profile->process_count; i++)
        rate = MAX(rate, profile->processes[i].sample_bytes);
    return rate;
}

uint64_t estimate_pool_rate_of(const struct profile *profile, const struct profile_site *site)
{
    return site->kind == LEDGER_KIND_ARENA_BLOCK && site->tag != 0 &&
                   profile_tag_of(profile, site->tag)->is_sampled
               ? LEDGER_POOL_SAMPLE_BYTES
               : 0;
}

static double variance_of(struct profile_amount amount, uint64_t rate)
{
    if (rate == 0 || amount.blocks == 0)
        return 0;

    double mean = (double)rate, size = (double)amount.bytes / (double)amount.blocks;
    /* The library rounds weights up, which adds most where blocks are near the mean. Larger blocks
     * are exact, but an average above the mean may hide smaller ones. */
    double variance = size < mean ? (double)amount.bytes * (mean + size * 3 / 5)
                                  : (double)amount.blocks * mean * mean;
    double deviation = ceil(sqrt(variance));

    return deviation * deviation;
}

void estimate_set_variances(struct profile_figures *figures, uint64_t rate)
{
    figures->live_variance = variance_of(figures->live, rate);
    figures->allocated_variance = variance_of(figures->allocated, rate);
}

/* Twice the usual error: the peak is the highest of many estimates, so it tends to be too high. */
void estimate_widen_peak(struct profile_peak *peak, uint64_t rate)
{
    peak->error_bytes += 2 * estimate_error((double)peak->bytes * (double)rate, rate);
}

/* The longer side of the score interval of a Poisson count, at two standard deviations. */
uint64_t estimate_error(double variance, uint64_t rate)
{
    double mean = (double)rate;

    return rate == 0 ? 0 : (uint64_t)fmin(2 * mean + 2 * sqrt(variance + mean * mean), 0x1p62);
}

/* The estimate is taken for a Poisson count of units of this size. The `unseen` samples stand for
 * small blocks that a site of large ones may have had, and that were all missed. */
static double unit_of(struct estimate estimate, double unseen)
{
    double mean = (double)estimate.rate;

    if (estimate.rate == 0)
        return 0;
    return (estimate.variance + unseen * mean * mean) / ((double)estimate.bytes + unseen * mean);
}

/* The chance of a count at least this far from the truth is at most exp(-surprise). */
static double surprise(double seen, double truth, double unit)
{
    if (unit == 0)
        return 0;
    if (seen == 0)
        return truth / unit;
    return truth > 0 ? (seen * log(seen / truth) - seen + truth) / unit : INFINITY;
}

/* A likelihood-ratio test, since most sites have too few samples for a normal approximation. */
bool estimate_exceeds(struct estimate now, struct estimate before, double share, double extra,
                      size_t tests)
{
    double needed = log((double)tests / FALSE_ALARM_CHANCE);
    double first = (double)before.bytes * (1 + share), second = (double)now.bytes;

    if (second <= first + extra)
        return false;
    if (now.rate == 0 && before.rate == 0)
        return true;

    double first_unit = unit_of(before, needed) * (1 + share), second_unit = unit_of(now, needed);
    /* The likeliest true baseline, had it grown by just what is allowed, is a quadratic's root. */
    double a = first_unit + second_unit;
    double b = second_unit * (extra - first) + first_unit * (extra - second);
    double c = -second_unit * first * extra;
    double truth = (sqrt(b * b - 4 * a * c) - b) / (2 * a);

    return surprise(first, truth, first_unit) + surprise(second, truth + extra, second_unit) >
           needed;
}
