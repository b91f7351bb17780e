#include "inspect/threads/code_names.h"

#include "base/memory.h"
#include "files/ledger_view.h"
#include "symbols/generated.h"
#include "targets/perf_map.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct namer {
    struct profile *profile;
    struct ledger_view view;
    struct generated generated;
    const struct generated_place **places; /* by location; NULL if it is not in question */
};

static void register_code(struct namer *namer, struct ledger_span span)
{
    const struct ledger_code *record = ledger_view_at(&namer->view, span.offset);
    uint64_t start = record->start, end = record->end;
    char name[LEDGER_MAX_TEXT];
    size_t room = MIN(span.size - offsetof(struct ledger_code, name), sizeof name - 1);

    *(char *)mempcpy(name, record->name, room) = '\0';
    if (start < end)
        generated_register(&namer->generated, start, end, name);
}

static bool read_records(void *context)
{
    struct namer *namer = context;
    struct ledger_spans *records = &namer->view.records;

    if (!ledger_view_scan(&namer->view))
        return false;
    ledger_view_sort(&namer->view);
    for (size_t i = 0; i < records->count; i++) {
        if (records->items[i].type == LEDGER_CODE)
            register_code(namer, records->items[i]);
    }
    return true;
}

/* If the ledger has been damaged since it was loaded, the code merely has no names. */
static void read_registered(struct namer *namer, int ledger)
{
    struct error error;
    struct input input = {.descriptor = ledger, .name = "the ledger", .error = &error};
    struct ledger_header header;

    if (!input_read(&input, &header, sizeof header, 0))
        return;
    namer->view = (struct ledger_view){&input, .live = true, .scanned = header.first_record};
    ledger_view_read(&namer->view, read_records, namer);
    namer->view = (struct ledger_view){0};
}

/* Asks for the name of each generated frame or, once they are known, replaces its location. */
static void visit_generated(struct namer *namer, const struct thread_dump *dump, bool are_known)
{
    for (size_t i = 0; i < dump->thread_count + dump->fiber_count; i++) {
        const struct thread_dump_task *task =
            i < dump->thread_count ? &dump->threads[i] : &dump->fibers[i - dump->thread_count];

        for (uint32_t j = 0; j < task->location_count; j++) {
            uint32_t index = task->locations[j];
            struct profile_location at = namer->profile->locations[index];

            if (at.module == PROFILE_NONE && are_known)
                task->locations[j] = generated_add_location(namer->profile, namer->places[index],
                                                            at.offset, at.exact);
            else if (at.module == PROFILE_NONE)
                namer->places[index] = generated_ask(&namer->generated, at.offset, at.exact);
        }
    }
}

void code_names_apply(struct thread_dump *dump, int ledger)
{
    struct namer namer = {.profile = dump->profile, .generated.read_map = perf_map_read};

    namer.places = (const struct generated_place **)memory_allocate(dump->profile->location_count,
                                                                    sizeof(void *));
    if (ledger >= 0)
        read_registered(&namer, ledger);
    visit_generated(&namer, dump, false);
    dump->is_perf_map_refused =
        !generated_read_perf_map(&namer.generated, dump->profile->processes);
    visit_generated(&namer, dump, true);
    free((void *)namer.places);
    generated_free(&namer.generated);
}
