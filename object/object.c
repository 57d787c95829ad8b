#include "object/object.h"

#include "object/commit.h"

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
  section->number = index + 1;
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

/* Of a label or a number. */
static struct object_symbol nameless_symbol(const struct commit *commit, symbol_ref reference) {
  struct object_symbol symbol = {.name = SPAN(".L"), .is_temporary = true};
  struct placement place;
  if (symbol_kind(reference) == SYMBOL_LABEL) {
    place = place_of_label(commit, reference);
  } else {
    struct numbered_place numbered = object_numbered_place(commit->object, symbol_index(reference));
    if (!numbered.section) return symbol;
    place = (struct placement){numbered.section - 1, numbered.offset};
  }
  symbol.value = place.offset;
  symbol.base = place.section;
  symbol.place = PLACE_PIECE;
  return symbol;
}

uint32_t commit_symbol(struct commit *commit, symbol_ref reference) {
  uint32_t index = symbol_index(reference);
  switch (symbol_kind(reference)) {
  case SYMBOL_GLOBAL: return index + 1;
  case SYMBOL_NAME:
    if (!commit->names[index])
      commit->names[index] = symbol_named(commit->object, commit->fragment->names.items[index]);
    return commit->names[index];
  case SYMBOL_LABEL:
    if (!commit->labels[index]) commit->labels[index] = add_symbol(commit->object, nameless_symbol(commit, reference));
    return commit->labels[index];
  default: return index ? add_symbol(commit->object, nameless_symbol(commit, reference)) : 0;
  }
}

struct object_symbol peek_symbol(struct commit *commit, symbol_ref reference) {
  if (symbol_kind(reference) == SYMBOL_LABEL || (reference && symbol_kind(reference) == SYMBOL_NUMBER))
    return nameless_symbol(commit, reference);
  uint32_t index = commit_symbol(commit, reference);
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

static void define_number(struct object *object, const struct symbol_definition *definition) {
  uint32_t number = symbol_index(definition->symbol), index = number / PLACES_PER_PAGE;
  if (definition->value > UINT32_MAX)
    fail(object->arena->failure, FAILURE_UNSUPPORTED, "32-bit DWARF cannot describe a section of more than 4 GiB");
  while (object->pages.count <= index) array_push(object->arena, &object->pages, NULL);
  struct numbered_place **page = &object->pages.items[index];
  if (!*page) *page = arena_new(object->arena, struct numbered_place, PLACES_PER_PAGE);
  (*page)[number % PLACES_PER_PAGE] = (struct numbered_place){definition->base + 1, (uint32_t)definition->value};
}

static void define_symbol(struct commit *commit, struct symbol_definition definition) {
  if (definition.place == PLACE_PIECE) {
    const struct placement *placement = &commit->pieces[definition.base];
    if (placement->section == MAP_ABSENT) return;
    definition.value += placement->offset;
    definition.base = placement->section;
  }
  if (symbol_kind(definition.symbol) == SYMBOL_NUMBER) {
    define_number(commit->object, &definition);
    return;
  }
  if (definition.place == PLACE_ALIAS) definition.base = commit_symbol(commit, definition.base);
  uint32_t index = commit_symbol(commit, definition.symbol);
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
  if (piece->relocations.count) commit_relocations(commit, piece);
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

static bool is_split_section(const struct object_section *section) {
  struct span name = section->spec.name, suffix = SPAN(".dwo");
  return name.length > suffix.length && !section->has_relocations && section->group == MAP_ABSENT &&
         span_equal((struct span){name.data + name.length - suffix.length, suffix.length}, suffix);
}

void object_split(struct object *object, struct object *split, struct output *output) {
  struct object_context *context = arena_new(object->arena, struct object_context, 1);
  context->format = object->context->format;
  object_init(split, object->arena, context, output, object->scratch);
  split->pages.items = object->pages.items;
  split->pages.count = object->pages.count;
  uint32_t *indices = arena_raw(object->arena, uint32_t, object->sections.count), kept = 0;
  for (uint32_t i = 0; i < object->sections.count; i++) {
    struct object_section *section = object->sections.items[i];
    indices[i] = is_split_section(section) ? MAP_ABSENT : kept;
    if (indices[i] == MAP_ABSENT)
      array_push(object->arena, &split->sections, section);
    else
      object->sections.items[kept++] = section;
  }
  object->sections.count = kept;
  array_for_each (symbol, &object->symbols) {
    if (symbol->place != PLACE_PIECE) continue;
    symbol->base = indices[symbol->base];
    if (symbol->base == MAP_ABSENT) symbol->place = PLACE_ABSOLUTE;
  }
  array_for_each (group, &object->groups) group->first_section = indices[group->first_section];
  array_for_each (section, &object->sections)
    if ((*section)->group != MAP_ABSENT && (*section)->next_in_group != MAP_ABSENT)
      (*section)->next_in_group = indices[(*section)->next_in_group];
}
