#include "targets/mips/legality.h"

static void add_integer(const struct mips_subtarget *cpu, struct legality *table, dag_type type) {
  legality_add_type(table, type);
  legality_set(table, type, ACTION_KEEP, OP_MULHU, OP_MULHS, OP_UDIV, OP_SDIV, OP_UREM, OP_SREM, OP_CTLZ);
  if (cpu->release >= 2) legality_set(table, type, ACTION_KEEP, OP_ROTR, OP_BSWAP, OP_SEXT_IN);
  table->least_align_log2[type] = 0; /* lwl and lwr, or any load on release 6 */
}

static void add_float(const struct mips_subtarget *cpu, struct legality *table, dag_type type) {
  legality_add_type(table, type);
  legality_set(table, type, ACTION_KEEP, OP_FADD, OP_FSUB, OP_FMUL, OP_FDIV, OP_SQRT, OP_FNEG, OP_FABS, OP_FCMP,
               OP_FPEXT, OP_FPTRUNC, OP_FPTOSI, OP_SITOFP);
  if (cpu->release < 6) return;
  legality_set(table, type, ACTION_KEEP, OP_FMA, OP_MINNUM, OP_MAXNUM, OP_RINT);
  table->least_align_log2[type] = 0;
}

static void add_floats(const struct mips_subtarget *cpu, struct legality *table) {
  add_float(cpu, table, TYPE_F32);
  legality_set(table, TYPE_I32, ACTION_KEEP, OP_FPTOSI, OP_SITOFP);
  if (cpu->is_single_float) return;
  add_float(cpu, table, TYPE_F64);
  if (cpu->has_64_bit_registers)
    legality_set(table, TYPE_I64, ACTION_KEEP, OP_FPTOSI, OP_SITOFP);
  else
    legality_set(table, TYPE_F64, ACTION_KEEP, OP_PAIR, OP_HALF);
}

void mips_legality(const struct mips_subtarget *subtarget, struct legality *table) {
  legality_init(table);
  add_integer(subtarget, table, TYPE_I32);
  if (subtarget->has_64_bit_registers) add_integer(subtarget, table, TYPE_I64);
  if (subtarget->release >= 6) table->least_align_log2[TYPE_I16] = 0;
  if (!subtarget->is_soft_float) add_floats(subtarget, table);
  table->atomic_operations = (uint32_t)low_mask(ATOMIC_XOR + 1);
  table->runtime_int_bits = table->runtime_float_bits = 2 * table->word_type;
}
