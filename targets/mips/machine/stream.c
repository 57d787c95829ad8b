#include "targets/mips/machine/stream.h"

static bool reads_constant_table(unsigned modifier) {
  enum {
    ENTRIES = 1 << MIPS_GOT | 1 << MIPS_GOT_DISP | 1 << MIPS_GOT_PAGE | 1 << MIPS_CALL16 | 1 << MIPS_GOT_LO |
              1 << MIPS_CALL_LO | 1 << MIPS_GOTTPREL
  };
  return ENTRIES >> modifier & 1;
}

static uint32_t encode_number(const struct stream *stream, struct item *item, const struct mips_field *field,
                              const struct operand *operand) {
  if (operand->kind == OPERAND_SYMBOL) {
    item->flags |= ITEM_SYMBOL;
    item->modifier = (uint8_t)operand->reg;
    item->extra = operand->value;
    return 0;
  }
  int64_t value = (int32_t)operand->value;
  if (unlikely(field->flags & FIELD_ADDS_PREVIOUS)) value += (int32_t)operand[-1].value;
  if (unlikely(!mips_field_holds(field, value)))
    dag_fail(stream->code, FAILURE_INTERNAL, "'%s' cannot encode %d", mips_row(item->opcode)->info.name, (int)value);
  return mips_field_bits(field, value);
}

static void apply_properties(const struct stream *stream, struct item *item, uint32_t properties) {
  if (properties & OPCODE_LOADS && !reads_constant_table(item->modifier)) {
    item->reads |= RESOURCE_MEMORY;
    item->flags |= ITEM_UNSAFE;
  }
  if (properties & OPCODE_STORES) item->writes |= RESOURCE_MEMORY;
  if (properties & stream->status_properties) item->writes |= RESOURCE_STATUS;
  if (properties & MIPS_IS_SLOW) item->flags |= ITEM_UNSAFE;
  if (properties & MIPS_LINKS) item->writes |= resource_of(MIPS_RA);
  if ((properties & (OPCODE_EFFECT | MIPS_JUMPS | MIPS_USES_STATUS)) != OPCODE_EFFECT) return;
  item->flags |= ITEM_STAYS;
  item->writes |= RESOURCE_MEMORY;
}

struct item *stream_add(struct stream *stream, unsigned opcode, const struct operand *operands) {
  const struct mips_row *row = mips_row(opcode);
  array_reserve(stream->code->arena, &stream->items, 1);
  struct item *item = &stream->items.items[stream->items.count++];
  *item = (struct item){.opcode = (uint16_t)opcode, .source = stream->source};

  uint32_t word = row->encoding;
  resources reads = 0, writes = row->info.clobbers ? RESOURCE_ACCUMULATORS : 0;
  for (const uint8_t *name = row->fields; *name; name++, operands++) {
    const struct mips_field *field = &mips_fields[*name];
    resources resource;
    if (likely(field->kind <= KIND_VECTOR)) {
      word |= (operands->reg - 1U) % 32 * field->place;
      resource = resource_of(operands->reg);
    } else if (field->kind > KIND_HIDDEN) {
      word |= encode_number(stream, item, field, operands);
      continue;
    } else if (*name == FIELD_OLD) {
      resource = writes;
    } else {
      word |= mips_register_number(operands->reg) * field->place;
      resource = field->kind == KIND_FCC ? RESOURCE_STATUS : RESOURCE_ACCUMULATORS;
    }
    if (field->flags & FIELD_WRITTEN)
      writes |= resource;
    else
      reads |= resource;
  }
  item->word = word;
  item->reads = reads & ~resource_of(MIPS_ZERO);
  item->writes = writes & ~resource_of(MIPS_ZERO);
  if (row->info.properties & ~(OPCODE_COMMUTES | OPCODE_TIES_LAST | MIPS_FORMS_ADDRESS))
    apply_properties(stream, item, row->info.properties);
  /* Moving the stack pointer makes and destroys memory. */
  if (unlikely(writes & resource_of(MIPS_SP))) item->writes |= RESOURCE_MEMORY;
  stream_note(stream, item->reads, item->writes);
  return item;
}

void stream_pin(struct stream *stream, uint32_t first) {
  for (struct item *item = stream->items.items + first; item < stream->items.items + stream->items.count; item++) {
    item->flags |= ITEM_STAYS;
    item->reads = item->writes = EVERY_RESOURCE;
  }
  stream->first_movable = stream->items.count;
}

struct operand stream_symbol(struct stream *stream, symbol_ref symbol, int32_t offset, unsigned modifier) {
  struct machine_code *code = stream->code;
  array_push(code->arena, &code->symbols, (struct symbol_use){symbol, offset});
  return (struct operand){OPERAND_SYMBOL, 0, (uint16_t)modifier, code->symbols.count - 1};
}

void stream_constant(struct stream *stream, register_id to, int64_t value) {
  struct mips_constant_step steps[MIPS_MAX_CONSTANT_STEPS];
  unsigned count = mips_constant_steps(value, steps);
  for (unsigned i = 0; i < count; i++) {
    if (steps[i].opcode == MIPS_LUI)
      STREAM_ADD(stream, MIPS_LUI, REG(to), IMM(steps[i].immediate));
    else
      STREAM_ADD(stream, steps[i].opcode, REG(to), REG(i ? to : MIPS_ZERO), IMM(steps[i].immediate));
  }
}
