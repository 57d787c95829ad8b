#include "object/object.h"

enum {
  KEPT_PAYLOADS = 16 << 20, /* bytes in memory */
  STRETCH_WEIGHT = 32 << 10,
};

/* Where a slice went. */
struct placement {
  uint32_t section; /* MAP_ABSENT if it was dropped */
  uint64_t offset;
};

struct commit {
  struct object *object;
  const struct directory *directory;
  struct placement *slices;
  uint32_t *sections, *names; /* one more than the object's section, and its symbol; or 0 until needed */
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

/* A group's sections come together, so its signature is usually known or the latest. */
static uint32_t signature_for(struct object *object, struct span name, symbol_ref known) {
  if (known) return symbol_index(known) + 1;
  uint32_t latest = object->groups.count ? array_last(&object->groups).signature : 0;
  return span_equal(object->symbols.items[latest].name, name) ? latest : symbol_named(object, name);
}

static void join_group(struct object *object, struct object_section *section, uint32_t index, uint32_t signature) {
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

static uint32_t find_section(struct object *object, const struct section *spec, uint64_t hash, symbol_ref signature) {
  uint32_t *head = number_map_at(object->arena, &object->sections_by_hash, hash);
  for (uint32_t i = *head; i != MAP_ABSENT; i = object->sections.items[i]->next_with_hash)
    if (is_same_section(&object->sections.items[i]->spec, spec)) return i;

  struct object_section *section = arena_raw(object->arena, struct object_section, 1);
  *section = (struct object_section){.spec = *spec, .alignment = 1, .group = MAP_ABSENT, .next_with_hash = *head};
  section->spec.name = arena_copy_span(object->arena, spec->name);
  uint32_t index = *head = object->sections.count;
  section->number = index + 1;
  array_push(object->arena, &object->sections, section);
  if (spec->group.length) join_group(object, section, index, signature_for(object, spec->group, signature));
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
  object->room = KEPT_PAYLOADS;
  object->home = object;
  object->global_uses = arena_new(arena, uint8_t, context->symbol_count);
  array_reserve(arena, &object->symbols, (size_t)context->symbol_count * 5 / 4 + USUAL_EXTRA_SYMBOLS);
  array_reserve(arena, &object->uses, object->symbols.capacity);
  add_symbol(object, (struct object_symbol){0});
  for (const struct module_symbol *symbol = context->symbols; object->symbols.count <= context->symbol_count; symbol++)
    add_symbol(object, (struct object_symbol){.name = symbol->name,
                                              .attributes = symbol->attributes,
                                              .is_temporary = symbol->attributes.binding == BINDING_LOCAL &&
                                                              is_temporary_name(symbol->name)});
  struct section text = standard_section(SECTION_TEXT);
  find_section(object, &text, section_hash(&text), 0);
  output_zeros(output, OBJECT_HEADER_SIZE);
}

struct stored object_store(struct object *object, struct span payload) {
  if (payload.length <= object->room) {
    object->room -= payload.length;
    return (struct stored){(const uint8_t *)payload.data, 0};
  }
  output_append(object->scratch, payload.data, payload.length);
  return (struct stored){NULL, output_size(object->scratch) - payload.length};
}

/* Of a label or a number. The section is MAP_ABSENT for a number that is not defined. */
static struct placement place_of(const struct commit *commit, symbol_ref reference) {
  uint32_t index = symbol_index(reference);
  if (symbol_kind(reference) == SYMBOL_NUMBER) {
    struct numbered_place numbered = object_numbered_place(commit->object, index);
    return (struct placement){numbered.section - 1, numbered.offset};
  }
  ensure(commit->object->arena->failure, index != NO_SLICE && commit->slices[index].section != MAP_ABSENT);
  return commit->slices[index];
}

static uint32_t add_nameless_symbol(struct object *object, struct placement place) {
  struct object_symbol symbol = {.name = SPAN(".L"), .is_temporary = true};
  if (place.section != MAP_ABSENT) {
    symbol.value = place.offset;
    symbol.base = place.section;
    symbol.place = PLACE_PIECE;
  }
  return add_symbol(object, symbol);
}

static bool has_name(symbol_ref reference) {
  return symbol_kind(reference) == SYMBOL_GLOBAL || symbol_kind(reference) == SYMBOL_NAME;
}

/* The object's symbol, which it makes if need be. */
static inline uint32_t symbol_for(struct commit *commit, symbol_ref reference) {
  uint32_t index = symbol_index(reference);
  if (symbol_kind(reference) == SYMBOL_GLOBAL) return index + 1;
  if (!has_name(reference)) return reference ? add_nameless_symbol(commit->object, place_of(commit, reference)) : 0;
  struct joined_name name = commit->directory->names.items[index];
  if (!commit->names[index])
    commit->names[index] =
        symbol_named(commit->object, (struct span){commit->directory->strings.data + name.start, name.length});
  return commit->names[index];
}

static bool is_placed(struct commit *commit, symbol_ref reference) {
  if (!has_name(reference)) return place_of(commit, reference).section != MAP_ABSENT;
  uint32_t symbol = symbol_for(commit, reference);
  return commit->object->symbols.items[symbol].place != PLACE_NONE;
}

static uint32_t section_for(struct commit *commit, uint32_t index) {
  if (commit->sections[index]) return commit->sections[index] - 1;
  const struct joined_section *joined = &commit->directory->sections.items[index];
  struct section spec = {.name = {commit->directory->strings.data + joined->start, joined->name_length},
                         .type = joined->type,
                         .flags = joined->flags,
                         .entry_size = joined->entry_size,
                         .is_plain_group = joined->is_plain_group};
  spec.group = (struct span){spec.name.data + spec.name.length, joined->group_length};
  spec.linked = (struct span){spec.group.data + spec.group.length, joined->linked_length};
  commit->sections[index] = find_section(commit->object, &spec, joined->hash, joined->signature) + 1;
  return commit->sections[index] - 1;
}

static void add_chunk(struct object *object, struct object_section *section, struct chunk *chunk, uint32_t entries) {
  const struct chunk *last = section->last_chunk;
  bool follows_hole = last && chunk->size && chunk_start(chunk) - last->offset - last->size >= SMALLEST_HOLE;
  if (!last || follows_hole || section->last_stretch->weight >= STRETCH_WEIGHT) {
    struct stretch *stretch = arena_raw(object->arena, struct stretch, 1);
    *stretch = (struct stretch){.first = chunk};
    *(last ? &section->last_stretch->next : &section->stretches) = stretch;
    section->last_stretch = stretch;
  }
  if (last) section->last_chunk->next = chunk;
  section->last_chunk = chunk;
  section->last_stretch->entries += entries;
  section->last_stretch->weight += chunk->size + chunk->field_count * sizeof(struct field);
  section->has_relocations |= entries != 0;
}

/* `bytes` is NULL to leave room for them. */
static void stream_text(struct object *object, const struct slice *slice, uint64_t gap, const char *bytes,
                        struct arena *scratch) {
  const struct object_format *format = object->context->format;
  if (gap && is_filled_gap(format, SHF_EXECINSTR, gap)) {
    struct buffer filler = {.arena = scratch};
    fill_gap(format, &filler, gap);
    output_append(object->output, filler.data, gap);
  } else {
    output_zeros(object->output, gap);
  }
  if (bytes) output_append(object->output, bytes, slice->size);
  output_zeros(object->output, slice->zeros + (bytes ? 0 : slice->size));
}

/* Returns the gap before it. */
static uint64_t place_slice(struct commit *commit, const struct slice *slice, struct placement *placement) {
  struct object *object = commit->object;
  uint32_t index = section_for(commit, slice->section);
  struct object_section *section = object->sections.items[index];
  uint64_t offset = align_up(section->size, slice->alignment), gap = offset - section->size;
  section->size = offset + slice->size + slice->zeros;
  if (section->size > section_size_limit(object->context->format))
    refuse_large_section(object->arena, section->spec.name);
  section->spec.flags |= slice->flags;
  section->alignment = max_u64(section->alignment, slice->alignment);
  *placement = (struct placement){index, offset};
  return gap;
}

static void commit_slices(struct commit *commit, struct stored payload, const struct anchor *anchors,
                          struct arena *scratch) {
  struct object *object = commit->object;
  const char *text = commit->directory->text.data;
  struct placement *placement = commit->slices;
  for (uint32_t i = 0; i < commit->directory->slices.count; i++, placement++) {
    const struct slice *slice = &commit->directory->slices.items[i];
    const char *bytes = slice->is_streamed ? text : NULL;
    if (slice->is_streamed) text += slice->size;
    placement->section = MAP_ABSENT;
    if (slice->once && is_placed(commit, slice->once)) continue;
    uint64_t gap = place_slice(commit, slice, placement);
    struct object_section *section = object->sections.items[placement->section];
    bool is_text = placement->section == OBJECT_TEXT && object->streams_text;
    if (is_text) stream_text(object, slice, gap, bytes, scratch);
    bool is_filled = !is_text && section->spec.type != SHT_NOBITS &&
                     is_filled_gap(object->context->format, section->spec.flags, gap);
    uint64_t size = bytes ? 0 : slice->size, filler = is_filled ? gap : 0;
    if (!size && !slice->field_count && !filler) continue;
    struct chunk *chunk = arena_raw(object->arena, struct chunk, 1);
    *chunk = (struct chunk){.anchors = anchors,
                            .stored = {payload.data, payload.offset + slice->start},
                            .offset = placement->offset,
                            .size = size,
                            .field_count = slice->field_count,
                            .filler = (uint32_t)filler,
                            .has_fills = slice->has_fills};
    add_chunk(object, section, chunk, slice->entries);
    if (is_text && size) array_push(object->arena, &object->late_text, chunk);
  }
}

static void merge_attributes(struct symbol_attributes *into, struct symbol_attributes from) {
  if (from.binding) into->binding = from.binding;
  if (from.type) into->type = from.type;
  if (ELF32_ST_VISIBILITY(from.other)) into->other ^= ELF32_ST_VISIBILITY(into->other);
  into->other |= from.other;
  into->is_kept |= from.is_kept;
}

static void define_number(const struct commit *commit, const struct number_definition *definition) {
  struct object *object = commit->object;
  struct placement slice = commit->slices[definition->slice];
  if (slice.section == MAP_ABSENT) return;
  uint32_t index = definition->number / PLACES_PER_PAGE;
  uint64_t offset = slice.offset + definition->offset;
  if (offset > UINT32_MAX)
    fail(object->arena->failure, FAILURE_UNSUPPORTED, "32-bit DWARF cannot describe a section of more than 4 GiB");
  while (object->pages.count <= index) array_push(object->arena, &object->pages, NULL);
  struct numbered_place **page = &object->pages.items[index];
  if (!*page) *page = arena_new(object->arena, struct numbered_place, PLACES_PER_PAGE);
  (*page)[definition->number % PLACES_PER_PAGE] = (struct numbered_place){slice.section + 1, (uint32_t)offset};
}

static void define_symbol(struct commit *commit, struct symbol_definition definition) {
  if (definition.place == PLACE_PIECE) {
    const struct placement *placement = &commit->slices[definition.base];
    if (placement->section == MAP_ABSENT) return;
    definition.value += placement->offset;
    definition.base = placement->section;
  }
  if (definition.place == PLACE_ALIAS) definition.base = symbol_for(commit, definition.base);
  uint32_t index = symbol_for(commit, definition.symbol);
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

uint32_t object_section_symbol(struct object *object, uint32_t index) {
  struct object_section *section = object->sections.items[index];
  if (section->symbol) return section->symbol;
  section->symbol =
      add_symbol(object, (struct object_symbol){.base = index, .attributes.type = STT_SECTION, .place = PLACE_PIECE});
  object->uses.items[section->symbol] = USED_BY_NAME;
  return section->symbol;
}

static struct anchor make_anchor(struct commit *commit, const struct anchor_request *request) {
  struct object *object = commit->object;
  if (request->owner != NO_SLICE && commit->slices[request->owner].section == MAP_ABSENT) return (struct anchor){0};
  uint32_t symbol;
  if (has_name(request->target)) {
    symbol = symbol_for(commit, request->target);
  } else {
    struct placement place = place_of(commit, request->target);
    place.offset += request->offset;
    if (!request->uses) return (struct anchor){place.offset, 0, place.section + 1};
    if (place.section != MAP_ABSENT &&
        may_name_section(request->uses, object->sections.items[place.section]->spec.flags))
      return (struct anchor){place.offset, object_section_symbol(object, place.section), place.section + 1};
    symbol = add_nameless_symbol(object, place);
  }
  object->uses.items[symbol] |= request->uses;
  return (struct anchor){.symbol = symbol};
}

void object_commit(struct object *object, const struct directory *directory, struct stored payload,
                   struct arena *scratch) {
  struct commit commit = {object, directory, arena_raw(scratch, struct placement, directory->slices.count),
                          arena_new(scratch, uint32_t, directory->sections.count),
                          arena_new(scratch, uint32_t, directory->names.count)};
  struct anchor *anchors = arena_raw(object->arena, struct anchor, directory->anchors.count);
  commit_slices(&commit, payload, anchors, scratch);
  array_for_each (number, &directory->numbers) define_number(&commit, number);
  array_for_each (definition, &directory->definitions) define_symbol(&commit, *definition);
  array_for_each (request, &directory->anchors) *anchors++ = make_anchor(&commit, request);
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
  split->home = object;
  array_for_each (section, &object->sections)
    if (is_split_section(*section)) array_push(object->arena, &split->sections, *section);
}

void object_drop_split(struct object *object) {
  uint32_t *indices = arena_raw(object->arena, uint32_t, object->sections.count), kept = 0;
  for (uint32_t i = 0; i < object->sections.count; i++) {
    struct object_section *section = object->sections.items[i];
    indices[i] = is_split_section(section) ? MAP_ABSENT : kept;
    if (indices[i] != MAP_ABSENT) object->sections.items[kept++] = section;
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
