/* Operations over the active lanes, and the atomics that one lane does for a whole wave. */
#include "dag/known.h"
#include "ir/module.h"
#include "targets/amdgpu/select/select.h"

static struct source half_of(struct source pair, unsigned index) {
  pair.part = (uint8_t)(index + 1);
  return pair;
}

static struct source scalar_pair(struct selection *s, const struct source *halves) {
  return in_scalar(collect(s, new_scalar(s, 2), AMDGPU_SCALAR, halves, 2));
}

static bool counts_copies(unsigned row) {
  return row == AMDGPU_S_ADD_U32 || row == AMDGPU_S_XOR_B32 || row == AMDGPU_V_ADD_F32;
}

/* What `count` copies of a value come to, in `units` dwords. */
static void repeat(struct selection *s, unsigned row, node_id value, unsigned units, struct source count,
                   struct source *dwords) {
  if (row == AMDGPU_V_ADD_F32) {
    dwords[0] = compute(s, AMDGPU_V_MUL_F32, whole(value), compute(s, AMDGPU_V_CVT_F32_U32, count));
    return;
  }
  bool is_vector = count.kind == FROM_VECTOR;
  unsigned multiply = is_vector ? AMDGPU_V_MUL_LO_U32 : AMDGPU_S_MUL_I32;
  if (row == AMDGPU_S_XOR_B32) count = compute(s, is_vector ? AMDGPU_V_AND_B32 : AMDGPU_S_AND_B32, number(1), count);
  struct source low = dword(value, 0), known = simplify(s, low);
  bool is_one = known.kind == FROM_CONSTANT && known.bits == 1;
  dwords[0] = is_one ? count : compute(s, multiply, low, count);
  if (units == 1) return;
  dwords[1] = is_one ? number(0) : compute(s, is_vector ? AMDGPU_V_MUL_HI_U32 : AMDGPU_S_MUL_HI_U32, low, count);
  if (known_fits_unsigned(s->dag, value, 32)) return;
  struct source high = compute(s, multiply, dword(value, 1), count);
  dwords[1] = compute(s, is_vector ? AMDGPU_V_ADD_U32 : AMDGPU_S_ADD_U32, dwords[1], high);
}

static struct source visit_lanes(struct selection *s, unsigned row, struct source value, unsigned units) {
  bool is_float_sum = row == AMDGPU_V_ADD_F32;
  struct operand each = vector_register(s, value, units);
  struct operand total = is_float_sum ? new_vector(s, 1) : new_scalar(s, units), result = total;
  if (is_float_sum) result.flags |= OPERAND_EARLY;
  select_emit(s, AMDGPU_WAVE_REDUCE, 1, OPERAND_LIST(result, each, immediate_operand(row)));
  return is_float_sum ? in_vector(total) : in_scalar(total);
}

static bool is_minimum(unsigned row) { return row == AMDGPU_S_MIN_I32 || row == AMDGPU_S_MIN_U32; }
static bool is_extreme(unsigned row) { return is_minimum(row) || row == AMDGPU_S_MAX_I32 || row == AMDGPU_S_MAX_U32; }

/* The scalar unit cannot order 64 bits. So the high halves go first, and then the low ones of the lanes that won. */
static struct source wide_extreme(struct selection *s, unsigned row, node_id value) {
  struct source halves[2];
  halves[1] = visit_lanes(s, row, dword(value, 1), 1);
  struct source has_won = compute(s, amdgpu_integer_compare(32, EQ), halves[1], dword(value, 1));
  struct source low =
      compute(s, AMDGPU_V_CNDMASK_B32, number(is_minimum(row) ? UINT32_MAX : 0), dword(value, 0), has_won);
  halves[0] = visit_lanes(s, is_minimum(row) ? AMDGPU_S_MIN_U32 : AMDGPU_S_MAX_U32, low, 1);
  return scalar_pair(s, halves);
}

static struct source reduce(struct selection *s, unsigned row, node_id value, unsigned units) {
  struct source each = units == 1 ? dword(value, 0) : whole(value), dwords[2];
  if (uniformity_of(s->dag, value) == DIVERGENT)
    return units == 2 && is_extreme(row) ? wide_extreme(s, row, value) : visit_lanes(s, row, each, units);
  if (!counts_copies(row)) return in_scalar(scalar_register(s, each, units));
  struct source count = compute(s, on_masks(s, AMDGPU_S_BCNT1_I32_B32), in_scalar(register_operand(AMDGPU_EXEC)));
  repeat(s, row, value, units, count, dwords);
  return units == 1 ? dwords[0] : scalar_pair(s, dwords);
}

struct source amdgpu_reduce_lanes(struct selection *s, unsigned scalar_row, node_id value) {
  return reduce(s, scalar_row, value, 1);
}

static const struct wave_update {
  uint16_t lanes_row, vector_row; /* for the lanes' values, and for the old value and one of those */
  uint8_t keeps_old;              /* the predicate on these two under which a minimum or maximum does */
} updates[ATOMIC_OPERATION + 1] = {
    [ATOMIC_ADD] = {AMDGPU_S_ADD_U32, AMDGPU_V_ADD_U32, 0},
    [ATOMIC_SUB] = {AMDGPU_S_ADD_U32, AMDGPU_V_SUB_U32, 0},
    [ATOMIC_AND] = {AMDGPU_S_AND_B32, AMDGPU_V_AND_B32, 0},
    [ATOMIC_OR] = {AMDGPU_S_OR_B32, AMDGPU_V_OR_B32, 0},
    [ATOMIC_XOR] = {AMDGPU_S_XOR_B32, AMDGPU_V_XOR_B32, 0},
    [ATOMIC_SMIN] = {AMDGPU_S_MIN_I32, AMDGPU_V_MIN_I32, SLT},
    [ATOMIC_SMAX] = {AMDGPU_S_MAX_I32, AMDGPU_V_MAX_I32, SGT},
    [ATOMIC_UMIN] = {AMDGPU_S_MIN_U32, AMDGPU_V_MIN_U32, ULT},
    [ATOMIC_UMAX] = {AMDGPU_S_MAX_U32, AMDGPU_V_MAX_U32, UGT},
    [ATOMIC_FADD] = {AMDGPU_V_ADD_F32, AMDGPU_V_ADD_F32, 0},
};

/* Floats that are summed within the wave round otherwise than one at a time. LLVM's AMDGPUAtomicOptimizer does so in
 * any function; we spare the strict ones. */
static bool may_combine(const struct dag *dag, dag_type type) {
  if (type == TYPE_F32) return !ir_has(dag->function->global->attributes->function, IR_ATTRIBUTE_STRICTFP);
  return type == TYPE_I32 || type == TYPE_I64;
}

/* Lanes with different values would each need the sum of those before them, if they use the result. */
bool amdgpu_updates_once(const struct selection *s, const struct node *node) {
  const struct dag *dag = s->dag;
  if (node->op != OP_ATOMIC || !updates[node->flags & ATOMIC_OPERATION].lanes_row || !may_combine(dag, node->type))
    return false;
  struct access access = node_access(node);
  if (access.is_volatile || (access.space != AMDGPU_SPACE_GLOBAL && access.space != AMDGPU_SPACE_LDS) ||
      !dag->function->level || amdgpu_function_of(dag->function)->max_workgroup == 1)
    return false;
  return uniformity_of(dag, node->in[0]) != DIVERGENT &&
         (use_count(dag, s->root) == 1 || uniformity_of(dag, node->in[1]) != DIVERGENT);
}

struct wave_share amdgpu_share_update(struct selection *s, const struct node *node) {
  struct wave_share share = {.rank = number(0)};
  for (unsigned half = 0; half < mask_units(s); half++)
    share.rank = compute(s, AMDGPU_V_MBCNT_LO_U32_B32 + half,
                         in_scalar(register_operand((register_id)(AMDGPU_EXEC + half))), share.rank);
  share.leader = compute(s, amdgpu_integer_compare(32, EQ), number(0), share.rank);
  share.total = reduce(s, updates[node->flags & ATOMIC_OPERATION].lanes_row, node->in[1], units_of(s, s->root));
  return share;
}

/* The old value after one more update, by an operand's dwords. */
static void apply(struct selection *s, const struct wave_update *update, const struct source *old,
                  const struct source *operand, struct source *result) {
  unsigned units = units_of(s, s->root);
  if (units == 1 || update->lanes_row != AMDGPU_S_ADD_U32) {
    for (unsigned i = 0; i < units; i++) result[i] = compute(s, update->vector_row, old[i], operand[i]);
    return;
  }
  bool subtracts = update->vector_row == AMDGPU_V_SUB_U32;
  struct source carry;
  struct alu low = {subtracts ? AMDGPU_V_SUB_CO_U32 : AMDGPU_V_ADD_CO_U32, .result = TO_NEW, .carry = &carry};
  result[0] = emit_alu(s, low, SOURCE_LIST(old[0], operand[0]));
  result[1] = compute(s, subtracts ? AMDGPU_V_SUBB_CO_U32 : AMDGPU_V_ADDC_CO_U32, old[1], operand[1], carry);
}

/* Each lane gets what it would have, had they taken their turns in order. */
void amdgpu_finish_update(struct selection *s, const struct node *node, const struct wave_share *share,
                          struct operand first) {
  const struct wave_update *update = &updates[node->flags & ATOMIC_OPERATION];
  unsigned units = units_of(s, s->root);
  node_id value = node->in[1];
  struct source before = in_scalar(scalar_register(s, in_vector(first), units)), gets_old = share->leader;
  struct source old[2] = {units == 1 ? before : half_of(before, 0), half_of(before, 1)};
  struct source operand[2] = {dword(value, 0), dword(value, 1)}, result[2] = {operand[0], operand[1]};
  if (counts_copies(update->lanes_row)) repeat(s, update->lanes_row, value, units, share->rank, operand);
  if (units == 2 && update->keeps_old) {
    struct source stays = compute(s, amdgpu_integer_compare(64, update->keeps_old), before, whole(value));
    gets_old = compute(s, on_masks(s, AMDGPU_S_OR_B32), stays, gets_old);
  } else {
    apply(s, update, old, operand, result);
  }
  /* No copies of an integer change nothing, but no copies of an infinity are a NaN. */
  if (!counts_copies(update->lanes_row) || node->type == TYPE_F32)
    for (unsigned i = 0; i < units; i++) result[i] = compute(s, AMDGPU_V_CNDMASK_B32, result[i], old[i], gets_old);
  (void)(units == 1 ? finish_as(s, result[0]) : finish_tuple(s, result, units));
}
