#include "machine/unwind/tables.h"

enum {
  CFA_ADVANCE4 = 0x04,
  CFA_OFFSET_EXTENDED = 0x05,
  CFA_REMEMBER = 0x0a,
  CFA_RESTORE = 0x0b,
  CFA_DEFINE = 0x0c,
  CFA_DEFINE_REGISTER = 0x0d,
  CFA_DEFINE_OFFSET = 0x0e,
  CFA_ADVANCE = 0x40, /* these two hold a small operand */
  CFA_OFFSET = 0x80,
  CFA_SMALL_LIMIT = 0x40
};

void unwind_advance(struct unwind *unwind, uint32_t offset) {
  uint32_t steps = (offset - unwind->offset) / unwind->convention->code_step;
  unwind->offset = offset;
  if (!steps) return;
  buffer_byte(&unwind->rules, steps < CFA_SMALL_LIMIT ? (uint8_t)(CFA_ADVANCE | steps) : CFA_ADVANCE4);
  if (steps >= CFA_SMALL_LIMIT) buffer_integer(&unwind->rules, steps, 4, unwind->is_big_endian);
}

static void add_rule(struct unwind *unwind, unsigned rule, uint64_t operand) {
  buffer_byte(&unwind->rules, (uint8_t)rule);
  buffer_uleb(&unwind->rules, operand);
}

void unwind_frame_size(struct unwind *unwind, uint64_t size) { add_rule(unwind, CFA_DEFINE_OFFSET, size); }
void unwind_frame_register(struct unwind *unwind, unsigned reg) { add_rule(unwind, CFA_DEFINE_REGISTER, reg); }
void unwind_remember(struct unwind *unwind) { buffer_byte(&unwind->rules, CFA_REMEMBER); }
void unwind_restore(struct unwind *unwind) { buffer_byte(&unwind->rules, CFA_RESTORE); }

void unwind_saved(struct unwind *unwind, unsigned reg, uint64_t below_frame) {
  if (reg < CFA_SMALL_LIMIT)
    buffer_byte(&unwind->rules, (uint8_t)(CFA_OFFSET | reg));
  else
    add_rule(unwind, CFA_OFFSET_EXTENDED, reg);
  buffer_uleb(&unwind->rules, below_frame / unwind->convention->slot_bytes);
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

/* A module has one for each personality. */
static symbol_ref emit_common_entry(struct fragment *fragment, const struct unwind_convention *convention,
                                    symbol_ref personality) {
  struct span routine = fragment_symbol_name(fragment, personality);
  struct piece *piece = start_entry(fragment, standard_section(SECTION_UNWIND));
  struct buffer *out = &piece->bytes;
  piece->once = personality ? fragment_format_name(fragment, OWN_LABEL "cie.%.*s", SPAN_ARGUMENTS(routine))
                            : fragment_name(fragment, SPAN(OWN_LABEL "cie"));
  fragment_define(fragment, piece->once, piece, 0, 0);
  buffer_append(out, (uint8_t[5]){[4] = 1}, 5); /* the identifier and the version */
  buffer_text(out, personality ? "zPLR" : "zR");
  buffer_append(out, (uint8_t[]){0, convention->code_step}, 2);
  buffer_sleb(out, -convention->slot_bytes);
  buffer_append(out, (uint8_t[]){convention->return_address, personality ? 7 : 1}, 2);
  if (personality) {
    buffer_byte(out, POINTER_INDIRECT);
    unwind_indirect_pointer(fragment, piece, personality);
    buffer_byte(out, POINTER_RELATIVE);
  }
  buffer_append(out, (uint8_t[]){POINTER_RELATIVE, CFA_DEFINE, convention->stack_pointer, 0}, 4);
  end_entry(fragment, piece);
  return piece->once;
}

static bool has_landing_pad(const struct unwind *unwind) {
  array_for_each (call, &unwind->calls)
    if (call->landing_pad) return true;
  return false;
}

/* For a function that only a debugger unwinds, so that debug information adds nothing to what is loaded. */
static void emit_debug_entry(const struct unwind *unwind, struct fragment *fragment, symbol_ref start, uint64_t size) {
  const struct unwind_convention *convention = unwind->convention;
  const struct object_format *format = fragment->context->format;
  struct section section = {.name = SPAN(".debug_frame"),
                            .type = format->debug_section_type ? format->debug_section_type : SHT_PROGBITS};
  unsigned address_size = format_word_size(format);
  struct piece *common = start_entry(fragment, section);
  common->once = fragment_name(fragment, SPAN(OWN_LABEL "debug_cie"));
  fragment_define(fragment, common->once, common, 0, 0);
  fragment_integer(fragment, common, UINT32_MAX, 4);
  buffer_append(&common->bytes, (uint8_t[]){4, 0, (uint8_t)address_size, 0, convention->code_step}, 5);
  buffer_sleb(&common->bytes, -convention->slot_bytes);
  buffer_append(&common->bytes, (uint8_t[]){convention->return_address, CFA_DEFINE, convention->stack_pointer, 0}, 4);
  end_entry(fragment, common);

  struct piece *piece = start_entry(fragment, section);
  fragment_reference(fragment, piece, REFERENCE_ABSOLUTE, 4, common->once, 0);
  fragment_reference(fragment, piece, REFERENCE_ABSOLUTE, address_size, start, 0);
  fragment_integer(fragment, piece, size, address_size);
  buffer_append(&piece->bytes, unwind->rules.data, unwind->rules.length);
  end_entry(fragment, piece);
}

void unwind_emit(const struct unwind *unwind, const struct machine_code *code, const struct section *section,
                 symbol_ref start, uint64_t size) {
  struct fragment *fragment = code->function->fragment;
  if (!code->frame->needs_unwind_table) {
    emit_debug_entry(unwind, fragment, start, size);
    return;
  }
  symbol_ref personality = has_landing_pad(unwind) ? code->frame->exceptions.personality : 0;
  symbol_ref table = personality ? emit_exception_table(unwind, code, section) : 0;
  symbol_ref common = emit_common_entry(fragment, unwind->convention, personality);

  struct piece *piece = start_entry(fragment, standard_section(SECTION_UNWIND));
  fragment_difference(fragment, piece, 4, fragment_label_at(fragment, piece, 4), common, 0);
  fragment_reference(fragment, piece, REFERENCE_RELATIVE, 4, start, 0);
  fragment_integer(fragment, piece, size, 4);
  buffer_byte(&piece->bytes, table ? 4 : 0);
  if (table) fragment_reference(fragment, piece, REFERENCE_RELATIVE, 4, table, 0);
  buffer_append(&piece->bytes, unwind->rules.data, unwind->rules.length);
  end_entry(fragment, piece);
}
