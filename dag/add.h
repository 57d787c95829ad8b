/* The constructor's last step, for the files of this folder that make nodes and blocks in bulk. */
#pragma once

#include "dag/dag.h"

/* A node as two words, which stay in registers and are hashed, compared and stored whole. */
struct packed {
  uint64_t head, tail;
};

static inline struct packed pack(struct node node) {
  struct packed packed;
  memcpy(&packed, &node, sizeof packed);
  return packed;
}

static inline uint64_t flag_bits(void) { return pack((struct node){.flags = UINT8_MAX}).head; }

/* Of a node that is no list. */
static inline uint32_t hash_plain(struct packed node) {
  return (uint32_t)(((node.head & ~flag_bits()) * 0x9e3779b97f4a7c15ULL + node.tail * 0xd6e8feb86659fd93ULL) >> 48);
}

static inline void store_node(struct dag *dag, node_id id, struct packed node, block_id home) {
  block_id *homes = dag->homes;
  char *place = (char *)&dag->nodes[id];
  memcpy(place, &node.head, sizeof node.head);
  memcpy(place + sizeof node.head, &node.tail, sizeof node.tail);
  homes[id] = home;
}

/* There must be room. */
static inline node_id append(struct dag *dag, struct packed node, block_id home) {
  node_id id = dag->node_count++;
  uint32_t *locations = dag->locations;
  store_node(dag, id, node, home);
  if (unlikely(locations)) locations[id] = dag->location;
  return id;
}

/* Room is made after a node is added, in a tail call, so the common paths call nothing and save no registers. */
node_id dag_make_room(struct dag *dag, node_id added) __attribute__((cold));

/* Adds a node to the current block, which must be open, where no equal node will find it. */
static inline node_id add_unshared(struct dag *dag, struct packed node) {
  node_id id = append(dag, node, dag->current);
  return unlikely(id + 1 == dag->node_capacity) ? dag_make_room(dag, id) : id;
}

/* dag_add_edge, for arguments that are in dag.words already. */
static inline void link_edge(struct dag *dag, block_id to, uint32_t arguments, uint32_t probability) {
  array_reserve(dag->arena, &dag->edges, 1);
  uint32_t edge = dag->edges.count++;
  block_id from = dag->current;
  struct block *source = block_at(dag, from), *target = block_at(dag, to);
  *edge_at(dag, edge) = (struct edge){from, to, arguments, probability, target->first_incoming};
  source->first_edge = edge - source->edge_count++;
  target->first_incoming = edge;
  target->incoming_count++;
  if (target->first) dag->has_loops = true;
}

/* dag_start_block, for a caller that knows a dominator: the immediate one, unless edges have been folded away. */
void dag_start_block_below(struct dag *dag, block_id id, block_id dominator, const dag_type *param_types,
                           uint32_t param_count);

/* dag_start_block, for a block whose place in the dominator tree is set already. */
void dag_open_block(struct dag *dag, block_id id, const dag_type *param_types, uint32_t param_count);
