/* Step 3: one rebuild that turns each illegal scalar into limbs, and each odd or misaligned access into legal ones. */
#include "dag/rebuild.h"
#include "legalize/split.h"

struct pass {
  struct splitter splitter; /* first, so that its hooks can find the rest */
  struct rebuild *rebuild;
  node_id node;              /* being split */
  const uint8_t *extensions; /* by old node; worked out when first needed */
};

static struct rebuild *rebuild_of(struct splitter *splitter) { return ((struct pass *)splitter)->rebuild; }

static enum extension wanted_extension(struct rebuild *rebuild, node_id id) {
  struct pass *pass = rebuild->context;
  if (node_type(&rebuild->old, id) >= TYPE_I64 || node_type(&rebuild->old, id) == TYPE_I1) return EXTEND_ANY;
  if (!pass->extensions) pass->extensions = choose_extensions(&rebuild->old);
  return pass->extensions[id];
}

static struct limbs limbs_of(struct rebuild *rebuild, node_id id) {
  struct dag *dag = rebuild->dag;
  uint32_t bits = lane_bits(dag, node_type(&rebuild->old, id));
  node_id *value = &rebuild->values[id];
  if (!(*value & VALUE_PARTS)) return (struct limbs){node_type(dag, *value), 1, bits, value};
  node_id *parts = rebuild->parts.items + (*value & ~VALUE_PARTS);
  return (struct limbs){(dag_type)word_bits(dag), parts[0], bits, parts + 1};
}

static node_id legal_input(struct splitter *splitter, node_id input) { return rebuild_of(splitter)->values[input]; }

static struct limbs integer_input(struct splitter *splitter, node_id input) {
  return limbs_of(rebuild_of(splitter), input);
}

static node_id illegal_result(struct splitter *splitter, struct limbs a, dag_type type) {
  (void)type;
  return a.count == 1 ? a.at[0] : rebuild_parts(rebuild_of(splitter), a.at, a.count);
}

static enum extension extension_of_result(struct splitter *splitter) {
  return wanted_extension(rebuild_of(splitter), ((struct pass *)splitter)->node);
}

/* Not everything that a register may hold is a truth value. */
static node_id defined_if_truth(struct dag *dag, node_id id) {
  return node_op(dag, id) == OP_UNDEF && node_type(dag, id) == TYPE_I1 ? dag_const(dag, TYPE_I1, 0) : id;
}

static node_id translate(struct rebuild *rebuild, node_id id) {
  const struct node *node = node_at(&rebuild->old, id);
  if (is_legal_node(&rebuild->old, node)) return rebuild_copy(rebuild, id);
  struct pass *pass = rebuild->context;
  pass->rebuild = rebuild;
  pass->splitter.old = &rebuild->old;
  pass->node = id;
  node_id value = split_node(&pass->splitter, node);
  return node->op == OP_UNDEF && node->type == TYPE_I1 ? defined_if_truth(rebuild->dag, value) : value;
}

static void param_types(struct rebuild *rebuild, node_id param) {
  struct dag *dag = rebuild->dag;
  struct limbs layout = {.type = node_type(&rebuild->old, param), .count = 1};
  if (!is_legal_type(dag, layout.type)) layout = limb_layout(dag, lane_bits(dag, layout.type));
  for (uint32_t i = 0; i < layout.count; i++) array_push(dag->arena, &rebuild->types, layout.type);
}

/* Only a parameter of one limb keeps an extension. */
static enum extension param_extension(struct rebuild *rebuild, node_id param) {
  return node_type(&rebuild->old, param) < word_bits(rebuild->dag) ? wanted_extension(rebuild, param) : EXTEND_ANY;
}

static node_id param_value(struct rebuild *rebuild, node_id param, const node_id *new_params, uint32_t count) {
  if (count > 1) return rebuild_parts(rebuild, new_params, count);
  dag_type type = node_type(&rebuild->old, param);
  enum extension extension = is_legal_type(rebuild->dag, type) ? EXTEND_ANY : param_extension(rebuild, param);
  if (extension == EXTEND_ANY) return new_params[0];
  unsigned op = extension == EXTEND_SIGN ? OP_ASSUME_SEXT : OP_ASSUME_ZEXT;
  return dag_op(rebuild->dag, op, node_type(rebuild->dag, new_params[0]), new_params[0], type, 0);
}

static void argument(struct rebuild *rebuild, node_id param, node_id value) {
  struct dag *dag = rebuild->dag;
  dag_type type = node_type(&rebuild->old, param);
  if (is_legal_type(dag, type)) {
    array_push(dag->arena, &rebuild->arguments, defined_if_truth(dag, rebuild->values[value]));
    return;
  }
  struct limbs parts = extended(dag, limbs_of(rebuild, value), param_extension(rebuild, param));
  for (uint32_t i = 0; i < parts.count; i++) array_push(dag->arena, &rebuild->arguments, parts.at[i]);
}

void legalize_scalars(struct dag *dag, index_array to_split) {
  static const struct rebuild_hooks hooks = {translate, param_types, param_value, argument, stays_whole};
  struct pass pass = {.splitter = {dag, NULL, legal_input, integer_input, illegal_result, extension_of_result}};
  dag_rebuild_at(dag, &hooks, &pass, to_split);
}
