#include "machine/unwind/tables.h"

/* The word is private to the object, because the symbol may be. */
symbol_ref unwind_indirect_word(struct fragment *fragment, symbol_ref symbol) {
  unsigned size = format_word_size(fragment->context->format);
  struct piece *word = fragment_piece(fragment, standard_section(SECTION_RELOCATED_READ_ONLY), size);
  word->once = fragment_joined_name(fragment, SPAN(OWN_LABEL "pointer."), fragment_symbol_name(fragment, symbol));
  fragment_define(fragment, word->once, word, 0, 0);
  fragment_reference(fragment, word, REFERENCE_ABSOLUTE, size, symbol, 0);
  return word->once;
}

/* Neighbours that are handled alike share a row. */
static void write_calls(const struct unwind *unwind, struct buffer *out) {
  const struct unwind_call *calls = unwind->calls.items;
  for (uint32_t first = 0, i = 0; i < unwind->calls.count; i++) {
    const struct unwind_call *call = &calls[i];
    if (i + 1 < unwind->calls.count && call[1].landing_pad == call->landing_pad && call[1].action == call->action)
      continue;
    buffer_uleb(out, calls[first].start);
    buffer_uleb(out, call->end - calls[first].start);
    buffer_uleb(out, call->landing_pad);
    buffer_uleb(out, call->action);
    first = i + 1;
  }
}

/* Always five bytes, so that what follows can be aligned before the number is known. */
enum { LONG_ULEB_BYTES = 5 };

static void store_long_uleb(uint8_t *to, uint64_t value) {
  for (unsigned i = 0; i < LONG_ULEB_BYTES; i++)
    to[i] = (uint8_t)((value >> 7 * i & 0x7f) | (i + 1 < LONG_ULEB_BYTES ? 0x80 : 0));
}

symbol_ref emit_exception_table(const struct unwind *unwind, const struct machine_code *code,
                                const struct section *section) {
  struct fragment *fragment = code->function->fragment;
  const struct exception_tables *tables = &code->frame->exceptions;
  struct piece *piece = fragment_piece(fragment, section_beside(fragment->arena, SECTION_EXCEPTION_TABLE, section), 4);
  struct buffer *out = &piece->bytes, calls = {.arena = code->arena};
  bool has_types = tables->types.count || tables->filters.length;
  write_calls(unwind, &calls);

  buffer_byte(out, POINTER_OMITTED); /* landing pads count from the function */
  buffer_byte(out, has_types ? POINTER_INDIRECT : POINTER_OMITTED);
  if (has_types) buffer_zeros(out, LONG_ULEB_BYTES);
  size_t header = out->length;
  buffer_byte(out, POINTER_ULEB);
  buffer_uleb(out, calls.length);
  buffer_append(out, calls.data, calls.length);
  buffer_append(out, tables->actions.data, tables->actions.length);
  if (has_types) {
    buffer_zeros(out, -out->length % 4);
    for (uint32_t i = tables->types.count; i--;) {
      if (tables->types.items[i])
        fragment_reference(fragment, piece, REFERENCE_RELATIVE, 4,
                           unwind_indirect_word(fragment, tables->types.items[i]), 0);
      else
        buffer_zeros(out, 4);
    }
    store_long_uleb(out->data + header - LONG_ULEB_BYTES, out->length - header);
    buffer_append(out, tables->filters.data, tables->filters.length);
  }
  return fragment_label_at(fragment, piece, 0);
}
