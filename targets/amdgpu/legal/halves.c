/* Loads two halves from LDS straight into the register that is to hold both. Global memory is left alone: the
 * second load must wait for the first. */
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

/* A load, and what a pack reads it through. */
struct half {
  node_id load, wrapper;
};

static bool serves_one_pack(const struct dag *dag, struct half half) {
  for (node_id id = half.wrapper; id != half.load; id = node_in(dag, id, 0))
    if (use_count(dag, id) != 1) return false;
  return use_count(dag, half.load) == 1;
}

static void load_into(struct dag *dag, node_id load, unsigned op, node_id word) {
  const struct node old = *node_at(dag, load);
  dag->nodes[load] = (struct node){(uint8_t)op, 0, TYPE_I32, {old.in[0], word, old.in[1]}};
  known_forget(dag, load);
}

/* Both halves dominate the pack, so the earlier dominates the later. */
static void try_loading_in_place(struct dag *dag, node_id pack, struct half low, struct half high) {
  if (!low.load || !high.load || !is_half_load(dag, low.load) || !is_half_load(dag, high.load)) return;
  if (!dag->is_edited && dag->counted != dag->node_count) dag_count_uses(dag);
  if (low.load == high.load || dag->homes[low.load] != dag->homes[high.load]) return;
  if (!serves_one_pack(dag, low) || !serves_one_pack(dag, high)) return;
  dag_edit_at(dag, pack);
  bool is_low_first = low.load < high.load;
  load_into(dag, high.load, OP_GPU_LOAD_HIGH, is_low_first ? low.load : dag_undef(dag, TYPE_I32));
  if (!is_low_first) load_into(dag, low.load, OP_GPU_LOAD_LOW, high.load);
  dag_replace(dag, pack, reinterpret(dag, is_low_first ? high.load : low.load, node_type(dag, pack)));
}

static void visit_or(struct dag *dag, node_id id, node_id shifted, node_id low) {
  uint64_t amount;
  if (node_op(dag, shifted) != OP_SHL || !match_const(dag, node_in(dag, shifted, 1), &amount) || amount != 16) return;
  if (is_half_load(dag, low) && node_access(node_at(dag, low)).extension == EXTEND_ZERO)
    try_loading_in_place(dag, id, (struct half){low, low}, (struct half){node_in(dag, shifted, 0), shifted});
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
      try_loading_in_place(dag, id, (struct half){word_under(dag, low), low},
                           (struct half){word_under(dag, high), high});
    }
  }
}
