/* The graph's view of MIPS, with the hooks that are too small for a file of their own. */
#include "dag/call.h"
#include "ir/function.h"
#include "targets/mips/legality.h"
#include "targets/mips/survey.h"
#include "targets/mips/vector/vector.h"

static const struct op_info mips_ops[] = {
#define OP(NAME, name, inputs, properties) OP_INFO(name, inputs, properties),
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
  if (dag->function->fragment->context->format->emulates_tls) {
    node_id control = dag_symbol(dag, type, global_symbol(index));
    return dag_call_runtime(dag, "__emutls_get_address", type, &control, 1);
  }
  enum ir_tls_model model = tls_model(dag, global);
  if (model == IR_TLS_GENERAL_DYNAMIC) return ask_for_tls(dag, index, PART_TLS_GENERAL);
  node_id base = model == IR_TLS_LOCAL_DYNAMIC ? ask_for_tls(dag, index, PART_TLS_MODULE) : thread_pointer(dag);
  enum mips_symbol_part offset = model == IR_TLS_LOCAL_DYNAMIC ? PART_MODULE_OFFSET
                                 : model == IR_TLS_LOCAL_EXEC  ? PART_THREAD_OFFSET
                                                               : PART_LOADED_THREAD_OFFSET;
  return dag_binary(dag, OP_ADD, base, symbol_part(dag, index, offset));
}

static bool lower_intrinsic(struct dag *dag, struct intrinsic_call *call) {
  const struct abi_value *arguments = call->signature.arguments;
  if (call->instruction->call->intrinsic != IR_INTRINSIC_CLEAR_CACHE)
    return mips_lower_state(dag, call) || mips_lower_intrinsic(dag, call);
  dag_call_runtime(dag, "__clear_cache", TYPE_VOID, (node_id[]){arguments[0].value, arguments[1].value}, 2);
  return true;
}

static void reserve_variable_registers(struct selection *s) {
  s->code->reserved.words[0] |= (uint64_t)mips_survey_of(s->dag->function)->variable_registers << MIPS_GPR(0);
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
  target->base.select =
      (struct select_target){.begin = reserve_variable_registers, .select = mips_select, .class_of = mips_class_of};
  if (cpu->has_msa || cpu->has_dsp) target->base.select.select = select_with_vectors;
}
