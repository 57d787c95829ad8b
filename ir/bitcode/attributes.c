/* A group holds the attributes of one place (the function, its result or a parameter); a list names its groups. */
#include "ir/make/attributes.h"
#include "ir/bitcode/tables.h"

enum attribute_form {
  FORM_FLAG,
  FORM_NUMBER,
  FORM_KEY = 3,
  FORM_KEY_AND_VALUE,
  FORM_NO_TYPE,
  FORM_TYPE,
  FORM_RANGE,
  FORM_RANGE_LIST,
};

enum { ALIGNMENT = 1, STACK_ALIGNMENT = 25, DEREFERENCEABLE = 41, MEMORY = 86, NOFPCLASS = 87, LAST_KNOWN = 105 };
enum { GROUP_RECORD = 3, LIST_RECORD = 2, MAX_PARAMETERS = 1 << 16 };
#define FUNCTION_PLACE UINT32_MAX

struct group {
  uint32_t place; /* 0 for the result, then the parameters */
  const struct ir_attribute_set *set;
};

struct group_reader {
  const struct bitcode_module *bitcode;
  const struct bit_block *block;
  uint32_t next;
  struct ir_attribute_set *set;
  ARRAY(struct ir_string_attribute) strings;
};

static uint64_t take(struct group_reader *reader) {
  bit_need(reader->block, reader->next + 1ULL);
  return reader->block->operands[reader->next++];
}

static struct span take_string(struct group_reader *reader) {
  uint32_t first = reader->next;
  while (take(reader)) continue;
  return bit_text(reader->block, first, reader->next - 1 - first);
}

static void take_range(struct group_reader *reader, uint64_t bits, struct ir_attribute_set *set) {
  uint64_t first = take(reader);
  if (bits <= 64) {
    ir_add_range(set, bits, bit_signed(first), bit_signed(take(reader)));
    return;
  }
  for (uint64_t words = (first & UINT32_MAX) + (first >> 32); words; words--) take(reader);
}

static void add_flag(struct arena *arena, struct ir_attribute_set *set, uint64_t key) {
  switch (key) {
#define X(name, spelling, number) \
  case number: ir_add_attribute(set, IR_ATTRIBUTE_##name); break;
    IR_ATTRIBUTES(X)
#undef X
  default:
    /* It may change what code means, as denormal_fpenv does. */
    if (key > LAST_KNOWN)
      fail(arena->failure, FAILURE_UNSUPPORTED, "attribute %llu is newer than LLVM 22", (unsigned long long)key);
  }
}

static void add_number(struct arena *arena, struct ir_attribute_set *set, uint64_t key, uint64_t value) {
  switch (key) {
  case ALIGNMENT: set->alignment = ir_checked_alignment(arena, value); break;
  case STACK_ALIGNMENT: set->stack_alignment = ir_checked_alignment(arena, value); break;
  case DEREFERENCEABLE: set->dereferenceable = value; break;
  case NOFPCLASS: set->nofpclass = (uint32_t)value; break;
  /* Two bits for each kind of memory: read, written. */
  case MEMORY: ir_add_memory_effects(set, value & 0x55555555, value & 0xaaaaaaaa); break;
  default: add_flag(arena, set, key);
  }
}

static void read_attribute(struct group_reader *reader) {
  struct arena *arena = reader->block->arena;
  struct ir_attribute_set *set = reader->set;
  uint64_t form = take(reader);
  if (form == FORM_KEY || form == FORM_KEY_AND_VALUE) {
    struct ir_string_attribute string = {.key = take_string(reader)};
    if (form == FORM_KEY_AND_VALUE) string.value = take_string(reader);
    array_push(arena, &reader->strings, string);
    return;
  }
  uint64_t key = take(reader);
  switch (form) {
  case FORM_FLAG:
  case FORM_NO_TYPE: add_flag(arena, set, key); break;
  case FORM_NUMBER: add_number(arena, set, key, take(reader)); break;
  case FORM_TYPE:
    add_flag(arena, set, key);
    set->type = bitcode_type(reader->bitcode, take(reader), arena);
    break;
  case FORM_RANGE: take_range(reader, take(reader), set); break;
  case FORM_RANGE_LIST: {
    struct ir_attribute_set ignored = {0};
    uint64_t count = take(reader), bits = take(reader);
    while (count--) take_range(reader, bits, &ignored);
    break;
  }
  default: bit_corrupt(arena, "an attribute has an unknown form");
  }
}

static struct group read_group(const struct bitcode_module *bitcode, const struct bit_block *block) {
  struct ir_attribute_set *set = arena_new(block->arena, struct ir_attribute_set, 1);
  struct group_reader reader = {.bitcode = bitcode, .block = block, .next = 1, .set = set};
  uint32_t place = (uint32_t)take(&reader);
  if (place > MAX_PARAMETERS && place != FUNCTION_PLACE)
    unsupported(block->arena, "an attribute is on a parameter past the first %d", MAX_PARAMETERS);
  while (reader.next < block->count) read_attribute(&reader);
  ir_set_strings(set, reader.strings.items, reader.strings.count);
  ir_check_attribute_set(block->arena, set);
  return (struct group){place, set};
}

/* The operands are indices into `groups`. */
static const struct ir_attributes *make_list(const struct bit_block *block, const struct group *groups) {
  struct ir_attributes *list = arena_copy(block->arena, &ir_no_attributes, sizeof *list);
  for (uint32_t i = 0; i < block->count; i++) {
    uint32_t place = groups[block->operands[i]].place;
    if (place != FUNCTION_PLACE) list->parameter_count = max_u32(list->parameter_count, place);
  }
  const struct ir_attribute_set **sets =
      arena_raw(block->arena, const struct ir_attribute_set *, list->parameter_count);
  for (uint32_t i = 0; i < list->parameter_count; i++) sets[i] = &ir_empty_attribute_set;
  for (uint32_t i = 0; i < block->count; i++) {
    struct group group = groups[block->operands[i]];
    if (group.place == FUNCTION_PLACE)
      list->function = group.set;
    else if (group.place)
      sets[group.place - 1] = group.set;
    else
      list->result = group.set;
  }
  list->parameters = sets;
  return list;
}

void bitcode_read_attributes(struct bitcode_module *bitcode, struct bit_place groups, struct bit_place lists,
                             struct arena *arena) {
  ARRAY(struct group) known = {0};
  struct number_map index_of = {0};
  struct bit_block block;
  for (bit_open(&block, &bitcode->stream, groups, arena); bit_next(&block);) {
    if (block.code != GROUP_RECORD) continue;
    array_push(arena, &known, read_group(bitcode, &block));
    *number_map_at(arena, &index_of, block.operands[0]) = known.count - 1;
  }
  for (bit_open(&block, &bitcode->stream, lists, arena); bit_next(&block);) {
    if (block.code != LIST_RECORD) continue;
    for (uint32_t i = 0; i < block.count; i++) {
      block.operands[i] = number_map_get(&index_of, block.operands[i]);
      if (block.operands[i] >= known.count) bit_corrupt(arena, "an attribute group is not defined");
    }
    array_push(arena, &bitcode->attribute_lists, make_list(&block, known.items));
  }
}
