#include "symbols/die_names.h"

#include "base/memory.h"
#include "base/ranges.h"
#include "symbols/demangle.h"

#include <dwarf.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>

/* References can form a cycle in a damaged file. */
enum { MAX_REFERENCES = 16, MAX_QUALIFIERS = 64 };

struct die_name {
    const void *declaration; /* the entry's address */
    char *text;
    UT_hash_handle hh;
};

struct die_names_unit {
    const Dwarf_CU *key;
    struct die_names *owner;
    struct ranges entries; /* from an entry's offset to the node around it */
    UT_hash_handle hh;
};

/* Follows an inlined call or a definition to where the thing was declared, which under LTO and dwz
 * is in another unit or file. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    for (int i = 0; i < MAX_REFERENCES; i++) {
        Dwarf_Attribute reference;
        Dwarf_Die target;

        if (dwarf_attr(&die, DW_AT_abstract_origin, &reference) == NULL &&
            dwarf_attr(&die, DW_AT_specification, &reference) == NULL &&
            dwarf_attr(&die, DW_AT_signature, &reference) == NULL)
            break;
        if (dwarf_formref_die(&reference, &target) == NULL)
            break;
        die = target;
    }
    return die;
}

static const struct die_node *note_entry(void *context, Dwarf_Die *die,
                                         const struct die_node *around)
{
    struct die_names_unit *unit = context;
    Dwarf_Off offset = dwarf_dieoffset(die);
    int tag = dwarf_tag(die);

    if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block)
        return around;
    if (around != NULL)
        ranges_add(&unit->entries, offset, offset + 1, 0, around);
    return die_node_make(&unit->owner->arena, die, around);
}

static bool is_c(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);

    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

/* The namespace, class or function that an entry is declared in; NULL at the top, and in C. */
static const struct die_node *container_of(struct die_names *names, Dwarf_Die *die)
{
    struct die_names_unit *unit;
    Dwarf_Die top;

    HASH_FIND_PTR(names->units, &die->cu, unit);
    if (unit == NULL) {
        unit = arena_allocate(&names->arena, sizeof *unit);
        unit->key = die->cu;
        unit->owner = names;
        if (dwarf_diecu(die, &top, NULL, NULL) != NULL && !is_c(&top))
            die_walk(&top, note_entry, unit);
        ranges_sort(&unit->entries);
        HASH_ADD_PTR(names->units, key, unit);
    }

    const struct range *entry = ranges_find(&unit->entries, dwarf_dieoffset(die));

    return entry != NULL ? entry->value : NULL;
}

/* NULL unless the entry has a mangled name. In C a linkage name is an assembler label, such as
 * __GI_strlen, and the plain name is the better one. */
static char *demangled_name(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    const char *name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));

    if (name == NULL)
        name = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));
    return name != NULL && demangle_is_mangled(name) ? demangle_symbol(name) : NULL;
}

static const char *qualifier_name(Dwarf_Die *container, const char *member)
{
    const char *name = dwarf_diename(container);

    if (name != NULL)
        return name;
    if (dwarf_tag(container) == DW_TAG_namespace)
        return "(anonymous namespace)";
    return strncmp(member, "operator()", strlen("operator()")) == 0 ? "{lambda}" : "{unnamed type}";
}

static char *qualified_name(struct die_names *names, Dwarf_Die die)
{
    const char *plain = dwarf_diename(&die);

    if (plain == NULL || plain[0] == '\0')
        return NULL;

    char *name = xstrdup(plain);

    for (int i = 0; i < MAX_QUALIFIERS; i++) {
        const struct die_node *container = container_of(names, &die);

        if (container == NULL)
            break;
        die = declaration_of(container->die);

        char *whole = dwarf_tag(&die) == DW_TAG_subprogram ? demangled_name(&die) : NULL;

        name = reconcat(name, whole != NULL ? whole : qualifier_name(&die, name), "::", name, NULL);
        if (whole != NULL) {
            free(whole);
            break;
        }
    }
    return name;
}

const char *die_names_get(struct die_names *names, const Dwarf_Die *die)
{
    Dwarf_Die entry = *die, declaration = declaration_of(entry);
    struct die_name *name;

    HASH_FIND_PTR(names->names, &declaration.addr, name);
    if (name == NULL) {
        name = arena_allocate(&names->arena, sizeof *name);
        name->declaration = declaration.addr;
        name->text = demangled_name(&entry);
        if (name->text == NULL)
            name->text = qualified_name(names, declaration);
        HASH_ADD_PTR(names->names, declaration, name);
    }
    return name->text;
}

void die_names_free(struct die_names *names)
{
    for (struct die_name *name = names->names; name != NULL; name = name->hh.next)
        free(name->text);
    for (struct die_names_unit *unit = names->units; unit != NULL; unit = unit->hh.next)
        ranges_free(&unit->entries);
    HASH_CLEAR(hh, names->names);
    HASH_CLEAR(hh, names->units);
    arena_free(&names->arena);
}
