#include "machine/assembler/assembler.h"

#include "base/search.h"
#include "ir/module.h"

/* The places that `.` names count as labels of this number. */
#define HERE_NUMBER UINT32_MAX

static uint32_t add_symbol(struct assembler *assembler, struct asm_symbol symbol) {
  array_push(assembler->fragment->arena, &assembler->symbols, symbol);
  return assembler->symbols.count - 1;
}

/* Inline asm names the fragment's labels as fragment_print_symbol spells them. */
static symbol_ref spelled_label(const struct fragment *fragment, struct span name) {
  if (!span_take(&name, OWN_LABEL "label.") || !span_split(&name, '.').length) return 0;
  uint64_t index = 0;
  for (size_t i = 0; i < name.length; i++) index = index * 10 + (uint8_t)(name.data[i] - '0');
  return name.length && index < fragment->labels.count ? make_symbol_ref(SYMBOL_LABEL, (uint32_t)index) : 0;
}

uint32_t asm_named_symbol(struct assembler *assembler, struct span name) {
  struct fragment *fragment = assembler->fragment;
  uint32_t *index = name_map_at(fragment->arena, &assembler->symbol_indices, name);
  if (*index == MAP_ABSENT) {
    symbol_ref label = spelled_label(fragment, name);
    *index =
        add_symbol(assembler, (struct asm_symbol){.ref = label ? label : fragment_name(fragment, name), .name = name});
  }
  return *index;
}

uint32_t asm_take_symbol(struct assembler *assembler) {
  struct span name = asm_peek(assembler) == '"' ? asm_string(assembler) : asm_take_name(assembler);
  if (!name.length) asm_fail(assembler, "expected a symbol or a number");
  return span_is(name, ".") ? asm_here(assembler) : asm_named_symbol(assembler, name);
}

/* What the module's assembly has made of a symbol that this one has not defined, or NULL. */
static const struct asm_symbol *in_module(const struct assembler *assembler, const struct asm_symbol *symbol) {
  const struct assembler *module = assembler->module;
  uint32_t index = module && symbol->name.data ? name_map_get(&module->symbol_indices, symbol->name) : MAP_ABSENT;
  return index == MAP_ABSENT ? NULL : &module->symbols.items[index];
}

bool asm_is_defined(const struct assembler *assembler, uint32_t index) {
  const struct asm_symbol *symbol = &assembler->symbols.items[index];
  if (!symbol->piece && !symbol->is_assigned) symbol = in_module(assembler, symbol);
  return symbol && (symbol->piece || symbol->is_assigned);
}

struct asm_value asm_value_of(struct assembler *assembler, uint32_t index) {
  struct asm_symbol *symbol = &assembler->symbols.items[index];
  struct asm_value address = {.symbol = index};
  if (symbol->is_assigned) return symbol->value;
  if (symbol->piece || symbol_kind(symbol->ref) == SYMBOL_LABEL) return address;
  const struct asm_symbol *outer = in_module(assembler, symbol);
  if (outer && outer->is_assigned && !outer->value.symbol) return outer->value;
  /* The commonest case needs no rehearsal: an operand that names a function or a variable. */
  if (assembler->code && ir_find_global(assembler->code->function->module, symbol->name)) return address;
  symbol->is_awaited = true;
  return asm_foresee(assembler, address);
}

static uint32_t *definition_count(struct assembler *assembler, uint64_t number) {
  uint32_t *count = number_map_at(assembler->fragment->arena, &assembler->label_counts, number);
  if (*count == MAP_ABSENT) *count = 0;
  return count;
}

/* The label that is the `count`th of its number. */
static uint32_t counted_label(struct assembler *assembler, uint64_t number, uint32_t count) {
  uint64_t key = number << 32 | count;
  uint32_t *index = number_map_at(assembler->fragment->arena, &assembler->numbered_labels, key);
  if (*index == MAP_ABSENT)
    *index = add_symbol(assembler, (struct asm_symbol){.ref = fragment_label(assembler->fragment), .key = key});
  return *index;
}

uint32_t asm_numbered_label(struct assembler *assembler, uint64_t number, bool is_forward) {
  if (number >= HERE_NUMBER) asm_fail(assembler, "the label's number is too large");
  uint32_t count = *definition_count(assembler, number) + is_forward;
  if (!count) asm_fail(assembler, "no label of that number comes before");
  return counted_label(assembler, number, count);
}

static void place_label(struct assembler *assembler, struct asm_symbol *label) {
  if (label->piece || label->is_assigned) asm_fail(assembler, "the symbol is already defined");
  label->piece = assembler->piece;
  label->section = assembler->section;
  label->value.number = (int64_t)asm_offset(assembler);
}

static bool is_here(const struct assembler *assembler, uint32_t symbol) {
  const struct asm_symbol *label = &assembler->symbols.items[symbol];
  return label->piece == assembler->piece && (uint64_t)label->value.number == asm_offset(assembler);
}

void asm_define_label(struct assembler *assembler, uint32_t symbol) {
  struct asm_symbol *label = &assembler->symbols.items[symbol];
  index_array *fresh = &assembler->fresh_labels;
  place_label(assembler, label);
  if (assembler->sections.items[assembler->section].is_guarded && !label->piece->once && label->name.data)
    label->piece->once = label->ref;
  if (fresh->count && !is_here(assembler, array_last(fresh))) fresh->count = 0;
  array_push(assembler->fragment->arena, fresh, symbol);
}

void asm_align_with_labels(struct assembler *assembler, unsigned alignment) {
  index_array *fresh = &assembler->fresh_labels;
  if (fresh->count && !is_here(assembler, array_last(fresh))) fresh->count = 0;
  asm_align(assembler, alignment);
  while (fresh->count) assembler->symbols.items[array_pop(fresh)].value.number = (int64_t)asm_offset(assembler);
}

void asm_define_numbered_label(struct assembler *assembler, uint64_t number) {
  asm_define_label(assembler, asm_numbered_label(assembler, number, true));
  ++*definition_count(assembler, number);
}

uint32_t asm_here(struct assembler *assembler) {
  uint32_t symbol = counted_label(assembler, HERE_NUMBER, ++*definition_count(assembler, HERE_NUMBER));
  place_label(assembler, &assembler->symbols.items[symbol]);
  return symbol;
}

void asm_assign(struct assembler *assembler, uint32_t symbol, struct asm_value value) {
  if (value.minus) value = asm_foresee(assembler, value);
  struct asm_symbol *assigned = &assembler->symbols.items[symbol];
  if (assigned->piece) asm_fail(assembler, "the symbol is already defined");
  if (value.minus) asm_fail(assembler, "the two symbols are not in one section");
  if (symbol_kind(assigned->ref) == SYMBOL_LABEL) asm_fail(assembler, "the symbol cannot be assigned");
  assembler->has_looked_ahead |= assigned->is_awaited;
  if (!assigned->is_assigned) assigned->first_value = value;
  assigned->is_assigned = true;
  assigned->value = value;
}

bool asm_find_in_piece(const struct assembler *assembler, struct asm_value value, const struct piece *piece,
                       uint64_t *offset) {
  const struct asm_symbol *symbol = &assembler->symbols.items[value.symbol];
  struct label place = {(uint64_t)symbol->value.number, symbol->piece ? symbol->piece->index : LABEL_UNBOUND};
  if (!symbol->piece && symbol_kind(symbol->ref) == SYMBOL_LABEL)
    place = assembler->fragment->labels.items[symbol_index(symbol->ref)];
  *offset = place.offset + (uint64_t)value.number;
  return place.piece == piece->index && symbol->attributes.binding != BINDING_WEAK;
}

/* Directives */

static uint8_t take_type(struct assembler *assembler) {
  static const struct {
    const char *word, *constant;
    uint8_t type;
  } types[] = {{"function", "STT_FUNC", STT_FUNC},
               {"object", "STT_OBJECT", STT_OBJECT},
               {"tls_object", "STT_TLS", STT_TLS},
               {"notype", "STT_NOTYPE", STT_NOTYPE},
               {"gnu_indirect_function", "STT_GNU_IFUNC", STT_GNU_IFUNC}};
  asm_take(assembler, ",");
  if (!asm_take(assembler, "@")) asm_take(assembler, "%");
  struct span name = asm_peek(assembler) == '"' ? asm_string(assembler) : asm_take_name(assembler);
  for (size_t i = 0; i < COUNT_OF(types); i++)
    if (span_is(name, types[i].word) || span_is(name, types[i].constant)) return types[i].type;
  asm_fail(assembler, "unknown type of symbol");
}

static bool set_attributes(struct assembler *assembler, struct span name) {
  static const struct {
    const char *name;
    uint8_t binding, visibility;
  } directives[] = {{".globl", BINDING_GLOBAL, 0}, {".global", BINDING_GLOBAL, 0}, {".weak", BINDING_WEAK, 0},
                    {".local", BINDING_LOCAL, 0},  {".hidden", 0, STV_HIDDEN},     {".protected", 0, STV_PROTECTED},
                    {".internal", 0, STV_INTERNAL}};
  for (size_t i = 0; i < COUNT_OF(directives); i++) {
    if (!span_is(name, directives[i].name)) continue;
    do {
      uint32_t symbol = asm_take_symbol(assembler);
      struct symbol_attributes *attributes = &assembler->symbols.items[symbol].attributes;
      attributes->is_kept |= directives[i].binding == BINDING_GLOBAL;
      if (directives[i].binding && attributes->binding != BINDING_WEAK) attributes->binding = directives[i].binding;
      if (directives[i].visibility) attributes->other = directives[i].visibility;
    } while (asm_take(assembler, ","));
    return true;
  }
  return false;
}

static void define_common(struct assembler *assembler, bool is_local) {
  uint32_t index = asm_take_symbol(assembler);
  asm_expect(assembler, ",");
  uint64_t size = (uint64_t)asm_number(assembler);
  uint64_t alignment =
      asm_take(assembler, ",") ? (uint64_t)asm_number(assembler) : 1ULL << log2_ceil(min_u64(size, 16));
  struct asm_symbol *symbol = &assembler->symbols.items[index];
  if (!is_pow2(alignment) || size >> 48 || symbol->piece || symbol_kind(symbol->ref) == SYMBOL_LABEL)
    asm_fail(assembler, "bad symbol, size or alignment");
  symbol->attributes.type = STT_OBJECT;
  if (is_local || symbol->attributes.binding == BINDING_LOCAL) {
    symbol->piece = fragment_piece(assembler->fragment, standard_section(SECTION_BSS), alignment);
    symbol->size = symbol->piece->zeros = size;
    return;
  }
  symbol->attributes.binding = BINDING_GLOBAL;
  fragment_add_definition(
      assembler->fragment,
      (struct symbol_definition){.value = alignment, .size = size, .symbol = symbol->ref, .place = PLACE_COMMON});
}

/* The linker reads the version from the name of an alias. */
static void define_version(struct assembler *assembler) {
  uint32_t symbol = asm_take_symbol(assembler);
  asm_expect(assembler, ",");
  struct span name = asm_take_argument(assembler);
  if (!name.length || span_find(name, "@@@")) asm_fail(assembler, "expected name@version or name@@version");
  uint32_t version = asm_named_symbol(assembler, name);
  asm_assign(assembler, version, (struct asm_value){.symbol = symbol});
  assembler->symbols.items[version].attributes.binding = BINDING_GLOBAL;
}

static bool ignore_directive(struct assembler *assembler, struct span name) {
  static const char *const harmless[] = {".file", ".loc", ".ident", ".extern", ".addrsig", ".addrsig_sym"};
  bool is_ignored = false;
  for (size_t i = 0; i < COUNT_OF(harmless); i++) is_ignored |= span_is(name, harmless[i]);
  if (is_ignored) assembler->rest = SPAN("");
  return is_ignored;
}

bool asm_symbol_directive(struct assembler *assembler, struct span name) {
  if (span_is(name, ".type")) {
    uint32_t symbol = asm_take_symbol(assembler);
    assembler->symbols.items[symbol].attributes.type = take_type(assembler);
  } else if (span_is(name, ".size")) {
    uint32_t symbol = asm_take_symbol(assembler);
    asm_expect(assembler, ",");
    uint64_t size = (uint64_t)asm_number(assembler);
    assembler->symbols.items[symbol].size = size;
  } else if (span_is(name, ".set") || span_is(name, ".equ") || span_is(name, ".equiv")) {
    uint32_t symbol = asm_take_symbol(assembler);
    if (span_is(name, ".equiv") && asm_is_defined(assembler, symbol))
      asm_fail(assembler, "the symbol is already defined");
    asm_expect(assembler, ",");
    asm_assign(assembler, symbol, asm_expression(assembler));
  } else if (span_is(name, ".comm") || span_is(name, ".lcomm")) {
    define_common(assembler, span_is(name, ".lcomm"));
  } else if (span_is(name, ".symver")) {
    define_version(assembler);
  } else {
    return set_attributes(assembler, name) || ignore_directive(assembler, name);
  }
  return true;
}

/* Start and finish */

void assembler_init(struct assembler *assembler, const struct assembler_target *target, struct fragment *fragment,
                    struct piece *piece, bool has_text) {
  *assembler = (struct assembler){.target = target, .fragment = fragment, .piece = piece, .has_text = has_text};
  add_symbol(assembler, (struct asm_symbol){0});
  array_push(fragment->arena, &assembler->sections, (struct asm_section){.piece = piece, .has_instructions = true});
}

static void finish_label(const struct assembler *assembler, const struct asm_symbol *symbol) {
  struct fragment *fragment = assembler->fragment;
  if (symbol->piece) fragment_define(fragment, symbol->ref, symbol->piece, (uint64_t)symbol->value.number, 0);
  if (fragment->labels.items[symbol_index(symbol->ref)].piece == LABEL_UNBOUND)
    fail(fragment->arena->failure, FAILURE_INPUT, "assembly refers forward to a numbered label that does not follow");
}

static void finish_name(const struct assembler *assembler, const struct asm_symbol *symbol) {
  struct symbol_definition definition = {.value = (uint64_t)symbol->value.number,
                                         .size = symbol->size,
                                         .symbol = symbol->ref,
                                         .attributes = symbol->attributes};
  const struct asm_symbol *base = symbol->is_assigned ? &assembler->symbols.items[symbol->value.symbol] : symbol;
  if (base->piece) {
    definition.place = PLACE_PIECE;
    definition.base = base->piece->index;
    if (base != symbol) definition.value += (uint64_t)base->value.number;
  } else if (symbol->is_assigned) {
    /* Each function may have its own value for a constant. */
    if (!base->ref && !symbol->attributes.binding) return;
    definition.place = base->ref ? PLACE_ALIAS : PLACE_ABSOLUTE;
    definition.base = base->ref;
  }
  const struct symbol_attributes *attributes = &symbol->attributes;
  if (definition.place || definition.size || attributes->binding || attributes->type || attributes->other)
    fragment_add_definition(assembler->fragment, definition);
}

/* Functions are compiled apart, so none can leave a value for another, as a counter would need. Such a constant is
 * the module's, or is started under .ifndef. */
static void check_is_not_shared(const struct assembler *assembler, const struct asm_symbol *symbol) {
  const struct asm_symbol *outer = in_module(assembler, symbol);
  bool is_inherited = outer && outer->is_assigned;
  if (!is_inherited && !symbol->was_missed) return;
  if (symbol->value.number != (is_inherited ? outer->value : symbol->first_value).number)
    fail(assembler->fragment->arena->failure, FAILURE_UNSUPPORTED,
         "assembly changes the constant '%.*s', and other functions would not see its new value",
         SPAN_ARGUMENTS(symbol->name));
}

void assembler_finish(struct assembler *assembler) {
  asm_check_guesses(assembler);
  if (assembler->frame) fail(assembler->fragment->arena->failure, FAILURE_INPUT, "assembly lacks a .cfi_endproc");
  array_for_each (symbol, &assembler->symbols) {
    if (assembler->code && symbol->is_assigned) check_is_not_shared(assembler, symbol);
    if (symbol_kind(symbol->ref) == SYMBOL_LABEL) finish_label(assembler, symbol);
    if (symbol_kind(symbol->ref) == SYMBOL_NAME) finish_name(assembler, symbol);
  }
  array_for_each (section, &assembler->sections)
    if (!section->has_instructions) section->piece->text.length = 0;
}
