/* Joins fragments in two steps: the first puts each piece in a slice, and the second writes slice after slice. */
#include "object/joined.h"

enum { RECENT_SECTIONS = 16 };

/* A piece in its slice. */
struct member {
  const struct piece *piece;
  struct source *source;
  struct member *next;
  uint64_t offset;
  uint32_t slice; /* NO_SLICE if it is dropped */
};

/* A fragment. */
struct source {
  const struct fragment *fragment;
  struct member *members;  /* by piece */
  uint32_t *names;         /* one more than the joined index, or 0 until needed */
  uint32_t *label_anchors; /* likewise; NULL until one is needed */
};

struct open_section {
  const struct section *spec; /* its first piece's */
  uint32_t slice;             /* the one that can still grow, or NO_SLICE */
  uint32_t next_with_hash;
  bool may_stream;
};

struct open_slice {
  struct member *first, *last;
  uint32_t anchor; /* one more than that of its start, or 0 */
};

struct joiner {
  struct arena *arena;
  const struct object_format *format;
  struct join_target target;
  struct directory directory;
  struct buffer strings;
  ARRAY(struct open_section) sections;
  ARRAY(struct open_slice) slices;
  index_array name_anchors; /* by name: one more than its anchor, or 0 */
  struct name_map names;
  struct number_map sections_by_hash, defined; /* the symbols that would drop a piece */
  uint32_t recent_sections[RECENT_SECTIONS];
  uint64_t size; /* of all bytes and fields, if none is wide */
};

void refuse_large_section(struct arena *arena, struct span name) {
  fail(arena->failure, FAILURE_INPUT, "section '%.*s' is too large for the target's address space",
       SPAN_ARGUMENTS(name));
}

void fill_gap(const struct object_format *format, struct buffer *out, uint64_t size) {
  enum { WORD = 4 };
  buffer_zeros(out, size % WORD);
  for (uint64_t i = 0; i < size / WORD; i++) buffer_integer(out, format->code_padding, WORD, format->is_big_endian);
}

static uint32_t add_section(struct joiner *joiner, const struct section *spec, uint64_t hash, uint32_t next) {
  struct section text = standard_section(SECTION_TEXT);
  array_push(joiner->arena, &joiner->sections,
             (struct open_section){spec, NO_SLICE, next, joiner->target.streams_text && is_same_section(spec, &text)});
  array_push(joiner->arena, &joiner->directory.sections,
             (struct joined_section){hash, joiner->strings.length, (uint32_t)spec->name.length,
                                     (uint32_t)spec->group.length, (uint32_t)spec->linked.length, spec->type,
                                     spec->flags, spec->entry_size, 0, spec->is_plain_group});
  buffer_append(&joiner->strings, spec->name.data, spec->name.length);
  buffer_append(&joiner->strings, spec->group.data, spec->group.length);
  buffer_append(&joiner->strings, spec->linked.data, spec->linked.length);
  return joiner->sections.count - 1;
}

/* Most names are constants, whose addresses tell them apart. */
static uint32_t find_section(struct joiner *joiner, const struct section *spec) {
  uint32_t *recent = &joiner->recent_sections[(mix_bits((uintptr_t)spec->name.data) >> 32) % RECENT_SECTIONS];
  if (*recent && is_same_section(joiner->sections.items[*recent - 1].spec, spec)) return *recent - 1;
  uint64_t hash = section_hash(spec);
  uint32_t *head = number_map_at(joiner->arena, &joiner->sections_by_hash, hash), index = *head;
  while (index != MAP_ABSENT && !is_same_section(joiner->sections.items[index].spec, spec))
    index = joiner->sections.items[index].next_with_hash;
  if (index == MAP_ABSENT) index = *head = add_section(joiner, spec, hash, *head);
  *recent = index + 1;
  return index;
}

/* Of anything but a label. */
static symbol_ref joined_symbol(struct joiner *joiner, const struct source *source, symbol_ref symbol) {
  if (symbol_kind(symbol) != SYMBOL_NAME) return symbol;
  uint32_t *known = &source->names[symbol_index(symbol)];
  if (*known) return make_symbol_ref(SYMBOL_NAME, *known - 1);
  struct span name = source->fragment->names.items[symbol_index(symbol)];
  uint32_t *index = name_map_at(joiner->arena, &joiner->names, name);
  if (*index == MAP_ABSENT) {
    *index = joiner->directory.names.count;
    array_push(joiner->arena, &joiner->directory.names, (struct joined_name){joiner->strings.length, name.length});
    array_push(joiner->arena, &joiner->name_anchors, 0);
    buffer_append(&joiner->strings, name.data, name.length);
  }
  *known = *index + 1;
  return make_symbol_ref(SYMBOL_NAME, *index);
}

static void check_piece(const struct joiner *joiner, const struct piece *piece) {
  uint64_t limit = section_size_limit(joiner->format);
  if (piece->alignment > limit || piece->zeros > limit) refuse_large_section(joiner->arena, piece->section.name);
  if (piece->section.type != SHT_NOBITS) return;
  bool is_zero = !piece->relocations.count;
  for (size_t i = 0; i < piece->bytes.length; i++) is_zero &= !piece->bytes.data[i];
  if (!is_zero)
    fail(joiner->arena->failure, FAILURE_INPUT, "section '%.*s' can hold only zeros",
         SPAN_ARGUMENTS(piece->section.name));
}

static bool has_room(const struct slice *slice, const struct piece *piece) {
  return piece->alignment <= slice->alignment && piece->alignment < SMALLEST_HOLE && !slice->zeros;
}

static void place_piece(struct joiner *joiner, struct source *source, const struct piece *piece) {
  struct member *member = &source->members[piece->index];
  *member = (struct member){.piece = piece, .source = source, .slice = NO_SLICE};
  symbol_ref once = piece->once ? joined_symbol(joiner, source, piece->once) : 0;
  if (once && number_map_get(&joiner->defined, once) != MAP_ABSENT) return;
  check_piece(joiner, piece);
  uint32_t index = find_section(joiner, &piece->section);
  struct open_section *section = &joiner->sections.items[index];
  if (once || section->slice == NO_SLICE || !has_room(&joiner->directory.slices.items[section->slice], piece)) {
    section->slice = joiner->slices.count;
    array_push(joiner->arena, &joiner->slices, (struct open_slice){.first = member});
    array_push(joiner->arena, &joiner->directory.slices,
               (struct slice){.alignment = piece->alignment, .section = index, .once = once});
  } else {
    joiner->slices.items[section->slice].last->next = member;
  }
  joiner->slices.items[section->slice].last = member;
  struct slice *slice = &joiner->directory.slices.items[section->slice];
  member->slice = section->slice;
  member->offset = align_up(slice->size, piece->alignment);
  slice->size = member->offset + piece->bytes.length;
  slice->flags |= piece->section.flags;
  *(piece->zeros < SMALLEST_HOLE ? &slice->size : &slice->zeros) += piece->zeros;
  joiner->size += piece->bytes.length + piece->relocations.count * sizeof(struct field);
  if (once) section->slice = NO_SLICE;
}

/* Returns its piece, and adds its offset in the slice to `offset`. */
static const struct member *find_label(const struct joiner *joiner, const struct source *source, symbol_ref symbol,
                                       uint64_t *offset) {
  const struct label *label = &source->fragment->labels.items[symbol_index(symbol)];
  ensure(joiner->arena->failure, label->piece != LABEL_UNBOUND);
  *offset += source->members[label->piece].offset + label->offset;
  return &source->members[label->piece];
}

/* That spares the commit a search by name for each function of C++. */
static void note_signature(struct joiner *joiner, const struct member *member, symbol_ref global) {
  if (is_same_text(member->piece->section.group, fragment_symbol_name(member->source->fragment, global)))
    joiner->directory.sections.items[joiner->directory.slices.items[member->slice].section].signature = global;
}

static void add_definition(struct joiner *joiner, const struct source *source, struct symbol_definition definition) {
  ensure(joiner->arena->failure, symbol_kind(definition.symbol) != SYMBOL_LABEL);
  definition.symbol = joined_symbol(joiner, source, definition.symbol);
  bool may_drop = symbol_kind(definition.symbol) == SYMBOL_NAME;
  if (definition.place == PLACE_PIECE) {
    const struct member *member = &source->members[definition.base];
    if (member->slice == NO_SLICE) return;
    may_drop |= member->piece->once;
    if (member->piece->section.group.length && symbol_kind(definition.symbol) == SYMBOL_GLOBAL)
      note_signature(joiner, member, definition.symbol);
    definition.value += member->offset;
    definition.base = member->slice;
  } else if (definition.place == PLACE_ALIAS && symbol_kind(definition.base) == SYMBOL_LABEL) {
    definition.base =
        make_symbol_ref(SYMBOL_LABEL, find_label(joiner, source, definition.base, &definition.value)->slice);
  } else if (definition.place == PLACE_ALIAS) {
    definition.base = joined_symbol(joiner, source, definition.base);
  }
  if (may_drop && definition.place != PLACE_NONE)
    *number_map_at(joiner->arena, &joiner->defined, definition.symbol) = 0;
  if (symbol_kind(definition.symbol) == SYMBOL_NUMBER)
    array_push(joiner->arena, &joiner->directory.numbers,
               (struct number_definition){definition.symbol, definition.base, definition.value});
  else
    array_push(joiner->arena, &joiner->directory.definitions, definition);
}

static void place_fragment(struct joiner *joiner, struct source *source, const struct fragment *fragment) {
  *source = (struct source){fragment, arena_raw(joiner->arena, struct member, fragment->pieces.count),
                            arena_new(joiner->arena, uint32_t, fragment->names.count), NULL};
  array_for_each (piece, &fragment->pieces) place_piece(joiner, source, *piece);
  array_for_each (definition, &fragment->definitions) add_definition(joiner, source, *definition);
}

/* `known` is where anchors for this target are remembered, or NULL. */
static inline symbol_ref anchor_for(struct joiner *joiner, uint32_t *known, struct anchor_request request) {
  if (request.owner != NO_SLICE) known = NULL;
  if (known && *known) {
    joiner->directory.anchors.items[*known - 1].uses |= request.uses;
    return make_symbol_ref(SYMBOL_NAME, *known - 1);
  }
  array_push(joiner->arena, &joiner->directory.anchors, request);
  if (known) *known = joiner->directory.anchors.count;
  return make_symbol_ref(SYMBOL_NAME, joiner->directory.anchors.count - 1);
}

/* Where a label can do without a symbol, it becomes its slice and a part of the addend. */
static symbol_ref anchor_label(struct joiner *joiner, struct source *source, struct anchor_request request,
                               uint64_t *addend) {
  symbol_ref label = request.target;
  const struct member *member = find_label(joiner, source, label, &request.offset);
  request.target = make_symbol_ref(SYMBOL_LABEL, member->slice);
  if (!request.uses || may_name_section(request.uses, member->piece->section.flags)) {
    *addend += request.offset;
    request.offset = 0;
    request.uses = request.uses ? USED_IN_FIELD : 0;
    return anchor_for(joiner, member->slice == NO_SLICE ? NULL : &joiner->slices.items[member->slice].anchor, request);
  }
  if (!source->label_anchors)
    source->label_anchors = arena_new(joiner->arena, uint32_t, source->fragment->labels.count);
  return anchor_for(joiner, &source->label_anchors[symbol_index(label)], request);
}

static inline void use_global(uint8_t *global_uses, symbol_ref symbol, uint8_t uses) {
  uint8_t *known = &global_uses[symbol_index(symbol)];
  if (unlikely(uses & ~__atomic_load_n(known, __ATOMIC_RELAXED))) __atomic_fetch_or(known, uses, __ATOMIC_RELAXED);
}

/* The symbol as a field holds it. Differences have no `uses`. */
static inline symbol_ref field_symbol(struct joiner *joiner, const struct member *member, symbol_ref symbol,
                                      uint8_t uses, uint64_t *addend) {
  enum symbol_ref_kind kind = symbol_kind(symbol);
  if (!symbol || (!uses && kind <= SYMBOL_GLOBAL)) return symbol;
  struct anchor_request request = {0, symbol, member->piece->once ? member->slice : NO_SLICE, uses};
  if (kind == SYMBOL_LABEL) return anchor_label(joiner, member->source, request, addend);
  if (kind == SYMBOL_GLOBAL && !member->piece->once) {
    use_global(joiner->target.global_uses, symbol, uses);
    return symbol;
  }
  request.target = joined_symbol(joiner, member->source, symbol);
  return anchor_for(joiner, kind == SYMBOL_NAME ? &joiner->name_anchors.items[symbol_index(request.target)] : NULL,
                    request);
}

static void write_wide_field(struct buffer *payload, const struct relocation *relocation) {
  struct field marker = {.bits = 1U << FIELD_WIDE_SHIFT};
  buffer_append(payload, &marker, sizeof marker);
  buffer_append(payload, relocation, sizeof *relocation);
}

static inline void write_field(struct buffer *payload, const struct relocation *field) {
  uint64_t type = field->type;
  if (field->kind == REFERENCE_DIFFERENCE)
    type = type << FIELD_TYPE_BITS | symbol_index(field->minus) << 2 | symbol_kind(field->minus);
  if (unlikely(type >> FIELD_TYPE_BITS || field->offset > UINT32_MAX || !fits_signed(field->addend, 32))) {
    write_wide_field(payload, field);
    return;
  }
  uint32_t size = field->kind == REFERENCE_NONE ? 0 : field->size;
  *(struct field *)buffer_extend(payload, sizeof(struct field)) =
      (struct field){(uint32_t)field->offset, field->symbol, (int32_t)field->addend,
                     (uint32_t)type | (uint32_t)field->kind << FIELD_KIND_SHIFT | size << FIELD_SIZE_SHIFT};
}

static void write_any_field(struct joiner *joiner, struct slice *slice, const struct member *member,
                            const struct relocation *relocation) {
  const struct object_format *format = joiner->format;
  struct relocation field = *relocation;
  uint64_t addend = (uint64_t)field.addend;
  uint8_t uses = 0;
  if (field.kind == REFERENCE_DIFFERENCE) {
    uint64_t taken = 0;
    field.minus = field_symbol(joiner, member, field.minus, 0, &taken);
    addend -= taken;
    slice->has_fills = true;
  } else {
    uses = field.kind == REFERENCE_NONE ? USED_BY_NAME : addend ? USED_WITH_ADDEND : USED_IN_FIELD;
    if (field.type < 64 && format->table_relocations >> field.type & 1) uses |= USED_THROUGH_TABLE;
    slice->has_fills |= field.kind != REFERENCE_NONE && !format->has_addends;
    slice->entries += relocation_entries(format, field.type);
  }
  field.symbol = field_symbol(joiner, member, field.symbol, uses, &addend);
  field.offset += member->offset;
  field.addend = (int64_t)addend;
  write_field(joiner->target.payload, &field);
}

/* Most relocations are an instruction's use of a global, or lead from one entry of debug information to another. They
 * are nearly fields already. Returns the first that is neither. */
static const struct relocation *write_plain_fields(const struct joiner *joiner, struct slice *slice, uint32_t start,
                                                   const struct relocation *next, const struct relocation *end) {
  enum { LINK = REFERENCE_DIFFERENCE << FIELD_KIND_SHIFT | 4 << FIELD_SIZE_SHIFT, SMALL_NUMBER = 1 << 16 };
  struct buffer *payload = joiner->target.payload;
  struct field *out = (struct field *)buffer_extend(payload, (size_t)(end - next) * sizeof *out);
  uint64_t table_relocations = joiner->format->table_relocations;
  uint8_t *global_uses = joiner->target.global_uses;
  for (; next < end && next->addend == (int32_t)next->addend; next++) {
    uint32_t bits = next->type;
    if (next->kind == REFERENCE_NONE && symbol_kind(next->symbol) == SYMBOL_GLOBAL && bits < 64) {
      use_global(global_uses, next->symbol, USED_BY_NAME | (table_relocations >> bits & 1) * USED_THROUGH_TABLE);
      slice->entries++;
    } else if (next->kind == REFERENCE_DIFFERENCE && symbol_kind(next->symbol) == SYMBOL_NUMBER &&
               next->minus < SMALL_NUMBER && next->size == 4 && !bits) {
      bits = LINK | next->minus << 2;
      slice->has_fills = true;
    } else {
      break;
    }
    *out++ = (struct field){start + (uint32_t)next->offset, next->symbol, (int32_t)next->addend, bits};
  }
  payload->length = (size_t)((uint8_t *)out - payload->data);
  return next;
}

static void write_fields(struct joiner *joiner, struct slice *slice, const struct member *member) {
  const struct piece *piece = member->piece;
  bool may_be_plain = !piece->once && slice->size <= UINT32_MAX;
  for (const struct relocation *next = piece->relocations.items, *end = array_end(&piece->relocations); next < end;) {
    if (may_be_plain && symbol_kind(next->symbol) <= SYMBOL_GLOBAL)
      next = write_plain_fields(joiner, slice, (uint32_t)member->offset, next, end);
    if (next < end) write_any_field(joiner, slice, member, next++);
  }
}

static void write_bytes(const struct joiner *joiner, const struct slice *slice, const struct member *first,
                        struct buffer *out) {
  size_t start = out->length;
  for (const struct member *member = first; member; member = member->next) {
    const struct piece *piece = member->piece;
    uint64_t gap = member->offset - (out->length - start);
    if (gap && is_filled_gap(joiner->format, slice->flags, gap))
      fill_gap(joiner->format, out, gap);
    else if (gap)
      buffer_zeros(out, gap);
    buffer_append(out, piece->bytes.data, piece->bytes.length);
    if (piece->zeros && piece->zeros < SMALLEST_HOLE) buffer_zeros(out, piece->zeros);
  }
}

static void write_slice(struct joiner *joiner, uint32_t index) {
  struct slice *slice = &joiner->directory.slices.items[index];
  const struct open_section *section = &joiner->sections.items[slice->section];
  const struct member *first = joiner->slices.items[index].first;
  struct buffer *payload = joiner->target.payload;
  if (section->spec->type == SHT_NOBITS) {
    slice->zeros += slice->size;
    slice->size = 0;
    return;
  }
  slice->start = payload->length;
  for (const struct member *member = first; member; member = member->next)
    if (member->piece->relocations.count) write_fields(joiner, slice, member);
  uint64_t records = (payload->length - slice->start) / sizeof(struct field);
  if (records > UINT32_MAX) refuse_large_section(joiner->arena, section->spec->name);
  slice->field_count = (uint32_t)records;
  slice->is_streamed = section->may_stream && !slice->has_fills;
  write_bytes(joiner, slice, first, slice->is_streamed ? joiner->target.directory : payload);
  if (payload->length % 4) buffer_zeros(payload, -payload->length % 4);
}

#define ARRAY_BYTES(array) ((struct span){(const char *)(array)->items, (array)->count * sizeof *(array)->items})

static void pack_tables(struct buffer *packed, const struct directory *directory) {
  const struct span parts[] = {directory->strings,
                               ARRAY_BYTES(&directory->sections),
                               ARRAY_BYTES(&directory->names),
                               ARRAY_BYTES(&directory->slices),
                               ARRAY_BYTES(&directory->anchors),
                               ARRAY_BYTES(&directory->numbers),
                               ARRAY_BYTES(&directory->definitions)};
  for (size_t i = 0; i < COUNT_OF(parts); i++) pack_span(packed, parts[i]);
}

#define UNPACK_ARRAY(unpacker, array)                                   \
  do {                                                                  \
    struct span bytes = unpack_span(unpacker);                          \
    (array)->items = (void *)bytes.data;                                \
    (array)->count = (uint32_t)(bytes.length / sizeof *(array)->items); \
  } while (0)

struct directory unpack_directory(struct unpacker *unpacker) {
  struct directory directory = {.text = unpack_span(unpacker)};
  directory.strings = unpack_span(unpacker);
  UNPACK_ARRAY(unpacker, &directory.sections);
  UNPACK_ARRAY(unpacker, &directory.names);
  UNPACK_ARRAY(unpacker, &directory.slices);
  UNPACK_ARRAY(unpacker, &directory.anchors);
  UNPACK_ARRAY(unpacker, &directory.numbers);
  UNPACK_ARRAY(unpacker, &directory.definitions);
  return directory;
}

/* So that a giant's bytes are not copied as the buffer grows. */
static void make_room(struct buffer *buffer, size_t size) {
  buffer_extend(buffer, size);
  buffer->length -= size;
}

void join_fragments(struct fragment *const *fragments, uint32_t count, struct join_target target) {
  enum { USUAL_SLICES = 32, USUAL_STRINGS = 512, USUAL_TABLES = 4096 };
  struct arena *arena = fragments[0]->arena;
  struct joiner joiner = {.arena = arena, .format = fragments[0]->context->format, .target = target};
  joiner.strings.arena = arena;
  buffer_grow(&joiner.strings, USUAL_STRINGS);
  array_expect(arena, &joiner.slices, USUAL_SLICES);
  array_expect(arena, &joiner.directory.slices, USUAL_SLICES);
  struct source *sources = arena_raw(arena, struct source, count);
  for (uint32_t i = 0; i < count; i++) place_fragment(&joiner, &sources[i], fragments[i]);

  uint64_t text_size = 0;
  array_for_each (slice, &joiner.directory.slices)
    if (joiner.sections.items[slice->section].may_stream) text_size += slice->size;
  make_room(target.directory, text_size + USUAL_TABLES);
  make_room(target.payload, joiner.size - min_u64(joiner.size, text_size) + USUAL_TABLES);
  pack_number(target.directory, 0);
  size_t start = target.directory->length;
  for (uint32_t i = 0; i < joiner.slices.count; i++) write_slice(&joiner, i);
  *(uint64_t *)(target.directory->data + start - sizeof(uint64_t)) = target.directory->length - start;
  buffer_zeros(target.directory, -target.directory->length % 8);
  joiner.directory.strings = buffer_span(&joiner.strings);
  pack_tables(target.directory, &joiner.directory);
}
