/* Rules on operands that the disassembler does not enforce. */
#include "instruction.h"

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
  if (instruction->opcode->unit != VALU) return false;
  unsigned reads = constant_bus_reads(instruction);
  if (reads <= 1) return false;
  if (is(instruction, ONE_LANE) && instruction->sources[1].first == M0) reads--;
  return reads > (matches("v_?sh?rev_?64", instruction->name) ? 1 : chip->constant_bus);
}

static bool misaligned(const struct operand *operands, unsigned count) {
  for (unsigned i = 0; i < count; i++)
    if (is_vector(&operands[i]) && operands[i].count > 1 && operands[i].first % 2) return true;
  return false;
}

/* The third port reads a multiply-add's addend, which v_fmamk lists last too. */
static bool share_bank(const struct instruction *first, const struct instruction *second) {
  for (unsigned i = 0; i < 3; i++) {
    const struct operand *a = &first->sources[i], *b = &second->sources[i];
    if (is_vector(a) && is_vector(b) && (a->first ^ b->first) % (i < 2 ? 4 : 2) == 0) return true;
  }
  return false;
}

const char *broken_constraint(const struct instruction *instruction, const struct chip *chip) {
  if (strstr(instruction->text, "/*") || strchr(instruction->text, ';')) return "the disassembler finds fault with it";
  if (overloads_constant_bus(instruction, chip)) return "it reads more scalar values than the constant bus carries";
  if (chip->generation != GFX11) {
    bool odd = misaligned(instruction->results, instruction->result_count) ||
               misaligned(instruction->sources, instruction->source_count);
    return odd ? "a vector register tuple must start at an even number" : NULL;
  }
  if (instruction->partner && share_bank(instruction, instruction->partner))
    return "the halves of a dual-issue pair read the same VGPR bank";
  if (is(instruction, MATRIX) && clobbers_source(instruction, instruction, 2))
    return "its result must not overlap A or B";
  return NULL;
}
