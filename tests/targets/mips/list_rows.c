/* Prints samples of every row of the MIPS instruction table: whether the CPU has it, the encoding, and the text.
 * The arguments are a triple, a CPU and its features. It fails if a row's template encodes a sample differently. */
#include <stdio.h>
#include <stdlib.h>

#include "targets/mips/machine/item.h"
#include "targets/mips/machine/writer.h"

enum { SAMPLES = 6 };

/* The first sample sets every bit of each number. Registers differ, and are neither $zero nor $ra. */
static int64_t sample_value(const struct mips_field *field, unsigned place, unsigned sample, uint64_t *seed) {
  *seed = mix_bits(*seed + 1);
  uint32_t bits = (uint32_t)(*seed >> 32);
  if (field->kind <= KIND_VECTOR) return 1 + 6 * place + bits % 6;
  return mips_field_value(field, sample ? bits : UINT32_MAX);
}

/* Assemblers refuse a bit field that is empty or runs off the register, and choose a 64-bit form by its place. */
static bool is_valid(unsigned opcode, const int64_t *values) {
  int64_t end = values[2] + values[3];
  switch (opcode) {
  case MIPS_EXT:
  case MIPS_INS:
  case MIPS_DINS: return values[3] > 0 && end <= 32;
  case MIPS_DEXTM:
  case MIPS_DEXTU:
  case MIPS_DINSM:
  case MIPS_DINSU: return values[3] > 0 && end > 32 && end <= 64;
  case MIPS_AUIPC:
  case MIPS_ALUIPC: return values[1] <= INT16_MAX; /* they disagree on its sign */
  case MIPS_BALIGN: return values[2] % 2;
  case MIPS_ALIGN:
  case MIPS_DALIGN: return values[3];
  case MIPS_RDDSP:
  case MIPS_WRDSP: return values[1] < 64;
  case MIPS_CTCMSA: return values[0] < 8;
  case MIPS_CFCMSA: return values[1] < 8;
  case MIPS_CINS32:
  case MIPS_EXTS32: return values[2] + values[3] < 32;
  default: return true;
  }
}

static bool has_range_of(const struct mips_template *template, const struct mips_field *field) {
  for (int32_t power = 1; power < 1 << 30; power *= 2) {
    const int32_t edges[] = {power - 1, power, -power, -power - 1};
    for (size_t i = 0; i < COUNT_OF(edges); i++)
      if (template_holds(template, (uint32_t)edges[i]) != mips_field_holds(field, edges[i])) return false;
  }
  return true;
}

static void check_template(unsigned opcode, const int64_t *values, uint32_t word) {
  static const register_id firsts[KIND_HIDDEN + 1] = {[KIND_GPR] = MIPS_GPR(0),
                                                      [KIND_FPR] = MIPS_FPR(0),
                                                      [KIND_VECTOR] = MIPS_FPR(0),
                                                      [KIND_ACC] = MIPS_ACC(0),
                                                      [KIND_FCC] = MIPS_FCC(0)};
  const struct mips_template *template = &mips_templates[opcode];
  if (template->exceptions & EXCEPT_FIELDS) return;
  struct template_operands operands = {0};
  bool fits = true, has_same_range = true;
  for (unsigned i = 0; i <= template->last; i++) {
    const struct mips_field *field = &mips_fields[mips_row(opcode)->fields[i]];
    if (field->kind <= KIND_HIDDEN)
      operands.registers[i] = firsts[field->kind] + (unsigned)values[i];
    else
      operands.number = (uint32_t)values[i];
    if (field->kind == KIND_TARGET) fits = !values[i];
    if (field->kind == KIND_NUMBER) has_same_range = has_range_of(template, field);
  }
  bool has_same_word = !fits || template_word(template, operands) == word;
  if (has_same_range && has_same_word && template_holds(template, operands.number) == fits) return;
  fprintf(stderr, "the template of '%s' differs from its row\n", mips_row(opcode)->info.name);
  exit(3);
}

static void print_sample(struct arena *arena, unsigned abilities, unsigned opcode, unsigned sample, uint64_t *seed) {
  const struct mips_row *row = mips_row(opcode);
  int64_t values[MIPS_MAX_OPERANDS] = {0};
  do {
    for (unsigned i = 0; row->fields[i]; i++) values[i] = sample_value(&mips_fields[row->fields[i]], i, sample, seed);
    if (mips_fields[row->fields[3]].flags & FIELD_ADDS_PREVIOUS) values[3] -= values[2];
    if (opcode >= MIPS_CRC32B && opcode <= MIPS_CRC32CD) values[2] = values[0];
    sample++;
  } while (!is_valid(opcode, values));
  /* Older instruction sets have fewer choices, and release 6 has no short spelling of the first accumulator. */
  for (unsigned i = 0; row->fields[i]; i++) {
    unsigned kind = mips_fields[row->fields[i]].kind;
    if (kind == KIND_FCC && !(abilities & MIPS_NEEDS_MIPS4)) values[i] = 0;
    if (kind == KIND_ACC && !(abilities & MIPS_NEEDS_DSP)) values[i] = 0;
    if (kind == KIND_ACC && abilities & MIPS_NEEDS_R6) values[i] |= 1;
    if (row->fields[i] == FIELD_SELECTOR && !(abilities & MIPS_NEEDS_R1)) values[i] = 0;
    if (row->fields[i] == FIELD_SYNC_TYPE && !(abilities & MIPS_NEEDS_R1)) values[i] = 0;
    if (kind == KIND_FPR && !(abilities & MIPS_NEEDS_WIDE)) values[i] &= ~1;
  }
  uint32_t word = mips_encode(opcode, values);
  check_template(opcode, values, word);
  struct buffer text = {.arena = arena};
  mips_print_instruction(&text, opcode, word, (struct span){0});
  for (size_t i = 0; i < text.length; i++)
    if (text.data[i] == '\n') text.data[i] = ';';
  printf("%u %u %.*s\n", !(row->needs & ~abilities), word, SPAN_ARGUMENTS(buffer_span(&text)));
}

int main(int count, char **arguments) {
  static struct failure failure;
  static struct arena arena;
  if (count != 4) return 2;
  if (setjmp(failure.jump)) return 1;
  arena_init(&arena, &system_allocator, &failure);
  struct options options = {.triple = arguments[1], .cpu = arguments[2], .features = arguments[3], .abi = ""};
  struct mips_subtarget cpu = mips_subtarget_for(&options, SPAN(""), SPAN(""), &failure);
  unsigned abilities = mips_abilities(&cpu);
  uint64_t seed = 1;
  for (unsigned opcode = M_FIRST_TARGET; opcode < MIPS_OPCODE_LIMIT; opcode++)
    for (unsigned sample = 0; sample < SAMPLES && !(mips_properties(opcode) & MIPS_IS_PSEUDO); sample++)
      print_sample(&arena, abilities, opcode, sample, &seed);
  arena_destroy(&arena);
  return 0;
}
