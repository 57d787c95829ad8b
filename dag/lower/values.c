/* Types, constants and aggregates. */
#include "dag/lower/lowering.h"

/* Up to this many leaves, insertvalue always copies. */
enum { SMALL_AGGREGATE = 8 };

dag_type lower_uncommon_type(struct lowering *state, const struct ir_type *type) {
  switch (type->kind) {
  case IR_TYPE_INTEGER:
  case IR_TYPE_POINTER: return int_type(state->dag, type->bits);
  case IR_TYPE_HALF: return TYPE_F16;
  case IR_TYPE_BFLOAT: return TYPE_BF16;
  case IR_TYPE_FLOAT: return TYPE_F32;
  case IR_TYPE_DOUBLE: return TYPE_F64;
  case IR_TYPE_FP128: return TYPE_F128;
  case IR_TYPE_VECTOR: return vector_type(state->dag, lower_type(state, type->element), (uint32_t)type->count);
  default: refuse(state, "a value of type %s is not supported here", ir_type_name(type).text);
  }
}

static struct leaf *flatten(const struct ir_type *type, uint64_t offset, struct leaf *next) {
  if (!ir_is_aggregate(type)) {
    *next = (struct leaf){type, offset};
    return next + 1;
  }
  for (uint64_t i = 0; type->leaves && i < type->count; i++)
    next = flatten(ir_member_type(type, i), offset + ir_member_offset(type, i), next);
  return next;
}

const struct leaf *type_leaves(struct lowering *state, const struct ir_type *type) {
  uint32_t *index = number_map_at(state->arena, &state->layout_indices, (uintptr_t)type);
  if (*index == MAP_ABSENT) {
    *index = state->layouts.count;
    struct leaf *leaves = arena_raw(state->arena, struct leaf, leaf_count(type));
    if (leaf_count(type)) flatten(type, 0, leaves);
    array_push(state->arena, &state->layouts, leaves);
  }
  return state->layouts.items[*index];
}

/* Constants */

static node_id lower_constant(struct lowering *state, const struct ir_constant *constant);

static node_id lower_number(struct lowering *state, const struct ir_constant *constant, dag_type type) {
  if (likely(constant->type->bits <= 64)) return dag_const(state->dag, type, constant->bits);
  uint32_t count = (constant->type->bits + 31) / 32;
  uint32_t *words = arena_raw(state->arena, uint32_t, count);
  for (uint32_t i = 0; i < count; i++) words[i] = (uint32_t)(constant->words[i / 2] >> i % 2 * 32);
  return dag_wide_const(state->dag, type, words, count);
}

static node_id lower_lanes(struct lowering *state, const struct ir_constant *constant, dag_type type) {
  uint32_t count = ir_lanes(constant->type);
  node_id *lanes = arena_raw(state->arena, node_id, count);
  for (uint32_t i = 0; i < count; i++) {
    struct ir_constant storage;
    lanes[i] = lower_constant(state, ir_constant_member(constant, i, &storage));
  }
  return dag_make_list(state->dag, OP_BUILD_VECTOR, type, lanes, count, 0);
}

/* As an instruction, in a body whose only constants are the operands. */
static node_id lower_expression(struct lowering *state, const struct ir_constant *constant) {
  const struct ir_expression *expression = ir_as_expression(constant);
  struct ir_instruction instruction = {.opcode = expression->opcode,
                                       .predicate = expression->predicate,
                                       .flags = expression->flags,
                                       .operand_count = constant->operand_count,
                                       .type = constant->type,
                                       .operands = arena_raw(state->arena, ir_value, constant->operand_count),
                                       .source_type = expression->source_type};
  for (uint32_t i = 0; i < constant->operand_count; i++) instruction.operands[i] = IR_CONSTANT_BIT | i;
  const struct ir_constant **outer_constants = state->body.constants;
  node_id *outer_nodes = state->constants;
  state->body.constants = (const struct ir_constant **)constant->operands;
  state->constants = arena_new(state->arena, node_id, constant->operand_count);
  node_id node = lower_instruction(state, &instruction);
  state->body.constants = outer_constants;
  state->constants = outer_nodes;
  return node;
}

static node_id lower_constant(struct lowering *state, const struct ir_constant *constant) {
  struct dag *dag = state->dag;
  dag_type type = lower_type(state, constant->type);
  switch (constant->kind) {
  case IR_CONSTANT_INTEGER:
  case IR_CONSTANT_FLOAT: return lower_number(state, constant, type);
  case IR_CONSTANT_ZERO: return dag_const(dag, type, 0);
  case IR_CONSTANT_UNDEF: return dag_undef(dag, type);
  case IR_CONSTANT_POISON: return dag_poison(dag, type);
  case IR_CONSTANT_GLOBAL:
    if (constant->global->intrinsic)
      dag_fail(dag, FAILURE_INPUT, "the intrinsic '%.*s' has no address", SPAN_ARGUMENTS(constant->global->name));
    return dag->target->lower_global(dag, constant->global->index, type);
  case IR_CONSTANT_AGGREGATE:
  case IR_CONSTANT_DATA: return lower_lanes(state, constant, type);
  case IR_CONSTANT_SPLAT: return dag_cast(dag, OP_SPLAT, type, lower_constant(state, constant->operands[0]));
  case IR_CONSTANT_EXPRESSION: return lower_expression(state, constant);
  case IR_CONSTANT_BLOCK_ADDRESS:
    return dag_symbol(
        dag, type,
        fragment_block_address(dag->function->fragment, constant->global->index, ir_addressed_block(constant)));
  default: dag_fail(dag, FAILURE_INPUT, "inline assembly or metadata is used as a value");
  }
}

static node_id *lower_constant_leaves(struct lowering *state, const struct ir_constant *constant, node_id *next) {
  if (!ir_is_aggregate(constant->type)) {
    *next = lower_constant(state, constant);
    return next + 1;
  }
  if (constant->kind == IR_CONSTANT_EXPRESSION) refuse(state, "a constant expression of an aggregate type");
  for (uint64_t i = 0; constant->type->leaves && i < constant->type->count; i++) {
    struct ir_constant storage;
    next = lower_constant_leaves(state, ir_constant_member(constant, i, &storage), next);
  }
  return next;
}

const struct ir_global *constant_global(const struct ir_constant *constant) {
  while (ir_is_expression(constant, IR_BITCAST) || ir_is_expression(constant, IR_GETELEMENTPTR)) {
    for (uint32_t i = 1; i < constant->operand_count; i++)
      if (!ir_constant_is_zero(constant->operands[i])) return NULL;
    constant = constant->operands[0];
  }
  return constant->kind == IR_CONSTANT_GLOBAL && !constant->global->intrinsic ? constant->global : NULL;
}

node_id named_address(struct lowering *state, const char *name) {
  struct dag *dag = state->dag;
  const struct ir_global *global = ir_find_global(dag->function->module, span_of(name));
  if (global) return dag->target->lower_global(dag, global->index, dag->target->pointer_type);
  return dag_symbol(dag, dag->target->pointer_type, fragment_name(dag->function->fragment, span_of(name)));
}

/* Values */

node_id kept_address(const struct lowering *state, ir_value value) {
  if (ir_is_constant(value) || state->values[value]) return 0;
  uint32_t address = number_map_get(&state->in_memory, value);
  return address == MAP_ABSENT ? 0 : address;
}

node_id keep_in_memory(struct lowering *state, const struct ir_instruction *instruction) {
  node_id address = temporary_slot(state, instruction->type);
  *number_map_at(state->arena, &state->in_memory, instruction_index(state, instruction)) = address;
  return address;
}

static node_id *reload(struct lowering *state, ir_value value) {
  const struct ir_type *type = state->body.instructions[value].type;
  node_id address = kept_address(state, value);
  if (!address) refuse(state, "a value of type %s is not supported here", ir_type_name(type).text);
  return load_leaves(state, type, address, stack_access(state, log2_floor(type->alignment)));
}

node_id make_value(struct lowering *state, ir_value value) {
  if (unlikely(!ir_is_constant(value))) return *reload(state, value);
  node_id node = lower_constant(state, ir_value_constant(&state->body, value));
  if (op_is(state->dag, node_op(state->dag, node), OP_LEAF)) state->constants[value - IR_CONSTANT_BIT] = node;
  return node;
}

const node_id *leaves_of(struct lowering *state, ir_value value) {
  const struct ir_type *type = ir_value_type(&state->body, value);
  if (ir_is_aggregate(type) && !ir_is_constant(value))
    return state->values[value] ? state->aggregates.items[state->values[value] - 1] : reload(state, value);
  node_id *leaves = arena_raw(state->arena, node_id, leaf_count(type));
  if (ir_is_aggregate(type))
    lower_constant_leaves(state, ir_value_constant(&state->body, value), leaves);
  else if (type->sized)
    *leaves = value_of(state, value);
  return leaves;
}

uint32_t pack_leaves(struct lowering *state, const struct ir_type *type, node_id *leaves) {
  if (!ir_is_aggregate(type)) return type->sized ? *leaves : 0;
  array_push(state->arena, &state->aggregates, leaves);
  return state->aggregates.count;
}

uint32_t pack_pair(struct lowering *state, const struct ir_type *type, node_id first, node_id second) {
  return pack_leaves(state, type, arena_copy(state->arena, (node_id[]){first, second}, 2 * sizeof(node_id)));
}

static inline void count_use(uint8_t *count) { *count += *count < 2; }

/* The first question counts for all. A count stops at 2. Most instructions have one operand or two, and take no branch
 * on which. */
static void count_uses(struct lowering *state) {
  const struct ir_body *body = &state->body;
  const ir_value constants = body->instruction_count; /* they share one count */
  uint8_t *counts = state->use_counts = arena_new(state->arena, uint8_t, constants + 1);
  for (const struct ir_instruction *user = body->instructions, *end = user + constants; user != end; user++) {
    const ir_value *const choices[] = {&constants, user->operands};
    uint32_t count = user->operand_count, has_second = count > 1;
    count_use(&counts[min_u32(*choices[count > 0], constants)]);
    count_use(&counts[min_u32(choices[has_second][has_second], constants)]);
    for (uint32_t i = 2; i < count; i++) count_use(&counts[min_u32(user->operands[i], constants)]);
  }
}

bool has_one_use(struct lowering *state, ir_value value) {
  if (!state->use_counts) count_uses(state);
  return !ir_is_constant(value) && state->use_counts[value] == 1;
}

/* Parts of aggregates */

static uint64_t part_offset(const struct ir_type *type, const struct ir_instruction *instruction) {
  uint64_t offset = 0;
  for (uint32_t i = 0; i < instruction->index_count; i++) {
    offset += ir_member_offset(type, ir_indices(instruction)[i]);
    type = ir_member_type(type, ir_indices(instruction)[i]);
  }
  return offset;
}

static uint32_t first_leaf_at(struct lowering *state, const struct ir_type *type, uint64_t offset) {
  const struct leaf *leaves = type_leaves(state, type);
  uint32_t low = 0, high = leaf_count(type);
  while (low < high) {
    uint32_t middle = (low + high) / 2;
    if (leaves[middle].offset < offset)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

uint32_t lower_extract_value(struct lowering *state, const struct ir_instruction *instruction) {
  const struct ir_type *whole = operand_type(state, instruction, 0);
  uint64_t offset = part_offset(whole, instruction);
  node_id address = kept_address(state, instruction->operands[0]);
  if (address) {
    struct access access = access_at(stack_access(state, log2_floor(whole->alignment)), offset);
    address = dag_with_const(state->dag, OP_ADD, address, (int64_t)offset);
    return pack_leaves(state, instruction->type, load_leaves(state, instruction->type, address, access));
  }
  const node_id *leaves = leaves_of(state, instruction->operands[0]);
  return pack_leaves(state, instruction->type, (node_id *)leaves + first_leaf_at(state, whole, offset));
}

/* Copying at each link would make a chain of insertions quadratic. */
static bool can_insert_in_place(struct lowering *state, const struct ir_instruction *instruction) {
  ir_value whole = instruction->operands[0];
  return leaf_count(instruction->type) > SMALL_AGGREGATE && has_one_use(state, whole) &&
         state->body.instructions[whole].opcode == IR_INSERTVALUE;
}

uint32_t lower_insert_value(struct lowering *state, const struct ir_instruction *instruction) {
  const struct ir_type *type = instruction->type;
  node_id *leaves = (node_id *)leaves_of(state, instruction->operands[0]);
  if (!can_insert_in_place(state, instruction))
    leaves = arena_copy(state->arena, leaves, leaf_count(type) * sizeof *leaves);
  const node_id *part = leaves_of(state, instruction->operands[1]);
  uint32_t first = first_leaf_at(state, type, part_offset(type, instruction));
  memcpy(leaves + first, part, leaf_count(operand_type(state, instruction, 1)) * sizeof *leaves);
  return pack_leaves(state, type, leaves);
}

node_id usual_address(struct lowering *state, node_id address, const char *use) {
  dag_type type = node_type(state->dag, address);
  if (type != state->dag->target->pointer_type)
    refuse(state, "%s through a pointer of %u bits is not supported", use, type_bits(state->dag, type));
  return address;
}
