#include "machine/unwind/tables.h"

enum { CFA_SMALL_LIMIT = 0x40 };

void unwind_advance(struct unwind *unwind, uint32_t offset) {
  uint32_t steps = (offset - unwind->offset) / unwind->convention->code_step;
  unwind->offset = offset;
  if (!steps) return;
  buffer_byte(&unwind->rules, steps < CFA_SMALL_LIMIT ? (uint8_t)(CFA_ADVANCE | steps) : CFA_ADVANCE4);
  if (steps >= CFA_SMALL_LIMIT) buffer_integer(&unwind->rules, steps, 4, unwind->is_big_endian);
}

void unwind_rule(struct unwind *unwind, enum unwind_rule rule, uint64_t operand) {
  buffer_byte(&unwind->rules, (uint8_t)rule);
  buffer_uleb(&unwind->rules, operand);
}

static void add_slots(struct unwind *unwind, int64_t below_frame) {
  buffer_sleb(&unwind->rules, below_frame / unwind->convention->slot_bytes);
}

void unwind_frame_size(struct unwind *unwind, int64_t size) {
  unwind->frame_size = size;
  if (size >= 0) {
    unwind_rule(unwind, CFA_DEFINE_OFFSET, (uint64_t)size);
    return;
  }
  buffer_byte(&unwind->rules, CFA_DEFINE_OFFSET_SIGNED);
  add_slots(unwind, -size);
}

void unwind_frame_register(struct unwind *unwind, unsigned reg) { unwind_rule(unwind, CFA_DEFINE_REGISTER, reg); }

void unwind_define_frame(struct unwind *unwind, unsigned reg, int64_t size) {
  unwind->frame_size = size;
  unwind_rule(unwind, size < 0 ? CFA_DEFINE_SIGNED : CFA_DEFINE, reg);
  if (size < 0)
    add_slots(unwind, -size);
  else
    buffer_uleb(&unwind->rules, (uint64_t)size);
}

void unwind_remember(struct unwind *unwind) {
  buffer_byte(&unwind->rules, CFA_REMEMBER);
  array_push(unwind->rules.arena, &unwind->remembered_sizes, unwind->frame_size);
}

void unwind_restore(struct unwind *unwind) {
  buffer_byte(&unwind->rules, CFA_RESTORE);
  if (unwind->remembered_sizes.count) unwind->frame_size = array_pop(&unwind->remembered_sizes);
}

void unwind_saved(struct unwind *unwind, unsigned reg, int64_t below_frame) {
  int64_t slots = below_frame / unwind->convention->slot_bytes;
  if (slots < 0) {
    unwind_rule(unwind, CFA_OFFSET_SIGNED, reg);
    add_slots(unwind, below_frame);
    return;
  }
  if (reg < CFA_SMALL_LIMIT)
    buffer_byte(&unwind->rules, (uint8_t)(CFA_OFFSET | reg));
  else
    unwind_rule(unwind, CFA_OFFSET_EXTENDED, reg);
  buffer_uleb(&unwind->rules, (uint64_t)slots);
}

void unwind_points_at(struct unwind *unwind, unsigned reg, int64_t below_frame) {
  unwind_rule(unwind, CFA_VALUE_OFFSET_SIGNED, reg);
  add_slots(unwind, below_frame);
}

/* The parts of an encoding, from the LSB's DW_EH_PE constants. */
enum { FORMAT_SIZE_BITS = 0x07, FORMAT_4_BYTES = 3, FORMAT_8_BYTES = 4, BASE_BITS = 0x70, BASE_OWN_ADDRESS = 0x10 };

unsigned unwind_pointer_size(const struct fragment *fragment, unsigned encoding) {
  if ((encoding & BASE_BITS) > BASE_OWN_ADDRESS) return 0;
  switch (encoding & FORMAT_SIZE_BITS) {
  case 0: return format_word_size(fragment->context->format);
  case FORMAT_4_BYTES: return 4;
  case FORMAT_8_BYTES: return 8;
  default: return 0;
  }
}

static unsigned size_of_pointer(const struct fragment *fragment, struct unwind_pointer pointer) {
  return pointer.symbol ? unwind_pointer_size(fragment, pointer.encoding) : 0;
}

static void add_pointer(struct fragment *fragment, struct piece *piece, struct unwind_pointer pointer) {
  fragment_reference(fragment, piece, pointer.encoding & BASE_BITS ? REFERENCE_RELATIVE : REFERENCE_ABSOLUTE,
                     size_of_pointer(fragment, pointer), pointer.symbol, 0);
}

/* An entry starts with its length. All are aligned alike, as a gap would end the table. */
static struct piece *start_entry(struct fragment *fragment, struct section section) {
  struct piece *piece = fragment_piece(fragment, section, 4);
  buffer_zeros(&piece->bytes, 4);
  return piece;
}

static void end_entry(const struct fragment *fragment, struct piece *piece) {
  buffer_zeros(&piece->bytes, -piece->bytes.length % 4);
  store_integer(piece->bytes.data, piece->bytes.length - 4, 4, fragment->context->format->is_big_endian);
}

static symbol_ref end_common_entry(const struct unwind *unwind, struct fragment *fragment, struct piece *piece,
                                   const struct unwind_entry *entry) {
  if (!entry->is_simple && unwind->convention->stack_pointer)
    buffer_append(&piece->bytes, (uint8_t[]){CFA_DEFINE, unwind->convention->stack_pointer, 0}, 3);
  end_entry(fragment, piece);
  if (!entry->common) return fragment_label_at(fragment, piece, 0);
  piece->once = entry->common;
  fragment_define(fragment, piece->once, piece, 0, 0);
  return piece->once;
}

static symbol_ref emit_common_entry(const struct unwind *unwind, struct fragment *fragment,
                                    const struct unwind_entry *entry) {
  struct piece *piece = start_entry(fragment, standard_section(SECTION_UNWIND));
  struct buffer *out = &piece->bytes;
  bool has_personality = entry->personality.symbol, has_table = entry->table.symbol;
  buffer_append(out, (uint8_t[]){0, 0, 0, 0, 1, 'z'}, 6); /* the identifier, the version, and then the letters */
  if (has_personality) buffer_byte(out, 'P');
  if (has_table) buffer_byte(out, 'L');
  buffer_byte(out, 'R');
  if (entry->is_signal_frame) buffer_byte(out, 'S');
  buffer_append(out, (uint8_t[]){0, unwind->convention->code_step}, 2);
  buffer_sleb(out, -unwind->convention->slot_bytes);
  buffer_byte(out, entry->return_address);
  buffer_byte(out, (uint8_t)(has_personality + size_of_pointer(fragment, entry->personality) + has_table + 1));
  if (has_personality) {
    buffer_byte(out, entry->personality.encoding);
    add_pointer(fragment, piece, entry->personality);
  }
  if (has_table) buffer_byte(out, entry->table.encoding);
  buffer_byte(out, POINTER_RELATIVE);
  return end_common_entry(unwind, fragment, piece, entry);
}

void unwind_emit_entry(const struct unwind *unwind, struct fragment *fragment, const struct unwind_entry *entry) {
  symbol_ref common = entry->is_common_made ? entry->common : emit_common_entry(unwind, fragment, entry);
  struct piece *piece = start_entry(fragment, standard_section(SECTION_UNWIND));
  fragment_difference(fragment, piece, 4, fragment_label_at(fragment, piece, 4), common, 0);
  fragment_reference(fragment, piece, REFERENCE_RELATIVE, 4, entry->start, 0);
  fragment_integer(fragment, piece, entry->size, 4);
  buffer_byte(&piece->bytes, (uint8_t)size_of_pointer(fragment, entry->table));
  if (entry->table.symbol) add_pointer(fragment, piece, entry->table);
  buffer_append(&piece->bytes, unwind->rules.data, unwind->rules.length);
  end_entry(fragment, piece);
}

static symbol_ref emit_common_debug_entry(const struct unwind *unwind, struct fragment *fragment,
                                          const struct unwind_entry *entry, struct section section) {
  uint8_t address_size = (uint8_t)format_word_size(fragment->context->format);
  struct piece *piece = start_entry(fragment, section);
  fragment_integer(fragment, piece, UINT32_MAX, 4);
  buffer_append(&piece->bytes, (uint8_t[]){4, 0, address_size, 0, unwind->convention->code_step}, 5);
  buffer_sleb(&piece->bytes, -unwind->convention->slot_bytes);
  buffer_uleb(&piece->bytes, entry->return_address);
  return end_common_entry(unwind, fragment, piece, entry);
}

void unwind_emit_debug_entry(const struct unwind *unwind, struct fragment *fragment, const struct unwind_entry *entry) {
  const struct object_format *format = fragment->context->format;
  struct section section = {.name = SPAN(".debug_frame"),
                            .type = format->debug_section_type ? format->debug_section_type : SHT_PROGBITS};
  unsigned address_size = format_word_size(format);
  symbol_ref common = entry->is_common_made ? entry->common : emit_common_debug_entry(unwind, fragment, entry, section);
  struct piece *piece = start_entry(fragment, section);
  fragment_reference(fragment, piece, REFERENCE_ABSOLUTE, 4, common, 0);
  fragment_reference(fragment, piece, REFERENCE_ABSOLUTE, address_size, entry->start, 0);
  fragment_integer(fragment, piece, entry->size, address_size);
  buffer_append(&piece->bytes, unwind->rules.data, unwind->rules.length);
  end_entry(fragment, piece);
}

static bool has_landing_pad(const struct unwind *unwind) {
  array_for_each (call, &unwind->calls)
    if (call->landing_pad) return true;
  return false;
}

void unwind_emit(const struct unwind *unwind, const struct machine_code *code, const struct section *section,
                 symbol_ref start, uint64_t size) {
  struct fragment *fragment = code->function->fragment;
  struct unwind_entry entry = {.start = start, .size = size, .return_address = unwind->convention->return_address};
  struct made_entries none = {0}, *made = fragment->made_entries ? fragment->made_entries : &none;
  /* If only a debugger unwinds the function, debug information adds nothing to what is loaded. */
  if (!code->frame->needs_unwind_table) {
    entry.common = fragment_name(fragment, SPAN(OWN_LABEL "debug_cie"));
    entry.is_common_made = made->has_debug;
    made->has_debug = true;
    unwind_emit_debug_entry(unwind, fragment, &entry);
    return;
  }
  symbol_ref personality = has_landing_pad(unwind) ? code->frame->exceptions.personality : 0;
  if (personality) {
    struct span routine = fragment_symbol_name(fragment, personality);
    entry.table = (struct unwind_pointer){emit_exception_table(unwind, code, section), POINTER_RELATIVE};
    entry.is_common_made = made->personality == personality;
    if (symbol_kind(personality) == SYMBOL_GLOBAL) made->personality = personality;
    if (!entry.is_common_made)
      entry.personality = (struct unwind_pointer){unwind_indirect_word(fragment, personality), POINTER_INDIRECT};
    entry.common = fragment_joined_name(fragment, SPAN(OWN_LABEL "cie."), routine);
  } else {
    entry.common = fragment_name(fragment, SPAN(OWN_LABEL "cie"));
    entry.is_common_made = made->has_plain;
    made->has_plain = true;
  }
  unwind_emit_entry(unwind, fragment, &entry);
}
