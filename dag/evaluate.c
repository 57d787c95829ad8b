/* Leaves, and the operations that move lanes or look at poison. */
#include "dag/evaluate.h"

#include "dag/target.h"

struct value new_value(const struct evaluator *evaluator, dag_type type) {
  return (struct value){type, arena_new(evaluator->arena, struct lane, lane_count(evaluator->dag, type))};
}

static uint32_t next_garbage(struct evaluator *evaluator) {
  if (evaluator->garbage + 1 > 1) evaluator->garbage = mix_bits(evaluator->garbage);
  return (uint32_t)(evaluator->garbage >> 32);
}

struct big garbage_bits(struct evaluator *evaluator, uint32_t bits) {
  uint32_t count = bits / 32 + 1, *words = arena_raw(evaluator->arena, uint32_t, count);
  uint32_t style = next_garbage(evaluator) >> 30; /* random bits alone would never make a zero or a NaN */
  for (uint32_t i = 0; i < count; i++) words[i] = style == 0 ? 0 : style == 3 ? UINT32_MAX : next_garbage(evaluator);
  return big_wrap(big_from_words(evaluator->arena, words, count), bits, false);
}

static uint32_t lane_position(const struct dag *dag, dag_type type, uint32_t lane) {
  return (dag->target->is_big_endian ? lane_count(dag, type) - 1 - lane : lane) * lane_bits(dag, type);
}

struct lane pack_lanes(const struct evaluator *evaluator, struct value value) {
  struct lane whole = {big_of(evaluator->arena, 0), false};
  for (uint32_t i = 0; i < lane_count(evaluator->dag, value.type); i++) {
    whole.bits = big_or(whole.bits, big_shift(value.lanes[i].bits, lane_position(evaluator->dag, value.type, i)));
    whole.is_poison |= value.lanes[i].is_poison;
  }
  return whole;
}

struct value unpack_lanes(const struct evaluator *evaluator, dag_type type, struct lane whole) {
  const struct dag *dag = evaluator->dag;
  struct value value = new_value(evaluator, type);
  for (uint32_t i = 0; i < lane_count(dag, type); i++)
    value.lanes[i] =
        (struct lane){big_field(whole.bits, lane_position(dag, type, i), lane_bits(dag, type)), whole.is_poison};
  return value;
}

/* A lane of the result is poison only if it overlaps one that is. */
static struct value bitcast(const struct evaluator *evaluator, struct value from, dag_type type) {
  struct value value = unpack_lanes(evaluator, type, pack_lanes(evaluator, from));
  uint32_t from_bits = lane_bits(evaluator->dag, from.type), bits = lane_bits(evaluator->dag, type);
  for (uint32_t i = 0; i < lane_count(evaluator->dag, type); i++) {
    value.lanes[i].is_poison = false;
    for (uint32_t j = i * bits / from_bits; j * from_bits < (i + 1) * bits; j++)
      value.lanes[i].is_poison |= from.lanes[j].is_poison;
  }
  return value;
}

static struct lane lane_of(const struct evaluator *evaluator, struct value value, uint32_t lane) {
  return value.lanes[is_vector(evaluator->dag, value.type) ? lane : 0];
}

static struct lane poison(const struct evaluator *evaluator) {
  return (struct lane){big_of(evaluator->arena, 0), true};
}

static struct lane with_garbage_above(struct evaluator *evaluator, struct lane lane, dag_type from, dag_type to) {
  struct big garbage = garbage_bits(evaluator, lane_bits(evaluator->dag, to));
  lane.bits = big_or(lane.bits, big_shift(garbage, lane_bits(evaluator->dag, from)));
  return lane;
}

static bool is_lane_of(const struct evaluator *evaluator, struct lane index, dag_type vector) {
  return !index.is_poison && big_length(index.bits) <= 32 && big_low(index.bits) < type_lanes(evaluator->dag, vector);
}

static struct lane shuffled(struct evaluator *evaluator, const struct node *node, const struct value *in,
                            uint32_t lane) {
  uint32_t source = number_items(evaluator->dag, node->in[2])[lane], count = type_lanes(evaluator->dag, in[0].type);
  return source == LANE_UNDEF ? poison(evaluator) : in[source / count].lanes[source % count];
}

static bool computes_with_floats(const struct dag *dag, const struct lane_operation *operation) {
  return operation->node->op != OP_PAIR && operation->node->op != OP_HALF &&
         (is_float(dag, operation->from) || is_float(dag, operation->to));
}

static bool is_division(unsigned op) { return (op >= OP_UDIV && op <= OP_SREM) || op == OP_DIV_FIX; }

static bool compute_lane(struct evaluator *evaluator, const struct node *node, const struct value *in, uint32_t lane,
                         struct lane *result) {
  const struct dag *dag = evaluator->dag;
  struct lane_operation operation = {
      .evaluator = evaluator, .node = node, .from = element_type(dag, in[0].type), .to = element_type(dag, node->type)};
  bool is_logic = operation.to == TYPE_I1 && (node->op == OP_AND || node->op == OP_OR), is_decided = false;
  for (uint32_t i = 0; i < dag->ops[node->op].inputs; i++) {
    struct lane input = lane_of(evaluator, in[i], lane);
    operation.in[i] = input.bits;
    operation.is_poison |= input.is_poison;
    is_decided |= is_logic && !input.is_poison && big_is_zero(input.bits) == (node->op == OP_AND);
    evaluator->is_undefined |= i == 1 && input.is_poison && is_division(node->op);
  }
  operation.is_poison &= !is_decided;
  result->bits = computes_with_floats(dag, &operation) ? evaluate_float(&operation) : evaluate_integer(&operation);
  result->is_poison = operation.is_poison;
  return !operation.is_unknown;
}

static bool evaluate_lane(struct evaluator *evaluator, const struct node *node, const struct value *in, uint32_t lane,
                          struct lane *result) {
  const struct dag *dag = evaluator->dag;
  switch (node->op) {
  case OP_CONST:
  case OP_FCONST: result->bits = big_from_words(evaluator->arena, node->in, 2); break;
  case OP_WIDE_CONST:
    result->bits = big_from_words(evaluator->arena, number_items(dag, node->in[0]), number_count(dag, node->in[0]));
    break;
  case OP_UNDEF: *result = (struct lane){garbage_bits(evaluator, lane_bits(dag, node->type)), node->in[0]}; break;
  case OP_ALIAS:
  case OP_BARRIER:
  case OP_SPLAT: *result = lane_of(evaluator, in[0], lane); break;
  case OP_FREEZE:
    result->bits =
        in[0].lanes[lane].is_poison ? garbage_bits(evaluator, lane_bits(dag, node->type)) : in[0].lanes[lane].bits;
    break;
  case OP_ANYEXT: *result = with_garbage_above(evaluator, in[0].lanes[lane], in[0].type, node->type); break;
  case OP_SELECT: {
    struct lane condition = lane_of(evaluator, in[0], lane);
    *result = condition.is_poison ? poison(evaluator) : in[big_is_zero(condition.bits) ? 2 : 1].lanes[lane];
    break;
  }
  case OP_BUILD_VECTOR: *result = in[lane].lanes[0]; break;
  case OP_SHUFFLE: *result = shuffled(evaluator, node, in, lane); break;
  case OP_EXTRACT:
    if (!is_lane_of(evaluator, in[1].lanes[0], in[0].type))
      *result = poison(evaluator);
    else
      *result = with_garbage_above(evaluator, in[0].lanes[big_low(in[1].lanes[0].bits)], in[0].type, node->type);
    break;
  case OP_INSERT:
    if (!is_lane_of(evaluator, in[2].lanes[0], node->type))
      *result = poison(evaluator);
    else
      *result = big_low(in[2].lanes[0].bits) == lane ? in[1].lanes[0] : in[0].lanes[lane];
    break;
  default:
    return node->op < OP_FIRST_TARGET && dag->ops[node->op].inputs && !op_is(dag, node->op, OP_PINNED) &&
           compute_lane(evaluator, node, in, lane, result);
  }
  return true;
}

bool evaluate(struct evaluator *evaluator, const struct node *node, const struct value *inputs, struct value *result) {
  if (node->op == OP_BITCAST) {
    *result = bitcast(evaluator, inputs[0], node->type);
    return true;
  }
  *result = new_value(evaluator, node->type);
  for (uint32_t i = 0; i < lane_count(evaluator->dag, node->type); i++) {
    struct lane *lane = &result->lanes[i];
    if (!evaluate_lane(evaluator, node, inputs, i, lane)) return false;
    lane->bits = big_wrap(lane->bits, lane_bits(evaluator->dag, node->type), false);
  }
  return true;
}
