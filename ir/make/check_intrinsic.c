/* ir/intrinsics.def explains the signatures. Nothing here may leave anything in the arena. */
#include "ir/make/check.h"

static void drop_argument(struct ir_instruction *instruction, uint32_t index) {
  struct ir_call *call = instruction->call;
  memmove(instruction->operands + index, instruction->operands + index + 1,
          (call->argument_count - index) * sizeof(ir_value));
  instruction->operand_count = call->argument_count--;
  call->bundle_count = 0;
  call->attributes = &ir_no_attributes;
}

/* Until LLVM 22 the alignment of a masked access was an argument after the address; now it is an attribute. */
static void take_alignment(const struct ir_body *body, struct ir_instruction *instruction, uint32_t address,
                           bool had_argument) {
  const struct ir_call *call = instruction->call;
  if (address >= call->argument_count) return;
  uint64_t alignment = ir_call_argument_attributes(call, address).alignment;
  if (had_argument && call->argument_count == 4) {
    const struct ir_constant *argument = ir_value_constant(body, instruction->operands[address + 1]);
    if (!argument || !ir_is_integer(argument->type, 32) || argument->kind != IR_CONSTANT_INTEGER) return;
    alignment = argument->bits;
    drop_argument(instruction, address + 1);
  }
  instruction->alignment_log2 = (uint8_t)(alignment ? trailing_zeros(alignment) : 0);
}

static void upgrade(const struct ir_body *body, struct ir_instruction *instruction) {
  uint32_t count = instruction->call->argument_count;
  switch (instruction->call->intrinsic) {
  case IR_INTRINSIC_LIFETIME_START:
  case IR_INTRINSIC_LIFETIME_END:
    if (count == 2) drop_argument(instruction, 0);
    break;
  case IR_INTRINSIC_MEMCPY:
  case IR_INTRINSIC_MEMMOVE:
  case IR_INTRINSIC_MEMSET:
    if (count == 5) drop_argument(instruction, 3);
    break;
  case IR_INTRINSIC_MASKED_LOAD:
  case IR_INTRINSIC_MASKED_GATHER: take_alignment(body, instruction, 0, true); break;
  case IR_INTRINSIC_MASKED_STORE:
  case IR_INTRINSIC_MASKED_SCATTER: take_alignment(body, instruction, 1, true); break;
  case IR_INTRINSIC_MASKED_EXPANDLOAD:
  case IR_INTRINSIC_VP_LOAD:
  case IR_INTRINSIC_VP_GATHER:
  case IR_INTRINSIC_VP_STRIDED_LOAD: take_alignment(body, instruction, 0, false); break;
  case IR_INTRINSIC_MASKED_COMPRESSSTORE:
  case IR_INTRINSIC_VP_STORE:
  case IR_INTRINSIC_VP_SCATTER:
  case IR_INTRINSIC_VP_STRIDED_STORE: take_alignment(body, instruction, 1, false); break;
  default: break;
  }
}

static bool is_variable(char letter) {
  return letter == 'I' || letter == 'F' || letter == 'J' || letter == 'G' || letter == 'V' || letter == 'A';
}

static bool is_pair(const struct ir_type *type) { return type->kind == IR_TYPE_STRUCT && type->count == 2; }

static bool has_lanes(const struct ir_type *type, const struct ir_type *element, uint64_t count) {
  return ir_is_vector(type) && type->element == element && type->count == count;
}

static bool matches_relative(char letter, const struct ir_type *type, const struct ir_type *bound) {
  bool same_shape = ir_is_vector(type) == ir_is_vector(bound) && ir_lanes(type) == ir_lanes(bound);
  switch (letter) {
  case 'I': return type == bound && ir_holds_integers(type);
  case 'F': return type == bound && ir_holds_floats(type);
  case 'J': return type == bound && ir_holds_integers(type) && ir_is_vector(type);
  case 'G': return type == bound && ir_holds_floats(type) && ir_is_vector(type);
  case 'V': return type == bound && ir_is_vector(type);
  case 'A': return type == bound && type->first_class;
  case 'e': return type == bound->element;
  case 'E': return has_lanes(type, bound->element, type->count);
  case 'W': return has_lanes(type, bound->element, bound->count * 2);
  case 'B': return same_shape && ir_holds_integers(type) && type->bits == 1;
  case 'i': return same_shape && ir_holds_integers(type);
  case 'f': return same_shape && ir_holds_floats(type);
  case 'P': return same_shape && ir_holds_pointers(type);
  case 'O': return is_pair(type) && type->members[0] == bound && matches_relative('B', type->members[1], bound);
  case 'X': return is_pair(type) && type->members[0] == bound && matches_relative('i', type->members[1], bound);
  case 'D': return is_pair(type) && type->members[0] == bound && type->members[1] == bound;
  default:
    return is_pair(type) && type->members[0] == type->members[1] && bound->count % 2 == 0 &&
           has_lanes(type->members[0], bound->element, bound->count / 2);
  }
}

static bool matches(char letter, const struct ir_type *type, const struct ir_type *bound) {
  switch (letter) {
  case 'v': return type->kind == IR_TYPE_VOID;
  case 'b': return ir_is_integer(type, 1);
  case 'c': return ir_is_integer(type, 8);
  case 'w': return ir_is_integer(type, 32);
  case 'l': return ir_is_integer(type, 64);
  case 'n': return type->kind == IR_TYPE_INTEGER;
  case 'p': return type->kind == IR_TYPE_POINTER;
  case 'm': return type->kind == IR_TYPE_METADATA;
  case '*': return true;
  default: return bound && matches_relative(letter, type, bound);
  }
}

static const struct ir_type *bind_variable(const struct ir_body *body, const struct ir_instruction *instruction,
                                           const char *signature) {
  if (is_variable(signature[0])) return instruction->type;
  uint32_t index = 0;
  for (const char *letter = signature + 2; *letter && index < instruction->call->argument_count; letter++) {
    if (is_variable(*letter)) return ir_value_type(body, instruction->operands[index]);
    index += *letter != '#';
  }
  return NULL;
}

static bool fits_signature(const struct ir_body *body, const struct ir_instruction *instruction,
                           const char *signature) {
  const struct ir_type *bound = bind_variable(body, instruction, signature);
  uint32_t index = 0;
  if (!matches(signature[0], instruction->type, bound)) return false;
  for (const char *letter = signature + 2; *letter; letter++, index++) {
    if (*letter == '.') return true;
    if (index == instruction->call->argument_count) return false;
    ir_value argument = instruction->operands[index];
    if (*letter == '#') {
      letter++;
      if (!ir_is_constant(argument) || ir_value_constant(body, argument)->kind != IR_CONSTANT_INTEGER) return false;
    }
    if (!matches(*letter, ir_value_type(body, argument), bound)) return false;
  }
  return index == instruction->call->argument_count;
}

static bool take_predicate(const struct ir_builder *builder, struct ir_instruction *instruction, bool is_float) {
  const struct ir_body *body = builder->body;
  ir_metadata handle = ir_value_constant(body, instruction->operands[2])->metadata;
  struct span name = ir_metadata_node(&body->metadata, handle, builder->arena).string;
  enum ir_predicate last = is_float ? IR_FCMP_TRUE : IR_ICMP_SLE;
  for (instruction->predicate = is_float ? IR_FCMP_FALSE : IR_ICMP_EQ; instruction->predicate <= last;
       instruction->predicate++)
    if (span_is(name, ir_predicate_name(instruction->predicate)))
      return is_float == ir_holds_floats(ir_value_type(body, instruction->operands[0]));
  return false;
}

static void check_prefetch(const struct ir_builder *builder, const ir_value *arguments) {
  if (ir_value_constant(builder->body, arguments[1])->bits > 1 ||
      ir_value_constant(builder->body, arguments[2])->bits > 3)
    invalid(builder->arena, "llvm.prefetch takes 0 or 1 for writing, and a locality from 0 to 3");
}

/* What a signature's letters cannot say. */
static bool obeys_own_rules(const struct ir_builder *builder, struct ir_instruction *instruction,
                            const struct ir_intrinsic_info *info) {
  const struct ir_body *body = builder->body;
  const struct ir_type *result = instruction->type, *first = ir_value_type(body, instruction->operands[0]);
  ir_value last = instruction->operands[instruction->call->argument_count - 1];
  uint64_t immediate = ir_is_constant(last) ? ir_value_constant(body, last)->bits : 0;
  if (ir_is_cast(info->opcode)) return ir_is_valid_cast(info->opcode, first, result);
  if (info->opcode == IR_ICMP || info->opcode == IR_FCMP)
    return take_predicate(builder, instruction, info->opcode == IR_FCMP);
  switch (info->plain) {
  case IR_INTRINSIC_BSWAP: return result->bits % 16 == 0;
  case IR_INTRINSIC_SCMP:
  case IR_INTRINSIC_UCMP: return result->bits >= 2;
  case IR_INTRINSIC_SMUL_FIX ... IR_INTRINSIC_UDIV_FIX_SAT: return immediate <= result->bits;
  case IR_INTRINSIC_VECTOR_EXTRACT: return immediate < first->count && result->count <= first->count - immediate;
  case IR_INTRINSIC_VECTOR_INSERT:
    return immediate < first->count && ir_value_type(body, instruction->operands[1])->count <= first->count - immediate;
  case IR_INTRINSIC_VECTOR_SPLICE: return (uint64_t)sign_extend(immediate, 32) + result->count < 2 * result->count;
  case IR_INTRINSIC_PREFETCH: check_prefetch(builder, instruction->operands); return true;
  case IR_INTRINSIC_PTRMASK: return ir_holds_pointers(result);
  default: return true;
  }
}

void ir_check_intrinsic_call(struct ir_builder *builder, struct ir_instruction *instruction) {
  const struct ir_intrinsic_info *info = &ir_intrinsics[instruction->call->intrinsic];
  upgrade(builder->body, instruction);
  if (ir_is_debug_intrinsic(info->plain) || !fits_signature(builder->body, instruction, info->signature) ||
      (instruction->call->argument_count && !obeys_own_rules(builder, instruction, info)))
    ir_reject_types(builder->arena, builder->body, instruction);
}
