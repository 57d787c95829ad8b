/* The intrinsics that move values between lanes, and those with a mask and a length. */
#include "dag/lower/lowering.h"

#define ID(NAME) IR_INTRINSIC_##NAME

/* A reduction halves its vector down to this width, and from there shuffles within it. */
enum { REDUCTION_BITS = 128 };

static uint32_t lanes_of(const struct dag *dag, node_id vector) { return type_lanes(dag, node_type(dag, vector)); }

/* Lane i of the result is lane `first + i * step` of a and b joined, for the first `defined` of `count` lanes. */
static node_id stride_lanes(struct dag *dag, node_id a, node_id b, uint32_t first, int32_t step, uint32_t defined,
                            uint32_t count) {
  uint32_t *lanes = arena_raw(dag->arena, uint32_t, count);
  for (uint32_t i = 0; i < count; i++) lanes[i] = i < defined ? first + i * (uint32_t)step : LANE_UNDEF;
  dag_type type = vector_type(dag, element_type(dag, node_type(dag, a)), count);
  if (!b) b = dag_undef(dag, node_type(dag, a));
  return dag_op(dag, OP_SHUFFLE, type, a, b, dag_numbers(dag, lanes, count));
}

static node_id lane_numbers(struct dag *dag, dag_type type) {
  uint32_t count = type_lanes(dag, type);
  node_id *lanes = arena_raw(dag->arena, node_id, count);
  for (uint32_t i = 0; i < count; i++) lanes[i] = dag_const(dag, element_type(dag, type), i);
  return dag_make_list(dag, OP_BUILD_VECTOR, type, lanes, count, 0);
}

static node_id lanes_below(struct dag *dag, node_id length, uint32_t count) {
  dag_type type = vector_type(dag, node_type(dag, length), count);
  node_id numbers = lane_numbers(dag, type);
  return dag_compare(dag, ULT, numbers, dag_cast(dag, OP_SPLAT, type, length));
}

node_id active_lanes(struct lowering *state, node_id mask, node_id length) {
  struct dag *dag = state->dag;
  uint64_t known = 0;
  if (match_const(dag, length, &known) && known >= lanes_of(dag, mask)) return mask;
  return dag_binary(dag, OP_AND, mask, lanes_below(dag, length, lanes_of(dag, mask)));
}

/* Reductions */

static unsigned reduction_op(enum ir_intrinsic intrinsic) {
  static const uint8_t ops[] = {OP_ADD,  OP_MUL,  OP_AND,  OP_OR,     OP_XOR,    OP_SMAX,    OP_SMIN,   OP_UMAX,
                                OP_UMIN, OP_FADD, OP_FMUL, OP_MAXNUM, OP_MINNUM, OP_MAXIMUM, OP_MINIMUM};
  _Static_assert(COUNT_OF(ops) == ID(VECTOR_REDUCE_FMINIMUM) - ID(VECTOR_REDUCE_ADD) + 1, "one for each, in order");
  uint32_t index = (uint32_t)intrinsic - ID(VECTOR_REDUCE_ADD);
  return index < COUNT_OF(ops) ? ops[index] : 0;
}

static node_id join(struct dag *dag, struct node how, node_id a, node_id b) {
  return a ? dag_make(dag, (struct node){how.op, how.flags, node_type(dag, a), {a, b}}) : b;
}

static struct node reduction_step(struct lowering *state, const struct ir_instruction *instruction, unsigned op) {
  return (struct node){.op = (uint8_t)op,
                       .flags = ir_holds_floats(instruction->type) ? float_flags(state, instruction) : 0};
}

/* `start` may be 0. */
static node_id reduce(struct dag *dag, struct node how, node_id start, node_id vector) {
  uint32_t count = lanes_of(dag, vector);
  bool is_ordered = (how.op == OP_FADD || how.op == OP_FMUL) && !(how.flags & FLAG_REASSOC);
  for (; !is_ordered && count % 2 == 0; count /= 2) {
    bool narrows = type_bits(dag, node_type(dag, vector)) > REDUCTION_BITS;
    uint32_t half = count / 2, width = narrows ? half : lanes_of(dag, vector);
    node_id low = narrows ? stride_lanes(dag, vector, 0, 0, 1, half, width) : vector;
    vector = join(dag, how, low, stride_lanes(dag, vector, 0, half, 1, half, width));
  }
  for (uint32_t i = 0; i < count; i++) start = join(dag, how, start, dag_extract(dag, vector, i));
  return start;
}

static node_id reduce_active(struct dag *dag, struct node how, node_id start, node_id vector, node_id mask) {
  dag_type type = node_type(dag, vector);
  node_id neutral;
  if (how.op == OP_FADD || how.op == OP_FMUL) {
    how.flags &= ~(FLAG_NNAN | FLAG_NINF); /* inactive lanes may hold anything */
    for (uint32_t i = 0; i < type_lanes(dag, type); i++) {
      node_id next = join(dag, how, start, dag_extract(dag, vector, i));
      start = dag_select(dag, dag_extract(dag, mask, i), next, start);
    }
    return start;
  }
  if (how.op == OP_ADD || how.op == OP_XOR || how.op == OP_MUL)
    neutral = dag_const(dag, type, how.op == OP_MUL);
  else /* the others do not mind seeing the start again */
    neutral = dag_cast(dag, OP_SPLAT, type, start);
  return reduce(dag, how, start, dag_select(dag, mask, vector, neutral));
}

/* Inactive lanes give poison, so they are computed too, unless that could trap. */
node_id lower_predicated(struct lowering *state, const struct ir_instruction *instruction, const node_id *in) {
  struct dag *dag = state->dag;
  const struct ir_intrinsic_info *info = &ir_intrinsics[instruction->call->intrinsic];
  unsigned op = info->opcode == IR_CALL ? reduction_op(info->plain) : 0;
  if (op) {
    node_id mask = active_lanes(state, in[2], in[3]);
    return reduce_active(dag, reduction_step(state, instruction, op), in[0], in[1], mask);
  }
  if (info->opcode < IR_UDIV || info->opcode > IR_SREM) return lower_as_plain(state, instruction, in);
  node_id mask = active_lanes(state, in[2], in[3]);
  node_id divisor = dag_select(dag, mask, in[1], dag_const(dag, node_type(dag, in[1]), 1));
  return lower_operation(state, instruction, info->opcode, in[0], divisor);
}

/* Rearrangements */

static uint32_t checked_lane(struct lowering *state, uint64_t lane, int64_t last) {
  if (last < 0 || lane > (uint64_t)last)
    dag_fail(state->dag, FAILURE_INPUT, "a vector intrinsic's index is out of range");
  return (uint32_t)lane;
}

static node_id insert_subvector(struct lowering *state, node_id whole, node_id part, uint64_t index) {
  struct dag *dag = state->dag;
  uint32_t count = lanes_of(dag, whole), length = lanes_of(dag, part);
  uint32_t first = checked_lane(state, index, (int64_t)count - length);
  part = stride_lanes(dag, part, 0, 0, 1, length, count);
  uint32_t *lanes = arena_raw(dag->arena, uint32_t, count);
  for (uint32_t i = 0; i < count; i++) lanes[i] = i - first < length ? count + i - first : i;
  return dag_op(dag, OP_SHUFFLE, node_type(dag, whole), whole, part, dag_numbers(dag, lanes, count));
}

static node_id interleave(struct dag *dag, node_id a, node_id b, dag_type type) {
  uint32_t count = type_lanes(dag, type);
  uint32_t *lanes = arena_raw(dag->arena, uint32_t, count);
  for (uint32_t i = 0; i < count; i++) lanes[i] = i / 2 + i % 2 * (count / 2);
  return dag_op(dag, OP_SHUFFLE, type, a, b, dag_numbers(dag, lanes, count));
}

static node_id lane_at(struct dag *dag, node_id vector, node_id index) {
  return dag_op(dag, OP_EXTRACT, element_type(dag, node_type(dag, vector)), vector, index, 0);
}

/* The lanes of `a` from `first` to `length`, then those of `b`. */
static node_id splice(struct dag *dag, node_id a, node_id b, node_id first, node_id length) {
  uint32_t count = lanes_of(dag, a);
  uint64_t known_first = 0, known_length = 0;
  if (match_const(dag, first, &known_first) && match_const(dag, length, &known_length) && known_length == count &&
      known_first <= count)
    return stride_lanes(dag, a, b, (uint32_t)known_first, 1, count, count);
  node_id *lanes = arena_raw(dag->arena, node_id, count);
  for (uint32_t i = 0; i < count; i++) {
    node_id index = dag_with_const(dag, OP_ADD, first, i), is_first = dag_compare(dag, ULT, index, length);
    node_id from_a = lane_at(dag, a, index), from_b = lane_at(dag, b, dag_binary(dag, OP_SUB, index, length));
    lanes[i] = dag_select(dag, is_first, from_a, from_b);
  }
  return dag_make_list(dag, OP_BUILD_VECTOR, node_type(dag, a), lanes, count, 0);
}

static node_id lower_splice(struct lowering *state, const struct ir_instruction *instruction, const node_id *in) {
  struct dag *dag = state->dag;
  enum ir_intrinsic intrinsic = instruction->call->intrinsic;
  node_id length = intrinsic == ID(VP_SPLICE) ? in[4] : dag_const(dag, TYPE_I32, lanes_of(dag, in[0])), first = in[2];
  if (intrinsic == ID(VECTOR_SPLICE_RIGHT))
    first = dag_binary(dag, OP_SUB, length, first);
  else if (intrinsic != ID(VECTOR_SPLICE_LEFT) && (int32_t)immediate_operand(state, instruction, 2) < 0)
    first = dag_binary(dag, OP_ADD, length, first);
  return splice(dag, in[0], in[1], first, length);
}

static node_id reverse_within(struct dag *dag, node_id vector, node_id length) {
  uint32_t count = lanes_of(dag, vector);
  node_id *lanes = arena_raw(dag->arena, node_id, count);
  for (uint32_t i = 0; i < count; i++) lanes[i] = lane_at(dag, vector, dag_with_const(dag, OP_SUB, length, i + 1));
  return dag_make_list(dag, OP_BUILD_VECTOR, node_type(dag, vector), lanes, count, 0);
}

static node_id compress(struct dag *dag, node_id vector, node_id mask, node_id result) {
  node_id next = dag_const(dag, TYPE_I32, 0);
  for (uint32_t i = 0; i < lanes_of(dag, vector); i++) {
    node_id is_active = dag_extract(dag, mask, i), lane = dag_extract(dag, vector, i);
    lane = dag_select(dag, is_active, lane, lane_at(dag, result, next));
    result = dag_op(dag, OP_INSERT, node_type(dag, vector), result, lane, next);
    next = dag_binary(dag, OP_ADD, next, dag_cast(dag, OP_ZEXT, TYPE_I32, is_active));
  }
  return result;
}

static node_id last_active(struct dag *dag, node_id vector, node_id mask, node_id result) {
  for (uint32_t i = 0; i < lanes_of(dag, vector); i++) {
    node_id is_active = dag_extract(dag, mask, i);
    result = dag_select(dag, is_active, dag_extract(dag, vector, i), result);
  }
  return result;
}

static node_id first_set_lane(struct dag *dag, node_id mask, node_id otherwise, dag_type type) {
  node_id result = dag_resize(dag, otherwise, type, EXTEND_ZERO);
  for (uint32_t i = lanes_of(dag, mask); i--;) {
    node_id is_set = dag_extract(dag, mask, i);
    result = dag_select(dag, is_set, dag_const(dag, type, i), result);
  }
  return result;
}

static node_id count_trailing_lanes(struct lowering *state, const struct ir_instruction *instruction,
                                    const node_id *in) {
  struct dag *dag = state->dag;
  dag_type type = lower_type(state, instruction->type);
  node_id is_set = dag_compare_const(dag, NE, in[0], 0);
  if (instruction->call->intrinsic == ID(CTTZ_ELTS))
    return first_set_lane(dag, is_set, dag_const(dag, TYPE_I32, lanes_of(dag, is_set)), type);
  node_id active = active_lanes(state, in[2], in[3]);
  return first_set_lane(dag, dag_select(dag, active, is_set, active), in[3], type);
}

/* The lanes for which base + i < end, without wrapping. */
static node_id lane_mask(struct dag *dag, node_id base, node_id end, dag_type type) {
  if (node_type(dag, base) != node_type(dag, end)) dag_fail(dag, FAILURE_INPUT, "a lane mask's bounds differ in type");
  node_id length = dag_binary(dag, OP_USUB_SAT, end, base);
  if (type_bits(dag, node_type(dag, length)) < 32) length = dag_cast(dag, OP_ZEXT, TYPE_I32, length);
  return dag_resize(dag, lanes_below(dag, length, type_lanes(dag, type)), type, EXTEND_SIGN);
}

uint32_t lower_vector_intrinsic(struct lowering *state, const struct ir_instruction *instruction, const node_id *in) {
  struct dag *dag = state->dag;
  enum ir_intrinsic intrinsic = instruction->call->intrinsic;
  unsigned op = reduction_op(intrinsic);
  uint32_t count = ir_lanes(instruction->type);
  if (op) return reduce(dag, reduction_step(state, instruction, op), in[1] ? in[0] : 0, in[1] ? in[1] : in[0]);
  switch (intrinsic) {
  case ID(VECTOR_REVERSE): return stride_lanes(dag, in[0], 0, count - 1, -1, count, count);
  case ID(VP_REVERSE): return reverse_within(dag, in[0], in[2]);
  case ID(VECTOR_SPLICE)... ID(VECTOR_SPLICE_RIGHT):
  case ID(VP_SPLICE): return lower_splice(state, instruction, in);
  case ID(VECTOR_INSERT): return insert_subvector(state, in[0], in[1], immediate_operand(state, instruction, 2));
  case ID(VECTOR_EXTRACT): {
    int64_t last = (int64_t)lanes_of(dag, in[0]) - count;
    return stride_lanes(dag, in[0], 0, checked_lane(state, immediate_operand(state, instruction, 1), last), 1, count,
                        count);
  }
  case ID(VECTOR_INTERLEAVE2): return interleave(dag, in[0], in[1], lower_type(state, instruction->type));
  case ID(VECTOR_DEINTERLEAVE2): {
    uint32_t half = lanes_of(dag, in[0]) / 2;
    node_id even = stride_lanes(dag, in[0], 0, 0, 2, half, half);
    return pack_pair(state, instruction->type, even, stride_lanes(dag, in[0], 0, 1, 2, half, half));
  }
  case ID(VECTOR_COMPRESS): return compress(dag, in[0], in[1], in[2]);
  case ID(VECTOR_EXTRACT_LAST_ACTIVE): return last_active(dag, in[0], in[1], in[2]);
  case ID(STEPVECTOR): return lane_numbers(dag, lower_type(state, instruction->type));
  case ID(GET_ACTIVE_LANE_MASK): return lane_mask(dag, in[0], in[1], lower_type(state, instruction->type));
  case ID(CTTZ_ELTS):
  case ID(VP_CTTZ_ELTS): return count_trailing_lanes(state, instruction, in);
  case ID(VP_SELECT): return dag_select(dag, in[0], in[1], in[2]);
  case ID(VP_MERGE): return dag_select(dag, active_lanes(state, in[0], in[3]), in[1], in[2]);
  case ID(VP_SPLAT): return dag_cast(dag, OP_SPLAT, lower_type(state, instruction->type), in[0]);
  default: return 0;
  }
}
