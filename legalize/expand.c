/* Step 1: finds a new node's action and carries it out. */
#include "legalize/expand.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

#include "dag/call.h"
#include "legalize/split.h"
#include "rules/support.h"

/* The ranges follow the groups of dag/ops.def. */
const uint8_t op_keys[OP_LIMIT] = {
    [OP_ADD... OP_DIV_FIX] = KEY_RESULT,
    [OP_ICMP... OP_FCMP] = KEY_OPERAND,
    [OP_SELECT] = KEY_RESULT,
    [OP_SADD_OVERFLOWS... OP_IS_FPCLASS] = KEY_OPERAND,
    [OP_ZEXT... OP_TRUNC] = KEY_RESULT,
    [OP_PAIR] = KEY_RESULT,
    [OP_HALF] = KEY_OPERAND,
    [OP_FPEXT... OP_UITOFP] = KEY_BOTH,
    [OP_FADD... OP_FREXP_FRACTION] = KEY_RESULT,
    [OP_FREXP_EXPONENT] = KEY_OPERAND,
    [OP_MATH1... OP_MATH2] = KEY_RESULT,
    [OP_SPLAT] = KEY_LANES,
    [OP_EXTRACT... OP_SHUFFLE] = KEY_LANES,
    [OP_LOAD... OP_COMPARE_SWAP] = KEY_ATOMIC,
};

_Noreturn void refuse_named(struct dag *dag, const char *operation, dag_type type) {
  struct buffer name = {.arena = dag->arena};
  dag_print_type(dag, type, &name);
  dag_fail(dag, FAILURE_UNSUPPORTED, "'%s' on %.*s is not supported on this target", operation,
           SPAN_ARGUMENTS(buffer_span(&name)));
}

node_id ones_between(struct dag *dag, dag_type type, uint32_t low, uint32_t high) {
  if (high <= 64) return dag_const(dag, type, low_mask(high) & ~low_mask(low));
  uint32_t count = (high + 31) / 32;
  uint32_t *words = arena_new(dag->arena, uint32_t, count);
  for (uint32_t i = low / 32; i < count; i++)
    words[i] = (uint32_t)(low_mask(high - 32 * i) & ~low_mask(max_u32(low, 32 * i) - 32 * i));
  return dag_wide_const(dag, type, words, count);
}

node_id call_named(struct dag *dag, dag_type result, const node_id *arguments, uint32_t count, const char *format,
                   ...) {
  enum { NAME_BYTES = 40 };
  char *name = arena_raw(dag->arena, char, NAME_BYTES);
  va_list list;
  va_start(list, format);
  (void)vsnprintf(name, NAME_BYTES, format, list);
  va_end(list);
  return dag_call_runtime(dag, name, result, arguments, count);
}

const char *runtime_mode(dag_type type) {
  switch (type) {
  case TYPE_I32: return "si";
  case TYPE_I64: return "di";
  case TYPE_I128: return "ti";
  case TYPE_F32: return "sf";
  case TYPE_F64: return "df";
  default: return "tf";
  }
}

block_id begin_loop(struct dag *dag, node_id *values, uint32_t count) {
  dag_type types[4];
  assert(count <= COUNT_OF(types));
  for (uint32_t i = 0; i < count; i++) types[i] = node_type(dag, values[i]);
  block_id loop = dag_new_block(dag);
  dag_jump(dag, loop, values, count);
  dag_start_block(dag, loop, types, count);
  for (uint32_t i = 0; i < count; i++) values[i] = block_param(dag, loop, i);
  return loop;
}

void end_loop(struct dag *dag, block_id loop, node_id repeats, const node_id *next, uint32_t count) {
  block_id after = dag_new_block(dag);
  dag_add_edge(dag, loop, next, count);
  dag_add_edge(dag, after, NULL, 0);
  dag_make_exactly(dag, (struct node){OP_BRANCH, 0, TYPE_VOID, {repeats}});
  dag_start_block(dag, after, NULL, 0);
}

node_id legalize_by_lanes(struct dag *dag, const struct node *node) {
  uint32_t count = type_lanes(dag, node->type);
  if (count > MAX_LANES) refuse_operation(dag, node->op, node->type);
  node_id *lanes = arena_raw(dag->arena, node_id, count);
  for (uint32_t lane = 0; lane < count; lane++) {
    struct node scalar = *node;
    scalar.type = element_type(dag, node->type);
    for (unsigned i = 0; i < dag->ops[node->op].inputs; i++)
      if (is_vector(dag, node_type(dag, node->in[i]))) scalar.in[i] = dag_extract(dag, node->in[i], lane);
    lanes[lane] = dag_make(dag, scalar);
  }
  return dag_make_list(dag, OP_BUILD_VECTOR, node->type, lanes, count, 0);
}

node_id legalize_generic(struct dag *dag, const struct node *node) {
  node_id result;
  switch (node->op) {
  case OP_UDIV ... OP_SREM: result = expand_division(dag, node); break;
  case OP_CTLZ ... OP_BITREVERSE: result = expand_bits(dag, node); break;
  case OP_FPEXT ... OP_UITOFP: result = expand_conversion(dag, node); break;
  case OP_FCMP:
  case OP_IS_FPCLASS:
  case OP_FADD ... OP_MATH2: result = expand_float(dag, node); break;
  case OP_SPLAT ... OP_SHUFFLE: return expand_lanes(dag, node);
  case OP_LOAD ... OP_COMPARE_SWAP: return expand_atomic(dag, node);
  default: result = expand_integer(dag, node);
  }
  return result || !is_vector(dag, node->type) ? result : legalize_by_lanes(dag, node);
}

static bool is_resize(unsigned op) { return op >= OP_ZEXT && op <= OP_TRUNC; }

/* An illegal vector goes by its pieces. Step 2 does what they have, and all that is done on scalars. */
static enum action vector_action(const struct dag *dag, const struct node *node, dag_type type) {
  if (is_resize(node->op) && !(is_legal_type(dag, type) && is_legal_type(dag, node_type(dag, node->in[0]))))
    return ACTION_KEEP;
  if (element_type(dag, type) == TYPE_I1) {
    bool is_logic = node->op == OP_SELECT || (node->op >= OP_AND && node->op <= OP_XOR);
    return is_logic ? ACTION_KEEP : ACTION_SCALARIZE;
  }
  dag_type piece = piece_type(dag, type);
  return piece ? legality_of(dag)->actions[piece][node->op] : ACTION_KEEP;
}

static inline enum action action_on(const struct dag *dag, const struct node *node, dag_type type) {
  if (likely(type <= TYPE_SPECIAL)) return legality_of(dag)->actions[type][node->op];
  return is_vector(dag, type) ? vector_action(dag, node, type) : legality_of(dag)->actions[TYPE_I128][node->op];
}

static enum action conversion_action(const struct dag *dag, const struct node *node) {
  dag_type from = node_type(dag, node->in[0]);
  enum action action = max_u32(action_on(dag, node, from), action_on(dag, node, node->type));
  if (action || !is_vector(dag, from) || lane_bits(dag, from) == lane_bits(dag, node->type)) return action;
  /* Vectors convert only between lanes of one width. */
  return piece_type(dag, from) && piece_type(dag, node->type) ? ACTION_EXPAND : ACTION_SCALARIZE;
}

static enum action lanes_action(const struct dag *dag, const struct node *node) {
  dag_type type = node->op == OP_EXTRACT ? node_type(dag, node->in[0]) : node->type;
  return is_legal_type(dag, type) ? legality_of(dag)->actions[type][node->op] : ACTION_KEEP;
}

static enum action atomic_action(const struct dag *dag, const struct node *node) {
  dag_type type = node->op == OP_STORE ? node_type(dag, node->in[1]) : node->type;
  bool is_custom = type < FIXED_TYPE_COUNT && legality_of(dag)->actions[type][node->op] == ACTION_CUSTOM;
  return is_custom ? ACTION_CUSTOM : ACTION_EXPAND;
}

static inline enum action action_of(const struct dag *dag, const struct node *node) {
  switch (op_keys[node->op]) {
  case KEY_RESULT: return action_on(dag, node, node->type);
  case KEY_OPERAND: return action_on(dag, node, node_type(dag, node->in[0]));
  case KEY_BOTH: return conversion_action(dag, node);
  case KEY_LANES: return lanes_action(dag, node);
  case KEY_ATOMIC: return node_access(node).ordering ? atomic_action(dag, node) : ACTION_KEEP;
  default: return ACTION_KEEP;
  }
}

static node_id carry_out(struct dag *dag, const struct node *node, enum action action) {
  if (action == ACTION_CUSTOM) return legality_of(dag)->custom(dag, node);
  return action == ACTION_EXPAND ? legalize_generic(dag, node) : legalize_by_lanes(dag, node);
}

/* Whether it is a scalar operation that the target has on all the types involved. It takes no branch on which. */
static inline bool is_plainly_legal(const struct dag *dag, const struct node *node) {
  if (unlikely(node->op >= OP_SPLAT || node->op == OP_FCMP)) return false;
  const struct legality *table = legality_of(dag);
  unsigned result = node->type, first = node_type(dag, node->in[0]);
  if (unlikely(max_u32(result, first) > TYPE_SPECIAL)) return false;
  if (table->actions[result][node->op] | table->actions[first][node->op]) return false;
  if (!dag->splits_early) return true;
  unsigned second = node_type(dag, input_pair(dag, node).second);
  return second <= TYPE_SPECIAL &&
         table->is_legal[result] & table->is_legal[first] & table->is_legal[second] & (second != TYPE_I1);
}

static __attribute__((noinline)) node_id expand_if_lacking(struct dag *dag, const struct node *node) {
  if (unlikely(node->op == OP_FCMP) && (node->in[2] == F_FALSE || node->in[2] == F_TRUE))
    return dag_const(dag, node->type, node->in[2] == F_TRUE);
  enum action action = action_of(dag, node);
  node_id result = likely(action == ACTION_KEEP) ? 0 : carry_out(dag, node, action);
  if (dag->splits_early && !result) result = split_early(dag, node);
  if (result) rule_fired(dag, NULL, node, result);
  return result;
}

node_id legalize_expand(struct dag *dag, const struct node *node) {
  return likely(is_plainly_legal(dag, node)) ? 0 : expand_if_lacking(dag, node);
}
