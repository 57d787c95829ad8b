/* Loads, stores, atomics and the stack. */
#include "targets/mips/select/select.h"

struct operand low_word(struct selection *s, node_id id) {
  const struct node *node = node_at(s->dag, id);
  bool only_resizes = node->op >= OP_ZEXT && node->op <= OP_TRUNC && node->type >= TYPE_I32 &&
                      node_type(s->dag, node->in[0]) >= TYPE_I32;
  return select_use(s, only_resizes ? node->in[0] : id);
}

/* The access adds the offset's low half, and its neighbours can share the high one. */
static struct address_operands split_offset(struct selection *s, node_id base, int64_t offset) {
  dag_type type = node_type(s->dag, base);
  int64_t low = (int16_t)offset;
  struct operand start = select_use(s, base), high = select_use(s, dag_signed_const(s->dag, type, offset - low));
  return (struct address_operands){emit_value(s, add_for(type), select_temporary(s, type), start, high),
                                   immediate_operand(low)};
}

struct address_operands base_and_offset(struct selection *s, node_id address, bool is_plain) {
  const struct dag *dag = s->dag;
  const struct node *node = node_at(dag, address);
  int64_t offset = 0;
  uint64_t bits;
  if (is_sum(node) && match_const(dag, node->in[1], &bits)) {
    unsigned base = node_op(dag, node->in[0]);
    int64_t value = sign_extend(bits, node->type);
    if (fits_signed(value, 16) || ((base == OP_SLOT || base == OP_SYMBOL) && fits_signed(value, 30))) {
      offset = value;
      address = node->in[0];
      node = node_at(dag, address);
    } else if (fits_signed(value, 30) && use_count(dag, address) == 1 && dag->homes[address] == s->block) {
      return split_offset(s, node->in[0], value);
    }
  }
  if (node->op == OP_SLOT) return (struct address_operands){slot_operand(node->in[0]), immediate_operand(offset)};
  /* Fields of one variable had better share its whole address. */
  bool is_shared = offset && fits_signed(offset, 16) && use_count(dag, address) > 2;
  if (node->op == OP_SYMBOL && !is_plain && !is_shared && fits_signed((int32_t)node->in[1], 30))
    return symbol_base_and_offset(s, node->in[0], (int32_t)(offset + (int32_t)node->in[1]));
  return (struct address_operands){select_use(s, address), immediate_operand(offset)};
}

static void fence_before(struct selection *s, struct access access) {
  if (access.ordering >= ORDER_RELEASE && access.scope != SCOPE_THREAD) emit_effect(s, MIPS_SYNC, immediate_operand(0));
}

static void fence_after(struct selection *s, struct access access) {
  if (access.ordering >= ORDER_ACQUIRE && access.ordering != ORDER_RELEASE && access.scope != SCOPE_THREAD)
    emit_effect(s, MIPS_SYNC, immediate_operand(0));
}

static bool is_misaligned(const struct selection *s, struct access access, unsigned bytes) {
  return bytes >= 4 && 1U << access.align_log2 < bytes && cpu_of(s)->release < 6;
}

/* The offsets of a misaligned word's left and right instruction: its most and its least significant byte. */
static void find_ends(const struct selection *s, struct address_operands address, unsigned bytes,
                      struct operand ends[2]) {
  ends[0] = ends[1] = address.offset;
  ends[cpu_of(s)->is_big_endian].value += bytes - 1;
}

static void load_misaligned(struct selection *s, node_id address, unsigned bytes, bool zero_extends) {
  struct address_operands place = base_and_offset(s, address, true);
  struct operand ends[2];
  find_ends(s, place, bytes, ends);
  struct operand value = emit_value(s, M_UNDEF, select_temporary(s, TYPE_I32));
  value = emit_value(s, bytes == 8 ? MIPS_LDL : MIPS_LWL, select_temporary(s, TYPE_I32), place.base, ends[0], value);
  struct operand whole = zero_extends ? select_temporary(s, TYPE_I32) : select_result(s);
  emit_value(s, bytes == 8 ? MIPS_LDR : MIPS_LWR, whole, place.base, ends[1], value);
  if (!zero_extends) return;
  value = emit_value(s, MIPS_DSLL, select_temporary(s, TYPE_I64), whole, immediate_operand(32));
  emit_value(s, MIPS_DSRL, select_result(s), value, immediate_operand(32));
}

static unsigned load_opcode(dag_type type, unsigned bytes, enum extension extension) {
  if (is_scalar_float(type)) return type == TYPE_F64 ? MIPS_LDC1 : MIPS_LWC1;
  switch (bytes) {
  case 1: return extension == EXTEND_SIGN ? MIPS_LB : MIPS_LBU;
  case 2: return extension == EXTEND_SIGN ? MIPS_LH : MIPS_LHU;
  case 4: return type == TYPE_I64 && extension == EXTEND_ZERO ? MIPS_LWU : MIPS_LW;
  default: return MIPS_LD;
  }
}

static unsigned store_opcode(dag_type type, unsigned bytes) {
  if (is_scalar_float(type)) return type == TYPE_F64 ? MIPS_SDC1 : MIPS_SWC1;
  return bytes == 1 ? MIPS_SB : bytes == 2 ? MIPS_SH : bytes == 4 ? MIPS_SW : MIPS_SD;
}

/* A stack argument that nothing overwrites need not be spilled: it can be loaded again. */
static bool is_constant_argument(const struct selection *s, struct operand base) {
  const struct mips_function *function = mips_function_of(s->dag);
  if (base.kind != OPERAND_SLOT || function->overwrites_arguments) return false;
  return s->dag->function->frame.slots.items[base.value].kind == SLOT_INCOMING;
}

bool mips_select_load(struct selection *s, const struct node *node) {
  struct access access = node_access(node);
  unsigned bytes = access.narrow ? access.narrow : type_bytes(s->dag, node->type);
  unsigned opcode = load_opcode(node->type, bytes, access.extension);
  if (is_misaligned(s, access, bytes) && !is_scalar_float(node->type)) {
    load_misaligned(s, node->in[0], bytes, opcode == MIPS_LWU);
    return true;
  }
  struct address_operands place = base_and_offset(s, node->in[0], false);
  struct instruction *load = select_emit(s, opcode, 1, OPERAND_LIST(select_result(s), place.base, place.offset));
  if (is_constant_argument(s, place.base)) load->flags |= INSTRUCTION_REMAT;
  fence_after(s, access);
  return true;
}

bool mips_select_store(struct selection *s, const struct node *node) {
  struct access access = node_access(node);
  dag_type type = node_type(s->dag, node->in[1]);
  unsigned bytes = access.narrow ? access.narrow : type_bytes(s->dag, type);
  const struct node *stored = node_at(s->dag, node->in[1]);
  node_id source = node->in[1];
  /* A float constant is cheaper to make in an integer register. */
  if (stored->op == OP_FCONST && bytes <= mips_register_bytes(cpu_of(s)) && (bytes == 4 || !constant_bits(stored)))
    source = dag_const(s->dag, type = (dag_type)(8 * bytes), constant_bits(stored));
  struct operand value = bytes <= 4 ? low_word(s, source) : select_use(s, source);
  bool in_halves = is_misaligned(s, access, bytes) && !is_scalar_float(type);
  struct address_operands place = base_and_offset(s, node->in[0], in_halves);
  fence_before(s, access);
  if (in_halves) {
    struct operand ends[2];
    find_ends(s, place, bytes, ends);
    emit_effect(s, bytes == 8 ? MIPS_SDL : MIPS_SWL, value, place.base, ends[0]);
    emit_effect(s, bytes == 8 ? MIPS_SDR : MIPS_SWR, value, place.base, ends[1]);
  } else {
    emit_effect(s, store_opcode(type, bytes), value, place.base, place.offset);
  }
  fence_after(s, access);
  return true;
}

bool mips_select_atomic(struct selection *s, const struct node *node) {
  struct access access = node_access(node);
  struct operand operands[6] = {select_result(s), select_temporary(s, node->type)};
  unsigned count = 2;
  for (uint32_t i = 0; i < input_count(s->dag, node); i++)
    operands[count++] = select_use(s, node_inputs(s->dag, node)[i]);
  if (node->op == OP_ATOMIC) operands[count++] = immediate_operand(node->flags & ATOMIC_OPERATION);
  operands[count++] = immediate_operand(type_bytes(s->dag, node->type));
  fence_before(s, access);
  select_emit(s, node->op == OP_ATOMIC ? MIPS_ATOMIC : MIPS_COMPARE_SWAP, 2, operands, count);
  fence_after(s, access);
  return true;
}

/* The block goes above the area for outgoing arguments, which moves down with the stack pointer. */
bool mips_select_alloca(struct selection *s, node_id bytes, unsigned align_log2) {
  struct dag *dag = s->dag;
  dag_type type = pointer_type(s);
  struct operand stack = register_operand(MIPS_SP), size = select_use(s, bytes);
  int64_t alignment = 1LL << max_u32(align_log2, s->code->target->stack_align_log2),
          outgoing = dag->function->frame.outgoing_bytes;
  struct operand mask = select_use(s, dag_signed_const(dag, type, -alignment));
  struct operand top =
      emit_value(s, add_immediate_for(type), select_temporary(s, type), stack, immediate_operand(outgoing));
  struct operand start = emit_value(s, type == TYPE_I64 ? MIPS_DSUBU : MIPS_SUBU, select_temporary(s, type), top, size);
  start = emit_value(s, MIPS_AND, select_result(s), start, mask);
  emit_value(s, add_immediate_for(type), stack, start, immediate_operand(-outgoing));
  return true;
}
