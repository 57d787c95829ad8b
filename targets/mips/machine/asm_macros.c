/* Statements that stand for other instructions. */
#include "targets/mips/machine/parse.h"

#include <inttypes.h>

static void print_temporary(struct mips_assembler *assembler, struct buffer *text) {
  if (!assembler->mode.temporary) asm_fail(&assembler->base, "the macro needs $at, but '.set noat' is in force");
  mips_print_register(text, assembler->mode.temporary);
}

void mips_run_template(struct mips_assembler *assembler, const char *template, const struct statement *statement) {
  struct assembler *base = &assembler->base;
  struct buffer text = {.arena = base->fragment->arena};
  bool is_wide = assembler->cpu->abi == MIPS_N64;
  for (const char *at = template; *at; at++) {
    if (at[0] == '$' && at[1] == '1') {
      print_temporary(assembler, &text);
      at++;
      continue;
    }
    if (*at != '%') {
      buffer_byte(&text, (uint8_t)*at);
      continue;
    }
    switch (*++at) {
    case '%': buffer_byte(&text, '%'); break;
    case 'd': buffer_text(&text, is_wide ? "d" : ""); break;
    case 'w': buffer_text(&text, is_wide ? "d" : "w"); break;
    case 'l': buffer_text(&text, assembler->cpu->is_big_endian ? "0" : "1"); break;
    case 'm': buffer_append(&text, statement->mnemonic.data, statement->mnemonic.length); break;
    default: buffer_print(&text, "%.*s", SPAN_ARGUMENTS(statement->arguments[*at - '0'].text));
    }
  }
  asm_run(base, buffer_span(&text));
}

static bool has_shape(const struct statement *statement, const char *shape) {
  if (statement->count != strlen(shape)) return false;
  for (unsigned i = 0; i < statement->count; i++) {
    const struct argument *argument = &statement->arguments[i];
    char letter = (char)(argument->enclosure == '(' ? 'b' : argument->reg ? 'r' : argument->value.symbol ? 's' : 'c');
    if (letter != shape[i] && (shape[i] != '.' || letter == 'b')) return false;
  }
  return true;
}

static const char *find_template(const struct statement *statement) {
  static const struct {
    const char *mnemonic, *shape, *template;
  } macros[] = {
#define MACRO(mnemonic, shape, template) {mnemonic, shape, template},
#include "targets/mips/machine/asm_macros.def"
#undef MACRO
  };
  for (size_t i = 0; i < COUNT_OF(macros); i++)
    if (span_is(statement->mnemonic, macros[i].mnemonic) && has_shape(statement, macros[i].shape))
      return macros[i].template;
  return NULL;
}

static void load_constant(struct mips_assembler *assembler, const struct statement *statement) {
  int64_t value = statement->arguments[1].value.number;
  if (span_is(statement->mnemonic, "li") && fits_unsigned((uint64_t)value, 32)) value = (int32_t)value;
  struct mips_constant_step steps[MIPS_MAX_CONSTANT_STEPS];
  unsigned count = mips_constant_steps(value, steps);
  struct buffer template = {.arena = assembler->base.fragment->arena};
  for (unsigned i = 0; i < count; i++)
    buffer_print(&template, "%s %%0,%s%d;", mips_row(steps[i].opcode)->info.name,
                 steps[i].opcode == MIPS_LUI ? ""
                 : i                         ? "%0,"
                                             : "$0,",
                 steps[i].immediate);
  mips_run_template(assembler, (const char *)template.data, statement);
}

/* %got_disp suits local and global symbols alike, and one pass cannot tell them apart. */
static void load_address(struct mips_assembler *assembler, const struct statement *statement) {
  const struct mips_subtarget *cpu = &assembler->mode.cpu;
  struct asm_value value = statement->arguments[1].value;
  struct buffer template = {.arena = assembler->base.fragment->arena};
  if (cpu->is_pic) {
    buffer_print(&template, "l%%w %%0,%%%%got_disp(%%1-(%" PRId64 "))($gp)", value.number);
    if (value.number) buffer_print(&template, ";%%daddu %%0,%%0,%" PRId64, value.number);
  } else if (cpu->has_32_bit_symbols) {
    buffer_print(&template, "%s", "lui %0,%%hi(%1);%daddiu %0,%0,%%lo(%1)");
  } else {
    buffer_print(&template, "%s",
                 "lui %0,%%highest(%1);daddiu %0,%0,%%higher(%1);dsll %0,%0,16;"
                 "daddiu %0,%0,%%hi(%1);dsll %0,%0,16;daddiu %0,%0,%%lo(%1)");
  }
  mips_run_template(assembler, (const char *)template.data, statement);
}

static void call_through_table(struct mips_assembler *assembler, const struct statement *statement) {
  struct statement call = *statement;
  call.arguments[1].text = assembler->gp_home;
  mips_run_template(assembler, "la $25,%0;jalr $25", &call);
  if (assembler->cpu->abi == MIPS_O32 && assembler->gp_home.length)
    mips_run_template(assembler, assembler->mode.keeps_order ? "nop;lw $gp,%1($sp)" : "lw $gp,%1($sp)", &call);
}

/* An operation on three registers, given a constant for the last; or one on a constant that does not fit. */
static bool expand_constant_operand(struct mips_assembler *assembler, const struct statement *statement) {
  static const struct {
    const char *on_registers, *on_constant;
    bool negates;
  } pairs[] = {
      {"addu", "addiu", false}, {"daddu", "daddiu", false}, {"add", "addi", false},    {"dadd", "daddi", false},
      {"and", "andi", false},   {"or", "ori", false},       {"xor", "xori", false},    {"slt", "slti", false},
      {"sltu", "sltiu", false}, {"subu", "addiu", true},    {"dsubu", "daddiu", true}, {"sub", "addi", true},
      {"dsub", "daddi", true},  {"nor", NULL, false},       {"mul", NULL, false},      {"dmul", NULL, false}};
  for (size_t i = 0; i < COUNT_OF(pairs); i++) {
    bool has_constant_form = pairs[i].on_constant != NULL;
    if (!span_is(statement->mnemonic, pairs[i].on_registers) &&
        !(has_constant_form && span_is(statement->mnemonic, pairs[i].on_constant)))
      continue;
    struct statement changed = *statement;
    if (has_constant_form && (is_constant(&changed.arguments[2]) || !pairs[i].negates)) {
      changed.mnemonic = span_of(pairs[i].on_constant);
      if (pairs[i].negates) changed.arguments[2].value.number = (int64_t) - (uint64_t)changed.arguments[2].value.number;
      if (mips_write_statement(assembler, &changed)) return true;
    }
    if (!is_constant(&statement->arguments[2])) return false;
    changed.mnemonic = span_of(pairs[i].on_registers);
    /* Logic and the 64-bit operations see the whole register. */
    bool is_wide = assembler->cpu->has_64_bit_registers && !strstr("addu subu mul", pairs[i].on_registers);
    mips_run_template(assembler, is_wide ? "dli $1,%2;%m %0,%1,$1" : "li $1,%2;%m %0,%1,$1", &changed);
    return true;
  }
  return false;
}

/* A load or a store at an address that its offset field cannot give. */
static bool expand_access(struct mips_assembler *assembler, const struct statement *statement) {
  bool has_base = has_shape(statement, "r.b");
  if ((!has_base && !has_shape(statement, "r.")) || statement->arguments[1].reg || statement->arguments[1].modifier)
    return false;
  struct statement near = *statement;
  near.arguments[1] = (struct argument){.text = SPAN("0")};
  near.arguments[2] = (struct argument){.text = SPAN("$1"), .reg = assembler->mode.temporary, .enclosure = '('};
  near.count = 3;
  if (has_base && statement->arguments[2].reg == assembler->mode.temporary) return false;
  mips_run_template(assembler, has_base ? "la $1,%1;%daddu $1,$1,%2" : "la $1,%1", statement);
  return mips_write_statement(assembler, &near);
}

/* `op a,b` for `op a,a,b`. */
static bool omits_source(const struct mips_row *row, const struct statement *statement) {
  const struct mips_field *second = &mips_fields[row->fields[1]], *third = &mips_fields[row->fields[2]];
  return has_shape(statement, "r.") && mips_fields[row->fields[0]].flags & FIELD_WRITTEN &&
         second->kind == mips_fields[row->fields[0]].kind && third->width && third->kind != KIND_FCC;
}

bool mips_expand_statement(struct mips_assembler *assembler, const struct statement *statement) {
  struct span mnemonic = statement->mnemonic;
  const char *template = find_template(statement);
  const struct mips_row *row = mips_find_mnemonic(mnemonic);
  if (template)
    mips_run_template(assembler, template, statement);
  else if ((span_is(mnemonic, "li") || span_is(mnemonic, "dli")) && has_shape(statement, "rc"))
    load_constant(assembler, statement);
  else if (span_is(mnemonic, "la") && has_shape(statement, "rs"))
    load_address(assembler, statement);
  else if (span_is(mnemonic, "jal") && has_shape(statement, "s"))
    call_through_table(assembler, statement);
  else if (row && mips_fields[row->fields[1]].flags & FIELD_IS_BASE)
    return expand_access(assembler, statement);
  else if (row && omits_source(row, statement))
    mips_run_template(assembler, "%m %0,%0,%1", statement);
  else
    return has_shape(statement, "rr.") && !statement->arguments[2].reg && expand_constant_operand(assembler, statement);
  return true;
}
