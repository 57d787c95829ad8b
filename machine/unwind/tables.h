/* What the two unwind tables share. */
#pragma once

#include "machine/unwind/unwind.h"

/* How a pointer is stored. */
enum { POINTER_ULEB = 0x01, POINTER_RELATIVE = 0x1b, POINTER_INDIRECT = 0x9b, POINTER_OMITTED = 0xff };

/* Appends a POINTER_INDIRECT: the distance to a word that holds the symbol's address. */
void unwind_indirect_pointer(struct fragment *fragment, struct piece *piece, symbol_ref symbol);

/* Returns the start of the language-specific data area. */
symbol_ref emit_exception_table(const struct unwind *unwind, const struct machine_code *code,
                                const struct section *section);
