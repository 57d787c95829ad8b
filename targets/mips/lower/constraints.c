/* The constraints and clobbers of inline assembly, as GCC defines them for MIPS. */
#include "legalize/legalize.h"
#include "targets/mips/lower.h"

static register_id named_register(const struct dag *dag, struct span name) {
  span_take(&name, "$");
  return mips_find_register(name, mips_subtarget_of(dag->function)->abi == MIPS_O32);
}

/* Without 64-bit float registers, an even one stands for its pair. */
static register_id holder_of(const struct dag *dag, register_id reg) {
  bool is_paired = mips_is_fpr(reg) && mips_subtarget_of(dag->function)->fp_mode != MIPS_FP64;
  return is_paired ? MIPS_FPR(mips_register_number(reg) & ~1U) : reg;
}

static bool in_integer_registers(struct dag *dag, dag_type type, register_id reg, struct asm_constraint *out) {
  uint32_t word = 8 * mips_register_bytes(mips_subtarget_of(dag->function)), bits = type_bits(dag, type);
  if (bits > (reg == MIPS_RA ? word : 2 * word)) return false;
  *out = (struct asm_constraint){{.type = bits <= 32 ? TYPE_I32 : (dag_type)word, .reg = reg}, bits > word ? 2 : 1, 1};
  if (reg && out->count == 2 && dag->target->is_big_endian) {
    out->binding.reg++;
    out->stride = -1;
  }
  return true;
}

static bool in_float_register(struct dag *dag, dag_type type, register_id reg, struct asm_constraint *out) {
  uint32_t bits = type_bits(dag, type);
  dag_type held = bits <= 32 ? TYPE_F32 : bits == 64 ? TYPE_F64 : type;
  if (!is_legal_type(dag, held)) return false;
  /* The allocator would not see that it shares its bits with a double. */
  if (reg && holder_of(dag, reg) != reg && is_legal_type(dag, TYPE_F64))
    dag_fail(dag, FAILURE_UNSUPPORTED, "inline assembly: an operand in $f%u needs +fp64", mips_register_number(reg));
  *out = (struct asm_constraint){{.type = held, .reg = reg}, 1, 1};
  return true;
}

static bool in_lo(struct dag *dag, dag_type type, struct asm_constraint *out) {
  if (mips_subtarget_of(dag->function)->release == 6 || !in_integer_registers(dag, type, NO_REGISTER, out) ||
      out->count > 1)
    return false;
  out->binding.register_class = MIPS_CLASS_AC0;
  out->binding.reg = MIPS_ACC(0); /* so that a clobber of HI, which shares it, leaves it usable */
  return true;
}

static bool in_named_register(struct dag *dag, struct span name, dag_type type, struct asm_constraint *out) {
  register_id reg = named_register(dag, name);
  if (mips_is_gpr(reg)) return in_integer_registers(dag, type, reg, out);
  if (mips_is_fpr(reg)) return in_float_register(dag, type, reg, out);
  return (span_is(name, "lo") || span_is(name, "$lo")) && in_lo(dag, type, out);
}

static bool is_in_range(char letter, int64_t value) {
  switch (letter) {
  case 'I': return fits_signed(value, 16);
  case 'J': return value == 0;
  case 'K': return fits_unsigned((uint64_t)value, 16);
  case 'L': return fits_signed(value, 32) && !(value & 0xffff);
  case 'M': return !is_in_range('I', value) && !is_in_range('K', value) && !is_in_range('L', value);
  case 'N': return value >= -0xffff && value < 0;
  case 'O': return fits_signed(value, 15);
  case 'P': return value > 0 && value <= 0xffff;
  default: return false;
  }
}

static bool as_immediate(const struct dag *dag, char letter, node_id value, struct asm_constraint *out) {
  const struct node *node = node_at(dag, value);
  if (node->op != OP_CONST || !is_in_range(letter, sign_extend(constant_bits(node), node->type))) return false;
  *out = (struct asm_constraint){
      {.type = node->type <= TYPE_I32 ? TYPE_I32 : dag->target->word_type, .kind = BIND_IMMEDIATE}, 1, 0};
  return true;
}

bool mips_asm_constraint(struct dag *dag, struct span code, dag_type type, node_id value, struct asm_constraint *out) {
  if (span_take(&code, "{"))
    return code.length && in_named_register(dag, (struct span){code.data, code.length - 1}, type, out);
  if (span_is(code, "ZC") || span_is(code, "R") || span_is(code, "m") || span_is(code, "o")) {
    *out = (struct asm_constraint){{.type = dag->target->pointer_type, .kind = BIND_MEMORY}, 1, 0};
    return true;
  }
  if (code.length != 1) return false;
  switch (code.data[0]) {
  case 'r':
  case 'd':
  case 'y': return in_integer_registers(dag, type, NO_REGISTER, out);
  case 'c': return in_integer_registers(dag, type, MIPS_T9, out) && out->count == 1;
  case 'v': return in_integer_registers(dag, type, MIPS_V1, out) && out->count == 1;
  case 'f': return in_float_register(dag, type, NO_REGISTER, out);
  case 'l': return in_lo(dag, type, out);
  default: return as_immediate(dag, code.data[0], value, out);
  }
}

bool mips_asm_clobber(struct dag *dag, struct span name, struct register_set *clobbers) {
  register_id reg = named_register(dag, name);
  if (!reg) return span_take(&name, "$msa") || span_take(&name, "$dsp");
  reg = holder_of(dag, reg);
  clobbers->words[reg / 64] |= 1ULL << reg % 64;
  return true;
}
