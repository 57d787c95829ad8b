/* Rules on one instruction that the disassembler does not enforce. */
#include "instruction.h"

#include <string.h>

static bool same_value(const struct operand *a, const struct operand *b) {
  return a->count ? b->count && a->first == b->first : !b->count && (uint32_t)a->constant == (uint32_t)b->constant;
}

static unsigned constant_bus_reads(const struct instruction *instruction) {
  const struct operand *seen[2 * LENGTH(instruction->sources)];
  unsigned count = 0;
  for (const struct instruction *part = instruction; part; part = part->partner) {
    for (const struct operand *source = part->sources; source < part->sources + part->source_count; source++) {
      /* 16-bit inline constants print as literals. */
      bool fresh = is_scalar(source) || (source->literal && source->type.bits != 16);
      for (unsigned i = 0; i < count; i++) fresh &= !same_value(source, seen[i]);
      if (fresh) seen[count++] = source;
    }
  }
  return count;
}

static bool overloads_constant_bus(const struct instruction *instruction, const struct chip *chip) {
  if (!is_valu(instruction)) return false;
  unsigned reads = constant_bus_reads(instruction);
  if (reads <= 1) return false;
  if (is(instruction, ONE_LANE) && instruction->sources[1].first == M0) reads--;
  return reads > (chip_has(chip, WIDE_CONSTANT_BUS) && !is(instruction, SHIFTS_PAIR) ? 2 : 1);
}

static bool misaligned(const struct operand *operands, unsigned count) {
  for (unsigned i = 0; i < count; i++)
    if (is_vector(&operands[i]) && operands[i].count > 1 && operands[i].first % 2) return true;
  return false;
}

static bool has_odd_tuple(const struct instruction *instruction, UNUSED const struct chip *chip) {
  if (instruction->access.transposed_bits == 6) return false;
  return misaligned(instruction->results, instruction->result_count) ||
         misaligned(instruction->sources, instruction->source_count);
}

/* The third port reads a multiply-add's addend, which v_fmamk lists last too. */
static bool shares_bank(const struct instruction *first, const struct chip *chip) {
  const struct instruction *second = first->partner;
  if (!second) return false;
  if (chip_has(chip, DUAL_MOVE_ANY_BANK) && matches("v_mov_b32", first->name) && matches("v_mov_b32", second->name))
    return false;
  for (unsigned i = 0; i < 3; i++) {
    const struct operand *a = &first->sources[i], *b = &second->sources[i];
    if (is_vector(a) && is_vector(b) && (a->first ^ b->first) % (i < 2 ? 4 : 2) == 0) return true;
  }
  return false;
}

static bool pairs_in_wave64(const struct instruction *instruction, const struct chip *chip) {
  return instruction->partner && chip->lanes == 64;
}

static bool overwrites_factor(const struct instruction *instruction, UNUSED const struct chip *chip) {
  return instruction->matrix.pipeline == WMMA && clobbers_source(instruction, instruction, 2);
}

static bool straddles_addend(const struct instruction *instruction, UNUSED const struct chip *chip) {
  const struct operand *result = &instruction->results[0], *addend = &instruction->sources[2];
  return is(instruction, MATRIX) && result->count > 4 && overlap(result, addend) && result->first != addend->first;
}

/* These write a part of the result before they have read all sources. */
static bool overwrites_source(const struct instruction *instruction, UNUSED const struct chip *chip) {
  return matches("v_qsad_* v_mqsad_* v_cvt_scalef32_*pk32_*", instruction->name) &&
         clobbers_source(instruction, instruction, instruction->source_count);
}

/* The upper half of the addend may be overwritten, as it is where the upper half of the result is not used. */
static bool mad_overwrites_source(const struct instruction *instruction, UNUSED const struct chip *chip) {
  if (!matches("v_mad_?64_?32", instruction->name)) return false;
  struct operand low_addend = {instruction->sources[2].first, .count = instruction->sources[2].count / 2};
  return clobbers_source(instruction, instruction, 2) || overlap(&instruction->results[0], &low_addend);
}

static bool dot_selects_halves(const struct instruction *instruction, UNUSED const struct chip *chip) {
  return is(instruction, DOT) && instruction->results[0].type.bits == 32 &&
         (instruction->modifiers[MOD_OP_SEL] % 4 != 0 || instruction->modifiers[MOD_OP_SEL_HI] % 4 != 3);
}

static bool is_short_float8_conversion(const struct instruction *instruction, UNUSED const struct chip *chip) {
  return matches("v_cvt_f32_fp8 v_cvt_f32_bf8", instruction->name) && instruction->size == 4;
}

static bool has_negative_scratch_offset(const struct instruction *instruction, UNUSED const struct chip *chip) {
  return instruction->access.addressing == BY_SCRATCH && instruction->modifiers[MOD_OFFSET] < 0 &&
         is_scalar(&instruction->sources[instruction->source_count - 1]);
}

#define EVERY_CHIP FEATURE_COUNT

/* The errata are subtarget features in LLVM's AMDGPU.td, and the rest is in the ISA guides. */
static const struct {
  enum feature feature;
  bool (*is_broken)(const struct instruction *instruction, const struct chip *chip);
  const char *reason;
} constraints[] = {
    {EVERY_CHIP, overloads_constant_bus, "it reads more scalar values than the constant bus carries"},
    {EVERY_CHIP, shares_bank, "the halves of a dual-issue pair read the same VGPR bank"},
    {EVERY_CHIP, pairs_in_wave64, "dual issue needs a wave of 32"},
    {EVERY_CHIP, overwrites_factor, "its result must not overlap A or B"},
    {EVERY_CHIP, straddles_addend, "its result must be C, or apart from it"},
    {EVERY_CHIP, overwrites_source, "its result must not overlap a source"},
    {ACCUMULATORS, has_odd_tuple, "a vector register tuple must start at an even number"},
    {MAD64_FORWARDING_ERRATUM, mad_overwrites_source, "erratum mad64: its result must not overlap a source"},
    {DOT_OP_SEL_ERRATUM, dot_selects_halves, "erratum dot-op-sel: a dot product cannot select halves"},
    {FLOAT8_VOP1_ERRATUM, is_short_float8_conversion, "erratum float8-vop1: this conversion needs its SDWA form"},
    {NEGATIVE_SCRATCH_OFFSET_ERRATUM, has_negative_scratch_offset,
     "erratum negative-scratch-offset: it faults beside an SGPR"},
};

const char *broken_constraint(const struct instruction *instruction, const struct chip *chip) {
  if (strstr(instruction->text, "/*") || strchr(instruction->text, ';')) return "the disassembler finds fault with it";
  for (size_t i = 0; i < LENGTH(constraints); i++) {
    bool applies = constraints[i].feature == EVERY_CHIP || chip_has(chip, constraints[i].feature);
    if (applies && constraints[i].is_broken(instruction, chip)) return constraints[i].reason;
  }
  return NULL;
}
