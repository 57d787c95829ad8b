/* Constants as bytes and relocations. */
#pragma once

#include "ir/module.h"
#include "object/fragment.h"

struct initializer_facts {
  bool is_zero, has_addresses;
};

/* Appends the constant to the piece. After a long run of zeros it goes on in new pieces of the same section.
 * `owner` is the global that starts where the constant does, or NULL; addresses may be taken relative to it. */
struct initializer_facts emit_initializer(struct fragment *fragment, struct piece *piece,
                                          const struct ir_constant *constant, const struct ir_global *owner);

/* symbol - minus + offset, where either symbol may be absent. */
struct address {
  symbol_ref symbol, minus;
  uint64_t offset;
  uint32_t bits; /* the narrowest width that the symbols passed through */
};

/* The value of a constant pointer, or integer of at most 64 bits. */
struct address evaluate_address(struct fragment *fragment, const struct ir_constant *constant);
