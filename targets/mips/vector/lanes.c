/* Moves lanes into, out of and among MSA registers. A float's register is lane 0 of a vector register, so the
 * instructions name it as it is. */
#include "targets/mips/vector/vector.h"

static dag_type root_type(const struct selection *s) { return node_type(s->dag, s->root); }
static struct operand new_vector(struct selection *s) { return select_temporary_in(s, MIPS_CLASS_MSA); }
static bool is_float_value(const struct selection *s, node_id id) { return is_float(s->dag, node_type(s->dag, id)); }

static struct operand lane_source(struct selection *s, node_id scalar, unsigned size) {
  return size < 3 ? low_word(s, scalar) : select_use(s, scalar);
}

static struct operand fill(struct selection *s, struct operand result, node_id scalar) {
  unsigned size = lane_size(root_type(s));
  if (!is_float_value(s, scalar)) return emit_value(s, MIPS_FILL_B + size, result, lane_source(s, scalar, size));
  return emit_value(s, MIPS_SPLATI_B + size, result, select_use(s, scalar), immediate_operand(0));
}

static struct operand put_lane(struct selection *s, struct operand result, struct operand vector, node_id scalar,
                               uint64_t lane) {
  unsigned size = lane_size(root_type(s)), opcode = is_float_value(s, scalar) ? MIPS_INSVE_B : MIPS_INSERT_B;
  struct operand place = immediate_operand((int64_t)(lane & (15U >> size)));
  return emit_value(s, opcode + size, result, place, lane_source(s, scalar, size), vector);
}

bool select_splat(struct selection *s, node_id scalar) {
  fill(s, select_result(s), scalar);
  return true;
}

/* Starts from its constants if there are several, and else from a splat. */
bool select_build_vector(struct selection *s, const struct node *node) {
  node_id lanes[MSA_BYTES], first = 0;
  uint32_t count = node->in[1], missing = 0;
  unsigned size = lane_size(node->type);
  memcpy(lanes, node_inputs(s->dag, node), count * sizeof *lanes);
  struct vector_bytes constant;
  find_vector_bytes(s->dag, s->root, &constant);
  bool starts_constant = count_ones(constant.defined) >> size >= 2;
  for (uint32_t i = 0; i < count; i++) {
    if (node_op(s->dag, lanes[i]) == OP_UNDEF || (starts_constant && constant.defined >> (i << size) & 1)) continue;
    if (!first && !starts_constant) first = lanes[i];
    if (lanes[i] != first) missing |= 1U << i;
  }
  struct operand vector = missing ? new_vector(s) : select_result(s);
  vector = first ? fill(s, vector, first) : make_vector_bytes(s, vector, &constant);
  while (missing) {
    unsigned lane = trailing_zeros(missing);
    missing &= missing - 1;
    vector = put_lane(s, missing ? new_vector(s) : select_result(s), vector, lanes[lane], lane);
  }
  return true;
}

bool select_extract(struct selection *s, node_id vector, node_id index, bool zero_extends) {
  unsigned size = lane_size(node_type(s->dag, vector));
  bool is_float_lane = is_float_value(s, vector);
  struct operand source = select_use(s, vector), result = select_result(s);
  uint64_t lane = 0;
  if (!match_const(s->dag, index, &lane)) {
    struct operand all = is_float_lane ? result : new_vector(s);
    source = emit_value(s, MIPS_SPLAT_B + size, all, source, low_word(s, index));
    if (is_float_lane) return true;
  }
  lane &= 15U >> size;
  unsigned opcode = is_float_lane ? MIPS_SPLATI_B : zero_extends ? MIPS_COPY_U_B : MIPS_COPY_S_B;
  emit_value(s, opcode + size, result, source, immediate_operand((int64_t)lane));
  return true;
}

/* A variable lane is rotated to the bottom, and back. */
bool select_insert(struct selection *s, node_id vector, node_id scalar, node_id index) {
  struct operand source = select_use(s, vector);
  uint64_t lane;
  if (match_const(s->dag, index, &lane)) {
    put_lane(s, select_result(s), source, scalar, lane);
    return true;
  }
  struct operand bytes = select_temporary(s, TYPE_I32), back = select_temporary(s, TYPE_I32);
  emit_value(s, MIPS_SLL, bytes, low_word(s, index), immediate_operand(lane_size(root_type(s))));
  emit_value(s, MIPS_SUBU, back, ZERO, bytes);
  source = emit_value(s, MIPS_SLD_B, new_vector(s), source, bytes, source);
  source = put_lane(s, new_vector(s), source, scalar, 0);
  emit_value(s, MIPS_SLD_B, select_result(s), source, back, source);
  return true;
}

bool select_reversal(struct selection *s, node_id vector, unsigned narrow, unsigned wide) {
  enum { SWAP_PAIRS = 0xb1, REVERSE_FOUR = 0x1b };
  struct operand source = select_use(s, vector);
  if (wide - narrow == 3) {
    source = emit_value(s, MIPS_SHF_B, new_vector(s), source, immediate_operand(REVERSE_FOUR));
    narrow = 2;
  }
  if (wide == narrow)
    select_same(s, source);
  else
    emit_value(s, MIPS_SHF_B + narrow, select_result(s), source,
               immediate_operand(wide - narrow == 1 ? SWAP_PAIRS : REVERSE_FOUR));
  return true;
}

/* Shuffles */

/* Lanes of any one size. Those of the second source count from `count`. */
struct shuffle {
  struct selection *s;
  node_id sources[2];
  unsigned size, count;
  uint32_t lanes[MSA_BYTES];
};

static bool with_lane_size(const struct shuffle *bytes, unsigned size, struct shuffle *wide) {
  *wide = *bytes;
  wide->size = size;
  wide->count = MSA_BYTES >> size;
  memset(wide->lanes, 0xff, sizeof wide->lanes);
  for (unsigned i = 0; i < MSA_BYTES; i++) {
    uint32_t from = bytes->lanes[i], *lane = &wide->lanes[i >> size];
    if (from == LANE_UNDEF) continue;
    if ((from ^ i) & low_mask(size) || (*lane != LANE_UNDEF && *lane != from >> size)) return false;
    *lane = from >> size;
  }
  return true;
}

/* One instruction that takes each lane from a fixed place in one of two operands. */
struct fixed_form {
  unsigned operand, lane;
};

static struct fixed_form place_in(unsigned opcode, unsigned i, unsigned count, unsigned amount) {
  switch (opcode) {
  case MIPS_SPLATI_B: return (struct fixed_form){0, amount};
  case MIPS_ILVR_B: return (struct fixed_form){i % 2, i / 2};
  case MIPS_ILVL_B: return (struct fixed_form){i % 2, (count + i) / 2};
  case MIPS_ILVEV_B: return (struct fixed_form){i % 2, i & ~1U};
  case MIPS_ILVOD_B: return (struct fixed_form){i % 2, i | 1};
  case MIPS_PCKEV_B: return (struct fixed_form){2 * i / count, 2 * i % count};
  case MIPS_PCKOD_B: return (struct fixed_form){2 * i / count, 2 * i % count + 1};
  case MIPS_SLDI_B: return (struct fixed_form){(i + amount) / count, (i + amount) % count};
  default: return i == amount ? (struct fixed_form){0, 0} : (struct fixed_form){1, i}; /* insve */
  }
}

static bool try_form(const struct shuffle *shuffle, unsigned opcode, unsigned amount) {
  struct selection *s = shuffle->s;
  node_id nodes[2] = {0};
  for (unsigned i = 0; i < shuffle->count; i++) {
    if (shuffle->lanes[i] == LANE_UNDEF) continue;
    struct fixed_form place = place_in(opcode, i, shuffle->count, amount);
    node_id source = shuffle->sources[shuffle->lanes[i] / shuffle->count];
    if (shuffle->lanes[i] % shuffle->count != place.lane) return false;
    if (nodes[place.operand] && nodes[place.operand] != source) return false;
    nodes[place.operand] = source;
  }
  if (!nodes[0] && !nodes[1]) nodes[0] = shuffle->sources[0];
  struct operand first = select_use(s, nodes[!nodes[0]]), second = select_use(s, nodes[!!nodes[1]]);
  struct operand result = select_result(s), number = immediate_operand(amount);
  switch (opcode) {
  case MIPS_SPLATI_B: emit_value(s, opcode + shuffle->size, result, first, number); break;
  case MIPS_INSVE_B: emit_value(s, opcode + shuffle->size, result, number, first, second); break;
  case MIPS_SLDI_B: emit_value(s, opcode, result, first, immediate_operand(amount << shuffle->size), second); break;
  default: emit_value(s, opcode + shuffle->size, result, second, first);
  }
  return true;
}

/* shf reorders each group of four lanes alike. */
static bool try_groups_of_four(const struct shuffle *shuffle) {
  unsigned order = 0, seen = 0;
  if (shuffle->size == 3) return false;
  for (unsigned i = 0; i < shuffle->count; i++) {
    unsigned from = shuffle->lanes[i], shift = 2 * (i % 4);
    if (from == LANE_UNDEF) continue;
    if (from / 4 != i / 4 || (seen >> shift & 1 && (order >> shift & 3) != from % 4)) return false;
    seen |= 1U << shift;
    order |= from % 4 << shift;
  }
  struct operand source = select_use(shuffle->s, shuffle->sources[0]);
  emit_value(shuffle->s, MIPS_SHF_B + shuffle->size, select_result(shuffle->s), source, immediate_operand(order));
  return true;
}

/* These leave their operands intact. */
static bool try_plain_forms(const struct shuffle *shuffle) {
  static const uint16_t opcodes[] = {MIPS_ILVR_B, MIPS_ILVL_B, MIPS_ILVEV_B, MIPS_ILVOD_B, MIPS_PCKEV_B, MIPS_PCKOD_B};
  for (unsigned lane = 0; lane < shuffle->count; lane++)
    if (try_form(shuffle, MIPS_SPLATI_B, lane)) return true;
  for (size_t i = 0; i < COUNT_OF(opcodes); i++)
    if (try_form(shuffle, opcodes[i], 0)) return true;
  return try_groups_of_four(shuffle);
}

static bool try_overwriting_forms(const struct shuffle *shuffle) {
  for (unsigned lane = 0; lane < shuffle->count; lane++)
    if (try_form(shuffle, MIPS_INSVE_B, lane) || try_form(shuffle, MIPS_SLDI_B, lane)) return true;
  return false;
}

static void select_any_order(const struct shuffle *bytes) {
  struct selection *s = bytes->s;
  struct vector_bytes control = {0};
  bool needs_second = false;
  for (unsigned i = 0; i < MSA_BYTES; i++) {
    if (bytes->lanes[i] == LANE_UNDEF) continue;
    control.bytes[i] = (uint8_t)bytes->lanes[i];
    control.defined |= 1U << i;
    needs_second |= bytes->lanes[i] >= MSA_BYTES;
  }
  struct operand first = select_use(s, bytes->sources[0]), second = select_use(s, bytes->sources[needs_second]);
  struct operand order = make_vector_bytes(s, new_vector(s), &control);
  emit_value(s, MIPS_VSHF_B, select_result(s), second, first, order);
}

bool select_shuffle(struct selection *s, node_id a, node_id b, const uint32_t *lanes) {
  unsigned own_size = lane_size(root_type(s));
  struct shuffle bytes = {s, {a, b}, 0, MSA_BYTES, {0}}, wide;
  for (unsigned i = 0; i < MSA_BYTES; i++) {
    uint32_t lane = lanes[i >> own_size];
    bytes.lanes[i] = lane == LANE_UNDEF ? LANE_UNDEF : lane << own_size | (i & low_mask(own_size));
  }
  for (unsigned i = 0; i < 4; i++)
    if (with_lane_size(&bytes, (own_size + i) % 4, &wide) && try_plain_forms(&wide)) return true;
  for (unsigned size = own_size; size < 4; size++)
    if (with_lane_size(&bytes, size, &wide) && try_overwriting_forms(&wide)) return true;
  select_any_order(&bytes);
  return true;
}
