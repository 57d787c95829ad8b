/* How assembly writes an instruction, for both the printer and the parser. */
#pragma once

#include "targets/amdgpu/machine/item.h"

struct syntax_operand {
  uint8_t place, type; /* an access's address and base have the type AMDGPU_NO, and may be "off" */
};

struct syntax {
  unsigned count;
  struct syntax_operand operands[ITEM_PLACES];
};

/* `has_result` matters only to an atomic. The offset of a scalar load follows these, and so do the scales of an MFMA.
 */
struct syntax amdgpu_syntax(const struct amdgpu_chip *chip, const struct amdgpu_row *row, bool has_result);

/* A word that stands for `bits` under `mask`; or a key and a number that is spread over the mask; or a key and a list
 * such as op_sel:[0,1], with an entry for each bit of the mask. Of the words for one field, the first that fits is
 * printed. */
struct syntax_modifier {
  const char *name;
  enum { MODIFIER_WORD, MODIFIER_NUMBER, MODIFIER_LIST, MODIFIER_INVERTED_LIST } kind;
  uint16_t bits, mask;
};

enum { MOST_SYNTAX_MODIFIERS = 16 };

/* Those of a row, in the order that assembly wants. Returns their count. */
unsigned amdgpu_syntax_modifiers(const struct amdgpu_chip *chip, const struct amdgpu_row *row,
                                 struct syntax_modifier modifiers[MOST_SYNTAX_MODIFIERS]);

/* name:N is the DPP control `base + N`, for N from `first` to `last`; the name stands alone if `last` is 0. */
struct dpp_control {
  const char *name;
  uint16_t base;
  uint8_t first, last;
  uint8_t chips; /* a bit for each generation */
};

extern const struct dpp_control amdgpu_dpp_controls[]; /* ended by a NULL name */
extern const char *const amdgpu_part_names[AMDGPU_DWORD + 1];
extern const char *const amdgpu_unused_names[3];
extern const char *const amdgpu_relocation_names[RELOCATE_REL32_HI + 1]; /* as they follow a symbol and an @ */

enum { DPP_FETCHES_INACTIVE = 1 << 18, DPP_ZERO_FILLS = 1 << 19 };

/* The units of an access's scalar base. */
static inline unsigned amdgpu_base_units(const struct amdgpu_row *row) {
  if (row->encoding == ENCODING_MUBUF || (row->encoding == ENCODING_SMEM && row->sources[0] == AMDGPU_X4)) return 4;
  return row->encoding == ENCODING_SCRATCH ? 1 : 2;
}
