#include "machine/assembler/assembler.h"

#include "base/decimal.h"
#include "object/assembly.h"
#include <inttypes.h>

enum { MAX_PIECE_BYTES = 1 << 30, MAX_ALIGN_SHIFT = 24 };

static void check_room(const struct assembler *assembler, uint64_t count, unsigned size) {
  if (count > MAX_PIECE_BYTES || asm_offset(assembler) + count * size > MAX_PIECE_BYTES)
    asm_fail(assembler, "the size is negative or over the limit of 1 GiB");
}

/* `count` copies of a number. */
static void fill(struct assembler *assembler, uint64_t count, unsigned size, uint64_t value) {
  struct piece *piece = assembler->piece;
  check_room(assembler, count, size);
  if (piece->section.type == SHT_NOBITS) {
    if (value) asm_fail(assembler, "the section holds only zeros");
    piece->zeros += count * size;
    return;
  }
  for (uint64_t i = 0; i < count; i++) fragment_integer(assembler->fragment, piece, value, size);
  if (!assembler->has_text || !count) return;
  if (!value) {
    buffer_print(&piece->text, "\t.zero\t%" PRIu64 "\n", count * size);
    return;
  }
  const uint8_t *last = piece->bytes.data + piece->bytes.length - size;
  if (count > 1) buffer_print(&piece->text, "\t.rept\t%" PRIu64 "\n", count);
  if (size > 1 && is_pow2(size))
    buffer_print(&piece->text, "\t.%ubyte\t0x%" PRIx64 "\n", size, value & low_mask(8 * size));
  else
    for (unsigned i = 0; i < size; i++) buffer_print(&piece->text, "\t.byte\t%u\n", last[i]);
  if (count > 1) buffer_text(&piece->text, "\t.endr\n");
}

/* The object's writer can subtract two labels of any one section, and knows the compiler's code between them. A later
 * label of this piece is better counted from here, which also works for a symbol elsewhere. */
static struct asm_value settle_difference(struct assembler *assembler, struct asm_value value) {
  if (!value.minus || (assembler->code && !assembler->section)) return value;
  const struct piece *plus = assembler->symbols.items[value.symbol].piece;
  const struct piece *minus = assembler->symbols.items[value.minus].piece;
  if (minus && (plus || minus != assembler->piece)) return value;
  uint32_t here = asm_here(assembler);
  struct asm_value from_here = asm_foresee(assembler, (struct asm_value){value.number, here, value.minus});
  if (from_here.minus) return value;
  return asm_foresee(assembler, (struct asm_value){from_here.number, value.symbol, here});
}

static void add_reference(struct assembler *assembler, enum reference_kind kind, unsigned size,
                          struct asm_value value) {
  struct piece *piece = assembler->piece;
  const struct asm_symbol *symbol = &assembler->symbols.items[value.symbol];
  const struct asm_symbol *minus = &assembler->symbols.items[value.minus];
  if (!value.symbol || (value.minus && kind != REFERENCE_ABSOLUTE))
    asm_fail(assembler, "no relocation can express this");
  if (piece->section.type == SHT_NOBITS) asm_fail(assembler, "the section holds only zeros");
  if (minus->piece == piece && size >= 4) {
    uint64_t addend = (uint64_t)value.number + piece->bytes.length - (uint64_t)minus->value.number;
    fragment_reference(assembler->fragment, piece, REFERENCE_RELATIVE, size, symbol->ref, (int64_t)addend);
  } else if (value.minus) {
    fragment_difference(assembler->fragment, piece, size, symbol->ref, minus->ref, value.number);
  } else {
    fragment_reference(assembler->fragment, piece, kind, size, symbol->ref, value.number);
  }
  if (assembler->has_text) print_data_field(assembler->fragment, &piece->text, &array_last(&piece->relocations));
}

void asm_fields(struct assembler *assembler, enum reference_kind kind, unsigned size) {
  if (!asm_peek(assembler)) return;
  do {
    struct asm_value value = settle_difference(assembler, asm_expression(assembler));
    if (value.symbol || value.minus || kind != REFERENCE_ABSOLUTE)
      add_reference(assembler, kind, size, value);
    else if (fits_signed(value.number, 8 * size) || fits_unsigned((uint64_t)value.number, 8 * size))
      fill(assembler, 1, size, (uint64_t)value.number);
    else
      asm_fail(assembler, "the number does not fit");
  } while (asm_take(assembler, ","));
}

/* A string stays one line of the text, as builds such as Linux's search it for their constants. */
void asm_add_bytes(struct assembler *assembler, struct span bytes) {
  struct piece *piece = assembler->piece;
  if (piece->section.type == SHT_NOBITS) {
    for (size_t i = 0; i < bytes.length; i++) fill(assembler, 1, 1, (uint8_t)bytes.data[i]);
    return;
  }
  check_room(assembler, bytes.length, 1);
  buffer_append(&piece->bytes, bytes.data, bytes.length);
  if (assembler->has_text) print_string(&piece->text, (const uint8_t *)bytes.data, bytes.length);
}

static void add_strings(struct assembler *assembler, unsigned terminators) {
  do {
    asm_add_bytes(assembler, asm_string(assembler));
    fill(assembler, terminators, 1, 0);
  } while (asm_take(assembler, ",") || asm_peek(assembler) == '"');
}

static void add_floats(struct assembler *assembler, unsigned size) {
  do {
    struct buffer text = {.arena = assembler->fragment->arena};
    struct span argument = asm_take_argument(assembler);
    buffer_print(&text, "%.*s", SPAN_ARGUMENTS(argument));
    char *end;
    union {
      double wide;
      uint64_t bits;
    } wide = {decimal_to_double((const char *)text.data, &end)};
    union {
      float narrow;
      uint32_t bits;
    } narrow = {decimal_to_float((const char *)text.data, &end)};
    if (*end || !argument.length) asm_fail(assembler, "malformed number");
    fill(assembler, 1, size, size == 8 ? wide.bits : narrow.bits);
  } while (asm_peek(assembler));
}

static void add_varying_numbers(struct assembler *assembler, unsigned is_signed) {
  do {
    struct buffer bytes = {.arena = assembler->fragment->arena};
    if (is_signed)
      buffer_sleb(&bytes, asm_number(assembler));
    else
      buffer_uleb(&bytes, (uint64_t)asm_number(assembler));
    asm_add_bytes(assembler, buffer_span(&bytes));
  } while (asm_take(assembler, ","));
}

static uint64_t next_number(struct assembler *assembler, uint64_t if_absent) {
  if (!asm_take(assembler, ",") || asm_peek(assembler) == ',') return if_absent;
  return (uint64_t)asm_number(assembler);
}

/* With a pattern of `size` bytes, unless that is UINT64_MAX, and only if it takes at most `most`. */
static void pad(struct assembler *assembler, uint64_t alignment, uint64_t pattern, unsigned size, uint64_t most) {
  struct piece *piece = assembler->piece;
  uint64_t gap = -asm_offset(assembler) & (alignment - 1);
  piece->alignment = max_u64(piece->alignment, alignment);
  assembler->most_padding += alignment;
  if (gap > most) return;
  if (pattern == UINT64_MAX) {
    pattern = piece->section.flags & SHF_EXECINSTR ? assembler->fragment->context->format->code_padding : 0;
    size = 4;
  }
  fill(assembler, gap % size, 1, 0);
  fill(assembler, gap / size, size, pattern);
}

void asm_align(struct assembler *assembler, unsigned alignment) {
  pad(assembler, alignment, UINT64_MAX, 1, UINT64_MAX);
}

static void add_padding(struct assembler *assembler, bool is_shift, unsigned size) {
  uint64_t amount = (uint64_t)asm_number(assembler), alignment = is_shift ? 1ULL << (amount & 63) : max_u64(amount, 1);
  if (amount > (is_shift ? MAX_ALIGN_SHIFT : 1U << MAX_ALIGN_SHIFT) || !is_pow2(alignment))
    asm_fail(assembler, "an alignment must be a power of two, and at most 16 MiB");
  uint64_t pattern = UINT64_MAX;
  if (asm_take(assembler, ",") && asm_peek(assembler) != ',')
    pattern = (uint64_t)asm_number(assembler) & low_mask(8 * size);
  pad(assembler, alignment, pattern, size, next_number(assembler, UINT64_MAX));
}

static void align_to_power(struct assembler *assembler, unsigned size) { add_padding(assembler, true, size); }
static void align_to_bytes(struct assembler *assembler, unsigned size) { add_padding(assembler, false, size); }

/* A plain number counts from the section's start, which only the module's assembly is at. */
static void move_origin(struct assembler *assembler, unsigned unused) {
  (void)unused;
  struct asm_value place = asm_expression(assembler);
  if (place.minus) place = asm_foresee(assembler, place);
  uint64_t offset = (uint64_t)place.number;
  if (place.minus ||
      (place.symbol ? !asm_find_in_piece(assembler, place, assembler->piece, &offset) : !!assembler->code))
    asm_fail(assembler, "expected a place that counts from an earlier label of this section");
  if (offset < asm_offset(assembler)) asm_fail(assembler, "it moves backward");
  fill(assembler, offset - asm_offset(assembler), 1, next_number(assembler, 0));
}

static void add_space(struct assembler *assembler, unsigned has_size) {
  uint64_t count = (uint64_t)asm_number(assembler), size = has_size ? next_number(assembler, 1) : 1;
  if (size < 1 || size > 8) asm_fail(assembler, "bad size");
  fill(assembler, count, (unsigned)size, next_number(assembler, 0));
}

static void add_integers(struct assembler *assembler, unsigned size) {
  asm_fields(assembler, REFERENCE_ABSOLUTE, size ? size : format_word_size(assembler->fragment->context->format));
}

bool asm_data_directive(struct assembler *assembler, struct span name) {
  static const struct {
    const char *name;
    void (*add)(struct assembler *assembler, unsigned variant);
    unsigned variant;
  } directives[] = {
      /* clang-format off */
      {".byte", add_integers, 1}, {".2byte", add_integers, 2}, {".short", add_integers, 2}, {".half", add_integers, 2},
      {".hword", add_integers, 2}, {".4byte", add_integers, 4}, {".word", add_integers, 4}, {".long", add_integers, 4},
      {".int", add_integers, 4}, {".8byte", add_integers, 8}, {".quad", add_integers, 8}, {".dword", add_integers, 8},
      {".ascii", add_strings, 0}, {".asciz", add_strings, 1}, {".asciiz", add_strings, 1}, {".string", add_strings, 1},
      {".float", add_floats, 4}, {".single", add_floats, 4}, {".double", add_floats, 8},
      {".uleb128", add_varying_numbers, false}, {".sleb128", add_varying_numbers, true},
      {".align", align_to_power, 1}, {".p2align", align_to_power, 1}, {".balign", align_to_bytes, 1},
      {".space", add_space, false}, {".skip", add_space, false}, {".zero", add_space, false}, {".fill", add_space, true},
      {".org", move_origin, 0}, {".p2alignw", align_to_power, 2}, {".p2alignl", align_to_power, 4},
      {".balignw", align_to_bytes, 2}, {".balignl", align_to_bytes, 4},
      {".dc.b", add_integers, 1}, {".dc.w", add_integers, 2}, {".dc.l", add_integers, 4}, {".dc.a", add_integers, 0}
      /* clang-format on */
  };
  for (size_t i = 0; i < COUNT_OF(directives); i++) {
    if (!span_is(name, directives[i].name)) continue;
    directives[i].add(assembler, directives[i].variant);
    return true;
  }
  return false;
}
