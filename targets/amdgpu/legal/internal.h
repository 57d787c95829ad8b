/* What the files of this folder share. */
#pragma once

#include "legalize/soft_float.h"
#include "targets/amdgpu/legal/legal.h"
#include "targets/amdgpu/machine/instructions.h"

/* The table's custom actions. */
node_id amdgpu_divide_integers(struct dag *dag, const struct node *node);
node_id amdgpu_expand_float(struct dag *dag, const struct node *node);
node_id amdgpu_convert(struct dag *dag, const struct node *node);

/* The hooks of amdgpu_split_wide, for a pass that does its work on the way. */
struct rebuild;
node_id amdgpu_split_node(struct rebuild *rebuild, node_id id);
bool amdgpu_stays_whole(const struct dag *dag, const struct node *node);

/* A value of up to MAX_WORDS dwords, as i32 and back. The high half of an f16's is unspecified. */
enum { MAX_WORDS = 32 };
void amdgpu_to_words(struct dag *dag, node_id value, node_id *words);
node_id amdgpu_from_words(struct dag *dag, dag_type type, const node_id *words);

/* What a load gives that starts at the i32 `bit` of the first dword, and lies within it unless that is zero. */
node_id amdgpu_load_from_words(struct dag *dag, const struct node *load, const node_id *words, node_id bit);

static inline dag_type words_type(struct dag *dag, uint32_t count) {
  return vector_type(dag, TYPE_I32, count > 1 ? count : 0);
}

static inline node_id instruction1(struct dag *dag, unsigned opcode, dag_type type, node_id a) {
  return dag_make_list(dag, OP_INTRINSIC, type, &a, 1, opcode);
}

static inline node_id instruction3(struct dag *dag, unsigned opcode, node_id a, node_id b, node_id c) {
  return dag_make_list(dag, OP_INTRINSIC, node_type(dag, a), (node_id[]){a, b, c}, 3, opcode);
}

/* From the F16 row of a family, that for a float type. */
static inline unsigned opcode_for(unsigned f16_opcode, dag_type type) {
  return f16_opcode + (type == TYPE_F64 ? 2 : type == TYPE_F32);
}

static inline node_id float_instruction(struct dag *dag, unsigned f16_opcode, node_id a) {
  return instruction1(dag, opcode_for(f16_opcode, node_type(dag, a)), node_type(dag, a), a);
}

static inline node_id low_half(struct dag *dag, node_id a) { return dag_op(dag, OP_HALF, TYPE_I32, a, 0, 0); }
static inline node_id high_half(struct dag *dag, node_id a) { return dag_op(dag, OP_HALF, TYPE_I32, a, 1, 0); }

static inline node_id pair_of(struct dag *dag, node_id low, node_id high) {
  return dag_op(dag, OP_PAIR, TYPE_I64, low, high, 0);
}

/* An f32 or f64 constant. The number must be exact in that type. */
static inline node_id number(struct dag *dag, dag_type type, double value) {
  union {
    float single;
    uint32_t bits;
  } narrow = {(float)value};
  union {
    double real;
    uint64_t bits;
  } wide = {value};
  return dag_const(dag, type, type == TYPE_F32 ? narrow.bits : wide.bits);
}

static inline node_id with_number(struct dag *dag, unsigned op, node_id a, double value) {
  return dag_binary(dag, op, a, number(dag, node_type(dag, a), value));
}

static inline node_id compare_number(struct dag *dag, unsigned predicate, node_id a, double value) {
  return dag_compare(dag, predicate, a, number(dag, node_type(dag, a), value));
}

static inline node_id fused(struct dag *dag, node_id a, node_id b, node_id c) {
  return dag_op(dag, OP_FMA, node_type(dag, a), a, b, c);
}

/* `c - a * b`, rounded once. */
static inline node_id residual(struct dag *dag, node_id a, node_id b, node_id c) {
  return fused(dag, dag_unary(dag, OP_FNEG, a), b, c);
}

static inline node_id scale_by(struct dag *dag, node_id a, int32_t exponent) {
  return dag_binary(dag, OP_LDEXP, a, dag_signed_const(dag, TYPE_I32, exponent));
}

/* Within an ulp, for an f64 whose reciprocal is a normal number. */
node_id amdgpu_refined_reciprocal(struct dag *dag, node_id a);
