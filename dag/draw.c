/* The graph for Graphviz: a box for each block, data flow in black and control flow in blue. */
#include "dag/dag.h"
#include "ir/module.h"

static void print_quoted(struct buffer *out, struct span text) {
  buffer_byte(out, '"');
  for (size_t i = 0; i < text.length; i++) {
    if (text.data[i] == '"' || text.data[i] == '\\') buffer_byte(out, '\\');
    buffer_byte(out, (uint8_t)text.data[i]);
  }
  buffer_byte(out, '"');
}

/* A leaf is spelled out in the label of its user. */
static bool is_drawn(const struct dag *dag, node_id id) {
  return node_op(dag, id) != OP_NOTHING && !op_is(dag, node_op(dag, id), OP_LEAF) && use_count(dag, id);
}

static void draw_block(const struct dag *dag, block_id id, struct buffer *out) {
  struct buffer label = {.arena = dag->arena};
  buffer_print(out, "  subgraph cluster%u {\n    b%u [label=block%u, shape=plaintext, fontcolor=blue];\n", id, id, id);
  for (node_id node = block_at(dag, id)->first; node < block_at(dag, id)->end; node++) {
    if (!is_drawn(dag, node)) continue;
    label.length = 0;
    dag_print_node(dag, node, &label);
    buffer_print(out, "    n%u [label=", node);
    print_quoted(out, buffer_span(&label));
    buffer_text(out, has_effect(dag, node_at(dag, node)) ? ", style=filled];\n" : "];\n");
  }
  buffer_text(out, "  }\n");
}

static void draw_edge(const struct dag *dag, uint32_t edge, struct buffer *out) {
  block_id to = edge_at(dag, edge)->to;
  buffer_print(out, "  n%u -> b%u [color=blue];\n", block_terminator(dag, edge_at(dag, edge)->from), to);
  for (uint32_t i = 0; i < block_at(dag, to)->params.count; i++)
    if (is_drawn(dag, edge_argument(dag, edge, i)) && is_drawn(dag, block_param(dag, to, i)))
      buffer_print(out, "  n%u -> n%u [style=dashed];\n", edge_argument(dag, edge, i), block_param(dag, to, i));
}

void dag_draw(const struct dag *original, struct buffer *out) {
  struct dag counted = *original, *dag = &counted;
  dag_count_uses(dag);
  buffer_text(out, "digraph ");
  print_quoted(out, dag->function->global->name);
  buffer_text(out, " {\n  node [shape=box, fontname=monospace];\n");
  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++) draw_block(dag, id, out);
  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++)
    for (uint32_t i = 0; i < block_at(dag, id)->edge_count; i++) draw_edge(dag, block_at(dag, id)->first_edge + i, out);
  for (node_id id = 1; id < dag->node_count; id++) {
    const struct node *node = node_at(dag, id);
    for (uint32_t i = 0; is_drawn(dag, id) && i < input_count(dag, node); i++)
      if (is_drawn(dag, node_inputs(dag, node)[i])) buffer_print(out, "  n%u -> n%u;\n", node_inputs(dag, node)[i], id);
  }
  buffer_text(out, "}\n");
}
