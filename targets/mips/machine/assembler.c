/* The assembler's entry points, its directives for MIPS, and the operands of inline asm. */
#include "targets/mips/machine/parse.h"

/* Directives */

static bool is_among(struct span name, const char *const *names, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (span_is(name, names[i])) return true;
  return false;
}

static bool set_architecture(struct mips_assembler *assembler, struct span name) {
  static const char *const releases[] = {"", "r2", "r3", "r5", "r6"};
  struct mips_subtarget *cpu = &assembler->mode.cpu;
  if (!span_take(&name, "mips")) return false;
  if (span_is(name, "0")) {
    cpu->release = assembler->cpu->release;
    cpu->is_64_bit_cpu = assembler->cpu->is_64_bit_cpu;
    return true;
  }
  /* The instruction sets before the releases are all parts of MIPS64. */
  if (name.length == 1 && name.data[0] >= '1' && name.data[0] <= '5') {
    cpu->is_64_bit_cpu |= name.data[0] >= '3';
    return true;
  }
  bool is_64_bit = span_take(&name, "64");
  if (!is_64_bit && !span_take(&name, "32")) return false;
  if (!is_among(name, releases, COUNT_OF(releases))) return false;
  cpu->is_64_bit_cpu = is_64_bit || cpu->has_64_bit_registers;
  cpu->release = name.length ? name.data[1] & 7 : 1;
  return true;
}

static bool set_switch(struct asm_mode *mode, struct span name) {
  static const char *const ignored[] = {"macro", "volatile", "move", "bopt", "oddspreg"};
  bool is_on = !span_take(&name, "no");
  if (span_is(name, "reorder"))
    mode->keeps_order = !is_on;
  else if (span_is(name, "at"))
    mode->keeps_at = !is_on;
  else if (span_is(name, "msa"))
    mode->cpu.has_msa = is_on;
  else if (span_is(name, "dsp"))
    mode->cpu.has_dspr2 &= mode->cpu.has_dsp = is_on;
  else if (span_is(name, "dspr2"))
    mode->cpu.has_dsp |= mode->cpu.has_dspr2 = is_on;
  else if (span_is(name, "hardfloat") || span_is(name, "softfloat"))
    mode->cpu.is_soft_float = span_is(name, "softfloat");
  else if (span_is(name, "mips16") || span_is(name, "micromips"))
    return !is_on;
  else
    return is_among(name, ignored, COUNT_OF(ignored));
  return true;
}

/* False if it assigns a symbol instead. */
static bool set_mode(struct mips_assembler *assembler) {
  struct assembler *base = &assembler->base;
  if (base->rest.length && memchr(base->rest.data, ',', base->rest.length)) return false;
  struct span name = asm_take_name(base);
  if (span_is(name, "push")) {
    array_push(base->fragment->arena, &assembler->mode_stack, assembler->mode);
  } else if (span_is(name, "pop")) {
    if (!assembler->mode_stack.count) asm_fail(base, "no mode was pushed");
    assembler->mode = array_pop(&assembler->mode_stack);
  } else if (span_is(name, "fp") && asm_take(base, "=")) {
    asm_take_name(base);
  } else {
    if (span_is(name, "arch") && asm_take(base, "=")) name = asm_take_name(base);
    if (!set_architecture(assembler, name) && !set_switch(&assembler->mode, name))
      asm_fail(base, "the option is not supported");
  }
  return true;
}

/* .cpload, .cprestore, .cpsetup and .cpreturn, each of which only some ABIs heed. */
static void manage_global_pointer(struct mips_assembler *assembler, struct span name) {
  struct statement statement = {0};
  mips_parse_arguments(assembler, &statement);
  bool is_old = span_is(name, ".cpload") || span_is(name, ".cprestore");
  if (statement.count != (is_old ? 1 : span_is(name, ".cpsetup") ? 3 : 0)) asm_fail(&assembler->base, "wrong operands");
  if (!assembler->mode.cpu.is_pic || is_old != (assembler->cpu->abi == MIPS_O32)) return;
  if (span_is(name, ".cpload")) {
    mips_run_template(assembler, "lui $gp,%%hi(_gp_disp);addiu $gp,$gp,%%lo(_gp_disp);addu $gp,$gp,%0", &statement);
  } else if (span_is(name, ".cprestore")) {
    assembler->gp_home = statement.arguments[0].text;
    mips_run_template(assembler, "sw $gp,%0($sp)", &statement);
  } else if (span_is(name, ".cpsetup")) {
    assembler->gp_home = statement.arguments[1].text;
    mips_run_template(assembler, statement.arguments[1].reg ? "move %1,$gp" : "sd $gp,%1($sp)", &statement);
    mips_run_template(assembler,
                      "lui $gp,%%hi(%%neg(%%gp_rel(%2)));%daddiu $gp,$gp,%%lo(%%neg(%%gp_rel(%2)));%daddu $gp,$gp,%0",
                      &statement);
  } else {
    statement.arguments[0].text = assembler->gp_home;
    mips_run_template(assembler, span_starts_with(assembler->gp_home, SPAN("$")) ? "move $gp,%0" : "ld $gp,%0($sp)",
                      &statement);
  }
}

/* .ent and .end */
static void mark_function(struct assembler *base, bool is_end) {
  if (!asm_peek(base)) return;
  uint32_t index = asm_take_symbol(base);
  struct asm_symbol *symbol = &base->symbols.items[index];
  symbol->attributes.type = STT_FUNC;
  if (is_end && symbol->piece == base->piece) symbol->size = base->piece->bytes.length - (uint64_t)symbol->value.number;
  base->rest = SPAN("");
}

static bool run_directive(struct assembler *base, struct span name) {
  static const char *const ignored[] = {".frame", ".mask", ".fmask", ".abicalls", ".nan", ".module", ".insn"};
  static const struct {
    const char *name;
    uint8_t kind, size;
  } fields[] = {{".gpword", REFERENCE_BASE_RELATIVE, 4},
                {".gpdword", REFERENCE_BASE_RELATIVE, 8},
                {".dtprelword", REFERENCE_TLS_OFFSET, 4},
                {".dtpreldword", REFERENCE_TLS_OFFSET, 8}};
  struct mips_assembler *assembler = (struct mips_assembler *)base;
  for (size_t i = 0; i < COUNT_OF(fields); i++) {
    if (!span_is(name, fields[i].name)) continue;
    asm_fields(base, fields[i].kind, fields[i].size);
    return true;
  }
  if (is_among(name, ignored, COUNT_OF(ignored)))
    base->rest = SPAN("");
  else if (span_is(name, ".ent") || span_is(name, ".end"))
    mark_function(base, span_is(name, ".end"));
  else if (span_is(name, ".cpload") || span_is(name, ".cprestore") || span_is(name, ".cpsetup") ||
           span_is(name, ".cpreturn"))
    manage_global_pointer(assembler, name);
  else if (span_is(name, ".option") && asm_take(base, "pic"))
    assembler->mode.cpu.is_pic = asm_number(base) != 0;
  else
    return span_is(name, ".set") && set_mode(assembler);
  return true;
}

/* Operands of inline asm */

static bool print_immediate(int32_t value, char modifier, struct buffer *text) {
  if (modifier == 'X' || modifier == 'x')
    buffer_print(text, "0x%llx", modifier == 'x' ? value & 0xffffULL : (unsigned long long)value);
  else if (modifier == 'z' && !value)
    buffer_text(text, "$0");
  else if (modifier == 'y' && is_pow2((uint32_t)value))
    buffer_print(text, "%u", log2_floor((uint32_t)value));
  else if (modifier == 'd' || modifier == 'z' || modifier == 'm')
    buffer_print(text, "%lld", (long long)value - (modifier == 'm'));
  else
    return false;
  return true;
}

static bool print_operand(const struct machine_code *code, struct asm_reference reference, struct buffer *text) {
  bool is_big_endian = mips_subtarget_of(code->function)->is_big_endian;
  const struct operand *operand = reference.operands;
  char modifier = reference.modifier;
  if (operand->kind == OPERAND_IMMEDIATE) return print_immediate((int32_t)operand->value, modifier, text);
  if (operand->kind != OPERAND_REGISTER || (modifier && !strchr("DLMzwa", modifier))) return false;

  /* Of the two words of a value, in the order of memory. */
  bool is_second = modifier == 'D' || modifier == (is_big_endian ? 'L' : 'M');
  bool is_address = reference.kind == BIND_MEMORY || modifier == 'a';
  if (reference.count > 1) operand += is_second != is_big_endian;
  if (is_address) buffer_text(text, is_second ? "4(" : "0(");
  if (mips_is_fpr(operand->reg) && (modifier == 'w' || operand->value == MIPS_CLASS_MSA))
    buffer_print(text, "$w%u", mips_register_number(operand->reg));
  else if (mips_is_gpr(operand->reg))
    buffer_print(text, "$%u", mips_register_number(operand->reg));
  else
    mips_print_register(text, operand->reg);
  if (is_address) buffer_byte(text, ')');
  return true;
}

/* Entry points */

struct mips_assembler *mips_new_assembler(const struct mips_subtarget *cpu, struct mips_writer *writer) {
  static const struct assembler_target target = {'#', ';', mips_parse_instruction, run_directive};
  struct mips_assembler *assembler = arena_new(writer->fragment->arena, struct mips_assembler, 1);
  assembler_init(&assembler->base, &target, writer->fragment, writer->piece, writer->has_text);
  assembler->cpu = cpu;
  assembler->mode.cpu = *cpu;
  return assembler;
}

void mips_assemble_inline(struct mips_assembler *assembler, const struct machine_code *code,
                          const struct instruction *instruction) {
  assembler->mode = (struct asm_mode){.cpu = *assembler->cpu};
  assemble_inline(&assembler->base, code, instruction, print_operand);
}

struct mips_assembler *mips_new_measurer(const struct machine_code *code) {
  const struct fragment *real = code->function->fragment;
  struct fragment *scratch = arena_raw(code->arena, struct fragment, 1);
  fragment_init(scratch, code->arena, real->context, real->number);
  struct mips_writer writer = {.fragment = scratch,
                               .piece = fragment_piece(scratch, standard_section(SECTION_TEXT), 4)};
  return mips_new_assembler(mips_subtarget_of(code->function), &writer);
}

uint64_t mips_measure_inline(struct mips_assembler *measurer, const struct machine_code *code,
                             const struct instruction *instruction) {
  const struct assembler *base = &measurer->base;
  uint64_t before = base->piece->bytes.length + base->most_padding;
  mips_assemble_inline(measurer, code, instruction);
  return base->piece->bytes.length + base->most_padding - before;
}

static void resolve_branch(const struct assembler *base, const struct pending_branch *branch) {
  uint64_t target;
  bool is_relative = branch->opcode != MIPS_J && branch->opcode != MIPS_JAL;
  if (!is_relative || !asm_find_in_piece(base, branch->target, branch->piece, &target))
    mips_relocate_branch(base->fragment, branch->piece, branch->offset, branch->opcode,
                         base->symbols.items[branch->target.symbol].ref, branch->target.number);
  else if (!mips_patch_branch(base->fragment, branch->piece, branch->offset, branch->opcode, target))
    fail(base->fragment->arena->failure, FAILURE_INPUT, "the target of a '%s' in assembly is out of reach",
         mips_row(branch->opcode)->info.name);
}

void mips_finish_assembler(struct mips_assembler *assembler) {
  struct assembler *base = &assembler->base;
  assembler_finish(base);
  array_for_each (branch, &assembler->branches) resolve_branch(base, branch);
  for (uint32_t i = 1; i < base->sections.count; i++)
    mips_pair_relocations(base->fragment, base->sections.items[i].piece);
}

void mips_assemble_module(const struct target *target, const struct options *options, struct span text,
                          struct fragment *fragment) {
  const struct mips_subtarget *cpu = &((const struct mips_target *)target)->subtarget;
  struct piece *piece = fragment_piece(fragment, standard_section(SECTION_TEXT), 4);
  struct mips_writer writer = {fragment, piece, options->file_type == FILE_ASSEMBLY};
  struct mips_assembler *assembler = mips_new_assembler(cpu, &writer);
  mips_start_text(&writer, cpu);
  assemble_text(&assembler->base, text);
  mips_finish_assembler(assembler);
  mips_end_text(&writer);
  mips_pair_relocations(fragment, piece);
}
