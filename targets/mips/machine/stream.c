#include "targets/mips/machine/stream.h"

static bool reads_constant_table(unsigned modifier) {
  enum {
    ENTRIES = 1 << MIPS_GOT | 1 << MIPS_GOT_DISP | 1 << MIPS_GOT_PAGE | 1 << MIPS_CALL16 | 1 << MIPS_GOT_LO |
              1 << MIPS_CALL_LO | 1 << MIPS_GOTTPREL
  };
  return ENTRIES >> modifier & 1;
}

#define ALWAYS_INLINE static inline __attribute__((always_inline))

static _Noreturn void refuse_number(const struct mips_stream *stream, unsigned opcode, int64_t value) {
  dag_fail(stream->code, FAILURE_INTERNAL, "'%s' cannot encode %d", mips_row(opcode)->info.name, (int)value);
}

ALWAYS_INLINE void encode_number(const struct mips_stream *stream, struct item *item, const struct mips_field *field,
                                 const struct operand *operand) {
  if (operand->kind == OPERAND_SYMBOL) {
    item->flags |= ITEM_SYMBOL;
    item->modifier = (uint8_t)operand->reg;
    item->extra = operand->value;
    return;
  }
  int64_t value = (int32_t)operand->value;
  if (field->flags & FIELD_ADDS_PREVIOUS) value += (int32_t)operand[-1].value;
  if (unlikely(!mips_field_holds(field, value))) refuse_number(stream, item->opcode, value);
  item->word |= mips_field_bits(field, value);
}

ALWAYS_INLINE void encode_field(const struct mips_stream *stream, struct item *item, unsigned name,
                                const struct operand *operand) {
  const struct mips_field *field = &mips_fields[name];
  resources resource = 0;
  if (!name) return;
  if (field->kind <= KIND_VECTOR) {
    item->word |= (operand->reg - 1U) % 32 * field->place;
    resource = resource_of(operand->reg) & ~resource_of(MIPS_ZERO);
  } else if (field->kind > KIND_HIDDEN) {
    encode_number(stream, item, field, operand);
  } else if (name == FIELD_OLD) {
    resource = item->writes;
  } else {
    item->word |= mips_register_number(operand->reg) * field->place;
  }
  if (field->flags & FIELD_WRITTEN)
    item->writes |= resource;
  else
    item->reads |= resource;
}

ALWAYS_INLINE void apply_properties(struct item *item, uint32_t properties) {
  if (properties & OPCODE_LOADS && !reads_constant_table(item->modifier)) {
    item->reads |= RESOURCE_MEMORY;
    item->flags |= ITEM_UNSAFE;
  }
  /* Moving the stack pointer makes and destroys memory. */
  if (properties & OPCODE_STORES || item->writes & resource_of(MIPS_SP)) item->writes |= RESOURCE_MEMORY;
  if (likely(!(properties & (OPCODE_EFFECT | MIPS_IS_SLOW)))) return;
  if (properties & MIPS_IS_SLOW) item->flags |= ITEM_UNSAFE;
  if (properties & MIPS_LINKS) item->writes |= resource_of(MIPS_RA);
  if ((properties & (OPCODE_EFFECT | MIPS_JUMPS | MIPS_USES_STATUS)) != OPCODE_EFFECT) return;
  item->flags |= ITEM_STAYS;
  item->writes |= RESOURCE_MEMORY;
}

static resources resources_of_specials(unsigned specials) {
  return (specials & MIPS_HI_LO ? RESOURCE_ACCUMULATORS : 0) | (specials & ~MIPS_HI_LO ? RESOURCE_STATUS : 0);
}

/* Only strict code cares which arithmetic has run when it looks at the exception flags. */
static void apply_specials(const struct mips_stream *stream, struct item *item, const struct opcode_info *info) {
  item->reads |= resources_of_specials(info->reads & ~MIPS_FLOAT_STATUS);
  item->writes |= resources_of_specials(info->writes | (stream->is_strict ? info->reads & MIPS_FLOAT_STATUS : 0));
}

/* With `fields` constant, it compiles to code for just those; with NULL, it reads the row's. */
ALWAYS_INLINE struct item *add_with_fields(struct mips_stream *stream, unsigned opcode, const struct operand *operands,
                                           const uint8_t fields[3]) {
  const struct mips_row *row = mips_row(opcode);
  struct item item = {.word = row->encoding, .opcode = (uint16_t)opcode, .source = stream->source};
  if (fields) {
    encode_field(stream, &item, fields[0], operands);
    encode_field(stream, &item, fields[1], operands + 1);
    encode_field(stream, &item, fields[2], operands + 2);
  } else {
    for (const uint8_t *name = row->fields; *name; name++) encode_field(stream, &item, *name, operands++);
    apply_specials(stream, &item, &row->info);
  }
  apply_properties(&item, row->info.properties);
  stream_note(stream, item.reads, item.writes);
  struct item *added = &stream->items.items[stream->items.count++];
  *added = item;
  return added;
}

static __attribute__((noinline)) struct item *add_any(struct mips_stream *stream, unsigned opcode,
                                                      const struct operand *operands) {
  array_reserve(stream->code->arena->scratch, &stream->items, 1);
  return add_with_fields(stream, opcode, operands, NULL);
}

struct item *stream_add(struct mips_stream *stream, unsigned opcode, const struct operand *operands) {
  if (unlikely(stream->items.count == stream->items.capacity)) return add_any(stream, opcode, operands);
  switch (mips_row(opcode)->layout) {
#define LAYOUT(NAME, a, b, c, with) \
  case LAYOUT_##NAME:               \
    return add_with_fields(stream, opcode, operands, (const uint8_t[]){FIELD_##a, FIELD_##b, FIELD_##c});
    MIPS_COMMON_LAYOUTS(LAYOUT, )
#undef LAYOUT
  default: return add_any(stream, opcode, operands);
  }
}

void stream_pin(struct mips_stream *stream, uint32_t first) {
  for (struct item *item = stream->items.items + first; item < stream->items.items + stream->items.count; item++) {
    item->flags |= ITEM_STAYS;
    item->reads = item->writes = EVERY_RESOURCE;
  }
  stream->first_movable = stream->items.count;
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
