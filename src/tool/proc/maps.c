#include "proc/maps.h"

#include "base/array.h"
#include "proc/refusal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool cut_suffix(char *text, const char *suffix)
{
    size_t length = strlen(text);

    if (length < strlen(suffix) || strcmp(text + length - strlen(suffix), suffix) != 0)
        return false;
    text[length - strlen(suffix)] = '\0';
    return true;
}

/* "START-END rwxp OFFSET DEVICE INODE NAME". The name stays in the line. */
static bool parse_entry(char *line, struct maps_entry *entry)
{
    char *next;

    *entry = (struct maps_entry){.start = strtoull(line, &next, 16)};
    if (*next != '-')
        return false;
    entry->end = strtoull(next + 1, &next, 16);
    if (strlen(next) < strlen(" rwxp "))
        return false;
    entry->readable = next[1] == 'r';
    entry->writable = next[2] == 'w';
    entry->executable = next[3] == 'x';
    entry->shared = next[4] == 's';
    entry->offset = strtoull(next + strlen(" rwxp"), &next, 16);
    next += strspn(next, " ");
    entry->inode = strtoull(next + strcspn(next, " "), &next, 10);
    cut_suffix(next, "\n");
    entry->deleted = cut_suffix(next, " (deleted)");
    entry->name = next + strspn(next, " ");
    return true;
}

/* "Rss:   12 kB" */
static void parse_size(const char *line, struct maps_entry *entry)
{
    const struct {
        const char *label;
        uint64_t *bytes;
    } sizes[] = {
        {"Rss:", &entry->resident},
        {"Shared_Clean:", &entry->resident_shared},
        {"Shared_Dirty:", &entry->resident_shared},
        {"Swap:", &entry->swapped},
        {"Shared_Hugetlb:", &entry->hugetlb},
        {"Private_Hugetlb:", &entry->hugetlb},
    };

    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        if (starts_with(line, sizes[i].label))
            *sizes[i].bytes += strtoull(line + strlen(sizes[i].label), NULL, 10) * 1024;
    }
}

/* The list is not made at one instant: a mapping that grew meanwhile comes again, and then the
 * later entry holds. */
static void append(struct maps *maps, struct maps_entry entry)
{
    while (maps->count > 0 && maps->entries[maps->count - 1].start >= entry.start)
        maps->count--;
    if (maps->count > 0 && maps->entries[maps->count - 1].end > entry.start)
        maps->entries[maps->count - 1].end = entry.start;
    entry.name = arena_string(&maps->names, entry.name);
    ARRAY_APPEND(maps->entries, maps->count, maps->capacity, entry);
}

bool maps_parse(struct maps *maps, FILE *file)
{
    char *line = NULL;
    size_t size = 0;

    *maps = (struct maps){0};
    while (getline(&line, &size, file) > 0) {
        struct maps_entry entry;

        if (parse_entry(line, &entry))
            append(maps, entry);
        else if (maps->count > 0)
            parse_size(line, &maps->entries[maps->count - 1]);
    }
    bool is_whole = !ferror(file) && maps->count > 0;

    free(line);
    fclose(file);
    return is_whole;
}

bool maps_read(struct maps *maps, const struct remote *remote, enum maps_extent extent,
               struct error *error)
{
    *maps = (struct maps){0};
    if (extent == MAPS_SIZES && !remote_check_pagemap(remote, error))
        return false;

    FILE *file = remote_file(remote, extent == MAPS_SIZES ? "smaps" : "maps");

    if (file == NULL)
        return refusal_to_look(remote->pid, errno, error);

    bool is_whole = maps_parse(maps, file);

    return remote_check(remote, error) &&
           (is_whole ||
            fail(error, "a thread of process %d ended while it was being read; try again",
                 remote->pid));
}

void maps_free(struct maps *maps)
{
    free(maps->entries);
    arena_free(&maps->names);
    *maps = (struct maps){0};
}

const struct maps_entry *maps_find(const struct maps *maps, uint64_t address)
{
    return ARRAY_FIND(&address, maps->entries, maps->count, spans_compare_address);
}

bool maps_is_ledger(const struct maps_entry *entry, struct ledger_name *name)
{
    return entry->name[0] == '/' && file_names_parse_ledger(basename(entry->name), name);
}

bool maps_is_anonymous(const struct maps_entry *entry)
{
    return !entry->shared &&
           (entry->name[0] == '\0' || starts_with(entry->name, "[anon:") ||
            strcmp(entry->name, "[heap]") == 0 || strcmp(entry->name, "[stack]") == 0);
}
