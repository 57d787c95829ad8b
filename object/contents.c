/* A section's final bytes and relocations, a stretch at a time and on any thread. */
#include "object/object.h"

/* The chunk's fields, then its bytes. They last until the next call. */
static const uint8_t *fetch(struct chunk_reader *reader, const struct chunk *chunk) {
  enum { LEAST_READ = 4096 }; /* the next chunks often follow in the same payload */
  uint64_t start = chunk->stored.offset, size = chunk->field_count * sizeof(struct field) + chunk->size;
  if (chunk->stored.data) return chunk->stored.data + start;
  struct buffer *window = &reader->window;
  if (!window->data || start < reader->window_start || start + size > reader->window_start + window->length) {
    const struct output *scratch = reader->object->scratch;
    size = max_u64(size, min_u64(LEAST_READ, output_size(scratch) - start));
    window->length = 0;
    output_read_settled(scratch, start, buffer_extend(window, size), size, window->arena->failure);
    reader->window_start = start;
  }
  return window->data + (start - reader->window_start);
}

/* Chunks lie scattered in payloads that have long left the caches. */
static inline void prefetch_next(const struct chunk *chunk) {
  enum { MOST_BYTES = 512 };
  const struct chunk *next = chunk->next;
  if (!next || !next->stored.data) return;
  __builtin_prefetch(next->next);
  prefetch_bytes(next->stored.data + next->stored.offset,
                 min_u64(next->field_count * sizeof(struct field) + next->size, MOST_BYTES));
}

/* Of a field's global or anchor, or of none. */
static inline struct anchor anchor_of(const struct chunk *chunk, symbol_ref symbol) {
  if (symbol_kind(symbol) == SYMBOL_NAME) return chunk->anchors[symbol_index(symbol)];
  return (struct anchor){.symbol = symbol ? symbol_index(symbol) + 1 : 0};
}

/* With a `section`, unless it lies in none. */
static inline struct anchor locate(const struct object *object, const struct chunk *chunk, symbol_ref reference) {
  if (symbol_kind(reference) == SYMBOL_NUMBER) {
    struct numbered_place place = object_numbered_place(object, reference);
    return (struct anchor){place.offset, 0, place.section};
  }
  struct anchor anchor = anchor_of(chunk, reference);
  const struct object_symbol *symbol = &object->symbols.items[anchor.symbol];
  if (anchor.section || symbol->place != PLACE_PIECE) return anchor;
  return (struct anchor){symbol->value, anchor.symbol, object->sections.items[symbol->base]->number};
}

static struct span name_of(const struct object *object, struct anchor anchor) {
  struct span name = object->symbols.items[anchor.symbol].name;
  return name.length ? name : SPAN(".L");
}

/* In 4 bytes of LEB128, the first byte lowest. */
static uint32_t padded_index(uint64_t index, struct failure *failure) {
  if (index >> 28) fail(failure, FAILURE_UNSUPPORTED, "a table has more than 2^28 entries");
  return (uint32_t)((index & 127) | (index >> 7 & 127) << 8 | (index >> 14 & 127) << 16 | index >> 21 << 24 | 0x808080);
}

static inline uint64_t difference(const struct object *object, const struct chunk *chunk,
                                  const struct relocation *field, struct failure *failure) {
  struct anchor symbol = locate(object, chunk, field->symbol), minus = locate(object, chunk, field->minus);
  if (unlikely(!symbol.section || symbol.section != minus.section)) {
    if (field->symbol && symbol_kind(field->symbol) == SYMBOL_NUMBER)
      fail(failure, FAILURE_INPUT, "the debug information refers to a node that cannot stand there");
    fail(failure, FAILURE_UNSUPPORTED,
         "the distance from '%.*s' to '%.*s' is not known: they are not defined in the same section",
         SPAN_ARGUMENTS(name_of(object, minus)), SPAN_ARGUMENTS(name_of(object, symbol)));
  }
  uint64_t value = symbol.offset - minus.offset + (uint64_t)field->addend;
  if (unlikely(!fits_unsigned(value, 8U * field->size) && !fits_signed((int64_t)value, 8U * field->size)))
    fail(failure, FAILURE_UNSUPPORTED, "the distance from '%.*s' to '%.*s' does not fit in %u bytes",
         SPAN_ARGUMENTS(name_of(object, minus)), SPAN_ARGUMENTS(name_of(object, symbol)), field->size);
  return value;
}

/* The symbol that a relocation names, and its addend in `offset`. */
static inline struct anchor target_of(const struct object *object, const struct chunk *chunk,
                                      const struct relocation *field) {
  struct anchor anchor = anchor_of(chunk, field->symbol);
  anchor.offset += (uint64_t)field->addend;
  if (anchor.section || field->kind == REFERENCE_NONE) return anchor;
  const struct object_symbol *symbol = &object->symbols.items[anchor.symbol];
  if (!object_may_fold(object, symbol, field->addend ? USED_WITH_ADDEND : USED_IN_FIELD)) return anchor;
  return (struct anchor){anchor.offset + symbol->value, object->sections.items[symbol->base]->symbol, 0};
}

static void fill_fields(const struct object *object, const struct chunk *chunk, const struct field *next,
                        uint8_t *bytes, struct failure *failure) {
  bool has_addends = object->context->format->has_addends, is_big_endian = object->context->format->is_big_endian;
  for (const struct field *end = next + chunk->field_count; next < end;) {
    struct relocation field;
    next = read_field(next, &field);
    uint64_t value;
    if (field.kind == REFERENCE_DIFFERENCE)
      value = difference(object, chunk, &field, failure);
    else if (field.kind != REFERENCE_NONE && !has_addends)
      value = target_of(object, chunk, &field).offset;
    else
      continue;
    if (unlikely(field.kind == REFERENCE_DIFFERENCE && field.type))
      store_integer(bytes + field.offset, padded_index(value / field.type, failure), field.size, false);
    else if (likely(field.size == 4))
      store_integer(bytes + field.offset, value, 4, is_big_endian);
    else
      store_integer(bytes + field.offset, value, field.size, is_big_endian);
  }
}

void read_contents(struct chunk_reader *reader, const struct chunk *first, const struct chunk *end,
                   struct buffer *out) {
  const struct object *object = reader->object->home;
  uint64_t at = chunk_start(first);
  for (const struct chunk *chunk = first; chunk != end; chunk = chunk->next) {
    if (chunk_start(chunk) != at) buffer_zeros(out, chunk_start(chunk) - at);
    if (chunk->filler) fill_gap(object->context->format, out, chunk->filler);
    at = chunk->offset + chunk->size;
    prefetch_next(chunk);
    if (!chunk->size) continue;
    const struct field *fields = (const struct field *)fetch(reader, chunk);
    uint8_t *bytes = memcpy(buffer_extend(out, chunk->size), fields + chunk->field_count, chunk->size);
    if (chunk->has_fills) fill_fields(object, chunk, fields, bytes, out->arena->failure);
  }
}

struct entry_form {
  bool is_64_bit, is_big_endian, has_addends, packs_composed_types;
};

static inline uint8_t *put_word(uint8_t *to, uint64_t value, struct entry_form form) {
  if (form.is_64_bit) {
    store_integer(to, value, 8, form.is_big_endian);
    return to + 8;
  }
  store_integer(to, value, 4, form.is_big_endian);
  return to + 4;
}

static inline uint8_t *put_entry(uint8_t *to, struct entry_form form, uint64_t offset, uint64_t symbol, uint32_t type,
                                 uint64_t addend) {
  to = put_word(to, offset, form);
  if (form.packs_composed_types) {
    store_integer(to, symbol, 4, form.is_big_endian);
    store_integer(to + 4, type, 4, true);
    to += 8;
  } else {
    to = put_word(to, symbol << (form.is_64_bit ? 32 : 8) | (type & UINT8_MAX), form);
  }
  return form.has_addends ? put_word(to, addend, form) : to;
}

void read_relocations(struct chunk_reader *reader, const struct stretch *stretch, struct buffer *out) {
  const struct object *object = reader->object;
  const struct object_format *format = object->context->format;
  struct entry_form form = {format->is_64_bit, format->is_big_endian, format->has_addends,
                            format->packs_composed_types};
  uint8_t *to = buffer_extend(out, stretch->entries * relocation_size(format));
  for (const struct chunk *chunk = stretch->first; chunk != stretch_end(stretch); chunk = chunk->next) {
    prefetch_next(chunk);
    if (!chunk->field_count) continue;
    for (const struct field *next = (const struct field *)fetch(reader, chunk), *end = next + chunk->field_count;
         next < end;) {
      struct relocation field;
      next = read_field(next, &field);
      if (field.kind == REFERENCE_DIFFERENCE) continue;
      struct anchor target = target_of(object, chunk, &field);
      uint64_t offset = chunk->offset + field.offset;
      to = put_entry(to, form, offset, object->symbols.items[target.symbol].elf_index, field.type, target.offset);
      for (uint32_t rest = field.type >> 8; unlikely(rest) && !form.packs_composed_types; rest >>= 8)
        to = put_entry(to, form, offset, 0, rest, 0);
    }
  }
}
