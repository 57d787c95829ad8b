/* An access through a buffer resource is an effect intrinsic. */
#pragma once

#include "dag/alias/alias.h"
#include "targets/amdgpu/lower.h"

/* Its inputs. With an index, the offset is an i64 whose low half is that. */
enum {
  AMDGPU_BUFFER_RESOURCE,
  AMDGPU_BUFFER_OFFSET,
  AMDGPU_BUFFER_SCALAR_OFFSET,
  AMDGPU_BUFFER_MODIFIERS, /* a constant: the instruction's, and perhaps AMDGPU_BUFFER_IS_PLAIN */
  AMDGPU_BUFFER_DATA       /* unless it only loads; with AMDGPU_TFE, what its result starts as */
};

/* It moves whole dwords, and is not indexed, swizzled, volatile or atomic. */
enum { AMDGPU_BUFFER_IS_PLAIN = 1 << 16 };

static inline bool amdgpu_is_buffer_access(const struct node *node) {
  return node->op == OP_EFFECT_INTRINSIC && node->in[2] != AMDGPU_BALLOT && node->in[1] > AMDGPU_BUFFER_MODIFIERS &&
         amdgpu_row(node->in[2])->encoding == ENCODING_MUBUF;
}

static inline bool amdgpu_is_plain_buffer_access(const struct dag *dag, const struct node *node) {
  return amdgpu_is_buffer_access(node) &&
         node_in(dag, node_inputs(dag, node)[AMDGPU_BUFFER_MODIFIERS], 0) & AMDGPU_BUFFER_IS_PLAIN;
}

/* An offset as a sum with a constant that is not negative. The base is 0 if there is only that. */
static inline struct base_offset amdgpu_buffer_place(const struct dag *dag, node_id offset) {
  const struct node *node = node_at(dag, offset);
  uint64_t constant;
  if (node->type != TYPE_I32) return (struct base_offset){offset, 0};
  if (match_const(dag, offset, &constant) && fits_unsigned(constant, 30))
    return (struct base_offset){0, (int64_t)constant};
  if (is_sum(node) && match_const(dag, node->in[1], &constant) && fits_unsigned(constant, 30))
    return (struct base_offset){node->in[0], (int64_t)constant};
  return (struct base_offset){offset, 0};
}
