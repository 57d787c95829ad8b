/* Numbers in registers. */
#include "targets/mips/select/select.h"

/* How to make a 64-bit number: make `rest`, then apply one instruction. */
struct recipe {
  unsigned opcode, cost;
  int64_t rest, operand;
};

/* Each step leaves fewer significant bits, so the recursion is at most four deep. */
static struct recipe plain_recipe(int64_t value) {
  if (fits_signed(value, 16)) return (struct recipe){MIPS_ADDIU, value != 0, 0, value};
  if (fits_signed(value, 32) && !(value & 0xffff)) return (struct recipe){MIPS_LUI, 1, 0, value >> 16 & 0xffff};
  if (fits_unsigned((uint64_t)value, 16)) return (struct recipe){MIPS_ORI, 1, 0, value};
  if (fits_signed(value, 32)) return (struct recipe){MIPS_MAKE_WORD, 2, 0, value};
  unsigned shift = trailing_zeros((uint64_t)value);
  bool shifts = shift >= 16 || fits_signed(value >> shift, 32);
  struct recipe recipe = shifts ? (struct recipe){MIPS_DSLL, 0, value >> shift, shift}
                                : (struct recipe){MIPS_ORI, 0, value & ~0xffffLL, value & 0xffff};
  recipe.cost = plain_recipe(recipe.rest).cost + 1;
  return recipe;
}

static struct recipe best_recipe(int64_t value) {
  struct recipe best = plain_recipe(value);
  if (best.cost <= 2 || value < 0) return best;
  unsigned shift = leading_zeros((uint64_t)value);
  int64_t filled = (int64_t)((uint64_t)value << shift | low_mask(shift));
  unsigned cost = plain_recipe(filled).cost + 1;
  return cost < best.cost ? (struct recipe){MIPS_DSRL, cost, filled, shift} : best;
}

static struct operand follow_recipe(struct selection *s, struct recipe recipe, struct operand result) {
  if (recipe.opcode == MIPS_LUI || recipe.opcode == MIPS_MAKE_WORD)
    return emit_value(s, recipe.opcode, result, immediate_operand(recipe.operand));
  struct operand rest = recipe.rest ? follow_recipe(s, plain_recipe(recipe.rest), select_temporary(s, TYPE_I32)) : ZERO;
  return emit_value(s, recipe.opcode, result, rest, immediate_operand(recipe.operand));
}

bool mips_select_integer(struct selection *s, int64_t value) {
  if (value)
    follow_recipe(s, best_recipe(value), select_result(s));
  else
    select_same(s, ZERO);
  return true;
}

static struct operand integer_in_register(struct selection *s, int64_t value) {
  return value ? follow_recipe(s, best_recipe(value), select_temporary(s, TYPE_I32)) : ZERO;
}

struct address_operands constant_pool_address(struct selection *s, const uint8_t *bytes, unsigned size) {
  struct fragment *fragment = s->dag->function->fragment;
  struct piece *piece = fragment_piece(fragment, standard_section(SECTION_CONSTANTS_4 + log2_floor(size) - 2), size);
  buffer_append(&piece->bytes, bytes, size);
  return symbol_base_and_offset(s, fragment_label_at(fragment, piece, 0), 0);
}

bool mips_select_float_constant(struct selection *s, uint64_t bits) {
  const struct mips_subtarget *cpu = cpu_of(s);
  struct operand result = select_result(s);
  int64_t low = (int32_t)bits, high = (int32_t)(bits >> 32);
  if (node_type(s->dag, s->root) == TYPE_F32) {
    emit_value(s, MIPS_MTC1, result, integer_in_register(s, low));
  } else if (cpu->has_64_bit_registers && best_recipe((int64_t)bits).cost <= 2) {
    emit_value(s, MIPS_DMTC1, result, integer_in_register(s, (int64_t)bits));
  } else if (!cpu->has_64_bit_registers && !low && plain_recipe(high).cost <= 1) {
    emit_value(s, MIPS_MAKE_DOUBLE, result, ZERO, integer_in_register(s, high));
  } else {
    uint8_t bytes[8];
    store_integer(bytes, bits, sizeof bytes, cpu->is_big_endian);
    struct address_operands address = constant_pool_address(s, bytes, sizeof bytes);
    emit_value(s, MIPS_LDC1, result, address.base, address.offset);
  }
  return true;
}
