/* Vectors of constants. */
#include "targets/mips/vector/vector.h"

static bool find_lane_bytes(const struct dag *dag, const struct node *node, struct vector_bytes *found) {
  if (node->op != OP_SPLAT && node->op != OP_BUILD_VECTOR) return false;
  unsigned size = lane_bits(dag, node->type) / 8;
  bool is_constant = true;
  for (uint32_t i = 0; i < type_lanes(dag, node->type); i++) {
    const struct node *lane = node_at(dag, node_inputs(dag, node)[node->op == OP_SPLAT ? 0 : i]);
    if (lane->op != OP_CONST && lane->op != OP_FCONST) {
      is_constant &= lane->op == OP_UNDEF;
      continue;
    }
    store_integer(found->bytes + (size_t)i * size, constant_bits(lane), size, false);
    found->defined |= low_mask(size) << i * size;
  }
  return is_constant;
}

bool find_vector_bytes(const struct dag *dag, node_id id, struct vector_bytes *found) {
  const struct node *node = node_at(dag, id);
  *found = (struct vector_bytes){0};
  if (node->op != OP_BITCAST) return find_lane_bytes(dag, node, found);

  const struct node *source = node_at(dag, node->in[0]);
  struct vector_bytes before = {0};
  if (!find_lane_bytes(dag, source, &before)) return false;
  unsigned flip = (lane_bits(dag, node->type) / 8 - 1) ^ (lane_bits(dag, source->type) / 8 - 1);
  for (unsigned i = 0; i < MSA_BYTES; i++) {
    unsigned from = dag->target->is_big_endian ? i ^ flip : i;
    found->bytes[i] = before.bytes[from];
    found->defined |= (before.defined >> from & 1) << i;
  }
  return true;
}

/* Whether it can repeat every `size` bytes, and what. */
static bool repeats(const struct vector_bytes *constant, unsigned size, uint64_t *value) {
  uint8_t unit[8] = {0};
  unsigned seen = 0;
  for (unsigned i = 0; i < MSA_BYTES; i++) {
    if (!(constant->defined >> i & 1)) continue;
    if (seen >> i % size & 1 && unit[i % size] != constant->bytes[i]) return false;
    seen |= 1U << i % size;
    unit[i % size] = constant->bytes[i];
  }
  *value = load_integer(unit, sizeof unit, false);
  return true;
}

bool match_splat(const struct dag *dag, node_id id, uint64_t *value) {
  struct vector_bytes constant;
  if (match_const(dag, id, value)) return true;
  unsigned op = node_op(dag, id);
  return (op == OP_BITCAST || op == OP_BUILD_VECTOR) && find_vector_bytes(dag, id, &constant) &&
         repeats(&constant, lane_bits(dag, node_type(dag, id)) / 8, value);
}

static struct operand load_from_pool(struct selection *s, struct operand result, const struct vector_bytes *constant) {
  struct fragment *fragment = s->dag->function->fragment;
  struct piece *piece = fragment_piece(fragment, standard_section(SECTION_CONSTANTS_16), MSA_BYTES);
  buffer_append(&piece->bytes, constant->bytes, MSA_BYTES);
  node_id address = dag_symbol(s->dag, pointer_type(s), fragment_label_at(fragment, piece, 0));
  return emit_value(s, MIPS_LD_B, result, select_use(s, address), immediate_operand(0));
}

struct operand make_vector_bytes(struct selection *s, struct operand result, const struct vector_bytes *constant) {
  uint64_t value;
  for (unsigned size = 0; size < 4; size++) {
    if (!repeats(constant, 1U << size, &value)) continue;
    int64_t lane = sign_extend(value, 8U << size);
    if (fits_signed(lane, 10)) {
      select_emit(s, MIPS_LDI_B + size, 1, OPERAND_LIST(result, immediate_operand(lane)))->flags |= INSTRUCTION_REMAT;
      return result;
    }
    if (size == 3 && !(cpu_of(s)->has_64_bit_registers && fits_signed(lane, 32))) break;
    node_id scalar = dag_signed_const(s->dag, size == 3 ? TYPE_I64 : TYPE_I32, lane);
    return emit_value(s, MIPS_FILL_B + size, result, select_use(s, scalar));
  }
  return load_from_pool(s, result, constant);
}
