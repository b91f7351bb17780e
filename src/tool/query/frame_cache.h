/* The frame-text cache. A report repeats a few thousand frames millions of times, so each distinct
 * (module, offset) is resolved and formatted once, and kept in an arena. */
#ifndef NMT_QUERY_FRAME_CACHE_H
#define NMT_QUERY_FRAME_CACHE_H

#include <stdio.h>

#include "symbols/symbolize.h"

/* Stands in a location's place for any generated code that has no name. */
#define FRAME_CACHE_GENERATED PROFILE_NONE

struct cached_frame {
    const struct profile_module *module; /* NULL for generated code */
    uint64_t offset;
    uint64_t address;                  /* 0 for FRAME_CACHE_GENERATED */
    const struct profile_frame *calls; /* innermost first; all but the last are inlined */
    size_t call_count;
    bool is_whole_function; /* stands for every place in its one call's function */
    const char *text;       /* of all the calls; not terminated */
    size_t text_size;
};

/* Writes what is to be the frame's text. */
typedef void frame_formatter(FILE *out, const struct cached_frame *frame);

struct frame_cache_counts {
    uint64_t requests, hits;
    uint64_t lookups; /* frames resolved and formatted: the requests that missed */
    uint64_t bytes;   /* of the arena */
};

struct frame_cache;

/* With `bypass`, every request misses. The profile and `symbolizer` must outlive the cache. */
struct frame_cache *frame_cache_open(const struct profile *profile, struct symbolizer *symbolizer,
                                     frame_formatter *format, bool bypass);
void frame_cache_close(struct frame_cache *cache);

/* The result lives as long as the cache. */
const struct cached_frame *frame_cache_get(struct frame_cache *cache, uint32_t location);

/* The same, without the calls before `first_call`. With `whole_function`, and if that call has a
 * name, only its function: no line and no offset. */
const struct cached_frame *frame_cache_get_part(struct frame_cache *cache, uint32_t location,
                                                uint32_t first_call, bool whole_function);

struct frame_cache_counts frame_cache_counts(const struct frame_cache *cache);

#endif
