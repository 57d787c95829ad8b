/* Keeps small private arrays in registers. A slot qualifies if its address goes only to plain loads and stores, and
 * each of those is dominated by the store before it, which is in no loop. Its contents are then one chain of values,
 * and need no block parameters. */
#include "combine/sweep.h"
#include "dag/rebuild.h"
#include "targets/amdgpu/legal/internal.h"

/* In dwords: the most for one slot that is indexed by a variable, and for all slots together. */
enum { MAX_INDEXED_WORDS = 16, MAX_TOTAL_WORDS = 64 };

struct candidate {
  bool is_rejected, is_accessed, is_indexed;
  block_id last_store;
  uint32_t word_count;
  node_id *words; /* its contents so far, in the new graph */
};

struct promoter {
  struct dag *dag;
  struct candidate *candidates; /* by slot */
  uint32_t *slot_of;            /* by node: one more than the slot that it points into, or 0 */
};

static struct candidate *candidate_of(const struct promoter *promoter, node_id address) {
  return promoter->slot_of[address] ? &promoter->candidates[promoter->slot_of[address] - 1] : NULL;
}

static dag_type accessed_type(const struct dag *dag, const struct node *node) {
  return node->op == OP_STORE ? node_type(dag, node->in[1]) : node->type;
}

static void note_access(struct promoter *promoter, struct candidate *candidate, node_id id) {
  struct dag *dag = promoter->dag;
  const struct node *node = node_at(dag, id);
  struct access access = node_access(node);
  uint32_t bytes = access_bytes(dag, access, accessed_type(dag, node));
  block_id home = dag->homes[id];
  candidate->is_accessed = true;
  candidate->is_indexed |= node_op(dag, place_of(dag, node->in[0]).base) != OP_SLOT;
  candidate->is_rejected |= !is_plain_access(access) || 1U << access.align_log2 < min_u32(bytes, 4) ||
                            (candidate->last_store && !dag_dominates(dag, candidate->last_store, home));
  if (node->op != OP_STORE) return;
  candidate->last_store = home;
  candidate->is_rejected |= block_at(dag, home)->loop != 0;
}

static void note_uses(struct promoter *promoter, node_id id) {
  const struct dag *dag = promoter->dag;
  const struct node *node = node_at(dag, id);
  const node_id *inputs = node_inputs(dag, node);
  for (uint32_t i = 0, count = input_count(dag, node); i < count; i++) {
    struct candidate *candidate = candidate_of(promoter, inputs[i]);
    if (!candidate) continue;
    bool is_sum = node->op == OP_ADD || (node->op == OP_OR && node->flags & FLAG_DISJOINT);
    if (is_sum && !promoter->slot_of[inputs[!i]])
      promoter->slot_of[id] = promoter->slot_of[inputs[i]];
    else if ((node->op == OP_LOAD || node->op == OP_STORE) && i == 0)
      note_access(promoter, candidate, id);
    else
      candidate->is_rejected = true;
  }
}

static void note_arguments(struct promoter *promoter) {
  const struct dag *dag = promoter->dag;
  for (uint32_t edge = 1; edge < dag->edges.count; edge++) {
    for (uint32_t i = 0; i < block_at(dag, edge_at(dag, edge)->to)->params.count; i++) {
      struct candidate *candidate = candidate_of(promoter, edge_argument(dag, edge, i));
      if (candidate) candidate->is_rejected = true;
    }
  }
}

/* Returns whether any slot is left. */
static bool choose_slots(struct promoter *promoter) {
  struct dag *dag = promoter->dag;
  uint64_t total = 0;
  for (uint32_t i = 0; i < dag->frame.slots.count; i++) {
    struct slot *slot = &dag->frame.slots.items[i];
    struct candidate *candidate = &promoter->candidates[i];
    uint64_t count = (slot->size + 3) / 4;
    candidate->is_rejected |= slot->kind != SLOT_LOCAL || !candidate->is_accessed || !count ||
                              count > (candidate->is_indexed ? MAX_INDEXED_WORDS : MAX_WORDS) ||
                              (count > 4 && total + count > MAX_TOTAL_WORDS);
    if (candidate->is_rejected) continue;
    candidate->word_count = (uint32_t)count;
    total += count;
    slot->size = 0;
  }
  return total;
}

/* Where in a slot an access is: a dword, and for a narrow access the bit within it. */
struct position {
  struct candidate *slot;
  node_id word, bit;
};

static node_id read_word(struct dag *dag, const struct candidate *slot, node_id index) {
  uint64_t constant;
  if (match_const(dag, index, &constant)) return slot->words[min_u64(constant, slot->word_count - 1)];
  node_id result = slot->words[0];
  for (uint32_t i = 1; i < slot->word_count; i++)
    result = dag_select(dag, dag_compare_const(dag, EQ, index, i), slot->words[i], result);
  return result;
}

static void write_word(struct dag *dag, struct candidate *slot, node_id index, node_id value) {
  uint64_t constant;
  if (match_const(dag, index, &constant)) {
    if (constant < slot->word_count) slot->words[constant] = value;
    return;
  }
  for (uint32_t i = 0; i < slot->word_count; i++)
    slot->words[i] = dag_select(dag, dag_compare_const(dag, EQ, index, i), value, slot->words[i]);
}

static node_id read_value(struct dag *dag, struct position at, const struct node *load) {
  node_id words[MAX_WORDS] = {0};
  for (uint32_t i = 0; i < (access_bytes(dag, node_access(load), load->type) + 3) / 4; i++)
    words[i] = read_word(dag, at.slot, dag_with_const(dag, OP_ADD, at.word, i));
  return amdgpu_load_from_words(dag, load, words, at.bit);
}

static void write_value(struct dag *dag, struct position at, node_id value, struct access access) {
  uint32_t bytes = access_bytes(dag, access, node_type(dag, value));
  node_id words[MAX_WORDS];
  amdgpu_to_words(dag, value, words);
  if (bytes < 4) {
    node_id field = dag_binary(dag, OP_SHL, ones_between(dag, TYPE_I32, 0, 8 * bytes), at.bit);
    node_id others = read_word(dag, at.slot, at.word);
    others = dag_binary(dag, OP_AND, others, invert(dag, field));
    words[0] = dag_binary(dag, OP_SHL, with_ones(dag, OP_AND, words[0], 0, 8 * bytes), at.bit);
    words[0] = dag_binary(dag, OP_OR, others, words[0]);
  }
  for (uint32_t i = 0; i < (bytes + 3) / 4; i++)
    write_word(dag, at.slot, dag_with_const(dag, OP_ADD, at.word, i), words[i]);
}

/* The slot's address becomes zero, which turns the addresses in it into offsets. */
static node_id translate(struct rebuild *rebuild, node_id id) {
  struct dag *dag = rebuild->dag;
  const struct node *node = node_at(&rebuild->old, id);
  bool is_access = node->op == OP_LOAD || node->op == OP_STORE;
  struct candidate *slot = candidate_of(rebuild->context, is_access ? node->in[0] : id);
  if (!slot || slot->is_rejected || (!is_access && node->op != OP_SLOT)) return rebuild_copy(rebuild, id);
  if (!is_access) return dag_const(dag, node->type, 0);
  if (!slot->words) {
    slot->words = arena_raw(dag->arena, node_id, slot->word_count);
    for (uint32_t i = 0; i < slot->word_count; i++) slot->words[i] = dag_undef(dag, TYPE_I32);
  }
  node_id offset = rebuild->values[node->in[0]];
  struct position at = {slot, shift_by(dag, OP_LSHR, offset, 2), 0};
  at.bit = shift_by(dag, OP_SHL, dag_with_const(dag, OP_AND, offset, 3), 3);
  if (node->op == OP_LOAD) return read_value(dag, at, node);
  write_value(dag, at, rebuild->values[node->in[1]], node_access(node));
  return offset;
}

void amdgpu_promote_slots(struct dag *dag) {
  static const struct rebuild_hooks hooks = {.node = translate};
  if (!dag->frame.slots.count || dag->is_irreducible) return;
  if (!dag->has_flow) dag_analyze_flow(dag);
  dag_count_uses(dag);
  struct promoter promoter = {dag, arena_new(dag->arena, struct candidate, dag->frame.slots.count),
                              arena_new(dag->arena, uint32_t, dag->node_count)};
  for (node_id id = 1; id < dag->node_count; id++) {
    if (!dag->uses[id]) continue;
    if (node_op(dag, id) == OP_SLOT) promoter.slot_of[id] = node_in(dag, id, 0) + 1;
    note_uses(&promoter, id);
  }
  note_arguments(&promoter);
  if (choose_slots(&promoter)) dag_rebuild(dag, &hooks, &promoter);
}
