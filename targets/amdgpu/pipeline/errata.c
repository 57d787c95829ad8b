/* Errata that no wait cures. */
#include "targets/amdgpu/machine/stream.h"
#include "targets/amdgpu/pipeline/pipeline.h"

/* Whether the register may be the last that a wave is granted, which depends on the callers and callees too. */
static bool may_end_grant(const struct amdgpu_stream *stream, unsigned reg) {
  enum { GRANULE = 8, LAST = AMDGPU_VGPR(255) };
  if (!amdgpu_is_vgpr(reg) || (reg - AMDGPU_VGPR(0)) % GRANULE != GRANULE - 1) return false;
  return reg == LAST || !bitset_has(stream->code->written.words, reg + 1);
}

/* Pairs start at even registers there, so the amount can only be a pair's high half. */
void amdgpu_avoid_shift_erratum(struct amdgpu_stream *stream) {
  struct item shift = array_last(&stream->items);
  unsigned amount = shift.regs[ITEM_A], result = shift.regs[ITEM_RESULT];
  if (!may_end_grant(stream, amount)) return;
  stream->items.count--;
  if (result != shift.regs[ITEM_B]) {
    amdgpu_copy(stream, result, amount, 1);
    shift.regs[ITEM_A] = (register_id)result;
    *amdgpu_add_item(stream, shift.opcode) = shift;
    return;
  }

  /* It shifts in place, so the amount borrows a low register, with the value if it is part of that. */
  unsigned units = amount == result + 1 ? 2 : 1, first = amount + 1 - units;
  unsigned borrowed = AMDGPU_VGPR(result == AMDGPU_VGPR(0) ? 2 : 0);
  shift.regs[ITEM_A] = (register_id)(borrowed + units - 1);
  if (units == 2) shift.regs[ITEM_RESULT] = shift.regs[ITEM_B] = (register_id)borrowed;
  amdgpu_swap(stream, borrowed, first, units);
  *amdgpu_add_item(stream, shift.opcode) = shift;
  amdgpu_swap(stream, borrowed, first, units);
}
