/* The instructions that compute a value from their operands, and the dispatch to all others. */
#include "dag/lower/lowering.h"

static const uint8_t same_ops[IR_OPCODE_COUNT] = {
#define SAME(NAME) [IR_##NAME] = OP_##NAME
    SAME(ADD),    SAME(SUB),    SAME(MUL),    SAME(UDIV),    SAME(SDIV),  SAME(UREM),  SAME(SREM),
    SAME(SHL),    SAME(LSHR),   SAME(ASHR),   SAME(AND),     SAME(OR),    SAME(XOR),   SAME(FADD),
    SAME(FSUB),   SAME(FMUL),   SAME(FDIV),   SAME(FREM),    SAME(FNEG),  SAME(ZEXT),  SAME(SEXT),
    SAME(FPTOUI), SAME(FPTOSI), SAME(UITOFP), SAME(FPTRUNC), SAME(FPEXT), SAME(TRUNC), SAME(SITOFP),
#undef SAME
};

static const uint8_t int_predicates[] = {EQ, NE, UGT, UGE, ULT, ULE, SGT, SGE, SLT, SLE};

_Static_assert((int)IR_EXACT == FLAG_EXACT && (int)IR_DISJOINT == FLAG_DISJOINT && (int)IR_NNEG == FLAG_NNEG &&
                   IR_REASSOC / IR_NNAN == FLAG_REASSOC && (int)IR_FCMP_UNE == F_UNE,
               "flags and predicates carry over by their bits");

static uint8_t int_flags(uint32_t flags) {
  return (flags & IR_NSW ? FLAG_NSW : 0) | (flags & IR_NUW ? FLAG_NUW : 0) |
         (flags & (IR_EXACT | IR_DISJOINT | IR_NNEG));
}

static bool may_be_inexact(struct lowering *state, const struct ir_instruction *instruction) {
  const struct ir_metadata_table *table = &state->body.metadata;
  ir_metadata accuracy = ir_instruction_attachment(&state->body, instruction_index(state, instruction), SPAN("fpmath"));
  struct ir_node ulps = ir_node_element(table, ir_metadata_node(table, accuracy, state->arena), 0, state->arena);
  const uint64_t two_and_a_half = 0x40200000;
  return ir_node_bits(ulps, 0) >= two_and_a_half;
}

uint8_t float_flags(struct lowering *state, const struct ir_instruction *instruction) {
  uint8_t flags = (instruction->flags & IR_FAST_MATH) / IR_NNAN;
  if (state->dag->function->options->fp_contract == FP_CONTRACT_FAST) flags |= FLAG_CONTRACT;
  if (state->dag->function->options->fp_contract == FP_CONTRACT_OFF) flags &= ~FLAG_CONTRACT;
  if (instruction->flags & IR_HAS_ATTACHMENTS && may_be_inexact(state, instruction)) flags |= FLAG_INEXACT;
  return flags;
}

/* For a sum or a comparison of integers. Without optimization, rules are tried only where they often pay. */
static inline node_id make_common(struct dag *dag, struct node node) {
  if (dag->function->level) return dag_make(dag, node);
  const struct node *first = node_at(dag, node.in[0]);
  bool is_loose = node.op == OP_ICMP && node.in[2] & IF_EQUAL && node.in[2] != EQ;
  bool may_fold = first->op == OP_CONST || first->op == node.op || first->type > TYPE_I64 || is_loose;
  return may_fold ? dag_make(dag, node) : dag_make_unfolded(dag, node);
}

static node_id cast_space(struct lowering *state, const struct ir_instruction *instruction, node_id a, dag_type type) {
  struct dag *dag = state->dag;
  uint32_t from = operand_type(state, instruction, 0)->address_space, to = instruction->type->address_space;
  if (!dag->target->lower_space_cast) return dag_resize(dag, a, type, EXTEND_ZERO);
  uint32_t count = type_lanes(dag, type);
  if (!count) return dag->target->lower_space_cast(dag, a, from, to, type);
  node_id *lanes = arena_raw(state->arena, node_id, count);
  for (uint32_t i = 0; i < count; i++)
    lanes[i] = dag->target->lower_space_cast(dag, dag_extract(dag, a, i), from, to, element_type(dag, type));
  return dag_make_list(dag, OP_BUILD_VECTOR, type, lanes, count, 0);
}

node_id lower_operation(struct lowering *state, const struct ir_instruction *instruction, enum ir_opcode opcode,
                        node_id a, node_id b) {
  struct dag *dag = state->dag;
  dag_type type = lower_type(state, instruction->type);
  switch (opcode) {
  case IR_ICMP:
    return make_common(dag,
                       (struct node){OP_ICMP, 0, type, {a, b, int_predicates[instruction->predicate - IR_ICMP_EQ]}});
  case IR_FCMP:
    if (instruction->predicate == IR_FCMP_FALSE || instruction->predicate == IR_FCMP_TRUE)
      return dag_const(dag, type, instruction->predicate == IR_FCMP_TRUE);
    return dag_make(dag, (struct node){OP_FCMP, float_flags(state, instruction), type, {a, b, instruction->predicate}});
  case IR_FADD ... IR_FREM:
    return dag_make(dag, (struct node){same_ops[opcode], float_flags(state, instruction), type, {a, b}});
  case IR_FNEG:
  case IR_FPTRUNC:
  case IR_FPEXT: return dag_make(dag, (struct node){same_ops[opcode], float_flags(state, instruction), type, {a}});
  case IR_TRUNC ... IR_SITOFP:
    return dag_make(dag, (struct node){same_ops[opcode], int_flags(instruction->flags), type, {a}});
  case IR_PTRTOINT:
  case IR_INTTOPTR: return dag_resize(dag, a, type, EXTEND_ZERO);
  case IR_BITCAST: return node_type(dag, a) == type ? a : dag_cast(dag, OP_BITCAST, type, a);
  case IR_ADDRSPACECAST: return cast_space(state, instruction, a, type);
  default: return dag_make(dag, (struct node){same_ops[opcode], int_flags(instruction->flags), type, {a, b}});
  }
}

/* Addresses */

static node_id in_every_lane(struct dag *dag, node_id value, dag_type shape) {
  if (likely(!is_vector(dag, shape)) || is_vector(dag, node_type(dag, value))) return value;
  return dag_cast(dag, OP_SPLAT, with_element(dag, shape, node_type(dag, value)), value);
}

static node_id scale_index(struct dag *dag, node_id index, uint64_t scale, dag_type type, uint8_t flags) {
  index = dag_resize(dag, in_every_lane(dag, index, type), type, EXTEND_SIGN);
  if (scale == 1) return index;
  bool shifts = is_pow2(scale) && log2_floor(scale) + 1 < lane_bits(dag, type);
  node_id factor = dag_const(dag, type, shifts ? log2_floor(scale) : scale);
  return dag_make(dag, (struct node){shifts ? OP_SHL : OP_MUL, flags, type, {index, factor}});
}

/* The constant terms are added last, where a load or a store can take them as its offset. */
static inline node_id add_indices(struct lowering *state, const struct ir_instruction *instruction, node_id address,
                                  dag_type type) {
  struct dag *dag = state->dag;
  uint8_t flags = int_flags(instruction->flags) & (FLAG_NSW | FLAG_NUW);
  const struct ir_type *indexed = instruction->source_type;
  uint64_t offset = 0;
  bool is_constant = true;
  for (uint32_t i = 1; i < instruction->operand_count; i++) {
    const struct ir_constant *constant = ir_value_constant(&state->body, instruction->operands[i]);
    uint64_t index = 0;
    bool is_known = constant && ir_constant_uniform_integer(constant, &index);
    if (i > 1 && indexed->kind == IR_TYPE_STRUCT) {
      offset += indexed->offsets[index];
      indexed = indexed->members[index];
      continue;
    }
    uint64_t scale = i > 1 ? ir_member_offset(indexed, 1) : indexed->size;
    if (i > 1) indexed = indexed->element;
    if (is_known) {
      offset += (uint64_t)sign_extend(index, constant->type->bits) * scale;
    } else if (scale) {
      node_id term = scale_index(dag, operand_of(state, instruction, i), scale, type, flags);
      address = make_common(dag, (struct node){OP_ADD, flags & FLAG_NUW, type, {address, term}});
      is_constant = false;
    }
  }
  if (!offset) return address;
  if (is_constant && flags & FLAG_NSW && sign_extend(offset, min_u32(lane_bits(dag, type), 64)) > 0) flags |= FLAG_NUW;
  if (is_constant && instruction->flags & IR_INBOUNDS) flags |= FLAG_INBOUNDS;
  node_id term = dag_signed_const(dag, type, (int64_t)offset);
  return make_common(dag, (struct node){OP_ADD, flags & (FLAG_NUW | FLAG_INBOUNDS), type, {address, term}});
}

/* Indices change only as many low bits of a pointer as the datalayout says, which matters for fat pointers. */
static node_id lower_address(struct lowering *state, const struct ir_instruction *instruction) {
  struct dag *dag = state->dag;
  dag_type type = lower_type(state, instruction->type);
  node_id address = in_every_lane(dag, operand_of(state, instruction, 0), type), whole = 0;
  dag_type narrow = type;
  if (unlikely(lane_bits(dag, type) > 64)) {
    uint32_t bits = ir_layout_pointer(&dag->function->module->layout, instruction->type->address_space)->index_bits;
    narrow = with_element(dag, type, int_type(dag, bits));
    whole = address;
    address = dag_resize(dag, whole, narrow, EXTEND_ANY);
  }
  address = add_indices(state, instruction, address, narrow);
  if (likely(narrow == type)) return address;
  node_id kept =
      dag_with_const(dag, OP_SHL, dag_with_const(dag, OP_LSHR, whole, lane_bits(dag, narrow)), lane_bits(dag, narrow));
  return dag_binary(dag, OP_OR, kept, dag_resize(dag, address, type, EXTEND_ZERO));
}

/* Others */

static uint32_t lower_select(struct lowering *state, const struct ir_instruction *instruction) {
  const struct ir_type *type = instruction->type;
  node_id condition = operand_of(state, instruction, 0);
  if (likely(!ir_is_aggregate(type))) {
    node_id a = operand_of(state, instruction, 1), b = operand_of(state, instruction, 2);
    uint8_t flags = ir_holds_floats(type) ? float_flags(state, instruction) : 0;
    return dag_make(state->dag, (struct node){OP_SELECT, flags, node_type(state->dag, a), {condition, a, b}});
  }
  const node_id *a = leaves_of(state, instruction->operands[1]), *b = leaves_of(state, instruction->operands[2]);
  node_id *leaves = arena_raw(state->arena, node_id, leaf_count(type));
  for (uint32_t i = 0; i < leaf_count(type); i++) leaves[i] = dag_select(state->dag, condition, a[i], b[i]);
  return pack_leaves(state, type, leaves);
}

static uint32_t lower_freeze(struct lowering *state, const struct ir_instruction *instruction) {
  const node_id *a = leaves_of(state, instruction->operands[0]);
  node_id *leaves = arena_raw(state->arena, node_id, leaf_count(instruction->type));
  for (uint32_t i = 0; i < leaf_count(instruction->type); i++) leaves[i] = dag_unary(state->dag, OP_FREEZE, a[i]);
  return pack_leaves(state, instruction->type, leaves);
}

static node_id lower_lane_operation(struct lowering *state, const struct ir_instruction *instruction) {
  struct dag *dag = state->dag;
  dag_type type = lower_type(state, instruction->type);
  node_id a = operand_of(state, instruction, 0), b = operand_of(state, instruction, 1);
  if (instruction->opcode == IR_EXTRACTELEMENT) return dag_op(dag, OP_EXTRACT, type, a, b, 0);
  if (instruction->opcode == IR_INSERTELEMENT)
    return dag_op(dag, OP_INSERT, type, a, b, operand_of(state, instruction, 2));
  const struct ir_constant *mask = ir_value_constant(&state->body, instruction->operands[2]);
  uint32_t count = ir_lanes(instruction->type);
  uint32_t *lanes = arena_raw(state->arena, uint32_t, count);
  for (uint32_t i = 0; i < count; i++) lanes[i] = (uint32_t)ir_shuffle_lane(mask, i);
  return dag_op(dag, OP_SHUFFLE, type, a, b, dag_numbers(dag, lanes, count));
}

static node_id lower_va_arg(struct lowering *state, const struct ir_instruction *instruction) {
  const struct ir_type *type = instruction->type;
  if (ir_is_aggregate(type)) refuse(state, "va_arg of the aggregate %s is not supported", ir_type_name(type).text);
  node_id list = operand_of(state, instruction, 0);
  return state->dag->target->lower_va_arg(state->dag, list, lower_type(state, type), log2_floor(type->alignment));
}

uint32_t lower_instruction(struct lowering *state, const struct ir_instruction *instruction) {
  enum ir_opcode opcode = instruction->opcode;
  switch (opcode) {
  case IR_ADD ... IR_XOR: {
    node_id a = operand_of(state, instruction, 0), b = operand_of(state, instruction, 1);
    return dag_make(state->dag,
                    (struct node){same_ops[opcode], int_flags(instruction->flags), node_type(state->dag, a), {a, b}});
  }
  case IR_FADD ... IR_FREM:
  case IR_ICMP:
  case IR_FCMP: {
    node_id a = operand_of(state, instruction, 0);
    return lower_operation(state, instruction, opcode, a, operand_of(state, instruction, 1));
  }
  case IR_FNEG ... IR_ADDRSPACECAST:
    return lower_operation(state, instruction, opcode, operand_of(state, instruction, 0), 0);
  case IR_GETELEMENTPTR: return lower_address(state, instruction);
  case IR_LOAD: return lower_load(state, instruction);
  case IR_STORE: lower_store(state, instruction); return 0;
  case IR_CALL: return lower_call(state, instruction);
  case IR_SELECT: return lower_select(state, instruction);
  case IR_FREEZE: return lower_freeze(state, instruction);
  case IR_ALLOCA: return lower_alloca(state, instruction);
  case IR_ATOMICRMW ... IR_FENCE: return lower_atomic(state, instruction);
  case IR_VA_ARG: return lower_va_arg(state, instruction);
  case IR_EXTRACTELEMENT ... IR_SHUFFLEVECTOR: return lower_lane_operation(state, instruction);
  case IR_EXTRACTVALUE: return lower_extract_value(state, instruction);
  case IR_INSERTVALUE: return lower_insert_value(state, instruction);
  case IR_LANDINGPAD: return lower_landing_pad(state, instruction);
  default: dag_fail(state->dag, FAILURE_INTERNAL, "'%s' in the middle of a block", ir_opcode_name(opcode));
  }
}
