/* Each instruction's record. The common ones are screened as they are read; see ir/make/builder.h. All others, and any
 * that is wrong, are left in doubt, for ir_finish_body to check and to describe. */
#include "ir/bitcode/body.h"
#include "ir/make/constants.h"
#include "ir/make/type_rules.h"

enum instruction_code {
  BINARY = 2,
  CAST,
  EXTRACT_ELEMENT = 6,
  INSERT_ELEMENT,
  SHUFFLE,
  RETURN = 10,
  BRANCH,
  SWITCH,
  INVOKE,
  UNREACHABLE = 15,
  PHI,
  ALLOCA = 19,
  LOAD,
  VA_ARG = 23,
  EXTRACT_VALUE = 26,
  INSERT_VALUE,
  COMPARE,
  SELECT,
  INDIRECT_BRANCH = 31,
  CALL = 34,
  FENCE = 36,
  RESUME = 39,
  ATOMIC_LOAD = 41,
  ADDRESS = 43,
  STORE,
  ATOMIC_STORE,
  COMPARE_EXCHANGE,
  LANDING_PAD,
  FIRST_FUNCLET,
  LAST_FUNCLET = 52,
  UNARY = 56,
  CALL_BRANCH,
  FREEZE,
  READ_MODIFY_WRITE,
};

static inline const struct ir_type *take_type(struct body_reader *reader) {
  return bitcode_type(reader->bitcode, take(reader), reader->arena);
}

/* use_value, for an operand that must be available in the current block. */
static inline __attribute__((always_inline)) const struct ir_type *use_here(struct body_reader *reader, uint32_t number,
                                                                            ir_value *place) {
  uint32_t local = number - reader->shared_count;
  if (unlikely(local >= reader->values.count)) return use_value(reader, number, place);
  struct typed_value used = reader->values.items[local];
  ir_note_use(&reader->builder, used.home);
  *place = used.value;
  return used.type;
}

/* NULL for a forward reference. */
static inline __attribute__((always_inline)) const struct ir_type *take_value(struct body_reader *reader,
                                                                              ir_value *place) {
  return use_here(reader, absolute(reader, take(reader)), place);
}

/* A forward reference is followed by its type. */
static inline __attribute__((always_inline)) const struct ir_type *take_typed(struct body_reader *reader,
                                                                              ir_value *place) {
  const struct ir_type *type = take_value(reader, place);
  return likely(type) ? type : take_type(reader);
}

static inline void doubt_unless(struct body_reader *reader, bool is_valid) {
  if (unlikely(!is_valid)) ir_doubt(&reader->builder);
}

static inline uint32_t take_block(struct body_reader *reader) { return (uint32_t)min_u64(take(reader), UINT32_MAX); }

/* For a caller that screens it. */
static inline struct ir_instruction *add_screened(struct body_reader *reader, enum ir_opcode opcode,
                                                  uint32_t operand_count) {
  array_reserve(reader->arena, &reader->builder.far_uses, operand_count);
  return ir_add_instruction(&reader->builder, opcode, operand_count);
}

static struct ir_instruction *add(struct body_reader *reader, enum ir_opcode opcode, uint32_t operand_count) {
  struct ir_instruction *instruction = add_screened(reader, opcode, operand_count);
  ir_doubt(&reader->builder);
  return instruction;
}

static inline struct ir_instruction *as_void(const struct body_reader *reader, struct ir_instruction *instruction) {
  instruction->type = ir_simple_type(&reader->builder.types, IR_TYPE_VOID);
  return instruction;
}

static inline void take_flags(struct body_reader *reader, struct ir_instruction *instruction) {
  if (remaining(reader)) instruction->flags = bitcode_flags(instruction->opcode, take(reader));
}

static inline struct ir_instruction *read_binary(struct body_reader *reader) {
  struct ir_instruction *instruction = add_screened(reader, IR_ADD, 2);
  instruction->type = take_typed(reader, &instruction->operands[0]);
  const struct ir_type *second = take_value(reader, &instruction->operands[1]);
  instruction->opcode = bitcode_binary_opcode(take(reader), instruction->type, reader->arena);
  doubt_unless(reader, ir_is_valid_binary(instruction->opcode, instruction->type, second));
  take_flags(reader, instruction);
  return instruction;
}

static struct ir_instruction *read_unary(struct body_reader *reader, enum ir_opcode opcode) {
  struct ir_instruction *instruction = add(reader, opcode, 1);
  instruction->type = take_typed(reader, &instruction->operands[0]);
  if (take_optional(reader)) bit_corrupt(reader->arena, "an operator is unknown");
  take_flags(reader, instruction);
  return instruction;
}

static inline struct ir_instruction *read_cast(struct body_reader *reader) {
  struct ir_instruction *instruction = add_screened(reader, IR_BITCAST, 1);
  const struct ir_type *from = take_typed(reader, &instruction->operands[0]);
  instruction->type = take_type(reader);
  instruction->opcode = bitcode_cast_opcode(take(reader), reader->arena);
  doubt_unless(reader, ir_is_valid_cast(instruction->opcode, from, instruction->type));
  take_flags(reader, instruction);
  return instruction;
}

static inline struct ir_instruction *read_compare(struct body_reader *reader) {
  struct ir_instruction *instruction = add_screened(reader, IR_ICMP, 2);
  const struct ir_type *type = take_typed(reader, &instruction->operands[0]);
  const struct ir_type *second = take_value(reader, &instruction->operands[1]);
  instruction->type = ir_compare_type(&reader->builder.types, type);
  instruction->predicate = (enum ir_predicate)min_u64(take(reader), UINT8_MAX);
  if (instruction->predicate <= IR_FCMP_TRUE) instruction->opcode = IR_FCMP;
  doubt_unless(reader, ir_is_valid_compare(instruction->opcode, instruction->predicate, type, second));
  take_flags(reader, instruction);
  return instruction;
}

static struct ir_instruction *read_select(struct body_reader *reader) {
  struct ir_instruction *instruction = add(reader, IR_SELECT, 3);
  instruction->type = take_typed(reader, &instruction->operands[1]);
  take_value(reader, &instruction->operands[2]);
  take_typed(reader, &instruction->operands[0]);
  instruction->flags = bitcode_fast_math(take_optional(reader));
  return instruction;
}

static inline struct ir_instruction *read_address(struct body_reader *reader) {
  struct ir_instruction *instruction = add_screened(reader, IR_GETELEMENTPTR, remaining(reader));
  instruction->flags = bitcode_address_flags(take(reader));
  instruction->source_type = take_type(reader);
  struct ir_address_types types =
      ir_start_address(instruction->source_type, take_typed(reader, &instruction->operands[0]));
  uint32_t count = 1;
  for (; remaining(reader); count++) {
    const struct ir_type *index = take_typed(reader, &instruction->operands[count]);
    ir_follow_index(&reader->builder, &types, count, index, instruction->operands[count]);
  }
  doubt_unless(reader, types.indexed);
  instruction->type = types.result;
  instruction->operand_count = count;
  return instruction;
}

static struct ir_instruction *read_phi(struct body_reader *reader) {
  const struct ir_type *type = take_type(reader);
  uint32_t count = remaining(reader) / 2;
  bool is_in_place = ir_may_add_phi(&reader->builder);
  struct ir_instruction *instruction = ir_add_instruction(&reader->builder, IR_PHI, 2 * count);
  doubt_unless(reader, is_in_place);
  instruction->type = type;
  instruction->operand_count = count;
  for (uint32_t i = 0; i < count; i++) {
    use_value(reader, absolute(reader, bit_signed(take(reader))), &instruction->operands[i]);
    instruction->operands[count + i] = take_block(reader);
  }
  instruction->flags = bitcode_fast_math(take_optional(reader));
  return instruction;
}

static struct ir_instruction *read_vector_operation(struct body_reader *reader, enum ir_opcode opcode) {
  uint32_t count = opcode == IR_EXTRACTELEMENT ? 2 : 3;
  struct ir_instruction *instruction = add(reader, opcode, count);
  const struct ir_type *vector = take_typed(reader, &instruction->operands[0]);
  if (count == 3) take_value(reader, &instruction->operands[1]);
  const struct ir_type *last = take_typed(reader, &instruction->operands[count - 1]);
  instruction->type = opcode == IR_EXTRACTELEMENT ? ir_scalar_type(vector) : vector;
  if (opcode == IR_SHUFFLEVECTOR) instruction->type = ir_shaped_like(&reader->builder.types, vector, last);
  return instruction;
}

static struct ir_instruction *read_aggregate_operation(struct body_reader *reader, enum ir_opcode opcode) {
  struct ir_instruction *instruction = add(reader, opcode, remaining(reader));
  instruction->operand_count = opcode == IR_INSERTVALUE ? 2 : 1;
  instruction->type = take_typed(reader, &instruction->operands[0]);
  if (opcode == IR_INSERTVALUE) take_typed(reader, &instruction->operands[1]);
  uint32_t *indices = instruction->operands + instruction->operand_count;
  while (remaining(reader)) indices[instruction->index_count++] = (uint32_t)min_u64(take(reader), UINT32_MAX);
  if (opcode == IR_EXTRACTVALUE)
    instruction->type = ir_indexed_type(reader->arena, instruction->type, indices, instruction->index_count);
  return instruction;
}

static struct ir_instruction *read_alloca(struct body_reader *reader) {
  struct ir_instruction *instruction = add_screened(reader, IR_ALLOCA, 1);
  instruction->source_type = take_type(reader);
  take_type(reader);
  use_value(reader, (uint32_t)take(reader), &instruction->operands[0]);
  const struct ir_constant *count = ir_added_constant(&reader->builder, instruction->operands[0]);
  bool is_static = !reader->builder.blocks.count && count && count->kind == IR_CONSTANT_INTEGER;
  doubt_unless(reader, is_static && instruction->source_type->sized);
  uint64_t packed = take(reader), alignment = (packed & 31) | (packed >> 8 & 7) << 5;
  instruction->alignment_log2 =
      bitcode_alignment(alignment, instruction->source_type->preferred_alignment, reader->arena);
  struct ir_types *types = &reader->builder.types;
  instruction->type = ir_pointer_type(types, remaining(reader) ? take(reader) : types->layout->alloca_space);
  return instruction;
}

static enum ir_ordering take_ordering(struct body_reader *reader) {
  uint64_t ordering = take(reader);
  if (ordering > IR_SEQ_CST) bit_corrupt(reader->arena, "an ordering is unknown");
  return (enum ir_ordering)ordering;
}

static void take_ordering_and_scope(struct body_reader *reader, struct ir_instruction *instruction) {
  instruction->atomic.ordering = take_ordering(reader);
  uint64_t scope = take(reader);
  if (scope >= reader->bitcode->sync_scopes.count) bit_corrupt(reader->arena, "a synchronization scope is not defined");
  instruction->atomic.scope = (uint8_t)scope;
}

static inline __attribute__((always_inline)) struct ir_instruction *read_access(struct body_reader *reader,
                                                                                bool is_store, bool is_atomic) {
  struct ir_instruction *instruction =
      is_store ? as_void(reader, add_screened(reader, IR_STORE, 2)) : add_screened(reader, IR_LOAD, 1);
  const struct ir_type *address = take_typed(reader, &instruction->operands[0]);
  const struct ir_type *type = is_store ? take_typed(reader, &instruction->operands[1]) : take_type(reader);
  if (!is_store) instruction->type = type;
  instruction->alignment_log2 = bitcode_alignment(take(reader), type->alignment, reader->arena);
  instruction->flags = take(reader) ? IR_VOLATILE : 0;
  doubt_unless(reader, !is_atomic && ir_is_valid_access(address, type));
  if (is_atomic) take_ordering_and_scope(reader, instruction);
  return instruction;
}

static struct ir_instruction *read_atomic_update(struct body_reader *reader, enum ir_opcode opcode) {
  struct ir_instruction *instruction = add(reader, opcode, opcode == IR_CMPXCHG ? 3 : 2);
  take_typed(reader, &instruction->operands[0]);
  const struct ir_type *type = instruction->type = take_typed(reader, &instruction->operands[1]);
  if (opcode == IR_CMPXCHG) {
    take_value(reader, &instruction->operands[2]);
  } else {
    uint64_t operation = take(reader);
    if (operation >= IR_RMW_COUNT) bit_corrupt(reader->arena, "an atomic operation is unknown");
    instruction->atomic.operation = (enum ir_rmw_operation)operation;
  }
  instruction->flags = take(reader) ? IR_VOLATILE : 0;
  take_ordering_and_scope(reader, instruction);
  if (opcode == IR_CMPXCHG) {
    instruction->type = ir_exchange_type(&reader->builder.types, type);
    instruction->atomic.failure_ordering = take_ordering(reader);
    instruction->flags |= take(reader) ? IR_WEAK : 0;
  }
  instruction->alignment_log2 = bitcode_alignment(take_optional(reader), type->store_size, reader->arena);
  return instruction;
}

static struct ir_instruction *read_va_arg(struct body_reader *reader) {
  struct ir_instruction *instruction = add(reader, IR_VA_ARG, 1);
  take_type(reader);
  take_value(reader, &instruction->operands[0]);
  instruction->type = take_type(reader);
  return instruction;
}

static struct ir_instruction *read_landing_pad(struct body_reader *reader) {
  struct ir_instruction *instruction = add(reader, IR_LANDINGPAD, remaining(reader));
  instruction->type = take_type(reader);
  instruction->flags = take(reader) ? IR_CLEANUP : 0;
  instruction->operand_count = 0;
  for (uint64_t count = take(reader); count; count--) {
    take(reader); /* catch or filter, which the type tells too */
    take_typed(reader, &instruction->operands[instruction->operand_count++]);
  }
  return instruction;
}

/* Bundles' operands follow the callee. */
static void add_bundles(struct body_reader *reader, struct ir_instruction *instruction) {
  ARRAY(struct ir_bundle) bundles = {0};
  const uint64_t *end = reader->bundle_records.items + reader->bundle_records.count;
  for (reader->end = reader->bundle_records.items; reader->end != end;) {
    reader->next = reader->end + 1;
    reader->end = reader->next + reader->next[-1];
    uint64_t tag = take(reader);
    if (tag >= reader->bitcode->bundle_tags.count) bit_corrupt(reader->arena, "a bundle's tag is not defined");
    struct ir_bundle bundle = {reader->bitcode->bundle_tags.items[tag], instruction->operand_count, 0};
    while (remaining(reader)) {
      if (*reader->next == 0x80000000) break; /* metadata */
      take_typed(reader, &instruction->operands[instruction->operand_count++]);
      bundle.operand_count++;
    }
    array_push(reader->arena, &bundles, bundle);
  }
  instruction->call->bundles = bundles.items;
  instruction->call->bundle_count = bundles.count;
  reader->bundle_records.count = 0;
}

static ir_value take_metadata_argument(struct body_reader *reader, const struct ir_type *type) {
  struct ir_constant *constant = ir_new_constant(reader->arena, IR_CONSTANT_METADATA, type);
  constant->metadata = bitcode_handle(absolute(reader, take(reader)));
  note_metadata(reader, constant->metadata);
  return ir_add_constant(&reader->builder, constant);
}

/* The end of a call's record: the function type, the callee and the arguments. NULL for a debug intrinsic. */
static struct ir_instruction *read_callee_and_arguments(struct body_reader *reader, enum ir_opcode opcode,
                                                        struct ir_call call) {
  const struct ir_type *type = call.type = take_type(reader);
  if (type->kind != IR_TYPE_FUNCTION) bit_corrupt(reader->arena, "a call has no function type");
  uint32_t callee = absolute(reader, take(reader));
  if (callee < reader->builder.body->module->global_count) {
    enum ir_intrinsic intrinsic = reader->builder.body->module->globals[callee].intrinsic;
    if (unlikely(ir_is_debug_intrinsic(intrinsic)) && opcode == IR_CALL && type->element->kind == IR_TYPE_VOID) {
      bitcode_read_debug_intrinsic(reader, intrinsic);
      return NULL;
    }
  } else if (callee >= absolute(reader, 0)) {
    take_type(reader);
  }
  if (type->count > remaining(reader)) bit_corrupt(reader->arena, "a call has too few arguments");
  struct ir_instruction *instruction =
      add_screened(reader, opcode, remaining(reader) + 1 + reader->bundle_records.count);
  ir_value *operands = instruction->operands;
  bool is_valid = opcode == IR_CALL && ir_is_valid_result(type->element);
  uint32_t count = 0;
  for (; count < type->count; count++) {
    const struct ir_type *parameter = type->members[count];
    if (unlikely(parameter->kind == IR_TYPE_METADATA))
      operands[count] = take_metadata_argument(reader, parameter);
    else
      is_valid &= take_value(reader, &operands[count]) == parameter;
    is_valid &= ir_is_valid_argument(&call, count, parameter);
  }
  for (; remaining(reader); count++)
    is_valid &= ir_is_valid_argument(&call, count, take_typed(reader, &operands[count])) && type->variadic;
  const struct ir_type *pointer = use_here(reader, callee, &operands[count]);
  const struct ir_constant *constant = ir_added_constant(&reader->builder, operands[count]);
  if (constant && constant->kind == IR_CONSTANT_GLOBAL) call.callee = constant->global;
  is_valid &= constant ? call.callee && !call.callee->intrinsic : pointer && pointer->kind == IR_TYPE_POINTER;
  doubt_unless(reader, is_valid);
  call.argument_count = count;
  instruction->operand_count = count + 1;
  instruction->type = type->element;
  instruction->call = arena_raw(reader->arena, struct ir_call, 1);
  *instruction->call = call;
  if (unlikely(reader->bundle_records.count)) add_bundles(reader, instruction);
  return instruction;
}

static inline struct ir_instruction *read_call(struct body_reader *reader) {
  enum { MAY_TAIL = 1, MUST_TAIL = 1 << 14, NEVER_TAIL = 1 << 16, HAS_FLAGS = 1 << 17 };
  struct ir_call call = {.attributes = bitcode_attributes(reader->bitcode, take(reader), reader->arena)};
  uint64_t packed = take(reader);
  call.convention = packed >> 1 & 1023;
  call.tail = packed & MUST_TAIL ? IR_TAIL_MUST : packed & NEVER_TAIL ? IR_TAIL_NEVER : packed & MAY_TAIL;
  uint32_t flags = packed & HAS_FLAGS ? bitcode_fast_math(take(reader)) : 0;
  struct ir_instruction *instruction = read_callee_and_arguments(reader, IR_CALL, call);
  if (instruction) instruction->flags = flags;
  return instruction;
}

static struct ir_instruction *read_branching_call(struct body_reader *reader, enum ir_opcode opcode) {
  struct ir_call call = {.attributes = bitcode_attributes(reader->bitcode, take(reader), reader->arena)};
  call.convention = take(reader) >> (opcode == IR_CALLBR) & 1023;
  uint32_t first = take_block(reader);
  uint64_t count = opcode == IR_CALLBR ? take(reader) : 1;
  if (count > remaining(reader)) bit_corrupt(reader->arena, "an instruction's record is too short");
  const uint64_t *others = reader->next;
  reader->next += count;
  struct ir_instruction *instruction = read_callee_and_arguments(reader, opcode, call);
  struct ir_edge *successors = ir_end_block(&reader->builder, (uint32_t)count + 1);
  successors[0].block = first;
  for (uint32_t i = 0; i < count; i++) successors[i + 1].block = (uint32_t)min_u64(others[i], UINT32_MAX);
  return instruction;
}

/* Operands are taken before their block ends. */
static inline void read_branch(struct body_reader *reader) {
  bool is_conditional = remaining(reader) > 1;
  struct ir_instruction *instruction = as_void(reader, add_screened(reader, IR_BR, is_conditional));
  uint32_t first = take_block(reader);
  if (!is_conditional) {
    ir_end_block(&reader->builder, 1)->block = first;
    return;
  }
  uint32_t second = take_block(reader);
  doubt_unless(reader, take_value(reader, instruction->operands) == reader->builder.types.common->integers[1]);
  struct ir_edge *successors = ir_end_block(&reader->builder, 2);
  successors[0].block = first;
  successors[1].block = second;
}

static void read_switch(struct body_reader *reader) {
  take_type(reader);
  uint32_t count = max_u32(remaining(reader) / 2, 1);
  struct ir_instruction *instruction = as_void(reader, add(reader, IR_SWITCH, count));
  struct ir_edge *successors = ir_end_block(&reader->builder, count);
  for (uint32_t i = 0; i < count; i++) {
    uint64_t value = take(reader);
    use_value(reader, i ? (uint32_t)value : absolute(reader, value), &instruction->operands[i]);
    successors[i].block = take_block(reader);
  }
}

static void read_indirect_branch(struct body_reader *reader) {
  take_type(reader);
  take_value(reader, as_void(reader, add(reader, IR_INDIRECTBR, 1))->operands);
  struct ir_edge *successor = ir_end_block(&reader->builder, remaining(reader));
  while (remaining(reader)) successor++->block = take_block(reader);
}

static void read_exit(struct body_reader *reader, enum ir_opcode opcode) {
  struct ir_instruction *instruction =
      as_void(reader, add_screened(reader, opcode, opcode != IR_UNREACHABLE && remaining(reader)));
  const struct ir_type *type =
      instruction->operand_count ? take_typed(reader, instruction->operands) : instruction->type;
  doubt_unless(reader,
               opcode == IR_UNREACHABLE || (opcode == IR_RET && type == reader->builder.body->function->type->element));
  ir_end_block(&reader->builder, 0);
}

/* Numbers the last instruction's result. */
static inline void define(struct body_reader *reader, const struct ir_type *type, uint32_t home) {
  array_push(reader->arena, &reader->values, (struct typed_value){type, reader->builder.instructions.count - 1, home});
}

bool bitcode_read_instruction(struct body_reader *reader, uint32_t code) {
  struct ir_instruction *result;
  switch (code) {
  case BINARY: result = read_binary(reader); break;
  case CAST: result = read_cast(reader); break;
  case COMPARE: result = read_compare(reader); break;
  case SELECT: result = read_select(reader); break;
  case ADDRESS: result = read_address(reader); break;
  case PHI: result = read_phi(reader); break;
  case UNARY: result = read_unary(reader, IR_FNEG); break;
  case FREEZE: result = read_unary(reader, IR_FREEZE); break;
  case EXTRACT_ELEMENT: result = read_vector_operation(reader, IR_EXTRACTELEMENT); break;
  case INSERT_ELEMENT: result = read_vector_operation(reader, IR_INSERTELEMENT); break;
  case SHUFFLE: result = read_vector_operation(reader, IR_SHUFFLEVECTOR); break;
  case EXTRACT_VALUE: result = read_aggregate_operation(reader, IR_EXTRACTVALUE); break;
  case INSERT_VALUE: result = read_aggregate_operation(reader, IR_INSERTVALUE); break;
  case ALLOCA: result = read_alloca(reader); break;
  case LOAD: result = read_access(reader, false, false); break;
  case ATOMIC_LOAD: result = read_access(reader, false, true); break;
  case READ_MODIFY_WRITE: result = read_atomic_update(reader, IR_ATOMICRMW); break;
  case COMPARE_EXCHANGE: result = read_atomic_update(reader, IR_CMPXCHG); break;
  case VA_ARG: result = read_va_arg(reader); break;
  case LANDING_PAD: result = read_landing_pad(reader); break;
  case CALL:
    result = read_call(reader);
    if (!result || result->type->kind == IR_TYPE_VOID) return true;
    break;
  case INVOKE:
  case CALL_BRANCH:
    result = read_branching_call(reader, code == INVOKE ? IR_INVOKE : IR_CALLBR);
    if (result->type->kind != IR_TYPE_VOID) define(reader, result->type, HOME_UNKNOWN);
    return true;
  case STORE: read_access(reader, true, false); return true;
  case ATOMIC_STORE: read_access(reader, true, true); return true;
  case FENCE: take_ordering_and_scope(reader, as_void(reader, add(reader, IR_FENCE, 0))); return true;
  case BRANCH: read_branch(reader); return true;
  case SWITCH: read_switch(reader); return true;
  case INDIRECT_BRANCH: read_indirect_branch(reader); return true;
  case RETURN: read_exit(reader, IR_RET); return true;
  case RESUME: read_exit(reader, IR_RESUME); return true;
  case UNREACHABLE: read_exit(reader, IR_UNREACHABLE); return true;
  case FIRST_FUNCLET ... LAST_FUNCLET:
    unsupported(reader->arena, "Windows exception handling (catchswitch, catchpad, cleanuppad) is not supported");
  default: return false;
  }
  define(reader, result->type, ir_home_here(&reader->builder));
  return true;
}
