/* One function as a graph in SSA form: blocks with parameters, and 16-byte nodes in one array.
 *
 * Order. Blocks are started one after another, each after its dominator and after all predecessors but those that
 * close a cycle. A block's nodes are a range of the array, its terminator last, and a node comes after its inputs.
 * So a forward loop over the nodes sees definitions before uses, and a backward loop the reverse.
 *
 * Pure nodes are folded as they are made, and shared with an equal node whose block dominates the current one.
 * Placement may later move them; pinned nodes stay where they are.
 *
 * Editing. A pass may edit a finished graph (edit.h), which suspends the order until the next rebuild (rebuild.h).
 *
 * Making a node may move the array, the lists and the blocks: keep indices, never pointers, across one. */
#pragma once

#include "dag/function.h"

typedef uint32_t block_id; /* 0 is none, and 1 the entry */
enum { ENTRY_BLOCK = 1 };

/* A run of dag.words. */
struct list {
  uint32_t first, count;
};

enum { CERTAIN = 1 << 16 }; /* a probability of one */

struct edge {
  block_id from, to;
  uint32_t arguments;     /* where they start in dag.words: one for each parameter of `to` */
  uint32_t probability;   /* out of CERTAIN; 0 until dag_analyze_flow if the source gave none */
  uint32_t next_incoming; /* the next edge into `to`, or 0 */
};

struct block {
  node_id first, end; /* `first` is 0 until it is started */
  struct list params;
  uint32_t first_edge, edge_count;
  uint32_t first_incoming, incoming_count;

  /* A rebuild starts with these as they were. */
  block_id dominator, skip; /* `skip` is a farther ancestor, for logarithmic queries */
  uint32_t depth;           /* in the dominator tree */
  symbol_ref label;         /* to be defined at its start, or 0 */
  bool is_cold;

  /* From dag_analyze_flow. A header's `loop` is itself. */
  block_id loop, outer_loop; /* the header of the innermost natural loop; of a header, that of the loop around it */
  uint32_t loop_depth;
  float frequency; /* runs for each run of the function */
};

/* The blocks that one dominates, as an interval of a preorder that starts with itself. */
struct subtree {
  uint32_t first, count;
};

/* From the node `position` on, the variable of a debug record holds `value`, or its bits from `bit_offset`. */
struct debug_value {
  node_id position, value; /* `value` is 0 once it is optimized out */
  uint32_t record, bit_offset;
  int32_t addend; /* to `value` */
};

struct dag {
  struct node *nodes;
  block_id *homes;     /* by node; a leaf's is the entry */
  uint32_t *locations; /* by node, or NULL without debug information */
  uint32_t node_count, node_capacity;
  index_array words;
  ARRAY(struct block) blocks; /* once finished, in the order they were started */
  ARRAY(struct edge) edges;   /* edge 0 is none */

  block_id current;                /* where new nodes go */
  uint32_t location;               /* what they get */
  uint32_t *uses;                  /* by node, from dag_count_uses; 0 for a dead one. Later nodes count as used once. */
  uint32_t counted, uses_capacity; /* the length of `uses`, and its room */
  bool is_irreducible, has_loops, has_flow, is_edited;
  bool has_kept_uses;   /* the last edits kept `uses` at or above the truth, so a rebuild need not count */
  bool splits_early;    /* illegal integers are taken apart as they are made; see legalize/early.c */
  bool has_unsplit;     /* that has left a node of a legal type to the rebuild */
  bool has_legal_types; /* set by legalization; from then on no rule may make an illegal type */

  const struct op_info *ops;
  const struct dag_target *target;
  const struct dag_rules *rules;
  struct function *function;
  struct arena *arena;
  struct tbaa_cache *tbaa_cache; /* alias/tbaa.h */
  struct rule_log *rule_log;     /* NULL unless rules are counted or explained */

  struct type_table types;
  ARRAY(struct debug_value) debug_values; /* by position */
  struct subtree *subtrees;               /* by block, from dag_analyze_flow until a block is started; or NULL */
  struct alias_table *aliases;            /* alias/alias.h; NULL until an access has a class */
  struct known_cache *known;              /* known.h; dropped by a rebuild */

  /* The constructor's own. */
  node_id *shared;
  uint32_t expected_nodes; /* node_capacity grows toward it, and then it doubles */
  uint32_t shared_mask, shared_room, fold_depth;
  struct number_map number_lists;
  index_array started;
  index_array site_inputs; /* of the sites that are being gathered, the innermost last */
};

/* What higher folders do to a node as it is made. Each gets one that is not in the graph yet, in canonical form, and
 * returns the node that stands for it, or 0 to let it be. */
struct dag_rules {
  node_id (*fold)(struct dag *dag, const struct node *node);   /* pure nodes; skipped when nested too deep */
  node_id (*expand)(struct dag *dag, const struct node *node); /* any node that folding left; never skipped */
};

#define dag_fail(dag, kind, ...) fail((dag)->arena->failure, kind, __VA_ARGS__)
#define dag_ensure(dag, condition) ensure((dag)->arena->failure, condition)

/* Types */

static inline const struct type_info *type_info(const struct dag *dag, dag_type type) {
  return likely(type < FIXED_TYPE_COUNT) ? &fixed_types[type] : &dag->types.added.items[type - FIXED_TYPE_COUNT];
}

static inline uint32_t lane_bits(const struct dag *dag, dag_type type) {
  return likely(type <= TYPE_I64) ? type : type_info(dag, type)->bits;
}

/* 0 for a scalar. */
static inline uint32_t type_lanes(const struct dag *dag, dag_type type) {
  return likely(type <= TYPE_SPECIAL) ? 0 : type_info(dag, type)->lanes;
}

/* 1 for a scalar. */
static inline uint32_t lane_count(const struct dag *dag, dag_type type) { return max_u32(type_lanes(dag, type), 1); }

static inline uint32_t type_bits(const struct dag *dag, dag_type type) {
  return lane_bits(dag, type) * lane_count(dag, type);
}

static inline uint32_t type_bytes(const struct dag *dag, dag_type type) { return (type_bits(dag, type) + 7) / 8; }
static inline dag_type element_type(const struct dag *dag, dag_type type) { return type_info(dag, type)->element; }
static inline bool is_vector(const struct dag *dag, dag_type type) { return type_lanes(dag, type) != 0; }

/* A float, or a vector of them. */
static inline bool is_float(const struct dag *dag, dag_type type) { return is_scalar_float(element_type(dag, type)); }

dag_type wide_int_type(struct dag *dag, uint32_t bits);
static inline dag_type int_type(struct dag *dag, uint32_t bits) {
  return bits <= 64 ? (dag_type)bits : wide_int_type(dag, bits);
}

/* With no lanes, the element itself. */
dag_type vector_type(struct dag *dag, dag_type element, uint32_t lanes);

/* `element`, in as many lanes as `shape` has. */
static inline dag_type with_element(struct dag *dag, dag_type shape, dag_type element) {
  return shape <= TYPE_SPECIAL ? element : vector_type(dag, element, type_lanes(dag, shape));
}

/* Reading nodes */

/* Node 0 and block 0 can be read in place of what is not there, such as an index that mask_if has cleared. */
static inline const struct node *node_at(const struct dag *dag, node_id id) { return &dag->nodes[id]; }
static inline unsigned node_op(const struct dag *dag, node_id id) { return dag->nodes[id].op; }
static inline dag_type node_type(const struct dag *dag, node_id id) { return dag->nodes[id].type; }
static inline uint32_t node_in(const struct dag *dag, node_id id, unsigned slot) { return dag->nodes[id].in[slot]; }

static inline bool op_is(const struct dag *dag, unsigned op, enum op_property property) {
  return (dag->ops[op].properties & property) == property;
}

static inline uint32_t input_count(const struct dag *dag, const struct node *node) {
  return op_is(dag, node->op, OP_LIST) ? node->in[1] : dag->ops[node->op].inputs;
}

static inline const node_id *node_inputs(const struct dag *dag, const struct node *node) {
  return op_is(dag, node->op, OP_LIST) ? dag->words.items + node->in[0] : node->in;
}

/* Its first two inputs, with 0 for those that it lacks. Sweeps read most nodes this way, as no branch can learn how
 * many inputs the next one has. */
struct input_pair {
  node_id first, second;
  bool has_more; /* or is a list, and has none here */
};

static inline struct input_pair input_pair(const struct dag *dag, const struct node *node) {
  const struct op_info *info = &dag->ops[node->op];
  return (struct input_pair){node->in[0] & info->masks[0], node->in[1] & info->masks[1], info->has_more};
}

/* Of a load, a store or an atomic operation; all keep it in their last slot but the load and the fence. */
static inline struct access node_access(const struct node *node) {
  return unpack_access(node->in[node->op == OP_LOAD ? 1 : node->op == OP_FENCE ? 0 : 2]);
}

/* Whether it stays even if unused. */
static inline bool has_effect(const struct dag *dag, const struct node *node) {
  return (node->in[1] | pack_access(EFFECT_ALWAYS)) & pack_access(dag->ops[node->op].effect);
}

static inline struct site *node_site(const struct dag *dag, const struct node *node) {
  return &dag->function->frame.sites.items[node->in[2]];
}

/* Of an OP_CONST or OP_FCONST. */
static inline uint64_t constant_bits(const struct node *node) { return node->in[0] | (uint64_t)node->in[1] << 32; }

/* Whether it is an OP_CONST or a splat of one, and its value in a lane. */
static inline bool match_const(const struct dag *dag, node_id id, uint64_t *value) {
  const struct node *node = node_at(dag, id);
  *value = constant_bits(node);
  if (likely(node->op != OP_SPLAT)) return node->op == OP_CONST;
  *value = constant_bits(node_at(dag, node->in[0])) & low_mask(lane_bits(dag, node->type));
  return node_op(dag, node->in[0]) == OP_CONST;
}

/* Whether it is an OP_CONST, and its value with the sign; else 0. */
static inline bool match_signed(const struct dag *dag, node_id id, int64_t *value) {
  const struct node *node = node_at(dag, id);
  *value = node->op == OP_CONST ? sign_extend(constant_bits(node), node->type) : 0;
  return node->op == OP_CONST;
}

static inline bool is_sum(const struct node *node) {
  return node->op == OP_ADD || (node->op == OP_OR && node->flags & FLAG_DISJOINT);
}

/* A truth value without the logical not around it. */
static inline node_id positive_condition(const struct dag *dag, node_id id, bool *is_inverted) {
  uint64_t one;
  *is_inverted = node_op(dag, id) == OP_XOR && match_const(dag, node_in(dag, id, 1), &one) && one;
  return *is_inverted ? node_in(dag, id, 0) : id;
}

/* Appends to dag.words, and returns where. The words may point into it. */
static inline uint32_t dag_add_words(struct dag *dag, const uint32_t *words, uint32_t count) {
  /* The arena keeps the old array, so `words` stays readable even if it points there. */
  array_reserve(dag->arena, &dag->words, count);
  uint32_t first = dag->words.count;
  dag->words.count += count;
  uint32_t *to = dag->words.items + first;
  for (uint32_t i = 0; i < count; i++) to[i] = words[i];
  return first;
}

/* A [numbers] immediate. Equal lists have equal immediates. */
uint32_t dag_numbers(struct dag *dag, const uint32_t *numbers, uint32_t count);
static inline uint32_t number_count(const struct dag *dag, uint32_t numbers) { return dag->words.items[numbers]; }
static inline const uint32_t *number_items(const struct dag *dag, uint32_t numbers) {
  return dag->words.items + numbers + 1;
}

/* Making nodes */

/* Starts an empty graph, with the entry block current. The caller has set the fields from `target` to `rule_log`
 * and `is_irreducible`, and zeroed the rest. */
void dag_init(struct dag *dag, uint32_t expected_nodes, uint32_t expected_edges, bool has_locations);

/* Starts over with empty nodes and blocks, and keeps the rest. */
void dag_restart(struct dag *dag, uint32_t expected_nodes);

/* Gives back its nodes, lists, blocks and edges. Only their counts may be read afterwards. */
void dag_end(struct dag *dag);

/* Any node but a list: folds it, expands it if the target lacks it, and shares it if it is pure. */
node_id dag_make(struct dag *dag, struct node node);

/* The same, without folding or sharing: for a pure node that is unlikely to gain from either. */
node_id dag_make_unfolded(struct dag *dag, struct node node);

/* The same, without folding or expanding. */
node_id dag_make_exactly(struct dag *dag, struct node node);

/* The same, faster, for a node with OP_LEAF. */
node_id dag_make_leaf(struct dag *dag, struct node node);

/* A node with OP_LIST. The inputs are copied, and may point into the graph. */
node_id dag_make_list(struct dag *dag, unsigned op, dag_type type, const node_id *inputs, uint32_t count,
                      uint32_t immediate);

static inline node_id dag_op(struct dag *dag, unsigned op, dag_type type, uint32_t a, uint32_t b, uint32_t c) {
  return dag_make(dag, (struct node){(uint8_t)op, 0, type, {a, b, c}});
}

static inline node_id dag_cast(struct dag *dag, unsigned op, dag_type to, node_id a) {
  return dag_op(dag, op, to, a, 0, 0);
}

static inline node_id dag_unary(struct dag *dag, unsigned op, node_id a) {
  return dag_op(dag, op, node_type(dag, a), a, 0, 0);
}

static inline node_id dag_binary(struct dag *dag, unsigned op, node_id a, node_id b) {
  return dag_op(dag, op, node_type(dag, a), a, b, 0);
}

static inline node_id dag_select(struct dag *dag, node_id condition, node_id a, node_id b) {
  return dag_op(dag, OP_SELECT, node_type(dag, a), condition, a, b);
}

/* OP_ICMP or OP_FCMP, by the operands' type. */
node_id dag_compare(struct dag *dag, unsigned predicate, node_id a, node_id b);

/* These bits in each lane of any type: truncated to a narrower one, zero-extended to a wider. */
node_id dag_const(struct dag *dag, dag_type type, uint64_t bits);

/* The same, sign-extended. */
node_id dag_signed_const(struct dag *dag, dag_type type, int64_t value);

/* The same from `count` words, lowest first, zero-extended. */
node_id dag_wide_const(struct dag *dag, dag_type type, const uint32_t *words, uint32_t count);

node_id dag_undef(struct dag *dag, dag_type type);
node_id dag_poison(struct dag *dag, dag_type type);
node_id dag_symbol(struct dag *dag, dag_type type, symbol_ref symbol);

/* `a op value`, with the constant sign-extended to a's type. */
node_id dag_with_const(struct dag *dag, unsigned op, node_id a, int64_t value);
node_id dag_compare_const(struct dag *dag, unsigned predicate, node_id a, int64_t value);

/* Truncates or extends an integer, or leaves it. */
node_id dag_resize(struct dag *dag, node_id a, dag_type to, enum extension extension);

static inline node_id reinterpret(struct dag *dag, node_id a, dag_type type) {
  return node_type(dag, a) == type ? a : dag_cast(dag, OP_BITCAST, type, a);
}

static inline node_id offset_by(struct dag *dag, node_id address, int64_t offset) {
  return offset ? dag_with_const(dag, OP_ADD, address, offset) : address;
}

node_id dag_extract(struct dag *dag, node_id vector, uint32_t lane);
node_id dag_load(struct dag *dag, dag_type type, node_id address, struct access access);
node_id dag_store(struct dag *dag, node_id address, node_id value, struct access access);

/* Adds a slot to the frame and returns its address. */
node_id dag_slot(struct dag *dag, struct slot slot);

/* Making blocks */

static inline struct block *block_at(const struct dag *dag, block_id id) { return &dag->blocks.items[id]; }
static inline struct edge *edge_at(const struct dag *dag, uint32_t edge) { return &dag->edges.items[edge]; }
static inline node_id block_terminator(const struct dag *dag, block_id id) { return block_at(dag, id)->end - 1; }

static inline node_id block_param(const struct dag *dag, block_id id, uint32_t index) {
  return dag->words.items[block_at(dag, id)->params.first + index];
}

static inline node_id edge_argument(const struct dag *dag, uint32_t edge, uint32_t index) {
  return dag->words.items[edge_at(dag, edge)->arguments + index];
}

#define for_each_incoming(edge, dag, block) \
  for (uint32_t edge = block_at(dag, block)->first_incoming; edge; (edge) = edge_at(dag, edge)->next_incoming)

block_id dag_new_block(struct dag *dag);

/* Makes it the current block, which the one before must have ended, and makes its parameters. Some edge must lead
 * to it already. */
void dag_start_block(struct dag *dag, block_id id, const dag_type *param_types, uint32_t param_count);

/* Adds the current block's next edge, and returns it. Make all arguments first, then the edges, then the terminator,
 * which ends the block. */
uint32_t dag_add_edge(struct dag *dag, block_id to, const node_id *arguments, uint32_t count);

/* End the current block. */
void dag_jump(struct dag *dag, block_id to, const node_id *arguments, uint32_t count);
void dag_branch(struct dag *dag, node_id condition, block_id if_true, block_id if_false);

/* Numbers the blocks in the order they were started, and drops the others, whose labels get the function's address. */
void dag_finish(struct dag *dag);

/* Analyses */

/* Until dag_finish, an irreducible graph knows only that the entry dominates. */
bool dag_dominates(const struct dag *dag, block_id above, block_id below);
block_id dag_common_dominator(const struct dag *dag, block_id a, block_id b);

/* Lets dag_dominates answer in constant time, in a finished graph. */
void dag_number_subtrees(struct dag *dag);

/* Finds loops, edge probabilities and block frequencies, unless they are known. */
void dag_analyze_flow(struct dag *dag);

/* Whether the natural loop of `header` holds the block. It may deny it for a block nested very deep inside. */
bool dag_loop_contains(const struct dag *dag, block_id header, block_id id);

/* Counts each node's uses by live nodes and by the edges of live parameters. An effect counts itself. */
void dag_count_uses(struct dag *dag);

/* Counts one more use of a node, and if it was dead or is new, those that it makes in turn. */
void dag_add_use(struct dag *dag, node_id id);

/* Extends `uses` to the nodes that were made since, as unused. */
void dag_extend_uses(struct dag *dag);

/* Makes `uses` no lower than the truth, by counting only if the last edits did not keep it so. */
void dag_bound_uses(struct dag *dag);

static inline uint32_t use_count(const struct dag *dag, node_id id) { return id < dag->counted ? dag->uses[id] : 1; }

/* Fails with an internal error unless the graph is well formed. */
void dag_verify(struct dag *dag, const char *phase);

void dag_print(const struct dag *dag, struct buffer *out);
void dag_draw(const struct dag *dag, struct buffer *out); /* for Graphviz */
void dag_print_node(const struct dag *dag, node_id id, struct buffer *out);
void dag_print_type(const struct dag *dag, dag_type type, struct buffer *out);

/* A node whose low bits are this one's value, so that a debugger can read it once this one is dead; or 0. */
static inline node_id debug_stand_in(const struct dag *dag, node_id id) {
  const struct node *node = node_at(dag, id);
  bool passes_on = node->op == OP_TRUNC || node->op == OP_ASSUME_ZEXT || node->op == OP_ASSUME_SEXT;
  return passes_on && !is_vector(dag, node->type) && node->type != TYPE_I1 ? node->in[0] : 0;
}

/* For a value that gets no register: one step to its stand-in or to the node that it adds a constant to, or else 0. */
static inline void salvage_debug_value(const struct dag *dag, struct debug_value *debug) {
  const struct node *node = node_at(dag, debug->value);
  debug->value = debug_stand_in(dag, debug->value);
  if (node->op != OP_ADD || node->type > TYPE_I64 || node_op(dag, node->in[1]) != OP_CONST || debug->bit_offset) return;
  int64_t step = sign_extend(constant_bits(node_at(dag, node->in[1])), node->type);
  if (!fits_signed(step, 32) || !fits_signed(step + debug->addend, 32)) return;
  debug->value = node->in[0];
  debug->addend += (int32_t)step;
}
