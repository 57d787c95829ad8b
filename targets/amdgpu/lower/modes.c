/* The generic intrinsics that read and write the MODE register. */
#include "targets/amdgpu/legal/legal.h"
#include "targets/amdgpu/lower.h"

/* Fields, as s_getreg_b32 and s_setreg_b32 name them. */
#define HARDWARE_FIELD(number, offset, bits) ((number) | (offset) << 6 | ((bits)-1) << 11)
enum {
  ROUNDING = HARDWARE_FIELD(1, 0, 4), /* two bits for f32, and two for f16 and f64 */
  SINGLE_ROUNDING = HARDWARE_FIELD(1, 0, 2),
  OTHER_ROUNDING = HARDWARE_FIELD(1, 2, 2),
  CONTROL_MODES = HARDWARE_FIELD(1, 0, 19),
  ENVIRONMENT = HARDWARE_FIELD(1, 0, 23),
  EXCEPTIONS = HARDWARE_FIELD(3, 0, 5)
};

/* The hardware counts to nearest, up, down and toward zero, and C starts with the last. */
enum { ROUNDINGS = 4 };

static node_id read_field(struct dag *dag, unsigned field) {
  node_id name = dag_const(dag, TYPE_I32, field);
  return dag_make_list(dag, OP_EFFECT_INTRINSIC, TYPE_I32, &name, 1, AMDGPU_S_GETREG_B32);
}

/* A bfloat is computed as a float. */
node_id amdgpu_rounding_mode(struct dag *dag, dag_type type) {
  node_id setting = read_field(dag, type == TYPE_F32 || type == TYPE_BF16 ? SINGLE_ROUNDING : OTHER_ROUNDING);
  return dag_with_const(dag, OP_AND, offset_by(dag, setting, 1), ROUNDINGS - 1);
}

static void write_field(struct dag *dag, const struct intrinsic_call *call, unsigned field, node_id value) {
  node_id inputs[] = {dag_const(dag, TYPE_I32, field), dag_resize(dag, value, TYPE_I32, EXTEND_ZERO)};
  amdgpu_effect(dag, call, AMDGPU_S_SETREG_B32, TYPE_VOID, inputs, 2);
}

/* The 16 settings have numbers: C's four where both fields agree, and then the others in the order of AMDGPUUsage.
 * Gives four bits for each setting with its number, or the reverse. */
static uint64_t rounding_table(bool by_number) {
  uint64_t table = 0, next = ROUNDINGS;
  for (uint64_t single = 0; single < ROUNDINGS; single++) {
    for (uint64_t other = 0; other < ROUNDINGS; other++) {
      uint64_t setting = single | other << 2, number = single == other ? (single + 1) % ROUNDINGS : next++;
      table |= by_number ? setting << 4 * number : number << 4 * setting;
    }
  }
  return table;
}

static node_id look_up(struct dag *dag, uint64_t table, node_id index) {
  node_id entries = dag_binary(dag, OP_LSHR, dag_const(dag, TYPE_I64, table), dag_with_const(dag, OP_SHL, index, 2));
  return dag_with_const(dag, OP_AND, dag_cast(dag, OP_TRUNC, TYPE_I32, entries), 15);
}

/* LLVM leaves the values from 4 to 7 to the standard, so the mixed settings start at 8. */
static node_id skip_reserved(struct dag *dag, node_id number, int direction) {
  return dag_select(dag, dag_compare_const(dag, ULT, number, ROUNDINGS), number,
                    offset_by(dag, number, (int64_t)direction * ROUNDINGS));
}

static node_id truncate_rounding(struct dag *dag, const struct intrinsic_call *call) {
  static const char *const names[ROUNDINGS] = {"round.tonearest", "round.upward", "round.downward", "round.towardzero"};
  const struct ir_body *body = dag->function->body;
  struct span name =
      ir_metadata_node(&body->metadata, ir_value_constant(body, call->instruction->operands[1])->metadata, dag->arena)
          .string;
  const struct abi_value *value = call->signature.arguments;
  dag_type type = call->signature.results[0].type;
  dag_type from = element_type(dag, value->type), to = element_type(dag, type);
  if (!(from == TYPE_F32 && to == TYPE_F16) && !(from == TYPE_F64 && to == TYPE_F32)) return 0;
  for (unsigned mode = 0; mode < ROUNDINGS; mode++) {
    if (!span_is(name, names[mode])) continue;
    node_id before = read_field(dag, ROUNDING);
    write_field(dag, call, ROUNDING, dag_const(dag, TYPE_I32, mode | mode << 2));
    node_id narrow =
        dag_unary(dag, OP_BARRIER, dag_cast(dag, OP_FPTRUNC, type, dag_unary(dag, OP_BARRIER, value->value)));
    write_field(dag, call, ROUNDING, before);
    return narrow;
  }
  return 0;
}

bool amdgpu_lower_mode_intrinsic(struct dag *dag, struct intrinsic_call *call) {
  const struct abi_signature *signature = &call->signature;
  node_id argument = signature->argument_count ? signature->arguments[0].value : 0, result;
  switch (call->instruction->call->intrinsic) {
  case IR_INTRINSIC_SET_ROUNDING:
    write_field(dag, call, ROUNDING, look_up(dag, rounding_table(true), skip_reserved(dag, argument, -1)));
    return true;
  case IR_INTRINSIC_SET_FPMODE: write_field(dag, call, CONTROL_MODES, argument); return true;
  case IR_INTRINSIC_SET_FPENV:
    write_field(dag, call, ENVIRONMENT, argument);
    write_field(dag, call, EXCEPTIONS,
                dag_op(dag, OP_HALF, TYPE_I32, dag_resize(dag, argument, TYPE_I64, EXTEND_ZERO), 1, 0));
    return true;
  case IR_INTRINSIC_FPTRUNC_ROUND: return (signature->results[0].value = truncate_rounding(dag, call));
  case IR_INTRINSIC_GET_ROUNDING:
    result = skip_reserved(dag, look_up(dag, rounding_table(false), read_field(dag, ROUNDING)), 1);
    break;
  case IR_INTRINSIC_GET_FPMODE: result = read_field(dag, CONTROL_MODES); break;
  case IR_INTRINSIC_GET_FPENV:
    result = read_field(dag, ENVIRONMENT);
    result = dag_op(dag, OP_PAIR, TYPE_I64, result, read_field(dag, EXCEPTIONS), 0);
    break;
  default: return false;
  }
  signature->results[0].value = dag_resize(dag, result, signature->results[0].type, EXTEND_ZERO);
  return true;
}
