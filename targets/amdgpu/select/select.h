/* What the files of AMDGPU selection share. A value's uniformity gives its bank; an i1 is a lane mask, whose bits for
 * inactive lanes mean nothing. */
#pragma once

#include "targets/amdgpu/flow/flow.h"

bool amdgpu_select(struct selection *s, const struct node *node);
unsigned amdgpu_class_of(struct selection *s, dag_type type, node_id id);

/* Makes constants in the bank that wants them, and shares copies to VGPRs within a block. */
void amdgpu_tidy_copies(struct machine_code *code);

/* Something for an instruction to read. Describing one emits nothing: emission finds the cheapest form that the
 * instruction allows. */
struct source {
  enum { FROM_NODE, FROM_CONSTANT, FROM_SCALAR, FROM_VECTOR } kind : 8;
  uint8_t part; /* one more than the only dword to read, or 0 for all */
  bool negates, takes_magnitude;
  node_id node;
  union {
    uint64_t bits;
    struct operand operand;
  };
};

static inline struct source whole(node_id node) { return (struct source){.node = node}; }
static inline struct source dword(node_id node, unsigned index) {
  return (struct source){.part = (uint8_t)(index + 1), .node = node};
}
static inline struct source number(uint64_t bits) { return (struct source){.kind = FROM_CONSTANT, .bits = bits}; }
static inline struct source in_scalar(struct operand operand) {
  return (struct source){.kind = FROM_SCALAR, .operand = operand};
}
static inline struct source in_vector(struct operand operand) {
  return (struct source){.kind = FROM_VECTOR, .operand = operand};
}
static inline struct source negated(struct source source) {
  source.negates = !source.negates;
  return source;
}

static inline const struct amdgpu_chip *chip_of(const struct selection *s) { return amdgpu_chip_of(s->dag->function); }
static inline bool is_scalar(const struct selection *s, node_id id) {
  return uniformity_of(s->dag, id) == UNIFORM_SCALAR;
}
static inline unsigned units_of(const struct selection *s, node_id id) {
  return amdgpu_units(s->dag, node_type(s->dag, id));
}
static inline unsigned mask_units(const struct selection *s) { return chip_of(s)->wave_size / 32U; }
static inline unsigned on_masks(const struct selection *s, unsigned opcode) {
  return amdgpu_for_mask(chip_of(s), opcode);
}

/* Whether a value is better computed by the root's vector instruction. */
static inline bool joins(const struct selection *s, node_id id) {
  const struct dag *dag = s->dag;
  return !is_scalar(s, id) && block_at(dag, dag->homes[id])->loop == block_at(dag, s->block)->loop;
}

static inline struct operand new_scalar(struct selection *s, unsigned units) {
  return select_temporary_in(s, amdgpu_class(AMDGPU_SCALAR, units));
}

static inline struct operand new_vector(struct selection *s, unsigned units) {
  return select_temporary_in(s, amdgpu_class(AMDGPU_VECTOR, units));
}

/* The rows of a float operation come in threes. */
static inline unsigned for_float(unsigned on_halves, dag_type type) {
  return on_halves + (type == TYPE_F32 ? 1 : type == TYPE_F64 ? 2 : 0);
}

/* operands.c */

/* Looks through what only renames or joins bits, and finds constants. */
struct source simplify(const struct selection *s, struct source source);

/* In a register of that bank; a vector goes to the scalar one by its first lane. */
struct operand vector_register(struct selection *s, struct source source, unsigned units);
struct operand scalar_register(struct selection *s, struct source source, unsigned units);

/* A constant if it is an inline one, or else an SGPR. */
struct operand scalar_operand(struct selection *s, struct source source);

/* Where a result goes: the root's register, or a new one. */
#define TO_ROOT ((struct operand){.kind = OPERAND_NONE, .value = 1})
#define TO_NEW ((struct operand){.kind = OPERAND_NONE})

struct alu {
  unsigned opcode, modifiers;
  struct operand result;
  struct source *carry; /* set, if the row carries and this is not NULL */
  struct operand kept;  /* for a tied row whose sources do not include the old value: that value, in VGPRs */
};

/* Emits an instruction of either unit, with the copies that its limits on constants and SGPRs call for. */
struct source emit_alu(struct selection *s, struct alu alu, const struct source *sources, unsigned count);

/* At most one argument may itself emit, as C does not say which comes first. */
#define SOURCE_LIST(...) (const struct source[]){__VA_ARGS__}, COUNT_OF(((const struct source[]){__VA_ARGS__}))
#define compute(s, code, ...) emit_alu(s, (struct alu){.opcode = (code), .result = TO_NEW}, SOURCE_LIST(__VA_ARGS__))
#define finish(s, code, ...) \
  (emit_alu(s, (struct alu){.opcode = (code), .result = TO_ROOT}, SOURCE_LIST(__VA_ARGS__)), true)

/* Define the root: as a source, or as several of `units` each, from the lowest. */
bool finish_as(struct selection *s, struct source source);
bool finish_tuple(struct selection *s, const struct source *parts, unsigned count);
struct operand collect(struct selection *s, struct operand tuple, enum amdgpu_bank bank, const struct source *parts,
                       unsigned count);

/* conditions.c */
bool amdgpu_select_compare(struct selection *s, const struct node *compare);
bool amdgpu_select_low_bit(struct selection *s, node_id value);
bool amdgpu_select_choice(struct selection *s, node_id condition, struct source if_true, struct source if_false);
bool amdgpu_select_truth_choice(struct selection *s, node_id condition, node_id if_true, node_id if_false);
bool amdgpu_select_branch(struct selection *s, node_id condition);
bool amdgpu_select_ballot(struct selection *s, node_id condition);

/* halves.c. Each but the last is false if it would gain nothing. */
bool amdgpu_select_mixed(struct selection *s); /* f32 arithmetic on extended halves */
bool amdgpu_select_mixed_half(struct selection *s, node_id single);
bool amdgpu_select_rounded_pair(struct selection *s, node_id low, node_id high);
bool amdgpu_select_bytes(struct selection *s, node_id a, node_id b); /* an `or` of two that only move bytes */
bool amdgpu_select_packed(struct selection *s, node_id low, node_id high);

/* wide.c */
bool amdgpu_select_wide_sum(struct selection *s, node_id a, node_id b, bool subtracts);
bool amdgpu_select_wide_product(struct selection *s, node_id a, node_id b, struct source addend);
bool amdgpu_select_bitwise(struct selection *s, unsigned op, struct source a, struct source b);
bool amdgpu_select_division(struct selection *s, node_id a, node_id b);
bool amdgpu_select_lane(struct selection *s, node_id tuple, node_id index);
bool amdgpu_select_new_lane(struct selection *s, node_id tuple, node_id value, node_id index);

/* intrinsics.c */
bool amdgpu_select_intrinsic(struct selection *s, const struct node *node);
void amdgpu_select_matrix(struct selection *s, unsigned opcode, const node_id *in);
void amdgpu_select_permutation(struct selection *s, unsigned opcode, const node_id *in, uint32_t count);

/* memory.c */
void amdgpu_select_transposing_load(struct selection *s, unsigned opcode, node_id pointer);
bool amdgpu_select_load(struct selection *s, const struct node *node);
bool amdgpu_select_load_pair(struct selection *s, const struct node *node);
bool amdgpu_select_load_half(struct selection *s, unsigned opcode, node_id pointer, node_id word, struct access access);
bool amdgpu_select_store_pair(struct selection *s, const struct node *node);
bool amdgpu_select_store(struct selection *s, const struct node *node);
bool amdgpu_select_atomic(struct selection *s, const struct node *node);
bool amdgpu_select_fence(struct selection *s, unsigned fence);
void amdgpu_select_ordered_add(struct selection *s, const node_id *in);
void amdgpu_select_lds_load(struct selection *s, unsigned opcode, const node_id *in);

/* resources.c */
void amdgpu_select_buffer_access(struct selection *s, unsigned opcode, const node_id *in, uint32_t count);
void amdgpu_select_constant_buffer_load(struct selection *s, unsigned opcode, const node_id *in);
void amdgpu_select_image_access(struct selection *s, unsigned opcode, const node_id *in, uint32_t count);

/* reductions.c */

/* A scalar row's operation over the low dword of a value in all active lanes. */
struct source amdgpu_reduce_lanes(struct selection *s, unsigned scalar_row, node_id value);

/* Where all lanes update one place, the first does it for all. */
struct wave_share {
  struct source rank, leader; /* how many active lanes are below each; and a mask of the first */
  struct source total;
};

bool amdgpu_updates_once(const struct selection *s, const struct node *node);
struct wave_share amdgpu_share_update(struct selection *s, const struct node *node);
void amdgpu_finish_update(struct selection *s, const struct node *node, const struct wave_share *share,
                          struct operand first);

/* effects.c */
void amdgpu_set_m0(struct selection *s, node_id value);
bool amdgpu_select_effect(struct selection *s, const struct node *node);

/* An operation whose operand `moved` comes from another lane, as one DPP instruction; false if it cannot be. */
bool amdgpu_select_across_lanes(struct selection *s, node_id moved, node_id other);
bool amdgpu_select_call(struct selection *s, const struct node *node);
bool amdgpu_select_set_stack(struct selection *s, node_id top);
