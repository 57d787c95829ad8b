/* The counters that a whole wave steps: those of append and consume, and the ordered ones. The inputs of an LDS row's
 * effect are M0, the modifiers, the offset and any value. */
#include "targets/amdgpu/lower.h"

enum { GDS_BASE_SHIFT = 16 }; /* in M0, above the size (RDNA 3 ISA guide, "Global Data Share") */

static void require_gds(struct dag *dag, const struct intrinsic_call *call) {
  const struct amdgpu_chip *chip = amdgpu_chip_of(dag->function);
  if (!chip->has_gds)
    dag_fail(dag, FAILURE_UNSUPPORTED, "%s has no GDS for '%.*s'", chip->name, SPAN_ARGUMENTS(call->name));
}

static node_id count_lanes(struct dag *dag, const struct intrinsic_call *call, unsigned opcode) {
  node_id place = amdgpu_argument(dag, call, 0, TYPE_I32);
  uint32_t space = ir_value_type(dag->function->body, call->instruction->operands[0])->address_space;
  bool is_in_gds = space == AMDGPU_SPACE_REGION;
  if (!is_in_gds && space != AMDGPU_SPACE_LDS) amdgpu_refuse_arguments(dag, call);
  if (is_in_gds) {
    require_gds(dag, call);
    place = dag_with_const(dag, OP_OR, dag_with_const(dag, OP_SHL, place, GDS_BASE_SHIFT), sizeof(uint32_t));
  }
  node_id inputs[] = {place, dag_const(dag, TYPE_I32, is_in_gds ? AMDGPU_GDS : 0), dag_const(dag, TYPE_I32, 0)};
  return amdgpu_effect(dag, call, opcode, TYPE_I32, inputs, COUNT_OF(inputs));
}

/* The offset's fields are those of the ISA guides' DS_ORDERED_COUNT. The type of shader is 0 for compute. */
static node_id count_in_order(struct dag *dag, const struct intrinsic_call *call, bool swaps) {
  enum { COUNTER = 5, RELEASES, IS_DONE, INDEX_MASK = 63, DWORDS_SHIFT = 24 };
  require_gds(dag, call);
  uint32_t counter = amdgpu_immediate(dag, call, COUNTER), dwords = counter >> DWORDS_SHIFT;
  uint32_t releases = amdgpu_immediate(dag, call, RELEASES) & 1, is_done = amdgpu_immediate(dag, call, IS_DONE) & 1;
  if (counter & low_mask(DWORDS_SHIFT) & ~(uint32_t)INDEX_MASK || dwords < 1 || dwords > 4 || is_done > releases)
    dag_fail(dag, FAILURE_INPUT,
             "'%.*s' needs an index below 64 with a count of 1 to 4 dwords in its top byte, and may be done only if it "
             "releases",
             SPAN_ARGUMENTS(call->name));
  uint32_t offset =
      (counter & INDEX_MASK) << 2 | releases << 8 | is_done << 9 | (uint32_t)swaps << 12 | (dwords - 1) << 14;
  node_id inputs[] = {amdgpu_argument(dag, call, 0, TYPE_I32), dag_const(dag, TYPE_I32, AMDGPU_GDS),
                      dag_const(dag, TYPE_I32, offset), amdgpu_argument(dag, call, 1, TYPE_I32)};
  return amdgpu_effect(dag, call, AMDGPU_DS_ORDERED_COUNT, TYPE_I32, inputs, COUNT_OF(inputs));
}

static node_id add_in_order(struct dag *dag, const struct intrinsic_call *call) {
  node_id inputs[] = {amdgpu_argument(dag, call, 0, TYPE_I64), amdgpu_argument(dag, call, 1, TYPE_I64)};
  return amdgpu_effect(dag, call, AMDGPU_GLOBAL_ATOMIC_ORDERED_ADD, TYPE_I64, inputs, COUNT_OF(inputs));
}

bool amdgpu_lower_counter_intrinsic(struct dag *dag, struct intrinsic_call *call, struct span name) {
  if (call->signature.result_count != 1) return false;
  node_id *result = &call->signature.results[0].value;
  if (amdgpu_is_intrinsic(name, "ds.append")) return (*result = count_lanes(dag, call, AMDGPU_DS_APPEND));
  if (amdgpu_is_intrinsic(name, "ds.consume")) return (*result = count_lanes(dag, call, AMDGPU_DS_CONSUME));
  if (span_is(name, "ds.ordered.add")) return (*result = count_in_order(dag, call, false));
  if (span_is(name, "ds.ordered.swap")) return (*result = count_in_order(dag, call, true));
  return span_is(name, "global.atomic.ordered.add.b64") && (*result = add_in_order(dag, call));
}
