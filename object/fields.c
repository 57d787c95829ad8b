/* A fragment's relocations: each is resolved at once, kept for the end, or stored for the linker. */
#include "object/commit.h"

static void defer_field(struct commit *commit, struct object_section *section, uint64_t offset,
                        const struct relocation *field) {
  struct fixup fixup = {.offset = offset, .addend = field->addend, .size = field->size};
  fixup.symbol = commit_symbol(commit, field->symbol);
  fixup.minus = commit_symbol(commit, field->minus);
  array_push(commit->object->arena, &section->fixups, fixup);
}

static inline void note_use(uint8_t *uses, uint64_t table_relocations, struct object_relocation entry) {
  bool takes_entry = entry.type < 64 && table_relocations >> entry.type & 1;
  uses[entry.symbol] |= (entry.may_fold ? 0 : USED_BY_NAME) | (takes_entry ? USED_THROUGH_TABLE : 0);
}

uint32_t object_table_entries(const struct object *object) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < object->uses.count; i++) {
    const struct object_symbol *symbol = &object->symbols.items[i];
    count += object->uses.items[i] & USED_THROUGH_TABLE && !symbol->is_temporary &&
             symbol->attributes.binding != BINDING_LOCAL;
  }
  return count;
}

/* A format that cannot pack a composed type takes an entry for each of its bytes. */
static inline void store_relocation(struct object *object, struct object_section *section,
                                    struct object_relocation entry) {
  const struct object_format *format = object->context->format;
  size_t size = stored_relocation_size(format);
  section->has_relocations = true;
  for (uint32_t rest = entry.type;;) {
    entry.type = format->packs_composed_types ? rest : rest & UINT8_MAX;
    put_stored_relocation(stream_extend(&section->relocations, object->scratch, size), entry, size);
    rest >>= 8;
    if (likely(!rest) || format->packs_composed_types) return;
    entry = (struct object_relocation){.offset = entry.offset};
  }
}

static inline struct object_relocation entry_for(const struct relocation *relocation, uint64_t piece_offset) {
  return (struct object_relocation){.type = relocation->type,
                                    .has_addend = relocation->addend != 0,
                                    .offset = piece_offset + relocation->offset,
                                    .addend = relocation->addend};
}

/* In 4 bytes of LEB128, the first byte lowest. */
static uint32_t padded_index(const struct object *object, uint64_t index) {
  if (index >> 28) fail(object->arena->failure, FAILURE_UNSUPPORTED, "a table has more than 2^28 entries");
  return (uint32_t)((index & 127) | (index >> 7 & 127) << 8 | (index >> 14 & 127) << 16 | index >> 21 << 24 | 0x808080);
}

static void commit_difference(struct commit *commit, struct piece *piece, const struct relocation *relocation) {
  struct object *object = commit->object;
  const struct placement *placement = &commit->pieces[piece->index];
  struct object_symbol symbol = peek_symbol(commit, relocation->symbol), minus = peek_symbol(commit, relocation->minus);
  if ((symbol.place != PLACE_PIECE || minus.place != PLACE_PIECE) && !relocation->type) {
    defer_field(commit, object->sections.items[placement->section], placement->offset + relocation->offset, relocation);
    return;
  }
  uint64_t value = (uint64_t)object_difference(object, &symbol, &minus, relocation->addend, relocation->size);
  store_integer(piece->bytes.data + relocation->offset,
                relocation->type ? padded_index(object, value / relocation->type) : value, relocation->size,
                !relocation->type && object->context->format->is_big_endian);
}

static void commit_relocation(struct commit *commit, struct piece *piece, const struct relocation *relocation) {
  struct object *object = commit->object;
  const struct object_format *format = object->context->format;
  const struct placement *placement = &commit->pieces[piece->index];
  struct object_section *section = object->sections.items[placement->section];
  struct object_relocation entry = entry_for(relocation, placement->offset);
  uint8_t *field = piece->bytes.data + relocation->offset;

  if (relocation->kind != REFERENCE_NONE) {
    struct object_symbol symbol = peek_symbol(commit, relocation->symbol);
    if (object_may_fold(object, &symbol, entry.has_addend)) {
      entry.symbol = object_section_symbol(object, symbol.base);
      entry.addend = (int64_t)((uint64_t)entry.addend + symbol.value);
    } else if (symbol.is_temporary && symbol.place != PLACE_PIECE) {
      entry.may_fold = true;
      defer_field(commit, section, entry.offset, relocation);
    }
    if (!format->has_addends) store_integer(field, (uint64_t)entry.addend, relocation->size, format->is_big_endian);
  }
  if (!entry.symbol) entry.symbol = commit_symbol(commit, relocation->symbol);
  note_use(object->uses.items, format->table_relocations, entry);
  store_relocation(object, section, entry);
}

/* Most relocations are an instruction's, of one type, and to a global. Returns the first that is not, or has no room.
 */
static const struct relocation *commit_plain_relocations(struct object *object, struct placement placement,
                                                         const struct relocation *next, const struct relocation *end) {
  struct stream *stream = &object->sections.items[placement.section]->relocations;
  size_t size = stored_relocation_size(object->context->format), used = 0, room = stream_room(stream);
  if (!room) return next;
  uint8_t *uses = object->uses.items, *out = stream->last->data + stream->last->used;
  uint64_t table_relocations = object->context->format->table_relocations;
  for (; next < end && used + size <= room; next++, used += size) {
    if (next->kind != REFERENCE_NONE || next->type > UINT8_MAX || symbol_kind(next->symbol) != SYMBOL_GLOBAL) break;
    struct object_relocation entry = entry_for(next, placement.offset);
    entry.symbol = symbol_index(next->symbol) + 1;
    note_use(uses, table_relocations, entry);
    put_stored_relocation(out + used, entry, size);
  }
  stream->last->used += used;
  return next;
}

/* What the quick paths know of the piece's section, and of the last symbol that a difference took away. */
struct field_cursor {
  struct placement placement;
  struct object_section *section;
  symbol_ref minus;
  uint32_t minus_offset;
};

/* Most fields of debug information lead from the start of their section to another of its entries. */
static inline bool commit_link(struct commit *commit, struct piece *piece, const struct relocation *field,
                               struct field_cursor *cursor) {
  struct object *object = commit->object;
  if (field->size != 4 || field->type || field->addend || !field->symbol) return false;
  if (unlikely(field->minus != cursor->minus || !field->minus)) {
    if (symbol_kind(field->minus) != SYMBOL_NUMBER) return false;
    struct numbered_place start = object_numbered_place(object, symbol_index(field->minus));
    if (start.section != cursor->section->number || cursor->section->size > UINT32_MAX) return false;
    cursor->minus = field->minus;
    cursor->minus_offset = start.offset;
  }
  if (symbol_kind(field->symbol) == SYMBOL_NUMBER) {
    array_push(
        object->arena, &cursor->section->links,
        (struct link){(uint32_t)(cursor->placement.offset + field->offset), field->symbol, -cursor->minus_offset});
    return true;
  }
  if (symbol_kind(field->symbol) != SYMBOL_LABEL) return false;
  struct placement target = place_of_label(commit, field->symbol);
  store_integer(piece->bytes.data + field->offset, target.offset - cursor->minus_offset, 4,
                object->context->format->is_big_endian);
  return target.section == cursor->placement.section;
}

/* Most others hold the address of a label, which becomes an offset from its section's symbol. */
static inline bool commit_label_field(struct commit *commit, struct piece *piece, const struct relocation *field,
                                      const struct field_cursor *cursor) {
  struct object *object = commit->object;
  const struct object_format *format = object->context->format;
  if (field->kind == REFERENCE_NONE || symbol_kind(field->symbol) != SYMBOL_LABEL) return false;
  struct placement target = place_of_label(commit, field->symbol);
  const struct object_section *home = object->sections.items[target.section];
  if (!home->symbol || home->spec.flags & (field->addend ? SHF_TLS | SHF_MERGE : SHF_TLS)) return false;
  struct object_relocation entry = entry_for(field, cursor->placement.offset);
  entry.symbol = home->symbol;
  entry.addend = (int64_t)((uint64_t)entry.addend + target.offset);
  if (!format->has_addends)
    store_integer(piece->bytes.data + field->offset, (uint64_t)entry.addend, field->size, format->is_big_endian);
  store_relocation(object, cursor->section, entry);
  return true;
}

void commit_relocations(struct commit *commit, struct piece *piece) {
  struct placement placement = commit->pieces[piece->index];
  struct field_cursor cursor = {.placement = placement, .section = commit->object->sections.items[placement.section]};
  for (const struct relocation *next = piece->relocations.items, *end = array_end(&piece->relocations); next != end;
       next++) {
    if (next->kind == REFERENCE_NONE) next = commit_plain_relocations(commit->object, placement, next, end);
    if (next == end) break;
    if (next->kind == REFERENCE_DIFFERENCE) {
      if (!commit_link(commit, piece, next, &cursor)) commit_difference(commit, piece, next);
    } else if (!commit_label_field(commit, piece, next, &cursor)) {
      commit_relocation(commit, piece, next);
    }
  }
}
