/* Each instruction's record. Result types are derived without checks here; ir_finish_body checks everything. */
#include "ir/bitcode/body.h"
#include "ir/make/constants.h"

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

static inline void take_value(struct body_reader *reader, ir_value *place) {
  use_value(reader, absolute(reader, take(reader)), place);
}

/* A forward reference is followed by its type. */
static inline __attribute__((always_inline)) const struct ir_type *take_typed(struct body_reader *reader,
                                                                              ir_value *place) {
  const struct ir_type *type = use_value(reader, absolute(reader, take(reader)), place);
  return likely(type) ? type : take_type(reader);
}

static inline uint32_t take_block(struct body_reader *reader) { return (uint32_t)min_u64(take(reader), UINT32_MAX); }

static inline struct ir_instruction *add(struct body_reader *reader, enum ir_opcode opcode, uint32_t operand_count) {
  return ir_add_instruction(&reader->builder, opcode, operand_count);
}

static inline struct ir_instruction *add_void(struct body_reader *reader, enum ir_opcode opcode,
                                              uint32_t operand_count) {
  struct ir_instruction *instruction = add(reader, opcode, operand_count);
  instruction->type = ir_simple_type(&reader->builder.types, IR_TYPE_VOID);
  return instruction;
}

static inline void take_flags(struct body_reader *reader, struct ir_instruction *instruction) {
  if (remaining(reader)) instruction->flags = bitcode_flags(instruction->opcode, take(reader));
}

static inline struct ir_instruction *read_binary(struct body_reader *reader) {
  struct ir_instruction *instruction = add(reader, IR_ADD, 2);
  instruction->type = take_typed(reader, &instruction->operands[0]);
  take_value(reader, &instruction->operands[1]);
  instruction->opcode = bitcode_binary_opcode(take(reader), instruction->type, reader->arena);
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
  struct ir_instruction *instruction = add(reader, IR_BITCAST, 1);
  take_typed(reader, &instruction->operands[0]);
  instruction->type = take_type(reader);
  instruction->opcode = bitcode_cast_opcode(take(reader), reader->arena);
  take_flags(reader, instruction);
  return instruction;
}

static inline struct ir_instruction *read_compare(struct body_reader *reader) {
  struct ir_instruction *instruction = add(reader, IR_ICMP, 2);
  const struct ir_type *type = take_typed(reader, &instruction->operands[0]);
  take_value(reader, &instruction->operands[1]);
  instruction->type = ir_compare_type(&reader->builder.types, type);
  instruction->predicate = (enum ir_predicate)min_u64(take(reader), UINT8_MAX);
  if (instruction->predicate <= IR_FCMP_TRUE) instruction->opcode = IR_FCMP;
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
  struct ir_instruction *instruction = add(reader, IR_GETELEMENTPTR, remaining(reader));
  instruction->flags = bitcode_address_flags(take(reader));
  instruction->source_type = take_type(reader);
  const struct ir_type *type = take_typed(reader, &instruction->operands[0]);
  uint32_t count = 1;
  for (; remaining(reader); count++)
    type = ir_shaped_like(&reader->builder.types, type, take_typed(reader, &instruction->operands[count]));
  instruction->type = type;
  instruction->operand_count = count;
  return instruction;
}

static struct ir_instruction *read_phi(struct body_reader *reader) {
  const struct ir_type *type = take_type(reader);
  uint32_t count = remaining(reader) / 2;
  struct ir_instruction *instruction = add(reader, IR_PHI, 2 * count);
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
  struct ir_instruction *instruction = add(reader, IR_ALLOCA, 1);
  instruction->source_type = take_type(reader);
  take_type(reader);
  use_value(reader, (uint32_t)take(reader), &instruction->operands[0]);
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
  struct ir_instruction *instruction = is_store ? add_void(reader, IR_STORE, 2) : add(reader, IR_LOAD, 1);
  take_typed(reader, &instruction->operands[0]);
  const struct ir_type *type = is_store ? take_typed(reader, &instruction->operands[1]) : take_type(reader);
  if (!is_store) instruction->type = type;
  instruction->alignment_log2 = bitcode_alignment(take(reader), type->alignment, reader->arena);
  instruction->flags = take(reader) ? IR_VOLATILE : 0;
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
  struct ir_instruction *instruction = add(reader, opcode, remaining(reader) + 1 + reader->bundle_records.count);
  ir_value *operand = instruction->operands;
  for (const struct ir_type *const *parameter = type->members, *const *end = parameter + type->count; parameter != end;
       parameter++, operand++) {
    if (unlikely((*parameter)->kind == IR_TYPE_METADATA))
      *operand = take_metadata_argument(reader, *parameter);
    else
      take_value(reader, operand);
  }
  while (remaining(reader)) take_typed(reader, operand++);
  use_value(reader, callee, operand);
  call.argument_count = (uint32_t)(operand - instruction->operands);
  instruction->operand_count = call.argument_count + 1;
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

static inline void read_branch(struct body_reader *reader) {
  bool is_conditional = remaining(reader) > 1;
  struct ir_instruction *instruction = add_void(reader, IR_BR, is_conditional);
  struct ir_edge *successors = ir_end_block(&reader->builder, 1 + is_conditional);
  successors[0].block = take_block(reader);
  if (!is_conditional) return;
  successors[1].block = take_block(reader);
  take_value(reader, &instruction->operands[0]);
}

static void read_switch(struct body_reader *reader) {
  take_type(reader);
  uint32_t count = max_u32(remaining(reader) / 2, 1);
  struct ir_instruction *instruction = add_void(reader, IR_SWITCH, count);
  struct ir_edge *successors = ir_end_block(&reader->builder, count);
  for (uint32_t i = 0; i < count; i++) {
    uint64_t value = take(reader);
    use_value(reader, i ? (uint32_t)value : absolute(reader, value), &instruction->operands[i]);
    successors[i].block = take_block(reader);
  }
}

static void read_indirect_branch(struct body_reader *reader) {
  take_type(reader);
  take_value(reader, add_void(reader, IR_INDIRECTBR, 1)->operands);
  struct ir_edge *successor = ir_end_block(&reader->builder, remaining(reader));
  while (remaining(reader)) successor++->block = take_block(reader);
}

static void read_exit(struct body_reader *reader, enum ir_opcode opcode) {
  struct ir_instruction *instruction = add_void(reader, opcode, opcode != IR_UNREACHABLE && remaining(reader));
  if (instruction->operand_count) take_typed(reader, instruction->operands);
  ir_end_block(&reader->builder, 0);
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
  case LOAD:
  case ATOMIC_LOAD: result = read_access(reader, false, code == ATOMIC_LOAD); break;
  case READ_MODIFY_WRITE: result = read_atomic_update(reader, IR_ATOMICRMW); break;
  case COMPARE_EXCHANGE: result = read_atomic_update(reader, IR_CMPXCHG); break;
  case VA_ARG: result = read_va_arg(reader); break;
  case LANDING_PAD: result = read_landing_pad(reader); break;
  case CALL:
  case INVOKE:
  case CALL_BRANCH:
    result = code == CALL ? read_call(reader) : read_branching_call(reader, code == INVOKE ? IR_INVOKE : IR_CALLBR);
    if (!result || result->type->kind == IR_TYPE_VOID) return true;
    break;
  case STORE:
  case ATOMIC_STORE: read_access(reader, true, code == ATOMIC_STORE); return true;
  case FENCE: take_ordering_and_scope(reader, add_void(reader, IR_FENCE, 0)); return true;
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
  array_push(reader->arena, &reader->values,
             (struct typed_value){result->type, reader->builder.instructions.count - 1});
  return true;
}
