/* The helpers of msa.rules. */
#include "rules/support.h"
#include "targets/mips/vector/vector.h"

#define ints(NAME) (MIPS_##NAME##_B + lane_size(node->type))
#define floats(NAME) (MIPS_##NAME##_W + lane_size(node->type) - 2)

static unsigned bits_of(const struct dag *dag, node_id id) { return lane_bits(dag, node_type(dag, id)); }

/* Of a vector that is known to be one. */
static int64_t splat(const struct dag *dag, node_id id) {
  uint64_t value = 0;
  match_splat(dag, id, &value);
  return sign_extend(value, bits_of(dag, id));
}

static bool is_between(const struct dag *dag, node_id id, int64_t least, int64_t most) {
  uint64_t value;
  if (!match_splat(dag, id, &value)) return false;
  return sign_extend(value, bits_of(dag, id)) >= least && sign_extend(value, bits_of(dag, id)) <= most;
}

static bool has_one_bit(const struct dag *dag, node_id id, bool is_clear) {
  uint64_t value;
  return match_splat(dag, id, &value) && is_pow2(is_clear ? value ^ low_mask(bits_of(dag, id)) : value);
}

static bool repeats_byte(const struct dag *dag, node_id id) {
  uint64_t value;
  return match_splat(dag, id, &value) && value == (value & 255) * (low_mask(bits_of(dag, id)) / 255);
}

static struct operand amounts(struct selection *s, node_id id) {
  int64_t most = bits_of(s->dag, id) - 1;
  bool is_masked = node_op(s->dag, id) == OP_AND && is_between(s->dag, node_in(s->dag, id, 1), most, most);
  return select_use(s, is_masked ? node_in(s->dag, id, 0) : id);
}

static bool dies_here(const struct selection *s, node_id id) {
  return use_count(s->dag, id) == 1 && s->dag->homes[id] == s->block;
}

/* The three instructions differ in which operand they overwrite. */
static bool select_bits(struct selection *s, node_id mask, node_id if_set, node_id if_clear) {
  struct operand bits = select_use(s, mask), set = select_use(s, if_set), clear = select_use(s, if_clear);
  if (dies_here(s, mask))
    emit_value(s, MIPS_BSEL_V, select_result(s), clear, set, bits);
  else if (dies_here(s, if_set))
    emit_value(s, MIPS_BMZ_V, select_result(s), clear, bits, set);
  else
    emit_value(s, MIPS_BMNZ_V, select_result(s), set, bits, clear);
  return true;
}

static bool select_constant_bits(struct selection *s, node_id mask, node_id rest, node_id if_set, node_id if_clear) {
  uint64_t value, others;
  if (!match_splat(s->dag, mask, &value) || !match_splat(s->dag, rest, &others)) return false;
  if ((value ^ others) != low_mask(bits_of(s->dag, mask))) return false;
  unsigned size = lane_size(node_type(s->dag, mask));
  bool is_field = value && others && (is_low_mask(value) || is_low_mask(others));
  if (!is_field && !repeats_byte(s->dag, mask)) return select_bits(s, mask, if_set, if_clear);

  bool keeps_set = dies_here(s, if_set);
  uint64_t moved = keeps_set ? others : value;
  unsigned opcode = !is_field ? MIPS_BMNZI_B : (moved & 1 ? MIPS_BINSRI_B : MIPS_BINSLI_B) + size;
  struct operand source = select_use(s, keeps_set ? if_clear : if_set),
                 kept = select_use(s, keeps_set ? if_set : if_clear);
  emit_value(s, opcode, select_result(s), source, immediate_operand(is_field ? count_ones(moved) - 1 : moved & 255),
             kept);
  return true;
}

static bool select_order(struct selection *s, node_id a, node_id b, unsigned predicate) {
  /* By immediate, equality and sign. */
  static const uint16_t opcodes[2][2][2] = {{{MIPS_CLT_U_B, MIPS_CLT_S_B}, {MIPS_CLE_U_B, MIPS_CLE_S_B}},
                                            {{MIPS_CLTI_U_B, MIPS_CLTI_S_B}, {MIPS_CLEI_U_B, MIPS_CLEI_S_B}}};
  bool is_signed = predicate & IF_SIGNED, swaps = predicate & IF_GREATER;
  bool is_immediate = !swaps && is_between(s->dag, b, is_signed ? -16 : 0, is_signed ? 15 : 31);
  struct operand left = select_use(s, swaps ? b : a);
  struct operand right = is_immediate ? immediate_operand(splat(s->dag, b)) : select_use(s, swaps ? a : b);
  emit_value(s, opcodes[is_immediate][predicate & IF_EQUAL][is_signed] + lane_size(node_type(s->dag, a)),
             select_result(s), left, right);
  return true;
}

static bool select_float_mask(struct selection *s, node_id a, node_id b, unsigned predicate) {
  static const uint16_t opcodes[F_TRUE + 1] = {
      [F_OEQ] = MIPS_FCEQ_W,  [F_OLT] = MIPS_FCLT_W,  [F_OLE] = MIPS_FCLE_W,  [F_ONE] = MIPS_FCNE_W,
      [F_ORD] = MIPS_FCOR_W,  [F_UEQ] = MIPS_FCUEQ_W, [F_ULT] = MIPS_FCULT_W, [F_ULE] = MIPS_FCULE_W,
      [F_UNE] = MIPS_FCUNE_W, [F_UNO] = MIPS_FCUN_W};
  static const uint16_t signaling[F_TRUE + 1] = {
      [F_OEQ] = MIPS_FSEQ_W,  [F_OLT] = MIPS_FSLT_W,  [F_OLE] = MIPS_FSLE_W,  [F_ONE] = MIPS_FSNE_W,
      [F_ORD] = MIPS_FSOR_W,  [F_UEQ] = MIPS_FSUEQ_W, [F_ULT] = MIPS_FSULT_W, [F_ULE] = MIPS_FSULE_W,
      [F_UNE] = MIPS_FSUNE_W, [F_UNO] = MIPS_FSUN_W};
  bool swaps = !opcodes[predicate];
  unsigned opcode = opcodes[swaps ? swap_predicate(predicate) : predicate];
  if (!opcode) return false;
  if (node_at(s->dag, s->root)->flags & FLAG_SIGNALS) opcode = signaling[swaps ? swap_predicate(predicate) : predicate];
  struct operand left = select_use(s, swaps ? b : a), right = select_use(s, swaps ? a : b);
  emit_value(s, opcode + lane_size(node_type(s->dag, a)) - 2, select_result(s), left, right);
  return true;
}

static bool may_fuse(const struct dag *dag, const struct node *sum, node_id product) {
  if (dag->function->options->fp_contract != FP_CONTRACT_ON)
    return dag->function->options->fp_contract == FP_CONTRACT_FAST;
  return sum->flags & node_at(dag, product)->flags & FLAG_CONTRACT;
}

static bool select_bitcast(struct selection *s, node_id source, dag_type from) {
  unsigned before = lane_size(from),
           after = s->dag->target->is_big_endian ? lane_size(node_type(s->dag, s->root)) : before;
  return is_msa_type(from) && select_reversal(s, source, min_u32(before, after), max_u32(before, after));
}

static bool is_whole_lane(const struct dag *dag, dag_type vector, dag_type scalar, uint64_t mask) {
  return lane_bits(dag, vector) < scalar && mask == low_mask(lane_bits(dag, vector));
}

static bool select_lane_branch(struct selection *s, node_id test, bool is_inverted) {
  const struct node *node = node_at(s->dag, test);
  if (node->op != OP_INTRINSIC || !mips_is_conditional(node->in[2])) return false;
  unsigned opcode = is_inverted ? mips_opposite_branch(node->in[2]) : node->in[2];
  emit_effect(s, opcode, select_use(s, node_inputs(s->dag, node)[0]));
  return true;
}

#include "targets/mips/vector/msa.rules.inc"

bool select_msa(struct selection *s, const struct node *node) {
  if (!is_msa_type(node->type)) return select_from_vectors(s, node);
  struct vector_bytes constant;
  if (!find_vector_bytes(s->dag, s->root, &constant)) return select_on_vectors(s, node);
  make_vector_bytes(s, select_result(s), &constant);
  return true;
}
