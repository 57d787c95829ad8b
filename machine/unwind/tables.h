/* What the two unwind tables share. */
#pragma once

#include "machine/unwind/unwind.h"

/* A word that holds the symbol's address, for a POINTER_INDIRECT to point at. */
symbol_ref unwind_indirect_word(struct fragment *fragment, symbol_ref symbol);

/* Returns the start of the language-specific data area. */
symbol_ref emit_exception_table(const struct unwind *unwind, const struct machine_code *code,
                                const struct section *section);
