/* The types and operations that a chip has. */
#include "targets/amdgpu/legal/internal.h"

#define DIVISIONS OP_UDIV, OP_SDIV, OP_UREM, OP_SREM
#define EXTREMES OP_SMIN, OP_SMAX, OP_UMIN, OP_UMAX
#define SATURATIONS OP_UADD_SAT, OP_USUB_SAT, OP_SADD_SAT, OP_SSUB_SAT
#define CONVERSIONS OP_FPTOSI, OP_FPTOUI, OP_SITOFP, OP_UITOFP
#define FLOAT_BASICS OP_FADD, OP_FSUB, OP_FMUL, OP_FMA, OP_FNEG, OP_FABS, OP_MINNUM, OP_MAXNUM

static node_id extend_in_place(struct dag *dag, node_id a, uint32_t from) {
  if (from > 32) {
    node_id low = low_half(dag, a);
    return pair_of(dag, low, dag_op(dag, OP_SEXT_IN, TYPE_I32, high_half(dag, a), from - 32, 0));
  }
  return dag_cast(dag, OP_SEXT, TYPE_I64, dag_op(dag, OP_SEXT_IN, TYPE_I32, low_half(dag, a), from, 0));
}

/* The rows for 16 bits can clamp. */
static node_id saturate_short(struct dag *dag, const struct node *node) {
  static const uint16_t opcodes[][2] = {
      /* from OP_SADD_SAT on */
      {AMDGPU_V_ADD_I16, AMDGPU_V_PK_ADD_I16},
      {AMDGPU_V_ADD_U16, AMDGPU_V_PK_ADD_U16},
      {AMDGPU_V_SUB_I16, AMDGPU_V_PK_SUB_I16},
      {AMDGPU_V_SUB_U16, AMDGPU_V_PK_SUB_U16},
  };
  bool is_packed = is_vector(dag, node->type);
  if (is_packed && node->type != TYPE_V2I16) return 0;
  dag_type type = is_packed ? TYPE_V2I16 : TYPE_I32;
  node_id sources[2];
  for (unsigned i = 0; i < 2; i++) sources[i] = dag_resize(dag, node->in[i], type, EXTEND_ANY);
  uint32_t number = opcodes[node->op - OP_SADD_SAT][is_packed] | AMDGPU_CLAMP << AMDGPU_MODIFIER_SHIFT;
  return dag_resize(dag, dag_make_list(dag, OP_INTRINSIC, type, sources, 2, number), node->type, EXTEND_ANY);
}

static node_id custom(struct dag *dag, const struct node *node) {
  switch (node->op) {
  case OP_UDIV ... OP_SREM: return amdgpu_divide_integers(dag, node);
  case OP_SADD_SAT ... OP_USUB_SAT: return saturate_short(dag, node);
  case OP_SEXT_IN: return extend_in_place(dag, node->in[0], node->in[1]);
  case OP_SELECT: return is_vector(dag, node_type(dag, node->in[0])) ? legalize_by_lanes(dag, node) : 0;
  case OP_INSERT: return node_op(dag, node->in[2]) == OP_CONST ? legalize_generic(dag, node) : 0;
  case OP_FPEXT ... OP_UITOFP: return amdgpu_convert(dag, node);
  default: return amdgpu_expand_float(dag, node);
  }
}

static void add_integers(struct legality *table) {
  legality_add_type(table, TYPE_I32);
  legality_set(table, TYPE_I32, ACTION_KEEP, OP_MULHU, OP_MULHS, OP_ROTR, OP_FSHR, EXTREMES, OP_ABS, OP_CTLZ, OP_CTTZ,
               OP_CTPOP, OP_BITREVERSE, OP_BSWAP, OP_SEXT_IN, SATURATIONS, CONVERSIONS);
  legality_set(table, TYPE_I32, ACTION_CUSTOM, DIVISIONS);
  legality_add_type(table, TYPE_I64);
  legality_set(table, TYPE_I64, ACTION_KEEP, OP_PAIR, OP_HALF);
  legality_set(table, TYPE_I64, ACTION_CUSTOM, DIVISIONS, OP_SEXT_IN, CONVERSIONS);
  legality_set(table, TYPE_I16, ACTION_CUSTOM, SATURATIONS);
  legality_set(table, TYPE_I1, ACTION_CUSTOM, OP_SITOFP, OP_UITOFP);
}

static void add_floats(struct legality *table) {
  static const dag_type types[] = {TYPE_F16, TYPE_F32, TYPE_F64};
  for (size_t i = 0; i < COUNT_OF(types); i++) {
    legality_add_type(table, types[i]);
    legality_set(table, types[i], ACTION_KEEP, FLOAT_BASICS, OP_COPYSIGN, OP_FLOOR, OP_CEIL, OP_FTRUNC, OP_RINT,
                 OP_NEARBYINT, OP_ROUNDEVEN, OP_CANONICALIZE, OP_LDEXP, OP_FREXP_FRACTION, OP_FREXP_EXPONENT,
                 OP_IS_FPCLASS, OP_FCMP, OP_FPEXT, OP_FPTRUNC, CONVERSIONS);
    legality_set(table, types[i], ACTION_CUSTOM, OP_FDIV, OP_SQRT, OP_MATH1, OP_MATH2, OP_FPTOSI_SAT, OP_FPTOUI_SAT);
  }
  legality_set(table, TYPE_F16, ACTION_CUSTOM, OP_FPEXT, OP_FPTRUNC, CONVERSIONS);
  legality_set(table, TYPE_F64, ACTION_KEEP, OP_PAIR, OP_HALF);
  legality_set(table, TYPE_F32, ACTION_CUSTOM, OP_POWI);
  legality_set(table, TYPE_F64, ACTION_CUSTOM, OP_POWI);
}

static void add_packed(struct legality *table, dag_type type) {
  legality_add_type(table, type);
  legality_set(table, type, ACTION_EXPAND, OP_EXTRACT, OP_INSERT, OP_SHUFFLE);
  legality_set(table, type, ACTION_CUSTOM, OP_SELECT);
  table->piece_types[fixed_types[type].element] = type;
}

static void add_vectors(struct legality *table) {
  add_packed(table, TYPE_V2I16);
  legality_set(table, TYPE_V2I16, ACTION_KEEP, OP_ADD, OP_SUB, OP_MUL, OP_AND, OP_OR, OP_XOR, OP_SHL, OP_LSHR, OP_ASHR,
               EXTREMES);
  legality_set(table, TYPE_V2I16, ACTION_EXPAND, OP_ABS, OP_ROTR, OP_FSHL, OP_FSHR, OP_BSWAP, OP_SEXT_IN);
  legality_set(table, TYPE_V2I16, ACTION_CUSTOM, SATURATIONS);
  add_packed(table, TYPE_V2F16);
  legality_set(table, TYPE_V2F16, ACTION_KEEP, FLOAT_BASICS);
  legality_set(table, TYPE_V2F16, ACTION_EXPAND, OP_FMULADD, OP_COPYSIGN);

  static const dag_type tuples[] = {TYPE_V2I32, TYPE_V3I32, TYPE_V4I32, TYPE_V8I32, TYPE_V16I32, TYPE_V32I32};
  for (size_t i = 0; i < COUNT_OF(tuples); i++) {
    legality_add_type(table, tuples[i]);
    legality_set(table, tuples[i], ACTION_EXPAND, OP_SPLAT, OP_SHUFFLE);
    legality_set(table, tuples[i], ACTION_CUSTOM, OP_INSERT);
  }
}

static void add_extras(const struct amdgpu_chip *chip, struct legality *table) {
  if (amdgpu_has(chip, AMDGPU_V_MINIMUM3_F32)) legality_set(table, TYPE_F32, ACTION_KEEP, OP_MINIMUM, OP_MAXIMUM);
  if (amdgpu_has(chip, AMDGPU_V_MINIMUM_F16)) legality_set(table, TYPE_F16, ACTION_KEEP, OP_MINIMUM, OP_MAXIMUM);
  if (amdgpu_has(chip, AMDGPU_V_MINIMUM_F64)) legality_set(table, TYPE_F64, ACTION_KEEP, OP_MINIMUM, OP_MAXIMUM);
  if (amdgpu_has(chip, AMDGPU_V_PK_MINIMUM_F16) || amdgpu_has(chip, AMDGPU_V_PK_MINIMUM3_F16))
    legality_set(table, TYPE_V2F16, ACTION_KEEP, OP_MINIMUM, OP_MAXIMUM);
  if (amdgpu_has(chip, AMDGPU_V_CVT_PK_BF16_F32)) legality_set(table, TYPE_BF16, ACTION_CUSTOM, OP_FPTRUNC);
}

void amdgpu_legality(const struct amdgpu_subtarget *gpu, struct legality *table) {
  legality_init(table);
  add_integers(table);
  add_floats(table);
  add_vectors(table);
  add_extras(&gpu->chip, table);
  memset(table->least_align_log2, 0, sizeof table->least_align_log2);
  table->aligned_spaces = 1U << AMDGPU_SPACE_LDS | 1U << AMDGPU_SPACE_REGION | gpu->aligned_spaces;
  table->atomic_operations = 1U << ATOMIC_SWAP | 1U << ATOMIC_ADD; /* lowering knows where there are more */
  table->custom = custom;
}

/* v_rndne and v_cvt_pk_bf16_f32 round to nearest in any mode. */
void amdgpu_heed_rounding(struct legality *table) {
  static const dag_type types[] = {TYPE_F16, TYPE_F32, TYPE_F64};
  for (size_t i = 0; i < COUNT_OF(types); i++) legality_set(table, types[i], ACTION_EXPAND, OP_RINT, OP_NEARBYINT);
  legality_set(table, TYPE_BF16, ACTION_EXPAND, OP_FPTRUNC);
  table->rounding_mode = amdgpu_rounding_mode;
}
