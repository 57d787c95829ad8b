/* Vector instructions that the graph names by their rows: pure ones, matrix multiplies and swaps of lanes. */
#include "targets/amdgpu/legal/legal.h"
#include "targets/amdgpu/select/select.h"

static struct operand in_own_vgprs(struct selection *s, node_id id) {
  return vector_register(s, whole(id), units_of(s, id));
}

/* Before gfx12, the conversions with one source pick its part by SDWA. False if it needs none. */
static bool convert_part(struct selection *s, unsigned opcode, unsigned modifiers, node_id source) {
  bool is_byte = amdgpu_row(opcode)->controls == AMDGPU_SOURCE_BYTE;
  if (!chip_of(s)->has_sdwa || (!modifiers && !(is_byte && chip_of(s)->errata & AMDGPU_BUG_CVT_FP8_VOP1))) return false;
  unsigned part = (is_byte ? AMDGPU_BYTE_0 : AMDGPU_WORD_0) + modifiers / AMDGPU_HIGH(0);
  struct operand from = in_own_vgprs(s, source), choice = immediate_operand(AMDGPU_SDWA(AMDGPU_DWORD, part, 0));
  select_emit(s, opcode, 1, OPERAND_LIST(select_result(s), from, choice));
  return true;
}

bool amdgpu_select_intrinsic(struct selection *s, const struct node *node) {
  const node_id *in = node_inputs(s->dag, node);
  uint32_t count = node->in[1];
  struct alu alu = {node->in[2] & low_mask(AMDGPU_MODIFIER_SHIFT), node->in[2] >> AMDGPU_MODIFIER_SHIFT,
                    .result = TO_ROOT};
  if (node->type != TYPE_I1 && is_scalar(s, s->root)) alu.opcode = amdgpu_scalar_transcendental(chip_of(s), alu.opcode);
  const struct amdgpu_row *row = amdgpu_row(alu.opcode);
  if (row->controls && count == 1 && convert_part(s, alu.opcode, alu.modifiers, in[0])) return true;
  if (row->info.properties & AMDGPU_WRITES_PART && row->info.properties & OPCODE_TIES_LAST)
    alu.kept = in_own_vgprs(s, in[--count]);
  struct source sources[4];
  for (uint32_t i = 0; i < count; i++) {
    bool needs_vgprs = i < 3 && row->sources[i] >= (row->controls ? AMDGPU_B64 : AMDGPU_X3);
    sources[i] = needs_vgprs ? in_vector(in_own_vgprs(s, in[i])) : whole(in[i]);
  }
  /* A truth value is the row's second result. */
  struct source carry;
  if (row->info.properties & AMDGPU_CARRIES && node->type == TYPE_I1) alu = (struct alu){alu.opcode, .carry = &carry};
  emit_alu(s, alu, sources, count);
  return !alu.carry || finish_as(s, carry);
}

static void multiply_scaled(struct selection *s, unsigned opcode, const node_id *in) {
  enum { FIRST_SCALE = 4, SCALE_BYTES = 6 };
  struct operand operands[7] = {select_result(s)};
  for (unsigned i = 0; i < 3; i++) operands[1 + i] = in_own_vgprs(s, in[i]);
  for (unsigned i = 0; i < 2; i++) operands[4 + i] = in_own_vgprs(s, in[FIRST_SCALE + i]);
  operands[6] = immediate_operand(node_in(s->dag, in[SCALE_BYTES], 0));
  select_emit(s, opcode, 1, operands, COUNT_OF(operands))->modifiers = (uint16_t)node_in(s->dag, in[3], 0);
}

void amdgpu_select_matrix(struct selection *s, unsigned opcode, const node_id *in) {
  const struct amdgpu_row *row = amdgpu_row(opcode);
  amdgpu_function_of(s->dag->function)->has_matrices = true;
  if (row->controls == AMDGPU_SCALES) {
    multiply_scaled(s, opcode, in);
    return;
  }
  struct alu alu = {opcode, node_in(s->dag, in[3], 0), .result = TO_ROOT};
  struct source sources[] = {whole(in[0]), whole(in[1]), whole(in[amdgpu_is_sparse(row) ? 4 : 2])};
  for (unsigned i = 0; i < 2 && row->sources[i] == AMDGPU_XF; i++) sources[i] = in_vector(in_own_vgprs(s, in[i]));
  if (amdgpu_is_sparse(row)) alu.kept = in_own_vgprs(s, in[2]);
  emit_alu(s, alu, sources, COUNT_OF(sources));
}

/* The inputs are the old value, as a pair for a swap; any sources; and the modifiers. */
void amdgpu_select_permutation(struct selection *s, unsigned opcode, const node_id *in, uint32_t count) {
  struct operand operands[4] = {select_result(s)};
  for (uint32_t i = 1; i + 1 < count; i++) operands[i] = in_own_vgprs(s, in[i]);
  operands[count - 1] = in_own_vgprs(s, in[0]);
  select_emit(s, opcode, 1, operands, count)->modifiers = (uint16_t)node_in(s->dag, in[count - 1], 0);
}
