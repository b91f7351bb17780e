#include "symbols/die_signature.h"

#include "base/pattern.h"
#include "profile/profile.h"

#include <dwarf.h>

/* References can form a cycle in a damaged file. */
enum { MAX_REFERENCES = 16, MAX_CHILDREN = 16 };

static const char *size_names[] = {"size", "bytes", "len$", "length$", "^n$", "^sz$", "^nmemb$"};

/* False for void. */
static bool follow_type(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;

    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), die) != NULL;
}

static bool is_alias(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);

    return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
           tag == DW_TAG_restrict_type;
}

/* Moves to the entry's type, past names and qualifiers, and returns its tag; 0 for void. */
static int plain_type(Dwarf_Die *die)
{
    for (int i = 0; i < MAX_REFERENCES && follow_type(die); i++) {
        if (!is_alias(die))
            return dwarf_tag(die);
    }
    return 0;
}

static unsigned bits_of_result(Dwarf_Die function)
{
    if (plain_type(&function) != DW_TAG_pointer_type)
        return 0;

    int target = plain_type(&function);

    if (target == DW_TAG_base_type && dwarf_bytesize(&function) == 1)
        return PROFILE_RETURNS_BYTES;
    return target == 0 ? PROFILE_RETURNS_UNTYPED : 0;
}

static unsigned bits_of_parameter(Dwarf_Die parameter)
{
    Dwarf_Die type = parameter, named = parameter;
    int tag = plain_type(&type);

    if (tag == DW_TAG_pointer_type)
        return plain_type(&type) == DW_TAG_subroutine_type &&
                       bits_of_result(type) == PROFILE_RETURNS_UNTYPED
                   ? PROFILE_TAKES_THREAD_START
                   : 0;

    bool is_size = pattern_any_matches(PATTERNS(size_names), dwarf_diename(&parameter)) ||
                   (follow_type(&named) && pattern_matches("size", dwarf_diename(&named)));

    return tag == DW_TAG_base_type && is_size ? PROFILE_TAKES_SIZE : 0;
}

uint8_t die_signature_of(Dwarf_Die die)
{
    Dwarf_Attribute origin;
    Dwarf_Die child;

    /* An inlined or cloned copy may have lost parameters. */
    for (int i = 0; i < MAX_REFERENCES && dwarf_attr(&die, DW_AT_abstract_origin, &origin); i++) {
        if (dwarf_formref_die(&origin, &die) == NULL)
            return 0;
    }

    /* With line tables alone, as under -g1, no function has a type or a parameter. */
    unsigned bits =
        dwarf_hasattr_integrate(&die, DW_AT_type) || dwarf_hasattr_integrate(&die, DW_AT_prototyped)
            ? PROFILE_SIGNATURE_KNOWN
            : 0;
    int status = dwarf_child(&die, &child);

    for (int i = 0; status == 0 && i < MAX_CHILDREN;
         i++, status = dwarf_siblingof(&child, &child)) {
        if (dwarf_tag(&child) == DW_TAG_formal_parameter)
            bits |= PROFILE_SIGNATURE_KNOWN | bits_of_parameter(child);
    }
    return (uint8_t)(bits | bits_of_result(die));
}
