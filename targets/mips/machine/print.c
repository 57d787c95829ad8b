/* Text is decoded from the instruction word, so it cannot differ from the bytes. */
#include "targets/mips/machine/writer.h"

struct line {
  struct buffer *text;
  uint32_t word;
  struct span expression;
};

static void print_value(const struct line *line, const struct mips_field *field, int32_t value) {
  if (line->expression.length && (field->kind == KIND_TARGET || field->flags & FIELD_RELOCATABLE)) {
    buffer_append(line->text, line->expression.data, line->expression.length);
    return;
  }
  switch (field->kind) {
  case KIND_ZERO:
  case KIND_GPR: mips_print_register(line->text, (register_id)MIPS_GPR(value)); break;
  case KIND_FPR: mips_print_register(line->text, (register_id)MIPS_FPR(value)); break;
  case KIND_ACC: mips_print_register(line->text, (register_id)MIPS_ACC(value)); break;
  case KIND_FCC: mips_print_register(line->text, (register_id)MIPS_FCC(value)); break;
  case KIND_VECTOR: buffer_print(line->text, "$w%d%s", value, field->flags & FIELD_HAS_LANE_0 ? "[0]" : ""); break;
  case KIND_CONTROL: buffer_print(line->text, "$%d", value); break;
  case KIND_TARGET:
    buffer_print(line->text, field->flags & FIELD_SIGNED ? ".%+d" : "%d",
                 field->flags & FIELD_SIGNED ? value + 4 : value);
    break;
  default: buffer_print(line->text, "%d", value);
  }
}

static void print_field(const struct line *line, const char *before, const uint8_t *name, const char *after) {
  const struct mips_field *field = &mips_fields[*name];
  int32_t value = mips_field_value(field, line->word);
  if (field->flags & FIELD_ADDS_PREVIOUS) value -= mips_field_value(&mips_fields[name[-1]], line->word);
  buffer_text(line->text, before);
  print_value(line, field, value);
  buffer_text(line->text, after);
}

static bool is_omitted(const uint8_t *name, uint32_t word) {
  const struct mips_field *field = &mips_fields[*name];
  if (field->kind == KIND_HIDDEN) return true;
  if (!(field->flags & FIELD_OPTIONAL) || mips_field_value(field, word)) return false;
  /* Two optional operands in a row are told apart by their places. */
  const struct mips_field *next = &mips_fields[name[1]];
  return !(next->flags & FIELD_OPTIONAL) || !mips_field_value(next, word);
}

void mips_print_instruction(struct buffer *text, unsigned opcode, uint32_t word, struct span expression) {
  const struct mips_row *row = mips_row(opcode);
  struct line line = {text, word, expression};
  uint8_t names[MIPS_MAX_OPERANDS + 1];
  mips_written_fields(row, names);
  /* Kernels emulate rdhwr on release 1, but assemblers refuse it there. */
  if (opcode == MIPS_RDHWR) buffer_text(text, "\t.set\tpush\n\t.set\tmips64r2\n");
  buffer_byte(text, '\t');
  buffer_text(text, row->info.name);
  const char *separator = "\t";
  for (const uint8_t *name = names; *name; name++) {
    unsigned flags = mips_fields[*name].flags;
    if (is_omitted(name, word)) continue;
    if (flags & FIELD_IS_BASE)
      print_field(&line, "(", name, ")");
    else if (flags & FIELD_IS_LANE)
      print_field(&line, "[", name, "]");
    else
      print_field(&line, separator, name, "");
    separator = ", ";
  }
  buffer_text(text, opcode == MIPS_RDHWR ? "\n\t.set\tpop\n" : "\n");
}

void mips_start_text(struct mips_writer *writer, const struct mips_subtarget *cpu) {
  struct buffer *text = &writer->piece->text;
  if (!writer->has_text) return;
  buffer_text(text, "\t.set\tpush\n\t.set\tnoreorder\n\t.set\tnomacro\n\t.set\tnoat\n\t.set\t");
  if (cpu->extensions & MIPS_NEEDS_OCTEON)
    buffer_print(text, "arch=octeon%s\n", cpu->extensions & MIPS_NEEDS_OCTEON_PLUS ? "+" : "");
  else
    buffer_print(text, cpu->release > 1 ? "mips%dr%d\n" : "mips%d\n", mips_isa_level(cpu), cpu->release);
  /* For llvm-mc, naming a CPU resets this. */
  if (cpu->abi == MIPS_O32 && cpu->fp_mode == MIPS_FP64) buffer_text(text, "\t.set\tfp=64\n");
  if (!cpu->is_soft_float) buffer_text(text, "\t.set\thardfloat\n");
  if (cpu->has_msa) buffer_text(text, "\t.set\tmsa\n");
  if (cpu->has_dsp) buffer_text(text, cpu->has_dspr2 ? "\t.set\tdspr2\n" : "\t.set\tdsp\n");
}

void mips_end_text(struct mips_writer *writer) {
  if (writer->has_text) buffer_text(&writer->piece->text, "\t.set\tpop\n");
}
