#include "output/html/html_history.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analysis/growth.h"
#include "base/memory.h"
#include "output/html/html_text.h"
#include "output/json/json_parts.h"
#include "profile/usage.h"
#include "targets/timeline.h"

/* Of a longer run only this many moments are read, evenly spread, the first and last among them. */
enum { MAX_MOMENTS = 240, NS_PER_MS = 1000000 };

struct share {
    uint64_t heap_bytes, committed_bytes;
};

struct member {
    const char *path; /* of the process's latest snapshot; NULL if it is not running */
    bool is_loaded;
    uint64_t rss_bytes;
    struct share *shares; /* by category */
    size_t count, capacity;
};

struct reader {
    FILE *out;
    const struct focus *focus;
    struct timeline timeline;
    struct member *members;
    struct html_texts categories;
    size_t category_count, written_count;
};

static struct share *share_of(struct reader *reader, struct member *member, const char *category)
{
    size_t number = html_text_number(&reader->categories, category);

    member->shares =
        memory_grow(member->shares, &member->capacity, number + 1, sizeof *member->shares);
    while (member->count <= number)
        member->shares[member->count++] = (struct share){0};
    if (number == reader->category_count)
        reader->category_count++;
    return &member->shares[number];
}

static void count_profile(struct reader *reader, struct member *member,
                          const struct profile *profile)
{
    struct symbolizer *symbolizer = symbolize_open(profile);
    struct focus_judge *judge = focus_open(reader->focus, profile, symbolizer);

    member->count = 0;
    member->rss_bytes = usage_rss_bytes(profile);
    for (size_t i = 0; i < profile->site_count + profile->other_site_count; i++) {
        const struct profile_site *site = profile_any_site(profile, i);

        if (site->figures.live.bytes == 0 || site->kind == LEDGER_KIND_ARENA_BLOCK ||
            !focus_accepts(judge, site))
            continue;

        struct share *share = share_of(reader, member, focus_category_of(judge, site));

        if (site->kind == LEDGER_KIND_HEAP)
            share->heap_bytes += site->figures.live.bytes;
        else
            share->committed_bytes += site->figures.committed_bytes;
    }
    focus_close(judge);
    symbolize_close(symbolizer);
    member->is_loaded = true;
}

/* A moment is not whole if retention has deleted one of its files meanwhile. */
static bool load_members(struct reader *reader, bool *is_whole, struct error *error)
{
    *is_whole = true;
    for (size_t i = 0; i < reader->timeline.process_count; i++) {
        struct member *member = &reader->members[i];
        struct profile *profile;

        if (member->path == NULL || member->is_loaded)
            continue;
        if (!timeline_load(member->path, LOAD_ALL, &profile, error))
            return false;
        if (profile != NULL)
            count_profile(reader, member, profile);
        else
            *is_whole = false;
        profile_free(profile);
    }
    return true;
}

static void write_moment(struct reader *reader, uint64_t ns)
{
    struct share *sums = memory_allocate(reader->category_count, sizeof *sums);
    uint64_t rss_bytes = 0;
    bool has_rss = true;
    FILE *out = reader->out;

    for (size_t i = 0; i < reader->timeline.process_count; i++) {
        const struct member *member = &reader->members[i];

        if (member->path == NULL)
            continue;
        rss_bytes += member->rss_bytes;
        has_rss &= member->rss_bytes != 0;
        for (size_t category = 0; category < member->count; category++) {
            sums[category].heap_bytes += member->shares[category].heap_bytes;
            sums[category].committed_bytes += member->shares[category].committed_bytes;
        }
    }
    json_parts_item(out, reader->written_count++);
    fprintf(out, "{\"ms\":%" PRIu64, ns / NS_PER_MS);
    json_parts_count(out, "rss", has_rss, rss_bytes);
    fputs(",\"shares\":[", out);
    for (size_t i = 0; i < reader->category_count; i++)
        fprintf(out, "%s%" PRIu64 ",%" PRIu64, i > 0 ? "," : "", sums[i].heap_bytes,
                sums[i].committed_bytes);
    fputs("]}", out);
    free(sums);
}

static bool write_moments(struct reader *reader, struct error *error)
{
    const struct timeline *timeline = &reader->timeline;
    size_t count = timeline->instant_count - timeline->first_instant;
    size_t shown = count < MAX_MOMENTS ? count : MAX_MOMENTS;
    size_t next = 0;

    for (size_t i = 0; i < shown; i++) {
        size_t instant = timeline->first_instant + (i > 0 ? i * (count - 1) / (shown - 1) : 0);
        bool is_whole;

        for (; next < timeline->event_count && timeline->events[next].instant <= instant; next++) {
            struct member *member = &reader->members[timeline->events[next].process];

            member->path = timeline->events[next].path;
            member->is_loaded = false;
        }
        if (!load_members(reader, &is_whole, error))
            return false;
        if (is_whole)
            write_moment(reader, timeline->instants_ns[instant]);
    }
    return true;
}

void html_history_write(FILE *out, const char *folder, uint64_t run, const struct focus *focus)
{
    struct reader reader = {.out = out, .focus = focus};
    struct error error;
    bool is_read = timeline_read(&reader.timeline, folder, run, GROWTH_MIN_INSTANTS, &error);

    reader.members = memory_allocate(reader.timeline.process_count, sizeof *reader.members);
    fprintf(out, ",\n\"history\":{\"count\":%zu,\"moments\":[",
            reader.timeline.instant_count - reader.timeline.first_instant);
    is_read = is_read && write_moments(&reader, &error);
    fputs("],\n\"error\":", out);
    html_text_write(out, is_read ? NULL : error.message);
    fputs(",\"categories\":", out);
    html_text_finish(out, &reader.categories);
    fputc('}', out);
    for (size_t i = 0; i < reader.timeline.process_count; i++)
        free(reader.members[i].shares);
    free(reader.members);
    timeline_free(&reader.timeline);
}
