/* Struct-path TBAA, as the LangRef's "'tbaa' Metadata" has it. A tag is a base type, an access type and an offset. A
 * type is a name, and then pairs of a member's type and its offset; a scalar's one member is its parent. */
#include "dag/alias/classify.h"

enum { MAX_STEPS = 16 };

struct tbaa_type {
  uint64_t name; /* a hash; 0 if it has none */
  struct ir_node node;
};

static struct tbaa_type find_type(struct type_reader *reader, const struct ir_metadata_table *metadata,
                                  ir_metadata handle, struct arena *scratch) {
  uint32_t *number = number_map_at(scratch, &reader->numbers, handle);
  if (*number != MAP_ABSENT) return reader->types.items[*number];
  *number = reader->types.count;
  struct tbaa_type type = {.node = ir_metadata_node(metadata, handle, scratch)};
  struct ir_node name = ir_node_element(metadata, type.node, 0, scratch);
  /* By name, as text may spell one type twice. Two structs of one name only seem to overlap more often. */
  if (name.kind == IR_NODE_STRING) type.name = hash_bytes(name.string.data, name.string.length) | 1;
  array_push(scratch, &reader->types, type);
  return type;
}

/* The last member that starts at or before `*offset`, which becomes the offset in it. 0 if there is none. */
static ir_metadata enter_member(const struct ir_metadata_table *metadata, struct ir_node type, uint64_t *offset,
                                struct arena *scratch) {
  if (type.count == 2) return type.elements[1];
  ir_metadata member = 0;
  uint64_t start = 0;
  for (uint32_t low = 0, high = (type.count - 1) / 2; low < high;) {
    uint32_t middle = low + (high - low) / 2;
    uint64_t at = ir_node_bits(ir_node_element(metadata, type, 2 + 2 * middle, scratch), UINT64_MAX);
    if (at > *offset) {
      high = middle;
      continue;
    }
    member = type.elements[1 + 2 * middle];
    start = at;
    low = middle + 1;
  }
  *offset -= start;
  return member;
}

const struct type_path *read_type_path(struct type_reader *reader, const struct ir_metadata_table *metadata,
                                       ir_metadata tag, struct arena *arena) {
  struct arena *scratch = arena->scratch;
  struct ir_node node = ir_metadata_node(metadata, tag, scratch);
  if (node.count < 3) return NULL;
  uint64_t offset = ir_node_bits(ir_node_element(metadata, node, 2, scratch), UINT64_MAX), steps[MAX_STEPS];
  bool has_met_access = false;
  ir_metadata handle = node.elements[0];
  for (uint32_t count = 0; count < MAX_STEPS && handle;) {
    struct tbaa_type type = find_type(reader, metadata, handle, scratch);
    has_met_access |= handle == node.elements[1];
    if (!type.name || (has_met_access && (offset || type.node.count > 3))) return NULL;
    steps[count++] = type.name + offset * 0x9e3779b97f4a7c15ULL;
    if (type.node.count > 1) {
      handle = enter_member(metadata, type.node, &offset, scratch);
      continue;
    }
    if (!has_met_access) return NULL;
    struct type_path *path = (struct type_path *)arena_raw(arena, uint64_t, 1 + count);
    path->count = count;
    memcpy(path->steps, steps, count * sizeof *steps);
    return path;
  }
  return NULL;
}
