#include "symbols/debug_info.h"

#include "base/ranges.h"
#include "symbols/die_names.h"
#include "symbols/die_signature.h"

#include <dwarf.h>
#include <libiberty/libiberty.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct unit {
    struct debug_info *info;
    struct unit *next;
    Dwarf_Die die; /* in split DWARF the skeleton, which has the line table */
    bool is_skeleton, is_indexed;
    struct ranges calls; /* of the nodes of functions and inlined calls, ranked by depth */
    Dwarf_Files *files;
    const char *folder; /* to drop from file names; NULL if the source was named in full */
    /* The linker moves the DWARF of code that it discards to address 0. Up to here, libdw has mixed
     * the lines of that code with the real ones. */
    uint64_t discarded_end;
};

struct debug_info {
    const char *path;
    uint64_t code_start;
    struct unit *units;
    struct ranges unit_ranges;
    struct arena arena; /* of the units and the nodes */
    struct die_names names;
};

/* Steps through an entry's code; `position` starts at 0. Discarded code is only noted. */
static bool next_range(struct unit *unit, Dwarf_Die *die, ptrdiff_t *position, Dwarf_Addr *base,
                       struct range *range)
{
    while ((*position = dwarf_ranges(die, *position, base, &range->start, &range->end)) > 0) {
        if (range->start >= unit->info->code_start)
            return true;
        if (range->end > unit->discarded_end)
            unit->discarded_end = range->end;
    }
    return false;
}

struct debug_info *debug_info_open(const struct elf_file *file)
{
    struct debug_info *info = XCNEW(struct debug_info);
    Dwarf_CU *handle = NULL;
    Dwarf_Die die;
    uint8_t type;

    info->path = file->path;
    info->code_start = elf_file_code_start(file);
    while (dwarf_get_units(file->dwarf, handle, &handle, NULL, &type, &die, NULL) == 0) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;

        struct unit *unit = arena_allocate(&info->arena, sizeof *unit);
        struct range range;
        Dwarf_Addr base;

        *unit = (struct unit){
            .info = info, .next = info->units, .die = die, .is_skeleton = type == DW_UT_skeleton};
        info->units = unit;
        for (ptrdiff_t position = 0; next_range(unit, &die, &position, &base, &range);)
            ranges_add(&info->unit_ranges, range.start, range.end, 0, unit);
    }
    ranges_sort(&info->unit_ranges);
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (info == NULL)
        return;
    for (struct unit *unit = info->units; unit != NULL; unit = unit->next)
        ranges_free(&unit->calls);
    ranges_free(&info->unit_ranges);
    arena_free(&info->arena);
    die_names_free(&info->names);
    free(info);
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

/* Whether FOLDER/NAME exists and is no regular file. A relative folder is taken from `base`. */
static bool is_special_file(const char *base, const char *folder, const char *name)
{
    char *path = name[0] == '/'
                     ? xstrdup(name)
                     : concat(folder[0] == '/' ? "" : base, "/", folder, "/", name, NULL);
    struct stat status;
    bool special = stat(path, &status) == 0 && !S_ISREG(status.st_mode);

    free(path);
    return special;
}

/* libdw finds the .dwo file and checks its id, but would wait for ever on a FIFO. */
static bool find_split_unit(struct unit *unit, Dwarf_Die *split)
{
    const char *name = text_of(&unit->die, DW_AT_dwo_name);
    const char *folder = text_of(&unit->die, DW_AT_comp_dir);
    char base[PATH_MAX];

    if (name == NULL)
        name = text_of(&unit->die, DW_AT_GNU_dwo_name);
    if (name == NULL || realpath(unit->info->path, base) == NULL)
        base[0] = '\0';
    else
        *strrchr(base, '/') = '\0';
    if (name == NULL || is_special_file(base, "", name) ||
        (folder != NULL && is_special_file(base, folder, name)))
        return false;
    return dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, split, NULL, NULL, NULL) == 0 &&
           split->addr != NULL;
}

static const struct die_node *note_call(void *context, Dwarf_Die *die,
                                        const struct die_node *around)
{
    struct unit *unit = context;
    int tag = dwarf_tag(die);
    const struct die_node *node = NULL;
    struct range range;
    Dwarf_Addr base;

    if (tag == DW_TAG_inlined_subroutine && around != NULL)
        node = die_node_make(&unit->info->arena, die, around);
    else if (tag != DW_TAG_subprogram)
        return around;
    for (ptrdiff_t position = 0; next_range(unit, die, &position, &base, &range);) {
        if (node == NULL)
            node = die_node_make(&unit->info->arena, die, NULL);
        ranges_add(&unit->calls, range.start, range.end, node->depth, node);
    }
    /* NULL for a function with no code, so that the calls inlined into it are left out too. */
    return node;
}

static void index_unit(struct unit *unit)
{
    Dwarf_Die top = unit->die;

    unit->is_indexed = true;
    if (unit->is_skeleton && !find_split_unit(unit, &top))
        top = unit->die;
    die_walk(&top, note_call, unit);
    ranges_sort(&unit->calls);
    if (dwarf_getsrcfiles(&unit->die, &unit->files, NULL) != 0)
        unit->files = NULL;

    const char *source = text_of(&top, DW_AT_name);

    if (source == NULL || source[0] != '/')
        unit->folder = text_of(&unit->die, DW_AT_comp_dir);
}

/* libdw puts the compilation folder before a name that had no folder of its own. */
static const char *as_compiled(const struct unit *unit, const char *file)
{
    if (file == NULL || strcmp(file, "???") == 0)
        return NULL;
    if (unit->folder == NULL)
        return file;

    size_t length = strlen(unit->folder);

    return strncmp(file, unit->folder, length) == 0 && file[length] == '/' ? file + length + 1
                                                                           : file;
}

static struct profile_frame place_of_address(struct unit *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line;

    if (address < unit->discarded_end || row == NULL || dwarf_lineno(row, &line) != 0 || line <= 0)
        return (struct profile_frame){0};
    return (struct profile_frame){.file = as_compiled(unit, dwarf_linesrc(row, NULL, NULL)),
                                  .line = (uint32_t)line};
}

static struct profile_frame place_of_call(const struct unit *unit, Dwarf_Die call)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;

    if (dwarf_formudata(dwarf_attr(&call, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_formudata(dwarf_attr(&call, DW_AT_call_line, &attribute), &line) != 0 || line == 0 ||
        line > UINT32_MAX)
        return (struct profile_frame){0};
    return (struct profile_frame){
        .file = as_compiled(unit, dwarf_filesrc(unit->files, file, NULL, NULL)),
        .line = (uint32_t)line};
}

size_t debug_info_resolve(struct debug_info *info, uint64_t address, const char *function,
                          uint64_t *start, struct profile_frame frames[PROFILE_MAX_FRAMES])
{
    const struct range *found = ranges_find(&info->unit_ranges, address);
    const struct die_node *node = NULL;
    struct profile_frame frame = {0};
    size_t count = 0;

    if (found != NULL) {
        struct unit *unit = (struct unit *)found->value;

        if (!unit->is_indexed)
            index_unit(unit);
        frame = place_of_address(unit, address);
        found = ranges_find(&unit->calls, address);
        for (node = found ? found->value : NULL; node && node->parent; node = node->parent) {
            if (count < PROFILE_MAX_FRAMES - 1) {
                frame.function = die_names_get(&info->names, &node->die);
                frame.inlined = true;
                frame.signature = die_signature_of(node->die);
                frames[count++] = frame;
            }
            frame = place_of_call(unit, node->die);
        }
    }
    frame.function = function;
    frame.signature = node != NULL ? die_signature_of(node->die) : 0;
    if (function == NULL && node != NULL) {
        Dwarf_Die die = node->die;

        frame.function = die_names_get(&info->names, &die);
        if (dwarf_lowpc(&die, start) != 0)
            *start = 0;
    }
    frames[count++] = frame;
    return count;
}

const char *debug_info_folder_of(struct debug_info *info, uint64_t address)
{
    const struct range *found = ranges_find(&info->unit_ranges, address);

    return found != NULL ? text_of(&((struct unit *)found->value)->die, DW_AT_comp_dir) : NULL;
}
