/* A body under construction. A reader appends instructions in order, resolves its forward references, and calls
 * ir_finish_body. It must give operands that exist and as many of them as ir/opcode.h lists; the rest is checked.
 *
 * A reader has each operand's type and block at hand, so it spares most instructions a second visit by screening
 * them: it applies ir/make/type_rules.h itself, and lists what it could not settle. */
#pragma once

#include "base/array.h"
#include "ir/function.h"
#include "ir/make/types.h"

/* An instruction that a screening reader leaves to the full check. */
struct ir_doubt {
  uint32_t instruction, block;
};

/* In place of a block: any block may use the value; or, as for an invoke's, it depends on edges that are not read yet.
 */
#define HOME_EVERYWHERE UINT32_MAX
#define HOME_UNKNOWN ((uint32_t)INT32_MAX)

/* An instruction in `block`, other than a phi, uses a value that was defined in another. */
struct ir_far_use {
  uint32_t home; /* or a number past all blocks, if it is not known yet */
  uint32_t block;
};

struct ir_builder {
  struct arena *arena;
  struct ir_body *body;
  struct ir_types types;
  ARRAY(struct ir_instruction) instructions;
  ARRAY(const struct ir_constant *) constants;
  ARRAY(struct ir_block) blocks;
  ARRAY(struct ir_location) locations;
  ARRAY(struct ir_debug_record) debug_records;
  ARRAY(struct ir_attachment) attachments, instruction_attachments;
  index_array taken_blocks;
  ARRAY(struct ir_doubt) doubts;     /* in order, and distinct */
  ARRAY(struct ir_far_use) far_uses; /* in order */
  uint32_t block_start;
  size_t edge_count;
  uint32_t checking; /* the instruction that a failure of ir_finish_body is about */
};

/* Adds the arguments. */
void ir_start_body(struct ir_builder *builder, const struct ir_module *module, const struct ir_global *function,
                   uint32_t expected_instructions, struct arena *arena);

/* A phi's `operands` are its values and then as many blocks, in any order. Its count is that of the values. */
const struct ir_body *ir_finish_body(struct ir_builder *builder);

/* The result is valid until the next instruction is added. */
static inline struct ir_instruction *ir_add_instruction(struct ir_builder *builder, enum ir_opcode opcode,
                                                        uint32_t operand_count) {
  array_reserve(builder->arena, &builder->instructions, 1);
  ir_value *operands = arena_raw(builder->arena, ir_value, operand_count);
  struct ir_instruction *instruction = &builder->instructions.items[builder->instructions.count++];
  *instruction = (struct ir_instruction){.opcode = opcode, .operand_count = operand_count, .operands = operands};
  return instruction;
}

/* Leaves the last instruction to the full check. The first time, its block must not have ended yet. */
void ir_doubt(struct ir_builder *builder);

/* The home of a value that is defined now. */
static inline uint32_t ir_home_here(const struct ir_builder *builder) {
  return builder->blocks.count ? builder->blocks.count : HOME_EVERYWHERE;
}

/* Notes a use in the current block, for which `far_uses` must have room. No branch could learn which are far. */
static inline void ir_note_use(struct ir_builder *builder, uint32_t home) {
  uint32_t block = builder->blocks.count, count = builder->far_uses.count;
  builder->far_uses.items[count] = (struct ir_far_use){home, block};
  builder->far_uses.count = count + ((int32_t)(home ^ block) > 0);
}

static inline ir_value ir_add_constant(struct ir_builder *builder, const struct ir_constant *constant) {
  array_push(builder->arena, &builder->constants, constant);
  return IR_CONSTANT_BIT + builder->constants.count - 1;
}

/* NULL unless the value is a constant. */
static inline const struct ir_constant *ir_added_constant(const struct ir_builder *builder, ir_value value) {
  return ir_is_constant(value) ? builder->constants.items[value - IR_CONSTANT_BIT] : NULL;
}

/* The phis that begin a block are always checked, and the entry can have none. */
static inline bool ir_may_add_phi(const struct ir_builder *builder) {
  return builder->blocks.count &&
         (builder->instructions.count == builder->block_start || array_last(&builder->instructions).opcode == IR_PHI);
}

/* Ends the block after the last instruction. The caller sets each successor's `block`. */
static inline struct ir_edge *ir_end_block(struct ir_builder *builder, uint32_t successor_count) {
  struct ir_edge *successors = arena_raw(builder->arena, struct ir_edge, successor_count);
  array_reserve(builder->arena, &builder->blocks, 1);
  builder->blocks.items[builder->blocks.count++] = (struct ir_block){.first = builder->block_start,
                                                                     .end = builder->instructions.count,
                                                                     .successor_count = successor_count,
                                                                     .successors = successors,
                                                                     .position = IR_NO_INDEX};
  builder->block_start = builder->instructions.count;
  builder->edge_count += successor_count;
  return successors;
}

static inline uint32_t ir_add_location(struct ir_builder *builder, struct ir_location location) {
  array_push(builder->arena, &builder->locations, location);
  return builder->locations.count - 1;
}

/* Notes a constant if it is the address of one of this body's blocks. The module's own are known already. */
static inline void ir_note_block_address(struct ir_builder *builder, const struct ir_constant *constant) {
  if (unlikely(constant->kind == IR_CONSTANT_BLOCK_ADDRESS) && constant->global == builder->body->function)
    array_push(builder->arena, &builder->taken_blocks, ir_addressed_block(constant));
}

/* A dbg.assign right after its alloca says that the variable lives there; any other gives only a value. */
static inline void ir_apply_assignment(const struct ir_builder *builder, struct ir_debug_record *record,
                                       ir_value address) {
  if (ir_is_constant(address) || address + 1 != record->instruction ||
      builder->instructions.items[address].opcode != IR_ALLOCA)
    return;
  record->kind = IR_DEBUG_DECLARE;
  record->value = address;
}

/* What an instruction's attachment of this name becomes: a flag of the instruction, IR_HAS_ATTACHMENTS, or 0. */
uint32_t ir_attachment_flag(struct span name);

/* In the order of the instructions. */
static inline void ir_attach(struct ir_builder *builder, uint32_t flag, struct ir_attachment attachment) {
  struct ir_instruction *instruction = &builder->instructions.items[attachment.instruction];
  if (flag == IR_HAS_TYPE_TAG) {
    if (instruction->opcode != IR_LOAD && instruction->opcode != IR_STORE) return;
    instruction->atomic.type_tag = attachment.node;
  }
  instruction->flags |= flag;
  if (flag == IR_HAS_ATTACHMENTS) array_push(builder->arena, &builder->instruction_attachments, attachment);
}

static inline void ir_add_debug_records(struct ir_builder *builder, struct ir_debug_record record,
                                        const ir_value *values, uint32_t count) {
  for (uint32_t i = 0; i < count; i++) {
    record.value = values[i];
    record.argument = (uint8_t)i;
    record.later_arguments = (uint8_t)(count - 1 - i);
    array_push(builder->arena, &builder->debug_records, record);
  }
}

static inline bool ir_is_debug_intrinsic(enum ir_intrinsic intrinsic) {
  return intrinsic >= IR_INTRINSIC_DBG_VALUE && intrinsic <= IR_INTRINSIC_DBG_LABEL;
}

static inline enum ir_debug_record_kind ir_debug_intrinsic_record(enum ir_intrinsic intrinsic) {
  if (intrinsic == IR_INTRINSIC_DBG_LABEL) return IR_DEBUG_LABEL;
  return intrinsic == IR_INTRINSIC_DBG_DECLARE || intrinsic == IR_INTRINSIC_DBG_ADDR ? IR_DEBUG_DECLARE
                                                                                     : IR_DEBUG_VALUE;
}
