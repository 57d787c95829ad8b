/* The constructor: canonical form, the rules' hooks, and sharing, which is CSE. */
#include "dag/add.h"
#include "dag/known.h"
#include "dag/target.h"

enum {
  MAX_FOLD_DEPTH = 12,
  MAX_NODES = 1 << 30,
  /* The table of shared nodes stops growing here and forgets instead: misses in a huge table cost more than sharing
   * across a hundred thousand nodes gains. A graph that must forget anyway takes one that stays in the cache. */
  MAX_SHARED = 1 << 16,
  FORGETFUL_SHARED = 1 << 14
};

/* A rebuild still reads them, so they last until the pass ends. */
static void retire_all_but_words(struct dag *dag) {
  struct arena *arena = dag->arena;
  arena_retire(arena, dag->nodes, dag->node_capacity * sizeof *dag->nodes);
  arena_retire(arena, dag->homes, dag->node_capacity * sizeof *dag->homes);
  if (dag->locations) arena_retire(arena, dag->locations, dag->node_capacity * sizeof *dag->locations);
  if (dag->uses) arena_retire(arena, dag->uses, dag->uses_capacity * sizeof *dag->uses);
  arena_retire(arena, dag->subtrees, 0);
  array_retire(arena, &dag->blocks);
  array_retire(arena, &dag->edges);
  known_forget_all(dag);
}

static void retire_shared(const struct dag *dag) {
  arena_retire(dag->arena, dag->shared, (dag->shared_mask + 1) * sizeof *dag->shared);
}

void dag_end(struct dag *dag) {
  retire_all_but_words(dag);
  array_retire(dag->arena, &dag->words);
  array_retire(dag->arena, &dag->started);
  retire_shared(dag);
  dag->nodes = NULL;
  dag->blocks.items = NULL;
  dag->edges.items = NULL;
}

/* Returns the array, and lowers `*capacity` to its room. */
static void *grow_by_node(const struct dag *dag, void *old, size_t each, uint32_t *capacity) {
  enum { FEW = 4096 };
  size_t used = dag->node_count * each;
  if (likely(!old && dag->expected_nodes <= FEW)) return arena_allocate_array(dag->arena, dag->expected_nodes * each);
  struct room room =
      arena_grow(dag->arena, used ? old : NULL, (struct growth){used, used + 2 * each, dag->expected_nodes * each});
  if (room.memory != old) arena_retire(dag->arena, old, 0);
  *capacity = (uint32_t)min_u64(*capacity, room.size / each);
  return room.memory;
}

static void reserve_nodes(struct dag *dag, bool has_locations) {
  uint32_t capacity = dag->expected_nodes;
  dag->nodes = grow_by_node(dag, dag->nodes, sizeof *dag->nodes, &capacity);
  dag->homes = grow_by_node(dag, dag->homes, sizeof *dag->homes, &capacity);
  if (has_locations) dag->locations = grow_by_node(dag, dag->locations, sizeof *dag->locations, &capacity);
  dag->node_capacity = capacity;
}

static void grow_nodes(struct dag *dag) {
  if (dag->node_count >= MAX_NODES / 2) dag_fail(dag, FAILURE_UNSUPPORTED, "the function is too large");
  if (dag->node_count == dag->expected_nodes) dag->expected_nodes *= 2;
  reserve_nodes(dag, dag->locations);
}

static bool is_forgetful(const struct dag *dag) { return dag->expected_nodes > 2 * MAX_SHARED; }

static uint32_t shared_limit(const struct dag *dag) { return dag->shared_mask / 8 * (is_forgetful(dag) ? 3 : 5); }

static void resize_shared(struct dag *dag, uint32_t slots) {
  retire_shared(dag);
  dag->shared = arena_allocate_array(dag->arena, slots * sizeof *dag->shared);
  dag->shared_mask = slots - 1;
}

static void start_graph(struct dag *dag, uint32_t expected_nodes, bool has_locations) {
  uint32_t capacity = min_u32(expected_nodes, MAX_NODES / 4) + 32;
  dag->node_count = 0;
  dag->expected_nodes = capacity + capacity / 2;
  reserve_nodes(dag, has_locations);
  uint32_t slots = is_forgetful(dag) ? FORGETFUL_SHARED : min_u32(4U << log2_floor(capacity), MAX_SHARED);
  if (slots > dag->shared_mask + 1) resize_shared(dag, slots);
  memset(dag->shared, 0, (dag->shared_mask + 1) * sizeof *dag->shared);
  dag->shared_room = shared_limit(dag);
  append(dag, pack((struct node){.op = OP_NOTHING}), 0);
  array_push(dag->arena, &dag->edges, (struct edge){0});
  array_push(dag->arena, &dag->blocks, (struct block){0});
  dag->subtrees = NULL;
  array_push(dag->arena, &dag->blocks, (struct block){.depth = 1});
  dag_open_block(dag, ENTRY_BLOCK, NULL, 0);
}

void dag_init(struct dag *dag, uint32_t expected_nodes, uint32_t expected_edges, bool has_locations) {
  dag->ops = dag->target->ops;
  array_expect(dag->arena, &dag->started, (size_t)expected_edges + 4);
  array_expect(dag->arena, &dag->words, expected_nodes / 2 + 16);
  array_push(dag->arena, &dag->words, 0);
  array_expect(dag->arena, &dag->blocks, (size_t)expected_edges + 4);
  array_expect(dag->arena, &dag->edges, (size_t)expected_edges * 3 / 2 + 4);
  start_graph(dag, expected_nodes, has_locations);
}

void dag_restart(struct dag *dag, uint32_t expected_nodes) {
  uint32_t block_count = dag->blocks.count, edge_count = dag->edges.count;
  retire_all_but_words(dag);
  memset(&dag->blocks, 0, sizeof dag->blocks);
  memset(&dag->edges, 0, sizeof dag->edges);
  array_reserve(dag->arena, &dag->blocks, block_count);
  array_reserve(dag->arena, &dag->edges, edge_count);
  dag->started.count = 0;
  dag->current = dag->counted = 0;
  dag->uses = NULL;
  dag->has_flow = dag->has_loops = dag->is_edited = false;
  start_graph(dag, expected_nodes, dag->locations);
}

static uint32_t hash_list(const struct dag *dag, struct node node) {
  node.in[0] = (uint32_t)hash_bytes(dag->words.items + node.in[0], node.in[1] * sizeof(node_id));
  return hash_plain(pack(node));
}

static bool same_list(const struct dag *dag, const struct node *a, const struct node *b) {
  return a->op == b->op && a->type == b->type && a->in[1] == b->in[1] && a->in[2] == b->in[2] &&
         memcmp(dag->words.items + a->in[0], dag->words.items + b->in[0], a->in[1] * sizeof(node_id)) == 0;
}

/* Rules tell equal inputs by their ids, so a full table keeps its newest leaves. */
static void make_room_to_share(struct dag *dag) {
  uint32_t slots = dag->shared_mask + 1;
  bool grows = slots < (is_forgetful(dag) ? FORGETFUL_SHARED : MAX_SHARED);
  if (grows) resize_shared(dag, slots *= 2);
  memset(dag->shared, 0, slots * sizeof *dag->shared);
  uint32_t wanted = grows ? shared_limit(dag) / 5 * 4 : shared_limit(dag) / 5, kept = 0;
  node_id oldest = dag->node_count > 2 * slots ? dag->node_count - 2 * slots : 0;
  for (node_id id = dag->node_count - 1; id > oldest && kept < wanted; id--) {
    const struct node *node = node_at(dag, id);
    if (op_is(dag, node->op, OP_PINNED) || node->op == OP_ALIAS) continue;
    uint32_t at = op_is(dag, node->op, OP_LIST) ? hash_list(dag, *node) : hash_plain(pack(*node));
    while (dag->shared[at & dag->shared_mask]) at++;
    dag->shared[at & dag->shared_mask] = id;
    kept++;
  }
  dag->shared_room = shared_limit(dag) - kept;
}

__attribute__((noinline)) node_id dag_make_room(struct dag *dag, node_id added) {
  if (dag->node_count == dag->node_capacity) grow_nodes(dag);
  if (!dag->shared_room) make_room_to_share(dag);
  return added;
}

static inline node_id add_shared(struct dag *dag, struct packed node, block_id home, node_id *slot) {
  node_id id = *slot = append(dag, node, home);
  return unlikely(!--dag->shared_room || id + 1 == dag->node_capacity) ? dag_make_room(dag, id) : id;
}

static inline node_id reuse(struct dag *dag, struct packed node, node_id id) {
  struct node copy;
  memcpy(&copy, &node, sizeof copy);
  dag->nodes[id].flags &= copy.flags;
  return id;
}

static __attribute__((noinline)) node_id reuse_if_dominating(struct dag *dag, struct packed node, block_id home,
                                                             node_id *slot) {
  if (dag_dominates(dag, dag->homes[*slot], home)) return reuse(dag, node, *slot);
  dag->shared_room++;
  return add_shared(dag, node, home, slot);
}

static __attribute__((noinline)) node_id share_plain(struct dag *dag, struct packed node, block_id home) {
  for (uint32_t at = hash_plain(node);; at++) {
    node_id *slot = &dag->shared[at & dag->shared_mask];
    if (!*slot) return add_shared(dag, node, home, slot);
    struct packed other = pack(dag->nodes[*slot]);
    if (other.tail != node.tail || (other.head ^ node.head) & ~flag_bits()) continue;
    return dag->homes[*slot] == home ? reuse(dag, node, *slot) : reuse_if_dominating(dag, node, home, slot);
  }
}

static __attribute__((noinline)) node_id share_list(struct dag *dag, struct node node) {
  for (uint32_t at = hash_list(dag, node);; at++) {
    node_id *slot = &dag->shared[at & dag->shared_mask];
    if (!*slot) return add_shared(dag, pack(node), dag->current, slot);
    if (same_list(dag, node_at(dag, *slot), &node)) return reuse_if_dominating(dag, pack(node), dag->current, slot);
  }
}

static inline __attribute__((always_inline)) node_id add(struct dag *dag, struct node node, unsigned properties) {
  if (!(properties & (OP_PINNED | OP_LIST)))
    return share_plain(dag, pack(node), properties & OP_LEAF ? ENTRY_BLOCK : dag->current);
  if (unlikely(!(properties & OP_PINNED))) return share_list(dag, node);
  struct block *block = block_at(dag, dag->current);
  dag_ensure(dag, dag->current && !block->end);
  if ((properties & OP_TERMINATOR) == OP_TERMINATOR) block->end = dag->node_count + 1;
  return add_unshared(dag, pack(node));
}

node_id dag_make_exactly(struct dag *dag, struct node node) { return add(dag, node, dag->ops[node.op].properties); }

node_id dag_make_leaf(struct dag *dag, struct node node) { return share_plain(dag, pack(node), ENTRY_BLOCK); }

static inline bool is_constant(const struct dag *dag, node_id id) {
  unsigned op = node_op(dag, id);
  if (unlikely(op == OP_SPLAT)) op = node_op(dag, node_in(dag, id, 0));
  return op >= OP_CONST && op <= OP_WIDE_CONST;
}

static inline void put_constant_second(const struct dag *dag, struct node *node, bool commutes) {
  if (!(commutes || node->op == OP_ICMP || node->op == OP_FCMP)) return;
  if (likely(!is_constant(dag, node->in[0])) || is_constant(dag, node->in[1])) return;
  node_id constant = node->in[0];
  node->in[0] = node->in[1];
  node->in[1] = constant;
  if (!commutes) node->in[2] = swap_predicate(node->in[2]);
}

node_id dag_make(struct dag *dag, struct node node) {
  unsigned properties = dag->ops[node.op].properties;
  if (!(properties & OP_LEAF)) {
    node_id replacement;
    if (!(properties & OP_PINNED)) {
      put_constant_second(dag, &node, properties & OP_COMMUTES);
      if (likely(dag->fold_depth < MAX_FOLD_DEPTH)) {
        dag->fold_depth++;
        replacement = dag->rules->fold(dag, &node);
        dag->fold_depth--;
        if (replacement) return replacement;
      }
    }
    replacement = dag->rules->expand(dag, &node);
    if (unlikely(replacement)) return replacement;
  }
  return add(dag, node, properties);
}

node_id dag_make_unfolded(struct dag *dag, struct node node) {
  put_constant_second(dag, &node, op_is(dag, node.op, OP_COMMUTES));
  node_id replacement = dag->rules->expand(dag, &node);
  return unlikely(replacement) ? replacement : add_unshared(dag, pack(node));
}

node_id dag_make_list(struct dag *dag, unsigned op, dag_type type, const node_id *inputs, uint32_t count,
                      uint32_t immediate) {
  return dag_op(dag, op, type, dag_add_words(dag, inputs, count), count, immediate);
}

uint32_t dag_numbers(struct dag *dag, const uint32_t *numbers, uint32_t count) {
  size_t bytes = count * sizeof *numbers;
  for (uint64_t key = hash_bytes(numbers, bytes);; key++) {
    uint32_t *known = number_map_at(dag->arena, &dag->number_lists, key);
    if (*known == MAP_ABSENT) {
      *known = dag_add_words(dag, &count, 1);
      dag_add_words(dag, numbers, count);
      return *known;
    }
    if (number_count(dag, *known) == count && (!count || memcmp(number_items(dag, *known), numbers, bytes) == 0))
      return *known;
  }
}
