/* Calls, the stack, and the intrinsics with effects; lower/ says what their inputs are. */
#include "targets/amdgpu/lower/buffers.h"
#include "targets/amdgpu/machine/timing.h"
#include "targets/amdgpu/select/select.h"

static uint32_t immediate_at(const struct selection *s, node_id id) { return node_in(s->dag, id, 0); }

static struct operand tied(struct operand operand) {
  operand.flags |= OPERAND_TIED;
  return operand;
}

void amdgpu_set_m0(struct selection *s, node_id value) {
  emit_alu(s, (struct alu){AMDGPU_S_MOV_B32, .result = register_operand(AMDGPU_M0)}, SOURCE_LIST(whole(value)));
}

enum { DPP_SOURCE, DPP_PATTERN, DPP_ROWS, DPP_BANKS, DPP_ZERO_FILLS, DPP_OLD, DPP_INPUTS };

static struct operand dpp_control(const struct selection *s, const node_id *in) {
  return immediate_operand(AMDGPU_DPP(immediate_at(s, in[DPP_PATTERN]) & 0x1ff, immediate_at(s, in[DPP_ROWS]) & 15,
                                      immediate_at(s, in[DPP_BANKS]) & 15, immediate_at(s, in[DPP_ZERO_FILLS]) & 1));
}

bool amdgpu_select_across_lanes(struct selection *s, node_id moved, node_id other) {
  static const uint16_t opcodes[OP_FIRST_TARGET] = {
      [OP_ADD] = AMDGPU_V_ADD_U32,  [OP_AND] = AMDGPU_V_AND_B32,    [OP_OR] = AMDGPU_V_OR_B32,
      [OP_XOR] = AMDGPU_V_XOR_B32,  [OP_SMIN] = AMDGPU_V_MIN_I32,   [OP_SMAX] = AMDGPU_V_MAX_I32,
      [OP_UMIN] = AMDGPU_V_MIN_U32, [OP_UMAX] = AMDGPU_V_MAX_U32,   [OP_FADD] = AMDGPU_V_ADD_F32,
      [OP_FMUL] = AMDGPU_V_MUL_F32, [OP_MINNUM] = AMDGPU_V_MIN_F32, [OP_MAXNUM] = AMDGPU_V_MAX_F32};
  const struct dag *dag = s->dag;
  const struct node *move = node_at(dag, moved);
  /* An effect counts as a use of itself. In another block other lanes may be active. */
  if (move->in[2] != AMDGPU_V_MOV_B32 || move->in[1] != DPP_INPUTS || use_count(dag, moved) != 2 ||
      dag->homes[moved] != s->block || is_scalar(s, other))
    return false;
  node_id in[DPP_INPUTS];
  memcpy(in, node_inputs(dag, move), sizeof in);
  unsigned op = node_op(dag, s->root);
  uint64_t old;
  bool writes_all = (immediate_at(s, in[DPP_ROWS]) & immediate_at(s, in[DPP_BANKS]) & 15) == 15 &&
                    immediate_at(s, in[DPP_ZERO_FILLS]) & 1;
  bool skips_harmlessly =
      match_const(dag, in[DPP_OLD], &old) && !old && (op == OP_ADD || op == OP_OR || op == OP_XOR || op == OP_UMAX);
  if (!writes_all && !skips_harmlessly) return false;
  struct operand source = vector_register(s, whole(in[DPP_SOURCE]), 1), own = vector_register(s, whole(other), 1);
  struct operand operands[] = {select_result(s), source, own, dpp_control(s, in), tied(own)};
  select_emit(s, opcodes[op], 1, operands, COUNT_OF(operands) - writes_all);
  return true;
}

static void move_across_lanes(struct selection *s, const node_id *in, uint32_t count) {
  if (!select_is_wanted(s)) return;
  struct operand source = vector_register(s, whole(in[0]), 1);
  if (count == 2) {
    struct operand control = immediate_operand(AMDGPU_DPP8(immediate_at(s, in[1])));
    select_emit(s, AMDGPU_V_MOV_B32, 1, OPERAND_LIST(select_result(s), source, control));
    return;
  }
  struct operand operands[4] = {select_result(s), source, dpp_control(s, in)};
  bool keeps = node_op(s->dag, in[DPP_OLD]) != OP_UNDEF;
  if (keeps) operands[3] = tied(vector_register(s, whole(in[DPP_OLD]), 1));
  select_emit(s, AMDGPU_V_MOV_B32, 1, operands, 3 + keeps);
}

static void permute_rows(struct selection *s, unsigned opcode, const node_id *in) {
  struct operand source = vector_register(s, whole(in[0]), 1), low = scalar_operand(s, whole(in[1]));
  struct operand high = scalar_operand(s, whole(in[2])), old = vector_register(s, whole(in[3]), 1);
  select_emit(s, opcode, 1, OPERAND_LIST(select_result(s), source, low, high, old))->modifiers =
      (uint16_t)((immediate_at(s, in[4]) ? AMDGPU_HIGH(0) : 0) | (immediate_at(s, in[5]) ? AMDGPU_HIGH(1) : 0));
}

/* With one scalar on the bus, the lane goes in M0. */
static void write_lane(struct selection *s, const node_id *in) {
  struct operand value = scalar_operand(s, whole(in[0])), old = vector_register(s, whole(in[2]), 1);
  struct operand lane = scalar_operand(s, whole(in[1]));
  if (chip_of(s)->constant_bus == 1 && value.kind == OPERAND_VREG && lane.kind == OPERAND_VREG) {
    select_emit(s, AMDGPU_S_MOV_B32, 1, OPERAND_LIST(register_operand(AMDGPU_M0), lane));
    lane = register_operand(AMDGPU_M0);
  }
  select_emit(s, AMDGPU_V_WRITELANE_B32, 1, OPERAND_LIST(select_result(s), value, lane, old));
}

static void read_lane(struct selection *s, unsigned opcode, const node_id *in) {
  if (is_scalar(s, in[0])) {
    finish_as(s, whole(in[0]));
    return;
  }
  struct operand operands[3] = {select_result(s), vector_register(s, whole(in[0]), 1)};
  if (opcode == AMDGPU_V_READLANE_B32) operands[2] = scalar_operand(s, whole(in[1]));
  select_emit(s, opcode, 1, operands, 2 + (opcode == AMDGPU_V_READLANE_B32));
}

static void permute_through_lds(struct selection *s, unsigned opcode, const node_id *in) {
  struct operand address = vector_register(s, whole(in[0]), 1), none = {0};
  if (opcode == AMDGPU_DS_SWIZZLE_B32) {
    select_emit(s, opcode, 1,
                OPERAND_LIST(select_result(s), address, none, immediate_operand(immediate_at(s, in[1]) & 0xffff)));
    return;
  }
  struct operand data = vector_register(s, whole(in[1]), 1);
  select_emit(s, opcode, 1, OPERAND_LIST(select_result(s), data, address, none, immediate_operand(0)));
}

static void step_counter(struct selection *s, unsigned opcode, const node_id *in, uint32_t count) {
  enum { PLACE, MODIFIERS, OFFSET, VALUE };
  struct operand none = {0}, value = count > VALUE ? vector_register(s, whole(in[VALUE]), 1) : none;
  amdgpu_set_m0(s, in[PLACE]);
  select_emit(s, opcode, 1, OPERAND_LIST(select_result(s), value, none, immediate_operand(immediate_at(s, in[OFFSET]))))
      ->modifiers = (uint16_t)immediate_at(s, in[MODIFIERS]);
}

static void switch_lanes(struct selection *s, unsigned opcode, const node_id *in, uint32_t count) {
  if (!select_is_wanted(s)) return;
  struct operand operands[3] = {select_result(s)};
  for (uint32_t i = 0; i < count; i++) operands[1 + i] = vector_register(s, whole(in[i]), 1);
  select_emit(s, opcode, 1, operands, 1 + count);
  amdgpu_function_of(s->dag->function)->uses_whole_wave = true;
}

static void control_wave(struct selection *s, const struct node *node, const node_id *in) {
  unsigned opcode = node->in[2], count = 0, has_result = node->type != TYPE_VOID;
  bool reads_m0 = amdgpu_row(opcode)->info.properties & AMDGPU_READS_M0;
  struct operand operands[3];
  if (has_result) operands[count++] = select_result(s);
  if (node->in[1]) operands[count++] = immediate_operand(immediate_at(s, in[0]));
  if (node->in[1] > 1 && reads_m0) amdgpu_set_m0(s, in[1]);
  if (node->in[1] > 1 && !reads_m0) operands[count++] = scalar_register(s, whole(in[1]), 1);
  select_emit(s, opcode, has_result, operands, count);
}

/* A barrier has a mask, a spread two masks, and a group a mask, a size and a sync id. */
static void guide_scheduler(struct selection *s, const node_id *in, uint32_t count) {
  struct operand operands[3];
  for (uint32_t i = 0; i < count; i++) {
    uint32_t value = immediate_at(s, in[i]);
    operands[i] = immediate_operand(!i || count == 2 ? amdgpu_kinds_of_mask(value) : value);
  }
  /* A barrier's mask says what may pass. */
  if (count == 1) operands->value ^= AMDGPU_ALL_KINDS;
  select_emit(s, AMDGPU_SCHEDULING_BARRIER, 0, operands, count);
}

/* The resource's number goes in the high half of M0. */
static void synchronize_groups(struct selection *s, unsigned opcode, const node_id *in) {
  bool has_data = amdgpu_row(opcode)->controls != AMDGPU_AT_M0;
  struct operand none = {0}, data = has_data ? vector_register(s, whole(in[0]), 1) : none;
  emit_alu(s, (struct alu){AMDGPU_S_LSHL_B32, .result = register_operand(AMDGPU_M0)},
           SOURCE_LIST(whole(in[has_data]), number(16)));
  select_emit(s, opcode, 0, OPERAND_LIST(data, none, immediate_operand(0)))->modifiers = AMDGPU_GDS;
}

/* A small number is in the instruction, but a count of members only ever in M0. */
static struct source barrier_name(struct selection *s, unsigned opcode, node_id barrier) {
  uint64_t bits;
  if (opcode != AMDGPU_S_BARRIER_INIT && match_const(s->dag, barrier, &bits) && fits_signed(sign_extend(bits, 32), 5))
    return whole(barrier);
  amdgpu_set_m0(s, barrier);
  return in_scalar(register_operand(AMDGPU_M0));
}

/* In a workgroup of one wave the instruction does nothing, and that wave is the first. */
static bool signal_first(struct selection *s, node_id barrier) {
  struct source name = barrier_name(s, AMDGPU_S_BARRIER_SIGNAL_ISFIRST, barrier);
  compute(s, AMDGPU_S_CMP_EQ_U32, number(0), number(0));
  compute(s, AMDGPU_S_BARRIER_SIGNAL_ISFIRST, name);
  return finish(s, on_masks(s, AMDGPU_S_CSELECT_B32), number(UINT64_MAX), number(0));
}

bool amdgpu_select_effect(struct selection *s, const struct node *node) {
  const node_id *in = node_inputs(s->dag, node);
  unsigned opcode = node->in[2];
  switch (opcode) {
  case AMDGPU_BALLOT: return amdgpu_select_ballot(s, in[0]);
  case AMDGPU_SET_INACTIVE:
  case AMDGPU_WHOLE_WAVE: switch_lanes(s, opcode, in, node->in[1]); break;
  case AMDGPU_SCHEDULING_BARRIER: guide_scheduler(s, in, node->in[1]); break;
  case AMDGPU_V_MOV_B32: move_across_lanes(s, in, node->in[1]); break;
  case AMDGPU_V_READFIRSTLANE_B32:
  case AMDGPU_V_READLANE_B32: read_lane(s, opcode, in); break;
  case AMDGPU_V_WRITELANE_B32: write_lane(s, in); break;
  case AMDGPU_V_PERMLANE16_B32:
  case AMDGPU_V_PERMLANEX16_B32: permute_rows(s, opcode, in); break;
  case AMDGPU_V_PERMLANE64_B32: return finish(s, opcode, in_vector(vector_register(s, whole(in[0]), 1)));
  case AMDGPU_DS_SWIZZLE_B32 ... AMDGPU_DS_BPERMUTE_FI_B32: permute_through_lds(s, opcode, in); break;
  case AMDGPU_V_PERMLANE16_VAR_B32 ... AMDGPU_V_PERMLANE32_SWAP_B32:
    amdgpu_select_permutation(s, opcode, in, node->in[1]);
    break;
  case AMDGPU_DS_READ_B64_TR_B4 ... AMDGPU_GLOBAL_LOAD_TR_B128: amdgpu_select_transposing_load(s, opcode, in[0]); break;
  case AMDGPU_S_BARRIER_SIGNAL_ISFIRST: return signal_first(s, in[0]);
  case AMDGPU_S_BARRIER_SIGNAL:
  case AMDGPU_S_GET_BARRIER_STATE ... AMDGPU_S_BARRIER_JOIN: return finish(s, opcode, barrier_name(s, opcode, in[0]));
  case AMDGPU_GLOBAL_ATOMIC_ORDERED_ADD: amdgpu_select_ordered_add(s, in); break;
  case AMDGPU_DS_GWS_INIT ... AMDGPU_DS_GWS_SEMA_RELEASE_ALL: synchronize_groups(s, opcode, in); break;
  case AMDGPU_DS_APPEND ... AMDGPU_DS_CONSUME:
  case AMDGPU_DS_ORDERED_COUNT: step_counter(s, opcode, in, node->in[1]); break;
  case AMDGPU_GLOBAL_LOAD_LDS_UBYTE ... AMDGPU_GLOBAL_LOAD_LDS_DWORDX4: amdgpu_select_lds_load(s, opcode, in); break;
  case AMDGPU_S_BUFFER_LOAD_DWORD ... AMDGPU_S_BUFFER_LOAD_DWORDX4:
    amdgpu_select_constant_buffer_load(s, opcode, in);
    break;
  case AMDGPU_WAVE_REDUCE: return finish_as(s, amdgpu_reduce_lanes(s, immediate_at(s, in[1]), in[0]));
  case AMDGPU_S_BITREPLICATE_B64_B32:
  case AMDGPU_S_WQM_B32 ... AMDGPU_S_QUADMASK_B64:
  case AMDGPU_S_SLEEP_VAR: return finish(s, opcode, whole(in[0]));
  case AMDGPU_S_TTRACEDATA:
    amdgpu_set_m0(s, in[0]);
    select_emit(s, opcode, 0, &(struct operand){0}, 0);
    break;
  default:
    if (amdgpu_row(opcode)->info.properties & AMDGPU_IS_MATRIX)
      amdgpu_select_matrix(s, opcode, in);
    else if (amdgpu_is_buffer_access(node))
      amdgpu_select_buffer_access(s, opcode, in, node->in[1]);
    else if (amdgpu_row(opcode)->encoding == ENCODING_IMAGE)
      amdgpu_select_image_access(s, opcode, in, node->in[1]);
    else
      control_wave(s, node, in);
  }
  return true;
}

bool amdgpu_select_call(struct selection *s, const struct node *node) {
  node_id callee = node_inputs(s->dag, node)[0];
  bool is_direct = node_op(s->dag, callee) == OP_SYMBOL && !node_in(s->dag, callee, 1);
  struct operand target =
      is_direct ? select_symbol(s, node_in(s->dag, callee, 0), 0, 0) : scalar_register(s, whole(callee), 2);
  select_site(s, node->op == OP_TAIL_CALL ? AMDGPU_TAIL_CALL : AMDGPU_CALL, &target, 1, 1);
  return true;
}

bool amdgpu_select_set_stack(struct selection *s, node_id top) {
  struct operand highest = amdgpu_reduce_lanes(s, AMDGPU_S_MAX_U32, top).operand;
  select_emit(s, AMDGPU_WRITE_STACK, 0, &highest, 1);
  return true;
}
