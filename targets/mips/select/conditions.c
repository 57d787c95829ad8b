/* Compares, and the branches and selects that they fold into. */
#include "targets/mips/select/select.h"

/* A condition holds when a register is nonzero or, if inverted, zero. */
struct test {
  struct operand value;
  bool is_inverted;
};

static bool is_zero(const struct dag *dag, node_id id) {
  int64_t value;
  return match_signed(dag, id, &value) && !value;
}

static struct operand difference(struct selection *s, node_id a, node_id b) {
  dag_type type = node_type(s->dag, a);
  struct operand left = select_use(s, a);
  int64_t value;
  if (match_signed(s->dag, b, &value)) {
    if (!value) return left;
    if (fits_unsigned((uint64_t)value, 16))
      return emit_value(s, MIPS_XORI, select_temporary(s, type), left, immediate_operand(value));
    if (value < 0 && value > INT16_MIN)
      return emit_value(s, add_immediate_for(type), select_temporary(s, type), left, immediate_operand(-value));
  }
  struct operand right = select_use(s, b);
  return emit_value(s, MIPS_XOR, select_temporary(s, type), left, right);
}

/* Whether `a <= c` may be written `a < c + 1` with an immediate. */
static bool next_fits(const struct dag *dag, const struct node *compare, int64_t *next) {
  if (!match_signed(dag, compare->in[1], next) || *next < INT16_MIN - 1 || *next >= INT16_MAX) return false;
  return ++*next != 0 || compare->in[2] & IF_SIGNED;
}

/* Sets `result` to 0 or 1, and returns whether that is the opposite of the compare. With `avoids_inverse`, it rather
 * spends a register on a constant, which a loop can keep. */
static bool order(struct selection *s, const struct node *compare, struct operand result, bool avoids_inverse) {
  bool is_signed = compare->in[2] & IF_SIGNED;
  unsigned outcomes = compare->in[2] & ~IF_SIGNED;
  bool asks_less = outcomes == ULT || outcomes == UGE, is_greater = outcomes & IF_GREATER;
  struct operand left = select_use(s, compare->in[0]);
  int64_t bound;
  bool has_immediate = asks_less ? match_signed(s->dag, compare->in[1], &bound) && fits_signed(bound, 16)
                                 : !(avoids_inverse && is_greater) && next_fits(s->dag, compare, &bound);
  if (has_immediate) {
    emit_value(s, is_signed ? MIPS_SLTI : MIPS_SLTIU, result, left, immediate_operand(bound));
    return is_greater;
  }
  struct operand right = select_use(s, compare->in[1]);
  emit_value(s, is_signed ? MIPS_SLT : MIPS_SLTU, result, asks_less ? left : right, asks_less ? right : left);
  return outcomes & IF_EQUAL;
}

/* The hardware tests for unordered, equal and less; greater is the opposite of the rest. Before release 6 the
 * outcome goes to FCC0, and from then on to a register, as a mask. */
static struct test compare_floats(struct selection *s, const struct node *compare) {
  dag_type type = node_type(s->dag, compare->in[0]);
  bool is_inverted = compare->in[2] & IF_GREATER;
  unsigned predicate = is_inverted ? invert_float_predicate(compare->in[2]) : compare->in[2];
  unsigned code = (predicate & IF_UNORDERED ? 1 : 0) | (predicate & IF_EQUAL ? 2 : 0) | (predicate & IF_LESS ? 4 : 0);
  if (compare->flags & FLAG_SIGNALS) code |= 8;
  struct operand left = select_use(s, compare->in[0]), right = select_use(s, compare->in[1]);
  if (cpu_of(s)->release < 6) {
    emit_effect(s, float_form(MIPS_C_F_S + 2 * code, type), FCC0, left, right);
    return (struct test){FCC0, is_inverted};
  }
  struct operand mask = select_temporary(s, type);
  return (struct test){emit_value(s, float_form(MIPS_CMP_AF_S + 2 * code, type), mask, left, right), is_inverted};
}

static void compare_on_octeon(struct selection *s, const struct node *compare, struct operand result) {
  bool is_equal = compare->in[2] == EQ;
  struct operand left = select_use(s, compare->in[0]);
  int64_t value;
  if (match_signed(s->dag, compare->in[1], &value) && fits_signed(value, 10))
    emit_value(s, is_equal ? MIPS_SEQI : MIPS_SNEI, result, left, immediate_operand(value));
  else
    emit_value(s, is_equal ? MIPS_SEQ : MIPS_SNE, result, left, select_use(s, compare->in[1]));
}

bool mips_select_truth(struct selection *s, const struct node *compare) {
  struct operand result = select_result(s), one = immediate_operand(1);
  unsigned predicate = compare->in[2];
  if (compare->op == OP_FCMP) {
    struct test test = compare_floats(s, compare);
    if (cpu_of(s)->release < 6) {
      struct operand yes = select_fixed_use(s, dag_const(s->dag, TYPE_I32, 1), NO_REGISTER);
      emit_value(s, test.is_inverted ? MIPS_MOVT : MIPS_MOVF, result, ZERO, FCC0, yes);
    } else {
      struct operand mask = emit_value(s, MIPS_MFC1, select_temporary(s, TYPE_I32), test.value);
      emit_value(s, test.is_inverted ? MIPS_ADDIU : MIPS_ANDI, result, mask, one);
    }
  } else if (is_equality(predicate) && mips_selects_octeon(cpu_of(s))) {
    compare_on_octeon(s, compare, result);
  } else if (predicate == EQ) {
    emit_value(s, MIPS_SLTIU, result, difference(s, compare->in[0], compare->in[1]), one);
  } else if (predicate == NE) {
    emit_value(s, MIPS_SLTU, result, ZERO, difference(s, compare->in[0], compare->in[1]));
  } else {
    struct operand outcome = select_temporary(s, TYPE_I1);
    if (order(s, compare, outcome, true))
      emit_value(s, MIPS_XORI, result, outcome, one);
    else
      select_same(s, outcome);
  }
  return true;
}

static bool runs_less_often(const struct selection *s, node_id id) {
  return block_at(s->dag, s->dag->homes[id])->loop != block_at(s->dag, s->block)->loop;
}

/* Whether repeating a compare at this use beats keeping its result in a register. */
static bool should_fold(const struct selection *s, node_id id) {
  const struct node *node = node_at(s->dag, id);
  if (node->op != OP_ICMP && node->op != OP_FCMP) return false;
  if (node->op == OP_ICMP && is_equality(node->in[2]) && is_zero(s->dag, node->in[1])) return true;
  if (runs_less_often(s, id)) return false;
  uint32_t uses = use_count(s->dag, id);
  bool costs_two = node->op == OP_FCMP || is_equality(node->in[2]) || node->in[2] & IF_EQUAL;
  return uses == 1 || (uses == 2 && costs_two && s->dag->homes[id] == s->block);
}

static struct test integer_test(struct selection *s, node_id id) {
  const struct node compare = *node_at(s->dag, id);
  if (compare.op != OP_ICMP || !should_fold(s, id)) return (struct test){select_use(s, id), false};
  if (is_equality(compare.in[2]))
    return (struct test){difference(s, compare.in[0], compare.in[1]), compare.in[2] == EQ};
  struct operand outcome = select_temporary(s, TYPE_I1);
  return (struct test){outcome, order(s, &compare, outcome, false)};
}

static unsigned sign_branch(unsigned predicate, int64_t bound) {
  if ((predicate == SLT && bound == 0) || (predicate == SLE && bound == -1)) return MIPS_BLTZ;
  if ((predicate == SLT && bound == 1) || (predicate == SLE && bound == 0)) return MIPS_BLEZ;
  if ((predicate == SGT && bound == 0) || (predicate == SGE && bound == 1)) return MIPS_BGTZ;
  if ((predicate == SGT && bound == -1) || (predicate == SGE && bound == 0)) return MIPS_BGEZ;
  return 0;
}

/* Octeon tests one bit and branches. */
static bool branch_on_bit(struct selection *s, const struct node *compare, unsigned predicate) {
  const struct dag *dag = s->dag;
  node_id masked = compare->in[0];
  uint64_t mask;
  if (!is_equality(predicate) || !is_zero(dag, compare->in[1]) || node_op(dag, masked) != OP_AND ||
      !match_const(dag, node_in(dag, masked, 1), &mask) || !is_pow2(mask) || use_count(dag, masked) > 1)
    return false;
  unsigned bit = log2_floor(mask), if_clear = bit < 32 ? MIPS_BBIT0 : MIPS_BBIT032;
  emit_effect(s, predicate == EQ ? if_clear : mips_opposite_branch(if_clear), select_use(s, node_in(dag, masked, 0)),
              immediate_operand(bit % 32));
  return true;
}

/* Branches that need no instruction before them. */
static bool branch_directly(struct selection *s, node_id id, bool is_inverted) {
  const struct node compare = *node_at(s->dag, id);
  unsigned predicate = is_inverted ? invert_int_predicate(compare.in[2]) : compare.in[2];
  if (mips_selects_octeon(cpu_of(s)) && branch_on_bit(s, &compare, predicate)) return true;
  int64_t bound;
  bool is_constant = match_signed(s->dag, compare.in[1], &bound);
  unsigned opcode = is_constant ? sign_branch(predicate, bound) : 0;
  if (opcode) {
    emit_effect(s, opcode, select_use(s, compare.in[0]));
    return true;
  }
  if (runs_less_often(s, id) && !is_zero(s->dag, compare.in[1])) return false;
  if (!is_equality(predicate) && (!cpu_of(s)->has_compact_branches || is_constant)) return false;
  struct operand left = select_use(s, compare.in[0]), right = select_use(s, compare.in[1]);
  if (is_equality(predicate)) {
    emit_effect(s, predicate == EQ ? MIPS_BEQ : MIPS_BNE, left, right);
    return true;
  }
  unsigned outcomes = predicate & ~IF_SIGNED;
  bool swaps = outcomes == UGT || outcomes == ULE;
  opcode = (predicate & IF_SIGNED ? MIPS_BLTC : MIPS_BLTUC) + !!(outcomes & IF_EQUAL);
  emit_effect(s, opcode, swaps ? right : left, swaps ? left : right);
  return true;
}

bool mips_select_branch(struct selection *s, node_id condition) {
  bool is_inverted;
  condition = positive_condition(s->dag, condition, &is_inverted);
  const struct node compare = *node_at(s->dag, condition);
  if (compare.op == OP_ICMP && branch_directly(s, condition, is_inverted)) return true;
  if (compare.op == OP_FCMP && should_fold(s, condition)) {
    struct test test = compare_floats(s, &compare);
    unsigned if_clear = cpu_of(s)->release < 6 ? MIPS_BC1F : MIPS_BC1EQZ;
    emit_effect(s, test.is_inverted != is_inverted ? if_clear : mips_opposite_branch(if_clear), test.value);
    return true;
  }
  struct test test = integer_test(s, condition);
  emit_effect(s, test.is_inverted != is_inverted ? MIPS_BEQ : MIPS_BNE, test.value, ZERO);
  return true;
}

/* How much a conditional move would like to overwrite a value's register. */
static int expendability(const struct selection *s, node_id id) {
  if (is_zero(s->dag, id)) return -1;
  if (op_is(s->dag, node_op(s->dag, id), OP_LEAF)) return 1;
  if (runs_less_often(s, id)) return 0;
  return use_count(s->dag, id) == 1 ? 3 : node_op(s->dag, id) == OP_PARAM ? 2 : 1;
}

static void move_conditionally(struct selection *s, struct test test, node_id if_true, node_id if_false) {
  dag_type type = node_type(s->dag, if_true);
  bool keeps_true = expendability(s, if_true) > expendability(s, if_false), if_set = keeps_true == test.is_inverted;
  bool is_flag = test.value.kind == OPERAND_REGISTER && test.value.reg == MIPS_FCC(0);
  unsigned opcode = is_flag ? (if_set ? MIPS_MOVT : MIPS_MOVF) : (if_set ? MIPS_MOVN : MIPS_MOVZ);
  if (is_scalar_float(type))
    opcode = float_form(is_flag ? (if_set ? MIPS_MOVT_S : MIPS_MOVF_S) : (if_set ? MIPS_MOVN_S : MIPS_MOVZ_S), type);
  struct operand moved = select_use(s, keeps_true ? if_false : if_true);
  struct operand kept = select_fixed_use(s, keeps_true ? if_true : if_false, NO_REGISTER);
  emit_value(s, opcode, select_result(s), moved, test.value, kept);
}

static void choose_integer_on_release_6(struct selection *s, struct test test, node_id if_set, node_id if_clear) {
  struct operand result = select_result(s);
  if (is_zero(s->dag, if_set) || is_zero(s->dag, if_clear)) {
    bool keeps_set = is_zero(s->dag, if_clear);
    emit_value(s, keeps_set ? MIPS_SELNEZ : MIPS_SELEQZ, result, select_use(s, keeps_set ? if_set : if_clear),
               test.value);
    return;
  }
  struct operand one = select_temporary(s, TYPE_I32), other = select_temporary(s, TYPE_I32);
  emit_value(s, MIPS_SELNEZ, one, select_use(s, if_set), test.value);
  emit_value(s, MIPS_SELEQZ, other, select_use(s, if_clear), test.value);
  emit_value(s, MIPS_OR, result, one, other);
}

static void choose_on_release_6(struct selection *s, node_id condition, node_id if_true, node_id if_false) {
  dag_type type = node_type(s->dag, if_true);
  const struct node compare = *node_at(s->dag, condition);
  struct test test;
  if (!is_scalar_float(type)) {
    test = integer_test(s, condition);
    choose_integer_on_release_6(s, test, test.is_inverted ? if_false : if_true, test.is_inverted ? if_true : if_false);
    return;
  }
  if (compare.op == OP_FCMP && node_type(s->dag, compare.in[0]) == type && should_fold(s, condition)) {
    test = compare_floats(s, &compare);
  } else {
    test = (struct test){select_temporary(s, type), false};
    emit_value(s, MIPS_MTC1, test.value, select_use(s, condition));
  }
  struct operand if_clear = select_use(s, test.is_inverted ? if_true : if_false);
  struct operand if_set = select_use(s, test.is_inverted ? if_false : if_true);
  emit_value(s, float_form(MIPS_SEL_S, type), select_result(s), if_clear, if_set, test.value);
}

bool mips_select_choice(struct selection *s, node_id condition, node_id if_true, node_id if_false) {
  bool is_inverted;
  condition = positive_condition(s->dag, condition, &is_inverted);
  if (cpu_of(s)->release == 6) {
    choose_on_release_6(s, condition, is_inverted ? if_false : if_true, is_inverted ? if_true : if_false);
    return true;
  }
  const struct node compare = *node_at(s->dag, condition);
  bool is_on_floats = compare.op == OP_FCMP && should_fold(s, condition);
  struct test test = is_on_floats ? compare_floats(s, &compare) : integer_test(s, condition);
  test.is_inverted ^= is_inverted;
  move_conditionally(s, test, if_true, if_false);
  return true;
}
