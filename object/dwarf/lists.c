#include "object/dwarf/lists.h"

/* Kinds of DWARF 5's entries. */
enum { BASE_INDEX = 1, OFFSET_PAIR = 4 };

static symbol_ref start_list(struct dwarf_writer *writer, enum debug_section section, uint32_t function,
                             symbol_ref base) {
  const struct dwarf_module *dwarf = writer->dwarf;
  symbol_ref label = debug_label(writer, section);
  struct piece *piece = writer->pieces[section];
  if (dwarf->version >= 5)
    buffer_byte(&piece->bytes, BASE_INDEX);
  else
    fragment_integer(writer->fragment, piece, UINT64_MAX, dwarf->address_size);
  if (dwarf->function_indices)
    write_unsigned(&piece->bytes, dwarf->function_indices[function]);
  else
    write_address(writer, piece, REFERENCE_ABSOLUTE, base, 0);
  return label;
}

void add_to_list(const struct dwarf_writer *writer, struct buffer *list, enum debug_section section,
                 struct code_span code, struct span expression) {
  if (expression.length > UINT16_MAX) return;
  if (writer->dwarf->version >= 5) {
    buffer_byte(list, OFFSET_PAIR);
    write_unsigned(list, code.start);
    write_unsigned(list, code.end);
    if (section == DEBUG_LOCATIONS) write_unsigned(list, expression.length);
  } else {
    bool is_big_endian = writer->fragment->context->format->is_big_endian;
    buffer_integer(list, code.start, writer->dwarf->address_size, is_big_endian);
    buffer_integer(list, code.end, writer->dwarf->address_size, is_big_endian);
    if (section == DEBUG_LOCATIONS) buffer_integer(list, expression.length, 2, is_big_endian);
  }
  buffer_append(list, expression.data, expression.length);
}

symbol_ref write_list(struct dwarf_function *function, enum debug_section section, struct span entries) {
  struct dwarf_writer *writer = &function->writer;
  if (!entries.length) return 0;
  entries = arena_copy_span(writer->arena, entries);
  uint32_t *label = name_map_at(writer->arena, &function->lists[section == DEBUG_LOCATIONS], entries);
  if (*label != MAP_ABSENT) return *label;
  *label = start_list(writer, section, function->body->function->index, function->start);
  buffer_append(&writer->pieces[section]->bytes, entries.data, entries.length);
  end_list(writer, section);
  return *label;
}

void end_list(struct dwarf_writer *writer, enum debug_section section) {
  buffer_zeros(&writer->pieces[section]->bytes, writer->dwarf->version >= 5 ? 1 : 2 * writer->dwarf->address_size);
}
