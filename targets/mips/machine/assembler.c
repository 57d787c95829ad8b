/* The assembler's entry points, and the operands of inline asm. */
#include <strings.h>

#include "ir/module.h"
#include "targets/mips/machine/object.h"
#include "targets/mips/machine/parse.h"
#include "targets/mips/survey.h"

/* Operands of inline asm */

static bool print_immediate(int64_t value, char modifier, struct buffer *text) {
  if (modifier == 'X' || modifier == 'x')
    buffer_print(text, "0x%llx", modifier == 'x' ? value & 0xffffULL : (unsigned long long)value);
  else if (modifier == 'z' && !value)
    buffer_text(text, "$0");
  else if (modifier == 'y' && is_pow2((uint64_t)value))
    buffer_print(text, "%u", log2_floor((uint64_t)value));
  else if (modifier == 'd' || modifier == 'z' || modifier == 'm')
    buffer_print(text, "%lld", (long long)((uint64_t)value - (modifier == 'm')));
  else
    return false;
  return true;
}

static bool print_operand(const struct machine_code *code, struct asm_reference reference, struct buffer *text) {
  bool is_big_endian = mips_subtarget_of(code->function)->is_big_endian;
  const struct operand *operand = reference.operands;
  char modifier = reference.modifier;
  if (operand->kind == OPERAND_IMMEDIATE) return print_immediate(reference.number, modifier, text);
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

const struct unwind_convention mips_unwind_convention = {
    .code_step = 4, .slot_bytes = 4, .stack_pointer = 29, .return_address = 31};

static int64_t take_dwarf_register(struct assembler *base) {
  register_id reg = mips_take_register((struct mips_assembler *)base);
  if (reg && !mips_is_gpr(reg) && !mips_is_fpr(reg)) asm_fail(base, "expected a general or floating-point register");
  return reg - 1;
}

static void reset_mode(struct assembler *base) {
  struct mips_assembler *assembler = (struct mips_assembler *)base;
  assembler->mode = (struct asm_mode){.cpu = *assembler->cpu, .temporary = MIPS_AT};
}

static struct mips_assembler *new_assembler(const struct mips_subtarget *cpu, struct mips_writer writer);

static struct assembler *clone_assembler(const struct assembler *base, struct fragment *fragment, struct piece *piece) {
  return &new_assembler(((const struct mips_assembler *)base)->cpu, (struct mips_writer){fragment, piece, false})->base;
}

static struct mips_assembler *new_assembler(const struct mips_subtarget *cpu, struct mips_writer writer) {
  static const struct assembler_target target = {'#', ';', mips_parse_instruction, mips_run_directive};
  struct mips_assembler *assembler = arena_new(writer.fragment->arena, struct mips_assembler, 1);
  assembler_init(&assembler->base, &target, writer.fragment, writer.piece, writer.has_text);
  assembler->base.extras =
      (struct assembler_extras){reset_mode, clone_assembler, &mips_unwind_convention, take_dwarf_register};
  assembler->cpu = cpu;
  reset_mode(&assembler->base);
  return assembler;
}

struct mips_assembler *mips_new_assembler(const struct mips_subtarget *cpu, struct mips_writer *writer) {
  return new_assembler(cpu, *writer);
}

void mips_share_unwind(struct mips_assembler *assembler, struct unwind *unwind) { assembler->base.unwind = unwind; }

void mips_assemble_inline(struct mips_assembler *assembler, const struct machine_code *code,
                          const struct instruction *instruction) {
  assembler->base.module = mips_survey_of(code->function)->assembly;
  assemble_inline(&assembler->base, code, instruction, print_operand);
}

static struct mips_writer scratch_writer(struct arena *arena, const struct object_context *context, uint32_t number) {
  struct mips_writer writer = {0};
  writer.fragment = asm_scratch(arena, context, number, &writer.piece);
  return writer;
}

/* Whether the text may have a directive that makes any number of bytes. */
static bool may_grow(struct span text) {
  static const char *const starts[] = {"al", "bal", "p2", "sk", "sp", "ze", "fi", "or", "rep", "ir", "ma", "inc"};
  for (span_split(&text, '.'); text.length; span_split(&text, '.'))
    for (size_t i = 0; i < COUNT_OF(starts); i++)
      if ((text.data[0] | ' ') == starts[i][0] &&
          strncasecmp(text.data, starts[i], min_u64(strlen(starts[i]), text.length)) == 0)
        return true;
  return false;
}

uint64_t mips_bound_inline(const struct machine_code *code) {
  enum { MOST_PER_CHARACTER = 16 }; /* `ld $2,x` is seven instructions */
  const struct assembler *module = mips_survey_of(code->function)->assembly;
  if (module && module->macros.count) return UINT32_MAX;
  uint64_t bound = 0;
  array_for_each (instruction, &code->instructions) {
    if (instruction->opcode != M_ASM) continue;
    struct span text = instruction_site(code, instruction)->text;
    if (may_grow(text)) return UINT32_MAX;
    bound += MOST_PER_CHARACTER * text.length;
  }
  return bound;
}

struct mips_assembler *mips_new_measurer(const struct machine_code *code) {
  const struct fragment *real = code->function->fragment;
  return new_assembler(mips_subtarget_of(code->function), scratch_writer(code->arena, real->context, real->number));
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
  array_for_each (relocation, &assembler->relocations) mips_place_relocation(base, relocation);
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
  struct mips_assembler *assembler = new_assembler(cpu, writer);
  mips_start_text(&writer, cpu);
  assemble_text(&assembler->base, text);
  mips_finish_assembler(assembler);
  mips_end_text(&writer);
  mips_pair_relocations(fragment, piece);
}

const struct assembler *mips_survey_assembly(struct survey *survey) {
  if (!survey->module->assembly.length) return NULL;
  struct mips_subtarget *cpu = arena_raw(survey->arena, struct mips_subtarget, 1);
  *cpu = mips_module_subtarget(survey->options, survey->arena->failure);
  struct mips_assembler *assembler = new_assembler(cpu, scratch_writer(survey->arena, survey->context, 0));
  return asm_survey_module(&assembler->base, survey->module->assembly);
}
