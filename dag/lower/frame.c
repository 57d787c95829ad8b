/* The function's allocas and its stack protector. */
#include "dag/lower/lowering.h"

/* Its C library has other names for the stack protector's guard and handler. */
static bool is_openbsd(const struct lowering *state) {
  return strstr(state->dag->function->options->triple, "openbsd");
}

static void report_smashed_stack(struct lowering *state) {
  struct dag *dag = state->dag;
  start_block(state, state->protector_trap);
  if (!is_openbsd(state)) {
    call_forever(state, "__stack_chk_fail", 0, true);
    return;
  }
  struct piece *name = fragment_piece(dag->function->fragment, standard_section(SECTION_READ_ONLY), 1);
  buffer_append(&name->bytes, dag->function->global->name.data, dag->function->global->name.length);
  buffer_byte(&name->bytes, 0);
  node_id address = dag_symbol(dag, dag->target->pointer_type, fragment_label_at(dag->function->fragment, name, 0));
  call_forever(state, "__stack_smash_handler", address, true);
}

void finish_frame(struct lowering *state) {
  struct frame *frame = &state->dag->function->frame;
  if (state->protector_trap) report_smashed_stack(state);
  if (state->frame_pointer == FRAME_POINTER_ALL || (state->frame_pointer == FRAME_POINTER_NON_LEAF && state->has_calls))
    frame->needs_frame_pointer = !frame->is_naked;
}

/* Allocas */

bool is_static_alloca(struct lowering *state, const struct ir_instruction *instruction, struct slot *slot) {
  if (instruction->opcode != IR_ALLOCA || !ir_is_static_alloca(&state->body, instruction)) return false;
  const struct ir_constant *count = ir_value_constant(&state->body, instruction->operands[0]);
  *slot = (struct slot){.kind = SLOT_LOCAL, .align_log2 = instruction->alignment_log2};
  if (__builtin_mul_overflow(ir_constant_word(count, 0), instruction->source_type->size, &slot->size) ||
      slot->size > low_mask(min_u32(instruction->type->bits, 48)))
    refuse(state, "an alloca of %s is too large for the stack", ir_type_name(instruction->source_type).text);
  slot->size = max_u64(slot->size, 1);
  return true;
}

node_id lower_alloca(struct lowering *state, const struct ir_instruction *instruction) {
  struct dag *dag = state->dag;
  node_id address = state->values[instruction_index(state, instruction)];
  dag_type type = dag->target->stack_pointer_type;
  struct slot slot;
  if (!address && is_static_alloca(state, instruction, &slot)) address = dag_slot(dag, slot);
  if (!address) {
    node_id count = dag_resize(dag, operand_of(state, instruction, 0), type, EXTEND_ZERO);
    node_id bytes = dag_with_const(dag, OP_MUL, count, (int64_t)instruction->source_type->size);
    address = dag_op(dag, OP_ALLOCA, type, bytes,
                     max_u32(instruction->alignment_log2, dag->function->module_stack_align_log2), 0);
  }
  uint32_t space = instruction->type->address_space;
  if (space != dag->target->stack_space && dag->target->lower_space_cast)
    return dag->target->lower_space_cast(dag, address, dag->target->stack_space, space,
                                         lower_type(state, instruction->type));
  return dag_resize(dag, address, lower_type(state, instruction->type), EXTEND_ZERO);
}

node_id temporary_slot(struct lowering *state, const struct ir_type *type) {
  return dag_slot(state->dag, (struct slot){.size = max_u64(type->size, 1),
                                            .kind = SLOT_LOCAL,
                                            .align_log2 = (uint8_t)log2_floor(type->alignment)});
}

/* The stack protector */

/* Plain `ssp` cares only for long enough arrays of characters. `budget` bounds the walk, and errs toward protection. */
static bool holds_buffer(const struct lowering *state, const struct ir_type *type, bool is_strong, unsigned *budget) {
  if (type->kind == IR_TYPE_ARRAY)
    return is_strong || (ir_is_integer(type->element, 8) && type->size >= state->protected_buffer_size);
  for (uint64_t i = 0; type->kind == IR_TYPE_STRUCT && i < type->count; i++)
    if (!(*budget)-- || holds_buffer(state, type->members[i], is_strong, budget)) return true;
  return false;
}

/* Whether an operand may let the address of a local escape. Only loads, stores and markers are known not to. */
static bool exposes(const struct lowering *state, const struct ir_instruction *user, uint32_t operand) {
  ir_value value = user->operands[operand];
  if (ir_is_constant(value) || state->body.instructions[value].opcode != IR_ALLOCA) return false;
  if (user->opcode == IR_CALL) return !is_ignored_intrinsic(user->call->intrinsic);
  return operand || (user->opcode != IR_LOAD && user->opcode != IR_STORE);
}

static bool calls_for_protector(struct lowering *state, const struct ir_instruction *instruction, bool is_strong) {
  for (uint32_t i = 0; is_strong && i < instruction->operand_count; i++)
    if (exposes(state, instruction, i)) return true;
  if (instruction->opcode != IR_ALLOCA) return false;
  const struct ir_constant *count = ir_value_constant(&state->body, instruction->operands[0]);
  if (!count || count->kind != IR_CONSTANT_INTEGER) return true;
  if (ir_constant_word(count, 0) != 1) return is_strong || ir_constant_word(count, 0) >= state->protected_buffer_size;
  unsigned budget = 1024;
  return holds_buffer(state, instruction->source_type, is_strong, &budget);
}

static bool needs_protector(struct lowering *state) {
  const struct ir_body *body = &state->body;
  const struct ir_attribute_set *set = body->function->attributes->function;
  bool is_strong = ir_has(set, IR_ATTRIBUTE_SSPSTRONG);
  if (ir_has(set, IR_ATTRIBUTE_NAKED) || !state->dag->target->has_runtime_library) return false;
  if (ir_has(set, IR_ATTRIBUTE_SSPREQ)) return true;
  if (!is_strong && !ir_has(set, IR_ATTRIBUTE_SSP)) return false;
  for (uint32_t i = 0; i < body->reachable_count; i++) {
    const struct ir_block *block = &body->blocks[body->order[i]];
    for (uint32_t k = block->first; k < block->end; k++)
      if (calls_for_protector(state, &body->instructions[k], is_strong)) return true;
  }
  return false;
}

static struct access guard_access(const struct dag *dag) {
  return (struct access){.align_log2 = log2_floor(type_bytes(dag, dag->target->pointer_type)), .is_volatile = true};
}

node_id load_stack_guard(struct lowering *state) {
  struct dag *dag = state->dag;
  node_id address = named_address(state, is_openbsd(state) ? "__guard_local" : "__stack_chk_guard");
  return dag_load(dag, dag->target->pointer_type, address, guard_access(dag));
}

void set_up_protector(struct lowering *state) {
  struct dag *dag = state->dag;
  if (!needs_protector(state)) return;
  struct access access = guard_access(dag);
  state->protector = dag_slot(
      dag, (struct slot){.size = 1U << access.align_log2, .kind = SLOT_PROTECTOR, .align_log2 = access.align_log2});
  dag_store(dag, state->protector, load_stack_guard(state), access);
}

void check_protector(struct lowering *state) {
  struct dag *dag = state->dag;
  node_id guard = load_stack_guard(state);
  node_id is_intact =
      dag_compare(dag, EQ, guard, dag_load(dag, dag->target->pointer_type, state->protector, guard_access(dag)));
  if (!state->protector_trap) state->protector_trap = dag_new_block(dag);
  block_id rest = dag_new_block(dag);
  branch_to(state, is_intact, exit_to(rest), exit_to(state->protector_trap), CERTAIN - 1);
  start_block(state, rest);
}
