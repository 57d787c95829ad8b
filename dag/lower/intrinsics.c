/* The dispatch of intrinsics, and those that concern memory, the frame or only the optimizer. */
#include "dag/lower/lowering.h"

#define ID(NAME) IR_INTRINSIC_##NAME

/* The most that a generic intrinsic with a fixed signature takes. */
enum { MAX_ARGUMENTS = 6 };

bool is_ignored_intrinsic(enum ir_intrinsic intrinsic) {
  switch (intrinsic) {
  case ID(LIFETIME_START):
  case ID(LIFETIME_END):
  case ID(INVARIANT_END):
  case ID(VA_END):
  case ID(ASSUME):
  case ID(DONOTHING)... ID(NOALIAS_SCOPE_DECL):
  case ID(VAR_ANNOTATION):
  case ID(CODEVIEW_ANNOTATION):
  case ID(CONVERGENCE_ENTRY)... ID(DBG_LABEL): return true;
  default: return false;
  }
}

static uint32_t lower_in_target(struct lowering *state, const struct ir_instruction *instruction) {
  struct dag *dag = state->dag;
  struct intrinsic_call call = {
      .name = instruction->call->callee->name, .instruction = instruction, .addresses = state->values};
  describe_call(state, instruction, &call.signature);
  if (dag->target->lower_intrinsic && dag->target->lower_intrinsic(dag, &call))
    return pack_results(state, instruction->type, &call.signature);
  enum ir_intrinsic intrinsic = instruction->call->intrinsic;
  if (intrinsic == ID(READCYCLECOUNTER) || intrinsic == ID(READSTEADYCOUNTER))
    return dag_const(dag, TYPE_I64, 0); /* what they mean on a machine without the counter */
  static const char *const families[] = {"aarch64",   "amdgcn", "arm",  "bpf",  "dx",   "hexagon",
                                         "loongarch", "mips",   "nvvm", "ppc",  "r600", "riscv",
                                         "s390",      "spv",    "ve",   "wasm", "x86",  "xcore"};
  struct span rest = call.name;
  span_split(&rest, '.');
  struct span family = span_split(&rest, '.');
  for (size_t i = 0; i < COUNT_OF(families); i++)
    if (span_is(family, families[i]) && strncmp(dag->function->options->triple, families[i], family.length) != 0)
      refuse(state, "'%.*s' is %s %s intrinsic, but the target is %s", SPAN_ARGUMENTS(call.name),
             strchr("arsx", *families[i]) ? "an" : "a", families[i], dag->function->options->triple);
  refuse(state, "the intrinsic '%.*s' is not supported on %s", SPAN_ARGUMENTS(call.name),
         dag->function->options->triple);
}

/* Memory */

static struct memory_block block_operand(struct lowering *state, const struct ir_instruction *instruction,
                                         const node_id *in, uint32_t index) {
  uint64_t alignment = ir_parameter_attributes(instruction->call->attributes, index)->alignment;
  struct access access = plain_access(operand_type(state, instruction, index), log2_floor(alignment));
  access.is_volatile = immediate_operand(state, instruction, 3);
  return (struct memory_block){in[index], access};
}

static void lower_block_operation(struct lowering *state, const struct ir_instruction *instruction, const node_id *in) {
  enum ir_intrinsic intrinsic = instruction->call->intrinsic;
  struct memory_block to = block_operand(state, instruction, in, 0);
  state->has_stored = true;
  if (intrinsic == ID(MEMSET) || intrinsic == ID(MEMSET_INLINE))
    dag_fill_memory(state->dag, to, in[1], in[2], intrinsic == ID(MEMSET_INLINE));
  else
    dag_copy_memory(state->dag, to, block_operand(state, instruction, in, 1), in[2], intrinsic == ID(MEMMOVE),
                    intrinsic == ID(MEMCPY_INLINE));
}

/* On every target, a va_list is one pointer. */
static void copy_va_list(struct lowering *state, const struct ir_instruction *instruction, const node_id *in) {
  struct dag *dag = state->dag;
  dag_type type = dag->target->pointer_type;
  unsigned align_log2 = log2_floor(type_bytes(dag, type));
  node_id next = dag_load(dag, type, in[1], plain_access(operand_type(state, instruction, 1), align_log2));
  dag_store(dag, in[0], next, plain_access(operand_type(state, instruction, 0), align_log2));
}

static node_id load_relative(struct lowering *state, const struct ir_instruction *instruction, const node_id *in) {
  struct dag *dag = state->dag;
  dag_type type = node_type(dag, in[0]);
  node_id place = dag_binary(dag, OP_ADD, in[0], dag_resize(dag, in[1], type, EXTEND_SIGN));
  node_id offset = dag_load(dag, TYPE_I32, place, plain_access(operand_type(state, instruction, 0), 2));
  return dag_binary(dag, OP_ADD, in[0], dag_resize(dag, offset, type, EXTEND_SIGN));
}

static void lower_trap(struct lowering *state, const struct ir_call *call, node_id code) {
  struct span handler = ir_string_attribute(call->attributes->function, SPAN("trap-func-name"));
  if (handler.length)
    call_handler(state, arena_copy_span(state->arena, handler),
                 (struct abi_value){.value = code, .extension = EXTEND_ZERO}, (struct abi_call){.never_throws = true});
  else
    dag_op(state->dag, OP_TRAP, TYPE_VOID, call->intrinsic == ID(DEBUGTRAP), 0, 0);
}

/* False if the intrinsic is not one of those that only have an effect. */
static bool lower_effect(struct lowering *state, const struct ir_instruction *instruction, const node_id *in) {
  struct dag *dag = state->dag;
  switch (instruction->call->intrinsic) {
  case ID(MEMCPY)... ID(MEMSET_INLINE): lower_block_operation(state, instruction, in); return true;
  case ID(VA_START):
    if (!state->signature.is_variadic) dag_fail(dag, FAILURE_INPUT, "va_start in a function without '...'");
    dag->target->lower_va_start(dag, in[0]);
    return true;
  case ID(VA_COPY): copy_va_list(state, instruction, in); return true;
  case ID(STACKRESTORE):
    dag_op(dag, OP_SET_STACK, TYPE_VOID, dag_resize(dag, in[0], dag->target->stack_pointer_type, EXTEND_ZERO), 0, 0);
    return true;
  case ID(STACKPROTECTOR):
    dag_store(dag, in[1], in[0], (struct access){.space = dag->target->stack_space, .is_volatile = true});
    return true;
  case ID(PREFETCH):
    if (immediate_operand(state, instruction, 3)) /* of data */
      dag_op(dag, OP_PREFETCH, TYPE_VOID, in[0], (uint32_t)immediate_operand(state, instruction, 1),
             (uint32_t)immediate_operand(state, instruction, 2));
    return true;
  case ID(TRAP)... ID(UBSANTRAP): lower_trap(state, instruction->call, in[0]); return true;
  default: return false;
  }
}

/* The frames of callers cannot be found, for which the answer is null. */
static node_id lower_frame_query(struct lowering *state, const struct ir_instruction *instruction, const node_id *in) {
  struct dag *dag = state->dag;
  dag_type stack_type = dag->target->stack_pointer_type;
  switch (instruction->call->intrinsic) {
  case ID(STACKADDRESS):
  case ID(STACKSAVE): return dag_op(dag, OP_GET_STACK, stack_type, 0, 0, 0);
  case ID(RETURNADDRESS):
    return immediate_operand(state, instruction, 0) ? dag_const(dag, stack_type, 0)
                                                    : dag->target->lower_return_address(dag);
  case ID(FRAMEADDRESS):
    if (immediate_operand(state, instruction, 0)) return dag_const(dag, stack_type, 0);
    dag->function->frame.needs_frame_pointer = true;
    return dag_op(dag, OP_FRAME_ADDRESS, stack_type, 0, 0, 0);
  case ID(SPONENTRY): return dag_slot(dag, (struct slot){.kind = SLOT_INCOMING});
  case ID(EH_DWARF_CFA): {
    node_id entry = dag_slot(dag, (struct slot){.kind = SLOT_INCOMING});
    return dag_binary(dag, OP_ADD, entry, dag_resize(dag, in[0], stack_type, EXTEND_SIGN));
  }
  case ID(THREAD_POINTER): return dag->target->lower_thread_pointer ? dag->target->lower_thread_pointer(dag) : 0;
  case ID(STACKGUARD): return load_stack_guard(state);
  default: return 0;
  }
}

static bool is_manifest(const struct ir_constant *constant) {
  return constant && constant->kind != IR_CONSTANT_GLOBAL && constant->kind < IR_CONSTANT_EXPRESSION;
}

/* Questions that the optimizer has left open get their cautious answers. */
static node_id lower_question(struct lowering *state, const struct ir_instruction *instruction) {
  int64_t answer;
  switch (instruction->call->intrinsic) {
  case ID(IS_CONSTANT): answer = is_manifest(ir_value_constant(&state->body, instruction->operands[0])); break;
  case ID(OBJECTSIZE): answer = immediate_operand(state, instruction, 1) ? 0 : -1; break;
  case ID(EH_TYPEID_FOR):
    answer = exception_type_id(state, ir_value_constant(&state->body, instruction->operands[0]));
    break;
  case ID(ALLOW_RUNTIME_CHECK)... ID(WIDENABLE_CONDITION):
  case ID(PUBLIC_TYPE_TEST):
  case ID(VSCALE): answer = 1; break;
  case ID(GET_DYNAMIC_AREA_OFFSET):
  case ID(INVARIANT_START): answer = 0; break;
  default: return 0;
  }
  return dag_signed_const(state->dag, lower_type(state, instruction->type), answer);
}

static bool returns_its_operand(enum ir_intrinsic intrinsic) {
  switch (intrinsic) {
  case ID(LAUNDER_INVARIANT_GROUP)... ID(THREADLOCAL_ADDRESS):
  case ID(EXPECT):
  case ID(EXPECT_WITH_PROBABILITY):
  case ID(SSA_COPY):
  case ID(ANNOTATION):
  case ID(PTR_ANNOTATION): return true;
  default: return false;
  }
}

/* The barriers keep the operation in its place among calls, and its operands from being folded. */
static uint32_t lower_constrained(struct lowering *state, const struct ir_instruction *instruction, node_id *in) {
  for (uint32_t i = 0; i < MAX_ARGUMENTS && in[i]; i++) in[i] = dag_unary(state->dag, OP_BARRIER, in[i]);
  if (instruction->call->intrinsic != ID(CONSTRAINED_FCMPS) || state->dag->target->has_lanes)
    return dag_unary(state->dag, OP_BARRIER, lower_as_plain(state, instruction, in));
  struct node compare = {
      OP_FCMP, FLAG_SIGNALS, lower_type(state, instruction->type), {in[0], in[1], instruction->predicate}};
  return dag_unary(state->dag, OP_BARRIER, dag_make(state->dag, compare));
}

uint32_t lower_intrinsic(struct lowering *state, const struct ir_instruction *instruction) {
  enum ir_intrinsic intrinsic = instruction->call->intrinsic;
  if (is_ignored_intrinsic(intrinsic)) return 0;
  if (intrinsic == ID(OTHER)) return lower_in_target(state, instruction);
  if (returns_its_operand(intrinsic))
    return pack_leaves(state, instruction->type, (node_id *)leaves_of(state, instruction->operands[0]));
  uint32_t result = lower_question(state, instruction);
  if (result) return result;

  node_id in[MAX_ARGUMENTS] = {0};
  for (uint32_t i = 0; i < min_u32(instruction->call->argument_count, MAX_ARGUMENTS); i++)
    if (operand_type(state, instruction, i)->sized) in[i] = operand_of(state, instruction, i);
  if (lower_effect(state, instruction, in)) return 0;
  if (ir_intrinsics[intrinsic].family == IR_FAMILY_CONSTRAINED) return lower_constrained(state, instruction, in);
  if (ir_intrinsics[intrinsic].family == IR_FAMILY_PREDICATED) return lower_predicated(state, instruction, in);
  if (intrinsic == ID(LOAD_RELATIVE)) return load_relative(state, instruction, in);
  result = lower_arithmetic(state, instruction, intrinsic, in);
  if (!result) result = lower_vector_intrinsic(state, instruction, in);
  if (result || lower_masked_access(state, instruction, in, &result)) return result;
  result = lower_frame_query(state, instruction, in);
  if (result) return dag_resize(state->dag, result, lower_type(state, instruction->type), EXTEND_ZERO);
  return lower_in_target(state, instruction);
}
