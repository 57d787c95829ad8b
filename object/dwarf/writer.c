#include "object/dwarf/writer.h"

#include "object/dwarf/abbreviations.h"

struct dwarf_cache *dwarf_new_cache(struct arena *arena, struct helpers *helpers) {
  struct dwarf_cache *cache = arena_raw(arena, struct dwarf_cache, 1);
  memset(cache, 0, offsetof(struct dwarf_cache, nodes));
  cache->helpers = helpers;
  return cache;
}

void dwarf_trim_cache(struct dwarf_cache *cache) {
  if (cache->node_count < CACHED_NODES / 4 * 3) return;
  memset(cache->slots, 0, sizeof cache->slots);
  cache->node_count = cache->operation_count = 0;
}

void start_writer(struct dwarf_writer *writer, const struct dwarf_module *dwarf, struct dwarf_cache *cache,
                  const struct ir_metadata_table *table, struct fragment *fragment) {
  *writer = (struct dwarf_writer){
      .dwarf = dwarf, .cache = cache, .table = table, .fragment = fragment, .arena = fragment->arena};
}

void own_handles(struct dwarf_writer *writer, ir_metadata first, uint32_t count) {
  writer->first_own = first;
  writer->own_count = count;
  writer->own_nodes = arena_new(writer->arena, const struct ir_di *, writer->own_count);
}

struct piece *new_debug_piece(const struct dwarf_writer *writer, enum debug_section which) {
  static const char *const names[][DEBUG_SECTIONS] = {
      {".debug_info", ".debug_abbrev", ".debug_str", ".debug_line", ".debug_ranges", ".debug_loc"},
      {".debug_info", ".debug_abbrev", ".debug_str", ".debug_line", ".debug_rnglists", ".debug_loclists",
       ".debug_str_offsets", ".debug_addr"},
      {".debug_info.dwo", ".debug_abbrev.dwo", NULL, ".debug_line", ".debug_rnglists.dwo", ".debug_loclists.dwo", NULL,
       ".debug_addr", ".debug_info", ".debug_abbrev", ".debug_rnglists"}};
  const struct dwarf_module *dwarf = writer->dwarf;
  uint32_t type = writer->fragment->context->format->debug_section_type;
  struct section section = {.name = span_of(names[(dwarf->version >= 5) + dwarf->is_split][which]),
                            .type = type ? type : SHT_PROGBITS};
  if (dwarf->is_split && which < DEBUG_ADDRESSES && which != DEBUG_LINES) section.flags = SHF_EXCLUDE;
  if (which == DEBUG_STRINGS) {
    section.flags = SHF_MERGE | SHF_STRINGS;
    section.entry_size = 1;
  }
  return fragment_piece(writer->fragment, section, 1);
}

symbol_ref debug_label(struct dwarf_writer *writer, enum debug_section section) {
  struct piece *piece = debug_piece(writer, section);
  return fragment_label_at(writer->fragment, piece, piece->bytes.length);
}

static const struct ir_di *decode_node(struct dwarf_writer *writer, ir_metadata handle) {
  struct ir_di *node = arena_raw(writer->arena, struct ir_di, 1);
  ir_metadata_di(writer->table, handle, node, writer->arena);
  return node;
}

/* Neighbouring functions name the same classes, namespaces and types. NULL if the cache is full. */
static const struct ir_di *cache_node(struct dwarf_writer *writer, ir_metadata handle) {
  struct dwarf_cache *cache = writer->cache;
  if (cache->node_count == CACHED_NODES) return NULL;
  struct ir_di *node = &cache->nodes[cache->node_count];
  ir_metadata_di(writer->table, handle, node, writer->arena);
  if (node->operation_count > CACHED_OPERATIONS - cache->operation_count) {
    cache->node_count = CACHED_NODES;
    return NULL;
  }
  if (node->operation_count)
    node->operations =
        memcpy(cache->operations + cache->operation_count, node->operations, node->operation_count * sizeof(uint64_t));
  cache->operation_count += node->operation_count;
  cache->slots[handle % NODE_SLOTS] = (struct cached_node){handle, cache->node_count++};
  return node;
}

const struct ir_di *find_debug_node(struct dwarf_writer *writer, ir_metadata handle) {
  static const struct ir_di none;
  if (!handle) return &none;
  if (handle - writer->first_own < writer->own_count)
    return writer->own_nodes[handle - writer->first_own] = decode_node(writer, handle);
  const struct ir_di *node = writer->cache && handle <= writer->table->shared_count ? cache_node(writer, handle) : NULL;
  if (likely(node)) return node;
  uint32_t *index = number_map_at(writer->arena, &writer->node_indices, handle);
  if (*index == MAP_ABSENT) {
    *index = writer->nodes.count;
    array_push(writer->arena, &writer->nodes, decode_node(writer, handle));
  }
  return writer->nodes.items[*index];
}

uint32_t file_number(struct dwarf_writer *writer, ir_metadata file) {
  if (file && file == writer->last_file) return writer->last_file_number;
  writer->last_file = file;
  if (file <= writer->table->shared_count && writer->dwarf->kinds[file] == IR_DI_FILE)
    return writer->last_file_number = dwarf_file_number(writer->dwarf, writer->table, file, writer->arena);
  uint32_t *number = number_map_at(writer->arena, &writer->file_numbers, file);
  if (*number == MAP_ABSENT) *number = dwarf_file_number(writer->dwarf, writer->table, file, writer->arena);
  return writer->last_file_number = *number;
}

void write_string(struct buffer *bytes, struct span text) {
  size_t length = text.length ? strnlen(text.data, text.length) : 0;
  uint8_t *to = buffer_extend(bytes, length + 1);
  if (length) memcpy(to, text.data, length);
  to[length] = 0;
}

static symbol_ref string_label(struct dwarf_writer *writer, ir_metadata handle) {
  uint32_t *label = number_map_at(writer->arena, &writer->strings, handle);
  if (*label != MAP_ABSENT) return *label;
  *label = debug_label(writer, DEBUG_STRINGS);
  write_string(&writer->pieces[DEBUG_STRINGS]->bytes, plain_node(writer, handle).string);
  return *label;
}

void write_indexed_string(struct dwarf_writer *writer, ir_metadata handle) {
  struct piece *offsets = debug_piece(writer, DEBUG_STRING_OFFSETS);
  if (!is_indexed_string(writer, handle)) {
    buffer_zeros(&offsets->bytes, 4);
    return;
  }
  fragment_reference(writer->fragment, offsets, REFERENCE_ABSOLUTE, 4, debug_label(writer, DEBUG_STRINGS), 0);
  write_string(&writer->pieces[DEBUG_STRINGS]->bytes, plain_node(writer, handle).string);
}

static bool can_index_strings(const struct dwarf_writer *writer, const struct entry *entry) {
  uint64_t strings = entry->present & NAMES;
  for (uint64_t rest = strings; rest; rest &= rest - 1)
    if (!is_indexed_string(writer, (ir_metadata)entry->values[trailing_zeros(rest)])) return false;
  return strings;
}

void write_address(struct dwarf_writer *writer, struct piece *piece, enum reference_kind kind, symbol_ref symbol,
                   int64_t offset) {
  unsigned size = writer->dwarf->address_size;
  if (!writer->dwarf->is_split) {
    fragment_reference(writer->fragment, piece, kind, size, symbol, offset);
    return;
  }
  /* Every list of a function starts from the same address. */
  bool is_plain = kind == REFERENCE_ABSOLUTE && !offset;
  symbol_ref entry = writer->last_address_entry;
  if (!is_plain || symbol != writer->last_address) {
    entry = debug_label(writer, DEBUG_ADDRESSES);
    fragment_reference(writer->fragment, writer->pieces[DEBUG_ADDRESSES], kind, size, symbol, offset);
  }
  if (is_plain) {
    writer->last_address = symbol;
    writer->last_address_entry = entry;
  }
  fragment_index(writer->fragment, piece, entry, PLACE_OF_ADDRESSES, size);
}

static void write_section_offset(struct dwarf_writer *writer, enum attribute attribute, symbol_ref place) {
  struct piece *info = writer->pieces[DEBUG_INFO];
  if (writer->dwarf->is_split)
    fragment_difference(writer->fragment, info, 4, place,
                        section_start(attribute == AT_RANGES ? DEBUG_RANGES : DEBUG_LOCATIONS), 0);
  else
    fragment_reference(writer->fragment, info, REFERENCE_ABSOLUTE, 4, place, 0);
}

/* Before DWARF 4, code ends at an address, not after a length. */
static void write_code_address(struct dwarf_writer *writer, const struct entry *entry, enum attribute attribute) {
  struct piece *info = writer->pieces[DEBUG_INFO];
  symbol_ref symbol = (symbol_ref)entry->values[attribute == AT_LENGTH ? AT_LOW_PC : attribute];
  uint64_t offset = entry->address_offset + (attribute == AT_LENGTH ? entry->values[AT_LENGTH] : 0);
  if (symbol)
    write_address(writer, info, REFERENCE_ABSOLUTE, symbol, (int64_t)offset);
  else
    buffer_zeros(&info->bytes, writer->dwarf->address_size);
}

/* DWARF 2 has only an expression for it. */
static void write_member_offset(struct buffer *bytes, uint64_t offset) {
  buffer_byte(bytes, (uint8_t)(2 + log2_floor(offset) / 7));
  write_operation(bytes, DW_OP_plus_uconst, offset);
}

/* As fragment_difference would; these are most of all fields. */
static inline void write_reference(const struct dwarf_writer *writer, struct piece *info, symbol_ref entry) {
  array_push(writer->fragment->arena, &info->relocations,
             (struct relocation){info->bytes.length, 0, entry, section_start(DEBUG_INFO), 0, REFERENCE_DIFFERENCE, 4});
  buffer_zeros(&info->bytes, 4);
}

void write_entry(struct dwarf_writer *writer, struct entry *entry) {
  struct fragment *fragment = writer->fragment;
  struct piece *info = debug_piece(writer, DEBUG_INFO);
  entry->indexes_strings = writer->dwarf->indexed_strings && can_index_strings(writer, entry);
  write_unsigned(&info->bytes, abbreviate(writer, entry));
  for (uint64_t rest = entry->present & low_mask(AT_CHILDREN); rest; rest &= rest - 1) {
    enum attribute attribute = trailing_zeros(rest);
    uint64_t value = entry->values[attribute];
    uint32_t name = (uint32_t)value;
    switch (form_of(writer, entry, attribute)) {
    case FORM_STRING_INDEX: write_unsigned(&info->bytes, name - 1); break;
    case FORM_UNSIGNED: write_unsigned(&info->bytes, value); break;
    case FORM_SIGNED: buffer_sleb(&info->bytes, (int64_t)value); break;
    case FORM_STRING: write_string(&info->bytes, plain_node(writer, name).string); break;
    case FORM_STRING_OFFSET:
      fragment_reference(fragment, info, REFERENCE_ABSOLUTE, 4, string_label(writer, name), 0);
      break;
    case FORM_DATA_4:
    case FORM_SECTION_OFFSET: write_section_offset(writer, attribute, name); break;
    case FORM_REFERENCE: write_reference(writer, info, name); break;
    case FORM_ADDRESS:
    case FORM_ADDRESS_INDEX: write_code_address(writer, entry, attribute); break;
    case FORM_BYTE_FLAG: buffer_byte(&info->bytes, true); break;
    case FORM_BLOCK:
      if (attribute == AT_MEMBER_OFFSET) write_member_offset(&info->bytes, value);
      break;
    default: break;
    }
  }
}
