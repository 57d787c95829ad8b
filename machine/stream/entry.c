#include "machine/stream/entry.h"

#include "object/globals.h"
#include "object/initializer.h"

struct piece *start_function_piece(const struct function *function, uint64_t alignment, uint32_t gap) {
  const struct ir_global *global = function->global;
  struct fragment *fragment = function->fragment;
  struct section section = section_of_global(fragment, function->options, global, SECTION_TEXT);
  if (unlikely(function->associated.length)) link_section(&section, function->associated);
  alignment = max_u64(alignment, global->alignment);
  if (global->prologue) fail(function->arena->failure, FAILURE_UNSUPPORTED, "prologue data is not supported");
  uint64_t size = function->type_hash.length + gap + function->signature.length;
  if (likely(!global->prefix && !size)) return fragment_piece(fragment, section, alignment);

  struct piece *piece = fragment_piece(fragment, section, alignment);
  buffer_zeros(&piece->bytes, -(size + (global->prefix ? global->prefix->type->size : 0)) % alignment);
  if (global->prefix) {
    emit_initializer(fragment, piece, global->prefix, NULL);
    piece = fragment_piece(fragment, section, 1);
  }
  buffer_append(&piece->bytes, function->type_hash.data, function->type_hash.length);
  buffer_zeros(&piece->bytes, gap);
  buffer_append(&piece->bytes, function->signature.data, function->signature.length);
  return fragment_piece(fragment, section, alignment);
}
