#include "targets/amdgpu/machine/assembler.h"

#include "base/search.h"
#include "machine/unwind/unwind.h"
#include "targets/amdgpu/object/directives.h"
#include "targets/amdgpu/object/module.h"

bool amdgpu_has_statements(struct span text) {
  while (text.length) {
    struct span line = span_split(&text, '\n');
    while (span_take(&line, " ") || span_take(&line, "\t")) continue;
    if (line.length && !strchr(";#", line.data[0]) && !span_take(&line, "//")) return true;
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

static void observe(struct amdgpu_assembler *assembler, const struct item *item) {
  struct amdgpu_usage *named = &assembler->named;
  for (unsigned place = 0; assembler->gpu && place < ITEM_PLACES; place++) {
    unsigned reg = item->regs[place], end = reg + item->units[place];
    if (amdgpu_is_agpr(reg))
      named->agprs = max_u32(named->agprs, end - AMDGPU_AGPR(0));
    else if (amdgpu_is_vgpr(reg))
      named->vgprs = max_u32(named->vgprs, end - AMDGPU_VGPR(0));
    else if (reg && reg < AMDGPU_SGPR(assembler->chip->sgprs + 0U))
      named->sgprs = max_u32(named->sgprs, end - AMDGPU_SGPR(0));
  }
  if (assembler->observe && !assembler->base.section) assembler->observe(assembler->context, item);
}

static void assemble_dual(struct amdgpu_assembler *assembler, struct span mnemonic) {
  struct assembler *base = &assembler->base;
  struct span later = base->rest;
  base->rest = span_take_until(&later, "::");
  if (!base->rest.data) asm_fail(base, "expected '::' and the other half of the pair");
  struct asm_value unused = {0};
  struct item first = amdgpu_parse_instruction(assembler, mnemonic, &unused);
  base->rest = later;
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
    amdgpu_print_item(assembler->chip, base->fragment, &item, base->piece,
                      target.symbol ? describe_target(base, target) : NULL);
  observe(assembler, &item);
}

/* Directives */

static void put_descriptor(struct assembler *base, uint32_t kernel, const uint8_t *descriptor) {
  enum { ENTRY_OFFSET = 16 };
  struct buffer text = {.arena = base->fragment->arena};
  for (unsigned at = 0; at < AMDGPU_DESCRIPTOR_BYTES; at += 8) {
    buffer_text(&text, ".quad ");
    if (at == ENTRY_OFFSET) fragment_print_symbol(base->fragment, &text, base->symbols.items[kernel].ref);
    buffer_print(&text, at == ENTRY_OFFSET ? "-.+%llu\n" : "%#llx\n",
                 (unsigned long long)(at == ENTRY_OFFSET ? ENTRY_OFFSET : load_integer(descriptor + at, 8, false)));
  }
  asm_run(base, buffer_span(&text));
}

/* Whoever assembles the text defines the descriptor's symbol. */
static void print_kernel(struct amdgpu_assembler *assembler, uint32_t kernel) {
  struct assembler *base = &assembler->base;
  struct piece *piece = base->piece;
  uint8_t descriptor[AMDGPU_DESCRIPTOR_BYTES];
  buffer_text(&piece->text, "\t.amdhsa_kernel ");
  fragment_print_symbol(base->fragment, &piece->text, base->symbols.items[kernel].ref);
  buffer_byte(&piece->text, '\n');
  amdgpu_read_descriptor(base, assembler->gpu, &assembler->named, descriptor);
  buffer_text(&piece->text, "\t.end_amdhsa_kernel\n");
  buffer_append(&piece->bytes, descriptor, sizeof descriptor);
  base->sections.items[base->section].has_instructions = true; /* so that it keeps its text */
}

/* The descriptor's symbol is as visible as the kernel's, which must not be preempted. */
static void describe_kernel(struct amdgpu_assembler *assembler) {
  struct assembler *base = &assembler->base;
  struct buffer name = {.arena = base->fragment->arena};
  struct span own = asm_peek(base) == '"' ? asm_string(base) : asm_take_name(base);
  if (!own.length || asm_peek(base)) asm_fail(base, "expected the kernel's name");
  buffer_print(&name, "%.*s.kd", SPAN_ARGUMENTS(own));
  uint32_t kernel = asm_named_symbol(base, own), symbol = asm_named_symbol(base, buffer_span(&name));
  uint8_t descriptor[AMDGPU_DESCRIPTOR_BYTES];
  if (base->has_text) {
    print_kernel(assembler, kernel);
    return;
  }
  amdgpu_read_descriptor(base, assembler->gpu, &assembler->named, descriptor);
  asm_define_label(base, symbol);
  struct symbol_attributes *attributes = &base->symbols.items[kernel].attributes;
  base->symbols.items[symbol].attributes =
      (struct symbol_attributes){attributes->binding, STT_OBJECT, attributes->other, false};
  base->symbols.items[symbol].size = AMDGPU_DESCRIPTOR_BYTES;
  if (attributes->other == STV_DEFAULT) attributes->other = STV_PROTECTED;
  put_descriptor(base, kernel, descriptor);
}

static void add_metadata(struct assembler *base) {
  struct span text = span_take_until(base->following, ".end_amdgpu_metadata");
  if (!text.data) asm_fail(base, "expected .end_amdgpu_metadata");
  while (text.length && strchr(" \t", text.data[text.length - 1])) text.length--;
  struct buffer packed = {.arena = base->fragment->arena}, message = packed;
  const char *problem = amdgpu_read_yaml(&packed, text);
  if (problem) {
    buffer_print(&message, "the metadata is not valid YAML: %s", problem);
    asm_fail(base, (const char *)message.data);
  }
  amdgpu_emit_note(base->fragment, buffer_span(&packed), base->has_text);
  amdgpu_summarize_assembled_metadata(base->fragment);
}

/* Such as "amdgcn-amd-amdhsa--gfx90a:xnack-". */
static void check_target(struct amdgpu_assembler *assembler) {
  struct span id = asm_string(&assembler->base), rest = span_split(&id, ':');
  for (unsigned i = 0; i < 4; i++) span_split(&rest, '-');
  if (!amdgpu_is_named(assembler->chip, rest)) asm_fail(&assembler->base, "the assembly is for another chip");
}

static bool run_directive(struct assembler *base, struct span name) {
  struct amdgpu_assembler *assembler = (struct amdgpu_assembler *)base;
  bool is_descriptor = span_is(name, ".amdhsa_kernel"), is_metadata = span_is(name, ".amdgpu_metadata");
  if ((is_descriptor || is_metadata) && !assembler->gpu)
    asm_fail(base, "only module-level assembly may describe a kernel");
  if (is_descriptor)
    describe_kernel(assembler);
  else if (is_metadata)
    add_metadata(base);
  else if (span_is(name, ".amdgcn_target"))
    check_target(assembler);
  else if (span_is(name, ".amdhsa_code_object_version"))
    asm_number(base);
  else
    return false;
  return true;
}

/* From LLVM's AMDGPUUsage, "Register Identifier". A vector register's number depends on the wave's size. */
enum { DWARF_PC = 16 };

static int64_t take_dwarf_register(struct assembler *base) {
  enum {
    EXEC_32 = 1,
    EXEC_64 = 17,
    LOW_SGPRS = 32,
    HIGH_SGPRS = 1024,
    VGPRS_32 = 1536,
    VGPRS_64 = 2560,
    TO_AGPRS = 512
  };
  const struct amdgpu_chip *chip = ((struct amdgpu_assembler *)base)->chip;
  struct span rest = base->rest, name = asm_take_name(base);
  if (span_is(name, "pc")) return DWARF_PC;
  if (span_is(name, "exec")) return EXEC_64;
  if (span_is(name, "exec_lo")) return EXEC_32;
  unsigned units;
  int reg = amdgpu_find_register(name, &units), vectors = chip->wave_size == 32 ? VGPRS_32 : VGPRS_64;
  if (!reg) {
    base->rest = rest;
    return -1;
  }
  if (amdgpu_is_agpr(reg)) return vectors + TO_AGPRS + reg - AMDGPU_AGPR(0);
  if (amdgpu_is_vgpr(reg)) return vectors + reg - AMDGPU_VGPR(0);
  int number = reg - AMDGPU_SGPR(0);
  if (number >= chip->sgprs || name.data[0] != 's') asm_fail(base, "DWARF has no number for the register");
  return number + (number < 64 ? LOW_SGPRS : HIGH_SGPRS);
}

static struct assembler *clone_assembler(const struct assembler *base, struct fragment *fragment, struct piece *piece) {
  const struct amdgpu_assembler *original = (const struct amdgpu_assembler *)base;
  struct amdgpu_assembler *copy = arena_raw(fragment->arena, struct amdgpu_assembler, 1);
  amdgpu_start_assembler(copy, original->chip, fragment, piece, false);
  copy->gpu = original->gpu;
  return &copy->base;
}

void amdgpu_start_assembler(struct amdgpu_assembler *assembler, const struct amdgpu_chip *chip,
                            struct fragment *fragment, struct piece *piece, bool has_text) {
  static const struct assembler_target target = {';', 0, assemble_instruction, run_directive};
  static const struct unwind_convention convention = {.code_step = 4, .slot_bytes = -4, .return_address = DWARF_PC};
  *assembler = (struct amdgpu_assembler){.chip = chip};
  assembler_init(&assembler->base, &target, fragment, piece, has_text);
  assembler->base.extras =
      (struct assembler_extras){.clone = clone_assembler, .unwind = &convention, .dwarf_register = take_dwarf_register};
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
  assembler->base.module = amdgpu_module_of(code->function)->assembly;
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
  assembler.gpu = &((const struct amdgpu_target *)target)->subtarget;
  assemble_text(&assembler.base, text);
  amdgpu_finish_assembler(&assembler);
}

const struct assembler *amdgpu_survey_assembly(struct survey *survey) {
  if (!survey->module->assembly.length) return NULL;
  struct amdgpu_subtarget *gpu = arena_raw(survey->arena, struct amdgpu_subtarget, 1);
  *gpu = amdgpu_module_subtarget(survey->options, survey->arena->failure);
  struct piece *piece;
  struct fragment *scratch = asm_scratch(survey->arena, survey->context, 0, &piece);
  struct amdgpu_assembler fresh;
  amdgpu_start_assembler(&fresh, &gpu->chip, scratch, piece, false);
  fresh.gpu = gpu;
  return asm_survey_module(&fresh.base, survey->module->assembly);
}
