/* The intrinsics that ask about the launch or control the wave. Pure ones are in legal/. */
#include "targets/amdgpu/legal/legal.h"
#include "targets/amdgpu/lower.h"

bool amdgpu_is_intrinsic(struct span name, const char *wanted) {
  /* A name is tried against long lists, and most of their entries differ at once. */
  for (; *wanted; wanted++, name.data++, name.length--)
    if (!name.length || *name.data != *wanted) return false;
  while (name.length) {
    if (!span_take(&name, ".")) return false;
    struct span suffix = span_split(&(struct span){name.data, name.length}, '.');
    if (span_starts_with(suffix, SPAN("s_")) || span_starts_with(suffix, SPAN("sl_"))) return true; /* a struct */
    bool is_type = suffix.length > 1 && strchr("ifpvba", suffix.data[0]) && suffix.data[suffix.length - 1] >= '0' &&
                   suffix.data[suffix.length - 1] <= '9';
    if (!is_type) return false;
    name = (struct span){name.data + suffix.length, name.length - suffix.length};
  }
  return true;
}

void amdgpu_refuse_arguments(struct dag *dag, const struct intrinsic_call *call) {
  dag_fail(dag, FAILURE_INPUT, "'%.*s' is declared with the wrong arguments", SPAN_ARGUMENTS(call->name));
}

node_id amdgpu_argument(struct dag *dag, const struct intrinsic_call *call, uint32_t index, dag_type type) {
  if (index >= call->signature.argument_count || call->signature.arguments[index].type != type)
    amdgpu_refuse_arguments(dag, call);
  return call->signature.arguments[index].value;
}

uint32_t amdgpu_immediate(struct dag *dag, const struct intrinsic_call *call, uint32_t index) {
  uint64_t value;
  if (index >= call->signature.argument_count || !match_const(dag, call->signature.arguments[index].value, &value))
    dag_fail(dag, FAILURE_INPUT, "argument %u of '%.*s' must be a constant", index + 1, SPAN_ARGUMENTS(call->name));
  return (uint32_t)value;
}

void amdgpu_require(struct dag *dag, const struct intrinsic_call *call, unsigned opcode) {
  const struct amdgpu_chip *chip = amdgpu_chip_of(dag->function);
  if (!amdgpu_has(chip, opcode))
    dag_fail(dag, FAILURE_UNSUPPORTED, "%s has no instruction for '%.*s'", chip->name, SPAN_ARGUMENTS(call->name));
}

node_id amdgpu_effect(struct dag *dag, const struct intrinsic_call *call, unsigned opcode, dag_type type,
                      const node_id *inputs, uint32_t count) {
  if (opcode != AMDGPU_BALLOT && !amdgpu_has(amdgpu_chip_of(dag->function), opcode)) {
    if (amdgpu_trap_if_foreign(dag)) return type == TYPE_VOID ? 0 : dag_undef(dag, type);
    amdgpu_require(dag, call, opcode);
  }
  return dag_make_list(dag, OP_EFFECT_INTRINSIC, type, inputs, count, opcode);
}

static node_id workitem_id(struct dag *dag, unsigned dimension) {
  enum { FIELD_BITS = 10 };
  const struct amdgpu_function *function = amdgpu_function_of(dag->function);
  uint32_t size =
      function->required_workgroup[dimension] ? function->required_workgroup[dimension] : function->max_workgroup;
  if (size <= 1) return dag_const(dag, TYPE_I32, 0);
  node_id id = dag_with_const(dag, OP_LSHR, amdgpu_input(dag, AMDGPU_WORKITEM_IDS), (int64_t)FIELD_BITS * dimension);
  if (!function->is_kernel || dimension + 1 < function->dimensions)
    return dag_with_const(dag, OP_AND, id, (int64_t)low_mask(min_u32(log2_ceil(size), FIELD_BITS)));
  return dag_op(dag, OP_ASSUME_ZEXT, TYPE_I32, id, log2_ceil(size), 0);
}

static node_id wave_id(struct dag *dag) {
  enum { FIELD_START = 25, FIELD_MASK = 31 };
  node_id fields = dag_op(dag, OP_GPU_APERTURE, TYPE_I32, AMDGPU_TTMP(8), 0, 0);
  return dag_with_const(dag, OP_AND, dag_with_const(dag, OP_LSHR, fields, FIELD_START), FIELD_MASK);
}

node_id amdgpu_is_in_aperture(struct dag *dag, node_id pointer, register_id aperture) {
  node_id base = dag_op(dag, OP_HALF, TYPE_I32, dag_op(dag, OP_GPU_APERTURE, TYPE_I64, aperture, 0, 0), 1, 0);
  return dag_compare(dag, EQ, dag_op(dag, OP_HALF, TYPE_I32, pointer, 1, 0), base);
}

/* On these chips each workgroup is a cluster by itself. */
static node_id ask_about_cluster(struct dag *dag, struct span name) {
  static const char *const ids[] = {"id.x", "id.y", "id.z"};
  bool is_within = span_take(&name, "workgroup.");
  if (is_within) span_take(&name, "max.");
  for (unsigned i = 0; i < COUNT_OF(ids); i++)
    if (span_is(name, ids[i]))
      return is_within ? dag_const(dag, TYPE_I32, 0) : amdgpu_input(dag, AMDGPU_WORKGROUP_X + i);
  return is_within && span_is(name, "flat.id") ? dag_const(dag, TYPE_I32, 0) : 0;
}

static node_id ask_about_launch(struct dag *dag, const struct intrinsic_call *call, struct span name) {
  static const char *const inputs[] = {"dispatch.ptr",   "queue.ptr",      "implicitarg.ptr", "dispatch.id",
                                       "workgroup.id.x", "workgroup.id.y", "workgroup.id.z",  "lds.kernel.id"};
  static const char *const workitems[] = {"workitem.id.x", "workitem.id.y", "workitem.id.z"};
  const struct abi_signature *signature = &call->signature;
  if (signature->argument_count == 1 && signature->arguments[0].type == TYPE_I64) {
    if (span_is(name, "is.shared"))
      return amdgpu_is_in_aperture(dag, signature->arguments[0].value, AMDGPU_SHARED_BASE);
    if (span_is(name, "is.private"))
      return amdgpu_is_in_aperture(dag, signature->arguments[0].value, AMDGPU_PRIVATE_BASE);
  }
  if (signature->argument_count == 1 && amdgpu_is_intrinsic(name, "addrspacecast.nonnull")) {
    uint32_t from = ir_value_type(dag->function->body, call->instruction->operands[0])->address_space;
    return dag->target->lower_space_cast(dag, signature->arguments[0].value, from,
                                         call->instruction->type->address_space, signature->results[0].type);
  }
  if (signature->argument_count) return 0;
  if (span_take(&name, "cluster.")) return ask_about_cluster(dag, name);
  if (span_is(name, "wave.id") && amdgpu_chip_of(dag->function)->has_architected_ids) return wave_id(dag);
  for (unsigned i = 0; i < COUNT_OF(inputs); i++)
    if (span_is(name, inputs[i])) return amdgpu_input(dag, i);
  for (unsigned i = 0; i < COUNT_OF(workitems); i++)
    if (span_is(name, workitems[i])) return workitem_id(dag, i);
  if (span_is(name, "kernarg.segment.ptr"))
    return amdgpu_function_of(dag->function)->is_kernel ? amdgpu_lowering_of(dag)->inputs[AMDGPU_ARGUMENT_POINTER]
                                                        : dag_const(dag, TYPE_I64, 0);
  if (span_is(name, "wavefrontsize")) return dag_const(dag, TYPE_I32, amdgpu_chip_of(dag->function)->wave_size);
  return span_is(name, "groupstaticsize") ? dag_const(dag, TYPE_I32, amdgpu_static_lds_bytes(dag->function)) : 0;
}

/* Each strategy of iglp.opt has some kinds of instruction interleaved with the matrix multiplies. The masks are those
 * of sched.barrier; AMDGPUUsage has both lists. */
static bool interleave(struct dag *dag, const struct intrinsic_call *call) {
  enum { MATRIX = 0x8, MEMORY = 0x10, LDS = 0x80, LDS_READ = 0x100, TRANSCENDENTAL = 0x400 };
  static const uint16_t strategies[] = {LDS, LDS | MEMORY, TRANSCENDENTAL | LDS_READ, TRANSCENDENTAL};
  uint32_t strategy = amdgpu_immediate(dag, call, 0);
  if (strategy >= COUNT_OF(strategies))
    dag_fail(dag, FAILURE_INPUT, "'llvm.amdgcn.iglp.opt' has no strategy %u", strategy);
  node_id masks[] = {dag_const(dag, TYPE_I32, MATRIX), dag_const(dag, TYPE_I32, strategies[strategy])};
  amdgpu_effect(dag, call, AMDGPU_SCHEDULING_BARRIER, TYPE_VOID, masks, COUNT_OF(masks));
  return true;
}

/* Those that are one instruction, whose operands are their first `used` arguments. */
static bool control_wave(struct dag *dag, struct intrinsic_call *call, struct span name) {
  static const struct {
    const char *name;
    uint16_t opcode;
    uint8_t used, immediates;
    dag_type result;
  } controls[] = {
      {"s.barrier", AMDGPU_BARRIER, 0, 0, TYPE_VOID},
      {"wave.barrier", AMDGPU_SCHEDULING_BARRIER, 0, 0, TYPE_VOID},
      {"sched.barrier", AMDGPU_SCHEDULING_BARRIER, 1, 1, TYPE_VOID},
      {"sched.group.barrier", AMDGPU_SCHEDULING_BARRIER, 3, 3, TYPE_VOID},
      {"unreachable", AMDGPU_SCHEDULING_BARRIER, 0, 0, TYPE_VOID},
      {"s.waitcnt", AMDGPU_S_WAITCNT, 1, 1, TYPE_VOID},
      {"s.barrier.wait", AMDGPU_S_BARRIER_WAIT, 1, 1, TYPE_VOID},
      {"s.barrier.leave", AMDGPU_S_BARRIER_LEAVE, 0, 0, TYPE_VOID},
      {"s.cluster.barrier", AMDGPU_BARRIER, 0, 0, TYPE_VOID},
      {"s.wait.loadcnt", AMDGPU_S_WAIT_LOADCNT, 1, 1, TYPE_VOID},
      {"s.wait.storecnt", AMDGPU_S_WAIT_STORECNT, 1, 1, TYPE_VOID},
      {"s.wait.samplecnt", AMDGPU_S_WAIT_SAMPLECNT, 1, 1, TYPE_VOID},
      {"s.wait.bvhcnt", AMDGPU_S_WAIT_BVHCNT, 1, 1, TYPE_VOID},
      {"s.wait.expcnt", AMDGPU_S_WAIT_EXPCNT, 1, 1, TYPE_VOID},
      {"s.wait.dscnt", AMDGPU_S_WAIT_DSCNT, 1, 1, TYPE_VOID},
      {"s.wait.kmcnt", AMDGPU_S_WAIT_KMCNT, 1, 1, TYPE_VOID},
      {"s.sleep", AMDGPU_S_SLEEP, 1, 1, TYPE_VOID},
      {"s.nop", AMDGPU_S_NOP, 1, 1, TYPE_VOID},
      {"s.setprio", AMDGPU_S_SETPRIO, 1, 1, TYPE_VOID},
      {"s.sethalt", AMDGPU_S_SETHALT, 1, 1, TYPE_VOID},
      {"s.incperflevel", AMDGPU_S_INCPERFLEVEL, 1, 1, TYPE_VOID},
      {"s.decperflevel", AMDGPU_S_DECPERFLEVEL, 1, 1, TYPE_VOID},
      {"s.sendmsg", AMDGPU_S_SENDMSG, 2, 1, TYPE_VOID},
      {"s.sendmsghalt", AMDGPU_S_SENDMSGHALT, 2, 1, TYPE_VOID},
      {"s.sendmsg.rtn.i32", AMDGPU_S_SENDMSG_RTN_B32, 1, 1, TYPE_I32},
      {"s.sendmsg.rtn.i64", AMDGPU_S_SENDMSG_RTN_B64, 1, 1, TYPE_I64},
      {"s.getreg", AMDGPU_S_GETREG_B32, 1, 1, TYPE_I32},
      {"s.setreg", AMDGPU_S_SETREG_B32, 2, 1, TYPE_VOID},
      {"s.memtime", AMDGPU_S_MEMTIME, 0, 0, TYPE_I64},
      {"s.memrealtime", AMDGPU_S_MEMREALTIME, 0, 0, TYPE_I64},
      {"s.getpc", AMDGPU_S_GETPC_B64, 0, 0, TYPE_I64},
      {"s.dcache.inv", AMDGPU_S_DCACHE_INV, 0, 0, TYPE_VOID},
      {"s.dcache.wb", AMDGPU_S_DCACHE_WB, 0, 0, TYPE_VOID},
      {"s.dcache.inv.vol", AMDGPU_S_DCACHE_INV_VOL, 0, 0, TYPE_VOID},
      {"s.dcache.wb.vol", AMDGPU_S_DCACHE_WB_VOL, 0, 0, TYPE_VOID},
      {"s.sleep.var", AMDGPU_S_SLEEP_VAR, 1, 0, TYPE_VOID},
      {"s.ttracedata", AMDGPU_S_TTRACEDATA, 1, 0, TYPE_VOID},
      {"s.ttracedata.imm", AMDGPU_S_TTRACEDATA_IMM, 1, 1, TYPE_VOID},
      {"s.bitreplicate", AMDGPU_S_BITREPLICATE_B64_B32, 1, 0, TYPE_I64},
      {"s.wqm.i32", AMDGPU_S_WQM_B32, 1, 0, TYPE_I32},
      {"s.wqm.i64", AMDGPU_S_WQM_B64, 1, 0, TYPE_I64},
      {"s.quadmask.i32", AMDGPU_S_QUADMASK_B32, 1, 0, TYPE_I32},
      {"s.quadmask.i64", AMDGPU_S_QUADMASK_B64, 1, 0, TYPE_I64},
      {"ds.gws.sema.br", AMDGPU_DS_GWS_SEMA_BR, 2, 0, TYPE_VOID},
      {"ds.gws.sema.v", AMDGPU_DS_GWS_SEMA_V, 1, 0, TYPE_VOID},
      {"ds.gws.sema.p", AMDGPU_DS_GWS_SEMA_P, 1, 0, TYPE_VOID},
      {"ds.gws.sema.release.all", AMDGPU_DS_GWS_SEMA_RELEASE_ALL, 1, 0, TYPE_VOID},
      {"buffer.wbinvl1", AMDGPU_BUFFER_WBINVL1, 0, 0, TYPE_VOID},
      {"buffer.wbinvl1.vol", AMDGPU_BUFFER_WBINVL1_VOL, 0, 0, TYPE_VOID},
      {"endpgm", AMDGPU_S_ENDPGM, 0, 0, TYPE_VOID},
      {"ds.gws.init", AMDGPU_DS_GWS_INIT, 2, 0, TYPE_VOID},
      {"ds.gws.barrier", AMDGPU_DS_GWS_BARRIER, 2, 0, TYPE_VOID},
  };
  if (amdgpu_is_intrinsic(name, "s.prefetch.data") || span_is(name, "s.buffer.prefetch.data")) return true; /* hints */
  if (span_is(name, "iglp.opt")) return interleave(dag, call);
  struct abi_signature *signature = &call->signature;
  for (unsigned i = 0; i < COUNT_OF(controls); i++) {
    if (!amdgpu_is_intrinsic(name, controls[i].name) || signature->argument_count < controls[i].used) continue;
    node_id inputs[3] = {0};
    uint32_t mask = controls[i].opcode == AMDGPU_SCHEDULING_BARRIER ? UINT32_MAX : 0xffff;
    for (unsigned at = 0; at < controls[i].used; at++) {
      inputs[at] = at < controls[i].immediates ? dag_const(dag, TYPE_I32, amdgpu_immediate(dag, call, at) & mask)
                                               : amdgpu_to_tuple(dag, signature->arguments[at].value);
    }
    node_id result = amdgpu_effect(dag, call, controls[i].opcode, controls[i].result, inputs, controls[i].used);
    if (signature->result_count) signature->results[0].value = result;
    return true;
  }
  return false;
}

static node_id read_register(struct dag *dag, const struct intrinsic_call *call) {
  const struct ir_metadata_table *table = &dag->function->body->metadata;
  struct ir_node names = ir_metadata_node(
      table, ir_value_constant(dag->function->body, call->instruction->operands[0])->metadata, dag->arena);
  struct span name = ir_node_element(table, names, 0, dag->arena).string;
  bool is_high = span_is(name, "exec_hi");
  if (!is_high && !span_is(name, "exec") && !span_is(name, "exec_lo"))
    dag_fail(dag, FAILURE_UNSUPPORTED, "reading the register '%.*s' is not supported", SPAN_ARGUMENTS(name));
  node_id always = dag_const(dag, TYPE_I1, 1);
  node_id lanes = amdgpu_effect(dag, call, AMDGPU_BALLOT, amdgpu_chip_of(dag->function)->wave_size, &always, 1);
  lanes = dag_with_const(dag, OP_LSHR, dag_resize(dag, lanes, TYPE_I64, EXTEND_ZERO), is_high ? 32 : 0);
  return dag_resize(dag, lanes, call->signature.results[0].type, EXTEND_ZERO);
}

static bool leave_undefined(struct dag *dag, const struct abi_signature *signature) {
  for (uint32_t i = 0; i < signature->result_count; i++)
    signature->results[i].value = dag_undef(dag, signature->results[i].type);
  return true;
}

static bool dispatch(struct dag *dag, struct intrinsic_call *call) {
  struct span name = call->name;
  struct abi_value *result = call->signature.result_count == 1 ? call->signature.results : NULL;
  if (call->instruction->call->intrinsic == IR_INTRINSIC_READ_REGISTER)
    return (call->signature.results->value = read_register(dag, call));
  if (!span_take(&name, "llvm.amdgcn.")) return amdgpu_lower_mode_intrinsic(dag, call);
  for (uint32_t i = 0; i < call->signature.argument_count; i++)
    if (!call->signature.arguments[i].value) return false;
  return amdgpu_lower_pure_intrinsic(dag, call) || amdgpu_lower_conversion(dag, call, name) ||
         (result && (result->value = ask_about_launch(dag, call, name))) ||
         amdgpu_lower_lane_intrinsic(dag, call, name) || control_wave(dag, call, name) ||
         amdgpu_lower_buffer_intrinsic(dag, call, name) || amdgpu_lower_image_intrinsic(dag, call, name) ||
         amdgpu_lower_old_atomic(dag, call, name) || amdgpu_lower_barrier_intrinsic(dag, call, name) ||
         amdgpu_lower_counter_intrinsic(dag, call, name) || amdgpu_lower_flow_annotation(dag, call, name) ||
         (amdgpu_is_intrinsic(name, "dead") && leave_undefined(dag, &call->signature));
}

bool amdgpu_lower_intrinsic(struct dag *dag, struct intrinsic_call *call) {
  if (!dispatch(dag, call)) return false;
  for (uint32_t i = 0; i < call->signature.result_count; i++)
    if (node_type(dag, call->signature.results[i].value) != call->signature.results[i].type)
      dag_fail(dag, FAILURE_INPUT, "'%.*s' is declared with the wrong result", SPAN_ARGUMENTS(call->name));
  return true;
}
