/* Reads from a function's entry what its type says of its job. */
#ifndef NMT_SYMBOLS_DIE_SIGNATURE_H
#define NMT_SYMBOLS_DIE_SIGNATURE_H

#include <elfutils/libdw.h>
#include <stdint.h>

/* The bits of enum profile_signature, for a function or an inlined call. */
uint8_t die_signature_of(Dwarf_Die die);

#endif
