/* The helpers of scalar.rules, and the entry to selection. */
#include "dag/known.h"
#include "rules/support.h"
#include "targets/mips/options.h"
#include "targets/mips/select/select.h"

#define by_width(type, on_word, on_doubleword) ((type) == TYPE_I64 ? MIPS_##on_doubleword : MIPS_##on_word)
#define sized(type, NAME) ((type) == TYPE_I64 ? MIPS_D##NAME : MIPS_##NAME)

static bool is_r2(const struct selection *s) { return cpu_of(s)->release >= 2; }
static bool is_r6(const struct selection *s) { return cpu_of(s)->release == 6; }
static bool is_octeon(const struct selection *s) { return mips_selects_octeon(cpu_of(s)); }
static bool has_scaled_add(const struct selection *s) { return is_r6(s) || cpu_of(s)->has_msa; }

/* Position-dependent code has no register with its own address, but the linker knows where the GOT is. */
static bool select_global_pointer(struct selection *s) {
  struct dag *dag = s->dag;
  if (!cpu_of(s)->is_pic)
    return mips_select_symbol_address(s, fragment_name(dag->function->fragment, SPAN("__gnu_local_gp")), 0);
  emit_value(s, MIPS_GLOBAL_POINTER, select_result(s), select_site_output(s, 0, mips_function_of(dag)->own_address));
  return true;
}

static bool select_thread_pointer(struct selection *s) {
  struct operand result = select_result(s);
  result.reg = MIPS_V1;
  emit_value(s, MIPS_THREAD_POINTER, result);
  return true;
}

static bool use_offset_symbol(struct selection *s, symbol_ref symbol, int64_t offset) {
  select_same(s, select_use(s, dag_op(s->dag, OP_SYMBOL, pointer_type(s), symbol, (uint32_t)offset, 0)));
  return true;
}

static struct operand into_ac0(struct selection *s, unsigned opcode, node_id a, node_id b) {
  struct operand left = select_use(s, a), right = select_use(s, b);
  return emit_value(s, opcode, select_temporary_in(s, MIPS_CLASS_AC0), left, right);
}

static bool select_high_product(struct selection *s, unsigned on_r6, unsigned before, node_id a, node_id b) {
  if (!is_r6(s)) {
    struct operand both = into_ac0(s, before, a, b);
    emit_value(s, MIPS_MFHI, select_result(s), both);
    return true;
  }
  struct operand left = select_use(s, a), right = select_use(s, b);
  emit_value(s, on_r6, select_result(s), left, right);
  return true;
}

static bool divide(struct selection *s, unsigned opcode, struct operand result, node_id a, node_id b) {
  enum { DIVIDE_BY_ZERO = 7 }; /* the trap code that kernels turn into SIGFPE */
  struct operand left = select_use(s, a), right = select_use(s, b);
  emit_value(s, opcode, result, left, right);
  if (!mips_options_of(s->dag->function->options)->no_zero_division_check && !known_nonzero(s->dag, b))
    emit_effect(s, MIPS_TEQ, right, ZERO, immediate_operand(DIVIDE_BY_ZERO));
  return true;
}

static bool select_division(struct selection *s, unsigned on_r6, unsigned before, unsigned half, node_id a, node_id b) {
  if (is_r6(s)) return divide(s, on_r6, select_result(s), a, b);
  struct operand both = select_temporary_in(s, MIPS_CLASS_AC0);
  divide(s, before, both, a, b);
  emit_value(s, half, select_result(s), both);
  return true;
}

/* `ins` overwrites its operand, so it pays if that is dead or the mask takes two instructions. */
static bool clears_field(const struct selection *s, node_id value, uint64_t kept, unsigned bits) {
  if (!is_run_of_ones(~kept & low_mask(bits))) return false;
  return use_count(s->dag, value) == 1 || !fits_signed(sign_extend(kept, bits), 16);
}

static bool has_constant(const struct dag *dag, node_id id, unsigned op, uint64_t wanted) {
  uint64_t value;
  return node_op(dag, id) == op && match_const(dag, node_in(dag, id, 1), &value) && value == wanted;
}

/* `field` must be some value's low bits, moved to the run `mask`. */
static bool select_field_insert(struct selection *s, node_id into, node_id field, uint64_t mask) {
  struct dag *dag = s->dag;
  dag_type type = node_type(dag, into);
  unsigned at = trailing_zeros(mask), size = count_ones(mask);
  if (!known_zero(dag, field, ~mask & low_mask(type))) return false;
  if (has_constant(dag, field, OP_AND, mask)) field = node_in(dag, field, 0);
  if (at && !has_constant(dag, field, OP_SHL, at)) return false;
  if (at) field = node_in(dag, field, 0);
  if (has_constant(dag, field, OP_AND, low_mask(size))) field = node_in(dag, field, 0);
  struct operand source = select_use(s, field), old = select_use(s, into);
  emit_value(s, sized(type, INS), select_result(s), source, immediate_operand(at), immediate_operand(size), old);
  return true;
}

static struct operand amount(struct selection *s, node_id id, unsigned bits) {
  const struct dag *dag = s->dag;
  uint64_t mask;
  if (node_op(dag, id) == OP_ZEXT && node_type(dag, node_in(dag, id, 0)) == TYPE_I32) id = node_in(dag, id, 0);
  if (node_op(dag, id) == OP_AND && match_const(dag, node_in(dag, id, 1), &mask) && !(~mask & (bits - 1)))
    id = node_in(dag, id, 0);
  return low_word(s, id);
}

/* Not if that would pull a hoisted product back into a loop. Some cores fuse the two steps, so both must allow it. */
static bool is_worth_madd(const struct selection *s, const struct node *sum, node_id a, node_id b) {
  const struct dag *dag = s->dag;
  if (!cpu_of(s)->has_madd4 || !(sum->flags & FLAG_CONTRACT)) return false;
  for (unsigned i = 0; i < 2; i++) {
    const struct node *product = node_at(dag, sum->in[i]);
    bool is_this_one = product->op == OP_FMUL && (product->in[0] == a || product->in[0] == b) &&
                       (product->in[1] == a || product->in[1] == b);
    if (is_this_one) return product->flags & FLAG_CONTRACT && dag->homes[sum->in[i]] == s->block;
  }
  return false;
}

static struct operand without_sign(struct selection *s, struct operand word, dag_type type) {
  struct operand result = select_temporary(s, type), one = immediate_operand(1);
  if (is_r2(s)) return emit_value(s, sized(type, EXT), result, word, immediate_operand(0), immediate_operand(type - 1));
  word = emit_value(s, sized(type, SLL), select_temporary(s, type), word, one);
  return emit_value(s, sized(type, SRL), result, word, one);
}

static bool is_indexed(const struct selection *s, node_id base, node_id index, uint32_t access) {
  const struct mips_subtarget *cpu = cpu_of(s);
  if (is_r6(s) || !(is_r2(s) || cpu->is_64_bit_cpu) || cpu->level == 3 || cpu->abi == MIPS_N32) return false;
  return node_op(s->dag, index) != OP_CONST && node_op(s->dag, base) != OP_CONST && !unpack_access(access).ordering &&
         !mips_options_of(s->dag->function->options)->no_double_memory_access;
}

static bool set_stack_pointer(struct selection *s, node_id value) {
  emit_value(s, MIPS_MOVE, register_operand(MIPS_SP), select_use(s, value));
  return true;
}

static bool select_handler_return(struct selection *s, node_id bytes, node_id handler) {
  struct operand offset = select_fixed_use(s, bytes, MIPS_V1);
  emit_effect(s, MIPS_EH_RETURN, offset, select_fixed_use(s, handler, MIPS_V0));
  return true;
}

/* Octeon's exts or cins, of a field that is at most a word long. The next row adds 32 to the position. */
static bool select_octeon_field(struct selection *s, unsigned opcode, node_id value, uint64_t at, uint64_t size) {
  if (!is_octeon(s) || !size || size > 32 || at >= 64 || at + size > lane_bits(s->dag, node_type(s->dag, value)))
    return false;
  /* A word stays sign-extended. */
  if (opcode == MIPS_CINS && node_type(s->dag, value) == TYPE_I32 && at + size == 32) return false;
  struct operand source = select_use(s, value);
  emit_value(s, opcode + (at >= 32), select_result(s), source, immediate_operand((int64_t)at % 32),
             immediate_operand((int64_t)size - 1));
  return true;
}

static bool select_return(struct selection *s) {
  select_site(s, MIPS_RETURN, NULL, 0, 0);
  return true;
}

#include "targets/mips/select/scalar.rules.inc"

bool mips_select(struct selection *s, const struct node *node) { return select_scalar(s, node); }

/* All integers of a 64-bit CPU share a class, as extending one often needs no instruction. */
unsigned mips_class_of(struct selection *s, dag_type type, node_id id) {
  if (likely(type <= TYPE_I64) || type == TYPE_V4I8 || type == TYPE_V2I16)
    return cpu_of(s)->has_64_bit_registers ? MIPS_CLASS_GPR64 : MIPS_CLASS_GPR32;
  if (is_scalar_float(type)) return type == TYPE_F64 ? MIPS_CLASS_FPR64 : MIPS_CLASS_FPR32;
  if (type != TYPE_SPECIAL) return MIPS_CLASS_MSA;
  const struct node *node = node_at(s->dag, id);
  bool is_product = node->op == OP_MIPS_MULT || node->op == OP_MIPS_MULTU;
  bool needs_first =
      node->op == OP_MIPS_DIV || node->op == OP_MIPS_DIVU || (is_product && node_type(s->dag, node->in[0]) == TYPE_I64);
  return needs_first ? MIPS_CLASS_AC0 : MIPS_CLASS_ACC;
}
