#include "track/sampler.h"

struct sampler sampler;

void sampler_start(uint64_t mean, uint64_t seed)
{
    sampler.mean = mean;
    sampler.seed = seed;
    sampler.streams = 0;
}

/* From 1 to 2^53. */
static uint64_t draw(struct sampler_stream *stream)
{
    return (hash_mix(hash_mix(hash_mix(++stream->random, 0), 0), 0) >> 11) + 1;
}

/* -ln(value / 2^53). libm is not loaded in every host. */
static double negative_log(uint64_t value)
{
    const double ln_2 = 0.6931471805599453;
    int exponent = 63 - __builtin_clzl(value);
    double mantissa = (double)value / (double)(UINT64_C(1) << exponent);
    double ratio = (mantissa - 1) / (mantissa + 1);
    double series = 0;

    for (int odd = 25; odd > 0; odd -= 2)
        series = series * ratio * ratio + 1.0 / odd;

    double result = (53 - exponent) * ln_2 - 2 * ratio * series;

    return result > 0 ? result : 0;
}

static void draw_gap(struct sampler_stream *stream, uint64_t mean)
{
    stream->countdown = (uint64_t)(negative_log(draw(stream)) * (double)mean) + 1;
}

/* 1 / (1 - exp(-x)) for x up to 1, to within a part in a million. */
static double reciprocal_chance(double x)
{
    return 1 / x + 0.5 + x / 12 - x * x * x / 720 + x * x * x * x * x / 30240;
}

bool sampler_takes_slow(struct sampler_stream *stream, size_t size, uint64_t mean)
{
    if (stream->countdown == 0) {
        stream->random = hash_mix(hash_mix(sampler.seed, 0), atomic_fetch_add(&sampler.streams, 1));
        draw_gap(stream, mean);
    }

    uint64_t left = stream->countdown;

    if (size < left) {
        stream->countdown = left - size;
        return false;
    }
    draw_gap(stream, mean);

    double weight = sampler_weigh_at((struct block){.size = size}, mean).extra_weight + 1.0;

    return (double)draw(stream) * 0x1p-53 * weight <=
           reciprocal_chance((double)size / (double)mean);
}
