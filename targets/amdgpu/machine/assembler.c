#include "targets/amdgpu/machine/assembler.h"

bool amdgpu_has_statements(struct span text) {
  while (text.length) {
    struct span line = span_split(&text, '\n');
    while (span_take(&line, " ") || span_take(&line, "\t")) continue;
    if (line.length && !span_take(&line, ";") && !span_take(&line, "//")) return true;
  }
  return false;
}

bool amdgpu_patch_branch(struct piece *piece, uint64_t offset, uint64_t target) {
  int64_t distance = (int64_t)(target - offset) - 4;
  store_integer(piece->bytes.data + offset, (uint64_t)(distance / 4), 2, false);
  return distance % 4 == 0 && fits_signed(distance / 4, 16);
}

static const char *describe_target(const struct assembler *base, struct asm_value target) {
  struct buffer text = {.arena = base->fragment->arena};
  fragment_print_symbol(base->fragment, &text, base->symbols.items[target.symbol].ref);
  buffer_print(&text, target.number ? "%+lld" : "%.0lld", (long long)target.number);
  return (const char *)text.data;
}

static void observe(const struct amdgpu_assembler *assembler, const struct item *item) {
  if (assembler->observe && !assembler->base.section) assembler->observe(assembler->context, item);
}

static void assemble_dual(struct amdgpu_assembler *assembler, struct span mnemonic) {
  struct assembler *base = &assembler->base;
  struct span all = base->rest;
  const char *joint = all.length ? memmem(all.data, all.length, "::", 2) : NULL;
  if (!joint) asm_fail(base, "expected '::' and the other half of the pair");
  base->rest.length = (size_t)(joint - all.data);
  size_t taken = base->rest.length + 2;
  struct asm_value unused = {0};
  struct item first = amdgpu_parse_instruction(assembler, mnemonic, &unused);
  base->rest = (struct span){all.data + taken, all.length - taken};
  mnemonic = asm_take_name(base);
  if (!span_starts_with(mnemonic, SPAN("v_dual_"))) asm_fail(base, "expected the other half of the pair");
  struct item second = amdgpu_parse_instruction(assembler, mnemonic, &unused);
  if (!amdgpu_can_pair(assembler->chip, &first, &second)) asm_fail(base, "these two cannot issue together");
  first.flags |= ITEM_IS_DUAL;
  amdgpu_encode_dual(assembler->chip, &first, &second, base->piece);
  if (base->has_text) amdgpu_print_dual(assembler->chip, base->fragment, &first, &second, base->piece);
  observe(assembler, &first);
  observe(assembler, &second);
}

static void assemble_instruction(struct assembler *base, struct span mnemonic) {
  struct amdgpu_assembler *assembler = (struct amdgpu_assembler *)base;
  size_t offset = base->piece->bytes.length;
  if (offset % 4) asm_fail(base, "the instruction is not aligned");
  if (span_starts_with(mnemonic, SPAN("v_dual_"))) {
    assemble_dual(assembler, mnemonic);
    return;
  }
  struct asm_value target = {0};
  struct item item = amdgpu_parse_instruction(assembler, mnemonic, &target);
  amdgpu_encode(assembler->chip, &item, base->piece);
  if (target.symbol)
    array_push(base->fragment->arena, &assembler->branches, (struct pending_branch){base->piece, offset, target});
  if (base->has_text)
    amdgpu_print_item(assembler->chip, base->fragment, &item, base->piece, offset,
                      target.symbol ? describe_target(base, target) : NULL);
  observe(assembler, &item);
}

static bool run_directive(struct assembler *base, struct span name) {
  if (!span_is(name, ".amdgcn_target") && !span_is(name, ".amdhsa_code_object_version")) return false;
  base->rest = SPAN("");
  return true;
}

void amdgpu_start_assembler(struct amdgpu_assembler *assembler, const struct amdgpu_chip *chip,
                            struct fragment *fragment, struct piece *piece, bool has_text) {
  static const struct assembler_target target = {';', 0, assemble_instruction, run_directive};
  *assembler = (struct amdgpu_assembler){.chip = chip};
  assembler_init(&assembler->base, &target, fragment, piece, has_text);
}

static bool print_operand(const struct machine_code *code, struct asm_reference reference, struct buffer *text) {
  const struct operand *operand = reference.operands;
  if (operand->kind != OPERAND_REGISTER || (reference.modifier && reference.modifier != 'r')) return false;
  unsigned units = 0;
  for (uint32_t i = 0; i < reference.count; i++) {
    if (operand[i].reg != operand->reg + units) return false;
    units += max_u32(amdgpu_class_units(operand[i].value), 1);
  }
  amdgpu_print_tuple(text, operand->reg, units, amdgpu_chip_of(code->function)->sgprs);
  return true;
}

struct span amdgpu_inline_text(const struct machine_code *code, const struct instruction *instruction) {
  return inline_asm_text(code, instruction, print_operand);
}

void amdgpu_assemble_inline(struct amdgpu_assembler *assembler, const struct machine_code *code,
                            const struct instruction *instruction) {
  assemble_inline(&assembler->base, code, instruction, print_operand);
}

void amdgpu_finish_assembler(struct amdgpu_assembler *assembler) {
  struct assembler *base = &assembler->base;
  assembler_finish(base);
  array_for_each (branch, &assembler->branches) {
    uint64_t target;
    if (!asm_find_in_piece(base, branch->target, branch->piece, &target))
      piece_relocate(branch->piece, branch->offset, RELOCATE_REL16, base->symbols.items[branch->target.symbol].ref,
                     branch->target.number);
    else if (!amdgpu_patch_branch(branch->piece, branch->offset, target))
      fail(base->fragment->arena->failure, FAILURE_INPUT, "the target of a branch in assembly is out of reach");
  }
}

void amdgpu_assemble_module(const struct target *target, const struct options *options, struct span text,
                            struct fragment *fragment) {
  struct amdgpu_assembler assembler;
  amdgpu_start_assembler(&assembler, &((const struct amdgpu_target *)target)->subtarget.chip, fragment,
                         fragment_piece(fragment, standard_section(SECTION_TEXT), 4),
                         options->file_type == FILE_ASSEMBLY);
  assemble_text(&assembler.base, text);
  amdgpu_finish_assembler(&assembler);
}
