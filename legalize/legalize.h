/* Turns a graph into one that the target can select, in three steps, all driven by one table.
 *
 * 1. An operation that the target lacks is expanded as it is made, into simpler ones on any types, so that the
 *    combiner sees the result. Only this step calls the runtime library.
 * 2. Illegal vectors become pieces: legal vectors with the same lanes, or else scalars.
 * 3. Illegal scalars become limbs: one legal integer that is wider, or several words. So do floats without registers.
 *
 * i1 is legal on every target. Afterwards only constants, parameters, logic, selects, compares of other types,
 * truncations to it and extensions from it touch it. */
#pragma once

#include "dag/target.h"

enum action {
  ACTION_KEEP,      /* the target has it; for an illegal type, step 2 or 3 takes it apart */
  ACTION_EXPAND,    /* by simpler operations, a wider type or a runtime call */
  ACTION_SCALARIZE, /* lane by lane */
  ACTION_CUSTOM     /* ask `custom` */
};

/* As llvm.get.rounding numbers them. */
enum rounding_mode { ROUND_TOWARD_ZERO, ROUND_TO_NEAREST, ROUND_UPWARD, ROUND_DOWNWARD };

struct legality {
  /* By type and operation. A test goes by the type of its operand. A conversion from or to a float needs both of its
   * types. Loads and stores are looked up only if they are atomic. An expanded splat, shuffle, insert or extract
   * becomes build_vector and extracts at constant indices. */
  uint8_t actions[FIXED_TYPE_COUNT][OP_FIRST_TARGET];
  bool is_legal[FIXED_TYPE_COUNT];

  /* By scalar type: the legal vector that illegal vectors of it are cut into, or 0 to use scalars. All have one
   * size. Any vector for i1 says that there are masks, and pieces for every integer from i8 to i64. */
  dag_type piece_types[TYPE_SPECIAL];

  /* By legal type: the least alignment of a full access, as a logarithm. That of i8 and i16 is for narrow ones. */
  uint8_t least_align_log2[FIXED_TYPE_COUNT];
  uint16_t aligned_spaces;     /* a bit for each address space that also needs an access aligned to its size, or to 4 */
  bool splits_double_accesses; /* an f64 is loaded and stored as an integer */

  dag_type word_type;          /* the widest legal integer */
  uint32_t atomic_operations;  /* a bit for each enum atomic_operation that i32 and wider legal integers have */
  uint32_t runtime_int_bits;   /* the widest integer that the runtime library divides and converts, or 0 */
  uint32_t runtime_float_bits; /* the widest float that it and libm compute with, or 0 */

  /* Returns what stands for the node, or 0 to keep it. It may call legalize_generic. */
  node_id (*custom)(struct dag *dag, const struct node *node);

  /* Only in the table of strict functions, which keeps no operation that ignores the mode. It reads, as an i32, the
   * mode that results of this type are to be rounded in. */
  node_id (*rounding_mode)(struct dag *dag, dag_type type);
};

/* Building a table: start it, add the types, then set the actions. */
void legality_init(struct legality *table);

/* Makes a type legal, with natural alignment. It can be moved, stored and taken apart; an integer also has constants,
 * compares, selects, logic, shifts, addition, subtraction and multiplication. All else is expanded or, for a vector,
 * scalarized. */
void legality_add_type(struct legality *table, dag_type type);

void legality_set_list(struct legality *table, dag_type type, enum action action, const uint8_t *ops, size_t count);
#define legality_set(table, type, action, ...) \
  legality_set_list(table, type, action, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static inline bool is_legal_type(const struct dag *dag, dag_type type) {
  return type < FIXED_TYPE_COUNT && dag->target->legality->is_legal[type];
}

/* Whether the target has a generic operation on this very type. A rule that makes an operation out of simpler ones
 * must ask, or expansion would undo it. */
static inline bool is_legal_op(const struct dag *dag, unsigned op, dag_type type) {
  return is_legal_type(dag, type) && dag->target->legality->actions[type][op] == ACTION_KEEP;
}

/* Step 1, the `expand` of struct dag_rules. It makes pinned nodes or blocks only for atomics, for division wider
 * than a word, and for floats and their conversions. */
node_id legalize_expand(struct dag *dag, const struct node *node);

/* What ACTION_EXPAND and ACTION_SCALARIZE do. */
node_id legalize_generic(struct dag *dag, const struct node *node);
node_id legalize_by_lanes(struct dag *dag, const struct node *node);

/* Steps 2 and 3. The graph is rebuilt unless it is legal and unedited. `improve` may edit what step 2 has made. */
void legalize(struct dag *dag, bool (*improve)(struct dag *dag));
