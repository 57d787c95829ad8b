/* What debug information needs to know of a function's code. */
#include "targets/amdgpu/debug.h"

#include "machine/debug/emitted.h"
#include "machine/frame.h"

/* Only the frame's registers are named. SGPR0 to SGPR63 are 32 to 95 (LLVM's AMDGPUUsage, "Register Identifier"). */
static unsigned dwarf_register(register_id reg) { return 32U + reg - AMDGPU_SGPR(0); }

/* A slot's address is that of one lane's private memory. */
void amdgpu_record_places(const struct amdgpu_stream *stream) {
  const struct machine_code *code = stream->code;
  struct emitted_code *emitted = code->emitted;
  emitted->is_frame_at_zero = stream->frame.base == NO_REGISTER;
  emitted->frame_shift = stream->chip->has_flat_scratch ? 0 : (uint8_t)log2_floor(stream->chip->wave_size);
  emitted->dwarf_register = dwarf_register;
  emitted->slots = arena_new(code->arena, struct frame_place, code->frame->slots.count);
  for (uint32_t i = 0; i < code->frame->slots.count; i++) {
    const struct slot *slot = &code->frame->slots.items[i];
    emitted->slots[i].offset = -1;
    if (slot->offset == SLOT_UNPLACED || (slot->kind != SLOT_LOCAL && slot->kind != SLOT_INCOMING)) continue;
    struct private_place place = amdgpu_slot_place(stream, i, 0);
    emitted->slots[i] = (struct frame_place){place.frame, place.offset};
  }
}
