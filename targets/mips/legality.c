#include "targets/mips/legality.h"

static void add_integer(const struct mips_subtarget *cpu, struct legality *table, dag_type type) {
  legality_add_type(table, type);
  legality_set(table, type, ACTION_KEEP, OP_MULHU, OP_MULHS, OP_UDIV, OP_SDIV, OP_UREM, OP_SREM);
  if (cpu->release) legality_set(table, type, ACTION_KEEP, OP_CTLZ);
  if (mips_selects_octeon(cpu)) legality_set(table, type, ACTION_KEEP, OP_CTPOP);
  if (cpu->release >= 2) legality_set(table, type, ACTION_KEEP, OP_ROTR, OP_BSWAP, OP_SEXT_IN);
  if (cpu->release < 6 || cpu->has_unaligned_access) table->least_align_log2[type] = 0; /* the former has lwl and lwr */
}

static void add_float(const struct mips_subtarget *cpu, struct legality *table, dag_type type) {
  legality_add_type(table, type);
  legality_set(table, type, ACTION_KEEP, OP_FADD, OP_FSUB, OP_FMUL, OP_FDIV, OP_SQRT, OP_FNEG, OP_FABS, OP_FCMP,
               OP_FPEXT, OP_FPTRUNC, OP_FPTOSI, OP_SITOFP);
  if (cpu->release < 6) return;
  legality_set(table, type, ACTION_KEEP, OP_FMA, OP_MINNUM, OP_MAXNUM, OP_RINT);
  if (cpu->has_unaligned_access) table->least_align_log2[type] = 0;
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

static void add_vector(struct legality *table, dag_type type) {
  legality_add_type(table, type);
  table->least_align_log2[type] = 0;
  /* Formulas that work lane by lane; what has none is scalarized. */
  for (unsigned op = OP_ADD; op <= OP_MATH2; op++)
    if (table->actions[type][op] == ACTION_SCALARIZE) table->actions[type][op] = ACTION_EXPAND;
  legality_set(table, type, ACTION_KEEP, OP_SELECT, OP_ADD, OP_SUB, OP_AND, OP_OR, OP_XOR, OP_ICMP);
}

static void add_msa(struct legality *table) {
  static const dag_type types[] = {TYPE_V16I8, TYPE_V8I16, TYPE_V4I32, TYPE_V2I64, TYPE_V4F32, TYPE_V2F64};
  for (size_t i = 0; i < COUNT_OF(types); i++) {
    dag_type type = types[i];
    add_vector(table, type);
    table->piece_types[fixed_types[type].element] = type;
    legality_set(table, type, ACTION_KEEP, OP_MUL, OP_UDIV, OP_SDIV, OP_UREM, OP_SREM, OP_SHL, OP_LSHR, OP_ASHR,
                 OP_SMIN, OP_SMAX, OP_UMIN, OP_UMAX, OP_ABS, OP_CTLZ, OP_CTPOP, OP_BSWAP, OP_SADD_SAT, OP_UADD_SAT,
                 OP_SSUB_SAT, OP_USUB_SAT);
    legality_set(table, type, ACTION_KEEP, OP_FCMP, OP_FADD, OP_FSUB, OP_FMUL, OP_FDIV, OP_FNEG, OP_FABS, OP_COPYSIGN,
                 OP_SQRT, OP_FMA, OP_MINNUM, OP_MAXNUM, OP_RINT, OP_FPTOSI, OP_FPTOUI, OP_FPTOSI_SAT, OP_FPTOUI_SAT,
                 OP_SITOFP, OP_UITOFP);
  }
  table->piece_types[TYPE_I1] = TYPE_V16I8;
}

void mips_keep_floats_scalar(struct legality *table) {
  static const dag_type types[] = {TYPE_V4F32, TYPE_V2F64};
  for (size_t i = 0; i < COUNT_OF(types); i++)
    legality_set(table, types[i], ACTION_SCALARIZE, OP_FCMP, OP_FADD, OP_FSUB, OP_FMUL, OP_FDIV, OP_SQRT, OP_FMA,
                 OP_FMULADD, OP_MINNUM, OP_MAXNUM, OP_RINT, OP_NEARBYINT, OP_ROUNDEVEN, OP_FPTOSI, OP_FPTOUI, OP_SITOFP,
                 OP_UITOFP);
}

/* DSP shifts all lanes by one amount. */
static node_id expand_packed_shift(struct dag *dag, const struct node *node) {
  return node_op(dag, node->in[1]) == OP_SPLAT ? 0 : legalize_generic(dag, node);
}

static void add_dsp(const struct mips_subtarget *cpu, struct legality *table) {
  add_vector(table, TYPE_V4I8);
  add_vector(table, TYPE_V2I16);
  table->custom = expand_packed_shift;
  legality_set(table, TYPE_V4I8, ACTION_KEEP, OP_UADD_SAT, OP_USUB_SAT);
  legality_set(table, TYPE_V4I8, ACTION_CUSTOM, OP_SHL, OP_LSHR);
  legality_set(table, TYPE_V2I16, ACTION_KEEP, OP_SADD_SAT, OP_SSUB_SAT);
  legality_set(table, TYPE_V2I16, ACTION_CUSTOM, OP_SHL, OP_ASHR);
  /* A splat must stay one for the shifts. */
  table->actions[TYPE_V4I8][OP_SHUFFLE] = table->actions[TYPE_V2I16][OP_SHUFFLE] = ACTION_EXPAND;
  if (!cpu->has_dspr2) return;
  legality_set(table, TYPE_V4I8, ACTION_CUSTOM, OP_ASHR);
  legality_set(table, TYPE_V2I16, ACTION_KEEP, OP_MUL, OP_UADD_SAT, OP_USUB_SAT);
  legality_set(table, TYPE_V2I16, ACTION_CUSTOM, OP_LSHR);
}

void mips_legality(const struct mips_subtarget *subtarget, struct legality *table) {
  legality_init(table);
  add_integer(subtarget, table, TYPE_I32);
  if (subtarget->has_64_bit_registers) add_integer(subtarget, table, TYPE_I64);
  if (subtarget->has_unaligned_access) table->least_align_log2[TYPE_I16] = 0;
  if (!subtarget->is_soft_float) add_floats(subtarget, table);
  if (subtarget->has_msa) add_msa(table);
  if (subtarget->has_dsp) add_dsp(subtarget, table);
  table->atomic_operations = (uint32_t)low_mask(ATOMIC_XOR + 1);
  table->runtime_int_bits = table->runtime_float_bits = 2 * table->word_type;
}
