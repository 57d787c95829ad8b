/* Struct-path TBAA, as the LangRef's "'tbaa' Metadata" has it. A tag is a base type, an access type and an offset. A
 * type is a name, and then pairs of a member's type and its offset; a scalar's one member is its parent. */
#include "dag/alias/tbaa.h"

enum { MAX_STEPS = 16 };

struct tbaa_node {
  const ir_metadata *elements;
  uint32_t count;
  bool has_path;
  uint64_t offset;              /* of a constant; else UINT64_MAX */
  uint64_t name;                /* of a type, as a hash; 0 until it is read, or if it has none */
  const struct type_path *path; /* of a tag */
};

static struct tbaa_cache *cache_for(struct tbaa_reader *reader, ir_metadata handle) {
  return handle <= reader->metadata->shared_count ? reader->shared : &reader->own;
}

static struct tbaa_node *find_node(struct tbaa_reader *reader, ir_metadata handle) {
  struct tbaa_cache *cache = cache_for(reader, handle);
  uint32_t *number = number_map_at(cache->arena, &cache->numbers, handle);
  if (*number != MAP_ABSENT) return cache->nodes.items[*number];
  struct ir_node read = ir_metadata_node(reader->metadata, handle, cache->arena);
  struct tbaa_node *node = arena_raw(cache->arena, struct tbaa_node, 1);
  *node = (struct tbaa_node){read.elements, read.count, .offset = ir_node_bits(read, UINT64_MAX)};
  array_push(cache->arena, &cache->nodes, node);
  *number = cache->nodes.count - 1;
  return node;
}

/* Types go by name, as text may spell one twice. Two structs of one name only seem to overlap more often. */
static const struct tbaa_node *find_type(struct tbaa_reader *reader, ir_metadata handle) {
  struct tbaa_node *type = find_node(reader, handle);
  if (type->name || !type->count) return type;
  struct ir_node name = ir_metadata_node(reader->metadata, type->elements[0], reader->own.arena);
  if (name.kind == IR_NODE_STRING) type->name = hash_bytes(name.string.data, name.string.length) | 1;
  return type;
}

/* The last member that starts at or before `*offset`, which becomes the offset in it. 0 if there is none. */
static ir_metadata enter_member(struct tbaa_reader *reader, const struct tbaa_node *type, uint64_t *offset) {
  if (type->count == 2) return type->elements[1];
  ir_metadata member = 0;
  uint64_t start = 0;
  for (uint32_t low = 0, high = (type->count - 1) / 2; low < high;) {
    uint32_t middle = low + (high - low) / 2;
    uint64_t at = find_node(reader, type->elements[2 + 2 * middle])->offset;
    if (at > *offset) {
      high = middle;
      continue;
    }
    member = type->elements[1 + 2 * middle];
    start = at;
    low = middle + 1;
  }
  *offset -= start;
  return member;
}

/* Returns how many steps there are, or 0. */
static uint32_t trace_path(struct tbaa_reader *reader, const struct tbaa_node *tag, uint64_t *steps) {
  if (tag->count < 3) return 0;
  uint64_t offset = find_node(reader, tag->elements[2])->offset;
  bool has_met_access = false;
  ir_metadata handle = tag->elements[0];
  for (uint32_t count = 0; count < MAX_STEPS && handle;) {
    const struct tbaa_node *type = find_type(reader, handle);
    has_met_access |= handle == tag->elements[1];
    if (!type->name || (has_met_access && (offset || type->count > 3))) return 0;
    steps[count++] = type->name ^ mix_bits(offset);
    if (type->count == 1) return has_met_access ? count : 0;
    handle = enter_member(reader, type, &offset);
  }
  return 0;
}

const struct type_path *read_type_path(struct tbaa_reader *reader, ir_metadata tag) {
  struct tbaa_node *node = find_node(reader, tag);
  if (node->has_path) return node->path;
  uint64_t steps[MAX_STEPS];
  uint32_t count = trace_path(reader, node, steps);
  if (count) {
    struct type_path *path = arena_allocate(cache_for(reader, tag)->arena, sizeof *path + count * sizeof *steps);
    path->count = count;
    memcpy(path->steps, steps, count * sizeof *steps);
    node->path = path;
  }
  node->has_path = true;
  return node->path;
}
