/* What goes before and after all else in each section. */
#include "object/dwarf/abbreviations.h"
#include "object/dwarf/lines.h"
#include "object/dwarf/lists.h"
#include "object/globals.h"

static bool has_header(const struct dwarf_module *dwarf, enum debug_section section) {
  if (section == DEBUG_STRING_OFFSETS) return dwarf->indexed_strings;
  if (section == DEBUG_ADDRESSES) return dwarf->version >= 5;
  if (section > DEBUG_ADDRESSES) return dwarf->is_split && section != SKELETON_ABBREVIATIONS;
  return section == DEBUG_INFO || section == DEBUG_LINES || (section >= DEBUG_RANGES && dwarf->version >= 5);
}

static symbol_ref section_end(struct fragment *fragment, enum debug_section section) {
  return fragment_format_name(fragment, OWN_LABEL "debug_end.%u", section);
}

static symbol_ref unit_ranges(struct fragment *fragment) {
  return fragment_name(fragment, SPAN(OWN_LABEL "debug_unit_ranges"));
}

static void write_unit_header(struct dwarf_writer *writer, enum debug_section section) {
  enum { COMPILE_UNIT = 1, SKELETON = 4, SPLIT_UNIT };
  const struct dwarf_module *dwarf = writer->dwarf;
  struct piece *piece = writer->pieces[section];
  uint8_t type = !dwarf->is_split ? COMPILE_UNIT : section == SKELETON_INFO ? SKELETON : SPLIT_UNIT;
  if (dwarf->version >= 5) buffer_append(&piece->bytes, (uint8_t[]){type, (uint8_t)dwarf->address_size}, 2);
  if (type == SPLIT_UNIT)
    buffer_zeros(&piece->bytes, 4);
  else
    fragment_reference(writer->fragment, piece, REFERENCE_ABSOLUTE, 4,
                       section_start(type == SKELETON ? SKELETON_ABBREVIATIONS : DEBUG_ABBREVIATIONS), 0);
  if (dwarf->version < 5) buffer_byte(&piece->bytes, (uint8_t)dwarf->address_size);
  if (dwarf->is_split) fragment_integer(writer->fragment, piece, dwarf->identity, 8);
}

static void write_header(struct dwarf_writer *writer, enum debug_section section) {
  struct fragment *fragment = writer->fragment;
  struct piece *piece = writer->pieces[section];
  fragment_difference(fragment, piece, 4, section_end(fragment, section), section_start(section), -4);
  if (section == DEBUG_LINES) {
    write_line_header(writer);
    return;
  }
  fragment_integer(fragment, piece, writer->dwarf->version, 2);
  if (section == DEBUG_INFO || section == SKELETON_INFO) {
    write_unit_header(writer, section);
    return;
  }
  if (section == DEBUG_STRING_OFFSETS) {
    buffer_zeros(&piece->bytes, 2);
    define_here(writer, PLACE_OF_STRINGS, section);
    return;
  }
  buffer_byte(&piece->bytes, (uint8_t)writer->dwarf->address_size);
  buffer_zeros(&piece->bytes, section == DEBUG_ADDRESSES ? 1 : 5); /* no segments, and no table of offsets */
  if (section == DEBUG_ADDRESSES) define_here(writer, PLACE_OF_ADDRESSES, section);
}

/* All that a split unit leaves in the object: where its file, its lines, its addresses and its code are. */
static void write_skeleton(struct dwarf_writer *writer, const struct ir_di *file) {
  enum { DIRECTORY = 0x1b, SPLIT_NAME = 0x76, LINE_TABLE = 0x10, ADDRESS_BASE = 0x73, RANGES = 0x55, LOW_PC = 0x11 };
  static const uint8_t head[] = {1, DW_TAG_skeleton_unit, false}, end[3] = {0};
  static const uint8_t attributes[][2] = {{DIRECTORY, FORM_STRING},          {SPLIT_NAME, FORM_STRING},
                                          {LINE_TABLE, FORM_SECTION_OFFSET}, {ADDRESS_BASE, FORM_SECTION_OFFSET},
                                          {RANGES, FORM_SECTION_OFFSET},     {LOW_PC, FORM_ADDRESS}};
  define_here(writer, section_start(SKELETON_ABBREVIATIONS), SKELETON_ABBREVIATIONS);
  struct buffer *abbreviations = &writer->pieces[SKELETON_ABBREVIATIONS]->bytes;
  buffer_append(abbreviations, head, sizeof head);
  buffer_append(abbreviations, attributes, sizeof attributes);
  buffer_append(abbreviations, end, sizeof end);

  struct piece *info = writer->pieces[SKELETON_INFO];
  const symbol_ref places[] = {section_start(DEBUG_LINES), PLACE_OF_ADDRESSES, unit_ranges(writer->fragment)};
  buffer_byte(&info->bytes, head[0]);
  write_string(&info->bytes, plain_node(writer, file->directory).string);
  write_string(&info->bytes, span_of(writer->dwarf->options->split_dwarf_file));
  for (size_t i = 0; i < COUNT_OF(places); i++)
    fragment_reference(writer->fragment, info, REFERENCE_ABSOLUTE, 4, places[i], 0);
  buffer_zeros(&info->bytes, writer->dwarf->address_size);
}

static struct piece *empty_text(struct fragment *fragment) {
  return fragment_piece(fragment, standard_section(SECTION_TEXT), 1);
}

void dwarf_begin_unit(const struct dwarf_module *dwarf, struct dwarf_cache *cache, struct fragment *fragment) {
  struct dwarf_writer writer;
  start_writer(&writer, dwarf, cache, &dwarf->module->metadata, fragment);
  fragment_define(fragment, PLACE_OF_TEXT, empty_text(fragment), 0, 0);
  for (enum debug_section section = 0; section < DEBUG_SECTIONS; section++) {
    if (section == DEBUG_ABBREVIATIONS || has_header(dwarf, section))
      define_here(&writer, section_start(section), section);
    if (has_header(dwarf, section)) write_header(&writer, section);
  }
  const struct ir_di *file = debug_node(&writer, dwarf->unit.file);
  struct entry unit;
  start_entry(&unit, DW_TAG_compile_unit);
  set_always(&unit, AT_NAME, file->name);
  set_always(&unit, AT_PRODUCER, dwarf->unit.name);
  set(&unit, AT_LANGUAGE, dwarf->unit.encoding);
  set(&unit, AT_SPLIT_NAME, dwarf->is_split);
  set(&unit, AT_CHILDREN, true);
  if (dwarf->is_split) {
    write_entry(&writer, &unit);
    write_string(&writer.pieces[DEBUG_INFO]->bytes, span_of(dwarf->options->split_dwarf_file));
    write_skeleton(&writer, file);
    return;
  }
  set(&unit, AT_DIRECTORY, file->directory);
  set(&unit, AT_LINE_TABLE, section_start(DEBUG_LINES));
  if (dwarf->indexed_strings) set(&unit, AT_STRING_BASE, PLACE_OF_STRINGS);
  if (dwarf->function_indices) set(&unit, AT_ADDRESS_BASE, PLACE_OF_ADDRESSES);
  set_always(&unit, AT_LOW_PC, 0);
  set(&unit, AT_RANGES, unit_ranges(fragment));
  write_entry(&writer, &unit);
}

static void add_unit_range(struct dwarf_writer *writer, struct piece *piece, symbol_ref start, symbol_ref end) {
  enum { START_AND_END = 6 };
  if (writer->dwarf->version >= 5) buffer_byte(&piece->bytes, START_AND_END);
  write_plain_address(writer, piece, start);
  write_plain_address(writer, piece, end);
}

/* One range covers all functions in .text. It also writes the functions' addresses. */
static void write_unit_ranges(struct dwarf_writer *writer) {
  const struct dwarf_module *dwarf = writer->dwarf;
  struct fragment *fragment = writer->fragment;
  enum debug_section section = dwarf->is_split ? SKELETON_RANGES : DEBUG_RANGES;
  define_here(writer, unit_ranges(fragment), section);
  bool has_text = false;
  for (uint32_t i = 0; i < dwarf->module->global_count; i++) {
    const struct ir_global *function = &dwarf->module->globals[i];
    if (function->kind != IR_FUNCTION || !ir_is_emitted(function)) continue;
    if (dwarf->function_indices)
      write_plain_address(writer, debug_piece(writer, DEBUG_ADDRESSES), function_place(i, FUNCTION_START));
    if (has_own_range(fragment, dwarf, function))
      add_unit_range(writer, writer->pieces[section], function_place(i, FUNCTION_START),
                     function_place(i, FUNCTION_END));
    else
      has_text = true;
  }
  if (has_text)
    add_unit_range(writer, writer->pieces[section], PLACE_OF_TEXT,
                   fragment_label_at(fragment, empty_text(fragment), 0));
  end_list(writer, section);
}

bool has_own_range(const struct fragment *fragment, const struct dwarf_module *dwarf,
                   const struct ir_global *function) {
  return function->comdat || dwarf->options->function_sections ||
         !span_is(section_of_global(fragment, dwarf->options, function, SECTION_TEXT).name, ".text");
}

void dwarf_end_unit(const struct dwarf_module *dwarf, struct dwarf_cache *cache, struct fragment *fragment) {
  struct dwarf_writer writer;
  start_writer(&writer, dwarf, cache, &dwarf->module->metadata, fragment);
  write_unit_ranges(&writer);
  buffer_byte(&debug_piece(&writer, DEBUG_INFO)->bytes, 0);
  buffer_byte(&debug_piece(&writer, DEBUG_ABBREVIATIONS)->bytes, 0);
  for (enum debug_section section = 0; section < DEBUG_SECTIONS; section++)
    if (has_header(dwarf, section)) define_here(&writer, section_end(fragment, section), section);
}
