/* From sources to operands: modifiers, constants and the constant bus. */
#include "targets/amdgpu/select/select.h"

enum { MAX_STEPS = 8, MAX_SOURCES = 4, MAX_PARTS = 32 };

static bool packed_constant(const struct dag *dag, const struct node *node, uint64_t *bits) {
  *bits = 0;
  for (unsigned lane = 0; lane < 2; lane++) {
    const struct node *half = node_at(dag, node->op == OP_SPLAT ? node->in[0] : node_inputs(dag, node)[lane]);
    if (half->op != OP_CONST && half->op != OP_FCONST && half->op != OP_UNDEF) return false;
    *bits |= (constant_bits(half) & 0xffff) << 16 * lane;
  }
  return true;
}

/* These work in place, as a source is slow to pass. Each returns whether there may be more to look through. */

static inline bool go_to(struct source *source, node_id node, uint8_t part) {
  source->node = node;
  source->part = part;
  return true;
}

static inline bool make_constant(struct source *source, uint64_t bits) {
  source->kind = FROM_CONSTANT;
  source->bits = source->part ? (uint32_t)(bits >> 32 * (source->part - 1)) : bits;
  source->part = 0;
  return false;
}

static bool look_through(const struct dag *dag, struct source *source) {
  const struct node *node = node_at(dag, source->node);
  uint8_t part = source->part;
  uint64_t bits;
  switch (node->op) {
  case OP_CONST: return make_constant(source, node->type == TYPE_I1 ? 0 - constant_bits(node) : constant_bits(node));
  case OP_FCONST: return make_constant(source, constant_bits(node));
  case OP_UNDEF: return (type_bits(dag, node->type) <= 64 || part) && make_constant(source, 0);
  case OP_ASSUME_ZEXT:
  case OP_ASSUME_SEXT:
  case OP_BITCAST:
  case OP_GPU_REINTERPRET: return go_to(source, node->in[0], part);
  case OP_PAIR: return part && go_to(source, node->in[part - 1], 0);
  case OP_ZEXT:
  case OP_SEXT:
  case OP_ANYEXT:
    if (!part || node->type != TYPE_I64 || node_type(dag, node->in[0]) != TYPE_I32) return false;
    return part == 1 ? go_to(source, node->in[0], 0) : node->op != OP_SEXT && make_constant(source, 0);
  case OP_SPLAT:
  case OP_BUILD_VECTOR:
    if (lane_bits(dag, node->type) == 16) return packed_constant(dag, node, &bits) && make_constant(source, bits);
    return part && node->op != OP_SPLAT && go_to(source, node_inputs(dag, node)[part - 1], 0);
  default: return false;
  }
}

static inline void simplify_node(const struct dag *dag, struct source *source) {
  if (unlikely(source->part == 1) && type_bits(dag, node_type(dag, source->node)) <= 32) source->part = 0;
  for (unsigned step = 0; step < MAX_STEPS && look_through(dag, source);) step++;
}

struct source simplify(const struct selection *s, struct source source) {
  if (source.kind == FROM_NODE) simplify_node(s->dag, &source);
  return source;
}

/* The sign of a double is in its high dword, which an instruction on singles can modify. */
static void fold_modifiers(const struct selection *s, struct source *source, enum amdgpu_type type) {
  for (;;) {
    const struct node *node = node_at(s->dag, source->node);
    if (node->op != OP_FNEG && node->op != OP_FABS) return;
    bool is_low_half = node->type == TYPE_F64 && source->part == 1;
    dag_type wanted = type == AMDGPU_F16                           ? TYPE_F16
                      : type == AMDGPU_F32                         ? (source->part ? TYPE_F64 : TYPE_F32)
                      : type == AMDGPU_F64                         ? TYPE_F64
                      : type == AMDGPU_PF16 && node->op == OP_FNEG ? TYPE_V2F16
                                                                   : TYPE_VOID;
    if (!is_low_half && node->type != wanted) return;
    if (!is_low_half && !source->takes_magnitude) {
      source->negates ^= node->op == OP_FNEG;
      source->takes_magnitude = node->op == OP_FABS;
    }
    source->node = node->in[0];
  }
}

static inline void use_node(struct selection *s, struct source *source) {
  node_id id = source->node;
  bool is_mask = node_type(s->dag, id) == TYPE_I1;
  if (is_mask && is_truth_per_lane(s->dag, id)) {
    *source = compute(s, amdgpu_integer_compare(32, NE), number(0), in_vector(select_use(s, id)));
    return;
  }
  source->kind = is_mask || is_scalar(s, id) ? FROM_SCALAR : FROM_VECTOR;
  source->operand = select_use(s, id);
}

/* Leaves a constant or a register. */
static void fetch(struct selection *s, struct source *source) {
  if (source->kind == FROM_NODE) simplify_node(s->dag, source);
  if (source->kind == FROM_NODE) use_node(s, source);
  if (likely(!source->part)) return;
  struct operand part = source->kind == FROM_SCALAR ? new_scalar(s, 1) : new_vector(s, 1);
  select_emit(s, M_EXTRACT, 1, OPERAND_LIST(part, source->operand, immediate_operand(source->part - 1)));
  source->operand = part;
  source->part = 0;
}

/* Whether it is all of a value in VGPRs that nothing above would look through, as most sources are. */
static inline bool is_plain_vector(const struct selection *s, const struct source *source) {
  static const bool has_inside[OP_LIMIT] = {[OP_CONST] = true,           [OP_FCONST] = true,  [OP_UNDEF] = true,
                                            [OP_ASSUME_ZEXT] = true,     [OP_BITCAST] = true, [OP_ASSUME_SEXT] = true,
                                            [OP_GPU_REINTERPRET] = true, [OP_SPLAT] = true,   [OP_FNEG] = true,
                                            [OP_BUILD_VECTOR] = true,    [OP_FABS] = true};
  if (source->kind != FROM_NODE || source->part || source->negates || source->takes_magnitude) return false;
  const struct node *node = node_at(s->dag, source->node);
  return !has_inside[node->op] && node->type != TYPE_I1 && !is_scalar(s, source->node);
}

static struct operand constant_in(struct selection *s, enum amdgpu_bank bank, uint64_t bits, unsigned units) {
  dag_type type = units == 1 ? TYPE_I32 : TYPE_I64;
  bits &= low_mask(type);
  if (bank == AMDGPU_SCALAR) return select_use(s, dag_const(s->dag, type, bits));
  return select_use(s, dag_op(s->dag, OP_GPU_VECTOR_CONST, type, (uint32_t)bits, (uint32_t)(bits >> 32), 0));
}

static struct operand in_bank(struct selection *s, struct source source, enum amdgpu_bank bank, unsigned units) {
  fetch(s, &source);
  if (source.kind == FROM_CONSTANT) return constant_in(s, bank, source.bits, units);
  if ((source.kind == FROM_VECTOR) == (bank == AMDGPU_VECTOR)) return source.operand;
  struct operand copy = select_temporary_in(s, amdgpu_class(bank, units));
  select_emit(s, M_COPY, 1, OPERAND_LIST(copy, source.operand));
  return copy;
}

struct operand vector_register(struct selection *s, struct source source, unsigned units) {
  return in_bank(s, source, AMDGPU_VECTOR, units);
}

struct operand scalar_register(struct selection *s, struct source source, unsigned units) {
  return in_bank(s, source, AMDGPU_SCALAR, units);
}

struct operand scalar_operand(struct selection *s, struct source source) {
  struct operand operand;
  source = simplify(s, source);
  bool is_inline = source.kind == FROM_CONSTANT && amdgpu_constant(AMDGPU_B32, source.bits, &operand) == AMDGPU_INLINE;
  return is_inline ? operand : scalar_register(s, source, 1);
}

/* An instruction's sources on their way to being operands. */
struct reading {
  struct selection *s;
  const struct amdgpu_row *row;
  unsigned opcode, modifiers, count;
  int bus; /* what is left of it */
  bool has_literal;
  struct source sources[MAX_SOURCES];
  struct operand *operands;
};

static enum amdgpu_type source_type(const struct reading *reading, unsigned index) {
  return index < 3 ? reading->row->sources[index] : AMDGPU_MASK;
}

static unsigned units_for(const struct selection *s, enum amdgpu_type type) {
  return amdgpu_operand_units(chip_of(s), type);
}

static void note_modifiers(struct reading *reading, unsigned index) {
  struct source *source = &reading->sources[index];
  enum amdgpu_type type = source_type(reading, index);
  if (!source->negates && !source->takes_magnitude) return;
  if (source->kind == FROM_CONSTANT) {
    uint64_t sign = type == AMDGPU_PF16 ? 0x80008000 : 1ULL << (type == AMDGPU_F16 ? 15 : type == AMDGPU_F32 ? 31 : 63);
    source->bits = (source->takes_magnitude ? source->bits & ~sign : source->bits) ^ (source->negates ? sign : 0);
    return;
  }
  if (source->negates) reading->modifiers ^= AMDGPU_NEG(index) | (type == AMDGPU_PF16 ? AMDGPU_ABS(index) : 0);
  if (source->takes_magnitude) reading->modifiers |= AMDGPU_ABS(index);
}

/* Reading one register twice costs the bus only once. */
static void place_scalar(struct reading *reading, unsigned index, struct operand scalar) {
  bool is_read = false;
  for (unsigned i = 0; i < reading->count; i++)
    is_read |= reading->operands[i].kind == scalar.kind && reading->operands[i].value == scalar.value &&
               reading->operands[i].reg == scalar.reg;
  reading->bus -= !is_read;
  reading->operands[index] = scalar;
  if (is_read || reading->bus >= 0) return;
  reading->operands[index] =
      vector_register(reading->s, in_scalar(scalar), units_for(reading->s, source_type(reading, index)));
}

static bool takes_literal(const struct reading *reading, unsigned index) {
  const struct amdgpu_chip *chip = chip_of(reading->s);
  if (reading->has_literal || reading->bus <= 0 ||
      !amdgpu_takes_literal(chip, reading->opcode, index, reading->modifiers))
    return false;
  return reading->row->encoding < ENCODING_VALU || chip->has_long_literals || reading->count == 1 ||
         reading->sources[!index].kind == FROM_VECTOR;
}

/* The ISA does not say how wide an inline constant is in a mixed row's source that is a single: ACO takes it for a
 * single, and LLVM for a half (its test mad-mix.ll). In a source that is a half it is a half. So a power of two is
 * marked as one, and 1/(2 pi) and the integers, whose values depend on the width, are not inline. */
static enum amdgpu_constant_cost place_mixed_constant(struct reading *reading, unsigned index, uint64_t bits) {
  enum { FRACTION = 0x7fffff };
  if (bits & FRACTION || amdgpu_constant(AMDGPU_F32, bits, &reading->operands[index]) != AMDGPU_INLINE)
    return AMDGPU_NEEDS_REGISTER;
  if (bits) reading->modifiers |= AMDGPU_MIX_IS_HALF(index);
  return AMDGPU_INLINE;
}

static void place_constant(struct reading *reading, unsigned index) {
  enum amdgpu_type type = source_type(reading, index);
  uint64_t bits = reading->sources[index].bits;
  unsigned units = units_for(reading->s, type);
  if (units == 1) bits = (uint32_t)bits;
  enum amdgpu_constant_cost cost = AMDGPU_NEEDS_REGISTER;
  if (reading->row->info.properties & AMDGPU_MIXES)
    cost = place_mixed_constant(reading, index, bits);
  else if (type != AMDGPU_MASK && !(reading->row->info.properties & AMDGPU_IS_MATRIX))
    cost = amdgpu_constant(type, bits, &reading->operands[index]);
  if (cost == AMDGPU_INLINE) return;
  if (cost == AMDGPU_LITERAL && takes_literal(reading, index)) {
    reading->has_literal = true;
    reading->bus--;
  } else {
    reading->operands[index] = constant_in(reading->s, reading->bus-- > 0 ? AMDGPU_SCALAR : AMDGPU_VECTOR, bits, units);
  }
}

/* Sources that are not in place yet, a bit for each. */
struct leftovers {
  unsigned registers, constants;
};

static void read_source(struct reading *reading, unsigned index, struct leftovers *leftovers) {
  struct selection *s = reading->s;
  struct source *source = &reading->sources[index];
  enum amdgpu_type type = source_type(reading, index);
  bool takes_modifiers = reading->row->encoding >= ENCODING_VALU && !(reading->row->info.properties & AMDGPU_CARRIES);
  if (takes_modifiers && source->kind == FROM_NODE) fold_modifiers(s, source, type);
  fetch(s, source);
  if (index < 3) note_modifiers(reading, index);
  if (type == AMDGPU_MASK) {
    reading->operands[index] =
        source->kind == FROM_SCALAR ? source->operand : scalar_register(s, *source, mask_units(s));
    reading->bus -= index < 3;
  } else if (source->kind == FROM_CONSTANT) {
    leftovers->constants |= 1U << index;
  } else {
    leftovers->registers |= 1U << index;
  }
}

static void place_register(struct reading *reading, unsigned index) {
  const struct source *source = &reading->sources[index];
  if (source->kind == FROM_SCALAR)
    place_scalar(reading, index, source->operand);
  else if (reading->row->encoding >= ENCODING_VALU)
    reading->operands[index] = source->operand;
  else
    reading->operands[index] = scalar_register(reading->s, *source, units_for(reading->s, source_type(reading, index)));
}

/* Masks have the first claim on the constant bus, and constants the last. */
static inline void read_sources(struct reading *reading, const struct source *sources) {
  struct selection *s = reading->s;
  bool is_vector_unit = reading->row->encoding >= ENCODING_VALU;
  struct leftovers leftovers = {0};
  reading->bus = is_vector_unit ? (int)amdgpu_constant_bus(chip_of(s), reading->opcode) : MAX_SOURCES;
  for (unsigned i = 0, count = reading->count; i < count; i++) {
    if (is_vector_unit && is_plain_vector(s, &sources[i]) && source_type(reading, i) != AMDGPU_MASK) {
      reading->sources[i].kind = FROM_VECTOR;
      reading->operands[i] = select_use(s, sources[i].node);
    } else {
      reading->sources[i] = sources[i];
      read_source(reading, i, &leftovers);
    }
  }
  for (unsigned rest = leftovers.registers; rest; rest &= rest - 1) place_register(reading, trailing_zeros(rest));
  for (unsigned rest = leftovers.constants; rest; rest &= rest - 1) place_constant(reading, trailing_zeros(rest));
}

struct source emit_alu(struct selection *s, struct alu alu, const struct source *sources, unsigned count) {
  const struct amdgpu_row *row = amdgpu_row(alu.opcode);
  bool carries = row->info.properties & AMDGPU_CARRIES;
  unsigned defs = (row->result != AMDGPU_NO) + carries;
  struct operand operands[2 + MAX_SOURCES] = {0};
  struct reading reading = {s, row, alu.opcode, alu.modifiers, count, .operands = operands + defs};
  read_sources(&reading, sources);
  bool gives_scalar =
      row->encoding < ENCODING_VALU || row->result == AMDGPU_MASK || row->info.properties & AMDGPU_ON_SCALARS;
  if (defs) {
    enum amdgpu_bank bank = gives_scalar ? AMDGPU_SCALAR : AMDGPU_VECTOR;
    operands[0] = alu.result.kind    ? alu.result
                  : alu.result.value ? select_result(s)
                                     : select_temporary_in(s, amdgpu_class(bank, units_for(s, row->result)));
  }
  if (carries)
    operands[1] =
        !alu.carry && chip_of(s)->has_null_register ? register_operand(AMDGPU_NULL) : new_scalar(s, mask_units(s));
  if (alu.carry) *alu.carry = in_scalar(operands[1]);
  if (alu.kept.kind) operands[defs + count++] = alu.kept;
  struct instruction *instruction = select_emit(s, alu.opcode, defs, operands, defs + count);
  instruction->modifiers = (uint16_t)reading.modifiers;
  return gives_scalar ? in_scalar(operands[0]) : in_vector(operands[0]);
}

static enum amdgpu_bank root_bank(struct selection *s) {
  return amdgpu_is_vector_class(amdgpu_class_of(s, node_type(s->dag, s->root), s->root)) ? AMDGPU_VECTOR
                                                                                         : AMDGPU_SCALAR;
}

bool finish_as(struct selection *s, struct source source) {
  unsigned units = node_type(s->dag, s->root) == TYPE_I1 ? mask_units(s) : units_of(s, s->root);
  select_same(s, in_bank(s, source, root_bank(s), units));
  return true;
}

struct operand collect(struct selection *s, struct operand tuple, enum amdgpu_bank bank, const struct source *parts,
                       unsigned count) {
  struct operand operands[1 + MAX_PARTS] = {tuple};
  for (unsigned i = 0; i < count; i++) {
    struct source part = parts[i];
    if (part.kind == FROM_NODE && node_op(s->dag, part.node) == OP_UNDEF) continue;
    /* A constant is made where it is wanted, rather than shared and then copied. */
    part = simplify(s, part);
    if (part.kind != FROM_CONSTANT) {
      operands[1 + i] = in_bank(s, part, bank, 1);
      continue;
    }
    operands[1 + i] = select_temporary_in(s, amdgpu_class(bank, 1));
    select_emit(s, AMDGPU_CONSTANT, 1, OPERAND_LIST(operands[1 + i], immediate_operand((int64_t)part.bits)))->flags |=
        INSTRUCTION_REMAT;
  }
  select_emit(s, M_COLLECT, 1, operands, 1 + count);
  return tuple;
}

bool finish_tuple(struct selection *s, const struct source *parts, unsigned count) {
  collect(s, select_result(s), root_bank(s), parts, count);
  return true;
}

unsigned amdgpu_class_of(struct selection *s, dag_type type, node_id id) {
  const struct dag *dag = s->dag;
  if (type == TYPE_I1)
    return is_truth_per_lane(dag, id) ? amdgpu_class(AMDGPU_VECTOR, 1) : amdgpu_class(AMDGPU_SCALAR, mask_units(s));
  bool in_sgprs = id && is_scalar(s, id) && node_op(dag, id) != OP_GPU_VECTOR_CONST;
  return amdgpu_class(in_sgprs ? AMDGPU_SCALAR : AMDGPU_VECTOR, amdgpu_units(dag, type));
}
