/* The intrinsics for machine state that the graph has no values for: named registers, the floating-point environment
 * and the unwinder's view of the frame. */
#include "ir/function.h"
#include "targets/mips/lower.h"
#include "targets/mips/survey.h"

/* The fields of the FCSR (MIPS Architecture, volume I-A). C libraries keep the whole register in a fenv_t or femode_t.
 */
enum { ROUNDING_BITS = 3, EXCEPTION_BITS = 0x3f07c };

/* An instruction that only this file needs, on a result or else on `input`. */
static node_id run_instruction(struct dag *dag, struct span text, node_id input) {
  static const struct asm_operand operands[] = {{.count = 1, .is_output = true}, {.count = 1}};
  struct site_builder site = {
      .dag = dag, .site = {.never_throws = true, .text = text, .operands = operands + !!input, .operand_count = 1}};
  if (input)
    site_input(&site, input, NO_REGISTER);
  else
    site_output(&site, TYPE_I32, NO_REGISTER);
  node_id node = site_finish(&site, OP_ASM);
  return input ? 0 : dag_result(dag, node, 0);
}

/* Software floats have one mode, and keep no flags. */
static node_id read_control(struct dag *dag) {
  if (mips_subtarget_of(dag->function)->is_soft_float) return dag_const(dag, TYPE_I32, 0);
  return run_instruction(dag, SPAN("cfc1 $0, $$31"), 0);
}

/* All but the bits of `kept`. */
static void write_control(struct dag *dag, node_id value, int32_t kept) {
  if (mips_subtarget_of(dag->function)->is_soft_float) return;
  value = dag_with_const(dag, OP_AND, dag_resize(dag, value, TYPE_I32, EXTEND_ZERO), ~kept);
  if (kept) value = dag_binary(dag, OP_OR, value, dag_with_const(dag, OP_AND, read_control(dag), kept));
  run_instruction(dag, SPAN("ctc1 $0, $$31"), value);
}

/* C numbers the modes as the hardware does, but for swapping "to nearest" and "toward zero". */
static node_id renumber_mode(struct dag *dag, node_id mode) {
  mode = dag_with_const(dag, OP_AND, mode, ROUNDING_BITS);
  return dag_binary(dag, OP_XOR, mode, dag_cast(dag, OP_ZEXT, TYPE_I32, dag_compare_const(dag, ULT, mode, 2)));
}

node_id mips_rounding_mode(struct dag *dag, dag_type type) {
  (void)type;
  return renumber_mode(dag, read_control(dag));
}

/* A mode that is not a constant may be the one that get.rounding gave. */
static void set_rounding(struct dag *dag, node_id mode) {
  if (mips_subtarget_of(dag->function)->is_soft_float && node_op(dag, mode) == OP_CONST &&
      constant_bits(node_at(dag, mode)) != ROUND_TO_NEAREST)
    dag_fail(dag, FAILURE_UNSUPPORTED, "'llvm.set.rounding' cannot change how software floats round");
  write_control(dag, renumber_mode(dag, mode), ~ROUNDING_BITS);
}

/* Only a register that holds nothing of the allocator's can be named. With abicalls, $gp is the global pointer, which
 * may be read; that is NO_REGISTER. */
static register_id named_register(struct dag *dag, const struct intrinsic_call *call, bool is_written) {
  const struct mips_subtarget *cpu = mips_subtarget_of(dag->function);
  const struct ir_metadata_table *table = &dag->function->body->metadata;
  ir_metadata names = ir_value_constant(dag->function->body, call->instruction->operands[0])->metadata;
  struct span name = ir_node_element(table, ir_metadata_node(table, names, dag->arena), 0, dag->arena).string;
  span_take(&name, "$");
  register_id reg = mips_find_register(name, cpu->abi == MIPS_O32);
  bool is_variable =
      mips_is_gpr(reg) && mips_survey_of(dag->function)->variable_registers >> mips_register_number(reg) & 1;
  if (reg == MIPS_GP && cpu->has_abicalls && (cpu->is_pic || !is_variable)) {
    if (is_written)
      dag_fail(dag, FAILURE_UNSUPPORTED, "$gp holds the global pointer here; write it only with -mno-abicalls");
    return NO_REGISTER;
  }
  if (!is_variable && reg != MIPS_SP && reg != MIPS_GP && reg != MIPS_K0 && reg != MIPS_K1)
    dag_fail(dag, FAILURE_UNSUPPORTED,
             "a global variable can be in $16 to $22, $26, $27, $gp or $sp, but not in '%.*s'", SPAN_ARGUMENTS(name));
  return reg;
}

static node_id read_register(struct dag *dag, register_id reg) {
  if (reg == MIPS_SP) return dag_op(dag, OP_GET_STACK, dag->target->pointer_type, 0, 0, 0);
  if (!reg) return dag_op(dag, OP_MIPS_GLOBAL_POINTER, dag->target->pointer_type, 0, 0, 0);
  return dag_op(dag, OP_MIPS_REGISTER, dag->target->word_type, reg, 0, 0);
}

static void write_register(struct dag *dag, register_id reg, node_id value) {
  struct buffer text = {.arena = dag->arena};
  buffer_print(&text, "move $$%u, $0", mips_register_number(reg));
  run_instruction(dag, buffer_span(&text), dag_resize(dag, value, dag->target->word_type, EXTEND_SIGN));
}

bool mips_lower_state(struct dag *dag, struct intrinsic_call *call) {
  const struct abi_value *arguments = call->signature.arguments;
  struct mips_function *function = mips_function_of(dag);
  node_id result = 0;
  switch (call->instruction->call->intrinsic) {
  case IR_INTRINSIC_GET_ROUNDING: result = mips_rounding_mode(dag, TYPE_F32); break;
  case IR_INTRINSIC_SET_ROUNDING: set_rounding(dag, arguments->value); break;
  case IR_INTRINSIC_GET_FPENV:
  case IR_INTRINSIC_GET_FPMODE: result = read_control(dag); break;
  case IR_INTRINSIC_SET_FPENV: write_control(dag, arguments->value, 0); break;
  case IR_INTRINSIC_SET_FPMODE: write_control(dag, arguments->value, EXCEPTION_BITS); break;
  case IR_INTRINSIC_RESET_FPENV: write_control(dag, dag_const(dag, TYPE_I32, 0), 0); break;
  case IR_INTRINSIC_RESET_FPMODE: write_control(dag, dag_const(dag, TYPE_I32, 0), EXCEPTION_BITS); break;
  case IR_INTRINSIC_READ_REGISTER:
  case IR_INTRINSIC_READ_VOLATILE_REGISTER: result = read_register(dag, named_register(dag, call, false)); break;
  case IR_INTRINSIC_WRITE_REGISTER: write_register(dag, named_register(dag, call, true), arguments[1].value); break;
  case IR_INTRINSIC_EH_UNWIND_INIT: function->saves_all = dag->function->frame.needs_frame_pointer = true; break;
  case IR_INTRINSIC_EH_RETURN:
    function->returns_to_handler = dag->function->frame.needs_frame_pointer = true;
    dag_op(dag, OP_MIPS_EH_RETURN, TYPE_VOID,
           dag_resize(dag, arguments[0].value, dag->target->pointer_type, EXTEND_SIGN),
           dag_resize(dag, arguments[1].value, dag->target->pointer_type, EXTEND_SIGN), 0);
    break;
  default: return false;
  }
  if (result) call->signature.results->value = dag_resize(dag, result, call->signature.results->type, EXTEND_SIGN);
  return true;
}
