#include "symbols/generated.h"

#include "base/array.h"
#include "base/hash.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_NAMES = 3,
    /* Pairs of a line and a frame within it. Real maps have a few for each frame. */
    MAX_MATCHES = 1 << 26,
};

/* Sets the key of a named location apart from any address. */

struct generated_place {
    uint64_t start, end;
    /* A perf map does not say when a line held, so all are candidates. The latest is first. */
    const char *names[MAX_NAMES];
    size_t name_count; /* MAX_NAMES + 1 for too many */
};

/* Places that overlap are equal, and a tree holds no two such. That of the last address ends
 * at 0, so last bytes are compared. */
static int compare_places(const void *left, const void *right)
{
    const struct generated_place *a = left, *b = right;

    return (a->start > b->end - 1) - (b->start > a->end - 1);
}

static struct generated_place *find(void *const *tree, const struct generated_place *key)
{
    struct generated_place **node = (struct generated_place **)tfind(key, tree, compare_places);

    return node != NULL ? *node : NULL;
}

static struct generated_place *insert(struct generated *generated, void **tree,
                                      const struct generated_place *place)
{
    struct generated_place *copy = arena_copy(&generated->arena, place, sizeof *place);

    if (tsearch(copy, tree, compare_places) == NULL)
        memory_exhausted();
    return copy;
}

void generated_register(struct generated *generated, uint64_t start, uint64_t end, const char *name)
{
    struct generated_place range = {start, end, {arena_string(&generated->arena, name)}, 1};
    struct generated_place *other;

    while ((other = find(&generated->registered, &range)) != NULL)
        tdelete(other, &generated->registered, compare_places);
    while ((other = find(&generated->waiting, &range)) != NULL) {
        tdelete(other, &generated->waiting, compare_places);
        other->names[other->name_count++] = range.names[0];
    }
    insert(generated, &generated->registered, &range);
}

const struct generated_place *generated_ask(struct generated *generated, uint64_t address,
                                            bool exact)
{
    /* A call may be the last instruction of its function. */
    struct generated_place key = {.start = address - !exact, .end = address + exact};
    struct generated_place *place = find(&generated->registered, &key);

    if (place != NULL || (place = find(&generated->waiting, &key)) != NULL)
        return place;
    return insert(generated, &generated->waiting, &key);
}

struct matching {
    struct arena *arena;
    struct generated_place **items; /* the nameless ones, in order */
    size_t count, capacity, matches;
};

static void list_place(const void *node, VISIT visit, void *context)
{
    struct matching *matching = context;

    if (visit == postorder || visit == leaf)
        // NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers
        ARRAY_PUSH(matching, *(struct generated_place *const *)node);
}

static void add_candidate(struct generated_place *place, const char *name)
{
    size_t index = 0;

    if (place->name_count > MAX_NAMES)
        return;
    while (index < place->name_count && strcmp(place->names[index], name) != 0)
        index++;
    if (index == place->name_count && ++place->name_count > MAX_NAMES)
        return;
    for (; index > 0; index--)
        place->names[index] = place->names[index - 1];
    place->names[0] = name;
}

static bool match_entry(void *context, const struct generated_entry *entry)
{
    struct matching *matching = context;
    const char *name = NULL;
    size_t at;

    ARRAY_BISECT(at, matching->count, matching->items[at]->start < entry->start);
    for (; at < matching->count && matching->items[at]->start < entry->end; at++) {
        if (name == NULL)
            name = arena_string(matching->arena, entry->name);
        add_candidate(matching->items[at], name);
        matching->matches++;
    }
    return matching->matches <= MAX_MATCHES;
}

bool generated_read_perf_map(struct generated *generated, const struct profile_process *process)
{
    struct matching matching = {.arena = &generated->arena};

    twalk_r(generated->waiting, list_place, &matching);

    bool is_read = matching.count == 0 || generated->read_map(process, match_entry, &matching);

    for (size_t i = 0; !is_read && i < matching.count; i++)
        matching.items[i]->name_count = 0;
    free((void *)matching.items);
    return is_read;
}

uint32_t generated_add_location(struct profile *profile, const struct generated_place *place,
                                uint64_t address, bool exact)
{
    static const char separator[] = " or ";
    struct profile_location location = {
        .module = PROFILE_NONE, .exact = exact, .offset = address, .address = address};
    char name[MAX_NAMES * (LEDGER_MAX_TEXT + sizeof separator)];
    char *end = name;

    if (place->name_count == 0 || place->name_count > MAX_NAMES)
        return profile_add_location(profile, &location);
    for (size_t i = 0; i < place->name_count; i++) {
        end = stpcpy(end, i == 0 ? "" : separator);
        end = mempcpy(end, place->names[i], strnlen(place->names[i], LEDGER_MAX_TEXT - 1));
    }
    *end = '\0';
    location.exact = false;
    location.offset = hash_text(0, name) | PROFILE_NAMED_BIT;
    location.frames = &(struct profile_frame){.function = name};
    location.frame_count = 1;
    return profile_add_location(profile, &location);
}

static void keep_place(void *place)
{
    (void)place;
}

void generated_free(struct generated *generated)
{
    tdestroy(generated->registered, keep_place);
    tdestroy(generated->waiting, keep_place);
    arena_free(&generated->arena);
}
