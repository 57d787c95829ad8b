#include "targets/mips/lower/convention.h"

#include "ir/module.h"

static bool is_o32(const struct convention *convention) { return convention->cpu->abi == MIPS_O32; }

struct convention convention_for_results(struct dag *dag) {
  const struct mips_subtarget *cpu = mips_subtarget_of(dag->function);
  unsigned bytes = mips_register_bytes(cpu);
  return (struct convention){
      .dag = dag, .cpu = cpu, .word = (dag_type)(8 * bytes), .word_bytes = bytes, .role = FOR_RESULTS};
}

struct convention convention_for_arguments(struct dag *dag, const struct abi_signature *signature) {
  struct convention convention = convention_for_results(dag);
  convention.is_variadic = signature->is_variadic;
  if (signature->convention == IR_CONVENTION_FAST && !signature->is_variadic) {
    convention.role = FOR_FAST_ARGUMENTS;
    convention.offset = is_o32(&convention) ? O32_HOME_BYTES : 0;
  } else {
    convention.role = FOR_ARGUMENTS;
    convention.offset = is_o32(&convention) ? 0 : -N64_HOME_BYTES;
  }
  return convention;
}

static void add(struct convention *convention, struct abi_part part) {
  array_push(convention->dag->arena->scratch, &convention->parts, part);
}

static void add_part(struct convention *convention, dag_type type, register_id reg, int64_t offset) {
  add(convention, (struct abi_part){type, reg, offset});
}

static void align_offset(struct convention *convention, uint64_t alignment) {
  convention->offset = (int64_t)align_up((uint64_t)convention->offset, alignment);
}

/* The number of the argument register that shadows the next stack word, or -1. */
static int shadowed_register(const struct convention *convention) {
  if (is_o32(convention)) return convention->offset < O32_HOME_BYTES ? (int)convention->offset / 4 : -1;
  return convention->offset < 0 ? (int)(convention->offset + N64_HOME_BYTES) / 8 : -1;
}

static void add_shadowed(struct convention *convention, dag_type type, register_id reg) {
  add_part(convention, type, reg, convention->offset);
  convention->offset += max_u32(type_bytes(convention->dag, type), convention->word_bytes);
}

struct abi_part assign_word(struct convention *convention, dag_type type) {
  static const uint8_t fast[] = {4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 24, 3}, results[] = {2, 3, 4, 5};
  unsigned index = convention->integers++;
  if (convention->role == FOR_RESULTS) {
    convention->has_overflowed |= index >= (is_o32(convention) ? 4U : 2U);
    convention->has_overflowed |= convention->cpu->is_soft_float && convention->floats;
    return (struct abi_part){type, MIPS_GPR(results[index % 4]), 0};
  }
  if (convention->role == FOR_FAST_ARGUMENTS && index < COUNT_OF(fast))
    return (struct abi_part){type, MIPS_GPR(fast[index]), 0};
  int shadowed = convention->role == FOR_ARGUMENTS ? shadowed_register(convention) : -1;
  struct abi_part part = {type, shadowed < 0 ? NO_REGISTER : MIPS_GPR(4 + shadowed), convention->offset};
  convention->offset += convention->word_bytes;
  return part;
}

static void add_word(struct convention *convention, dag_type type) { add(convention, assign_word(convention, type)); }

static void add_float_on_stack(struct convention *convention, dag_type type) {
  align_offset(convention, type_bytes(convention->dag, type));
  add_shadowed(convention, type, NO_REGISTER);
}

/* False if it goes in integer registers. */
static bool add_float(struct convention *convention, dag_type type, bool is_variadic) {
  unsigned index = convention->floats++;
  if (convention->role == FOR_RESULTS) {
    convention->has_overflowed |= index >= 2;
    add_part(convention, type, MIPS_FPR(2 * (index % 2)), 0);
    return true;
  }
  if (convention->role == FOR_FAST_ARGUMENTS) {
    unsigned number = is_o32(convention) ? 2 * index : index;
    if (number < 20)
      add_part(convention, type, MIPS_FPR(number), 0);
    else
      add_float_on_stack(convention, type);
    return true;
  }
  align_offset(convention, type_bytes(convention->dag, type));
  int shadowed = shadowed_register(convention);
  if (shadowed < 0) {
    add_float_on_stack(convention, type);
    return true;
  }
  if (is_o32(convention) ? convention->is_variadic || convention->integers || index >= 2 : is_variadic) return false;
  add_shadowed(convention, type, MIPS_FPR(12 + (is_o32(convention) ? 2 * index : (unsigned)shadowed)));
  return true;
}

static bool has_float_register(const struct convention *convention, dag_type type) {
  if (convention->cpu->is_soft_float) return false;
  return type == TYPE_F32 || (type == TYPE_F64 && !convention->cpu->is_single_float);
}

static bool add_quad(struct convention *convention, const struct abi_value *value) {
  if (is_o32(convention)) return false;
  if (!has_float_register(convention, TYPE_F64)) {
    if (convention->role != FOR_RESULTS || convention->integers || value->is_inreg) return false;
    convention->integers = 2;
    add_part(convention, TYPE_I64, MIPS_V0, 0);
    add_part(convention, TYPE_I64, MIPS_A0, 0);
    return true;
  }
  if (value->is_variadic) return false;
  add_float(convention, TYPE_F64, false);
  add_float(convention, TYPE_F64, false);
  /* A struct of one long double comes back in two neighbouring registers. */
  if (convention->role == FOR_RESULTS && value->is_inreg) array_last(&convention->parts).reg = MIPS_FPR(1);
  return true;
}

/* Without float registers, the one or two floats of a returned struct are in $2 and $4, as they would be in $f0 and
 * $f2. */
static bool add_soft_field(struct convention *convention, const struct abi_value *value) {
  if (!value->is_inreg || convention->role != FOR_RESULTS || is_o32(convention) || convention->integers) return false;
  if (!convention->cpu->is_soft_float || (value->type != TYPE_F32 && value->type != TYPE_F64)) return false;
  convention->has_overflowed |= convention->floats >= 2;
  add_part(convention, value->type == TYPE_F32 ? TYPE_I32 : TYPE_I64, convention->floats++ ? MIPS_A0 : MIPS_V0, 0);
  return true;
}

/* Part of an aggregate, which a big-endian register holds as memory would. */
static bool is_left_justified(const struct convention *convention, const struct abi_value *value) {
  return value->is_inreg && convention->cpu->is_big_endian && value->type < convention->word;
}

bool is_short_word(const struct convention *convention, const struct abi_value *value) {
  uint32_t bits = type_bits(convention->dag, value->type);
  if (bits > 32 || value->is_inreg) return false;
  if (value->extension == EXTEND_ZERO) return bits < 32;
  return value->extension == EXTEND_SIGN || value->is_pointer || convention->role == FOR_RESULTS;
}

void assign_value(struct convention *convention, const struct abi_value *value) {
  struct dag *dag = convention->dag;
  dag_type type = value->type;
  convention->parts.count = 0;
  if (is_one_word(convention, value)) {
    add_word(convention, type);
    return;
  }
  if (has_float_register(convention, type) && add_float(convention, type, value->is_variadic)) return;
  if (type == TYPE_F128 ? add_quad(convention, value) : add_soft_field(convention, value)) return;
  bool is_vector_result = convention->role == FOR_RESULTS && is_vector(dag, type);
  convention->has_overflowed |= is_vector_result && is_o32(convention) && is_float(dag, type);
  uint32_t words = (type_bytes(dag, type) + convention->word_bytes - 1) / convention->word_bytes;
  if (is_o32(convention) && convention->role == FOR_ARGUMENTS && words > 1 && value->align_log2 > 2)
    align_offset(convention, 8);
  for (uint32_t i = 0; i < words; i++)
    add_word(convention, is_short_word(convention, value) ? TYPE_I32 : convention->word);
  /* A single without a register of its own still starts its stack word. */
  if (type == TYPE_F32 && !array_last(&convention->parts).reg) array_last(&convention->parts).type = TYPE_F32;
}

bool results_fit_in_registers(struct dag *dag, const struct abi_signature *signature) {
  if (!signature->result_count || (signature->result_count == 1 && signature->results[0].type <= TYPE_I64)) return true;
  struct convention convention = convention_for_results(dag);
  for (uint32_t i = 0; i < signature->result_count && !convention.has_overflowed; i++)
    assign_value(&convention, &signature->results[i]);
  return !convention.has_overflowed;
}

int64_t assign_byval(struct convention *convention, const struct abi_value *value) {
  convention->parts.count = 0;
  align_offset(convention,
               min_u64(max_u64(1ULL << value->align_log2, convention->word_bytes), 2ULL * convention->word_bytes));
  int64_t start = convention->offset, end = start + (int64_t)align_up(value->pointee_bytes, convention->word_bytes);
  while (convention->role == FOR_ARGUMENTS && convention->offset < end && shadowed_register(convention) >= 0)
    add_word(convention, convention->word);
  convention->offset = end;
  return start;
}

void assign_remaining_words(struct convention *convention) {
  convention->parts.count = 0;
  while (shadowed_register(convention) >= 0) add_word(convention, convention->word);
}

static bool is_whole(const struct convention *convention, const struct abi_value *value) {
  return convention->parts.count == 1 && convention->parts.items[0].type == value->type;
}

static uint32_t part_bits(const struct convention *convention) {
  return type_bits(convention->dag, convention->parts.items[0].type);
}

/* Counting from the least significant. */
static uint32_t limb_of_part(const struct convention *convention, uint32_t part) {
  return convention->cpu->is_big_endian ? convention->parts.count - 1 - part : part;
}

void split_value(struct convention *convention, const struct abi_value *value, node_id *parts) {
  struct dag *dag = convention->dag;
  if (is_whole(convention, value)) {
    parts[0] = value->value;
    return;
  }
  uint32_t count = convention->parts.count, each = part_bits(convention), bits = type_bits(dag, value->type);
  if (count == 2 && bits == 2 * each && !is_vector(dag, value->type)) {
    for (uint32_t i = 0; i < 2; i++) {
      node_id half = dag_op(dag, OP_HALF, (dag_type)each, value->value, limb_of_part(convention, i), 0);
      parts[i] = reinterpret(dag, half, convention->parts.items[i].type);
    }
    return;
  }
  /* Code that expects 64-bit registers to hold an i32 sign-extended is everywhere. */
  enum extension extension = value->extension || bits != 32 ? value->extension : EXTEND_SIGN;
  node_id whole = reinterpret(dag, value->value, int_type(dag, bits));
  whole = dag_resize(dag, whole, int_type(dag, count * each), extension);
  if (is_left_justified(convention, value)) whole = dag_with_const(dag, OP_SHL, whole, each - bits);
  for (uint32_t i = 0; i < count; i++) {
    uint32_t shift = limb_of_part(convention, i) * each;
    parts[i] = dag_resize(dag, shift ? dag_with_const(dag, OP_LSHR, whole, shift) : whole, (dag_type)each, EXTEND_ANY);
  }
}

static node_id join_limbs(struct convention *convention, const node_id *parts, dag_type type) {
  struct dag *dag = convention->dag;
  uint32_t each = part_bits(convention);
  if (convention->parts.count == 2) {
    node_id low = reinterpret(dag, parts[limb_of_part(convention, 0)], (dag_type)each);
    node_id high = reinterpret(dag, parts[limb_of_part(convention, 1)], (dag_type)each);
    return dag_op(dag, OP_PAIR, type, low, high, 0);
  }
  node_id whole = dag_const(dag, type, 0);
  for (uint32_t i = 0; i < convention->parts.count; i++) {
    node_id limb = dag_cast(dag, OP_ZEXT, type, parts[i]);
    whole =
        dag_binary(dag, OP_OR, whole, dag_with_const(dag, OP_SHL, limb, (int64_t)limb_of_part(convention, i) * each));
  }
  return whole;
}

node_id join_value(struct convention *convention, const struct abi_value *value, const node_id *parts) {
  struct dag *dag = convention->dag;
  if (is_whole(convention, value)) return parts[0];
  uint32_t count = convention->parts.count, each = part_bits(convention), bits = type_bits(dag, value->type);
  if (count == 2 && bits == 2 * each && is_scalar_float(value->type)) return join_limbs(convention, parts, value->type);
  node_id whole = count == 1 ? parts[0] : join_limbs(convention, parts, int_type(dag, count * each));
  if (is_left_justified(convention, value))
    whole = dag_with_const(dag, OP_ASHR, whole, each - bits);
  else if (count == 1 && value->extension && bits < each)
    whole =
        dag_op(dag, value->extension == EXTEND_SIGN ? OP_ASSUME_SEXT : OP_ASSUME_ZEXT, (dag_type)each, whole, bits, 0);
  return reinterpret(dag, dag_resize(dag, whole, int_type(dag, bits), EXTEND_ANY), value->type);
}
