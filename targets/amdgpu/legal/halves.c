/* Loads a half from LDS straight into the high half of the register that has the low one. Global memory is left alone:
 * the second load must wait for the first. */
#include "dag/edit.h"
#include "dag/known.h"
#include "targets/amdgpu/legal/internal.h"
#include "targets/amdgpu/lower.h"

/* The load or the i32 whose low half an f16 is, or 0. */
static node_id word_under(const struct dag *dag, node_id half) {
  uint64_t lane;
  const struct node *node = node_at(dag, half);
  if (node->op == OP_LOAD) return half;
  if (node->op != OP_EXTRACT || !match_const(dag, node->in[1], &lane) || lane) return 0;
  node = node_at(dag, node->in[0]);
  return node->op == OP_BITCAST && node_type(dag, node->in[0]) == TYPE_I32 ? node->in[0] : 0;
}

static bool is_half_load(const struct dag *dag, node_id id) {
  if (node_op(dag, id) != OP_LOAD) return false;
  struct access access = node_access(node_at(dag, id));
  bool is_half = node_type(dag, id) == TYPE_F16 || (node_type(dag, id) == TYPE_I32 && access.narrow == 2);
  return is_half && access.space == AMDGPU_SPACE_LDS && is_plain_access(access);
}

/* `wrapper` is what `pack` reads the load through. Both halves dominate the pack, so the earlier dominates the later.
 */
static void try_loading_high(struct dag *dag, node_id pack, node_id low, node_id load, node_id wrapper) {
  if (!low || low >= load || !is_half_load(dag, load) || !is_half_load(dag, low)) return;
  if (!dag->is_edited && dag->counted != dag->node_count) dag_count_uses(dag);
  for (node_id id = wrapper; id != load; id = node_in(dag, id, 0))
    if (use_count(dag, id) != 1) return;
  if (use_count(dag, load) != 1 || use_count(dag, low) != 1 || dag->homes[low] != dag->homes[load]) return;
  dag_edit_at(dag, pack);
  const struct node old = *node_at(dag, load);
  dag->nodes[load] = (struct node){OP_GPU_LOAD_HIGH, 0, TYPE_I32, {old.in[0], low, old.in[1]}};
  known_forget(dag, load);
  dag_replace(dag, pack, reinterpret(dag, load, node_type(dag, pack)));
}

static void visit_or(struct dag *dag, node_id id, node_id shifted, node_id low) {
  uint64_t amount;
  if (node_op(dag, shifted) != OP_SHL || !match_const(dag, node_in(dag, shifted, 1), &amount) || amount != 16) return;
  if (is_half_load(dag, low) && node_access(node_at(dag, low)).extension == EXTEND_ZERO)
    try_loading_high(dag, id, low, node_in(dag, shifted, 0), shifted);
}

void amdgpu_load_high_halves(struct dag *dag) {
  /* With ECC, such a load clears the other half. */
  if (amdgpu_chip_of(dag->function)->has_sramecc) return;
  for (node_id id = 1, end = dag->node_count; id < end; id++) {
    const struct node node = *node_at(dag, id);
    if (node.op == OP_OR && node.type == TYPE_I32) {
      bool is_first = node_op(dag, node.in[0]) == OP_SHL;
      visit_or(dag, id, node.in[!is_first], node.in[is_first]);
    } else if (node.op == OP_BUILD_VECTOR && node.type == TYPE_V2F16) {
      node_id low = node_inputs(dag, &node)[0], high = node_inputs(dag, &node)[1];
      try_loading_high(dag, id, word_under(dag, low), word_under(dag, high), high);
    }
  }
}
