/* Atomic accesses that the target lacks: as integers, within the word around them, in a compare-and-swap loop, or by
 * libatomic. */
#include "legalize/expand.h"

enum { SMALLEST_BITS = 32 }; /* that a target updates atomically */

struct atomic {
  unsigned op, operation;
  dag_type type, integer; /* the latter has the same bits */
  node_id address, value, expected;
  struct access access;
};

static node_id compare_swap(struct dag *dag, node_id address, node_id expected, node_id value, struct access access) {
  return dag_update_atomically(dag, &(struct atomic_update){ATOMIC_SWAP, address, expected, value, access});
}

static const struct atomic_primitives in_graph = {dag_load, compare_swap};

static node_id update(struct dag *dag, unsigned operation, node_id address, node_id value, struct access access) {
  return dag_update_atomically(dag, &(struct atomic_update){(uint8_t)operation, address, 0, value, access});
}

/* What an atomicrmw stores. */
static node_id updated_value(struct dag *dag, unsigned operation, node_id old, node_id value) {
  static const uint8_t ops[ATOMIC_OPERATION + 1] = {
      [ATOMIC_ADD] = OP_ADD,          [ATOMIC_SUB] = OP_SUB,
      [ATOMIC_AND] = OP_AND,          [ATOMIC_OR] = OP_OR,
      [ATOMIC_XOR] = OP_XOR,          [ATOMIC_SMAX] = OP_SMAX,
      [ATOMIC_SMIN] = OP_SMIN,        [ATOMIC_UMAX] = OP_UMAX,
      [ATOMIC_UMIN] = OP_UMIN,        [ATOMIC_FADD] = OP_FADD,
      [ATOMIC_FSUB] = OP_FSUB,        [ATOMIC_FMAX] = OP_MAXNUM,
      [ATOMIC_FMIN] = OP_MINNUM,      [ATOMIC_USUB_SAT] = OP_USUB_SAT,
      [ATOMIC_FMAXIMUM] = OP_MAXIMUM, [ATOMIC_FMINIMUM] = OP_MINIMUM,
  };
  switch (operation) {
  case ATOMIC_SWAP: return value;
  case ATOMIC_NAND: return invert(dag, dag_binary(dag, OP_AND, old, value));
  case ATOMIC_UINC_WRAP: {
    node_id wraps = dag_compare(dag, UGE, old, value);
    return select_const(dag, wraps, 0, dag_with_const(dag, OP_ADD, old, 1));
  }
  case ATOMIC_UDEC_WRAP: return dag_binary(dag, OP_UMIN, dag_with_const(dag, OP_ADD, old, -1), value);
  case ATOMIC_USUB_COND: {
    node_id is_enough = dag_compare(dag, UGE, old, value);
    return dag_select(dag, is_enough, dag_binary(dag, OP_SUB, old, value), old);
  }
  default: return dag_binary(dag, ops[operation], old, value);
  }
}

/* What a compare-and-swap works on: the value itself, or the word that holds it. */
struct cell {
  dag_type type;
  node_id address;
  node_id shift; /* of the value within it, or 0 if they are the same */
  struct access access;
};

static struct cell find_cell(struct dag *dag, const struct atomic *atomic) {
  uint32_t bits = lane_bits(dag, atomic->integer);
  struct cell cell = {atomic->integer, atomic->address, 0, atomic->access};
  if (bits >= SMALLEST_BITS) return cell;
  node_id byte = dag_with_const(dag, OP_AND, resize_to(dag, atomic->address, 32, EXTEND_ANY), 3);
  if (dag->target->is_big_endian) byte = dag_with_const(dag, OP_XOR, byte, (SMALLEST_BITS - bits) / 8);
  cell.type = SMALLEST_BITS;
  cell.shift = shift_by(dag, OP_SHL, byte, 3);
  cell.address = dag_with_const(dag, OP_AND, atomic->address, -4);
  cell.access.align_log2 = 2;
  return cell;
}

static node_id read_field(struct dag *dag, const struct cell *cell, node_id whole, dag_type type) {
  if (cell->shift)
    whole = resize_to(dag, dag_binary(dag, OP_LSHR, whole, cell->shift), type_bits(dag, type), EXTEND_ANY);
  return reinterpret(dag, whole, type);
}

static node_id place_field(struct dag *dag, const struct cell *cell, node_id field) {
  return dag_binary(dag, OP_SHL, dag_resize(dag, field, cell->type, EXTEND_ZERO), cell->shift);
}

static node_id write_field(struct dag *dag, const struct cell *cell, node_id whole, node_id value, dag_type integer) {
  value = reinterpret(dag, value, integer);
  if (!cell->shift) return value;
  node_id others = invert(dag, place_field(dag, cell, dag_signed_const(dag, integer, -1)));
  others = dag_binary(dag, OP_AND, whole, others);
  return dag_binary(dag, OP_OR, others, place_field(dag, cell, value));
}

/* Guesses what the cell holds, and tries again with what it did hold until the guess is right. */
static node_id update_in_loop(struct dag *dag, const struct atomic *atomic, const struct cell *cell,
                              const struct atomic_primitives *primitives) {
  struct access peek = cell->access;
  peek.ordering = ORDER_RELAXED;
  node_id guess = primitives->load(dag, cell->type, cell->address, peek);
  block_id loop = begin_loop(dag, &guess, 1);
  node_id expected = guess, value = atomic->value;
  if (atomic->op == OP_COMPARE_SWAP)
    expected = write_field(dag, cell, guess, atomic->expected, atomic->integer);
  else
    value = updated_value(dag, atomic->operation, read_field(dag, cell, guess, atomic->type), value);
  value = write_field(dag, cell, guess, value, atomic->integer);

  node_id seen = primitives->compare_swap(dag, cell->address, expected, value, cell->access);
  node_id old = read_field(dag, cell, seen, atomic->type), repeats = dag_compare(dag, NE, seen, expected);
  if (atomic->op == OP_COMPARE_SWAP)
    repeats = dag_binary(dag, OP_AND, repeats, dag_compare(dag, EQ, old, atomic->expected));
  end_loop(dag, loop, repeats, &seen, 1);
  return old;
}

node_id update_by_primitives(struct dag *dag, const struct atomic_update *update,
                             const struct atomic_primitives *primitives) {
  dag_type type = node_type(dag, update->value);
  struct atomic atomic = {.op = update->expected ? OP_COMPARE_SWAP : OP_ATOMIC,
                          .operation = update->operation,
                          .type = type,
                          .integer = int_type(dag, type_bits(dag, type)),
                          .address = update->address,
                          .value = update->value,
                          .expected = update->expected,
                          .access = update->access};
  struct cell cell = find_cell(dag, &atomic);
  return update_in_loop(dag, &atomic, &cell, primitives);
}

/* Logic can leave the rest of the word as it is. */
static node_id update_bits(struct dag *dag, const struct atomic *atomic, const struct cell *cell) {
  bool is_and = atomic->operation == ATOMIC_AND;
  node_id operand = place_field(dag, cell, is_and ? invert(dag, atomic->value) : atomic->value);
  if (is_and) operand = invert(dag, operand);
  return read_field(dag, cell, update(dag, atomic->operation, cell->address, operand, cell->access), atomic->type);
}

struct temporary {
  node_id address;
  struct access access;
};

static struct temporary make_temporary(struct dag *dag, dag_type type, node_id value) {
  uint32_t bytes = type_bytes(dag, type);
  struct temporary temporary = {.access = {.align_log2 = min_u32(log2_floor(bytes), 3)}};
  temporary.address = dag_slot(dag, (struct slot){.size = bytes, .align_log2 = temporary.access.align_log2});
  if (value) dag_store(dag, temporary.address, value, temporary.access);
  return temporary;
}

static node_id c_order(struct dag *dag, enum ordering ordering) {
  static const uint8_t orders[] = {
      [ORDER_ACQUIRE] = __ATOMIC_ACQUIRE,
      [ORDER_RELEASE] = __ATOMIC_RELEASE,
      [ORDER_ACQUIRE_RELEASE] = __ATOMIC_ACQ_REL,
      [ORDER_SEQUENTIAL] = __ATOMIC_SEQ_CST,
  };
  return dag_const(dag, TYPE_I32, orders[ordering]);
}

/* The functions for any size and alignment, which take values by address. */
static node_id call_for_any_size(struct dag *dag, const struct atomic *atomic) {
  node_id size = dag_const(dag, dag->target->pointer_type, type_bytes(dag, atomic->type));
  enum ordering ordering = atomic->access.ordering;
  node_id order = c_order(dag, ordering);
  struct temporary first =
      make_temporary(dag, atomic->type, atomic->op == OP_COMPARE_SWAP ? atomic->expected : atomic->value);
  if (atomic->op == OP_COMPARE_SWAP) {
    struct temporary second = make_temporary(dag, atomic->type, atomic->value);
    if (ordering == ORDER_RELEASE) ordering = ORDER_RELAXED;
    node_id on_failure = c_order(dag, ordering == ORDER_ACQUIRE_RELEASE ? ORDER_ACQUIRE : ordering);
    node_id arguments[] = {size, atomic->address, first.address, second.address, order, on_failure};
    call_named(dag, TYPE_VOID, arguments, COUNT_OF(arguments), "__atomic_compare_exchange");
  } else {
    node_id arguments[] = {size, atomic->address, first.address, order};
    call_named(dag, TYPE_VOID, arguments, COUNT_OF(arguments), "__atomic_%s", atomic->op == OP_LOAD ? "load" : "store");
  }
  return dag_load(dag, atomic->type, first.address, first.access);
}

/* The result of a store is only a sign that it is done. */
static node_id call_library(struct dag *dag, const struct atomic *atomic, bool is_aligned) {
  static const char *const names[] = {
      [ATOMIC_SWAP] = "exchange",   [ATOMIC_ADD] = "fetch_add", [ATOMIC_SUB] = "fetch_sub", [ATOMIC_AND] = "fetch_and",
      [ATOMIC_NAND] = "fetch_nand", [ATOMIC_OR] = "fetch_or",   [ATOMIC_XOR] = "fetch_xor"};
  uint32_t bytes = type_bytes(dag, atomic->type);
  if (!dag->target->has_runtime_library) refuse_operation(dag, OP_ATOMIC, atomic->type);
  bool is_sized = is_aligned && bytes <= 8;
  if (atomic->op == OP_ATOMIC && (!is_sized || atomic->operation >= COUNT_OF(names)))
    return update_in_loop(dag, atomic, &(struct cell){atomic->integer, atomic->address, 0, atomic->access}, &in_graph);
  if (!is_sized || atomic->op == OP_COMPARE_SWAP) return call_for_any_size(dag, atomic);

  node_id order = c_order(dag, atomic->access.ordering), arguments[] = {atomic->address, atomic->value, order};
  if (atomic->op == OP_LOAD)
    return call_named(dag, atomic->type, (node_id[]){atomic->address, order}, 2, "__atomic_load_%u", bytes);
  if (atomic->op == OP_ATOMIC)
    return call_named(dag, atomic->type, arguments, 3, "__atomic_%s_%u", names[atomic->operation], bytes);
  call_named(dag, TYPE_VOID, arguments, 3, "__atomic_store_%u", bytes);
  return atomic->value;
}

static node_id on_integer(struct dag *dag, const struct atomic *atomic) {
  if (atomic->op == OP_LOAD)
    return reinterpret(dag, dag_load(dag, atomic->integer, atomic->address, atomic->access), atomic->type);
  node_id value = reinterpret(dag, atomic->value, atomic->integer);
  if (atomic->op == OP_STORE) return dag_store(dag, atomic->address, value, atomic->access);
  return reinterpret(dag, update(dag, ATOMIC_SWAP, atomic->address, value, atomic->access), atomic->type);
}

/* No other lane can see a lane's stack. */
static node_id update_own_memory(struct dag *dag, const struct atomic *atomic) {
  struct access access = atomic->access;
  access.ordering = access.scope = access.is_one_space = 0;
  node_id old = dag_load(dag, atomic->type, atomic->address, access);
  node_id value = atomic->expected ? dag_select(dag, dag_compare(dag, EQ, old, atomic->expected), atomic->value, old)
                                   : updated_value(dag, atomic->operation, old, atomic->value);
  dag_store(dag, atomic->address, value, access);
  return old;
}

node_id expand_atomic(struct dag *dag, const struct node *node) {
  const node_id *inputs = node_inputs(dag, node);
  struct atomic atomic = {.op = node->op, .address = inputs[0], .access = node_access(node)};
  if (node->op != OP_LOAD) atomic.value = inputs[input_count(dag, node) - 1];
  if (node->op == OP_COMPARE_SWAP) atomic.expected = inputs[1];
  if (node->op == OP_ATOMIC) atomic.operation = node->flags & ATOMIC_OPERATION;
  atomic.type = node->op == OP_STORE ? node_type(dag, atomic.value) : node->type;
  uint32_t bits = type_bits(dag, atomic.type);
  atomic.integer = int_type(dag, bits);
  if (atomic.access.narrow) return 0;
  bool is_update = node->op == OP_ATOMIC || node->op == OP_COMPARE_SWAP;
  if (is_update && dag->target->has_lanes && atomic.access.space == dag->target->stack_space)
    return update_own_memory(dag, &atomic);
  if (atomic.type != atomic.integer && atomic.operation == ATOMIC_SWAP) return on_integer(dag, &atomic);

  bool is_aligned = is_pow2(bits) && 8U << atomic.access.align_log2 >= bits;
  if (!is_aligned || bits > word_bits(dag)) return call_library(dag, &atomic, is_aligned);
  if (!is_update) return 0;
  bool has_operation = legality_of(dag)->atomic_operations >> atomic.operation & 1;
  if (bits >= SMALLEST_BITS && (node->op == OP_COMPARE_SWAP || has_operation)) return 0;
  struct cell cell = find_cell(dag, &atomic);
  bool is_logic = atomic.operation == ATOMIC_AND || atomic.operation == ATOMIC_OR || atomic.operation == ATOMIC_XOR;
  return is_logic && has_operation ? update_bits(dag, &atomic, &cell) : update_in_loop(dag, &atomic, &cell, &in_graph);
}
