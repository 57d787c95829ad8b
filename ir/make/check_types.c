/* The type rules of the instructions that neither call nor branch. */
#include "base/buffer.h"
#include "ir/make/check.h"

void ir_reject_types(struct arena *arena, const struct ir_body *body, const struct ir_instruction *instruction) {
  bool is_call = ir_is_call(instruction->opcode);
  uint32_t count = is_call ? instruction->call->argument_count : instruction->operand_count;
  ir_refuse_large_value(arena, instruction->type);
  for (uint32_t i = 0; i < count; i++) ir_refuse_large_value(arena, ir_value_type(body, instruction->operands[i]));
  struct buffer text = {.arena = arena};
  buffer_print(&text, "'%s'", ir_opcode_name(instruction->opcode));
  if (is_call && instruction->call->callee)
    buffer_print(&text, " of '%.*s'", SPAN_ARGUMENTS(instruction->call->callee->name));
  buffer_print(&text, " has the wrong type or kind of operand: it takes (");
  for (uint32_t i = 0; i < min_u32(count, 8); i++)
    buffer_print(&text, "%s%s", i ? ", " : "", ir_type_name(ir_value_type(body, instruction->operands[i])).text);
  invalid(arena, "%s%s) and gives %s", (const char *)text.data, count > 8 ? ", ..." : "",
          ir_type_name(instruction->type).text);
}

static inline bool same_shape(const struct ir_type *a, const struct ir_type *b) {
  return ir_is_vector(a) ? ir_is_vector(b) && a->count == b->count : !ir_is_vector(b);
}

static inline bool is_condition_for(const struct ir_type *condition, const struct ir_type *value) {
  return ir_holds_integers(condition) && condition->bits == 1 && same_shape(condition, value);
}

static bool is_valid_bitcast(const struct ir_type *from, const struct ir_type *to) {
  if (!from->sized || ir_is_aggregate(from) || ir_is_aggregate(to)) return false;
  if (ir_holds_pointers(from) != ir_holds_pointers(to) || from->address_space != to->address_space) return false;
  return (uint64_t)from->bits * ir_lanes(from) == (uint64_t)to->bits * ir_lanes(to);
}

static inline bool is_valid_cast(enum ir_opcode opcode, const struct ir_type *from, const struct ir_type *to) {
  if (!same_shape(from, to)) return false;
  switch (opcode) {
  case IR_TRUNC: return ir_holds_integers(from) && ir_holds_integers(to) && from->bits > to->bits;
  case IR_ZEXT:
  case IR_SEXT: return ir_holds_integers(from) && ir_holds_integers(to) && from->bits < to->bits;
  case IR_FPTOUI:
  case IR_FPTOSI: return ir_holds_floats(from) && ir_holds_integers(to);
  case IR_UITOFP:
  case IR_SITOFP: return ir_holds_integers(from) && ir_holds_floats(to);
  case IR_FPTRUNC: return ir_holds_floats(from) && ir_holds_floats(to) && from->bits > to->bits;
  case IR_FPEXT: return ir_holds_floats(from) && ir_holds_floats(to) && from->bits < to->bits;
  case IR_PTRTOINT: return ir_holds_pointers(from) && ir_holds_integers(to);
  case IR_INTTOPTR: return ir_holds_integers(from) && ir_holds_pointers(to);
  default: return ir_holds_pointers(from) && ir_holds_pointers(to) && from->address_space != to->address_space;
  }
}

bool ir_is_valid_cast(enum ir_opcode opcode, const struct ir_type *from, const struct ir_type *to) {
  return to->sized && (opcode == IR_BITCAST ? is_valid_bitcast(from, to) : is_valid_cast(opcode, from, to));
}

static inline bool is_valid_address(const struct ir_body *body, const struct ir_instruction *instruction) {
  const struct ir_type *result = instruction->type, *indexed = instruction->source_type;
  const struct ir_type *base = ir_value_type(body, instruction->operands[0]);
  if (!ir_holds_pointers(result) || ir_scalar_type(base) != ir_scalar_type(result)) return false;
  if (ir_is_vector(base) && base != result) return false;
  bool has_vector = ir_is_vector(base);
  for (uint32_t i = 1; i < instruction->operand_count; i++) {
    const struct ir_type *index = ir_value_type(body, instruction->operands[i]);
    if (unlikely(index->kind != IR_TYPE_INTEGER)) {
      if (!ir_holds_integers(index) || !same_shape(index, result)) return false;
      has_vector = true;
    }
    indexed = ir_selected_type(indexed, i, ir_value_constant(body, instruction->operands[i]));
    if (!indexed) return false;
  }
  return has_vector == ir_is_vector(result);
}

static bool is_valid_shuffle(const struct ir_type *result, const struct ir_type *source,
                             const struct ir_constant *mask) {
  if (!mask || mask->kind == IR_CONSTANT_EXPRESSION || !ir_is_vector(result) || !ir_is_vector(source)) return false;
  if (result->element != source->element || !same_shape(result, mask->type) || !ir_is_integer(mask->type->element, 32))
    return false;
  for (uint32_t lane = 0; lane < result->count; lane++) {
    struct ir_constant storage;
    const struct ir_constant *pick = ir_constant_member(mask, lane, &storage);
    if (!ir_constant_is_undefined(pick) && (pick->kind != IR_CONSTANT_INTEGER || pick->bits >= 2 * source->count))
      return false;
  }
  return true;
}

static bool can_be_atomic(const struct ir_type *type) {
  uint64_t bits = (uint64_t)type->bits * ir_lanes(type);
  return type->sized && !ir_is_aggregate(type) && bits >= 8 && is_pow2(bits);
}

static bool is_valid_atomic(const struct ir_instruction *instruction, const struct ir_type *value) {
  enum ir_ordering ordering = instruction->atomic.ordering, failure = instruction->atomic.failure_ordering;
  enum ir_rmw_operation operation = instruction->atomic.operation;
  if (!can_be_atomic(value)) return false;
  switch (instruction->opcode) {
  case IR_LOAD: return ordering != IR_RELEASE && ordering != IR_ACQ_REL;
  case IR_STORE: return ordering != IR_ACQUIRE && ordering != IR_ACQ_REL;
  case IR_CMPXCHG:
    return (value->kind == IR_TYPE_INTEGER || value->kind == IR_TYPE_POINTER) && ordering >= IR_MONOTONIC &&
           (failure == IR_MONOTONIC || failure == IR_ACQUIRE || failure == IR_SEQ_CST) &&
           instruction->type->members[0] == value;
  default:
    if (ordering < IR_MONOTONIC || instruction->type != value) return false;
    if ((operation >= IR_RMW_FADD && operation <= IR_RMW_FMIN) || operation >= IR_RMW_FMAXIMUM)
      return ir_holds_floats(value);
    return operation == IR_RMW_XCHG || value->kind == IR_TYPE_INTEGER;
  }
}

static bool has_valid_clauses(const struct ir_body *body, const struct ir_instruction *pad) {
  for (uint32_t i = 0; i < pad->operand_count; i++) {
    const struct ir_constant *clause = ir_value_constant(body, pad->operands[i]);
    if (!clause) return false;
    const struct ir_type *type = clause->type->kind == IR_TYPE_ARRAY ? clause->type->element : clause->type;
    if (type->kind != IR_TYPE_POINTER || !clause->type->first_class) return false;
  }
  return pad->operand_count || pad->flags & IR_CLEANUP;
}

static inline bool is_well_typed(struct arena *arena, const struct ir_body *body,
                                 const struct ir_instruction *instruction) {
#define OPERAND(index) ir_value_type(body, instruction->operands[index])
  const struct ir_type *type = instruction->type;
  switch (instruction->opcode) {
  case IR_ADD ... IR_FREM: return OPERAND(0) == type && ir_is_valid_binary(instruction->opcode, type, OPERAND(1));
  case IR_FNEG: return ir_holds_floats(type) && OPERAND(0) == type;
  case IR_TRUNC ... IR_ADDRSPACECAST: return ir_is_valid_cast(instruction->opcode, OPERAND(0), type);
  case IR_ICMP:
  case IR_FCMP:
    return ir_is_valid_compare(instruction->opcode, instruction->predicate, OPERAND(0), OPERAND(1)) &&
           is_condition_for(type, OPERAND(0));
  case IR_SELECT:
    return type->first_class && OPERAND(1) == type && OPERAND(2) == type &&
           (ir_is_integer(OPERAND(0), 1) || is_condition_for(OPERAND(0), type));
  case IR_FREEZE: return type->first_class && OPERAND(0) == type;
  case IR_GETELEMENTPTR: return is_valid_address(body, instruction);
  case IR_ALLOCA: return instruction->source_type->sized && OPERAND(0)->kind == IR_TYPE_INTEGER;
  case IR_LOAD:
    return ir_is_valid_access(OPERAND(0), type) &&
           (!instruction->atomic.ordering || is_valid_atomic(instruction, type));
  case IR_STORE:
    return ir_is_valid_access(OPERAND(0), OPERAND(1)) &&
           (!instruction->atomic.ordering || is_valid_atomic(instruction, OPERAND(1)));
  case IR_ATOMICRMW: return OPERAND(0)->kind == IR_TYPE_POINTER && is_valid_atomic(instruction, OPERAND(1));
  case IR_CMPXCHG:
    return OPERAND(0)->kind == IR_TYPE_POINTER && OPERAND(1) == OPERAND(2) && is_valid_atomic(instruction, OPERAND(1));
  case IR_FENCE: return instruction->atomic.ordering >= IR_ACQUIRE;
  case IR_VA_ARG: return type->first_class && OPERAND(0)->kind == IR_TYPE_POINTER;
  case IR_EXTRACTELEMENT:
    return ir_is_vector(OPERAND(0)) && OPERAND(0)->element == type && OPERAND(1)->kind == IR_TYPE_INTEGER;
  case IR_INSERTELEMENT:
    return ir_is_vector(type) && OPERAND(0) == type && OPERAND(1) == type->element &&
           OPERAND(2)->kind == IR_TYPE_INTEGER;
  case IR_SHUFFLEVECTOR:
    return OPERAND(0) == OPERAND(1) &&
           is_valid_shuffle(type, OPERAND(0), ir_value_constant(body, instruction->operands[2]));
  case IR_EXTRACTVALUE:
    return OPERAND(0)->first_class &&
           ir_indexed_type(arena, OPERAND(0), ir_indices(instruction), instruction->index_count) == type;
  case IR_INSERTVALUE:
    return type->first_class && OPERAND(0) == type &&
           ir_indexed_type(arena, type, ir_indices(instruction), instruction->index_count) == OPERAND(1);
  case IR_LANDINGPAD: return type->first_class && has_valid_clauses(body, instruction);
  default: return false;
  }
#undef OPERAND
}

void ir_check_operation(struct arena *arena, const struct ir_body *body, const struct ir_instruction *instruction) {
  if (unlikely(!is_well_typed(arena, body, instruction))) ir_reject_types(arena, body, instruction);
}
