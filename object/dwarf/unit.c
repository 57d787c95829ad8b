/* What goes before and after all else in each section. */
#include "object/dwarf/lines.h"
#include "object/dwarf/lists.h"

static bool has_header(const struct dwarf_module *dwarf, enum debug_section section) {
  return section == DEBUG_INFO || section == DEBUG_LINES || (section >= DEBUG_RANGES && dwarf->version >= 5);
}

static void define_bound(struct dwarf_writer *writer, enum debug_section section, bool is_end) {
  struct piece *piece = debug_piece(writer, section);
  fragment_define(writer->fragment, section_bound(writer, section, is_end), piece, piece->bytes.length, 0);
}

static symbol_ref unit_ranges(struct fragment *fragment) {
  return fragment_name(fragment, SPAN(OWN_LABEL "debug_unit_ranges"));
}

static void write_header(struct dwarf_writer *writer, enum debug_section section) {
  enum { COMPILE_UNIT = 1 };
  const struct dwarf_module *dwarf = writer->dwarf;
  struct fragment *fragment = writer->fragment;
  struct piece *piece = writer->pieces[section];
  symbol_ref start = section_bound(writer, section, false), end = section_bound(writer, section, true);
  fragment_difference(fragment, piece, 4, end, start, -4);
  if (section == DEBUG_LINES) {
    write_line_header(writer);
    return;
  }
  uint8_t address_size = (uint8_t)dwarf->address_size;
  fragment_integer(fragment, piece, dwarf->version, 2);
  if (section != DEBUG_INFO) {
    buffer_byte(&piece->bytes, address_size);
    buffer_zeros(&piece->bytes, 5); /* no segments, and no table of offsets */
    return;
  }
  if (dwarf->version >= 5) buffer_append(&piece->bytes, (uint8_t[]){COMPILE_UNIT, address_size}, 2);
  fragment_reference(fragment, piece, REFERENCE_ABSOLUTE, 4, section_bound(writer, DEBUG_ABBREVIATIONS, false), 0);
  if (dwarf->version < 5) buffer_byte(&piece->bytes, address_size);
}

void dwarf_begin_unit(const struct dwarf_module *dwarf, struct fragment *fragment) {
  struct dwarf_writer writer;
  start_writer(&writer, dwarf, &dwarf->module->metadata, fragment);
  for (enum debug_section section = 0; section < DEBUG_SECTIONS; section++) {
    if (section == DEBUG_ABBREVIATIONS || has_header(dwarf, section)) define_bound(&writer, section, false);
    if (has_header(dwarf, section)) write_header(&writer, section);
  }
  const struct ir_di *file = debug_node(&writer, dwarf->unit.file);
  struct entry unit;
  start_entry(&unit, DW_TAG_compile_unit);
  set_always(&unit, AT_NAME, file->name);
  set(&unit, AT_DIRECTORY, file->directory);
  set(&unit, AT_PRODUCER, dwarf->unit.name);
  set(&unit, AT_LANGUAGE, dwarf->unit.encoding);
  set(&unit, AT_LINE_TABLE, section_bound(&writer, DEBUG_LINES, false));
  set_always(&unit, AT_LOW_PC, 0);
  set(&unit, AT_RANGES, unit_ranges(fragment));
  set(&unit, AT_CHILDREN, true);
  write_entry(&writer, &unit);
}

static void write_unit_ranges(struct dwarf_writer *writer) {
  enum { START_AND_END = 6 };
  const struct ir_module *module = writer->dwarf->module;
  struct piece *piece = debug_piece(writer, DEBUG_RANGES);
  fragment_define(writer->fragment, unit_ranges(writer->fragment), piece, 0, 0);
  for (uint32_t i = 0; i < module->global_count; i++) {
    if (module->globals[i].kind != IR_FUNCTION || !ir_is_emitted(&module->globals[i])) continue;
    if (writer->dwarf->version >= 5) buffer_byte(&piece->bytes, START_AND_END);
    write_address(writer, piece, function_bound(writer->fragment, i, false), 0);
    write_address(writer, piece, function_bound(writer->fragment, i, true), 0);
  }
  end_list(writer, DEBUG_RANGES);
}

void dwarf_end_unit(const struct dwarf_module *dwarf, struct fragment *fragment) {
  struct dwarf_writer writer;
  start_writer(&writer, dwarf, &dwarf->module->metadata, fragment);
  write_unit_ranges(&writer);
  buffer_byte(&debug_piece(&writer, DEBUG_INFO)->bytes, 0);
  buffer_byte(&debug_piece(&writer, DEBUG_ABBREVIATIONS)->bytes, 0);
  for (enum debug_section section = 0; section < DEBUG_SECTIONS; section++)
    if (has_header(dwarf, section)) define_bound(&writer, section, true);
}
