/* Stack frames, spills and temporaries. SGPRs are saved and spilled in the lanes of VGPRs that allocation left alone,
 * and in the lanes of words in memory once those run out. */
#include "machine/frame.h"

#include "base/sort.h"
#include "targets/amdgpu/machine/stream.h"
#include "targets/amdgpu/object/kernel.h"

enum { STACK_ALIGNMENT = 16 };

static bool is_preserved(const struct machine_code *code, unsigned reg) {
  return bitset_has(code->target->callee_saved.words, reg);
}

/* Temporaries */

static void reserve_range(uint64_t *reserved, unsigned first, unsigned end) {
  for (unsigned word = first / 64; 64 * word < end; word++)
    reserved[word] |= low_mask(min_u32(end - 64 * word, 64)) & ~low_mask(max_u32(first, 64 * word) - 64 * word);
}

void amdgpu_reserve_registers(struct machine_code *code) {
  const struct amdgpu_function *function = amdgpu_function_of(code->function);
  uint64_t *reserved = code->reserved.words;
  unsigned end = AMDGPU_VGPR(function->vgpr_limit);
  reserve_range(reserved, end, AMDGPU_AGPR(0));
  reserve_range(reserved, AMDGPU_AGPR(function->agpr_limit), AMDGPU_REGISTER_COUNT);

  /* So that there are always a temporary, and 64 lanes that calls preserve. */
  for (unsigned preserved = 0; preserved < 2; preserved++) {
    unsigned reg = end - 1;
    while (is_preserved(code, reg) != preserved || is_preserved(code, reg - 1) != preserved) reg--;
    bitset_add(reserved, reg);
    if (preserved && amdgpu_chip_of(code->function)->wave_size == 32) bitset_add(reserved, reg - 1);
  }
  for (unsigned i = 0; i < amdgpu_function_of(code->function)->waterfall_sgprs; i++) {
    bitset_add(reserved, AMDGPU_BUFFER_TEMPORARIES + i);
    bitset_add(code->written.words, AMDGPU_BUFFER_TEMPORARIES + i);
  }
  if (!amdgpu_function_of(code->function)->is_kernel) {
    if (frame_is_realigned(code)) bitset_add(reserved, AMDGPU_BP);
    return;
  }
  /* With more SGPRs than this, fewer waves would fit. */
  for (unsigned reg = AMDGPU_TEMPORARIES; reg < AMDGPU_FLAT_SCRATCH && amdgpu_chip_of(code->function)->shares_sgprs;
       reg++)
    bitset_add(reserved, reg);
}

enum keeping { CLOBBERED, PRESERVED, EITHER };

/* The lowest free one from `first`, or NO_REGISTER. */
static register_id take_free(struct amdgpu_stream *stream, unsigned first, unsigned end, unsigned units,
                             enum keeping keeping) {
  uint64_t *written = stream->code->written.words;
  for (unsigned reg = first; reg + units <= end; reg += units) {
    if (bitset_has(written, reg) || bitset_has(written, reg + units - 1)) continue;
    if (reg + units > AMDGPU_RETURN_ADDRESS && reg <= AMDGPU_BP) continue;
    if (keeping != EITHER && is_preserved(stream->code, reg) != (keeping == PRESERVED)) continue;
    bitset_add(written, reg);
    bitset_add(written, reg + units - 1);
    return (register_id)reg;
  }
  return NO_REGISTER;
}

static register_id take_temporary(struct amdgpu_stream *stream, unsigned first, unsigned end, unsigned units) {
  register_id reg = take_free(stream, first, end, units, stream->function->is_kernel ? EITHER : CLOBBERED);
  if (!reg) dag_fail(stream->code, FAILURE_UNSUPPORTED, "inline assembly leaves no register free for a temporary");
  return reg;
}

register_id amdgpu_scalar_temporary(struct amdgpu_stream *stream, unsigned pair) {
  register_id *reg = &stream->scalar_temporaries[pair];
  if (!*reg) *reg = take_temporary(stream, AMDGPU_SGPR(4), AMDGPU_SGPR(stream->chip->sgprs), 2);
  return *reg;
}

register_id amdgpu_vector_temporary(struct amdgpu_stream *stream) {
  if (!stream->vector_temporary)
    stream->vector_temporary = take_temporary(stream, AMDGPU_VGPR(0), AMDGPU_VGPR(stream->function->vgpr_limit), 1);
  return stream->vector_temporary;
}

/* Layout */

static bool has_lanes_for(struct amdgpu_stream *stream, uint32_t lanes) {
  struct amdgpu_frame *frame = &stream->frame;
  while (lanes > frame->whole_vgprs.count * stream->chip->wave_size) {
    register_id reg = take_free(stream, AMDGPU_VGPR(0), AMDGPU_VGPR(stream->function->vgpr_limit), 1,
                                stream->code->has_calls ? PRESERVED : EITHER);
    if (!reg) return false;
    array_push(stream->code->arena, &frame->whole_vgprs, reg);
  }
  return true;
}

static void list_saved_registers(struct amdgpu_stream *stream) {
  struct machine_code *code = stream->code;
  struct amdgpu_frame *frame = &stream->frame;
  struct register_set saved;
  for (size_t i = 0; i < COUNT_OF(saved.words); i++)
    saved.words[i] = code->written.words[i] & code->target->callee_saved.words[i];
  if (code->has_calls) saved.words[0] |= 3ULL << AMDGPU_RETURN_ADDRESS;
  if (frame->moves_stack) bitset_add(saved.words, AMDGPU_FP);
  if (frame->is_realigned) bitset_add(saved.words, AMDGPU_BP);
  for (unsigned word = 0; word < COUNT_OF(saved.words); word++) {
    for (uint64_t rest = saved.words[word]; rest; rest &= rest - 1) {
      register_id reg = (register_id)(64 * word + trailing_zeros(rest));
      if (amdgpu_is_vgpr(reg))
        array_push(code->arena, &frame->saved_vgprs, reg);
      else
        array_push(code->arena, &frame->saved_sgprs, reg);
    }
  }
}

/* Gives the slot lanes from `next` on, and returns the lane after them. A slot in memory stays within one word. */
static uint32_t place_scalar_spill(struct amdgpu_stream *stream, uint32_t slot_index, uint32_t next) {
  struct amdgpu_frame *frame = &stream->frame;
  struct slot *slot = &stream->code->frame->slots.items[slot_index];
  uint32_t units = (uint32_t)slot->size / 4, width = stream->chip->wave_size;
  amdgpu_vector_temporary(stream);
  if (!frame->scalar_words && has_lanes_for(stream, next + units)) {
    frame->register_lanes = frame->whole_vgprs.count * width;
  } else {
    next = max_u32(next, frame->register_lanes);
    if (next % width + units > width) next = (uint32_t)align_up(next, width);
    frame->scalar_words = (next - frame->register_lanes) / width + 1;
  }
  frame->slot_lanes[slot_index] = next + 1;
  *slot = (struct slot){.kind = SLOT_SPILL};
  return next + units;
}

static bool is_vector_spill(const struct machine_code *code, const struct instruction *instruction) {
  bool is_spill_code = instruction->opcode == M_SPILL || instruction->opcode == M_RELOAD;
  return is_spill_code && amdgpu_is_vgpr(instruction_operands(code, instruction)->reg);
}

/* The most used slots go to the AGPRs that allocation left alone. A first AGPR halves the waves that fit, which a few
 * spills do not make up for. */
static void place_spills_in_agprs(struct amdgpu_stream *stream) {
  enum { INSTRUCTIONS_FOR_EACH_SPILL = 100 };
  struct machine_code *code = stream->code;
  float *uses = arena_new(code->arena->scratch, float, code->frame->slots.count), work = 0, spills = 0;
  array_for_each (id, &code->order) {
    const struct machine_block *block = &code->blocks.items[*id];
    work += block->frequency * (float)(block->end - block->first);
    for (uint32_t i = block->first; i < block->end; i++) {
      if (!is_vector_spill(code, &code->instructions.items[i])) continue;
      uses[instruction_operands(code, &code->instructions.items[i])[1].value] += block->frequency;
      spills += block->frequency;
    }
  }
  unsigned next = AMDGPU_AGPR(stream->function->agpr_limit);
  while (next > AMDGPU_AGPR(0) && !bitset_has(code->written.words, next - 1)) next--;
  if (next == AMDGPU_AGPR(0) && spills * INSTRUCTIONS_FOR_EACH_SPILL < work) return;

  struct keyed *turns = arena_raw(code->arena->scratch, struct keyed, code->frame->slots.count);
  uint32_t count = 0;
  for (uint32_t slot = 0; slot < code->frame->slots.count; slot++)
    if (uses[slot] > 0) turns[count++] = (struct keyed){heaviest_first(uses[slot]), slot};
  sort_keyed(code->arena->scratch, turns, count);
  for (uint32_t i = 0; i < count; i++) {
    struct slot *slot = &code->frame->slots.items[turns[i].value];
    unsigned end = next + (unsigned)slot->size / 4;
    if (end > AMDGPU_AGPR(stream->function->agpr_limit)) continue;
    stream->frame.slot_lanes[turns[i].value] = next;
    *slot = (struct slot){.kind = SLOT_SPILL};
    while (next < end) bitset_add(code->written.words, next++);
  }
}

static void place_spills(struct amdgpu_stream *stream) {
  struct machine_code *code = stream->code;
  struct amdgpu_frame *frame = &stream->frame;
  uint32_t next = frame->saved_sgprs.count;
  frame->register_lanes = frame->whole_vgprs.count * stream->chip->wave_size;
  frame->slot_lanes = arena_new(code->arena, uint32_t, code->frame->slots.count);
  if (stream->function->agpr_limit && stream->function->is_kernel && !code->has_calls) place_spills_in_agprs(stream);
  array_for_each (id, &code->order) {
    const struct machine_block *block = &code->blocks.items[*id];
    for (uint32_t i = block->first; i < block->end; i++) {
      const struct instruction *instruction = &code->instructions.items[i];
      if (instruction->opcode != M_SPILL && instruction->opcode != M_RELOAD) continue;
      const struct operand *operands = instruction_operands(code, instruction);
      bool is_vector = amdgpu_is_vgpr(operands[0].reg);
      if (instruction->opcode == M_SPILL)
        *(is_vector ? &frame->vector_spills : &frame->scalar_spills) += amdgpu_class_units(operands[0].value);
      if (!is_vector && !frame->slot_lanes[operands[1].value])
        next = place_scalar_spill(stream, operands[1].value, next);
    }
  }
  if (frame->scalar_words) array_push(code->arena, &frame->whole_vgprs, stream->vector_temporary);
}

void amdgpu_lay_out_frame(struct amdgpu_stream *stream) {
  struct machine_code *code = stream->code;
  struct amdgpu_frame *frame = &stream->frame;
  bool is_kernel = stream->function->is_kernel, has_spills = false;
  uint64_t start = 0;
  array_for_each (slot, &code->frame->slots) {
    has_spills |= slot->kind == SLOT_SPILL;
    if (slot->kind == SLOT_INCOMING) start = max_u64(start, align_up((uint64_t)slot->offset + slot->size, 4));
  }
  frame->is_realigned = !is_kernel && frame_is_realigned(code);
  frame->moves_stack = code->has_calls || code->frame->has_dynamic_stack || frame->is_realigned;
  if (!is_kernel) list_saved_registers(stream);
  /* Before the lanes, which could take its register. */
  if (frame->saved_sgprs.count && code->frame->slots.count) amdgpu_vector_temporary(stream);
  if (!has_lanes_for(stream, frame->saved_sgprs.count))
    dag_fail(code, FAILURE_UNSUPPORTED, "no VGPR is left to save the callee-saved SGPRs in");
  if (has_spills) place_spills(stream);
  array_for_each (reg, &stream->function->whole_wave_vgprs) array_push(code->arena, &frame->whole_vgprs, *reg);

  frame->save_offset = (uint32_t)start;
  if (!is_kernel) start += 4 * (uint64_t)(frame->whole_vgprs.count + frame->saved_vgprs.count);
  start += 4 * (uint64_t)frame->scalar_words;
  frame->save_end = (uint32_t)start;
  struct frame_extent extent = lay_out_slots(code, frame->is_realigned ? 0 : start, 0);
  if (frame->is_realigned) extent.end += start + max_u64(1ULL << extent.align_log2, STACK_ALIGNMENT);
  if (extent.end > stream->chip->max_scratch)
    dag_fail(code, FAILURE_UNSUPPORTED, "the stack frame of %llu bytes exceeds the %u that %s allows",
             (unsigned long long)extent.end, stream->chip->max_scratch, stream->chip->name);
  frame->alignment = max_u32(1U << min_u32(extent.align_log2, 24), STACK_ALIGNMENT);
  frame->size = (uint32_t)align_up(extent.end, frame->moves_stack ? STACK_ALIGNMENT : 4);
  check_frame_size(code, frame->size);
  frame->base = is_kernel ? NO_REGISTER : frame->moves_stack ? AMDGPU_FP : AMDGPU_SP;
  frame->argument_base = frame->is_realigned ? AMDGPU_BP : frame->base;
}

struct private_place amdgpu_slot_place(const struct amdgpu_stream *stream, uint32_t slot_index, int64_t offset) {
  const struct slot *slot = &stream->code->frame->slots.items[slot_index];
  register_id base = slot->kind == SLOT_OUTGOING   ? AMDGPU_SP
                     : slot->kind == SLOT_INCOMING ? stream->frame.argument_base
                                                   : stream->frame.base;
  return (struct private_place){.frame = base, .offset = slot->offset + offset};
}

/* Spills */

static void put_lane_move(struct amdgpu_stream *stream, unsigned sgpr, unsigned vgpr, unsigned lane, bool loads) {
  amdgpu_put(stream, loads ? AMDGPU_V_READLANE_B32 : AMDGPU_V_WRITELANE_B32, loads ? sgpr : vgpr, loads ? vgpr : sgpr,
             CONSTANT(lane));
}

static void move_lane(struct amdgpu_stream *stream, unsigned sgpr, uint32_t lane, bool loads) {
  unsigned width = stream->chip->wave_size;
  put_lane_move(stream, sgpr, stream->frame.whole_vgprs.items[lane / width], lane % width, loads);
}

static void move_vgprs(struct amdgpu_stream *stream, unsigned reg, unsigned units, struct private_place place,
                       bool loads) {
  for (unsigned at = 0, step; at < units; at += step, place.offset += 4 * (int64_t)step) {
    bool is_misaligned = stream->chip->has_even_tuples && (reg + at - AMDGPU_VGPR(0)) % 2;
    step = is_misaligned ? 1 : min_u32(units - at, 4);
    amdgpu_put_private(stream, (loads ? AMDGPU_PRIVATE_LOAD_DWORD : AMDGPU_PRIVATE_STORE_DWORD) + step - 1, reg + at,
                       place, 0);
  }
}

/* Through the temporary, in the slot's own lanes whichever are active. */
static void move_sgprs_by_memory(struct amdgpu_stream *stream, unsigned reg, unsigned units, uint32_t lane,
                                 bool loads) {
  const struct amdgpu_frame *frame = &stream->frame;
  const struct amdgpu_chip *chip = stream->chip;
  unsigned move = amdgpu_for_mask(chip, AMDGPU_S_MOV_B32), mask = amdgpu_scalar_temporary(stream, 0);
  unsigned vgpr = amdgpu_vector_temporary(stream), first = lane % chip->wave_size;
  uint32_t word = (lane - frame->register_lanes) / chip->wave_size;
  struct private_place place = {.frame = frame->argument_base,
                                .offset = frame->save_end - 4 * (frame->scalar_words - word)};
  amdgpu_put(stream, move, mask, AMDGPU_EXEC, 0);
  if (chip->wave_size == 32)
    amdgpu_put(stream, move, AMDGPU_EXEC, CONSTANT(low_mask(units) << first), 0);
  else
    amdgpu_put(stream, AMDGPU_S_BFM_B64, AMDGPU_EXEC, CONSTANT(units), CONSTANT(first));

  /* A large offset goes in a scalar register, as the temporary is taken. A vector sum keeps SCC. */
  if (!amdgpu_offset_fits(chip, chip->has_flat_scratch ? AMDGPU_SCRATCH_LOAD_DWORD : AMDGPU_BUFFER_LOAD_DWORD,
                          place.offset)) {
    amdgpu_put(stream, AMDGPU_V_MOV_B32, vgpr, CONSTANT(place.offset << amdgpu_stack_shift(chip)), 0);
    if (place.frame) amdgpu_put(stream, AMDGPU_V_ADD_U32, vgpr, place.frame, vgpr);
    place = (struct private_place){.frame = amdgpu_scalar_temporary(stream, 1)};
    amdgpu_copy(stream, place.frame, vgpr, 1);
  }
  if (loads) move_vgprs(stream, vgpr, 1, place, true);
  for (unsigned at = 0; at < units; at++) put_lane_move(stream, reg + at, vgpr, first + at, loads);
  if (!loads) move_vgprs(stream, vgpr, 1, place, false);
  amdgpu_put(stream, move, AMDGPU_EXEC, mask, 0);
}

void amdgpu_expand_spill(struct amdgpu_stream *stream, const struct instruction *instruction,
                         const struct operand *operands) {
  unsigned reg = operands[0].reg, units = amdgpu_class_units(operands[0].value);
  uint32_t offset = operands[2].value, lane = stream->frame.slot_lanes[operands[1].value] - 1 + offset / 4;
  bool loads = instruction->opcode == M_RELOAD;
  unsigned agpr = amdgpu_is_vgpr(reg) ? stream->frame.slot_lanes[operands[1].value] : NO_REGISTER;
  if (agpr)
    amdgpu_copy(stream, loads ? reg : agpr + offset / 4, loads ? agpr + offset / 4 : reg, units);
  else if (amdgpu_is_vgpr(reg))
    move_vgprs(stream, reg, units, amdgpu_slot_place(stream, operands[1].value, offset), loads);
  else if (lane < stream->frame.register_lanes)
    for (unsigned at = 0; at < units; at++) move_lane(stream, reg + at, lane + at, loads);
  else
    move_sgprs_by_memory(stream, reg, units, lane, loads);
}

/* Prologue and epilogue */

static void step_stack(struct amdgpu_stream *stream, unsigned to, unsigned from, int64_t bytes) {
  amdgpu_put(stream, AMDGPU_S_ADD_I32, to, from, CONSTANT(bytes * (1 << amdgpu_stack_shift(stream->chip))));
}

/* While the stack pointer is as on entry. */
static void move_saved_vgprs(struct amdgpu_stream *stream, bool loads) {
  enum { FARTHEST = 2048 }; /* beyond it an access would need the temporary, in all lanes */
  const struct amdgpu_frame *frame = &stream->frame;
  if (frame->save_end == frame->save_offset) return;
  int64_t bias = frame->save_offset > FARTHEST ? frame->save_offset : 0;
  struct private_place place = {.frame = AMDGPU_SP, .offset = frame->save_offset - bias};
  if (bias) step_stack(stream, AMDGPU_SP, AMDGPU_SP, bias);
  if (frame->whole_vgprs.count) {
    unsigned mask = amdgpu_scalar_temporary(stream, 1);
    amdgpu_put(stream, amdgpu_for_mask(stream->chip, AMDGPU_S_OR_SAVEEXEC_B32), mask, CONSTANT(-1), 0);
    array_for_each (reg, &frame->whole_vgprs) {
      move_vgprs(stream, *reg, 1, place, loads);
      place.offset += 4;
    }
    amdgpu_put(stream, amdgpu_for_mask(stream->chip, AMDGPU_S_MOV_B32), AMDGPU_EXEC, mask, 0);
  }
  const register_id *regs = frame->saved_vgprs.items;
  for (uint32_t first = 0, end = 1; first < frame->saved_vgprs.count; first = end++) {
    while (end < frame->saved_vgprs.count && regs[end] == regs[end - 1] + 1) end++;
    move_vgprs(stream, regs[first], end - first, place, loads);
    place.offset += 4 * (int64_t)(end - first);
  }
  if (bias) step_stack(stream, AMDGPU_SP, AMDGPU_SP, -bias);
}

static void move_saved_sgprs(struct amdgpu_stream *stream, bool loads) {
  for (uint32_t i = 0; i < stream->frame.saved_sgprs.count; i++)
    move_lane(stream, stream->frame.saved_sgprs.items[i], i, loads);
}

static void add_wave_offset(struct amdgpu_stream *stream, unsigned to, unsigned from, unsigned offset) {
  amdgpu_put(stream, AMDGPU_S_ADD_U32, to, from, offset);
  amdgpu_put(stream, AMDGPU_S_ADDC_U32, to + 1, from + 1, CONSTANT(0));
}

/* Where it is no pair of SGPRs, it is two hardware registers. */
static void set_flat_scratch(struct amdgpu_stream *stream, unsigned base, unsigned offset) {
  enum { FLAT_SCRATCH_LOW = 20, ALL_BITS = 31 << 11 };
  add_wave_offset(stream, stream->chip->shares_sgprs ? AMDGPU_FLAT_SCRATCH : base, base, offset);
  for (unsigned half = 0; half < 2 && !stream->chip->shares_sgprs; half++)
    amdgpu_put(stream, AMDGPU_S_SETREG_B32, 0, CONSTANT((FLAT_SCRATCH_LOW + half) | ALL_BITS), base + half);
}

/* From one VGPR each, to the form that calls pass. */
static void pack_workitem_ids(struct amdgpu_stream *stream) {
  enum { FIELD_BITS = 10 };
  for (unsigned i = 1; i < stream->function->dimensions; i++) {
    bitset_add(stream->code->written.words, AMDGPU_VGPR(i));
    struct item *item =
        amdgpu_put(stream, AMDGPU_V_LSHL_OR_B32, AMDGPU_VGPR(0), AMDGPU_VGPR(i), CONSTANT(FIELD_BITS * i));
    item_set(item, ITEM_C, AMDGPU_VGPR(0), 1);
  }
}

static void put_kernel_prologue(struct amdgpu_stream *stream) {
  const struct amdgpu_frame *frame = &stream->frame;
  const struct amdgpu_function *function = stream->function;
  if (!stream->chip->has_flat_scratch && (frame->size || frame->moves_stack)) {
    struct amdgpu_preloads preloads = amdgpu_preloads(stream->chip, function);
    if (preloads.flat_scratch) set_flat_scratch(stream, preloads.flat_scratch, preloads.wave_offset);
    add_wave_offset(stream, AMDGPU_SGPR(0), AMDGPU_SGPR(0), preloads.wave_offset);
  }
  if (!stream->chip->has_packed_ids && function->enabled_inputs >> AMDGPU_WORKITEM_IDS & 1) pack_workitem_ids(stream);
  if (frame->moves_stack)
    amdgpu_put(stream, AMDGPU_S_MOV_B32, AMDGPU_SP, CONSTANT(frame->size << amdgpu_stack_shift(stream->chip)), 0);
}

void amdgpu_put_prologue(struct amdgpu_stream *stream) {
  const struct amdgpu_frame *frame = &stream->frame;
  if (stream->code->frame->is_naked) return;
  if (stream->function->is_kernel) {
    put_kernel_prologue(stream);
    return;
  }
  /* The caller may still be loading the arguments. */
  amdgpu_put_boundary_wait(stream);
  if (stream->function->names_missing_lds) amdgpu_put_trap(stream);
  move_saved_vgprs(stream, false);
  move_saved_sgprs(stream, false);
  if (!frame->moves_stack) return;
  amdgpu_copy(stream, frame->argument_base, AMDGPU_SP, 1);
  if (frame->is_realigned) {
    step_stack(stream, AMDGPU_FP, AMDGPU_SP, (int64_t)frame->save_end + frame->alignment - 1);
    amdgpu_put(stream, AMDGPU_S_AND_B32, AMDGPU_FP, AMDGPU_FP,
               CONSTANT(-(frame->alignment << amdgpu_stack_shift(stream->chip))));
  }
  step_stack(stream, AMDGPU_SP, AMDGPU_SP, frame->size);
}

void amdgpu_put_epilogue(struct amdgpu_stream *stream) {
  if (stream->frame.moves_stack) amdgpu_copy(stream, AMDGPU_SP, stream->frame.argument_base, 1);
  move_saved_sgprs(stream, true);
  move_saved_vgprs(stream, true);
}
