/* Finds the nodes that step 3 must take apart. Most are ruled out by tests that take no branch. */
#include "legalize/split.h"

enum { READS_SECOND = 1, IS_ACCESS = 2, IS_SUSPECT = 4 };

/* What stays_whole asks about an operation, beside its type. */
static const uint8_t concerns[OP_LIMIT] = {
    [OP_UNDEF] = IS_SUSPECT,  [OP_SHL... OP_ROTR] = READS_SECOND,          [OP_ICMP] = READS_SECOND,
    [OP_PAIR] = READS_SECOND, [OP_BUILD_VECTOR... OP_INSERT] = IS_SUSPECT, [OP_LOAD... OP_STORE] = IS_ACCESS};

/* Of a legal integer, with its natural alignment. */
static inline bool is_natural_access(const struct dag *dag, node_id id) {
  const struct node *node = node_at(dag, id);
  unsigned is_store = node->op == OP_STORE, type = node_type(dag, id ^ ((id ^ node->in[1]) & -is_store));
  struct access access = unpack_access(node->in[1 + is_store]);
  unsigned bytes = access.narrow | (type / 8 & -(unsigned)!access.narrow);
  bool is_word = (type == TYPE_I32) | (type == word_bits(dag));
  return is_word & (node_type(dag, node->in[0]) <= TYPE_I64) & !(bytes & (bytes - 1)) &
         (1U << access.align_log2 >= bytes);
}

bool is_split_already(const struct dag *dag) {
  if (dag->has_unsplit) return false;
  const struct node *nodes = dag->nodes;
  const uint32_t *uses = dag->uses;
  const bool *is_legal = legality_of(dag)->is_legal;
  for (size_t id = 1, count = dag->node_count; id < count; id++) {
    unsigned type = nodes[id].type;
    if (unlikely(type >= FIXED_TYPE_COUNT || nodes[id].op == OP_UNDEF)) {
      if (uses[id] && !stays_whole(dag, &nodes[id])) return false;
    } else if (uses[id] & (is_legal[type] - 1U)) {
      return false;
    }
  }
  return true;
}

index_array find_nodes_to_split(const struct dag *dag) {
  size_t count = dag->node_count;
  /* Suspects fill it from the start, and the other accesses from the end. */
  node_id *first = arena_raw(dag->arena->scratch, node_id, count + 1), *suspects = first, *accesses = first + count;
  const struct node *nodes = dag->nodes;
  const uint32_t *uses = dag->uses;
  const bool *is_legal = legality_of(dag)->is_legal;
  for (size_t id = 1; id < count; id++) {
    unsigned concern = concerns[nodes[id].op], type = nodes[id].type, is_live = uses[id] != 0;
    unsigned second = nodes[nodes[id].in[1] & -(concern & READS_SECOND)].type;
    if (unlikely(type >= FIXED_TYPE_COUNT || second == TYPE_I1)) {
      *suspects = (node_id)id;
      suspects += is_live;
      continue;
    }
    unsigned is_suspect = (is_legal[type] ^ 1U) | concern / IS_SUSPECT;
    *suspects = *accesses = (node_id)id;
    suspects += is_suspect & is_live;
    accesses -= concern / IS_ACCESS & ~is_suspect & is_live;
  }
  while (accesses != first + count) {
    node_id id = *suspects = *++accesses;
    suspects += !is_natural_access(dag, id);
  }
  uint32_t found = 0;
  for (const node_id *id = first; id != suspects; id++)
    if (!stays_whole(dag, node_at(dag, *id))) first[found++] = *id;
  return (index_array){first, found, found};
}
