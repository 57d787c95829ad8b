/* The llvm.mips intrinsics. Each is named after its instruction, so the instruction table describes it: its arguments
 * are the instruction's inputs, with the one that is also the output first. The few that generic operations express
 * become those. */
#include "targets/mips/vector/vector.h"

struct call {
  struct dag *dag;
  struct span full_name, name;
  const struct abi_value *arguments;
  uint32_t argument_count;
  dag_type result;
};

static _Noreturn void reject(const struct call *call, const char *problem) {
  dag_fail(call->dag, FAILURE_INPUT, "'%.*s' %s", SPAN_ARGUMENTS(call->full_name), problem);
}

static void require_types(const struct call *call, bool are_right) {
  if (!are_right) reject(call, "is called with the wrong types");
}

static void require_feature(const struct call *call, bool is_on, const char *feature) {
  if (!is_on)
    dag_fail(call->dag, FAILURE_UNSUPPORTED, "'%.*s' needs the feature '+%s'", SPAN_ARGUMENTS(call->full_name),
             feature);
}

static node_id argument(const struct call *call, uint32_t index) {
  require_types(call, index < call->argument_count && call->arguments[index].value);
  return call->arguments[index].value;
}

static node_id integer_argument(const struct call *call, uint32_t index) {
  require_types(call, node_type(call->dag, argument(call, index)) <= TYPE_I64);
  return argument(call, index);
}

static node_id vector_argument(const struct call *call, uint32_t index) {
  require_types(call, is_msa_type(node_type(call->dag, argument(call, index))));
  return argument(call, index);
}

/* Those that generic operations express */

static node_id address_argument(const struct call *call, uint32_t index) {
  struct dag *dag = call->dag;
  node_id base = integer_argument(call, index);
  require_types(call, node_type(dag, base) == dag->target->pointer_type);
  return dag_binary(dag, OP_ADD, base,
                    dag_resize(dag, integer_argument(call, index + 1), node_type(dag, base), EXTEND_SIGN));
}

static node_id as_lane_of(const struct call *call, node_id scalar, dag_type vector) {
  require_types(call, is_msa_type(vector) && !is_float(call->dag, vector));
  return dag_resize(call->dag, scalar, element_type(call->dag, vector), EXTEND_SIGN);
}

static node_id load_vector(const struct call *call) {
  require_types(call, is_msa_type(call->result));
  return dag_load(call->dag, call->result, address_argument(call, 0), (struct access){0});
}

static node_id store_vector(const struct call *call) {
  node_id address = address_argument(call, 1);
  return dag_store(call->dag, address, vector_argument(call, 0), (struct access){0});
}

static node_id load_first_lane(const struct call *call) {
  require_types(call, is_msa_type(call->result));
  node_id lane =
      dag_load(call->dag, element_type(call->dag, call->result), address_argument(call, 0), (struct access){0});
  return dag_cast(call->dag, OP_SPLAT, call->result, lane);
}

static node_id store_first_lane(const struct call *call) {
  node_id address = address_argument(call, 1);
  return dag_store(call->dag, address, dag_extract(call->dag, vector_argument(call, 0), 0), (struct access){0});
}

static node_id fill(const struct call *call) {
  return dag_cast(call->dag, OP_SPLAT, call->result, as_lane_of(call, integer_argument(call, 0), call->result));
}

static node_id insert(const struct call *call) {
  node_id vector = vector_argument(call, 0), lane = as_lane_of(call, integer_argument(call, 2), call->result);
  require_types(call, node_type(call->dag, vector) == call->result);
  return dag_op(call->dag, OP_INSERT, call->result, vector, lane, integer_argument(call, 1));
}

static node_id copy_lane(const struct call *call) {
  struct dag *dag = call->dag;
  node_id vector = vector_argument(call, 0), index = integer_argument(call, 1);
  dag_type element = element_type(dag, node_type(dag, vector));
  require_types(call, element <= TYPE_I64 && call->result && call->result <= TYPE_I64);
  index = dag_with_const(dag, OP_AND, index, type_lanes(dag, node_type(dag, vector)) - 1);
  bool is_signed = span_starts_with(call->name, SPAN("copy.s"));
  return dag_resize(dag, dag_op(dag, OP_EXTRACT, element, vector, index, 0), call->result,
                    is_signed ? EXTEND_SIGN : EXTEND_ZERO);
}

static node_id move(const struct call *call) { return vector_argument(call, 0); }

static node_id add_scaled(const struct call *call) {
  node_id base = integer_argument(call, 0), index = integer_argument(call, 1);
  require_types(call, node_type(call->dag, base) == node_type(call->dag, index));
  return dag_binary(call->dag, OP_ADD, base, dag_binary(call->dag, OP_SHL, index, integer_argument(call, 2)));
}

static node_id load_indexed(const struct call *call) {
  dag_type type = span_is(call->name, "lwx") ? TYPE_I32 : span_is(call->name, "lhx") ? TYPE_I16 : TYPE_I8;
  node_id value =
      dag_load(call->dag, type, address_argument(call, 0), (struct access){.align_log2 = log2_floor(type / 8)});
  return dag_resize(call->dag, value, TYPE_I32, type == TYPE_I8 ? EXTEND_ZERO : EXTEND_SIGN);
}

/* The instruction is defined only for an odd number of bytes. */
static node_id align_by_halves(const struct call *call) {
  node_id high = integer_argument(call, 0), low = integer_argument(call, 1);
  uint64_t bytes;
  if (!match_const(call->dag, integer_argument(call, 2), &bytes) || (bytes != 0 && bytes != 2)) return 0;
  require_types(call, node_type(call->dag, high) == TYPE_I32 && node_type(call->dag, low) == TYPE_I32);
  return dag_op(call->dag, OP_FSHL, TYPE_I32, high, low, dag_const(call->dag, TYPE_I32, 8 * bytes));
}

/* 0 if it is not one of them. */
static node_id lower_generic(const struct call *call) {
  static const struct {
    const char *prefix;
    node_id (*lower)(const struct call *call);
    bool is_dsp;
  } generic[] = {{"ld.", load_vector, false},       {"st.", store_vector, false}, {"ldr.", load_first_lane, false},
                 {"str.", store_first_lane, false}, {"fill.", fill, false},       {"ldi.", fill, false},
                 {"insert.", insert, false},        {"copy.", copy_lane, false},  {"move.v", move, false},
                 {"lsa", add_scaled, false},        {"dlsa", add_scaled, false},  {"lwx", load_indexed, true},
                 {"lhx", load_indexed, true},       {"lbux", load_indexed, true}, {"balign", align_by_halves, true}};
  const struct mips_subtarget *cpu = mips_subtarget_of(call->dag->function);
  for (size_t i = 0; i < COUNT_OF(generic); i++) {
    if (!span_starts_with(call->name, span_of(generic[i].prefix))) continue;
    require_feature(call, generic[i].is_dsp ? cpu->has_dsp : cpu->has_msa, generic[i].is_dsp ? "dsp" : "msa");
    return generic[i].lower(call);
  }
  return 0;
}

/* Those that are one instruction */

/* Intrinsics have dots for underscores. The form that takes a register for an immediate has a v after its first word.
 */
static bool names_row(struct span name, const char *mnemonic, bool takes_register) {
  for (size_t i = 0; i <= name.length; i++) {
    char letter = (char)(i < name.length ? name.data[i] : 0);
    if (takes_register && (letter == '.' || !letter)) {
      if (*mnemonic++ != 'v') return false;
      takes_register = false;
    }
    if (letter != (*mnemonic == '_' ? '.' : *mnemonic)) return false;
    if (!*mnemonic++) return i == name.length;
  }
  return false;
}

/* 0 if there is none. */
static unsigned find_opcode(struct span name, bool takes_register) {
  enum { EXTENSIONS = MIPS_NEEDS_MSA | MIPS_NEEDS_DSP | MIPS_NEEDS_DSP2 | MIPS_NEEDS_HI_LO };
  for (unsigned opcode = M_FIRST_TARGET; opcode < MIPS_OPCODE_LIMIT; opcode++) {
    const struct mips_row *row = mips_row(opcode);
    if (row->info.name[0] == name.data[0] && row->needs & EXTENSIONS && names_row(name, row->info.name, takes_register))
      return opcode;
  }
  return 0;
}

static bool suits(const struct dag *dag, const struct mips_field *field, dag_type type) {
  if (field->kind == KIND_VECTOR) return is_msa_type(type);
  return field->kind == KIND_ACC ? type == TYPE_I64
                                 : type == TYPE_I32 || (is_dsp_type(type) && mips_subtarget_of(dag->function)->has_dsp);
}

/* 0 if the field is a number that cannot hold it. */
static node_id input_for(const struct call *call, const struct mips_field *field, node_id value) {
  struct dag *dag = call->dag;
  require_types(call, suits(dag, field, node_type(dag, value)));
  if (field->kind == KIND_ACC) {
    node_id low = dag_op(dag, OP_HALF, TYPE_I32, value, 0, 0), high = dag_op(dag, OP_HALF, TYPE_I32, value, 1, 0);
    return dag_op(dag, OP_MIPS_ACCUMULATOR, TYPE_SPECIAL, low, high, 0);
  }
  if (node_type(dag, value) == TYPE_V8F16) return dag_cast(dag, OP_BITCAST, TYPE_V8I16, value);
  if (field->kind <= KIND_HIDDEN) return value;
  const struct node *node = node_at(dag, value);
  return node->op == OP_CONST && mips_field_holds(field, (int32_t)node->in[0]) ? value : 0;
}

static const struct mips_field *result_field(const struct mips_row *row) {
  const struct mips_field *first = &mips_fields[row->fields[0]];
  if (row->info.properties & MIPS_JUMPS) return &mips_fields[FIELD_RD];
  return first->flags & FIELD_WRITTEN ? first : NULL;
}

/* 0 if an immediate is no constant or does not fit. */
static node_id lower_instruction(const struct call *call, unsigned opcode) {
  struct dag *dag = call->dag;
  const struct mips_row *row = mips_row(opcode);
  const struct mips_field *result = result_field(row);
  node_id inputs[MIPS_MAX_OPERANDS];
  uint32_t count = 0, next = (row->info.properties & OPCODE_TIES_LAST) != 0;
  for (const uint8_t *name = row->fields; *name; name++) {
    const struct mips_field *field = &mips_fields[*name];
    if (field->flags & FIELD_WRITTEN || field->kind == KIND_TARGET) continue;
    inputs[count] = *name == FIELD_OLD ? input_for(call, result, argument(call, 0))
                                       : input_for(call, field, argument(call, next++));
    if (!inputs[count++]) return 0;
  }
  require_types(call, next == call->argument_count && (result ? suits(dag, result, call->result) : !call->result));

  bool is_accumulator = result && result->kind == KIND_ACC;
  dag_type type = is_accumulator ? TYPE_SPECIAL : call->result == TYPE_V8F16 ? TYPE_V8I16 : call->result;
  node_id value = dag_make_list(dag, row->info.properties & MIPS_USES_STATUS ? OP_EFFECT_INTRINSIC : OP_INTRINSIC, type,
                                inputs, count, opcode);
  if (!is_accumulator) return type == call->result ? value : dag_cast(dag, OP_BITCAST, call->result, value);
  node_id low = dag_cast(dag, OP_MIPS_LO, TYPE_I32, value), high = dag_cast(dag, OP_MIPS_HI, TYPE_I32, value);
  return dag_op(dag, OP_PAIR, TYPE_I64, low, high, 0);
}

static node_id lower_by_table(const struct call *call) {
  const struct mips_subtarget *cpu = mips_subtarget_of(call->dag->function);
  unsigned opcode = find_opcode(call->name, false);
  if (!opcode) return 0;
  unsigned needs = mips_row(opcode)->needs;
  require_feature(call, cpu->has_msa || !(needs & MIPS_NEEDS_MSA), "msa");
  require_feature(call, cpu->has_dspr2 || !(needs & MIPS_NEEDS_DSP2), "dspr2");
  require_feature(call, cpu->has_dsp || needs & MIPS_NEEDS_MSA, "dsp");
  node_id value = lower_instruction(call, opcode);
  if (value) return value;
  opcode = needs & MIPS_NEEDS_MSA ? 0 : find_opcode(call->name, true);
  if (!opcode) reject(call, "needs an operand that is a constant in range");
  return lower_instruction(call, opcode);
}

bool mips_lower_intrinsic(struct dag *dag, struct intrinsic_call *intrinsic) {
  struct abi_signature *signature = &intrinsic->signature;
  struct call call = {dag,
                      intrinsic->name,
                      intrinsic->name,
                      signature->arguments,
                      signature->argument_count,
                      signature->result_count ? signature->results[0].type : TYPE_VOID};
  if (!span_take(&call.name, "llvm.mips.") || !call.name.length) return false;
  node_id value = lower_generic(&call);
  if (!value) value = lower_by_table(&call);
  if (!value) return false;
  require_types(&call, signature->result_count <= 1 && node_type(dag, value) == call.result);
  if (signature->result_count) signature->results[0].value = value;
  return true;
}

bool select_intrinsic(struct selection *s, const struct node *node) {
  unsigned opcode = node->in[2], count = 0;
  const struct mips_row *row = mips_row(opcode);
  const uint8_t *name = row->fields;
  struct operand operands[MIPS_MAX_OPERANDS];
  if (node->type) operands[count++] = select_result(s);
  if (row->info.properties & MIPS_JUMPS) {
    operands[count++] = immediate_operand(opcode);
    opcode = MIPS_BRANCH_VALUE;
  } else if (node->type) {
    name++;
  }
  for (uint32_t i = 0; i < node->in[1]; i++, name++) {
    node_id input = node_inputs(s->dag, node)[i];
    bool is_number = mips_fields[*name].kind > KIND_HIDDEN;
    operands[count++] = is_number ? immediate_operand(node_in(s->dag, input, 0)) : select_use(s, input);
  }
  select_emit(s, opcode, node->type != TYPE_VOID, operands, count);
  return true;
}
