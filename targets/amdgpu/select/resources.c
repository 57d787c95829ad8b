/* Accesses through the resources of buffers and images; lower/buffers.c and lower/images.c say what their inputs are.
 */
#include "targets/amdgpu/lower/buffers.h"
#include "targets/amdgpu/machine/images.h"
#include "targets/amdgpu/select/select.h"

enum {
  RESOURCE,
  ADDRESS,
  SCALAR_OFFSET,
  SAMPLER = SCALAR_OFFSET,
  MODIFIERS,
  BUFFER_DATA,
  CONTROLS = BUFFER_DATA,
  IMAGE_DATA
};

/* In SGPRs; or in VGPRs if lanes differ in it, and expansion then makes a waterfall loop. */
static struct operand shared_operand(struct selection *s, node_id id, unsigned temporaries) {
  if (uniformity_of(s->dag, id) != DIVERGENT) return scalar_register(s, whole(id), units_of(s, id));
  struct amdgpu_function *function = amdgpu_function_of(s->dag->function);
  function->waterfall_sgprs = (uint8_t)max_u32(function->waterfall_sgprs, temporaries);
  return vector_register(s, whole(id), units_of(s, id));
}

static struct operand buffer_offset(struct selection *s, node_id offset) {
  uint64_t constant;
  bool is_constant = match_const(s->dag, offset, &constant);
  if (is_constant && (!constant || !chip_of(s)->needs_offset_register)) return scalar_operand(s, whole(offset));
  return shared_operand(s, offset, AMDGPU_BUFFER_WATERFALL);
}

/* `rest` is the four operands after any result and data, or five for a load into LDS. An atomic's result replaces its
 * data, or the first half. */
static void emit_access(struct selection *s, unsigned opcode, node_id data, const struct operand *rest,
                        unsigned modifiers) {
  struct operand operands[6];
  bool is_load = !amdgpu_row(opcode)->sources[0];
  bool must_return = is_load || (opcode == AMDGPU_BUFFER_ATOMIC_SUB_CLAMP && !chip_of(s)->has_temporal_hints);
  bool is_used = use_count(s->dag, s->root) > 1;
  unsigned has_result = node_type(s->dag, s->root) != TYPE_VOID && (is_used || must_return), at = 0;
  bool is_half = has_result && data && units_of(s, data) > units_of(s, s->root);
  if (has_result) operands[at++] = is_half ? new_vector(s, units_of(s, data)) : select_result(s);
  if (data) operands[at++] = vector_register(s, whole(data), units_of(s, data));
  if (data && has_result) operands[1].flags |= OPERAND_TIED;
  bool fills_lds = amdgpu_row(opcode)->info.properties & AMDGPU_LOADS_TO_LDS;
  memcpy(operands + at, rest, (4U + fills_lds) * sizeof *rest);
  struct instruction *access = select_emit(s, opcode, has_result, operands, at + 4 + fills_lds);
  access->modifiers = (uint16_t)modifiers;
  if (modifiers & AMDGPU_WAITS) access->flags |= INSTRUCTION_ORDERED;
  if (!fills_lds) select_footprint(s, access, (struct footprint){.access.space = AMDGPU_SPACE_GLOBAL});
  if (is_half) select_emit(s, M_EXTRACT, 1, OPERAND_LIST(select_result(s), operands[0], immediate_operand(0)));
}

/* A load into LDS has that address in place of data, an offset that counts in both memories, and its alias class. */
void amdgpu_select_buffer_access(struct selection *s, unsigned opcode, const node_id *in, uint32_t count) {
  bool fills_lds = amdgpu_row(opcode)->info.properties & AMDGPU_LOADS_TO_LDS;
  node_id data = count > BUFFER_DATA && !fills_lds ? in[BUFFER_DATA] : 0;
  struct base_offset place = amdgpu_buffer_place(s->dag, in[ADDRESS]);
  if (!amdgpu_offset_fits(chip_of(s), opcode, place.offset)) place = (struct base_offset){in[ADDRESS], 0};
  if (fills_lds) place = (struct base_offset){in[ADDRESS], node_in(s->dag, in[BUFFER_DATA + 1], 0)};
  struct operand rest[5];
  rest[0] = vector_register(s, place.base ? whole(place.base) : number(0), units_of(s, in[ADDRESS]));
  rest[1] = shared_operand(s, in[RESOURCE], AMDGPU_BUFFER_WATERFALL);
  rest[2] = immediate_operand(place.offset);
  rest[3] = buffer_offset(s, in[SCALAR_OFFSET]);
  if (fills_lds) {
    rest[4] = immediate_operand(node_in(s->dag, in[BUFFER_DATA + 2], 0));
    amdgpu_set_m0(s, in[BUFFER_DATA]);
  }
  emit_access(s, opcode, data, rest, node_in(s->dag, in[MODIFIERS], 0));
}

/* By the scalar unit where its inputs are the same in all lanes. */
void amdgpu_select_constant_buffer_load(struct selection *s, unsigned opcode, const node_id *in) {
  if (!is_scalar(s, s->root)) {
    amdgpu_select_buffer_access(s, AMDGPU_BUFFER_LOAD_DWORD + units_of(s, s->root) - 1, in, BUFFER_DATA);
    return;
  }
  uint64_t offset;
  bool is_constant =
      match_const(s->dag, in[ADDRESS], &offset) && amdgpu_offset_fits(chip_of(s), opcode, (int64_t)offset);
  struct operand resource = scalar_register(s, whole(in[RESOURCE]), 4), result = select_result(s);
  struct operand index = is_constant ? (struct operand){0} : scalar_register(s, whole(in[ADDRESS]), 1);
  if (amdgpu_may_replay(amdgpu_subtarget_of(s->dag->function))) result.flags |= OPERAND_EARLY;
  struct instruction *load = select_emit(
      s, opcode, 1, OPERAND_LIST(result, index, resource, immediate_operand(is_constant ? (int64_t)offset : 0)));
  unsigned modifiers = node_in(s->dag, in[MODIFIERS], 0) & ~(unsigned)(AMDGPU_OFFEN | AMDGPU_WAITS);
  load->modifiers = (uint16_t)(chip_of(s)->has_temporal_hints ? modifiers : modifiers & AMDGPU_GLC);
}

void amdgpu_select_image_access(struct selection *s, unsigned opcode, const node_id *in, uint32_t count) {
  struct operand rest[4] = {0};
  rest[0] = vector_register(s, whole(in[ADDRESS]), units_of(s, in[ADDRESS]));
  rest[1] = shared_operand(s, in[RESOURCE], AMDGPU_IMAGE_WATERFALL);
  rest[2] = immediate_operand(node_in(s->dag, in[CONTROLS], 0));
  if (units_of(s, in[SAMPLER]) == AMDGPU_SAMPLER_UNITS)
    rest[3] = shared_operand(s, in[SAMPLER], AMDGPU_IMAGE_WATERFALL);
  emit_access(s, opcode, count > IMAGE_DATA ? in[IMAGE_DATA] : 0, rest, node_in(s->dag, in[MODIFIERS], 0));
}
