#include "machine/frame.h"

#include "targets/mips/lower.h"
#include "targets/mips/machine/interrupt.h"
#include "targets/mips/survey.h"

/* The unwinder hands an exception to its landing pad in the first four argument registers. */
#define EXCEPTION_DATA (15 * resource_of(MIPS_A0))

enum { MSA_REACH = 511 }; /* of ld.b and st.b */

static register_id highest_register(resources set) { return (register_id)(log2_floor(set) + 1); }

static unsigned saved_bytes(const struct mips_subtarget *cpu, register_id reg) {
  return mips_is_gpr(reg) ? mips_register_bytes(cpu) : cpu->is_single_float ? 4 : 8;
}

/* What the callee keeps just below its caller's stack pointer, such as variadic arguments. */
static uint64_t incoming_depth(const struct frame *frame) {
  int64_t lowest = 0;
  array_for_each (slot, &frame->slots)
    if (slot->kind == SLOT_INCOMING && slot->offset < lowest) lowest = slot->offset;
  return (uint64_t)-lowest;
}

/* Beyond the callee-saved registers that it writes. */
static resources unusual_saves(const struct machine_code *code) {
  const resources general =
      UINT32_MAX & ~(resource_of(MIPS_ZERO) | resource_of(MIPS_K0) | resource_of(MIPS_K1) | resource_of(MIPS_SP));
  const struct mips_function *function = mips_state_of(code->function);
  resources saved = function->saves_all ? resources_of(&code->target->callee_saved) : 0;
  if (function->returns_to_handler) saved |= EXCEPTION_DATA;
  if (!function->interrupt) return saved;
  resources clobbered = code->has_calls ? resources_of(&mips_of(code->function)->call_clobbers) : 0;
  return saved | ((resources_of(&code->written) | clobbered | resource_of(MIPS_AT)) & general);
}

static resources registers_to_save(const struct machine_code *code, const struct mips_frame *frame) {
  resources saved = resources_of(&code->written) & resources_of(&code->target->callee_saved);
  if (unlikely(frame->has_pointer)) saved |= unusual_saves(code);
  saved &= ~(resources)mips_survey_of(code->function)->variable_registers |
           (mips_subtarget_of(code->function)->is_pic ? resource_of(MIPS_GP) : 0);
  if (code->has_calls) saved |= resource_of(MIPS_RA);
  if (frame->has_pointer) saved |= resource_of(MIPS_FP);
  if (frame->slot_base != MIPS_SP) saved |= resource_of(frame->slot_base);
  return saved;
}

void stream_lay_out_frame(struct mips_stream *stream) {
  struct machine_code *code = stream->code;
  struct mips_frame *frame = &stream->frame;
  struct frame_extent slots =
      lay_out_slots(code, code->frame->outgoing_bytes, stream->cpu->has_msa ? MSA_REACH : INT16_MAX);
  frame->slot_base = MIPS_SP;
  if (code->frame->is_naked) return;

  frame->has_pointer = frame_needs_pointer(code);
  if (slots.align_log2 > code->target->stack_align_log2 || forced_stack_align_log2(code))
    frame->realign_log2 = slots.align_log2;
  if (code->frame->has_dynamic_stack) frame->slot_base = frame->realign_log2 ? code->target->base_pointer : MIPS_FP;
  frame->saved = registers_to_save(code, frame);

  uint64_t depth = incoming_depth(code->frame), alignment = 1U << code->target->stack_align_log2;
  if (unlikely(mips_state_of(code->function)->interrupt)) depth += INTERRUPT_WORDS * mips_register_bytes(stream->cpu);
  for (resources rest = frame->saved; rest; rest ^= resource_of(highest_register(rest))) {
    register_id reg = highest_register(rest);
    unsigned bytes = saved_bytes(stream->cpu, reg);
    depth = align_up(depth + bytes, bytes);
    frame->depths[reg] = (uint16_t)depth;
  }
  frame->size = align_up(depth + slots.end, alignment);
  check_frame_size(code, frame->size);
  frame->opening = (uint32_t)(frame->size <= INT16_MAX ? frame->size : align_up(depth, alignment));
  dag_ensure(code, frame->opening <= INT16_MAX);
  if (stream->cpu->abi != MIPS_N64 && frame->size > INT32_MAX)
    dag_fail(code, FAILURE_UNSUPPORTED, "the stack frame is too large for a 32-bit address space");
}

static struct item *move_stack(struct mips_stream *stream, int64_t bytes) {
  return stream_add_access_at(stream, stream->add_immediate, REG(MIPS_SP), (struct frame_address){MIPS_SP, bytes});
}

static void mark_step(struct item *item, unsigned step) {
  item->flags |= ITEM_FRAME;
  item->value = step;
}

static struct frame_address saved_address(const struct mips_frame *frame, register_id reg) {
  return (struct frame_address){MIPS_SP, frame->opening - frame->depths[reg]};
}

static void realign_stack(struct mips_stream *stream) {
  stream_constant(stream, MIPS_AT, -((int64_t)1 << stream->frame.realign_log2));
  STREAM_ADD(stream, MIPS_AND, REG(MIPS_SP), REG(MIPS_SP), REG(MIPS_AT));
  if (stream->frame.slot_base != MIPS_SP) STREAM_ADD(stream, MIPS_MOVE, REG(stream->frame.slot_base), REG(MIPS_SP));
}

void stream_add_prologue(struct mips_stream *stream) {
  const struct mips_frame *frame = &stream->frame;
  unsigned interrupt = mips_state_of(stream->code->function)->interrupt;
  uint32_t first = stream->items.count;
  if (frame->opening) mark_step(move_stack(stream, -(int64_t)frame->opening), STEP_OPEN);
  if (unlikely(interrupt)) stream_enter_interrupt(stream, interrupt);
  for (resources rest = frame->saved; rest; rest ^= resource_of(highest_register(rest))) {
    register_id reg = highest_register(rest);
    unsigned opcode = mips_is_gpr(reg) ? stream->store_word : stream->cpu->is_single_float ? MIPS_SWC1 : MIPS_SDC1;
    struct item *save = add_access_at(stream, opcode, REG(reg), saved_address(frame, reg));
    mark_step(save, reg);
  }
  if (unlikely(interrupt)) {
    stream_save_hi_lo(stream);
    stream_pin(stream, first);
  }
  if (frame->size > frame->opening) mark_step(move_stack(stream, -(int64_t)(frame->size - frame->opening)), STEP_GROW);
  if (frame->has_pointer) mark_step(STREAM_ADD(stream, MIPS_MOVE, REG(MIPS_FP), REG(MIPS_SP)), STEP_SET_POINTER);
  if (frame->realign_log2) realign_stack(stream);
}

static void close_frame(struct mips_stream *stream, resources skipped) {
  const struct mips_frame *frame = &stream->frame;
  bool is_interrupt = mips_state_of(stream->code->function)->interrupt;
  uint32_t first = stream->items.count;
  if (frame->realign_log2 || stream->code->frame->has_dynamic_stack)
    STREAM_ADD(stream, MIPS_MOVE, REG(MIPS_SP), REG(MIPS_FP));
  if (frame->size > frame->opening) move_stack(stream, (int64_t)(frame->size - frame->opening));
  if (unlikely(is_interrupt)) stream_restore_hi_lo(stream);
  for (resources rest = frame->saved & ~skipped; rest; rest ^= resource_of(highest_register(rest))) {
    register_id reg = highest_register(rest);
    unsigned opcode = mips_is_gpr(reg) ? stream->load_word : stream->cpu->is_single_float ? MIPS_LWC1 : MIPS_LDC1;
    struct item *restore = add_access_at(stream, opcode, REG(reg), saved_address(frame, reg));
    /* The unwinder reads the frame pointer on every path, though no instruction may. */
    if (reg != MIPS_FP || !frame->has_pointer) restore->flags &= ~ITEM_UNSAFE;
  }
  if (unlikely(is_interrupt)) stream_leave_interrupt(stream);
  if (frame->opening) move_stack(stream, frame->opening);
  if (unlikely(is_interrupt)) stream_pin(stream, first);
}

void stream_add_epilogue(struct mips_stream *stream) {
  bool has_exception_data = mips_state_of(stream->code->function)->returns_to_handler;
  close_frame(stream, has_exception_data ? EXCEPTION_DATA : 0);
}

/* A position-independent handler may want its own address in $25. */
void stream_add_handler_return(struct mips_stream *stream) {
  uint32_t first = stream->items.count;
  stream_note(stream, EVERY_RESOURCE, 0);
  close_frame(stream, 0);
  STREAM_ADD(stream, MIPS_MOVE, REG(MIPS_T9), REG(MIPS_V0));
  STREAM_ADD(stream, stream->add, REG(MIPS_SP), REG(MIPS_SP), REG(MIPS_V1));
  stream_pin(stream, first);
  stream_add_register_jump(stream, MIPS_T9);
}
