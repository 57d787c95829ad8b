#include "object/dwarf/lists.h"

/* Kinds of DWARF 5's entries. */
enum { BASE_INDEX = 1, OFFSET_PAIR = 4 };

symbol_ref start_list(struct dwarf_writer *writer, enum debug_section section, uint32_t function, symbol_ref base) {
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

void add_to_list(struct dwarf_writer *writer, enum debug_section section, uint32_t start, uint32_t end,
                 struct span expression) {
  struct piece *piece = writer->pieces[section];
  if (expression.length > UINT16_MAX) return;
  if (writer->dwarf->version >= 5) {
    buffer_byte(&piece->bytes, OFFSET_PAIR);
    write_unsigned(&piece->bytes, start);
    write_unsigned(&piece->bytes, end);
    if (section == DEBUG_LOCATIONS) write_unsigned(&piece->bytes, expression.length);
  } else {
    fragment_integer(writer->fragment, piece, start, writer->dwarf->address_size);
    fragment_integer(writer->fragment, piece, end, writer->dwarf->address_size);
    if (section == DEBUG_LOCATIONS) fragment_integer(writer->fragment, piece, expression.length, 2);
  }
  buffer_append(&piece->bytes, expression.data, expression.length);
}

void end_list(struct dwarf_writer *writer, enum debug_section section) {
  buffer_zeros(&writer->pieces[section]->bytes, writer->dwarf->version >= 5 ? 1 : 2 * writer->dwarf->address_size);
}
