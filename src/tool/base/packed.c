#include "base/packed.h"

#include "base/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { WORD = sizeof(uint32_t) };

void packed_get(const struct packed *array, size_t index, void *record, size_t size)
{
    const struct packed held = *array; /* which no store to `record` can change */

    memset(record, 0, size);
    for (size_t i = 0; index < held.count && i < held.width; i++)
        memcpy((char *)record + held.places[i], &held.words[index * held.width + i], WORD);
}

static bool fits(const struct packed *array, const char *record, size_t size)
{
    uint64_t others = 0, bits, stored;

    for (size_t at = 0; at < size; at += sizeof bits) {
        memcpy(&bits, record + at, sizeof bits);
        memcpy(&stored, array->stored + at, sizeof stored);
        others |= bits & ~stored;
    }
    return others == 0;
}

/* Adds zeros, to each record and after the last. */
static void enlarge(struct packed *array, size_t count, size_t width)
{
    uint32_t *words = memory_grow(array->words, &array->capacity, count * width, WORD);

    memset(words + array->count * width, 0, (count - array->count) * width * WORD);
    for (size_t i = array->count; width > array->width && i-- > 0;) {
        memmove(words + i * width, words + i * array->width, array->width * WORD);
        memset(words + i * width + array->width, 0, (width - array->width) * WORD);
    }
    array->words = words;
    array->count = count;
    array->width = width;
}

static void widen(struct packed *array, const char *record, size_t size)
{
    size_t width = array->width;

    for (uint32_t at = 0; at < size; at += WORD) {
        if (array->stored[at] == 0 && memcmp(record + at, &(uint32_t){0}, WORD) != 0) {
            memset(array->stored + at, UINT8_MAX, WORD);
            array->places[width++] = at;
        }
    }
    enlarge(array, array->count, width);
}

void packed_set(struct packed *array, size_t index, const void *record, size_t size)
{
    if (array->stored == NULL) {
        array->stored = memory_allocate(size, 1);
        array->places = memory_allocate(size / WORD, sizeof *array->places);
    }
    if (!fits(array, record, size))
        widen(array, record, size);
    if (index >= array->count)
        enlarge(array, index + 1, array->width);
    for (size_t i = 0; i < array->width; i++)
        memcpy(&array->words[index * array->width + i], (const char *)record + array->places[i],
               WORD);
}

void packed_free(struct packed *array)
{
    free(array->words);
    free(array->places);
    free(array->stored);
    *array = (struct packed){0};
}
