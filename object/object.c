#include "object/object.h"

/* Where a fragment's pieces and names went. */
struct commit {
  struct object *object;
  struct fragment *fragment;
  struct placement {
    uint32_t section; /* MAP_ABSENT for a dropped piece */
    uint64_t offset;
  } * pieces;
  uint32_t *names, *labels; /* symbols, or 0 until needed */
};

static uint32_t add_symbol(struct object *object, struct object_symbol symbol) {
  array_push(object->arena, &object->symbols, symbol);
  array_push(object->arena, &object->uses, 0);
  return object->symbols.count - 1;
}

/* Many modules look up only a few names, such as the runtime library's. That is quicker without hashing all globals. */
enum { MOST_SEARCHES = 64 };

static void name_globals(struct object *object) {
  name_map_reserve(object->arena, &object->symbols_by_name, object->symbols.count);
  for (uint32_t i = 0; i < object->context->symbol_count; i++) {
    struct span name = object->context->symbols[i].name;
    if (!span_starts_with(name, SPAN(OWN_LABEL))) *name_map_at(object->arena, &object->symbols_by_name, name) = i + 1;
  }
}

/* Among those that are not in symbols_by_name yet. */
static uint32_t search_globals(struct object *object, struct span name) {
  if (object->searches > MOST_SEARCHES || span_starts_with(name, SPAN(OWN_LABEL))) return MAP_ABSENT;
  if (object->searches++ == MOST_SEARCHES) {
    name_globals(object);
    return name_map_get(&object->symbols_by_name, name);
  }
  for (uint32_t symbol = object->context->symbol_count; symbol; symbol--)
    if (span_equal(object->context->symbols[symbol - 1].name, name)) return symbol;
  return MAP_ABSENT;
}

static uint32_t symbol_named(struct object *object, struct span name) {
  uint32_t symbol = name_map_get(&object->symbols_by_name, name);
  if (symbol != MAP_ABSENT) return symbol;
  symbol = search_globals(object, name);
  if (symbol == MAP_ABSENT)
    symbol = add_symbol(object, (struct object_symbol){.name = arena_copy_span(object->arena, name),
                                                       .is_temporary = is_temporary_name(name)});
  return *name_map_at(object->arena, &object->symbols_by_name, object->symbols.items[symbol].name) = symbol;
}

static void join_group(struct object *object, struct object_section *section, uint32_t index) {
  uint32_t signature = symbol_named(object, section->spec.group);
  uint32_t *group = number_map_at(object->arena, &object->groups_by_signature, signature);
  if (*group == MAP_ABSENT) {
    *group = object->groups.count;
    array_push(object->arena, &object->groups,
               (struct object_group){signature, MAP_ABSENT, section->spec.is_plain_group ? 0 : GRP_COMDAT, 0, 0});
  }
  section->spec.group = object->symbols.items[signature].name;
  section->group = *group;
  section->next_in_group = object->groups.items[*group].first_section;
  object->groups.items[*group].first_section = index;
}

/* Sections of one name stay apart if the linker must treat them differently; other flags add up. */
static bool is_same_section(const struct section *a, const struct section *b) {
  return span_equal(a->name, b->name) && span_equal(a->group, b->group) && a->type == b->type &&
         span_equal(a->linked, b->linked) && a->entry_size == b->entry_size &&
         !((a->flags ^ b->flags) & (SHF_MERGE | SHF_STRINGS | SHF_TLS | SHF_LINK_ORDER));
}

static uint32_t find_section(struct object *object, const struct section *spec) {
  if (object->sections.count && is_same_section(&object->sections.items[OBJECT_TEXT]->spec, spec)) return OBJECT_TEXT;
  uint64_t hash = hash_bytes(spec->name.data, spec->name.length);
  if (spec->group.length) hash ^= mix_bits(hash_bytes(spec->group.data, spec->group.length));
  if (spec->linked.length) hash += hash_bytes(spec->linked.data, spec->linked.length);
  uint32_t *head = number_map_at(object->arena, &object->sections_by_hash, hash);
  for (uint32_t i = *head; i != MAP_ABSENT; i = object->sections.items[i]->next_with_hash)
    if (is_same_section(&object->sections.items[i]->spec, spec)) return i;

  struct object_section *section = arena_raw(object->arena, struct object_section, 1);
  *section = (struct object_section){.spec = *spec, .alignment = 1, .group = MAP_ABSENT, .next_with_hash = *head};
  section->spec.name = arena_copy_span(object->arena, spec->name);
  uint32_t index = *head = object->sections.count;
  array_push(object->arena, &object->sections, section);
  if (spec->group.length) join_group(object, section, index);
  if (spec->linked.length) {
    section->linked = symbol_named(object, spec->linked);
    section->spec.linked = object->symbols.items[section->linked].name;
  }
  return index;
}

void object_init(struct object *object, struct arena *arena, const struct object_context *context,
                 struct output *output, struct output *scratch) {
  enum { USUAL_EXTRA_SYMBOLS = 16 };
  *object = (struct object){.arena = arena, .context = context, .output = output, .scratch = scratch};
  array_reserve(arena, &object->symbols, (size_t)context->symbol_count * 5 / 4 + USUAL_EXTRA_SYMBOLS);
  array_reserve(arena, &object->uses, object->symbols.capacity);
  add_symbol(object, (struct object_symbol){0});
  for (const struct module_symbol *symbol = context->symbols; object->symbols.count <= context->symbol_count; symbol++)
    add_symbol(object, (struct object_symbol){.name = symbol->name,
                                              .attributes = symbol->attributes,
                                              .is_temporary = symbol->attributes.binding == BINDING_LOCAL &&
                                                              is_temporary_name(symbol->name)});
  struct section text = standard_section(SECTION_TEXT);
  find_section(object, &text);
  output_zeros(output, OBJECT_HEADER_SIZE);
}

static struct object_symbol label_symbol(const struct commit *commit, symbol_ref reference) {
  const struct label *label = &commit->fragment->labels.items[symbol_index(reference)];
  ensure(commit->object->arena->failure, label->piece != LABEL_UNBOUND);
  const struct placement *placement = &commit->pieces[label->piece];
  ensure(commit->object->arena->failure, placement->section != MAP_ABSENT);
  return (struct object_symbol){.name = SPAN(".L"),
                                .value = placement->offset + label->offset,
                                .base = placement->section,
                                .place = PLACE_PIECE,
                                .is_temporary = true};
}

static uint32_t find_symbol(struct commit *commit, symbol_ref reference) {
  uint32_t index = symbol_index(reference);
  switch (symbol_kind(reference)) {
  case SYMBOL_GLOBAL: return index + 1;
  case SYMBOL_NAME:
    if (!commit->names[index])
      commit->names[index] = symbol_named(commit->object, commit->fragment->names.items[index]);
    return commit->names[index];
  case SYMBOL_LABEL:
    if (!commit->labels[index]) commit->labels[index] = add_symbol(commit->object, label_symbol(commit, reference));
    return commit->labels[index];
  default: return 0;
  }
}

/* A symbol's state, without making an entry for a label. */
static struct object_symbol peek_symbol(struct commit *commit, symbol_ref reference) {
  if (symbol_kind(reference) == SYMBOL_LABEL) return label_symbol(commit, reference);
  uint32_t index = find_symbol(commit, reference);
  return commit->object->symbols.items[index];
}

static void append_bytes(struct object *object, uint32_t index, const uint8_t *data, size_t size) {
  if (index == OBJECT_TEXT)
    output_append(object->output, data, size);
  else
    stream_append(&object->sections.items[index]->bytes, object->scratch, data, size);
}

static void append_zeros(struct object *object, uint32_t index, uint64_t size) {
  if (index == OBJECT_TEXT)
    output_zeros(object->output, size);
  else
    stream_zeros(&object->sections.items[index]->bytes, object->scratch, size);
}

static void append_padding(struct object *object, uint32_t index, uint64_t size) {
  enum { WORD = 4, MOST_FILLED = 1 << 16 };
  const struct object_format *format = object->context->format;
  bool is_filled =
      format->code_padding && size <= MOST_FILLED && object->sections.items[index]->spec.flags & SHF_EXECINSTR;
  append_zeros(object, index, is_filled ? size % WORD : size);
  uint8_t word[WORD];
  store_integer(word, format->code_padding, WORD, format->is_big_endian);
  for (uint64_t i = 0; is_filled && i < size / WORD; i++) append_bytes(object, index, word, WORD);
}

static void place_piece(struct commit *commit, const struct piece *piece) {
  struct object *object = commit->object;
  if (piece->once && peek_symbol(commit, piece->once).place != PLACE_NONE) {
    commit->pieces[piece->index].section = MAP_ABSENT;
    return;
  }
  uint32_t index = find_section(object, &piece->section);
  struct object_section *section = object->sections.items[index];
  uint64_t limit = object->context->format->is_64_bit ? INT64_MAX / 4 : UINT32_MAX;
  uint64_t offset = align_up(section->size, piece->alignment), end = offset + piece->bytes.length + piece->zeros;
  if (piece->alignment > limit || piece->zeros > limit || end > limit)
    fail(object->arena->failure, FAILURE_INPUT, "section '%.*s' is too large for the target's address space",
         SPAN_ARGUMENTS(piece->section.name));
  commit->pieces[piece->index] = (struct placement){index, offset};
  section->spec.flags |= piece->section.flags;
  section->alignment = max_u64(section->alignment, piece->alignment);
  section->size = end;
}

static void merge_attributes(struct symbol_attributes *into, struct symbol_attributes from) {
  if (from.binding) into->binding = from.binding;
  if (from.type) into->type = from.type;
  if (ELF32_ST_VISIBILITY(from.other)) into->other ^= ELF32_ST_VISIBILITY(into->other);
  into->other |= from.other;
  into->is_kept |= from.is_kept;
}

static void define_symbol(struct commit *commit, struct symbol_definition definition) {
  if (definition.place == PLACE_PIECE) {
    const struct placement *placement = &commit->pieces[definition.base];
    if (placement->section == MAP_ABSENT) return;
    definition.value += placement->offset;
    definition.base = placement->section;
  }
  if (definition.place == PLACE_ALIAS) definition.base = find_symbol(commit, definition.base);
  uint32_t index = find_symbol(commit, definition.symbol);
  struct object_symbol *symbol = &commit->object->symbols.items[index];
  merge_attributes(&symbol->attributes, definition.attributes);
  if (symbol->attributes.binding > BINDING_LOCAL) symbol->is_temporary = false;
  if (definition.size) symbol->size = definition.size;
  if (definition.place == PLACE_NONE) return;
  if (symbol->place != PLACE_NONE)
    fail(commit->object->arena->failure, FAILURE_INPUT, "'%.*s' is defined twice", SPAN_ARGUMENTS(symbol->name));
  symbol->place = (uint8_t)definition.place;
  symbol->value = definition.value;
  symbol->base = definition.base;
}

bool object_may_fold(const struct object *object, const struct object_symbol *symbol, bool has_addend) {
  if (!symbol->is_temporary || symbol->place != PLACE_PIECE) return false;
  /* In a merged section, only the symbol tells which entry an offset starts from. */
  uint32_t flags = object->sections.items[symbol->base]->spec.flags;
  return !(flags & SHF_TLS) && !(has_addend && flags & SHF_MERGE);
}

uint32_t object_section_symbol(struct object *object, uint32_t index) {
  struct object_section *section = object->sections.items[index];
  if (section->symbol) return section->symbol;
  section->symbol =
      add_symbol(object, (struct object_symbol){.base = index, .attributes.type = STT_SECTION, .place = PLACE_PIECE});
  object->uses.items[section->symbol] = USED_BY_NAME;
  return section->symbol;
}

int64_t object_difference(const struct object *object, const struct object_symbol *symbol,
                          const struct object_symbol *minus, int64_t addend, unsigned size) {
  if (symbol->place != PLACE_PIECE || minus->place != PLACE_PIECE || symbol->base != minus->base)
    fail(object->arena->failure, FAILURE_UNSUPPORTED,
         "the distance from '%.*s' to '%.*s' is not known: they are not defined in the same section",
         SPAN_ARGUMENTS(minus->name), SPAN_ARGUMENTS(symbol->name));
  int64_t value = (int64_t)(symbol->value - minus->value + (uint64_t)addend);
  if (!fits_signed(value, 8 * size) && !fits_unsigned((uint64_t)value, 8 * size))
    fail(object->arena->failure, FAILURE_UNSUPPORTED, "the distance from '%.*s' to '%.*s' does not fit in %u bytes",
         SPAN_ARGUMENTS(minus->name), SPAN_ARGUMENTS(symbol->name), size);
  return value;
}

static void defer_field(struct commit *commit, struct object_section *section, uint64_t offset,
                        const struct relocation *field) {
  struct fixup fixup = {.offset = offset, .addend = field->addend, .size = field->size};
  fixup.symbol = find_symbol(commit, field->symbol);
  fixup.minus = find_symbol(commit, field->minus);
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

static void commit_relocation(struct commit *commit, struct piece *piece, const struct relocation *relocation) {
  struct object *object = commit->object;
  const struct object_format *format = object->context->format;
  const struct placement *placement = &commit->pieces[piece->index];
  struct object_section *section = object->sections.items[placement->section];
  struct object_relocation entry = entry_for(relocation, placement->offset);
  uint8_t *field = piece->bytes.data + relocation->offset;

  if (relocation->kind == REFERENCE_DIFFERENCE) {
    struct object_symbol symbol = peek_symbol(commit, relocation->symbol),
                         minus = peek_symbol(commit, relocation->minus);
    if (symbol.place != PLACE_PIECE || minus.place != PLACE_PIECE)
      defer_field(commit, section, entry.offset, relocation);
    else
      store_integer(field, (uint64_t)object_difference(object, &symbol, &minus, entry.addend, relocation->size),
                    relocation->size, format->is_big_endian);
    return;
  }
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
  if (!entry.symbol) entry.symbol = find_symbol(commit, relocation->symbol);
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

static void require_zeros(struct object *object, const struct piece *piece) {
  bool is_zero = !piece->relocations.count;
  for (size_t i = 0; i < piece->bytes.length; i++) is_zero &= !piece->bytes.data[i];
  if (!is_zero)
    fail(object->arena->failure, FAILURE_INPUT, "section '%.*s' can hold only zeros",
         SPAN_ARGUMENTS(piece->section.name));
}

static void write_piece(struct commit *commit, struct piece *piece) {
  struct object *object = commit->object;
  const struct placement *placement = &commit->pieces[piece->index];
  if (placement->section == MAP_ABSENT) return;
  if (piece->section.type == SHT_NOBITS) {
    require_zeros(object, piece);
    return;
  }
  const struct relocation *next = piece->relocations.items, *end = array_end(&piece->relocations);
  while (next != end && (next = commit_plain_relocations(object, *placement, next, end)) != end)
    commit_relocation(commit, piece, next++);
  struct object_section *section = object->sections.items[placement->section];
  if (placement->offset != section->written)
    append_padding(object, placement->section, placement->offset - section->written);
  append_bytes(object, placement->section, piece->bytes.data, piece->bytes.length);
  append_zeros(object, placement->section, piece->zeros);
  section->written = placement->offset + piece->bytes.length + piece->zeros;
}

void object_commit(struct object *object, struct fragment *fragment) {
  struct commit commit = {.object = object, .fragment = fragment};
  commit.pieces = arena_raw(fragment->arena, struct placement, fragment->pieces.count);
  commit.names = arena_new(fragment->arena, uint32_t, fragment->names.count);
  commit.labels = arena_new(fragment->arena, uint32_t, fragment->labels.count);
  array_for_each (piece, &fragment->pieces) place_piece(&commit, *piece);
  array_for_each (definition, &fragment->definitions) define_symbol(&commit, *definition);
  array_for_each (piece, &fragment->pieces) write_piece(&commit, *piece);
}
