/* Without optimization nothing wants to see an illegal integer, so step 3 is done as each node is made, and most
 * graphs are never copied. The node that stands for the result is a wrapper: the truncation of its one limb, or the
 * pair of its two. Users look through wrappers, which so end up dead. A wrapper means what it says, and so whatever is
 * not done here can be left to the rebuild. */
#include "legalize/split.h"

static bool is_narrow(const struct dag *dag, dag_type type) { return type < word_bits(dag); }

static bool is_double_word(const struct dag *dag, dag_type type) {
  return type == (word_bits(dag) == 64 ? TYPE_I128 : 2 * word_bits(dag));
}

static bool is_legal_scalar(const struct dag *dag, dag_type type) {
  return type < TYPE_SPECIAL && is_legal_type(dag, type);
}

/* For a node of an illegal type. */
static bool is_wrapper(const struct dag *dag, const struct node *node) {
  if (node->op == OP_PAIR) return is_double_word(dag, node->type);
  return node->op == OP_TRUNC && is_narrow(dag, node->type) &&
         node_type(dag, node->in[0]) == legal_int_for(dag, node->type);
}

static bool fits_wrapper(const struct dag *dag, dag_type type) {
  return is_narrow(dag, type) || is_double_word(dag, type);
}

static bool has_limbs(const struct dag *dag, node_id id) {
  const struct node *node = node_at(dag, id);
  if (is_legal_scalar(dag, node->type) || is_wrapper(dag, node)) return true;
  return (node->op == OP_CONST || node->op == OP_WIDE_CONST || node->op == OP_UNDEF) && fits_wrapper(dag, node->type);
}

static node_id legal_input(struct splitter *splitter, node_id input) {
  (void)splitter;
  return input;
}

static struct limbs integer_input(struct splitter *splitter, node_id input) {
  struct dag *dag = splitter->dag;
  struct node node = *node_at(dag, input);
  bool is_legal = is_legal_type(dag, node.type);
  if (!is_legal && (node.op == OP_CONST || node.op == OP_WIDE_CONST)) return limbs_of_constant(dag, &node);
  struct limbs a = new_limbs(dag, limb_layout(dag, lane_bits(dag, node.type)));
  for (uint32_t i = 0; i < a.count; i++)
    a.at[i] = is_legal ? input : node.op == OP_UNDEF ? dag_undef(dag, a.type) : node.in[i];
  return a;
}

static node_id wrap(struct splitter *splitter, struct limbs a, dag_type type) {
  struct node wrapper = {a.count == 1 ? OP_TRUNC : OP_PAIR, 0, type, {a.at[0], a.count == 1 ? 0 : a.at[1]}};
  return dag_make_exactly(splitter->dag, wrapper);
}

static enum extension any_extension(struct splitter *splitter) {
  (void)splitter;
  return EXTEND_ANY;
}

static bool can_split(const struct dag *dag, const struct node *node) {
  static const bool ops[OP_LIMIT] = {[OP_FREEZE] = true,
                                     [OP_ASSUME_ZEXT... OP_MUL] = true,
                                     [OP_AND... OP_ROTR] = true,
                                     [OP_SEXT_IN] = true,
                                     [OP_ICMP] = true,
                                     [OP_SELECT] = true,
                                     [OP_ZEXT... OP_HALF] = true,
                                     [OP_LOAD... OP_STORE] = true};
  if (!ops[node->op]) return false;
  if (!is_legal_scalar(dag, node->type) && (!fits_wrapper(dag, node->type) || is_wrapper(dag, node))) return false;
  for (unsigned i = 0; i < dag->ops[node->op].inputs; i++)
    if (!has_limbs(dag, node->in[i])) return false;
  /* An address must be legal as it is. */
  return node->op < OP_LOAD || is_legal_type(dag, node_type(dag, node->in[0]));
}

node_id split_early(struct dag *dag, const struct node *node) {
  if (likely(is_legal_node(dag, node))) return 0;
  if (!can_split(dag, node)) {
    dag->has_unsplit |= is_legal_type(dag, node->type);
    return 0;
  }
  struct splitter splitter = {dag, dag, legal_input, integer_input, wrap, any_extension};
  dag->splits_early = false;
  node_id result = split_node(&splitter, node);
  dag->splits_early = true;
  return result;
}

static bool holds_pair(const struct dag *dag, const struct debug_value *debug) {
  const struct node *node = node_at(dag, debug->value);
  return node->op == OP_PAIR && is_wrapper(dag, node) && !debug->addend;
}

/* A variable in a pair is in its limbs, which outlive it. */
void finish_early_splits(struct dag *dag) {
  dag->splits_early = false;
  uint32_t count = dag->debug_values.count, pairs = 0;
  array_for_each (debug, &dag->debug_values) pairs += holds_pair(dag, debug);
  if (!pairs) return;
  array_reserve(dag->arena, &dag->debug_values, pairs);
  dag->debug_values.count += pairs;
  struct debug_value *next = array_end(&dag->debug_values);
  while (count--) {
    struct debug_value debug = dag->debug_values.items[count];
    if (holds_pair(dag, &debug)) {
      *--next = debug;
      next->value = node_in(dag, debug.value, 1);
      next->bit_offset += word_bits(dag);
      debug.value = node_in(dag, debug.value, 0);
    }
    *--next = debug;
  }
}
