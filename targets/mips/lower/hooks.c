/* The graph's view of MIPS, with the hooks that are too small for a file of their own. */
#include "dag/call.h"
#include "ir/function.h"
#include "targets/mips/legality.h"
#include "targets/mips/vector/vector.h"

static const struct op_info mips_ops[] = {
#define OP(NAME, name, inputs, properties) {name, inputs, properties},
#include "dag/ops.def"
#include "targets/mips/ops.def"
#undef OP
};

static node_id thread_pointer(struct dag *dag) {
  return dag_op(dag, OP_MIPS_THREAD_POINTER, dag->target->pointer_type, 0, 0, 0);
}

static node_id symbol_part(struct dag *dag, uint32_t global, enum mips_symbol_part part) {
  return dag_op(dag, OP_MIPS_SYMBOL, dag->target->pointer_type, global_symbol(global), 0, part);
}

static node_id ask_for_tls(struct dag *dag, uint32_t global, enum mips_symbol_part part) {
  node_id entry = symbol_part(dag, global, part);
  return dag_call_runtime(dag, "__tls_get_addr", dag->target->pointer_type, &entry, 1);
}

/* The stated model, or a faster one that the kind of output allows. */
static enum ir_tls_model tls_model(const struct dag *dag, const struct ir_global *global) {
  bool is_library = mips_subtarget_of(dag->function)->is_pic && !dag->function->options->is_pie;
  enum ir_tls_model allowed = is_library ? (global->dso_local ? IR_TLS_LOCAL_DYNAMIC : IR_TLS_GENERAL_DYNAMIC)
                                         : (global->dso_local ? IR_TLS_LOCAL_EXEC : IR_TLS_INITIAL_EXEC);
  return global->tls_model > allowed ? global->tls_model : allowed;
}

static node_id lower_global(struct dag *dag, uint32_t index, dag_type type) {
  const struct ir_global *global = &dag->function->module->globals[index];
  if (!global->tls_model) return dag_symbol(dag, type, global_symbol(index));
  enum ir_tls_model model = tls_model(dag, global);
  if (model == IR_TLS_GENERAL_DYNAMIC) return ask_for_tls(dag, index, PART_TLS_GENERAL);
  node_id base = model == IR_TLS_LOCAL_DYNAMIC ? ask_for_tls(dag, index, PART_TLS_MODULE) : thread_pointer(dag);
  enum mips_symbol_part offset = model == IR_TLS_LOCAL_DYNAMIC ? PART_MODULE_OFFSET
                                 : model == IR_TLS_LOCAL_EXEC  ? PART_THREAD_OFFSET
                                                               : PART_LOADED_THREAD_OFFSET;
  return dag_binary(dag, OP_ADD, base, symbol_part(dag, index, offset));
}

/* The result of one instruction that only this file needs. */
static node_id run_instruction(struct dag *dag, struct span text, dag_type type) {
  static const struct asm_operand output = {.count = 1, .is_output = true};
  struct site_builder site = {.dag = dag,
                              .site = {.never_throws = true, .text = text, .operands = &output, .operand_count = 1}};
  site_output(&site, type, NO_REGISTER);
  return dag_result(dag, site_finish(&site, OP_ASM), 0);
}

/* C numbers the modes as the hardware does, but for swapping "to nearest" and "toward zero". */
static node_id rounding_mode(struct dag *dag) {
  if (mips_subtarget_of(dag->function)->is_soft_float) return dag_const(dag, TYPE_I32, 1);
  node_id mode = dag_with_const(dag, OP_AND, run_instruction(dag, SPAN("cfc1 $0, $$31"), TYPE_I32), 3);
  return dag_binary(dag, OP_XOR, mode, dag_cast(dag, OP_ZEXT, TYPE_I32, dag_compare_const(dag, ULT, mode, 2)));
}

/* Only the registers that hold nothing of the allocator's can be named. */
static node_id named_register_value(struct dag *dag, const struct intrinsic_call *call) {
  const struct ir_metadata_table *table = &dag->function->body->metadata;
  ir_metadata names = ir_value_constant(dag->function->body, call->instruction->operands[0])->metadata;
  struct span name = ir_node_element(table, ir_metadata_node(table, names, dag->arena), 0, dag->arena).string;
  span_take(&name, "$");
  bool is_stack = span_is(name, "sp") || span_is(name, "29");
  if (!is_stack && !span_is(name, "gp") && !span_is(name, "28"))
    dag_fail(dag, FAILURE_UNSUPPORTED, "only $sp and $gp can be read by name, not '%.*s'", SPAN_ARGUMENTS(name));
  node_id value = is_stack ? dag_op(dag, OP_GET_STACK, dag->target->pointer_type, 0, 0, 0)
                           : run_instruction(dag, SPAN("move $0, $$28"), dag->target->word_type);
  return dag_resize(dag, value, call->signature.results->type, EXTEND_SIGN);
}

static bool lower_intrinsic(struct dag *dag, struct intrinsic_call *call) {
  const struct abi_value *arguments = call->signature.arguments;
  switch (call->instruction->call->intrinsic) {
  case IR_INTRINSIC_CLEAR_CACHE:
    dag_call_runtime(dag, "__clear_cache", TYPE_VOID, (node_id[]){arguments[0].value, arguments[1].value}, 2);
    return true;
  case IR_INTRINSIC_GET_ROUNDING: call->signature.results->value = rounding_mode(dag); return true;
  case IR_INTRINSIC_READ_REGISTER:
  case IR_INTRINSIC_READ_VOLATILE_REGISTER:
    call->signature.results->value = named_register_value(dag, call);
    return true;
  default: return mips_lower_intrinsic(dag, call);
  }
}

static bool select_with_vectors(struct selection *s, const struct node *node) {
  if (node->op == OP_INTRINSIC || node->op == OP_EFFECT_INTRINSIC) return select_intrinsic(s, node);
  return (cpu_of(s)->has_dsp && select_dsp(s, node)) || (cpu_of(s)->has_msa && select_msa(s, node)) ||
         mips_select(s, node);
}

void mips_init_lowering(struct mips_target *target) {
  const struct mips_subtarget *cpu = &target->subtarget;
  dag_type pointer = (dag_type)(8 * mips_pointer_bytes(cpu));
  mips_legality(cpu, &target->legality);
  target->base.dag = (struct dag_target){
      .ops = mips_ops,
      .legality = &target->legality,
      .is_big_endian = cpu->is_big_endian,
      .pointer_type = pointer,
      .stack_pointer_type = pointer,
      .word_type = (dag_type)(8 * mips_register_bytes(cpu)),
      .has_unaligned_words = true,
      .max_inline_accesses = 16,
      .has_jump_tables = true,
      .has_runtime_library = true,
      .has_cheap_branches = true,
      .selects_constants_slowly = true,
      .max_multiply_steps = 3,
      .fold = mips_fold,
      .combine = mips_combine,
      .lower_entry = mips_lower_entry,
      .lower_return = mips_lower_return,
      .lower_call = mips_lower_call,
      .lower_va_start = mips_lower_va_start,
      .lower_va_arg = mips_lower_va_arg,
      .lower_global = lower_global,
      .lower_return_address = mips_lower_return_address,
      .lower_thread_pointer = thread_pointer,
      .lower_intrinsic = lower_intrinsic,
      .asm_constraint = mips_asm_constraint,
      .asm_clobber = mips_asm_clobber,
  };
  target->base.select = (struct select_target){.select = mips_select, .class_of = mips_class_of};
  if (cpu->has_msa || cpu->has_dsp) target->base.select.select = select_with_vectors;
}
