/* The steps of ir_finish_body. Each takes time linear in the body, or nearly, and none recurses. */
#pragma once

#include "ir/make/builder.h"
#include "ir/make/type_rules.h"

/* Fills in the order, the predecessors and the dominator tree. Leaves in each block's `phi_count` the number of edges
 * into it, those from unreachable blocks included, for ir_check_body to use and replace. */
void ir_analyze_flow(struct ir_builder *builder);

void ir_check_body(struct ir_builder *builder);

/* Checks the types of an instruction that is neither a terminator, a call nor a phi. */
void ir_check_operation(struct arena *arena, const struct ir_body *body, const struct ir_instruction *instruction);

/* Upgrades a call of an intrinsic to today's form, and checks it against its signature. */
void ir_check_intrinsic_call(struct ir_builder *builder, struct ir_instruction *instruction);

/* Fails with the instruction's opcode and types. */
_Noreturn void ir_reject_types(struct arena *arena, const struct ir_body *body,
                               const struct ir_instruction *instruction) __attribute__((cold));
