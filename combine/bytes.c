/* Values as the bytes they are made of. */
#include "combine/sweep.h"
#include "dag/known.h"
#include "legalize/legalize.h"

enum { MAX_DEPTH = 10 };

uint32_t memory_offset(const struct dag *dag, uint32_t size, uint32_t first, uint32_t bytes) {
  return dag->target->is_big_endian ? size - first - bytes : first;
}

bool can_access_whole(struct dag *dag, node_id address, uint32_t bytes, struct access *access) {
  const struct legality *table = dag->target->legality;
  if (!is_pow2(bytes) || 8 * bytes > table->word_type) return false;
  access->align_log2 = max_u32(access->align_log2, min_u32(known_trailing_zeros(dag, address), MAX_ALIGN_LOG2));
  return access->align_log2 >= table->least_align_log2[8 * (size_t)bytes];
}

static bool is_zero(struct byte byte) { return !byte.node && !byte.index; }

static struct byte trace(const struct dag *dag, node_id id, uint32_t index, bool is_private, unsigned depth);

/* Gives `self` if the node does more than move the byte. */
static struct byte trace_inputs(const struct dag *dag, const struct node *node, struct byte self, bool is_private,
                                unsigned depth) {
  uint32_t index = self.index;
  uint64_t value;
  switch (node->op) {
  case OP_OR: {
    if (!is_private) return self;
    struct byte a = trace(dag, node->in[0], index, true, depth), b = trace(dag, node->in[1], index, true, depth);
    return is_zero(a) ? b : is_zero(b) ? a : self;
  }
  case OP_AND:
    if (!match_const(dag, node->in[1], &value)) return self;
    value = value >> 8 * index & 0xff;
    if (value != 0xff) return value ? self : (struct byte){0};
    break;
  case OP_SHL:
  case OP_LSHR:
  case OP_ASHR:
    if (!match_const(dag, node->in[1], &value) || value % 8 || value >= node->type) return self;
    index += (uint32_t)(node->op == OP_SHL ? -(value / 8) : value / 8);
    if (index >= node->type / 8) return node->op == OP_ASHR ? self : (struct byte){0};
    break;
  case OP_BSWAP: index = node->type / 8 - 1 - index; break;
  case OP_ZEXT:
  case OP_SEXT:
  case OP_ANYEXT:
  case OP_TRUNC: {
    dag_type from = node_type(dag, node->in[0]);
    if (from > TYPE_I64 || from % 8) return self;
    if (index >= from / 8) return node->op == OP_ZEXT ? (struct byte){0} : self;
    break;
  }
  default: return self;
  }
  return trace(dag, node->in[0], index, is_private, depth);
}

static struct byte trace(const struct dag *dag, node_id id, uint32_t index, bool is_private, unsigned depth) {
  const struct node *node = node_at(dag, id);
  if (node->op == OP_CONST) return (struct byte){0, constant_bits(node) >> 8 * index & 0xff};
  struct byte self = {id, index};
  if (depth == MAX_DEPTH || (is_private && use_count(dag, id) != 1)) return self;
  return trace_inputs(dag, node, self, is_private, depth + 1);
}

struct byte trace_byte(const struct dag *dag, node_id id, uint32_t index, bool is_private) {
  return trace(dag, id, index, is_private, 0);
}

bool are_consecutive(const struct byte *bytes, uint32_t count, int direction) {
  for (uint32_t i = 1; i < count; i++)
    if (bytes[i].node != bytes[0].node || bytes[i].index != bytes[i - 1].index + (uint32_t)direction) return false;
  return bytes[0].node;
}

node_id take_bytes(struct dag *dag, struct byte first, uint32_t count) {
  node_id shifted = dag_with_const(dag, OP_LSHR, first.node, 8 * (int64_t)first.index);
  return dag_resize(dag, shifted, int_type(dag, 8 * count), EXTEND_ANY);
}
