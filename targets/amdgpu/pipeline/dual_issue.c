/* In wave32, RDNA 3 and later issue two vector instructions at once if they come as one VOPD pair (RDNA 3 ISA guide,
 * "Dual Issue VALU"). A later instruction moves up to the first that it can join, past plain arithmetic only: no access
 * starts later for it. */
#include "targets/amdgpu/pipeline/pipeline.h"
#include "targets/amdgpu/pipeline/walk.h"

enum { WINDOW = 8 };

static inline bool can_be_half(const struct amdgpu_chip *chip, const struct item *item) {
  enum { FORMS = ITEM_IS_SHORT | ITEM_IS_EXTENDED | ITEM_IN_ASM };
  if ((item->flags & FORMS) != ITEM_IS_SHORT || item->relocation) return false;
  return amdgpu_dual_code(chip, item->opcode) != UINT32_MAX;
}

/* Dependences */

static bool reads_result_of(const struct item *reader, const struct item *writer) {
  for (unsigned result = ITEM_RESULT; result <= ITEM_CARRY; result++)
    for (unsigned place = ITEM_A; writer->units[result] && place < ITEM_PLACES; place++)
      if (operands_overlap(writer, result, reader, place)) return true;
  return false;
}

static inline bool can_be_passed(const struct item *item) {
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  if (row->encoding > ENCODING_VOP3P || row->info.properties & (OPCODE_EFFECT | AMDGPU_IS_MATRIX)) return false;
  return item->regs[ITEM_RESULT] != AMDGPU_EXEC && item->regs[ITEM_CARRY] != AMDGPU_EXEC;
}

/* Whether `later`, which has one result, can go just after `first`. */
static bool can_move_up(const struct item *first, const struct item *later) {
  for (const struct item *passed = later - 1; passed > first; passed--) {
    if (reads_result_of(later, passed) || reads_result_of(passed, later)) return false;
    if (operands_overlap(later, ITEM_RESULT, passed, ITEM_RESULT) ||
        operands_overlap(later, ITEM_RESULT, passed, ITEM_CARRY))
      return false;
  }
  return true;
}

/* Pairs */

/* Exchanges its first two sources, which moves them to other ports. */
static bool commute(const struct amdgpu_chip *chip, struct item *item) {
  unsigned opcode = amdgpu_swapped(chip, item->opcode), reg = item->regs[ITEM_A];
  if (!opcode || !amdgpu_is_vgpr(reg) || !amdgpu_is_vgpr(item->regs[ITEM_B])) return false;
  item->opcode = (uint16_t)opcode;
  item->regs[ITEM_A] = item->regs[ITEM_B];
  item->regs[ITEM_B] = (register_id)reg;
  return true;
}

static bool fit_ports(const struct amdgpu_chip *chip, struct item *pair) {
  if (amdgpu_can_pair(chip, &pair[0], &pair[1])) return true;
  bool has_commuted = commute(chip, &pair[1]) || commute(chip, &pair[0]);
  return has_commuted && amdgpu_can_pair(chip, &pair[0], &pair[1]);
}

/* Both halves read before either writes. As LLVM mostly does, only the second half overwrites a source of the other. */
static bool try_to_pair(const struct amdgpu_chip *chip, struct item *first, struct item *later) {
  bool keeps_order = amdgpu_dual_code(chip, first->opcode) < AMDGPU_DUAL_FIRST_CODES;
  if (!keeps_order && amdgpu_dual_code(chip, later->opcode) >= AMDGPU_DUAL_FIRST_CODES) return false;
  if (reads_result_of(later, first) || (!keeps_order && reads_result_of(first, later))) return false;
  if (!can_move_up(first, later)) return false;
  struct item pair[2] = {keeps_order ? *first : *later, keeps_order ? *later : *first};
  if (!fit_ports(chip, pair)) return false;
  pair[0].flags |= ITEM_IS_DUAL;
  memmove(first + 2, first + 1, (size_t)(later - first - 1) * sizeof *first);
  memcpy(first, pair, sizeof pair);
  return true;
}

static bool find_partner(const struct amdgpu_chip *chip, struct item *first, const struct item *end) {
  for (struct item *later = first + 1; later < end && later - first <= WINDOW; later++) {
    bool results_differ = (first->regs[ITEM_RESULT] ^ later->regs[ITEM_RESULT]) & 1;
    if (results_differ && can_be_half(chip, later) && try_to_pair(chip, first, later)) return true;
    if (!can_be_passed(later)) break;
  }
  return false;
}

void amdgpu_pair_instructions(struct machine_code *code) {
  struct amdgpu_stream *stream = amdgpu_stream_of(code);
  if (!stream->chip->has_dual_issue || stream->chip->wave_size != 32) return;
  const struct item *end = array_end(&stream->items);
  for (struct item *item = stream->items.items; item < end; item++)
    if (can_be_half(stream->chip, item) && find_partner(stream->chip, item, end)) item++;
}
