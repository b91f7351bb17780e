#include "analysis/growth_gate.h"

#include "base/complain.h"
#include "base/memory.h"
#include "base/scale.h"
#include "format/quantity.h"
#include "targets/baselines.h"
#include "targets/target.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    MILLION = 1000000,
    /* Any growth is infinitely many percent of a new site, and a few stdio buffers are no leak. */
    NOISE_BYTES = 32 << 10,
    NAMED_SITES = 5,
};

/* The bytes that are judged, on each side. */
struct sizes {
    uint64_t before, now;
    struct sampling_sides sampled; /* the heap among them; zeroed if that is exact */
};

bool growth_gate_parse(const char *text, struct growth_limit *limit)
{
    limit->text = text;
    limit->is_percentage = quantity_parse_percentage(text, &limit->value);
    return limit->is_percentage || quantity_parse_size(text, &limit->value);
}

/* Slips in the operands that would make growth look like a saving. */
static bool check_sides(const char *target, const struct table *table, struct error *error)
{
    size_t running = profile_count_in_state(table->base, PROFILE_RUNNING);

    if (target_is_pid(target) && running > 1)
        return fail(error,
                    "--fail-over cannot judge process %s alone against a sum of %zu running "
                    "processes; name the run's folder, or take a baseline of the one process",
                    target, running);
    /* Unlike the clock, this count never goes back. */
    if (baselines_same_image(table->base, table->profile) &&
        table->profile->total.allocated.blocks < table->base->total.allocated.blocks)
        return fail(error,
                    "--fail-over cannot judge %s: it is an earlier state of the process than the "
                    "baseline, which comes first",
                    target);
    return true;
}

bool growth_gate_can_judge(const struct growth_gate *gate, const struct analysis *diff,
                           struct error *error)
{
    const struct table *table = diff->table;

    if (!check_sides(gate->target, table, error))
        return false;
    for (size_t i = 0; i < diff->notes.count; i++) {
        const struct note *note = &diff->notes.items[i];
        enum note_doubt doubt = note_kinds[note->id].growth;

        if (doubt == NOTE_UNSURE || (doubt == NOTE_UNSURE_OF_MAPPINGS && gate->with_mappings))
            return fail(error, "--fail-over cannot judge incomplete data: %s", note->text);
    }
    if (table->lists[TABLE_HEAP].count == 0 &&
        (!gate->with_mappings || table->lists[TABLE_MAPPINGS].count == 0))
        return fail(
            error,
            "--fail-over has nothing to judge: no stack matches --filter, or all are suppressed");
    /* What was renamed, or is no longer tracked, would pass as a saving. */
    if (table->focus.filter.count > 0 && table->total.now.allocated.blocks == 0 &&
        (!gate->with_mappings || usage_sum(&table->usage).now.live.bytes == 0))
        return fail(error, "--fail-over has nothing to judge: only the baseline matches --filter");
    return true;
}

static uint64_t allowance(const struct growth_limit *limit, uint64_t before)
{
    if (!limit->is_percentage)
        return limit->value;

    unsigned __int128 share = (unsigned __int128)before * limit->value / MILLION;

    return share < UINT64_MAX ? (uint64_t)share : UINT64_MAX;
}

static struct sizes heap_sizes(const struct table *table, const struct measures *measures)
{
    struct sizes sizes = {.before = measures->before.live.bytes, .now = measures->now.live.bytes};

    if (sampling_applies(&table->sampling))
        sizes.sampled = sampling_sides_of(&table->sampling, measures);
    return sizes;
}

static struct sizes committed_sizes(const struct measures *measures, struct sampling_sides sampled)
{
    return (struct sizes){measures->before.committed_bytes, measures->now.committed_bytes, sampled};
}

static uint64_t growth(struct sizes sizes)
{
    return sizes.now > sizes.before ? sizes.now - sizes.before : 0;
}

/* Whether sampling cannot explain a growth of more than `share` of the baseline plus `bytes`. */
static bool is_sure(const struct table *table, struct sizes sizes, double share, uint64_t bytes)
{
    struct estimate before = sizes.sampled.before, now = sizes.sampled.now;

    if (before.rate == 0 && now.rate == 0)
        return true;

    double unsampled_before = (double)(sizes.before - before.bytes);
    double extra = (double)bytes + unsampled_before * (1 + share) - (double)(sizes.now - now.bytes);

    /* Mappings alone grew by more than is allowed, so the heap has that much to spare. */
    if (extra < 0)
        now.bytes += (uint64_t)-extra;
    return estimate_exceeds(now, before, share, extra < 0 ? 0 : extra,
                            table->lists[TABLE_HEAP].count + 1);
}

static bool is_surely_over(const struct growth_limit *limit, const struct table *table,
                           struct sizes sizes)
{
    return growth(sizes) > allowance(limit, sizes.before) &&
           (limit->is_percentage ? is_sure(table, sizes, (double)limit->value / MILLION, 0)
                                 : is_sure(table, sizes, 0, limit->value));
}

static void complain_of_excess(const struct growth_limit *limit, const char *what,
                               struct sizes sizes)
{
    bool is_estimate = sizes.sampled.before.rate != 0 || sizes.sampled.now.rate != 0;

    complain("over the limit of %s: %s grew by %s%s, from %s", limit->text, what,
             is_estimate ? "an estimated " : "", scale_format_bound(growth(sizes), SCALE_KB).text,
             scale_format(sizes.before, SCALE_KB).text);
}

/* The caller frees it. */
static char *site_name(const struct table *table, const struct row *row)
{
    struct stack stack;

    table_stack(table, row, &stack);
    if (table->focus.group == FOCUS_BY_LIBRARY)
        return memory_format("the category %s", row->category);
    if (stack.count == 0 || stack.frames[0]->path == NULL)
        return memory_format("a site of %s", row->category);

    const struct frame *frame = stack.frames[0];

    if (frame->calls[0].function == NULL)
        return memory_format("%s+0x%" PRIx64, basename(frame->path), frame->offset);
    return memory_format("%s in %s", frame->calls[0].function, basename(frame->path));
}

/* Adds to `over` the count of those that are over the limit and grew by more than `least`, and
 * names the first few. */
static void judge_sites(const struct growth_limit *limit, const struct table *table,
                        enum table_list_id id, uint64_t least, size_t *over)
{
    for (size_t i = 0; i < table->lists[id].count; i++) {
        const struct row *row = table->lists[id].rows[i];
        struct sizes sizes = id == TABLE_HEAP
                                 ? heap_sizes(table, &row->measures)
                                 : committed_sizes(&row->measures, (struct sampling_sides){0});

        if (is_surely_over(limit, table, sizes) && growth(sizes) > least &&
            is_sure(table, sizes, 0, least) && (*over)++ < NAMED_SITES) {
            char *name = site_name(table, row);

            complain_of_excess(limit, name, sizes);
            free(name);
        }
    }
}

static bool limit_holds(const struct growth_limit *limit, const struct table *table,
                        bool with_mappings)
{
    struct measures all = usage_sum(&table->usage);
    struct sizes total = heap_sizes(table, &table->total);
    size_t over = 0;

    if (with_mappings)
        total = committed_sizes(&all, total.sampled);

    uint64_t allowed = allowance(limit, total.before);
    bool total_is_over = is_surely_over(limit, table, total);

    if (total_is_over)
        complain_of_excess(limit, "the total", total);
    else if (growth(total) > allowed)
        complain("the total's estimate grew by %s, but sampling can explain what is over %s; a "
                 "smaller NMT_SAMPLE would tell",
                 scale_format_bound(growth(total), SCALE_KB).text, limit->text);
    judge_sites(limit, table, TABLE_HEAP, MIN(NOISE_BYTES, allowed), &over);
    if (with_mappings)
        judge_sites(limit, table, TABLE_MAPPINGS, MIN(NOISE_BYTES, allowed), &over);
    if (over > NAMED_SITES)
        complain("sites over the limit in all: %zu", over);
    return !total_is_over && over == 0;
}

bool growth_gate_holds(const struct growth_gate *gate, const struct table *table)
{
    bool holds = true;

    for (size_t i = 0; i < gate->limit_count; i++)
        holds &= limit_holds(&gate->limits[i], table, gate->with_mappings);
    return holds;
}
