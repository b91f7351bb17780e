#include "files/ledger_outline.h"

#include "base/array.h"
#include "files/ledger_regions.h"

#include <string.h>
#include <sys/param.h>

struct update {
    struct ledger_outline *outline;
    struct profile *profile;
    struct ledger_view view;
    struct ledger_map map;
};

static struct ledger_spans take(struct ledger_spans *spans)
{
    struct ledger_spans taken = *spans;

    *spans = (struct ledger_spans){0};
    return taken;
}

static void take_allocator(struct update *update, struct ledger_span span)
{
    const struct ledger_text *record = ledger_view_at(&update->view, span.offset);
    char text[LEDGER_MAX_TEXT] = "";

    if (record->key != LEDGER_TEXT_ALLOCATOR)
        return;
    memcpy(text, record->text, MIN(span.size - ledger_view_least_size(span.type), sizeof text - 1));
    update->profile->processes[0].allocator = profile_string(update->profile, text);
}

static bool read_new(void *context)
{
    struct update *update = context;
    struct ledger_view *view = &update->view;

    if (!ledger_regions_read(&update->map))
        return false;
    for (size_t i = 0; i < view->records.count; i++) {
        if (view->records.items[i].type == LEDGER_TEXT)
            take_allocator(update, view->records.items[i]);
    }
    update->profile->region_count = 0;
    for (size_t i = 0; i < update->map.count; i++) {
        update->map.regions[i].site = PROFILE_NONE;
        profile_add_region(update->profile, &update->map.regions[i]);
    }
    *update->outline =
        (struct ledger_outline){view->scanned, take(&view->region_records), take(&view->pending)};
    return true;
}

bool ledger_outline_update(struct ledger_outline *outline, const struct input *input,
                           struct profile *profile)
{
    struct update update = {outline, profile, .map.view = &update.view};

    if (outline->scanned == 0 && !input_read(input, &outline->scanned, sizeof outline->scanned,
                                             offsetof(struct ledger_header, first_record)))
        return false;
    update.view = (struct ledger_view){.input = input,
                                       .live = true,
                                       .scanned = outline->scanned,
                                       .region_records = take(&outline->region_records),
                                       .pending = take(&outline->pending)};

    bool is_read = ledger_view_read(&update.view, read_new, &update);

    ledger_regions_free(&update.map);
    return is_read;
}

void ledger_outline_free(struct ledger_outline *outline)
{
    free(outline->region_records.items);
    free(outline->pending.items);
}
