#include "targets/mips/machine/writer.h"

#include <inttypes.h>

#include "base/sort.h"
#include "targets/mips/machine/object.h"

const struct mips_modifier_info mips_modifiers[MIPS_MODIFIER_COUNT] = {
    [MIPS_PLAIN] = {"", "", R_MIPS_NONE},
    [MIPS_HI] = {"%hi(", ")", R_MIPS_HI16},
    [MIPS_LO] = {"%lo(", ")", R_MIPS_LO16},
    [MIPS_HIGHER] = {"%higher(", ")", R_MIPS_HIGHER},
    [MIPS_HIGHEST] = {"%highest(", ")", R_MIPS_HIGHEST},
    [MIPS_GOT] = {"%got(", ")", R_MIPS_GOT16},
    [MIPS_GOT_DISP] = {"%got_disp(", ")", R_MIPS_GOT_DISP},
    [MIPS_GOT_PAGE] = {"%got_page(", ")", R_MIPS_GOT_PAGE},
    [MIPS_GOT_OFST] = {"%got_ofst(", ")", R_MIPS_GOT_OFST},
    [MIPS_CALL16] = {"%call16(", ")", R_MIPS_CALL16},
    [MIPS_GOT_HI] = {"%got_hi(", ")", R_MIPS_GOT_HI16},
    [MIPS_GOT_LO] = {"%got_lo(", ")", R_MIPS_GOT_LO16},
    [MIPS_CALL_HI] = {"%call_hi(", ")", R_MIPS_CALL_HI16},
    [MIPS_CALL_LO] = {"%call_lo(", ")", R_MIPS_CALL_LO16},
    [MIPS_TLSGD] = {"%tlsgd(", ")", R_MIPS_TLS_GD},
    [MIPS_TLSLDM] = {"%tlsldm(", ")", R_MIPS_TLS_LDM},
    [MIPS_DTPREL_HI] = {"%dtprel_hi(", ")", R_MIPS_TLS_DTPREL_HI16},
    [MIPS_DTPREL_LO] = {"%dtprel_lo(", ")", R_MIPS_TLS_DTPREL_LO16},
    [MIPS_GOTTPREL] = {"%gottprel(", ")", R_MIPS_TLS_GOTTPREL},
    [MIPS_TPREL_HI] = {"%tprel_hi(", ")", R_MIPS_TLS_TPREL_HI16},
    [MIPS_TPREL_LO] = {"%tprel_lo(", ")", R_MIPS_TLS_TPREL_LO16},
    [MIPS_GP_REL] = {"%gp_rel(", ")", R_MIPS_GPREL16},
    [MIPS_GP_OFFSET_HI] = {"%hi(%neg(%gp_rel(", ")))", COMPOSED_RELOCATION(R_MIPS_GPREL16, R_MIPS_SUB, R_MIPS_HI16)},
    [MIPS_GP_OFFSET_LO] = {"%lo(%neg(%gp_rel(", ")))", COMPOSED_RELOCATION(R_MIPS_GPREL16, R_MIPS_SUB, R_MIPS_LO16)},
    [MIPS_PCREL_HI] = {"%pcrel_hi(", ")", MIPS_PCHI16},
    [MIPS_PCREL_LO] = {"%pcrel_lo(", ")", MIPS_PCLO16}};

uint32_t mips_modified_bits(unsigned modifier, int64_t value) {
  /* Each lower part is added with its sign, which the rounding makes up for. */
  uint64_t bits = (uint64_t)value;
  switch (modifier) {
  case MIPS_HI:
  case MIPS_GOT:
  case MIPS_PCREL_HI: return (bits + 0x8000) >> 16 & 0xffff;
  case MIPS_HIGHER: return (bits + 0x80008000) >> 32 & 0xffff;
  case MIPS_HIGHEST: return (bits + 0x800080008000) >> 48 & 0xffff;
  default: return bits & 0xffff;
  }
}

void mips_write_described(struct mips_writer *writer, unsigned opcode, uint32_t word, struct span expression) {
  fragment_integer(writer->fragment, writer->piece, word, 4);
  if (writer->has_text) mips_print_instruction(&writer->piece->text, opcode, word, expression);
}

void mips_write(struct mips_writer *writer, unsigned opcode, uint32_t word) {
  mips_write_described(writer, opcode, word, (struct span){0});
}

struct span mips_describe(const struct fragment *fragment, unsigned modifier, symbol_ref symbol, int64_t addend) {
  struct buffer text = {.arena = fragment->arena};
  buffer_text(&text, mips_modifiers[modifier].opening);
  fragment_print_symbol(fragment, &text, symbol);
  if (addend) buffer_print(&text, "%+" PRId64, addend);
  buffer_text(&text, mips_modifiers[modifier].closing);
  return buffer_span(&text);
}

void mips_write_relocated(struct mips_writer *writer, unsigned opcode, uint32_t word, unsigned modifier,
                          symbol_ref symbol, int64_t addend) {
  const struct fragment *fragment = writer->fragment;
  struct piece *piece = writer->piece;
  uint64_t offset = piece->bytes.length;
  if (modifier && !fragment->context->format->has_addends) {
    bool is_paired = modifier == MIPS_HI || modifier == MIPS_LO || modifier == MIPS_GOT || modifier >= MIPS_PCREL_HI;
    if (!is_paired && !fits_signed(addend, 16))
      fail(fragment->arena->failure, FAILURE_UNSUPPORTED, "the offset in '%.*s' does not fit an o32 relocation",
           SPAN_ARGUMENTS(mips_describe(fragment, modifier, symbol, addend)));
    word |= mips_modified_bits(modifier, addend);
  }
  mips_write_described(writer, opcode, word,
                       writer->has_text ? mips_describe(fragment, modifier, symbol, addend) : (struct span){0});
  if (modifier)
    piece_relocate(piece, offset, mips_modifiers[modifier].type, symbol, addend);
  else
    mips_relocate_branch(fragment, piece, offset, opcode, symbol, addend);
}

void mips_write_call_hint(struct mips_writer *writer, symbol_ref callee) {
  struct piece *piece = writer->piece;
  piece_relocate(piece, piece->bytes.length, R_MIPS_JALR, callee, 0);
  if (writer->has_text)
    buffer_print(&piece->text, "\t.reloc\t1f, R_MIPS_JALR, %.*s\n1:",
                 SPAN_ARGUMENTS(mips_describe(writer->fragment, MIPS_PLAIN, callee, 0)));
}

void mips_patch(const struct fragment *fragment, struct piece *piece, uint64_t offset, uint32_t mask, uint32_t bits) {
  bool is_big_endian = fragment->context->format->is_big_endian;
  uint8_t *place = piece->bytes.data + offset;
  store_integer(place, (load_integer(place, 4, is_big_endian) & ~mask) | (bits & mask), 4, is_big_endian);
}

/* A target is always the last operand. */
static unsigned target_field(unsigned opcode) {
  const uint8_t *field = mips_row(opcode)->fields;
  while (field[1]) field++;
  return *field;
}

static void patch_field(const struct fragment *fragment, struct piece *piece, uint64_t offset,
                        const struct mips_field *field, int64_t value) {
  mips_patch(fragment, piece, offset, (1U << field->width) - 1, mips_field_bits(field, value));
}

bool mips_patch_branch(const struct fragment *fragment, struct piece *piece, uint64_t offset, unsigned opcode,
                       uint64_t target) {
  const struct mips_field *field = &mips_fields[target_field(opcode)];
  int64_t distance = (int64_t)(target - offset - 4);
  patch_field(fragment, piece, offset, field, distance);
  return mips_field_holds(field, distance);
}

void mips_relocate_branch(const struct fragment *fragment, struct piece *piece, uint64_t offset, unsigned opcode,
                          symbol_ref symbol, int64_t addend) {
  unsigned field = target_field(opcode);
  ensure(fragment->arena->failure, mips_fields[field].kind == KIND_TARGET);
  uint32_t type = field == FIELD_REGION26   ? R_MIPS_26
                  : field == FIELD_TARGET16 ? R_MIPS_PC16
                  : field == FIELD_TARGET21 ? MIPS_PC21
                                            : MIPS_PC26;
  if (field != FIELD_REGION26) addend -= 4;
  if (!fragment->context->format->has_addends) patch_field(fragment, piece, offset, &mips_fields[field], addend);
  piece_relocate(piece, offset, type, symbol, addend);
}

static bool is_high_part(const struct relocation *entry) {
  return entry->type == R_MIPS_HI16 || entry->type == R_MIPS_GOT16;
}

/* Only a local symbol's entry in the GOT is a page, to which a low part adds. */
static bool needs_pairing(const struct fragment *fragment, const struct relocation *entry) {
  if (entry->type != R_MIPS_GOT16) return entry->type == R_MIPS_HI16 || entry->type == R_MIPS_LO16;
  return symbol_kind(entry->symbol) != SYMBOL_GLOBAL ||
         fragment->context->symbols[symbol_index(entry->symbol)].attributes.binding <= BINDING_LOCAL;
}

/* One symbol's entries, by addend and with high parts first. Low parts may share a high part of a smaller addend only
 * where the high bits agree, so the next low part in this order always gives the right ones. */
static void pair_run(const struct fragment *fragment, struct piece *piece, struct relocation *run, uint32_t count) {
  uint32_t end = count;
  while (end && is_high_part(&run[end - 1])) end--;
  if (!end) return;
  struct relocation last_low = run[end - 1];
  memmove(run + end - 1, run + end, (count - end) * sizeof *run);
  run[count - 1] = last_low;

  int64_t addend = last_low.addend;
  for (struct relocation *entry = run + count; entry-- > run;) {
    if (!is_high_part(entry))
      addend = entry->addend;
    else if (entry->addend != addend)
      mips_patch(fragment, piece, entry->offset, 0xffff, mips_modified_bits(MIPS_HI, addend));
  }
}

/* An entry that needs pairing, in a list of its symbol's. */
struct part {
  struct relocation entry;
  uint32_t next; /* or MAP_ABSENT */
  bool is_taken;
};

static uint32_t take_list(struct arena *arena, struct part *parts, uint32_t first, struct keyed *order) {
  uint32_t count = 0;
  for (uint32_t at = first; at != MAP_ABSENT; at = parts[at].next) {
    const struct relocation *entry = &parts[at].entry;
    order[count++] = (struct keyed){(uint64_t)(entry->addend - INT32_MIN) << 1 | !is_high_part(entry), at};
    parts[at].is_taken = true;
  }
  sort_keyed(arena, order, count);
  return count;
}

/* Moves each high part to just before its low part. Returns false if one has none close behind it, which is rare. */
static bool pair_neighbours(const struct fragment *fragment, struct piece *piece) {
  enum { REACH = 32 };
  struct relocation *first = piece->relocations.items, *end = first + piece->relocations.count;
  for (struct relocation *entry = end; entry-- > first;) {
    if (!is_high_part(entry) || !needs_pairing(fragment, entry)) continue;
    struct relocation high = *entry, *place = entry, *last = entry + min_u64(REACH, (uint64_t)(end - 1 - entry));
    for (; place < last; place++) {
      const struct relocation *next = place + 1;
      if ((next->type == R_MIPS_LO16) & (next->symbol == high.symbol) & (next->addend == high.addend)) break;
      *place = *next;
    }
    *place = high;
    if (place == last) return false;
  }
  return true;
}

void mips_pair_relocations(const struct fragment *fragment, struct piece *piece) {
  struct arena *arena = fragment->arena;
  uint32_t total = piece->relocations.count, count = 0;
  if (fragment->context->format->has_addends || total < 2 || pair_neighbours(fragment, piece)) return;
  struct arena_mark mark = arena_mark(arena);
  struct relocation *out = piece->relocations.items;
  struct part *parts = arena_raw(arena, struct part, total);
  struct number_map latest = {0};
  array_for_each (entry, &piece->relocations) {
    if (!needs_pairing(fragment, entry)) {
      *out++ = *entry;
      continue;
    }
    uint32_t *last = number_map_at(arena, &latest, entry->symbol);
    if (*last != MAP_ABSENT) parts[*last].next = count;
    parts[ *last = count++] = (struct part){*entry, MAP_ABSENT, false};
  }
  struct keyed *order = arena_raw(arena, struct keyed, count);
  for (uint32_t first = 0; first < count; first++) {
    if (parts[first].is_taken) continue;
    uint32_t length = take_list(arena, parts, first, order);
    for (uint32_t i = 0; i < length; i++) out[i] = parts[order[i].value].entry;
    pair_run(fragment, piece, out, length);
    out += length;
  }
  arena_rewind(arena, mark);
}
