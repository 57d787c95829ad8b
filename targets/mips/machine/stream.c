#include "targets/mips/machine/stream.h"

static _Noreturn void refuse_number(const struct mips_stream *stream, unsigned opcode, int64_t value) {
  dag_fail(stream->code, FAILURE_INTERNAL, "'%s' cannot encode %d", mips_row(opcode)->info.name, (int)value);
}

static void encode_field(const struct mips_stream *stream, struct item *item, unsigned name,
                         const struct operand *operand) {
  const struct mips_field *field = &mips_fields[name];
  if (name == FIELD_OLD) return;
  if (field->kind <= KIND_HIDDEN) {
    item->word |= mips_register_number(operand->reg) * field->place;
    if (field->flags & FIELD_WRITTEN)
      item->writes |= mips_register_uses.written[operand->reg];
    else
      item->reads |= mips_register_uses.read[operand->reg];
  } else if (operand->kind == OPERAND_SYMBOL) {
    set_symbol(item, *operand);
  } else {
    int64_t value = (int32_t)operand->value;
    if (field->flags & FIELD_ADDS_PREVIOUS) value += (int32_t)operand[-1].value;
    if (unlikely(!mips_field_holds(field, value))) refuse_number(stream, item->opcode, value);
    item->word |= mips_field_bits(field, value);
  }
}

static __attribute__((noinline)) struct item *add_by_fields(struct mips_stream *stream, unsigned opcode,
                                                            const struct operand *operands) {
  const struct mips_row *row = mips_row(opcode);
  const struct mips_template *template = &mips_templates[opcode];
  struct item *item = append_item(stream, opcode);
  item->word = row->encoding;
  item->flags = template->flags;
  item->reads = template->reads;
  item->writes = template->writes;
  if (template->reads_first) item->reads |= mips_register_uses.read[operands[0].reg];
  /* Only strict code cares which arithmetic has run when it looks at the exception flags. */
  if (template->exceptions & stream->exceptions & EXCEPT_STATUS) item->writes |= RESOURCE_STATUS;
  for (const uint8_t *name = row->fields; *name; name++) encode_field(stream, item, *name, operands++);
  stream_note(stream, item->reads, item->writes);
  return item;
}

struct item *stream_add(struct mips_stream *stream, unsigned opcode, const struct operand *operands) {
  const struct mips_template *template = &mips_templates[opcode];
  if (unlikely(template->exceptions & stream->exceptions)) return add_by_fields(stream, opcode, operands);
  const struct operand *last = &operands[template->last];
  if (last->kind == OPERAND_SYMBOL) {
    unsigned first = template->last > 0 ? operands[0].reg : NO_REGISTER;
    unsigned second = template->last > 1 ? operands[1].reg : NO_REGISTER;
    struct item *item = add_from_template(stream, opcode, first, second, NO_REGISTER, 0);
    set_symbol(item, *last);
    return item;
  }
  if (unlikely(!template_holds(template, last->value))) return add_by_fields(stream, opcode, operands);
  return add_from_template(stream, opcode, operands[0].reg, operands[1].reg, last->reg, last->value);
}

struct operand stream_symbol(struct mips_stream *stream, symbol_ref symbol, int32_t offset, unsigned modifier) {
  struct machine_code *code = stream->code;
  array_push(code->arena, &code->symbols, (struct symbol_use){symbol, offset});
  return (struct operand){OPERAND_SYMBOL, 0, (uint16_t)modifier, code->symbols.count - 1};
}

void stream_constant(struct mips_stream *stream, register_id to, int64_t value) {
  struct mips_constant_step steps[MIPS_MAX_CONSTANT_STEPS];
  unsigned count = mips_constant_steps(value, steps);
  for (unsigned i = 0; i < count; i++) {
    if (steps[i].opcode == MIPS_LUI)
      STREAM_ADD(stream, MIPS_LUI, REG(to), IMM(steps[i].immediate));
    else
      STREAM_ADD(stream, steps[i].opcode, REG(to), REG(i ? to : MIPS_ZERO), IMM(steps[i].immediate));
  }
}
