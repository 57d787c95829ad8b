/* The assembler's directives for MIPS. */
#include "targets/mips/machine/object.h"
#include "targets/mips/machine/parse.h"

static bool is_among(struct span name, const char *const *names, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (span_is(name, names[i])) return true;
  return false;
}

/* .set and .module */

/* The processors that only GNU as names, after the instruction set that each has. */
static struct span instruction_set_of(struct span name) {
  static const char *const lists[] = {
      "mips2 mips1 r2000 r3000 r3900 r6000",
      "mips3 r4000 r4400 r4600 r4650 r4300 vr4100 vr4111 vr4120 vr4130 vr4181 vr4300 r5900 loongson2e loongson2f",
      "mips4 r5000 vr5000 vr5400 vr5500 r8000 r10000 r12000 r14000 r16000 rm5200 rm7000 rm9000",
      "mips32 4kc 4km 4kp",
      "mips32r2 4kec 4kem 4kep m4k m14k 24kc 24kf 24kec 24kef 34kc 34kf 74kc 74kf 1004kc 1004kf interaptiv",
      "mips32r5 m5100 m5101",
      "mips64 5kc 5kf 20kc 25kf sb1 sb1a xlr",
      "mips64r2 loongson3a gs464 gs464e gs264e xlp",
      "mips64r6 p6600",
      "octeon+ octeon2 octeon3"};
  for (size_t i = 0; i < COUNT_OF(lists); i++) {
    struct span rest = span_of(lists[i]), instruction_set = span_split(&rest, ' ');
    while (rest.length)
      if (span_equal(name, span_split(&rest, ' '))) return instruction_set;
  }
  return name;
}

static bool set_architecture(struct mips_assembler *assembler, struct span name) {
  struct mips_subtarget *cpu = &assembler->mode.cpu;
  const struct mips_subtarget *own = assembler->cpu;
  const struct mips_architecture original = {NULL, own->level, own->release, own->is_64_bit_cpu, own->extensions};
  const struct mips_architecture *found =
      span_is(name, "mips0") || span_is(name, "default") ? &original : mips_find_architecture(instruction_set_of(name));
  if (!found) return false;
  cpu->is_64_bit_cpu = found->is_64_bit || cpu->has_64_bit_registers;
  cpu->level = found->level == 2 && cpu->is_64_bit_cpu ? 3 : found->level;
  cpu->release = found->release;
  cpu->extensions = (cpu->extensions & MIPS_NEEDS_MODULE) | found->extensions;
  return true;
}

static uint32_t extension_named(struct span name) {
  for (const struct mips_module *module = mips_modules; module->name; module++)
    if (span_is(name, module->name)) return module->need;
  return 0;
}

static bool set_switch(struct asm_mode *mode, struct span name) {
  static const char *const ignored[] = {"macro",  "volatile",   "move",        "bopt",       "oddspreg",
                                        "insn32", "autoextend", "singlefloat", "doublefloat"};
  bool is_on = !span_take(&name, "no");
  uint32_t extension = extension_named(name);
  if (extension)
    mode->cpu.extensions = (mode->cpu.extensions & ~extension) | (is_on ? extension : 0);
  else if (span_is(name, "reorder"))
    mode->keeps_order = !is_on;
  else if (span_is(name, "at"))
    mode->temporary = is_on ? MIPS_AT : NO_REGISTER;
  else if (span_is(name, "msa"))
    mode->cpu.has_msa = is_on;
  else if (span_is(name, "dsp"))
    mode->cpu.has_dspr2 &= mode->cpu.has_dsp = is_on;
  else if (span_is(name, "dspr2") || span_is(name, "dspr3"))
    mode->cpu.has_dsp |= mode->cpu.has_dspr2 = is_on;
  else if (span_is(name, "hardfloat") || span_is(name, "softfloat"))
    mode->cpu.is_soft_float = span_is(name, "softfloat");
  else if (span_is(name, "sym32"))
    mode->cpu.has_32_bit_symbols = is_on || mode->cpu.abi != MIPS_N64;
  else if (span_is(name, "mips16") || span_is(name, "micromips"))
    return !is_on;
  else
    return is_among(name, ignored, COUNT_OF(ignored));
  return true;
}

static void set_option(struct mips_assembler *assembler) {
  struct assembler *base = &assembler->base;
  struct span name = asm_take_name(base);
  bool is_known;
  if (!asm_take(base, "=")) {
    is_known = set_switch(&assembler->mode, name) ||
               (span_starts_with(name, SPAN("mips")) && set_architecture(assembler, name));
  } else if (span_is(name, "at")) {
    register_id reg = mips_take_register(assembler);
    assembler->mode.temporary = reg == MIPS_ZERO ? NO_REGISTER : reg;
    is_known = mips_is_gpr(reg);
  } else {
    struct span value = asm_take_argument(base);
    is_known = span_is(name, "arch") ? set_architecture(assembler, value) : span_is(name, "fp") || span_is(name, "gp");
  }
  if (!is_known) asm_fail(base, "the option is not supported");
}

/* False if it assigns a symbol instead. */
static bool set_mode(struct mips_assembler *assembler) {
  struct assembler *base = &assembler->base;
  if (base->rest.length && memchr(base->rest.data, ',', base->rest.length)) return false;
  if (asm_take(base, "push")) {
    array_push(base->fragment->arena, &assembler->mode_stack, assembler->mode);
  } else if (asm_take(base, "pop")) {
    if (!assembler->mode_stack.count) asm_fail(base, "no mode was pushed");
    assembler->mode = array_pop(&assembler->mode_stack);
  } else {
    set_option(assembler);
  }
  return true;
}

static void require_agreement(const struct assembler *base, bool agrees) {
  if (!agrees) asm_fail(base, "it states another floating-point ABI than the module is compiled for");
}

/* As .set, but the object's ABI flags get the extension too. */
static void set_for_module(struct mips_assembler *assembler) {
  struct assembler *base = &assembler->base;
  const struct mips_subtarget *cpu = assembler->cpu;
  if (asm_take(base, "fp=")) {
    bool is_stated = span_is(asm_take_name(base), mips_fp_mode_names[cpu->fp_mode]);
    require_agreement(base, is_stated || cpu->is_soft_float);
    return;
  }
  uint32_t before = mips_extension_flags(&assembler->mode.cpu);
  set_option(assembler);
  require_agreement(base, assembler->mode.cpu.is_soft_float == cpu->is_soft_float);
  uint32_t added = mips_extension_flags(&assembler->mode.cpu) & ~before;
  if (added) buffer_integer(&base->fragment->summary, added, 4, false);
  if (added && base->has_text) buffer_print(&base->fragment->preamble, "\t%.*s\n", SPAN_ARGUMENTS(base->statement));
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

/* .reloc */

static uint32_t take_relocation_type(struct assembler *base, struct span *name) {
#define TYPE(NAME) \
  { "R_MIPS_" #NAME, R_MIPS_##NAME }
  static const struct {
    const char *name;
    uint32_t type;
  } types[] = {
      /* clang-format off */
      TYPE(NONE), TYPE(16), TYPE(32), TYPE(64), TYPE(26), TYPE(REL32), TYPE(HI16), TYPE(LO16), TYPE(HIGHER),
      TYPE(HIGHEST), TYPE(GPREL16), TYPE(GPREL32), TYPE(LITERAL), TYPE(PC16), TYPE(SUB), TYPE(JALR), TYPE(GOT16),
      TYPE(CALL16), TYPE(GOT_DISP), TYPE(GOT_PAGE), TYPE(GOT_OFST), TYPE(GOT_HI16), TYPE(GOT_LO16), TYPE(CALL_HI16),
      TYPE(CALL_LO16), TYPE(TLS_GD), TYPE(TLS_LDM), TYPE(TLS_GOTTPREL), TYPE(TLS_DTPREL_HI16), TYPE(TLS_DTPREL_LO16),
      TYPE(TLS_TPREL_HI16), TYPE(TLS_TPREL_LO16), TYPE(TLS_DTPREL32), TYPE(TLS_DTPREL64), TYPE(TLS_TPREL32),
      TYPE(TLS_TPREL64), {"R_MIPS_PC32", MIPS_PC32}, {"R_MIPS_PC21_S2", MIPS_PC21}, {"R_MIPS_PC26_S2", MIPS_PC26},
      {"R_MIPS_PCHI16", MIPS_PCHI16}, {"R_MIPS_PCLO16", MIPS_PCLO16}, {"BFD_RELOC_NONE", R_MIPS_NONE},
      {"BFD_RELOC_16", R_MIPS_16}, {"BFD_RELOC_32", R_MIPS_32}, {"BFD_RELOC_64", R_MIPS_64}
      /* clang-format on */
  };
#undef TYPE
  *name = asm_take_name(base);
  for (size_t i = 0; i < COUNT_OF(types); i++)
    if (span_is(*name, types[i].name)) return types[i].type;
  asm_fail(base, "unknown type of relocation");
}

static void add_relocation(struct mips_assembler *assembler) {
  struct assembler *base = &assembler->base;
  struct pending_relocation pending = {.place = asm_expression(base), .statement = base->statement};
  if (!pending.place.symbol && !pending.place.minus && !base->code)
    pending.place = (struct asm_value){pending.place.number - (int64_t)asm_offset(base), asm_here(base), 0};
  asm_expect(base, ",");
  pending.type = take_relocation_type(base, &pending.name);
  if (asm_take(base, ",")) pending.value = asm_expression(base);
  if (pending.place.minus || pending.value.minus) asm_fail(base, "no relocation can express this");
  if (pending.value.number && !base->fragment->context->format->has_addends && pending.type != R_MIPS_NONE)
    asm_fail(base, "o32 keeps an addend in the relocated field, not in the relocation");
  array_push(base->fragment->arena, &assembler->relocations, pending);
}

void mips_place_relocation(struct assembler *base, const struct pending_relocation *pending) {
  struct fragment *fragment = base->fragment;
  const struct asm_symbol *label = &base->symbols.items[pending->place.symbol];
  struct piece *piece = label->piece;
  uint64_t offset = (uint64_t)label->value.number + (uint64_t)pending->place.number;
  base->statement = pending->statement;
  unsigned size = pending->type == R_MIPS_NONE ? 0 : pending->type == R_MIPS_16 ? 2 : 4;
  if (!piece || piece->section.type == SHT_NOBITS || offset > piece->bytes.length ||
      piece->bytes.length - offset < size)
    asm_fail(base, "expected a place in this assembly's code or data");
  symbol_ref symbol = base->symbols.items[pending->value.symbol].ref;
  piece_relocate(piece, offset, pending->type, symbol, pending->value.number);
  if (!base->has_text) return;
  base->sections.items[label->section].has_instructions = true;
  struct span place = mips_describe(fragment, MIPS_PLAIN, label->ref, pending->place.number);
  struct span value = symbol ? mips_describe(fragment, MIPS_PLAIN, symbol, pending->value.number) : SPAN("0");
  buffer_print(&piece->text, "\t.reloc\t%.*s, %.*s, %.*s\n", SPAN_ARGUMENTS(place), SPAN_ARGUMENTS(pending->name),
               SPAN_ARGUMENTS(value));
}

/* Data */

/* As in GNU as, these align themselves, from any change of a standard section up to an `.align 0`. */
static void align_data(struct mips_assembler *assembler, struct span name) {
  static const char *const sections[] = {".text", ".data", ".rdata", ".sdata", ".bss", ".sbss"};
  static const struct {
    const char *name;
    uint8_t alignment;
  } aligned[] = {{".half", 2}, {".hword", 2},  {".short", 2},  {".word", 4},   {".int", 4},
                 {".long", 4}, {".float", 4},  {".single", 4}, {".gpword", 4}, {".dword", 8},
                 {".quad", 8}, {".double", 8}, {".gpdword", 8}};
  struct assembler *base = &assembler->base;
  if (span_is(name, ".align")) {
    struct span before = base->rest;
    assembler->packs_data = !asm_number(base);
    base->rest = before;
  }
  if (is_among(name, sections, COUNT_OF(sections))) assembler->packs_data = false;
  for (size_t i = 0; i < COUNT_OF(aligned) && !assembler->packs_data; i++)
    if (span_is(name, aligned[i].name)) asm_align_with_labels(base, aligned[i].alignment);
}

bool mips_run_directive(struct assembler *base, struct span name) {
  static const char *const ignored[] = {".frame", ".mask", ".fmask", ".abicalls", ".insn"};
  static const struct {
    const char *name;
    uint8_t kind, size;
  } fields[] = {{".gpword", REFERENCE_BASE_RELATIVE, 4},
                {".gpdword", REFERENCE_BASE_RELATIVE, 8},
                {".dtprelword", REFERENCE_TLS_OFFSET, 4},
                {".dtpreldword", REFERENCE_TLS_OFFSET, 8}};
  struct mips_assembler *assembler = (struct mips_assembler *)base;
  align_data(assembler, name);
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
  else if (span_is(name, ".reloc"))
    add_relocation(assembler);
  else if (span_is(name, ".module"))
    set_for_module(assembler);
  else if (span_is(name, ".nan"))
    require_agreement(base, span_is(asm_take_name(base), assembler->cpu->is_nan2008 ? "2008" : "legacy"));
  else if (span_is(name, ".option") && asm_take(base, "pic"))
    assembler->mode.cpu.is_pic = asm_number(base) != 0;
  else
    return span_is(name, ".set") && set_mode(assembler);
  return true;
}
