/* Forward references. The real pass writes into a function as it is emitted, so it cannot be repeated. Instead, the
 * first time that it needs a later value, all the source is assembled on the side until its symbols settle. At the end
 * the real pass checks each value that it was told. */
#include "machine/assembler/assembler.h"

enum { MOST_REHEARSALS = 32 };

static void replay(struct assembler *copy, const struct assembler *real) {
  const struct machine_code *code = real->code;
  if (!code) {
    assemble_text(copy, real->text);
    return;
  }
  array_for_each (id, &code->order) {
    const struct machine_block *block = &code->blocks.items[*id];
    for (uint32_t i = block->first; i < block->end; i++)
      if (code->instructions.items[i].opcode == M_ASM)
        assemble_inline(copy, code, &code->instructions.items[i], real->print_operand);
  }
}

struct fragment *asm_scratch(struct arena *arena, const struct object_context *context, uint32_t number,
                             struct piece **piece) {
  struct fragment *scratch = arena_raw(arena, struct fragment, 1);
  fragment_init(scratch, arena, context, number);
  *piece = fragment_piece(scratch, standard_section(SECTION_TEXT), 4);
  return scratch;
}

static struct assembler *rehearse(const struct assembler *real, const struct assembler *earlier) {
  const struct fragment *fragment = real->fragment;
  struct piece *piece;
  struct fragment *scratch = asm_scratch(fragment->arena, fragment->context, fragment->number, &piece);
  piece->section = real->sections.items[0].piece->section;
  struct assembler *copy = real->extras.clone(real, scratch, piece);
  copy->module = real->module;
  copy->earlier = earlier;
  copy->is_rehearsal = true;
  replay(copy, real);
  return copy;
}

static bool is_same_value(struct asm_value a, struct asm_value b) {
  return a.number == b.number && a.symbol == b.symbol;
}

static bool has_settled(const struct assembler *pass) {
  const struct assembler *earlier = pass->earlier;
  if (!pass->has_looked_ahead) return true;
  if (!earlier || earlier->symbols.count != pass->symbols.count) return false;
  for (uint32_t i = 0; i < pass->symbols.count; i++) {
    const struct asm_symbol *now = &pass->symbols.items[i], *before = &earlier->symbols.items[i];
    if (!now->piece != !before->piece || now->is_assigned != before->is_assigned ||
        !is_same_value(now->value, before->value) || !is_same_value(now->first_value, before->first_value))
      return false;
  }
  return true;
}

/* An assembler that has been through the same source, with its output thrown away and its errors ignored. */
static const struct assembler *rehearse_until_settled(const struct assembler *assembler) {
  const struct assembler *pass = rehearse(assembler, NULL);
  for (unsigned count = 1; !has_settled(pass) && count < MOST_REHEARSALS; count++) pass = rehearse(assembler, pass);
  return pass;
}

const struct assembler *asm_survey_module(struct assembler *fresh, struct span text) {
  fresh->text = text;
  return rehearse_until_settled(fresh);
}

/* The symbol as the last rehearsal left it, or NULL. */
static const struct asm_symbol *rehearsed_symbol(struct assembler *assembler, uint32_t index) {
  if (!assembler->earlier && !assembler->is_rehearsal && assembler->extras.clone)
    assembler->earlier = rehearse_until_settled(assembler);
  const struct assembler *earlier = assembler->earlier;
  const struct asm_symbol *symbol = &assembler->symbols.items[index];
  if (!earlier) return NULL;
  index = symbol->name.data ? name_map_get(&earlier->symbol_indices, symbol->name)
                            : number_map_get(&earlier->numbered_labels, symbol->key);
  return index == MAP_ABSENT ? NULL : &earlier->symbols.items[index];
}

/* Where a symbol of a finished pass is: at an offset in a piece, or at a plain number if `piece` is NULL. */
struct place {
  const struct piece *piece;
  uint64_t offset;
  bool is_known;
};

static struct place place_of(const struct assembler *pass, const struct asm_symbol *symbol) {
  uint64_t offset = 0;
  for (unsigned steps = 0; symbol && symbol->is_assigned && steps < MOST_REHEARSALS; steps++) {
    offset += (uint64_t)symbol->first_value.number;
    if (!symbol->first_value.symbol) return (struct place){NULL, offset, true};
    symbol = &pass->symbols.items[symbol->first_value.symbol];
  }
  if (!symbol || !symbol->piece) return (struct place){0};
  return (struct place){symbol->piece, offset + (uint64_t)symbol->value.number, true};
}

static struct place foreseen_place(struct assembler *assembler, uint32_t index) {
  if (!index) return (struct place){.is_known = true};
  const struct asm_symbol *symbol = rehearsed_symbol(assembler, index);
  return place_of(assembler->earlier, symbol);
}

static struct place final_place(const struct assembler *assembler, uint32_t index) {
  return index ? place_of(assembler, &assembler->symbols.items[index]) : (struct place){.is_known = true};
}

static bool find_distance(struct place plus, struct place minus, int64_t *distance) {
  *distance = (int64_t)(plus.offset - minus.offset);
  return plus.is_known && minus.is_known && plus.piece == minus.piece;
}

struct asm_value asm_foresee(struct assembler *assembler, struct asm_value value) {
  if (!value.symbol && !value.minus) return value;
  /* Most lone symbols are another module's. One that is not gives itself away in asm_assign. */
  assembler->has_looked_ahead |= value.minus != 0;
  struct asm_guess guess = {
      .value = {0, value.symbol, value.minus}, .statement = assembler->statement, .details = assembler->details};
  struct place plus = foreseen_place(assembler, value.symbol), minus = foreseen_place(assembler, value.minus);
  if (!find_distance(plus, minus, &guess.value.number)) return value;
  array_push(assembler->fragment->arena, &assembler->guesses, guess);
  return (struct asm_value){.number = (int64_t)((uint64_t)value.number + (uint64_t)guess.value.number)};
}

void asm_check_guesses(struct assembler *assembler) {
  array_for_each (guess, &assembler->guesses) {
    int64_t distance;
    if (find_distance(final_place(assembler, guess->value.symbol), final_place(assembler, guess->value.minus),
                      &distance) &&
        distance == guess->value.number)
      continue;
    assembler->statement = guess->statement;
    assembler->details = guess->details;
    asm_fail(assembler, assembler->code ? "a later value depends on itself, or on the compiler's own code"
                                        : "a later value depends on itself");
  }
}
