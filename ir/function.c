#include "ir/function.h"

static struct ir_attribute_set join(const struct ir_attribute_set *own, const struct ir_attribute_set *declared) {
  struct ir_attribute_set set = *own;
  set.flags |= declared->flags;
  set.nofpclass |= declared->nofpclass;
  set.dereferenceable = max_u64(set.dereferenceable, declared->dereferenceable);
  if (!set.alignment) set.alignment = declared->alignment;
  if (!set.stack_alignment) set.stack_alignment = declared->stack_alignment;
  if (!set.type || !set.type->sized) set.type = declared->type ? declared->type : set.type;
  if (!ir_has(own, IR_ATTRIBUTE_RANGE)) {
    set.range_start = declared->range_start;
    set.range_end = declared->range_end;
  }
  return set;
}

struct ir_attribute_set ir_call_argument_attributes(const struct ir_call *call, uint32_t index) {
  return join(ir_parameter_attributes(call->attributes, index),
              ir_parameter_attributes(ir_callee_attributes(call), index));
}

ir_metadata ir_instruction_attachment(const struct ir_body *body, uint32_t instruction, struct span name) {
  if (!(body->instructions[instruction].flags & IR_HAS_ATTACHMENTS)) return 0;
  struct ir_attachments all = body->instruction_attachments;
  uint32_t low = 0;
  for (uint32_t high = all.count; low < high;) {
    uint32_t middle = low + (high - low) / 2;
    if (all.items[middle].instruction < instruction)
      low = middle + 1;
    else
      high = middle;
  }
  for (; low < all.count && all.items[low].instruction == instruction; low++)
    if (span_equal(all.items[low].name, name)) return all.items[low].node;
  return 0;
}

const uint32_t *ir_branch_weights(const struct ir_body *body, const struct ir_block *block, struct arena *arena) {
  ir_metadata handle = ir_instruction_attachment(body, block->end - 1, SPAN("prof"));
  if (!handle) return NULL;
  struct ir_node tuple = ir_metadata_node(&body->metadata, handle, arena);
  if (!span_is(ir_node_element(&body->metadata, tuple, 0, arena).string, "branch_weights")) return NULL;
  /* A second string says where the weights came from. */
  uint32_t first = ir_node_element(&body->metadata, tuple, 1, arena).kind == IR_NODE_STRING ? 2 : 1;
  if (tuple.count != first + block->successor_count) return NULL;
  uint32_t *weights = arena_raw(arena, uint32_t, block->successor_count);
  for (uint32_t i = 0; i < block->successor_count; i++)
    weights[i] = (uint32_t)ir_node_bits(ir_node_element(&body->metadata, tuple, first + i, arena), 0);
  return weights;
}
