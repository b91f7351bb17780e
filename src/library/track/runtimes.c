#include "track/runtimes.h"

#include "sys/cpu.h"
#include "sys/readable.h"
#include "sys/recycler.h"
#include "track/ledger_writer.h"
#include "track/modules.h"
#include "unwind/cfi.h"

struct loaded_runtime runtimes[LEDGER_LANGUAGE_COUNT];
_Atomic bool runtimes_are_read;
bool (*runtimes_on_first_run[LEDGER_LANGUAGE_COUNT])(const struct runtime_host *);

static unsigned wanted;

_Static_assert((int)RUNTIME_PAGE == (int)CPU_LEAST_PAGE &&
                   (int)RUNTIME_KNOWN_PAGES == (int)READABLE_SLOTS,
               "runtime_look reads our table");

static const char *look(const struct runtime_host *host, uintptr_t address, size_t size)
{
    (void)host;
    return readable_view(address, size);
}

/* An executable may hold the copy of a library's variable that is really used. */
static uintptr_t find_symbol(const struct runtime_host *host, const char *name)
{
    const struct link_map *map = elf_image_first_map();
    const ElfW(Sym) *symbol = elf_image_symbol(map, name);

    if (symbol == NULL || ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT) {
        map = elf_image_map_at(((const struct loaded_runtime *)host)->marker);
        symbol = elf_image_symbol(map, name);
    }
    return symbol == NULL ? 0 : map->l_addr + symbol->st_value;
}

static void note_restart(const struct runtime_host *host)
{
    store_release(&((struct loaded_runtime *)host)->has_run, false);
}

static struct runtime_host make_host(void)
{
    return (struct runtime_host){.look = look,
                                 .known_pages = readable_pages[0],
                                 .symbol = find_symbol,
                                 .is_inside = true,
                                 .note_restart = note_restart,
                                 .machine = CPU_ELF_MACHINE,
                                 .return_bits = cpu_return_address(UINTPTR_MAX)};
}

/* The compiler may have moved the loop's rare paths to a part that has no exported name. Its entry
 * in .eh_frame is the next, and unlike a function it has a frame from its first instruction on. */
static NOINLINE void find_loop(const struct elf_image *image, uintptr_t marker,
                               struct ledger_loop loops[2])
{
    struct fde fde;

    if (!fde_find(image, marker, &fde))
        return;
    loops[0] = (struct ledger_loop){fde.start, fde.end};
    if (!fde_next(image, &fde))
        return;

    union rule rule = cfi_compile(&fde, fde.start);

    if (rule.kind == RULE_DIRECT &&
        (rule.base_register != CPU_STACK_REGISTER || rule.offset_words > !CPU_HAS_LINK_REGISTER))
        loops[1] = (struct ledger_loop){fde.start, fde.end};
}

static NOINLINE bool is_ready(const struct runtime *runtime, uintptr_t marker)
{
    struct loaded_runtime trial = {.host = make_host(), .marker = marker};

    return runtime->is_ready == NULL || runtime->is_ready(&trial.host);
}

static void open_runtime(const struct runtime *runtime, object_id object, uintptr_t marker)
{
    struct loaded_runtime *loaded = &runtimes[runtime->language];
    object_id earlier = load_relaxed(&loaded->claim);

    if (!is_ready(runtime, marker)) {
        store_relaxed(&objects[object]->is_noticed, false); /* so its next new call tries again */
        return;
    }
    /* The first of each language keeps its place for as long as it is loaded. */
    if ((earlier != object && load_relaxed(&objects_loaded[earlier])) ||
        !atomic_compare_exchange_strong(&loaded->claim, &earlier, object))
        return;
    if (loaded->state == NULL)
        loaded->state = pages_take(&recycler_pool, runtime->state_size);

    struct ledger_runtime *record =
        loaded->state == NULL ? NULL : ledger_writer_append(sizeof *record);

    store_release(&loaded->object, 0);
    if (record == NULL)
        return;
    loaded->host = make_host();
    loaded->runtime = runtime;
    loaded->marker = marker;
    store_relaxed(&loaded->has_run, false);
    record->module = object;
    record->language = (uint16_t)runtime->language;
    record->state = (uint16_t)runtime->open(loaded->state, &loaded->host);
    if (runtime->marker_is_loop)
        find_loop(&objects[object]->image, marker, record->loops);
    ledger_writer_publish(&record->record, LEDGER_RUNTIME);
    if (record->state == LEDGER_RUNTIME_READ) {
        store_release(&loaded->object, object);
        store_release(&runtimes_are_read, true);
    }
}

static void *find_marker(const struct runtime *runtime, const struct link_map *map)
{
    void *marker = elf_image_function(map, runtime->marker);

    return marker != NULL || runtime->old_marker == NULL
               ? marker
               : elf_image_function(map, runtime->old_marker);
}

void runtimes_notice(object_id object)
{
    if (wanted == 0 || object == 0 || load_relaxed(&objects[object]->is_noticed) ||
        atomic_exchange(&objects[object]->is_noticed, true))
        return;
    for (unsigned language = 0; language < LEDGER_LANGUAGE_COUNT; language++) {
        const struct runtime *runtime = runtime_table[language];
        void *marker = runtime == NULL || !(wanted >> language & 1)
                           ? NULL
                           : find_marker(runtime, objects[object]->image.map);

        if (marker != NULL)
            open_runtime(runtime, object, (uintptr_t)marker);
    }
}

void runtimes_find_loaded(void)
{
    for (unsigned language = 0; language < LEDGER_LANGUAGE_COUNT; language++) {
        void *marker = NULL;

        for (const struct link_map *map = elf_image_first_map();
             runtime_table[language] != NULL && map != NULL && marker == NULL; map = map->l_next)
            marker = find_marker(runtime_table[language], map);
        runtimes[language].marker = (uintptr_t)marker;
    }
}

/* A forked child goes on with its parent's, though no stack of its own may reach them for long. */
void runtimes_start(unsigned languages)
{
    static char path[LEDGER_MAX_TEXT];

    wanted = languages;
    store_relaxed(&runtimes_are_read, false);
    for (unsigned language = 0; language < LEDGER_LANGUAGE_COUNT; language++)
        runtimes[language].object = runtimes[language].claim = 0;
    for (unsigned language = 0; language < LEDGER_LANGUAGE_COUNT; language++) {
        uintptr_t marker = runtimes[language].marker;
        object_id object;

        if (marker != 0 && objects_find(marker, &object) == OBJECTS_FOUND &&
            modules_record(object, marker, path))
            runtimes_notice(object);
    }
}
