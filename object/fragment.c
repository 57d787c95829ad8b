#include "object/fragment.h"

#include <stdarg.h>
#include <stdio.h>

void fragment_init(struct fragment *fragment, struct arena *arena, const struct object_context *context,
                   uint32_t number) {
  *fragment = (struct fragment){.arena = arena, .context = context, .number = number};
  fragment->summary.arena = fragment->preamble.arena = fragment->log.arena = fragment->warnings.arena = arena;
}

void fragment_warn(struct fragment *fragment, const struct details *details, const char *format, ...) {
  char text[DETAILS_SIZE];
  print_details(text, details ? details : &(struct details){0});
  buffer_text(&fragment->warnings, text);
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  for (const char *letter = text; *letter; letter++)
    buffer_byte(&fragment->warnings, *letter == '\n' ? ' ' : (uint8_t)*letter);
  buffer_byte(&fragment->warnings, '\n');
}

struct piece *fragment_piece(struct fragment *fragment, struct section section, uint64_t alignment) {
  struct piece *piece = arena_raw(fragment->arena, struct piece, 1);
  *piece = (struct piece){.section = section,
                          .index = fragment->pieces.count,
                          .alignment = max_u64(alignment, 1),
                          .bytes.arena = fragment->arena,
                          .text.arena = fragment->arena};
  array_push(fragment->arena, &fragment->pieces, piece);
  return piece;
}

/* Most fragments have only a few names, and need no hash table. */
enum { FEW_NAMES = 6 };

static uint32_t find_name(struct fragment *fragment, struct span name) {
  uint32_t count = fragment->names.count;
  if (count < FEW_NAMES) {
    uint32_t index = 0;
    while (index < count && !span_equal(fragment->names.items[index], name)) index++;
    return index;
  }
  for (uint32_t i = fragment->name_indices.count; i < count; i++)
    *name_map_at(fragment->arena, &fragment->name_indices, fragment->names.items[i]) = i;
  uint32_t *index = name_map_at(fragment->arena, &fragment->name_indices, name);
  if (*index == MAP_ABSENT) *index = count;
  return *index;
}

symbol_ref fragment_name(struct fragment *fragment, struct span name) {
  uint32_t index = find_name(fragment, name);
  if (index == fragment->names.count) array_push(fragment->arena, &fragment->names, name);
  return make_symbol_ref(SYMBOL_NAME, index);
}

symbol_ref fragment_joined_name(struct fragment *fragment, struct span prefix, struct span rest) {
  struct buffer name = {.arena = fragment->arena};
  buffer_append(&name, prefix.data, prefix.length);
  buffer_append(&name, rest.data, rest.length);
  return fragment_name(fragment, buffer_span(&name));
}

symbol_ref fragment_format_name(struct fragment *fragment, const char *format, ...) {
  enum { USUAL_SIZE = 48 };
  for (size_t size = USUAL_SIZE;;) {
    char *name = arena_allocate(fragment->arena, size);
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(name, size, format, arguments);
    va_end(arguments);
    if (length < size) return fragment_name(fragment, (struct span){name, length});
    size = length + 1;
  }
}

symbol_ref fragment_block_address(struct fragment *fragment, uint32_t function, uint32_t block) {
  return fragment_format_name(fragment, OWN_LABEL "block.%u.%u", function, block);
}

symbol_ref fragment_label(struct fragment *fragment) {
  array_push(fragment->arena, &fragment->labels, (struct label){.piece = LABEL_UNBOUND});
  return make_symbol_ref(SYMBOL_LABEL, fragment->labels.count - 1);
}

symbol_ref fragment_label_at(struct fragment *fragment, const struct piece *piece, uint64_t offset) {
  symbol_ref label = fragment_label(fragment);
  fragment_define(fragment, label, piece, offset, 0);
  return label;
}

void fragment_define(struct fragment *fragment, symbol_ref symbol, const struct piece *piece, uint64_t offset,
                     uint64_t size) {
  if (symbol_kind(symbol) == SYMBOL_LABEL) {
    fragment->labels.items[symbol_index(symbol)] = (struct label){offset, piece->index};
    return;
  }
  fragment_add_definition(
      fragment, (struct symbol_definition){
                    .value = offset, .size = size, .symbol = symbol, .place = PLACE_PIECE, .base = piece->index});
}

void fragment_declare(struct fragment *fragment, symbol_ref symbol, struct symbol_attributes attributes) {
  fragment_add_definition(fragment, (struct symbol_definition){.symbol = symbol, .attributes = attributes});
}

static void append_field(struct fragment *fragment, struct piece *piece, struct relocation field) {
  field.offset = piece->bytes.length;
  array_push(fragment->arena, &piece->relocations, field);
  buffer_zeros(&piece->bytes, field.size);
}

void fragment_reference(struct fragment *fragment, struct piece *piece, enum reference_kind kind, unsigned size,
                        symbol_ref symbol, int64_t addend) {
  uint32_t type = size == 4 || size == 8 ? fragment->context->format->data_relocations[kind][size / 8].type : 0;
  if (!type)
    fail(fragment->arena->failure, FAILURE_UNSUPPORTED, "the target has no relocation for this %u-byte use of '%.*s'",
         size, SPAN_ARGUMENTS(fragment_symbol_name(fragment, symbol)));
  append_field(fragment, piece,
               (struct relocation){.addend = addend, .symbol = symbol, .type = type, .kind = kind, .size = size});
}

void fragment_difference(struct fragment *fragment, struct piece *piece, unsigned size, symbol_ref symbol,
                         symbol_ref minus, int64_t addend) {
  append_field(fragment, piece,
               (struct relocation){
                   .addend = addend, .symbol = symbol, .minus = minus, .kind = REFERENCE_DIFFERENCE, .size = size});
}

void fragment_index(struct fragment *fragment, struct piece *piece, symbol_ref symbol, symbol_ref table,
                    unsigned size) {
  fragment_difference(fragment, piece, 4, symbol, table, 0);
  array_last(&piece->relocations).type = size;
}

struct span fragment_symbol_name(const struct fragment *fragment, symbol_ref symbol) {
  switch (symbol_kind(symbol)) {
  case SYMBOL_GLOBAL: return fragment->context->symbols[symbol_index(symbol)].name;
  case SYMBOL_NAME: return fragment->names.items[symbol_index(symbol)];
  default: return SPAN("");
  }
}

void fragment_print_symbol(const struct fragment *fragment, struct buffer *text, symbol_ref symbol) {
  if (symbol_kind(symbol) == SYMBOL_LABEL)
    buffer_print(text, OWN_LABEL "label.%u.%u", fragment->number, symbol_index(symbol));
  else if (symbol && symbol_kind(symbol) == SYMBOL_NUMBER)
    buffer_print(text, OWN_LABEL "place.%u", symbol_index(symbol));
  else
    print_symbol_name(text, fragment_symbol_name(fragment, symbol));
}

static bool is_plain_name(struct span name) {
  for (size_t i = 0; i < name.length; i++) {
    char letter = name.data[i];
    bool may_start = ((letter | ' ') >= 'a' && (letter | ' ') <= 'z') || letter == '_' || letter == '.';
    if (!may_start && !(i && ((letter >= '0' && letter <= '9') || letter == '$'))) return false;
  }
  return name.length;
}

void print_symbol_name(struct buffer *text, struct span name) {
  if (is_plain_name(name)) {
    buffer_append(text, name.data, name.length);
    return;
  }
  buffer_byte(text, '"');
  for (size_t i = 0; i < name.length; i++) {
    if (name.data[i] == '"' || name.data[i] == '\\' || name.data[i] == '\n') buffer_byte(text, '\\');
    buffer_byte(text, name.data[i] == '\n' ? 'n' : (uint8_t)name.data[i]);
  }
  buffer_byte(text, '"');
}
