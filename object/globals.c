#include "object/globals.h"

#include "dagmill.h"
#include "ir/read.h"
#include "object/initializer.h"

enum { DEFAULT_PRIORITY = 65535 };

static struct symbol_attributes attributes_of(const struct ir_global *global) {
  static const uint8_t visibilities[] = {
      [IR_VISIBILITY_HIDDEN] = STV_HIDDEN, [IR_VISIBILITY_PROTECTED] = STV_PROTECTED};
  struct symbol_attributes attributes = {BINDING_WEAK, STT_OBJECT, visibilities[global->visibility], false};
  if (ir_is_local(global))
    attributes.binding = BINDING_LOCAL;
  else if (global->linkage == IR_LINKAGE_EXTERNAL || global->linkage == IR_LINKAGE_AVAILABLE_EXTERNALLY ||
           global->linkage == IR_LINKAGE_APPENDING || (global->linkage == IR_LINKAGE_COMMON && !global->tls_model))
    attributes.binding = BINDING_GLOBAL;
  if (global->kind == IR_IFUNC)
    attributes.type = STT_GNU_IFUNC;
  else if (global->tls_model)
    attributes.type = STT_TLS;
  else if (global->type->kind == IR_TYPE_FUNCTION)
    attributes.type = STT_FUNC;
  else if (global->kind == IR_ALIAS)
    attributes.type = STT_NOTYPE; /* that of its target */
  return attributes;
}

/* The global that a constant points to, through casts; or NULL. */
static const struct ir_global *global_behind(const struct ir_constant *constant) {
  while (constant->kind == IR_CONSTANT_EXPRESSION) constant = constant->operands[0];
  return constant->kind == IR_CONSTANT_GLOBAL && constant->global->index != IR_NO_INDEX ? constant->global : NULL;
}

static void mark_retained(struct module_symbol *symbols, const struct ir_global *list) {
  if (!list || !list->initializer || list->initializer->kind != IR_CONSTANT_AGGREGATE) return;
  for (uint32_t i = 0; i < list->initializer->operand_count; i++) {
    const struct ir_global *global = global_behind(list->initializer->operands[i]);
    if (global) symbols[global->index].is_retained = true;
  }
}

static struct span with_prefix(struct arena *arena, struct span prefix, struct span name) {
  char *joined = arena_allocate(arena, prefix.length + name.length);
  memcpy(joined, prefix.data, prefix.length);
  memcpy(joined + prefix.length, name.data, name.length);
  return (struct span){joined, prefix.length + name.length};
}

const struct module_symbol *module_symbols(struct arena *arena, const struct ir_module *module,
                                           const struct object_format *format) {
  struct module_symbol *symbols = arena_raw(arena, struct module_symbol, module->global_count);
  for (uint32_t i = 0; i < module->global_count; i++) {
    const struct ir_global *global = &module->globals[i];
    symbols[i] = (struct module_symbol){global->name, attributes_of(global), false};
    if (unlikely(global->tls_model) && format->emulates_tls) {
      symbols[i].name = with_prefix(arena, SPAN("__emutls_v."), global->name);
      symbols[i].attributes.type = STT_OBJECT;
    }
    if (global->linkage == IR_LINKAGE_PRIVATE) symbols[i].name = with_prefix(arena, SPAN(".L"), symbols[i].name);
  }
  mark_retained(symbols, ir_find_global(module, SPAN("llvm.used")));
  return symbols;
}

/* The section that the source asked for, by attribute or by `#pragma clang section`; or empty. */
static struct span named_section(const struct ir_global *global, enum section_kind kind) {
  static const char *const pragmas[SECTION_KINDS] = {[SECTION_TEXT] = "implicit-section-name",
                                                     [SECTION_DATA] = "data-section",
                                                     [SECTION_BSS] = "bss-section",
                                                     [SECTION_READ_ONLY] = "rodata-section",
                                                     [SECTION_RELOCATED_READ_ONLY] = "relro-section"};
  if (global->section.length || !pragmas[kind] || !global->attributes->function->string_count) return global->section;
  return ir_string_attribute(global->attributes->function, span_of(pragmas[kind]));
}

static void join_comdat(const struct fragment *fragment, struct section *section, const struct ir_comdat *comdat) {
  if (!comdat) return;
  section->group = comdat->name;
  section->is_plain_group = comdat->kind == IR_COMDAT_NO_DEDUPLICATE;
  if (comdat->kind != IR_COMDAT_ANY && !section->is_plain_group)
    fail(fragment->arena->failure, FAILURE_UNSUPPORTED, "ELF has only the comdat kinds 'any' and 'nodeduplicate'");
}

/* Tools read these from the file, so they take no memory: coverage maps and embedded bitcode. */
static bool is_unloaded(struct span name) {
  static const char *const names[] = {"__llvm_covmap",   "__llvm_covfun", "__llvm_covdata",
                                      "__llvm_covnames", ".llvmbc",       ".llvmcmd"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (span_is(name, names[i])) return true;
  return false;
}

struct span associated_symbol(const struct fragment *fragment, const struct ir_metadata_table *table,
                              ir_metadata handle) {
  struct ir_node other = ir_node_element(table, ir_metadata_node(table, handle, fragment->arena), 0, fragment->arena);
  const struct ir_global *global = other.kind == IR_NODE_CONSTANT ? global_behind(other.constant) : NULL;
  return global && ir_is_emitted(global) ? fragment->context->symbols[global->index].name : SPAN("");
}

static void apply_attachments(struct fragment *fragment, const struct ir_module *module, const struct ir_global *global,
                              struct section *section) {
  ir_metadata associated = ir_attachment(global->attachments, SPAN("associated"));
  if (associated) link_section(section, associated_symbol(fragment, &module->metadata, associated));
  if (global->section.length && ir_attachment(global->attachments, SPAN("exclude")))
    section->flags = (section->flags & ~(uint32_t)(SHF_ALLOC | SHF_WRITE)) | SHF_EXCLUDE;
}

bool is_small_data(const struct small_data *small, const struct ir_global *global) {
  if (!small->limit || global->kind != IR_VARIABLE || global->tls_model) return false;
  if (global->section.length) return span_is(global->section, ".sdata") || span_is(global->section, ".sbss");
  /* The linker places a common one, and a missing weak one is at zero. */
  if (global->linkage == IR_LINKAGE_COMMON || global->linkage == IR_LINKAGE_EXTERN_WEAK) return false;
  for (enum section_kind kind = SECTION_DATA; kind <= SECTION_READ_ONLY; kind++)
    if (named_section(global, kind).length) return false;
  if ((small->omits_local && ir_is_local(global)) || (small->omits_external && !ir_is_emitted(global)) ||
      (small->omits_constants && global->is_constant))
    return false;
  return global->type->sized && global->type->size && global->type->size <= small->limit;
}

static struct section small_section(const struct small_data *small, enum section_kind kind) {
  struct section section = standard_section(kind == SECTION_BSS ? SECTION_BSS : SECTION_DATA);
  section.name = kind == SECTION_BSS ? SPAN(".sbss") : SPAN(".sdata");
  section.flags |= small->section_flags;
  return section;
}

struct section section_of_global(const struct fragment *fragment, const struct options *options,
                                 const struct ir_global *global, enum section_kind kind) {
  const struct module_symbol *symbol = &fragment->context->symbols[global->index];
  const struct small_data *small = &fragment->context->format->small_data;
  struct section section =
      unlikely(small->limit) && is_small_data(small, global) ? small_section(small, kind) : standard_section(kind);
  struct span name = named_section(global, kind);
  if (name.length) {
    /* Only the name can say that everything in the section is zero. */
    if (global->section.length) section.type = SHT_PROGBITS;
    section = section_by_name(name, section);
    if (is_unloaded(name)) section.flags = 0;
  } else if (global->comdat || symbol->is_retained ||
             (kind == SECTION_TEXT ? options->function_sections : options->data_sections)) {
    section = section_with_suffix(fragment->arena, section, symbol->name);
  }
  join_comdat(fragment, &section, global->comdat);
  if (symbol->is_retained) section.flags |= SHF_GNU_RETAIN;
  return section;
}

static uint64_t alignment_of(const struct ir_global *global) {
  enum { LARGE_OBJECT = 16 };
  const struct ir_type *type = global->type;
  if (global->alignment)
    return global->section.length ? global->alignment : max_u64(global->alignment, type->alignment);
  return max_u64(type->preferred_alignment, type->size > LARGE_OBJECT && !global->section.length ? LARGE_OBJECT : 1);
}

/* The width of the characters, if the bytes are one string with a terminator at its end only; else 0. */
static uint32_t string_width(const struct ir_type *type, const struct piece *piece) {
  if (type->kind != IR_TYPE_ARRAY || type->element->kind != IR_TYPE_INTEGER || !type->count) return 0;
  size_t width = type->element->size, stored = piece->bytes.length;
  if (width > 4 || stored + width < type->size || stored + piece->zeros != type->size) return 0;
  if (width == 1) return (stored ? strnlen((const char *)piece->bytes.data, stored) : 0) + 1 == type->size;
  for (size_t at = 0; at < stored; at += width)
    if ((load_integer(piece->bytes.data + at, (unsigned)width, false) == 0) != (at + width == type->size)) return 0;
  return (uint32_t)width;
}

/* Moves a constant to a section where the linker keeps one copy of equal ones, if nobody can tell. */
static void merge_if_possible(struct fragment *fragment, const struct ir_global *global, struct piece *piece) {
  if (global->unnamed_addr != IR_UNNAMED_ADDR || !ir_is_local(global) || global->comdat ||
      is_small_data(&fragment->context->format->small_data, global) ||
      piece->section.flags & (SHF_GNU_RETAIN | SHF_LINK_ORDER) || named_section(global, SECTION_READ_ONLY).length)
    return;
  uint64_t size = global->type->size;
  uint32_t width = string_width(global->type, piece);
  if (width) {
    struct buffer name = {.arena = fragment->arena};
    piece->alignment = max_u64(piece->alignment, width);
    if (piece->alignment == 1)
      buffer_text(&name, ".rodata.str1.1");
    else
      buffer_print(&name, ".rodata.str%u.%llu", width, (unsigned long long)piece->alignment);
    piece->section = (struct section){.name = buffer_span(&name),
                                      .type = SHT_PROGBITS,
                                      .flags = SHF_ALLOC | SHF_MERGE | SHF_STRINGS,
                                      .entry_size = width};
  } else if (is_pow2(size) && size >= 4 && size <= 32 && piece->alignment <= size) {
    piece->section = standard_section(SECTION_CONSTANTS_4 + log2_floor(size / 4));
    piece->alignment = size;
  }
}

static enum section_kind kind_of_variable(const struct options *options, const struct ir_global *global,
                                          struct initializer_facts facts) {
  bool takes_no_space = facts.is_zero && !options->no_zeros_in_bss;
  if (global->tls_model) return takes_no_space ? SECTION_THREAD_BSS : SECTION_THREAD_DATA;
  if (!global->is_constant || global->externally_initialized) return takes_no_space ? SECTION_BSS : SECTION_DATA;
  return facts.has_addresses && options->is_pic ? SECTION_RELOCATED_READ_ONLY : SECTION_READ_ONLY;
}

static void emit_variable(struct fragment *fragment, const struct options *options, const struct ir_module *module,
                          const struct ir_global *global) {
  uint64_t size = global->type->size;
  if (global->linkage == IR_LINKAGE_COMMON && !global->tls_model && !global->section.length) {
    fragment_add_definition(fragment, (struct symbol_definition){.value = alignment_of(global),
                                                                 .size = max_u64(size, 1),
                                                                 .symbol = global_symbol(global->index),
                                                                 .place = PLACE_COMMON});
    return;
  }
  struct piece *piece = fragment_piece(fragment, (struct section){0}, alignment_of(global));
  /* Only its bytes are kept. */
  struct arena *scratch = fragment->arena->scratch;
  struct initializer_facts facts = emit_initializer(fragment, piece, ir_initializer(module, global, scratch), global);
  enum section_kind kind = kind_of_variable(options, global, facts);
  piece->section = section_of_global(fragment, options, global, kind);
  if (global->attachments.count) apply_attachments(fragment, module, global, &piece->section);
  if (kind == SECTION_READ_ONLY && !facts.has_addresses) merge_if_possible(fragment, global, piece);
  for (uint32_t i = piece->index + 1; i < fragment->pieces.count; i++)
    fragment->pieces.items[i]->section = piece->section;
  /* An empty variable still needs an address of its own. */
  if (!size && !global->section.length) piece->zeros = 1;
  fragment_define(fragment, global_symbol(global->index), piece, 0, size);
}

/* The record is the size, the alignment, a word for the runtime, and the address of the first value if that is not
 * zero. */
static void emit_emulated_variable(struct fragment *fragment, const struct options *options,
                                   const struct ir_module *module, const struct ir_global *global) {
  unsigned word = format_word_size(fragment->context->format);
  const struct ir_constant *value = ir_initializer(module, global, fragment->arena->scratch);
  struct piece *record = fragment_piece(fragment, section_of_global(fragment, options, global, SECTION_DATA), word);
  fragment_integer(fragment, record, global->type->size, word);
  fragment_integer(fragment, record, alignment_of(global), word);
  fragment_integer(fragment, record, 0, word);
  if (ir_constant_is_zero(value)) {
    fragment_integer(fragment, record, 0, word);
  } else {
    struct section section = section_of_global(fragment, options, global, SECTION_RELOCATED_READ_ONLY);
    struct piece *first = fragment_piece(fragment, section, alignment_of(global));
    emit_initializer(fragment, first, value, NULL);
    fragment_reference(fragment, record, REFERENCE_ABSOLUTE, word, fragment_label_at(fragment, first, 0), 0);
  }
  fragment_define(fragment, global_symbol(global->index), record, 0, 4ULL * word);
}

static void emit_alias(struct fragment *fragment, const struct ir_global *global) {
  struct address target = evaluate_address(fragment, global->initializer);
  if (target.minus) fail(fragment->arena->failure, FAILURE_UNSUPPORTED, "an alias of the difference of two addresses");
  fragment_add_definition(fragment, (struct symbol_definition){.value = target.offset,
                                                               .size = global->type->sized ? global->type->size : 0,
                                                               .symbol = global_symbol(global->index),
                                                               .place = target.symbol ? PLACE_ALIAS : PLACE_ABSOLUTE,
                                                               .base = target.symbol});
}

/* One {priority, function, key} of llvm.global_ctors or llvm.global_dtors. The entry lives and dies with its key. */
static void emit_structor(struct fragment *fragment, const struct ir_constant *entry, enum section_kind kind,
                          bool uses_ctors) {
  const struct ir_constant *const *fields = entry->operands;
  const struct ir_global *key = entry->operand_count > 2 ? global_behind(fields[2]) : NULL;
  if (ir_constant_is_zero(fields[1]) || (key && !ir_is_emitted(key))) return;
  struct section section = standard_section(kind);
  if (uses_ctors) {
    section.name = kind == SECTION_INIT_ARRAY ? SPAN(".ctors") : SPAN(".dtors");
    section.type = SHT_PROGBITS;
  }
  uint64_t priority = ir_constant_word(fields[0], 0);
  if (priority < DEFAULT_PRIORITY) {
    struct buffer suffix = {.arena = fragment->arena};
    buffer_print(&suffix, "%05u", (unsigned)(uses_ctors ? DEFAULT_PRIORITY - priority : priority));
    section = section_with_suffix(fragment->arena, section, buffer_span(&suffix));
  }
  if (key) join_comdat(fragment, &section, key->comdat);
  emit_initializer(fragment, fragment_piece(fragment, section, fields[1]->type->size), fields[1], NULL);
}

/* .ctors and .dtors run in the other direction than the arrays do, so their entries and priorities are reversed. */
static void emit_structors(struct fragment *fragment, const struct ir_constant *list, enum section_kind kind,
                           bool uses_ctors) {
  for (uint32_t i = 0; list->kind == IR_CONSTANT_AGGREGATE && i < list->operand_count; i++) {
    const struct ir_constant *entry = list->operands[uses_ctors ? list->operand_count - 1 - i : i];
    if (entry->kind == IR_CONSTANT_ZERO) continue;
    if (entry->kind != IR_CONSTANT_AGGREGATE || entry->operand_count < 2 ||
        entry->operands[0]->kind != IR_CONSTANT_INTEGER || entry->operands[1]->type->kind != IR_TYPE_POINTER)
      fail(fragment->arena->failure, FAILURE_INPUT, "each entry must hold a priority and a function");
    emit_structor(fragment, entry, kind, uses_ctors);
  }
}

static void emit_appending(struct fragment *fragment, const struct options *options, const struct ir_global *global) {
  if (span_is(global->name, "llvm.global_ctors"))
    emit_structors(fragment, global->initializer, SECTION_INIT_ARRAY, options->uses_ctors);
  else if (span_is(global->name, "llvm.global_dtors"))
    emit_structors(fragment, global->initializer, SECTION_FINI_ARRAY, options->uses_ctors);
  else if (!span_is(global->name, "llvm.used") && !span_is(global->name, "llvm.compiler.used"))
    fail(fragment->arena->failure, FAILURE_UNSUPPORTED, "appending linkage, which ELF cannot express");
}

void emit_global(struct fragment *fragment, const struct options *options, const struct ir_module *module,
                 const struct ir_global *global) {
  uint32_t space = global->address_space;
  if (!ir_is_emitted(global)) {
    if (options->file_type == FILE_ASSEMBLY && (global->linkage == IR_LINKAGE_EXTERN_WEAK || global->visibility))
      fragment_declare(fragment, global_symbol(global->index), (struct symbol_attributes){0});
  } else if (span_is(global->section, "llvm.metadata") ||
             (space < 32 && fragment->context->format->unallocated_spaces >> space & 1)) {
    return;
  } else if (global->kind != IR_VARIABLE) {
    emit_alias(fragment, global);
  } else if (global->linkage == IR_LINKAGE_APPENDING) {
    emit_appending(fragment, options, global);
  } else if (unlikely(global->tls_model) && fragment->context->format->emulates_tls) {
    emit_emulated_variable(fragment, options, module, global);
  } else {
    emit_variable(fragment, options, module, global);
  }
}

/* Each string of each of the metadata's nodes, with its terminator. */
static void append_strings(struct buffer *text, const struct ir_module *module, struct span name, bool drops_repeats) {
  struct ir_named_metadata list = ir_find_named_metadata(module, name);
  struct name_map seen = {0};
  for (uint32_t i = 0; i < list.count; i++) {
    struct ir_node tuple = ir_metadata_node(&module->metadata, list.nodes[i], text->arena);
    for (uint32_t k = 0; k < tuple.count; k++) {
      struct span string = ir_node_element(&module->metadata, tuple, k, text->arena).string;
      uint32_t *first = name_map_at(text->arena, &seen, string);
      if (drops_repeats && *first != MAP_ABSENT) continue;
      *first = i;
      buffer_append(text, string.data, string.length);
      buffer_byte(text, 0);
    }
  }
}

void emit_module_strings(struct fragment *fragment, const struct ir_module *module) {
  enum { MERGED = SHF_MERGE | SHF_STRINGS };
  const struct {
    const char *metadata, *section;
    uint32_t type, flags;
    struct span start;
  } lists[] = {
      {"llvm.ident", ".comment", SHT_PROGBITS, MERGED, SPAN("\0dagmill " DAGMILL_VERSION "\0")},
      {"llvm.commandline", ".GCC.command.line", SHT_PROGBITS, MERGED, SPAN("\0")},
      {"llvm.dependent-libraries", ".deplibs", SHT_LLVM_DEPENDENT_LIBRARIES, MERGED, {0}},
      {"llvm.linker.options", ".linker-options", SHT_LLVM_LINKER_OPTIONS, SHF_EXCLUDE, {0}},
  };
  for (size_t i = 0; i < COUNT_OF(lists); i++) {
    struct span metadata = span_of(lists[i].metadata);
    if (i && !ir_find_named_metadata(module, metadata).count) continue;
    bool is_merged = lists[i].flags == MERGED;
    struct section section = {
        .name = span_of(lists[i].section), .type = lists[i].type, .flags = lists[i].flags, .entry_size = is_merged};
    struct buffer *text = &fragment_piece(fragment, section, 1)->bytes;
    buffer_append(text, lists[i].start.data, lists[i].start.length);
    append_strings(text, module, metadata, is_merged);
  }
}
