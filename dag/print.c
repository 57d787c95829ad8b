/* The graph as text, for --print-after and for error messages. */
#include <inttypes.h>

#include "dag/dag.h"

void dag_print_type(const struct dag *dag, dag_type type, struct buffer *out) {
  const struct type_info *info = type_info(dag, type);
  if (info->lanes) buffer_print(out, "v%u", info->lanes);
  if (type == TYPE_VOID || type == TYPE_SPECIAL)
    buffer_text(out, type == TYPE_VOID ? "void" : "special");
  else
    buffer_print(out, "%s%u", info->element == TYPE_BF16 ? "bf" : is_float(dag, type) ? "f" : "i", info->bits);
}

static void print_numbers(const struct dag *dag, uint32_t numbers, struct buffer *out) {
  for (uint32_t i = 0; i < number_count(dag, numbers); i++)
    buffer_print(out, "%s%d", i ? " " : " [", (int32_t)number_items(dag, numbers)[i]);
  buffer_text(out, "]");
}

static void print_access(struct access access, struct buffer *out) {
  static const char *const extensions[4] = {"", " zext", " sext", ""};
  static const char *const orderings[8] = {"", " relaxed", " acquire", " release", " acq_rel", " seq_cst", "", ""};
  buffer_print(out, " align %u%s", 1U << access.align_log2, orderings[access.ordering]);
  if (access.narrow) buffer_print(out, " bytes %u%s", access.narrow, extensions[access.extension]);
  if (access.space) buffer_print(out, " space %u", access.space);
  if (access.is_volatile) buffer_text(out, " volatile");
  if (access.is_invariant) buffer_text(out, " invariant");
  if (access.alias_class) buffer_print(out, " class %u", access.alias_class);
}

static void print_immediates(const struct dag *dag, const struct node *node, struct buffer *out) {
  static const char *const int_predicates[16] = {
      [EQ] = "eq",   [NE] = "ne",   [UGT] = "ugt", [UGE] = "uge", [ULT] = "ult",
      [ULE] = "ule", [SGT] = "sgt", [SGE] = "sge", [SLT] = "slt", [SLE] = "sle"};
  static const char *const float_predicates[16] = {"false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord",
                                                   "uno",   "ueq", "ugt", "uge", "ult", "ule", "une", "true"};
  const char *predicate = (node->op == OP_ICMP ? int_predicates : float_predicates)[node->in[2] & 15];
  switch (node->op) {
  case OP_CONST: buffer_print(out, " %" PRId64, sign_extend(constant_bits(node), node->type)); break;
  case OP_FCONST: buffer_print(out, " 0x%" PRIx64, constant_bits(node)); break;
  case OP_WIDE_CONST: print_numbers(dag, node->in[0], out); break;
  case OP_TABLE_JUMP: print_numbers(dag, node->in[1], out); break;
  case OP_SHUFFLE: print_numbers(dag, node->in[2], out); break;
  case OP_ICMP:
  case OP_FCMP: buffer_print(out, " %s", predicate ? predicate : "?"); break;
  case OP_LOAD:
  case OP_STORE:
  case OP_ATOMIC:
  case OP_COMPARE_SWAP:
  case OP_FENCE: print_access(node_access(node), out); break;
  case OP_SYMBOL:
    buffer_text(out, " @");
    fragment_print_symbol(dag->function->fragment, out, node->in[0]);
    if (node->in[1]) buffer_print(out, "%+d", (int32_t)node->in[1]);
    break;
  case OP_SLOT: buffer_print(out, " %u", node->in[0]); break;
  case OP_RESULT:
  case OP_HALF: buffer_print(out, " %u", node->in[1]); break;
  default:
    if (op_is(dag, node->op, OP_SITE)) break;
    for (unsigned i = op_is(dag, node->op, OP_LIST) ? 2 : dag->ops[node->op].inputs; i < 3; i++)
      if (node->in[i]) buffer_print(out, " %u", node->in[i]);
  }
}

static void print_flags(const struct dag *dag, const struct node *node, struct buffer *out) {
  static const char *const int_flags[8] = {"nsw", "nuw", "exact", "disjoint", "nneg", "nonzero", "64", "128"};
  static const char *const float_flags[8] = {"nnan", "ninf", "nsz", "arcp", "contract", "afn", "reassoc", "inexact"};
  if (node->op == OP_ATOMIC) {
    buffer_print(out, ".%u", node->flags);
    return;
  }
  bool on_floats = (is_float(dag, node->type) && node->op != OP_UITOFP) || node->op == OP_FCMP;
  for (unsigned bit = 0; bit < 8; bit++)
    if (node->flags >> bit & 1) buffer_print(out, ".%s", (on_floats ? float_flags : int_flags)[bit]);
}

static void print_operation(const struct dag *dag, const struct node *node, struct buffer *out) {
  buffer_text(out, dag->ops[node->op].name);
  print_flags(dag, node, out);
  if (node->type == TYPE_VOID) return;
  buffer_text(out, ":");
  dag_print_type(dag, node->type, out);
}

/* A leaf belongs to no block, so it is spelled out where it is used. */
static void print_value(const struct dag *dag, node_id id, struct buffer *out) {
  if (id >= dag->node_count || !op_is(dag, node_op(dag, id), OP_LEAF)) {
    buffer_print(out, "%%%u", id);
    return;
  }
  buffer_text(out, "(");
  print_operation(dag, node_at(dag, id), out);
  print_immediates(dag, node_at(dag, id), out);
  buffer_text(out, ")");
}

void dag_print_node(const struct dag *dag, node_id id, struct buffer *out) {
  const struct node *node = node_at(dag, id);
  if (node->type != TYPE_VOID || op_is(dag, node->op, OP_SITE)) buffer_print(out, "%%%u = ", id);
  print_operation(dag, node, out);
  for (uint32_t i = 0; i < input_count(dag, node); i++) {
    buffer_text(out, " ");
    print_value(dag, node_inputs(dag, node)[i], out);
  }
  print_immediates(dag, node, out);
}

static void print_header(const struct dag *dag, block_id id, struct buffer *out) {
  const struct block *block = block_at(dag, id);
  buffer_print(out, "block%u", id);
  for (uint32_t i = 0; i < block->params.count; i++) {
    buffer_print(out, "%s%%%u:", i ? ", " : "(", block_param(dag, id, i));
    dag_print_type(dag, node_type(dag, block_param(dag, id, i)), out);
  }
  buffer_text(out, block->params.count ? "):" : ":");
  if (dag->has_flow) buffer_print(out, "  ; runs %.3g", (double)block->frequency);
  if (dag->has_flow && block->loop) buffer_print(out, " in the loop of block%u", block->loop);
  buffer_text(out, "\n");
}

static void print_edge(const struct dag *dag, uint32_t edge, struct buffer *out) {
  block_id to = edge_at(dag, edge)->to;
  uint32_t count = block_at(dag, to)->params.count;
  buffer_print(out, "    -> block%u", to);
  for (uint32_t i = 0; i < count; i++) {
    buffer_text(out, i ? ", " : "(");
    print_value(dag, edge_argument(dag, edge, i), out);
  }
  buffer_text(out, count ? ")\n" : "\n");
}

static void print_range(const struct dag *dag, node_id first, node_id end, struct buffer *out) {
  for (node_id id = first; id < end; id++) {
    unsigned op = node_op(dag, id);
    if (op == OP_NOTHING || op == OP_PARAM || op_is(dag, op, OP_LEAF) || !use_count(dag, id)) continue;
    buffer_text(out, "  ");
    dag_print_node(dag, id, out);
    buffer_text(out, "\n");
  }
}

void dag_print(const struct dag *dag, struct buffer *out) {
  struct dag counted = *dag;
  dag_count_uses(&counted);
  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++) {
    const struct block *block = block_at(dag, id);
    print_header(dag, id, out);
    print_range(&counted, block->first, block->end, out);
    for (uint32_t i = 0; i < block->edge_count; i++) print_edge(dag, block->first_edge + i, out);
  }
  if (array_last(&dag->blocks).end == dag->node_count) return;
  buffer_text(out, "added:\n");
  print_range(&counted, array_last(&dag->blocks).end, dag->node_count, out);
}
