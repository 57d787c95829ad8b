/* From a statement to the row of the instruction table that it matches. */
#include "targets/mips/machine/parse.h"

#include <pthread.h>

register_id mips_take_register(struct mips_assembler *assembler) {
  struct assembler *base = &assembler->base;
  struct span before = base->rest;
  register_id reg =
      asm_take(base, "$") ? mips_find_register(asm_take_name(base), assembler->cpu->abi == MIPS_O32) : NO_REGISTER;
  if (!reg) base->rest = before;
  return reg;
}

static void take_value(struct assembler *base, struct argument *argument) {
  /* Backward, because the nested modifiers come late and start as others do. */
  if (asm_peek(base) == '%')
    for (argument->modifier = MIPS_MODIFIER_COUNT - 1; argument->modifier; argument->modifier--)
      if (asm_take(base, mips_modifiers[argument->modifier].opening)) break;
  argument->value = asm_expression(base);
  if (argument->value.minus) argument->value = asm_foresee(base, argument->value);
  if (argument->value.minus) asm_fail(base, "the two symbols are not in one section");
  if (argument->value.symbol && !fits_signed(argument->value.number, 48))
    asm_fail(base, "the offset from the symbol is over the limit of 48 bits");
  if (!argument->modifier) return;
  asm_expect(base, mips_modifiers[argument->modifier].closing);
  if (argument->value.symbol) return;
  if (argument->modifier > MIPS_HIGHEST) asm_fail(base, "the modifier needs a symbol");
  argument->value.number = mips_modified_bits(argument->modifier, argument->value.number);
}

static struct argument *add_argument(struct assembler *base, struct statement *statement) {
  if (statement->count == MAX_ARGUMENTS) asm_fail(base, "too many operands");
  return &statement->arguments[statement->count++];
}

static void take_argument(struct mips_assembler *assembler, struct statement *statement, char enclosure) {
  struct assembler *base = &assembler->base;
  struct argument *argument = add_argument(base, statement);
  asm_peek(base);
  const char *start = base->rest.data;
  argument->enclosure = enclosure;
  argument->reg = mips_take_register(assembler);
  if (!argument->reg) take_value(base, argument);
  argument->text = (struct span){start, (size_t)(base->rest.data - start)};
  if (enclosure) asm_expect(base, enclosure == '(' ? ")" : "]");
}

static bool is_at_base(struct mips_assembler *assembler) {
  struct span before = assembler->base.rest;
  bool is_base = asm_take(&assembler->base, "(") && mips_take_register(assembler);
  assembler->base.rest = before;
  return is_base;
}

void mips_parse_arguments(struct mips_assembler *assembler, struct statement *statement) {
  struct assembler *base = &assembler->base;
  if (!asm_peek(base)) return;
  do {
    if (is_at_base(assembler))
      add_argument(base, statement)->text = SPAN("0");
    else
      take_argument(assembler, statement, 0);
    if (asm_take(base, "("))
      take_argument(assembler, statement, '(');
    else if (asm_take(base, "["))
      take_argument(assembler, statement, '[');
  } while (asm_take(base, ","));
}

static bool suits_kind(const struct mips_field *field, const struct argument *argument) {
  if (argument->enclosure != (field->flags & FIELD_IS_BASE ? '(' : field->flags & FIELD_IS_LANE ? '[' : 0))
    return false;
  bool is_numeral = mips_is_gpr(argument->reg) && argument->text.data[1] <= '9';
  switch (field->kind) {
  case KIND_GPR: return mips_is_gpr(argument->reg);
  case KIND_FPR: return mips_is_fpr(argument->reg) && argument->text.data[1] == 'f';
  case KIND_VECTOR: return mips_is_fpr(argument->reg) && argument->text.data[1] == 'w';
  case KIND_ACC: return mips_is_acc(argument->reg);
  case KIND_FCC: return argument->reg >= MIPS_FCC(0);
  case KIND_ZERO: return argument->reg == MIPS_ZERO;
  case KIND_CONTROL: return is_numeral || mips_is_fpr(argument->reg);
  case KIND_TARGET: return !argument->reg && !argument->modifier;
  default: return is_constant(argument) || (argument->modifier && field->flags & FIELD_RELOCATABLE);
  }
}

struct match {
  unsigned opcode;
  int64_t values[MIPS_MAX_OPERANDS]; /* in the order of the row's fields */
  const struct argument *symbolic;   /* the one that names a symbol, or NULL */
};

static int64_t value_for(const struct mips_assembler *assembler, const struct mips_field *field,
                         const struct argument *argument) {
  int64_t number = argument->value.number;
  if (argument->reg) return mips_register_number(argument->reg);
  if (argument->value.symbol) return 0;
  if (!(field->flags & FIELD_SIGNED)) return number;
  if (argument->modifier) return (int16_t)number;
  return !assembler->cpu->has_64_bit_registers && fits_unsigned((uint64_t)number, 32) ? (int32_t)number : number;
}

static bool bind_arguments(const struct mips_assembler *assembler, const struct statement *statement,
                           struct match *match) {
  const struct mips_row *row = mips_row(match->opcode);
  const struct argument *argument = statement->arguments, *end = argument + statement->count;
  uint8_t names[MIPS_MAX_OPERANDS + 1];
  mips_written_fields(row, names);
  for (const uint8_t *name = names; *name; name++) {
    const struct mips_field *field = &mips_fields[*name];
    if (field->kind == KIND_HIDDEN) continue;
    if (argument == end || !suits_kind(field, argument)) {
      if (field->flags & FIELD_OPTIONAL) continue;
      return false;
    }
    const uint8_t *place = memchr(row->fields, *name, sizeof row->fields);
    match->values[place - row->fields] = value_for(assembler, field, argument);
    if (argument->value.symbol) match->symbolic = argument;
    argument++;
    if (!(field->flags & FIELD_HAS_LANE_0)) continue;
    if (argument == end || argument->enclosure != '[' || !is_constant(argument) || argument->value.number) return false;
    argument++;
  }
  return argument == end;
}

static bool choose_form(struct match *match) {
  const uint8_t *names = mips_row(match->opcode)->fields;
  struct operand operands[MIPS_MAX_OPERANDS] = {0};
  for (unsigned i = 0; names[i]; i++) {
    if (!fits_signed(match->values[i], 32)) return false;
    bool is_register = mips_fields[names[i]].kind == KIND_GPR;
    operands[i] =
        is_register ? register_operand((register_id)MIPS_GPR(match->values[i])) : immediate_operand(match->values[i]);
  }
  bool is_branch = mips_is_conditional(match->opcode);
  match->opcode = mips_choose_form(match->opcode, operands);
  for (unsigned i = 0; i < MIPS_MAX_OPERANDS; i++)
    match->values[i] = operands[i].reg ? (int32_t)mips_register_number(operands[i].reg) : (int32_t)operands[i].value;
  return !is_branch || mips_properties(match->opcode) & MIPS_HAS_FORBIDDEN_SLOT;
}

static bool values_fit(const struct match *match, unsigned abilities) {
  const struct mips_row *row = mips_row(match->opcode);
  for (unsigned i = 0; row->fields[i]; i++) {
    const struct mips_field *field = &mips_fields[row->fields[i]];
    int64_t value = match->values[i];
    if (!fits_signed(value, 32) ||
        (field->kind == KIND_ACC && value && !(abilities & (MIPS_NEEDS_DSP | MIPS_NEEDS_MT))))
      return false;
    if (field->kind == KIND_FCC && value && !(abilities & MIPS_NEEDS_MIPS4)) return false;
    if (row->fields[i] == FIELD_RT && row->fields[0] == FIELD_RT_OUT && value != match->values[0]) return false;
    if (i && field->flags & FIELD_ADDS_PREVIOUS)
      value = value > 0 && value <= INT32_MAX ? value + match->values[i - 1] : -1;
    if (!mips_field_holds(field, value)) return false;
  }
  return true;
}

static void write_match(struct mips_assembler *assembler, struct mips_writer *writer, const struct match *match) {
  struct assembler *base = &assembler->base;
  const struct argument *symbolic = match->symbolic;
  uint32_t word = mips_encode(match->opcode, match->values);
  if (!symbolic) {
    mips_write(writer, match->opcode, word);
    return;
  }
  symbol_ref symbol = base->symbols.items[symbolic->value.symbol].ref;
  if (symbolic->modifier) {
    mips_write_relocated(writer, match->opcode, word, symbolic->modifier, symbol, symbolic->value.number);
    return;
  }
  array_push(base->fragment->arena, &assembler->branches,
             (struct pending_branch){base->piece, base->piece->bytes.length, match->opcode, symbolic->value});
  mips_write_described(writer, match->opcode, word,
                       mips_describe(base->fragment, MIPS_PLAIN, symbol, symbolic->value.number));
}

static void write_in_mode(struct mips_assembler *assembler, const struct match *match) {
  const struct assembler *base = &assembler->base;
  struct mips_writer writer = {base->fragment, base->piece, base->has_text};
  uint32_t modules = mips_row(match->opcode)->needs & MIPS_NEEDS_MODULE;
  /* Text sets the mode once only for the piece where it started, and for the target's own CPU. */
  bool needs_mode = base->has_text && (base->section || modules ||
                                       mips_abilities(&assembler->mode.cpu) != mips_abilities(assembler->cpu));
  if (needs_mode) mips_start_text(&writer, &assembler->mode.cpu);
  for (const struct mips_module *module = mips_modules; needs_mode && module->name; module++)
    if (modules & module->need) buffer_print(&writer.piece->text, "\t.set\t%s\n", module->name);
  write_match(assembler, &writer, match);
  bool has_slot = mips_properties(match->opcode) & (MIPS_HAS_DELAY_SLOT | MIPS_HAS_FORBIDDEN_SLOT);
  unsigned nops = has_slot ? 1 : mips_exposed_delay(assembler->cpu, match->opcode);
  for (; nops && !assembler->mode.keeps_order; nops--) mips_write(&writer, MIPS_NOP, 0);
  if (needs_mode) mips_end_text(&writer);
}

/* The rows by mnemonic. It is a function of the table alone, which C cannot hash as it compiles. */
enum { BUCKET_COUNT = 2048, NO_ROW = COUNT_OF(mips_rows) };
static uint16_t first_in_bucket[BUCKET_COUNT], next_in_bucket[NO_ROW];

static uint16_t *bucket_of(struct span mnemonic) {
  return &first_in_bucket[hash_bytes(mnemonic.data, mnemonic.length) % BUCKET_COUNT];
}

static void index_mnemonics(void) {
  for (unsigned i = 0; i < BUCKET_COUNT; i++) first_in_bucket[i] = NO_ROW;
  for (uint16_t row = NO_ROW; row--;) {
    if (mips_rows[row].info.properties & MIPS_IS_PSEUDO) continue;
    uint16_t *first = bucket_of(span_of(mips_rows[row].info.name));
    next_in_bucket[row] = *first;
    *first = row;
  }
}

static const struct mips_row *first_match(struct span mnemonic, unsigned row) {
  while (row != NO_ROW && !span_is(mnemonic, mips_rows[row].info.name)) row = next_in_bucket[row];
  return row == NO_ROW ? NULL : &mips_rows[row];
}

static const struct mips_row *next_row(struct span mnemonic, const struct mips_row *row) {
  return first_match(mnemonic, next_in_bucket[row - mips_rows]);
}

const struct mips_row *mips_find_mnemonic(struct span mnemonic) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, index_mnemonics);
  return first_match(mnemonic, *bucket_of(mnemonic));
}

bool mips_write_statement(struct mips_assembler *assembler, const struct statement *statement) {
  unsigned abilities = mips_abilities(&assembler->mode.cpu);
  for (const struct mips_row *row = mips_find_mnemonic(statement->mnemonic); row;
       row = next_row(statement->mnemonic, row)) {
    struct match match = {.opcode = M_FIRST_TARGET + (unsigned)(row - mips_rows)};
    if (row->needs & ~abilities || !bind_arguments(assembler, statement, &match)) continue;
    if ((row->info.properties & MIPS_HAS_FORMS && !choose_form(&match)) || !values_fit(&match, abilities)) continue;
    write_in_mode(assembler, &match);
    return true;
  }
  return false;
}

static const char *explain_refusal(const struct mips_assembler *assembler, struct span mnemonic) {
  const struct mips_row *row = mips_find_mnemonic(mnemonic);
  if (!row) return "unknown instruction, or wrong operands for a macro";
  while (row && row->needs & ~mips_abilities(&assembler->mode.cpu)) row = next_row(mnemonic, row);
  return row ? "the operands do not suit the instruction" : "the CPU does not have this instruction";
}

void mips_parse_instruction(struct assembler *base, struct span mnemonic) {
  struct mips_assembler *assembler = (struct mips_assembler *)base;
  struct statement statement = {.mnemonic = mnemonic};
  if (base->piece->bytes.length % 4 || base->piece->alignment < 4) asm_align_with_labels(base, 4);
  mips_parse_arguments(assembler, &statement);
  if (asm_peek(base)) asm_fail(base, "unexpected text at the end");
  /* Position-independent code cannot hold the address that j and jal take. */
  bool is_absolute = assembler->mode.cpu.is_pic && (span_is(mnemonic, "j") || span_is(mnemonic, "jal"));
  if ((is_absolute || !mips_write_statement(assembler, &statement)) && !mips_expand_statement(assembler, &statement))
    asm_fail(base, explain_refusal(assembler, mnemonic));
}
