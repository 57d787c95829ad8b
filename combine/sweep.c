/* The backward sweep. A node is visited after all its users, so it knows which of its bits they read. Use counts are
 * kept up through the edits, and never fall below the truth: rules rewrite a load on the strength of them. */
#include "combine/sweep.h"

#include "base/bitset.h"
#include "combine/combine.h"
#include "combine/divide.h"
#include "combine/vector.h"
#include "dag/known.h"
#include "legalize/legalize.h"
#include "rules/support.h"

#define ALL_BITS UINT64_MAX

/* Of a vector or a wide integer, all are. */
static uint64_t wanted(const struct node *node) {
  sweep_of(node)->has_asked = true;
  return sweep_of(node)->wanted;
}

static uint64_t all_bits_of(dag_type type) { return low_mask(type); }
static bool is_partly_wanted(const struct node *node) { return wanted(node) != all_bits_of(node->type); }
static uint64_t up_to_highest(uint64_t bits) { return low_mask(64 - leading_zeros(bits)); }

/* Logic takes a 16-bit immediate, or else has a `not`. */
static bool is_shorter_if_masked(uint64_t c, uint64_t mask, unsigned bits) {
  return !fits_unsigned(c, 16) && fits_unsigned(c & mask, 16) && c != low_mask(bits);
}

/* Whether the visited sum is an address, and `other` is more than a constant. */
static bool is_address(const struct node *node, node_id other) {
  return is_address_base(node) && node_op(sweep_of(node)->dag, other) != OP_CONST;
}

static bool is_small_offset(int64_t index, uint64_t scale) {
  return scale < 12 && fits_signed(index, 15 - (unsigned)scale);
}

#include "combine/sweep.rules.inc"

static void pass_demand_on(struct sweep *sweep, node_id id, uint64_t bits);

/* A node beyond the cursor is one that a rule has made or shared, and so is only a few steps from those before it. */
static inline void demand(struct sweep *sweep, node_id id, uint64_t bits) {
  if (likely(id < sweep->cursor))
    sweep->demanded[id] |= bits;
  else
    pass_demand_on(sweep, id, bits & all_bits_of(node_type(sweep->dag, id)));
}

static inline void demand_inputs(struct sweep *sweep, const struct node *node, uint64_t bits) {
  const node_id *inputs = node_inputs(sweep->dag, node);
  for (uint32_t i = 0, count = input_count(sweep->dag, node); i < count; i++) demand(sweep, inputs[i], bits);
}

static uint64_t before_sign_extension(uint64_t bits, unsigned from) {
  return fits_unsigned(bits, from) ? bits : (bits & low_mask(from)) | 1ULL << (from - 1);
}

static uint64_t before_shift(const struct dag *dag, const struct node *node, uint64_t bits) {
  uint64_t amount;
  if (!match_const(dag, node->in[1], &amount) || amount >= node->type)
    return node->op == OP_SHL ? up_to_highest(bits) : ALL_BITS;
  if (node->op == OP_SHL) return bits >> amount;
  return (node->op == OP_ASHR ? before_sign_extension(bits, node->type - (unsigned)amount) : bits) << amount;
}

/* `bits` of a scalar integer are read. */
static inline void pass_bits_on(struct sweep *sweep, const struct node *node, uint64_t bits) {
  const struct dag *dag = sweep->dag;
  uint64_t mask;
  switch (node->op) {
  case OP_AND:
  case OP_OR:
    if (match_const(dag, node->in[1], &mask)) bits &= node->op == OP_AND ? mask : ~mask;
    demand_inputs(sweep, node, bits);
    break;
  case OP_XOR:
  case OP_ALIAS:
  case OP_TRUNC:
  case OP_ZEXT:
  case OP_ANYEXT: demand_inputs(sweep, node, bits); break;
  case OP_ADD:
  case OP_SUB:
  case OP_MUL:
    demand(sweep, node->in[0], up_to_highest(bits));
    demand(sweep, node->in[1], up_to_highest(bits));
    break;
  case OP_SELECT:
    demand(sweep, node->in[0], ALL_BITS);
    demand(sweep, node->in[1], bits);
    demand(sweep, node->in[2], bits);
    break;
  case OP_SEXT: demand(sweep, node->in[0], before_sign_extension(bits, node_type(dag, node->in[0]))); break;
  case OP_SEXT_IN: demand(sweep, node->in[0], before_sign_extension(bits, node->in[1])); break;
  case OP_SHL:
  case OP_LSHR:
  case OP_ASHR:
    demand(sweep, node->in[0], before_shift(dag, node, bits));
    demand(sweep, node->in[1], ALL_BITS);
    break;
  default: demand_inputs(sweep, node, ALL_BITS);
  }
}

/* A flag is a promise about all the bits of the inputs: it is either kept with them, or given up. */
static inline __attribute__((always_inline)) void pass_demand(struct sweep *sweep, node_id id, uint64_t bits) {
  struct node *node = &sweep->dag->nodes[id];
  if (node->type > TYPE_I64 || (node->flags && bits == all_bits_of(node->type))) {
    demand_inputs(sweep, node, ALL_BITS);
    return;
  }
  node->flags = 0;
  pass_bits_on(sweep, node, bits);
}

static void pass_demand_on(struct sweep *sweep, node_id id, uint64_t bits) {
  if (!op_is(sweep->dag, node_op(sweep->dag, id), OP_PINNED)) pass_demand(sweep, id, bits);
}

static void drop_use(struct sweep *sweep, node_id id) {
  struct dag *dag = sweep->dag;
  array_push(dag->arena, &sweep->dying, id);
  while (sweep->dying.count) {
    id = array_pop(&sweep->dying);
    const struct node *node = node_at(dag, id);
    if (id >= sweep->cursor || --dag->uses[id]) continue;
    for (uint32_t i = 0; i < input_count(dag, node); i++)
      array_push(dag->arena, &sweep->dying, node_inputs(dag, node)[i]);
  }
}

node_id reshape_load(struct sweep *sweep, node_id load, dag_type type, node_id offset, struct access access) {
  struct dag *dag = sweep->dag;
  node_id before = node_in(dag, load, 0);
  dag_edit_at(dag, load);
  node_id address = offset ? dag_binary(dag, OP_ADD, before, offset) : before;
  dag_edit_at(dag, sweep->cursor);
  dag_add_use(dag, address);
  demand(sweep, address, ALL_BITS);
  drop_use(sweep, before);
  dag->nodes[load] = (struct node){OP_LOAD, 0, type, {address, pack_access(access)}};
  known_forget(dag, load);
  bitset_add(sweep->altered, load);
  return load;
}

static __attribute__((noinline)) void replace(struct sweep *sweep, node_id with) {
  struct dag *dag = sweep->dag;
  node_id id = sweep->cursor;
  dag_replace(dag, id, with);
  dag_add_use(dag, with);
  for (uint32_t i = 0; i < input_count(dag, &sweep->node); i++) drop_use(sweep, node_inputs(dag, &sweep->node)[i]);
  if (sweep->has_asked && is_partly_wanted(&sweep->node)) bitset_add(sweep->altered, id);
  sweep->has_edited = true;
}

static inline void visit_pure(struct sweep *sweep, node_id id) {
  struct dag *dag = sweep->dag;
  sweep->node = dag->nodes[id];
  uint64_t all = all_bits_of(sweep->node.type), bits = sweep->demanded[id] & all;
  sweep->wanted = bits = bits && sweep->node.type <= TYPE_I64 ? bits : all;
  sweep->has_asked = false;
  dag_stand_at(dag, id);
  dag->nodes[id].op = OP_NOTHING; /* so that what replaces it cannot share it */
  node_id result = improve(dag, &sweep->node);
  if (!result && dag->target->combine) result = dag->target->combine(dag, &sweep->node);
  if (unlikely(result))
    replace(sweep, result);
  else
    dag->nodes[id].op = sweep->node.op;
  pass_demand(sweep, id, bits);
}

/* The edges that close a cycle are done beforehand. */
static void visit_param(struct sweep *sweep, node_id id) {
  const struct dag *dag = sweep->dag;
  uint32_t index = node_in(dag, id, 0);
  for_each_incoming (edge, dag, dag->homes[id]) sweep->demanded[edge_argument(dag, edge, index)] |= sweep->demanded[id];
}

/* An edge that closes a cycle leads to parameters whose users are not all known yet. */
static void demand_cyclic_arguments(struct sweep *sweep) {
  const struct dag *dag = sweep->dag;
  for (uint32_t edge = 1; edge < dag->edges.count; edge++) {
    block_id to = edge_at(dag, edge)->to;
    if (likely(to > edge_at(dag, edge)->from)) continue;
    for (uint32_t i = 0; i < block_at(dag, to)->params.count; i++)
      if (dag->uses[block_param(dag, to, i)]) demand(sweep, edge_argument(dag, edge, i), ALL_BITS);
  }
}

static inline void demand_for_access(struct sweep *sweep, const struct node *node) {
  const struct dag *dag = sweep->dag;
  const struct node *address = node_at(dag, node->in[0]);
  bool has_offset = node_op(dag, address->in[1] & mask_if(address->op == OP_ADD)) == OP_CONST;
  node_id base = node->in[0] ^ ((node->in[0] ^ address->in[0]) & mask_if(has_offset));
  bitset_add(sweep->addresses, base & mask_if(base < sweep->cursor));
  demand(sweep, node->in[0], ALL_BITS);
  demand(sweep, node->in[1] & mask_if(node->op == OP_STORE),
         ALL_BITS >> (-8U * unpack_access(node->in[2]).narrow & 63));
}

enum { SKIPPED, VISITED, ACCESS, OTHER, KINDS };

#define KIND_OF(op, inputs, properties)             \
  ((op) == OP_PARAM                       ? VISITED \
   : !(inputs) && !((properties)&OP_LIST) ? SKIPPED \
   : !((properties)&OP_PINNED)            ? VISITED \
   : (op) == OP_LOAD || (op) == OP_STORE  ? ACCESS  \
                                          : OTHER)

/* What a pinned node reads does not depend on its users. So those are done first, each kind in a loop of its own,
 * where branches can be predicted. Returns the others but leaves, in order. */
static index_array demand_for_pinned(struct sweep *sweep) {
  static const uint8_t kinds[] = {
#define OP(NAME, name, inputs, properties) KIND_OF(OP_##NAME, inputs, properties),
#include "dag/ops.def"
#undef OP
  };
  const struct dag *dag = sweep->dag;
  size_t end = sweep->cursor;
  node_id *lists[KINDS], *next[KINDS];
  for (int kind = 0; kind < KINDS; kind++) lists[kind] = next[kind] = arena_raw(dag->arena->scratch, node_id, end);
  const struct node *nodes = dag->nodes;
  const struct op_info *ops = dag->ops;
  for (size_t id = 1; id < end; id++) {
    unsigned op = nodes[id].op;
    *next[op < OP_FIRST_TARGET ? kinds[op] : KIND_OF(op, ops[op].inputs, ops[op].properties)]++ = (node_id)id;
  }
  for (const node_id *id = lists[ACCESS]; id != next[ACCESS]; id++)
    if (dag->uses[*id]) demand_for_access(sweep, node_at(dag, *id));
  for (const node_id *id = lists[OTHER]; id != next[OTHER]; id++) demand_inputs(sweep, node_at(dag, *id), ALL_BITS);
  if (dag->has_loops) demand_cyclic_arguments(sweep);
  return (index_array){.items = lists[VISITED], .count = (uint32_t)(next[VISITED] - lists[VISITED])};
}

/* Whether a node before `user` that is altered feeds this one, perhaps through a few of those that rules have made. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static bool has_altered_input(const struct sweep *sweep, node_id id, node_id user, unsigned depth) {
  enum { MAX_DEPTH = 4 };
  const struct dag *dag = sweep->dag;
  const struct node *node = node_at(dag, id);
  for (uint32_t i = 0; i < input_count(dag, node); i++) {
    node_id input = node_inputs(dag, node)[i];
    if (op_is(dag, node_op(dag, input), OP_LEAF)) continue;
    if (input < user ? bitset_has(sweep->altered, input)
                     : depth == MAX_DEPTH || op_is(dag, node_op(dag, input), OP_PINNED) ||
                           node_op(dag, input) == OP_ALIAS || has_altered_input(sweep, input, user, depth + 1))
      return true;
  }
  return false;
}

/* An edge that closes a cycle demands all bits. */
static bool has_altered_argument(const struct sweep *sweep, node_id param) {
  const struct dag *dag = sweep->dag;
  block_id block = dag->homes[param];
  for_each_incoming (edge, dag, block) {
    node_id argument = edge_argument(dag, edge, node_at(dag, param)->in[0]);
    if (edge_at(dag, edge)->from < block && (argument > param || bitset_has(sweep->altered, argument))) return true;
  }
  return false;
}

static bool is_unread(const struct sweep *sweep, node_id id) { return !sweep->demanded[id] || !sweep->dag->uses[id]; }

/* A variable must not show bits that have changed because the program does not read them. */
static void forget_altered_variables(struct sweep *sweep, node_id end) {
  struct dag *dag = sweep->dag;
  for (node_id id = 1; id < end; id++) {
    const struct node *node = node_at(dag, id);
    uint64_t bits = sweep->demanded[id];
    if (node->type > TYPE_I64 || !bits || is_within(all_bits_of(node->type), bits)) continue;
    if (node->op == OP_PARAM ? has_altered_argument(sweep, id) : has_altered_input(sweep, id, id, 0))
      bitset_add(sweep->altered, id);
  }
  array_for_each (variable, &dag->debug_values) {
    enum { MAX_STEPS = 8 };
    struct debug_value source = *variable;
    unsigned steps = 0;
    /* One that nothing reads will be salvaged from another. */
    for (; steps < MAX_STEPS && source.value && source.value < end && is_unread(sweep, source.value); steps++)
      salvage_debug_value(dag, &source);
    if (steps == MAX_STEPS || (source.value < end && bitset_has(sweep->altered, source.value))) variable->value = 0;
  }
}

bool combine(struct dag *dag) {
  if (!dag->function->level) return false;
  node_id end = dag->node_count;
  index_array used = {0};
  struct sweep sweep = {.dag = dag, .cursor = end, .has_edited = combine_stores(dag, &used)};
  dag_count_uses(dag);
  known_forget_all(dag);
  sweep.demanded = arena_new(dag->arena->scratch, uint64_t, end);
  sweep.addresses = bitset_new(dag->arena, end);
  sweep.altered = bitset_new(dag->arena, end);
  array_for_each (value, &used) demand(&sweep, *value, ALL_BITS);
  for (index_array visits = demand_for_pinned(&sweep); visits.count;) {
    node_id id = array_pop(&visits);
    if (!dag->uses[id]) continue;
    sweep.cursor = id;
    if (node_op(dag, id) == OP_PARAM)
      visit_param(&sweep, id);
    else
      visit_pure(&sweep, id);
  }
  dag_extend_uses(dag);
  dag->has_kept_uses = true;
  dag->is_edited |= sweep.has_edited || dag->node_count != end;
  if (!sweep.has_edited) return false;
  known_forget_all(dag);
  if (dag->debug_values.count) forget_altered_variables(&sweep, end);
  return true;
}
