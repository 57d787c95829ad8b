/* What the files of this folder share. */
#pragma once

#include "ir/module.h"
#include "legalize/legalize.h"

/* Limits that keep the work for one node bounded. */
enum { MAX_INTEGER_BITS = 1 << 16, MAX_PRODUCT_LIMBS = 512, MAX_LANES = 1 << 12 };

/* Which of a node's types finds its action. */
enum op_key { KEY_NONE, KEY_RESULT, KEY_OPERAND, KEY_BOTH, KEY_LANES, KEY_ATOMIC };
extern const uint8_t op_keys[OP_LIMIT];

/* Each expands its family of operations, or returns 0 if there is nothing to do. */
node_id expand_integer(struct dag *dag, const struct node *node);
node_id expand_bits(struct dag *dag, const struct node *node);
node_id expand_division(struct dag *dag, const struct node *node);
node_id expand_float(struct dag *dag, const struct node *node);
node_id expand_conversion(struct dag *dag, const struct node *node);
node_id expand_lanes(struct dag *dag, const struct node *node);
node_id expand_atomic(struct dag *dag, const struct node *node);

/* Steps 2 and 3. */
void legalize_vectors(struct dag *dag);
void legalize_scalars(struct dag *dag, index_array to_split);

_Noreturn void refuse_named(struct dag *dag, const char *operation, dag_type type);
static inline _Noreturn void refuse_operation(struct dag *dag, unsigned op, dag_type type) {
  refuse_named(dag, dag->ops[op].name, type);
}

static inline const struct legality *legality_of(const struct dag *dag) { return dag->target->legality; }
static inline uint32_t word_bits(const struct dag *dag) { return legality_of(dag)->word_type; }
static inline uint32_t value_bits(const struct dag *dag, node_id a) { return lane_bits(dag, node_type(dag, a)); }

/* The narrowest legal integer of at least `bits` bits, other than i1, or 0. */
static inline dag_type legal_int_for(const struct dag *dag, uint32_t bits) {
  for (unsigned type = TYPE_I16; type <= TYPE_I64; type *= 2)
    if (type >= bits && legality_of(dag)->is_legal[type]) return type;
  return 0;
}

/* Whether an access may move a whole `type`, or a narrow one as many bytes as that has. */
static inline bool is_aligned_for(const struct dag *dag, dag_type type, struct access access) {
  const struct legality *table = legality_of(dag);
  if (access.align_log2 < table->least_align_log2[type]) return false;
  return likely(!(table->aligned_spaces >> access.space & 1)) ||
         1U << access.align_log2 >= min_u32(type_bytes(dag, type), 4);
}

static inline bool is_illegal_vector(const struct dag *dag, dag_type type) {
  return is_vector(dag, type) && !is_legal_type(dag, type);
}

/* The legal vector that holds a vector or its pieces, or 0 if scalars do: two lanes do not repay the moves. */
static inline dag_type piece_type(const struct dag *dag, dag_type vector) {
  if (is_legal_type(dag, vector)) return vector;
  dag_type element = element_type(dag, vector);
  return element < TYPE_SPECIAL && type_lanes(dag, vector) > 2 ? legality_of(dag)->piece_types[element] : 0;
}

/* Integers of `bits` bits, in as many lanes as `shape` has. */
static inline dag_type int_lanes(struct dag *dag, dag_type shape, uint32_t bits) {
  return with_element(dag, shape, int_type(dag, bits));
}

static inline node_id resize_to(struct dag *dag, node_id a, uint32_t bits, enum extension extension) {
  return dag_resize(dag, a, int_lanes(dag, node_type(dag, a), bits), extension);
}

static inline node_id as_integer(struct dag *dag, node_id a) {
  return reinterpret(dag, a, int_lanes(dag, node_type(dag, a), value_bits(dag, a)));
}

/* Whether rounding modes and exception flags can be seen. Nothing reads a lane's flags. */
static inline bool is_strict(const struct dag *dag) {
  return ir_has(dag->function->global->attributes->function, IR_ATTRIBUTE_STRICTFP) && !dag->target->has_lanes;
}

static inline node_id invert(struct dag *dag, node_id a) { return dag_with_const(dag, OP_XOR, a, -1); }

/* `value - a`. */
static inline node_id subtract_from(struct dag *dag, int64_t value, node_id a) {
  return dag_binary(dag, OP_SUB, dag_signed_const(dag, node_type(dag, a), value), a);
}

static inline node_id shift_by(struct dag *dag, unsigned op, node_id a, uint32_t amount) {
  if (!amount) return a;
  dag_type type = node_type(dag, a);
  bool is_wide = lane_bits(dag, type) > 64 && !is_vector(dag, type);
  return dag_binary(dag, op, a, dag_const(dag, is_wide ? TYPE_I32 : type, amount));
}

/* `value` where the condition holds, and `otherwise` elsewhere. */
static inline node_id select_const(struct dag *dag, node_id condition, int64_t value, node_id otherwise) {
  return dag_select(dag, condition, dag_signed_const(dag, node_type(dag, otherwise), value), otherwise);
}

/* The constant whose bits from `low` up to but not including `high` are set. */
node_id ones_between(struct dag *dag, dag_type type, uint32_t low, uint32_t high);

static inline node_id with_ones(struct dag *dag, unsigned op, node_id a, uint32_t low, uint32_t high) {
  return dag_binary(dag, op, a, ones_between(dag, node_type(dag, a), low, high));
}

/* `a` where `sign` is 0, and its negation where it is -1. */
static inline node_id apply_sign(struct dag *dag, node_id a, node_id sign) {
  return dag_binary(dag, OP_SUB, dag_binary(dag, OP_XOR, a, sign), sign);
}

static inline node_id sign_mask(struct dag *dag, node_id a) {
  return shift_by(dag, OP_ASHR, a, value_bits(dag, a) - 1);
}

/* Calls the function whose name the format gives. */
node_id call_named(struct dag *dag, dag_type result, const node_id *arguments, uint32_t count, const char *format, ...)
    PRINTF_LIKE(5, 6);

/* libgcc's name for a type: "si", "df". */
const char *runtime_mode(dag_type type);

/* A loop of one block. `begin_loop` replaces the values by its parameters; `end_loop` goes round again with `next`
 * while the condition holds, and leaves a new block current. */
block_id begin_loop(struct dag *dag, node_id *values, uint32_t count);
void end_loop(struct dag *dag, block_id loop, node_id repeats, const node_id *next, uint32_t count);

/* How to reach a word or more of some kind of memory. */
struct atomic_primitives {
  node_id (*load)(struct dag *dag, dag_type type, node_id address, struct access access);
  node_id (*compare_swap)(struct dag *dag, node_id address, node_id expected, node_id value, struct access access);
};

/* A compare-and-swap loop on the value, or on the word around a narrower one. */
node_id update_by_primitives(struct dag *dag, const struct atomic_update *update,
                             const struct atomic_primitives *primitives);
