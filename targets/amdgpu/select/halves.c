/* Instructions that pick halves and bytes out of their sources, and so spare the shifts and masks. */
#include "combine/sweep.h"
#include "targets/amdgpu/select/select.h"

enum { MAX_STEPS = 8, ONE_SINGLE = 0x3f800000 };

/* Where a 16-bit value lies. */
struct half {
  node_id word;
  bool is_high;
};

/* Returns it unchanged if there is nothing to look through. */
static struct half trace_half_once(const struct dag *dag, struct half half) {
  const struct node *node = node_at(dag, half.word);
  uint64_t constant;
  if (dag->ops[node->op].inputs < 1 || type_bits(dag, node_type(dag, node->in[0])) != 32) return half;
  if (node->op == OP_BITCAST) return (struct half){node->in[0], half.is_high};
  if (half.is_high || dag->ops[node->op].inputs != 2 || !match_const(dag, node->in[1], &constant)) return half;
  if (node->op == OP_EXTRACT) return (struct half){node->in[0], constant == 1};
  if (node->type != TYPE_I32) return half;
  if ((node->op == OP_LSHR || node->op == OP_ASHR) && constant == 16) return (struct half){node->in[0], true};
  return node->op == OP_AND && (uint16_t)constant == UINT16_MAX ? (struct half){node->in[0], false} : half;
}

static struct half half_of(const struct dag *dag, node_id id) {
  struct half half = {id, false};
  for (unsigned step = 0; step < MAX_STEPS; step++) {
    node_id before = half.word;
    half = trace_half_once(dag, half);
    if (half.word == before) break;
  }
  return half;
}

/* Mixed precision */

/* a * b + c, where each source is a single or either half of its register. */
struct mix {
  struct source sources[3];
  unsigned modifiers;
  bool reads_halves;
};

static void set_mixed_source(const struct selection *s, struct mix *mix, unsigned index, node_id id) {
  const struct dag *dag = s->dag;
  bool is_negated = node_op(dag, id) == OP_FNEG;
  node_id plain = is_negated ? node_in(dag, id, 0) : id;
  mix->sources[index] = whole(id);
  if (node_op(dag, plain) != OP_FPEXT || !joins(s, plain)) return;
  struct half half = half_of(dag, node_in(dag, plain, 0));
  if (simplify(s, whole(half.word)).kind == FROM_CONSTANT) return;
  /* The row takes the word for a single, and so must not fold a negation of one into it. */
  unsigned op = node_op(dag, half.word);
  if (node_type(dag, half.word) == TYPE_F32 && (op == OP_FNEG || op == OP_FABS)) return;
  mix->sources[index] = whole(half.word);
  mix->modifiers ^=
      AMDGPU_MIX_IS_HALF(index) | (half.is_high ? AMDGPU_HIGH(index) : 0) | (is_negated ? AMDGPU_NEG(index) : 0);
  mix->reads_halves = true;
}

/* Times one and plus minus zero change nothing. Unless `takes_apart`, the node is only a source. */
static struct mix mix_for(const struct selection *s, node_id id, bool takes_apart) {
  const struct node *node = node_at(s->dag, id);
  unsigned op = takes_apart ? node->op : OP_NOTHING;
  struct mix mix = {.sources = {[1] = number(ONE_SINGLE), [2] = number(0)}};
  bool adds = op == OP_FADD || op == OP_FSUB, multiplies = op == OP_FMUL || op == OP_FMA;
  set_mixed_source(s, &mix, 0, adds || multiplies ? node->in[0] : id);
  if (multiplies) set_mixed_source(s, &mix, 1, node->in[1]);
  if (adds || op == OP_FMA) set_mixed_source(s, &mix, 2, node->in[adds ? 1 : 2]);
  if (op != OP_FADD && op != OP_FMA) mix.modifiers ^= AMDGPU_NEG(2);
  return mix;
}

static struct source emit_mix(struct selection *s, struct alu alu, const struct mix *mix) {
  alu.modifiers = mix->modifiers;
  return emit_alu(s, alu, mix->sources, 3);
}

bool amdgpu_select_mixed(struct selection *s) {
  struct mix mix = mix_for(s, s->root, true);
  bool is_plain_extension = node_op(s->dag, s->root) == OP_FPEXT && !(mix.modifiers & AMDGPU_HIGH(0));
  if (!mix.reads_halves || is_plain_extension) return false;
  emit_mix(s, (struct alu){AMDGPU_V_FMA_MIX_F32, .result = TO_ROOT}, &mix);
  return true;
}

/* Whether it may be rounded to a half at once, which need not go by way of a single. */
static bool is_private_arithmetic(const struct selection *s, node_id id) {
  const struct node *node = node_at(s->dag, id);
  bool is_arithmetic = node->op == OP_FMA || (node->op >= OP_FADD && node->op <= OP_FMUL);
  return is_arithmetic && node->flags & FLAG_CONTRACT && use_count(s->dag, id) == 1 && joins(s, id);
}

bool amdgpu_select_mixed_half(struct selection *s, node_id single) {
  if (!is_private_arithmetic(s, single)) return false;
  struct mix mix = mix_for(s, single, true);
  emit_mix(s, (struct alu){AMDGPU_V_FMA_MIXLO_F16, .result = TO_ROOT}, &mix);
  return true;
}

/* The high half is rounded straight into its place. */
static bool round_into_high_half(struct selection *s, struct half low, node_id high) {
  const struct dag *dag = s->dag;
  if (node_op(dag, high) != OP_FPTRUNC || use_count(dag, high) != 1 || !joins(s, high) || low.is_high ||
      node_op(dag, low.word) != OP_FPTRUNC || use_count(dag, low.word) != 1)
    return false;
  struct mix mix = mix_for(s, node_in(dag, high, 0), is_private_arithmetic(s, node_in(dag, high, 0)));
  struct operand kept = vector_register(s, whole(low.word), 1);
  kept.flags |= OPERAND_TIED;
  emit_mix(s, (struct alu){AMDGPU_V_FMA_MIXHI_F16, .result = TO_ROOT, .kept = kept}, &mix);
  return true;
}

/* Packing */

/* The row that rounds two f32 at once, if only the root wants this 16-bit value and it is one rounded; or else 0. */
static unsigned rounding_row(const struct selection *s, node_id id) {
  const struct node *node = node_at(s->dag, id);
  if (use_count(s->dag, id) != 1 || !joins(s, id)) return 0;
  if (node->op == OP_INTRINSIC && node->in[2] == AMDGPU_V_CVT_PK_BF16_F32) return AMDGPU_V_CVT_PK_BF16_F32;
  return node->op == OP_FPTRUNC && amdgpu_has(chip_of(s), AMDGPU_V_CVT_PK_F16_F32) ? AMDGPU_V_CVT_PK_F16_F32 : 0;
}

bool amdgpu_select_rounded_pair(struct selection *s, node_id low, node_id high) {
  unsigned opcode = rounding_row(s, low);
  if (!opcode || opcode != rounding_row(s, high)) return false;
  return finish(s, opcode, whole(node_inputs(s->dag, node_at(s->dag, low))[0]),
                whole(node_inputs(s->dag, node_at(s->dag, high))[0]));
}

bool amdgpu_select_packed(struct selection *s, node_id low, node_id high) {
  struct source constant = simplify(s, whole(s->root));
  if (constant.kind == FROM_CONSTANT) return finish_as(s, constant);
  if (node_op(s->dag, high) == OP_UNDEF) return finish_as(s, whole(low));
  struct half first = half_of(s->dag, low), second = half_of(s->dag, high);
  if (first.word == second.word && !first.is_high && second.is_high) return finish_as(s, whole(first.word));
  if (is_scalar(s, s->root)) return finish(s, AMDGPU_S_PACK_LL_B32_B16, whole(low), whole(high));
  if (amdgpu_select_rounded_pair(s, low, high) || round_into_high_half(s, first, high)) return true;
  return finish(s, AMDGPU_V_PERM_B32, whole(second.word), whole(first.word),
                number(0x05040100 + (first.is_high ? 0x0202 : 0) + (second.is_high ? 0x02020000 : 0)));
}

bool amdgpu_select_bytes(struct selection *s, node_id a, node_id b) {
  enum { ZERO_BYTE = 0x0c, FULL_BYTE = 0x0d };
  if (!joins(s, a) || !joins(s, b)) return false;
  struct source words[2] = {0}; /* the low and the high four bytes to choose from */
  uint32_t selectors = 0;
  for (uint32_t i = 0; i < 4; i++) {
    struct byte byte = trace_byte(s->dag, a, i, true), other = trace_byte(s->dag, b, i, true);
    if (!byte.node && !byte.index)
      byte = other;
    else if (other.node || other.index)
      return false;
    if (!byte.node && byte.index && byte.index != UINT8_MAX) return false;
    uint32_t selector = byte.index ? FULL_BYTE : ZERO_BYTE;
    if (byte.node) {
      struct source word = dword(byte.node, byte.index / 4);
      unsigned side = words[0].node && (words[0].node != word.node || words[0].part != word.part);
      if (words[side].node && (words[side].node != word.node || words[side].part != word.part)) return false;
      words[side] = word;
      selector = 4 * side + byte.index % 4;
    }
    selectors |= selector << 8 * i;
  }
  if (!words[0].node) return false;
  if (selectors == 0x03020100) return finish_as(s, words[0]);
  return finish(s, AMDGPU_V_PERM_B32, words[1].node ? words[1] : number(0), words[0], number(selectors));
}
