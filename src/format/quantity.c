#include "format/quantity.h"

#include "format/decimal.h"

#include <string.h>

#define SECOND UINT64_C(1000000000)
#define FINEST_FRACTION UINT64_C(1000000000000000000)

enum { SPELLINGS = 5 };

/* Tables end with a value of 0. */
struct unit {
    uint64_t value;
    const char *names[SPELLINGS]; /* in lower case */
};

struct number {
    uint64_t whole, numerator, denominator;
};

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static bool is_word(const char *text, const char *word)
{
    for (; *word != '\0'; text++, word++) {
        if ((*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text) != *word)
            return false;
    }
    return *skip_blanks(text) == '\0';
}

/* Returns the first byte past the number, or NULL. */
static const char *parse_number(const char *text, struct number *number)
{
    *number = (struct number){.denominator = 1};
    if (*text != '.')
        text = decimal_parse(text, &number->whole);
    if (text == NULL || *text != '.')
        return text;
    if (!is_digit(*++text))
        return NULL;
    for (; is_digit(*text); text++) {
        if (number->denominator < FINEST_FRACTION) {
            number->numerator = number->numerator * 10 + (uint64_t)(*text - '0');
            number->denominator *= 10;
        }
    }
    return text;
}

/* Digit by digit from the last, which is exact and needs no wider type. */
static uint64_t fraction_of(uint64_t unit, struct number number)
{
    uint64_t part = 0;

    for (; number.denominator > 1; number.denominator /= 10, number.numerator /= 10)
        part = (part + unit * (number.numerator % 10)) / 10;
    return part;
}

static uint64_t find_unit(const char *text, const struct unit *unit)
{
    for (; unit->value != 0; unit++) {
        for (size_t i = 0; i < SPELLINGS && unit->names[i] != NULL; i++) {
            if (is_word(text, unit->names[i]))
                return unit->value;
        }
    }
    return 0;
}

static bool parse(const char *text, const struct unit *units, uint64_t *result)
{
    struct number number;
    uint64_t value;

    text = parse_number(skip_blanks(text), &number);
    if (text == NULL)
        return false;

    uint64_t unit = find_unit(skip_blanks(text), units);

    /* "1.000" bytes is a thousand in much of the world, so it is not taken for one. */
    if (unit == 0 || (unit == 1 && number.denominator > 1))
        return false;
    if (__builtin_mul_overflow(number.whole, unit, &value) ||
        __builtin_add_overflow(value, fraction_of(unit, number), &value))
        return false;
    *result = value;
    return true;
}

bool quantity_parse_size(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {
        {1, {"", "b", "byte", "bytes"}},
        {UINT64_C(1) << 10, {"k", "kb", "ki", "kib"}},
        {UINT64_C(1) << 20, {"m", "mb", "mi", "mib"}},
        {UINT64_C(1) << 30, {"g", "gb", "gi", "gib"}},
        {UINT64_C(1) << 40, {"t", "tb", "ti", "tib"}},
        {0},
    };

    return parse(text, units, bytes);
}

bool quantity_parse_duration(const char *text, uint64_t *nanoseconds)
{
    static const struct unit units[] = {
        {SECOND / 1000, {"ms", "msec", "millisecond", "milliseconds"}},
        {SECOND, {"s", "sec", "secs", "second", "seconds"}},
        {SECOND * 60, {"m", "min", "mins", "minute", "minutes"}},
        {SECOND * 60 * 60, {"h", "hr", "hrs", "hour", "hours"}},
        {SECOND * 60 * 60 * 24, {"d", "day", "days"}},
        {SECOND * 60 * 60 * 24 * 7, {"w", "week", "weeks"}},
        {0},
    };

    return parse(text, units, nanoseconds);
}

bool quantity_parse_percentage(const char *text, uint64_t *millionths)
{
    static const struct unit units[] = {{10000, {"%"}}, {0}};

    return parse(text, units, millionths);
}

bool quantity_parse_count(const char *text, uint64_t *count)
{
    static const struct unit units[] = {{1, {""}}, {0}};

    return parse(text, units, count);
}
