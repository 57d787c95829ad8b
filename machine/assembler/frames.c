/* The .cfi directives. They add to the frame that .cfi_startproc opened, or else to that of the function. */
#include "machine/assembler/assembler.h"

#include "machine/unwind/unwind.h"

struct asm_frame {
  struct unwind unwind;
  struct unwind_entry entry;
  struct piece *piece;
  uint32_t start;
};

static unsigned take_register(struct assembler *assembler) {
  int64_t number = assembler->extras.dwarf_register(assembler);
  if (number < 0) number = asm_number(assembler);
  if (number < 0 || number > UINT16_MAX) asm_fail(assembler, "expected a register");
  return (unsigned)number;
}

static int64_t take_offset(struct assembler *assembler) {
  int64_t offset = asm_number(assembler);
  if (!fits_signed(offset, 48)) asm_fail(assembler, "the offset is over the limit of 48 bits");
  return offset;
}

/* The tables count these in slots. */
static int64_t whole_slots(const struct assembler *assembler, int64_t offset) {
  if (offset % assembler->extras.unwind->slot_bytes) asm_fail(assembler, "the offset is not aligned");
  return offset;
}

static void set_frame_size(const struct assembler *assembler, struct unwind *unwind, int64_t size) {
  unwind_frame_size(unwind, size < 0 ? whole_slots(assembler, size) : size);
}

static struct unwind_pointer take_pointer(struct assembler *assembler) {
  int64_t encoding = asm_number(assembler);
  if (encoding == POINTER_OMITTED) return (struct unwind_pointer){0};
  if (!fits_unsigned((uint64_t)encoding, 8) || !unwind_pointer_size(assembler->fragment, (unsigned)encoding))
    asm_fail(assembler, "the encoding is not supported");
  asm_expect(assembler, ",");
  uint32_t symbol = asm_take_symbol(assembler);
  return (struct unwind_pointer){assembler->symbols.items[symbol].ref, (uint8_t)encoding};
}

static void choose_sections(struct assembler *assembler) {
  assembler->omits_eh_frame = true;
  assembler->has_debug_frame = false;
  do {
    struct span name = asm_take_name(assembler);
    if (span_is(name, ".eh_frame"))
      assembler->omits_eh_frame = false;
    else if (span_is(name, ".debug_frame"))
      assembler->has_debug_frame = true;
    else if (name.length)
      asm_fail(assembler, "expected .eh_frame or .debug_frame");
  } while (asm_take(assembler, ","));
}

static void open_frame(struct assembler *assembler) {
  struct fragment *fragment = assembler->fragment;
  const struct unwind_convention *convention = assembler->extras.unwind;
  if (assembler->frame) asm_fail(assembler, "the frame before it has no .cfi_endproc");
  if (assembler->unwind && !assembler->section) asm_fail(assembler, "the function already has a frame");
  uint32_t start = (uint32_t)assembler->piece->bytes.length;
  assembler->frame = arena_raw(fragment->arena, struct asm_frame, 1);
  *assembler->frame = (struct asm_frame){
      .unwind = {.convention = convention,
                 .rules.arena = fragment->arena,
                 .offset = start,
                 .is_big_endian = fragment->context->format->is_big_endian},
      .entry = {.return_address = convention->return_address, .is_simple = asm_take(assembler, "simple")},
      .piece = assembler->piece,
      .start = start};
}

/* The pieces from `first` on describe code of which the object keeps one copy. */
static void keep_once(struct fragment *fragment, uint32_t first, const struct asm_frame *frame) {
  struct span code = fragment_symbol_name(fragment, frame->piece->once);
  for (uint32_t i = first; i < fragment->pieces.count; i++) {
    struct piece *piece = fragment->pieces.items[i];
    piece->once =
        fragment_format_name(fragment, OWN_LABEL "frame.%u.%u.%.*s", frame->start, i - first, SPAN_ARGUMENTS(code));
    fragment_define(fragment, piece->once, piece, 0, 0);
  }
}

static void close_frame(struct assembler *assembler) {
  struct asm_frame *frame = assembler->frame;
  struct fragment *fragment = assembler->fragment;
  frame->entry.start = fragment_label_at(fragment, frame->piece, frame->start);
  frame->entry.size = frame->piece->bytes.length - frame->start;
  uint32_t first = fragment->pieces.count;
  if (!assembler->omits_eh_frame) unwind_emit_entry(&frame->unwind, fragment, &frame->entry);
  if (assembler->has_debug_frame) unwind_emit_debug_entry(&frame->unwind, fragment, &frame->entry);
  if (frame->piece->once) keep_once(fragment, first, frame);
  assembler->frame = NULL;
}

/* What holds for a whole frame. */
static bool describe_entry(struct assembler *assembler, struct span name) {
  static const char *const names[] = {"endproc", "personality", "lsda", "signal_frame", "return_column"};
  size_t index = 0;
  while (index < COUNT_OF(names) && !span_is(name, names[index])) index++;
  if (index == COUNT_OF(names)) return false;
  if (!assembler->frame) asm_fail(assembler, "no .cfi_startproc comes before");
  struct unwind_entry *entry = &assembler->frame->entry;
  switch (index) {
  case 0: close_frame(assembler); break;
  case 1: entry->personality = take_pointer(assembler); break;
  case 2: entry->table = take_pointer(assembler); break;
  case 3: entry->is_signal_frame = true; break;
  default: entry->return_address = (uint8_t)take_register(assembler);
  }
  return true;
}

/* The rules that name a register and then something else. */
static bool add_register_rule(struct assembler *assembler, struct unwind *unwind, struct span name) {
  bool is_frame = span_is(name, "def_cfa"), is_relative = span_is(name, "rel_offset");
  bool is_copy = span_is(name, "register"), is_address = span_is(name, "val_offset");
  if (!is_frame && !is_relative && !is_copy && !is_address && !span_is(name, "offset")) return false;
  unsigned reg = take_register(assembler);
  asm_expect(assembler, ",");
  if (is_copy) {
    unwind_rule(unwind, CFA_REGISTER, reg);
    buffer_uleb(&unwind->rules, take_register(assembler));
    return true;
  }
  int64_t offset = take_offset(assembler);
  if (is_frame) {
    unwind_define_frame(unwind, reg, offset < 0 ? whole_slots(assembler, offset) : offset);
    return true;
  }
  int64_t below_frame = whole_slots(assembler, (is_relative ? unwind->frame_size : 0) - offset);
  (is_address ? unwind_points_at : unwind_saved)(unwind, reg, below_frame);
  return true;
}

static void add_to_each_register(struct assembler *assembler, struct unwind *unwind, enum unwind_rule rule) {
  do unwind_rule(unwind, rule, take_register(assembler));
  while (asm_take(assembler, ","));
}

static void add_rule(struct assembler *assembler, struct unwind *unwind, struct span name) {
  if (span_is(name, "def_cfa_offset")) {
    set_frame_size(assembler, unwind, take_offset(assembler));
  } else if (span_is(name, "adjust_cfa_offset")) {
    set_frame_size(assembler, unwind, (int64_t)((uint64_t)unwind->frame_size + (uint64_t)take_offset(assembler)));
  } else if (span_is(name, "def_cfa_register")) {
    unwind_frame_register(unwind, take_register(assembler));
  } else if (span_is(name, "restore")) {
    add_to_each_register(assembler, unwind, CFA_RESTORE_EXTENDED);
  } else if (span_is(name, "undefined")) {
    add_to_each_register(assembler, unwind, CFA_UNDEFINED);
  } else if (span_is(name, "same_value")) {
    add_to_each_register(assembler, unwind, CFA_SAME_VALUE);
  } else if (span_is(name, "remember_state")) {
    unwind_remember(unwind);
  } else if (span_is(name, "restore_state")) {
    if (!unwind->remembered_sizes.count) asm_fail(assembler, "no state was remembered");
    unwind_restore(unwind);
  } else if (span_is(name, "escape")) {
    do buffer_byte(&unwind->rules, (uint8_t)asm_number(assembler));
    while (asm_take(assembler, ","));
  } else if (!add_register_rule(assembler, unwind, name)) {
    asm_fail(assembler, "the directive is not supported");
  }
}

static void describe_place(struct assembler *assembler, struct span name) {
  struct asm_frame *frame = assembler->frame;
  struct unwind *unwind = frame ? &frame->unwind : assembler->unwind;
  if (!frame && !assembler->code) asm_fail(assembler, "no .cfi_startproc comes before");
  if (!unwind) {
    /* A trial run, which only measures or lists the code, keeps no rules. */
    if (assembler->fragment == assembler->code->function->fragment)
      asm_fail(assembler, "no .cfi_startproc comes before, and the function has no unwind table");
    assembler->rest = SPAN("");
    return;
  }
  if (frame ? frame->piece != assembler->piece : assembler->section != 0)
    asm_fail(assembler, "the frame began in another section");
  if ((assembler->piece->bytes.length - unwind->offset) % unwind->convention->code_step)
    asm_fail(assembler, "the code before it is not aligned");
  unwind_advance(unwind, (uint32_t)assembler->piece->bytes.length);
  add_rule(assembler, unwind, name);
}

bool asm_frame_directive(struct assembler *assembler, struct span name) {
  if (!span_take(&name, ".cfi_")) return false;
  if (span_is(name, "sections"))
    choose_sections(assembler);
  else if (span_is(name, "startproc"))
    open_frame(assembler);
  else if (!describe_entry(assembler, name))
    describe_place(assembler, name);
  return true;
}
