#include "object/packed.h"

struct fragment_header {
  uint32_t number, pieces, names, labels, definitions;
  uint32_t texts; /* a bit for each of the four buffers that is not empty */
};

struct piece_header {
  uint64_t alignment, zeros, size;
  uint32_t type, flags, entry_size, once, relocations, name_length, group_length, linked_length;
};

enum { TEXTS = 4 };

static void pack_raw(struct buffer *packed, const void *data, size_t size) {
  if (!size) return;
  size_t padded = align_up(size, 8);
  uint8_t *to = buffer_extend(packed, padded);
  memset(to + padded - 8, 0, 8);
  memcpy(to, data, size);
}

void pack_number(struct buffer *packed, uint64_t number) { pack_raw(packed, &number, sizeof number); }

void pack_span(struct buffer *packed, struct span bytes) {
  pack_number(packed, bytes.length);
  pack_raw(packed, bytes.data, bytes.length);
}

static void require(const struct unpacker *unpacker, bool condition) {
  if (unlikely(!condition)) fail(unpacker->arena->failure, FAILURE_INPUT, "a stored fragment is damaged");
}

void *unpack_raw(struct unpacker *unpacker, uint64_t size) {
  require(unpacker, size <= (size_t)(unpacker->end - unpacker->next) / 8 * 8);
  uint8_t *data = unpacker->next;
  unpacker->next += align_up(size, 8);
  return data;
}

uint64_t unpack_number(struct unpacker *unpacker) { return *(uint64_t *)unpack_raw(unpacker, sizeof(uint64_t)); }

struct span unpack_span(struct unpacker *unpacker) {
  uint64_t size = unpack_number(unpacker);
  return (struct span){unpack_raw(unpacker, size), size};
}

#define pack_array(packed, array) pack_raw(packed, (array)->items, (array)->count * sizeof *(array)->items)
#define unpack_array(unpacker, array, length)     \
  ((array)->count = (array)->capacity = (length), \
   (array)->items = unpack_raw(unpacker, (uint64_t)(length) * sizeof *(array)->items))

static void pack_piece(struct buffer *packed, const struct piece *piece) {
  const struct section *section = &piece->section;
  struct piece_header header = {.alignment = piece->alignment,
                                .zeros = piece->zeros,
                                .size = piece->bytes.length,
                                .type = section->type,
                                .flags = section->flags | (section->is_plain_group ? SHF_GROUP : 0),
                                .entry_size = section->entry_size,
                                .once = piece->once,
                                .relocations = piece->relocations.count,
                                .name_length = (uint32_t)section->name.length,
                                .group_length = (uint32_t)section->group.length,
                                .linked_length = (uint32_t)section->linked.length};
  pack_raw(packed, &header, sizeof header);
  pack_raw(packed, section->name.data, section->name.length);
  pack_raw(packed, section->group.data, section->group.length);
  pack_raw(packed, section->linked.data, section->linked.length);
  pack_raw(packed, piece->bytes.data, piece->bytes.length);
  pack_array(packed, &piece->relocations);
}

/* Room for its bulk, so that a giant fragment is not copied as the buffer grows. */
static void make_room(struct buffer *packed, const struct fragment *fragment) {
  enum { REST = 512 };
  size_t size = fragment->labels.count * sizeof(struct label) + fragment->preamble.length +
                fragment->definitions.count * sizeof(struct symbol_definition);
  array_for_each (piece, &fragment->pieces)
    size += REST + (*piece)->bytes.length + (*piece)->relocations.count * sizeof(struct relocation);
  buffer_extend(packed, size);
  packed->length -= size;
}

void pack_fragment(struct buffer *packed, const struct fragment *fragment) {
  make_room(packed, fragment);
  const struct buffer *texts[TEXTS] = {&fragment->summary, &fragment->preamble, &fragment->log, &fragment->warnings};
  struct fragment_header header = {fragment->number,       fragment->pieces.count,      fragment->names.count,
                                   fragment->labels.count, fragment->definitions.count, 0};
  for (unsigned i = 0; i < TEXTS; i++) header.texts |= (uint32_t)(texts[i]->length != 0) << i;
  pack_raw(packed, &header, sizeof header);
  for (uint32_t i = 0; i < header.names; i++) pack_span(packed, fragment->names.items[i]);
  pack_array(packed, &fragment->labels);
  pack_array(packed, &fragment->definitions);
  for (uint32_t i = 0; i < header.pieces; i++) pack_piece(packed, fragment->pieces.items[i]);
  for (unsigned i = 0; i < TEXTS; i++)
    if (texts[i]->length) pack_span(packed, buffer_span(texts[i]));
}

static void unpack_piece(struct unpacker *unpacker, struct fragment *fragment) {
  const struct piece_header *header = unpack_raw(unpacker, sizeof *header);
  struct section section = {.type = header->type,
                            .flags = header->flags & ~(uint32_t)SHF_GROUP,
                            .entry_size = header->entry_size,
                            .is_plain_group = header->flags & SHF_GROUP};
  section.name = (struct span){unpack_raw(unpacker, header->name_length), header->name_length};
  section.group = (struct span){unpack_raw(unpacker, header->group_length), header->group_length};
  section.linked = (struct span){unpack_raw(unpacker, header->linked_length), header->linked_length};
  struct piece *piece = fragment_piece(fragment, section, header->alignment);
  piece->zeros = header->zeros;
  piece->once = header->once;
  piece->bytes.data = unpack_raw(unpacker, header->size);
  piece->bytes.length = piece->bytes.capacity = header->size;
  unpack_array(unpacker, &piece->relocations, header->relocations);
}

void unpack_fragment(struct unpacker *unpacker, const struct object_context *context, struct fragment *fragment) {
  const struct fragment_header *header = unpack_raw(unpacker, sizeof *header);
  fragment_init(fragment, unpacker->arena, context, header->number);
  for (uint32_t i = 0; i < header->names; i++) array_push(unpacker->arena, &fragment->names, unpack_span(unpacker));
  unpack_array(unpacker, &fragment->labels, header->labels);
  unpack_array(unpacker, &fragment->definitions, header->definitions);
  for (uint32_t i = 0; i < header->pieces; i++) unpack_piece(unpacker, fragment);
  struct buffer *texts[TEXTS] = {&fragment->summary, &fragment->preamble, &fragment->log, &fragment->warnings};
  for (unsigned i = 0; i < TEXTS; i++) {
    if (!(header->texts >> i & 1)) continue;
    struct span text = unpack_span(unpacker);
    *texts[i] = (struct buffer){(uint8_t *)text.data, text.length, text.length, unpacker->arena};
  }
}

static bool is_valid_symbol(const struct fragment *fragment, symbol_ref symbol) {
  const uint32_t counts[] = {1 << SYMBOL_INDEX_BITS, fragment->context->symbol_count, fragment->names.count,
                             fragment->labels.count};
  return symbol_index(symbol) < counts[symbol_kind(symbol)];
}

static bool is_valid_relocation(const struct fragment *fragment, const struct relocation *relocation, uint64_t size) {
  if (!is_valid_symbol(fragment, relocation->symbol) || relocation->offset > size) return false;
  return relocation->kind == REFERENCE_NONE ||
         (relocation->kind < REFERENCE_KINDS && relocation->size >= 1 && relocation->size <= 8 &&
          relocation->size <= size - relocation->offset && is_valid_symbol(fragment, relocation->minus));
}

static bool is_valid_definition(const struct fragment *fragment, const struct symbol_definition *definition) {
  return definition->symbol && is_valid_symbol(fragment, definition->symbol) && definition->place <= PLACE_ALIAS &&
         definition->attributes.binding <= BINDING_WEAK && *(const uint8_t *)&definition->attributes.is_kept <= 1 &&
         (symbol_kind(definition->symbol) != SYMBOL_NUMBER || definition->place == PLACE_PIECE) &&
         (definition->place != PLACE_PIECE || definition->base < fragment->pieces.count) &&
         (definition->place != PLACE_ALIAS || is_valid_symbol(fragment, definition->base));
}

static bool is_valid_piece(const struct fragment *fragment, const struct piece *piece) {
  array_for_each (relocation, &piece->relocations)
    if (!is_valid_relocation(fragment, relocation, piece->bytes.length)) return false;
  return is_pow2(piece->alignment) && is_valid_symbol(fragment, piece->once) &&
         symbol_kind(piece->once) != SYMBOL_LABEL;
}

bool is_valid_fragment(const struct fragment *fragment) {
  array_for_each (piece, &fragment->pieces)
    if (!is_valid_piece(fragment, *piece)) return false;
  array_for_each (label, &fragment->labels)
    if (label->piece >= fragment->pieces.count && label->piece != LABEL_UNBOUND) return false;
  array_for_each (definition, &fragment->definitions)
    if (!is_valid_definition(fragment, definition)) return false;
  return true;
}

void check_unpacked(const struct unpacker *unpacker, const struct fragment *fragment) {
  require(unpacker, is_valid_fragment(fragment));
}
