#include "dag/known.h"

#include "dag/target.h"
#include "ir/module.h"

enum { MAX_DEPTH = 6, MAX_MERGED = 4, MIN_ENTRIES = 16, MAX_ENTRIES = 1024 };

struct known_entry {
  uint64_t zeros, ones;
  uint32_t sign_bits;
  node_id id;
};

/* Direct-mapped: queries look at recent nodes, and a table for all of them would cost more to clear than it saves. */
struct known_cache {
  uint32_t mask, depth;
  struct known_entry entries[];
};

static size_t cache_bytes(uint32_t count) { return sizeof(struct known_cache) + count * sizeof(struct known_entry); }

static struct known exactly(uint64_t value) { return (struct known){~value, value, 1}; }
static struct known at_most(uint64_t limit) { return (struct known){~low_mask(64 - leading_zeros(limit)), 0, 1}; }
static bool is_unknown(struct known a) { return !(a.zeros | a.ones) && a.sign_bits == 1; }
static uint64_t largest(struct known a, unsigned bits) { return ~a.zeros & low_mask(bits); }
static unsigned low_zeros(struct known a) { return trailing_zeros(~a.zeros); }
static uint32_t fewer_sign_bits(struct known a, struct known b) { return min_u32(a.sign_bits, b.sign_bits); }
static uint32_t sign_bits_less(uint32_t count, uint64_t lost) { return count > lost ? count - (uint32_t)lost : 1; }

static struct known either(struct known a, struct known b) {
  return (struct known){a.zeros & b.zeros, a.ones & b.ones, fewer_sign_bits(a, b)};
}

static struct known extended(struct known a, unsigned from, unsigned to, enum extension extension) {
  uint64_t low = low_mask(from);
  if (extension == EXTEND_SIGN)
    return (struct known){(uint64_t)sign_extend(a.zeros, from), (uint64_t)sign_extend(a.ones, from),
                          a.sign_bits + to - from};
  return (struct known){(a.zeros & low) | (extension == EXTEND_ZERO ? ~low : 0), a.ones & low, 1};
}

static struct known truncated(struct known a, unsigned from, unsigned to) {
  a.sign_bits = sign_bits_less(a.sign_bits, from - to);
  return a;
}

/* An input that may be wider or narrower than `bits`. */
static struct known resized(struct dag *dag, node_id id, unsigned bits, enum extension extension) {
  unsigned from = lane_bits(dag, node_type(dag, id));
  struct known a = known_bits(dag, id);
  return from >= bits ? truncated(a, from, bits) : extended(a, from, bits, extension);
}

/* A bit of a sum is known if both inputs' are, and the smallest and the largest sum carry the same into it. */
static struct known sum(struct known a, struct known b, bool carry) {
  uint64_t least = a.ones + b.ones + carry, most = ~a.zeros + ~b.zeros + carry;
  uint64_t certain = (a.zeros | a.ones) & (b.zeros | b.ones) & ~(least ^ most);
  return (struct known){~least & certain, least & certain, sign_bits_less(fewer_sign_bits(a, b), 1)};
}

static struct known product(struct known a, struct known b, unsigned bits) {
  uint64_t most;
  bool wraps = __builtin_mul_overflow(largest(a, bits), largest(b, bits), &most);
  struct known result = wraps ? NOTHING_KNOWN : at_most(most);
  result.zeros |= low_mask(low_zeros(a) + low_zeros(b));
  result.sign_bits = sign_bits_less(a.sign_bits + b.sign_bits, bits + 1);
  return result;
}

static struct known of_shift(struct dag *dag, const struct node *node, unsigned bits) {
  struct known a = known_bits(dag, node->in[0]);
  uint64_t amount;
  if (!match_const(dag, node->in[1], &amount) || amount >= bits) {
    if (node->op == OP_SHL) return (struct known){low_mask(low_zeros(a)), 0, 1};
    bool may_be_negative = node->op == OP_ASHR && !(a.zeros >> (bits - 1));
    return may_be_negative ? (struct known){0, 0, a.sign_bits} : at_most(largest(a, bits));
  }
  if (node->op == OP_SHL)
    return (struct known){a.zeros << amount | low_mask(amount), a.ones << amount, sign_bits_less(a.sign_bits, amount)};
  struct known rest = {a.zeros >> amount, a.ones >> amount, min_u32(a.sign_bits, bits - amount)};
  return extended(rest, bits - amount, bits, node->op == OP_ASHR ? EXTEND_SIGN : EXTEND_ZERO);
}

static struct known of_binary(struct dag *dag, const struct node *node, unsigned bits) {
  struct known a = known_bits(dag, node->in[0]);
  bool needs_both = node->op != OP_AND && node->op != OP_OR && node->op != OP_MUL && node->op != OP_UMIN &&
                    node->op != OP_UREM && node->op != OP_SREM && node->op != OP_MULHU && node->op != OP_SMAX;
  if (needs_both && is_unknown(a)) return a;
  struct known b = known_bits(dag, node->in[1]);
  switch (node->op) {
  case OP_AND: return (struct known){a.zeros | b.zeros, a.ones & b.ones, fewer_sign_bits(a, b)};
  case OP_OR: return (struct known){a.zeros & b.zeros, a.ones | b.ones, fewer_sign_bits(a, b)};
  case OP_XOR:
    return (struct known){(a.zeros & b.zeros) | (a.ones & b.ones), (a.zeros & b.ones) | (a.ones & b.zeros),
                          fewer_sign_bits(a, b)};
  case OP_ADD: return sum(a, b, false);
  case OP_SUB: return sum(a, (struct known){b.ones, b.zeros, b.sign_bits}, true);
  case OP_MUL: return product(a, b, bits);
  case OP_MULHU: return at_most((uint64_t)((unsigned __int128)largest(a, bits) * largest(b, bits) >> bits));
  case OP_UDIV: return at_most(largest(a, bits) / max_u64(b.ones, 1));
  case OP_UREM: return at_most(min_u64(largest(a, bits), largest(b, bits) - 1));
  case OP_SREM: return (struct known){0, 0, max_u32(a.sign_bits, b.sign_bits)};
  case OP_USUB_SAT: return at_most(largest(a, bits));
  default: break;
  }
  struct known result = either(a, b);
  if (node->op == OP_UMIN) result.zeros |= at_most(min_u64(largest(a, bits), largest(b, bits))).zeros;
  if (node->op == OP_SMAX) result.zeros |= (a.zeros | b.zeros) & 1ULL << (bits - 1);
  return result;
}

/* Only a finished graph shows all of a block's edges, and only such a graph has its uses counted. */
static struct known of_param(struct dag *dag, node_id id, unsigned bits) {
  block_id block = dag->homes[id];
  if (!dag->counted || block_at(dag, block)->incoming_count - 1 >= MAX_MERGED) return NOTHING_KNOWN;
  dag->known->entries[id & dag->known->mask] = (struct known_entry){0, 0, 1, id}; /* for a cycle to find */
  struct known result = {~0ULL, ~0ULL, bits};
  for_each_incoming (edge, dag, block) {
    result = either(result, known_bits(dag, edge_argument(dag, edge, node_in(dag, id, 0))));
    if (is_unknown(result)) break;
  }
  return result;
}

static struct known of_symbol(const struct dag *dag, const struct node *node) {
  if (symbol_kind(node->in[0]) != SYMBOL_GLOBAL || node->in[2]) return NOTHING_KNOWN;
  const struct ir_global *global = &dag->function->module->globals[symbol_index(node->in[0])];
  uint64_t low = global->kind == IR_VARIABLE && global->alignment ? global->alignment - 1 : 0;
  uint64_t offset = (uint64_t)(int32_t)node->in[1];
  return (struct known){~offset & low, offset & low, 1};
}

static struct known of_lanes(struct dag *dag, const struct node *node, unsigned bits) {
  if (node->in[1] > 4 * MAX_MERGED) return NOTHING_KNOWN;
  struct known result = {~0ULL, ~0ULL, bits};
  for (uint32_t i = 0; i < node->in[1] && !is_unknown(result); i++)
    result = either(result, resized(dag, node_inputs(dag, node)[i], bits, EXTEND_ANY));
  return result;
}

static struct known of_assumption(struct dag *dag, const struct node *node, unsigned bits) {
  struct known a = known_bits(dag, node->in[0]);
  unsigned kept = min_u32(node->in[1], bits);
  if (node->op == OP_ASSUME_ZEXT) return (struct known){a.zeros | ~low_mask(kept), a.ones & low_mask(kept), 1};
  return extended(truncated(a, bits, kept), kept, bits, EXTEND_SIGN);
}

static struct known of_pair(struct dag *dag, const struct node *node, unsigned half) {
  struct known low = known_bits(dag, node->in[0]), high = known_bits(dag, node->in[1]);
  return (struct known){high.zeros << half | low.zeros, high.ones << half | low.ones, high.sign_bits};
}

static struct known of_half(struct dag *dag, const struct node *node, unsigned bits) {
  if (bits > 32) return NOTHING_KNOWN;
  struct known whole = known_bits(dag, node->in[0]);
  return node->in[1] ? (struct known){whole.zeros >> bits, whole.ones >> bits, whole.sign_bits}
                     : truncated(whole, 2 * bits, bits);
}

static struct known derive(struct dag *dag, node_id id, unsigned bits) {
  const struct node *node = node_at(dag, id);
  switch (node->op) {
  case OP_ALIAS: return known_bits(dag, node->in[0]);
  case OP_PARAM: return of_param(dag, id, bits);
  case OP_SYMBOL: return of_symbol(dag, node);
  case OP_SLOT: {
    const struct slot *slot = &dag->function->frame.slots.items[node->in[0]];
    return (struct known){slot->kind == SLOT_LOCAL ? low_mask(slot->align_log2) : 0, 0, 1};
  }
  case OP_LOAD: {
    struct access access = node_access(node);
    if (!access.narrow || access.narrow * 8 >= bits || node->type > TYPE_I64) return NOTHING_KNOWN;
    return extended(NOTHING_KNOWN, access.narrow * 8, bits, access.extension);
  }
  case OP_ASSUME_ZEXT:
  case OP_ASSUME_SEXT:
  case OP_SEXT_IN: return of_assumption(dag, node, bits);
  case OP_ZEXT: return resized(dag, node->in[0], bits, EXTEND_ZERO);
  case OP_SEXT: return resized(dag, node->in[0], bits, EXTEND_SIGN);
  case OP_ANYEXT:
  case OP_TRUNC:
  case OP_SPLAT:
  case OP_EXTRACT: return resized(dag, node->in[0], bits, EXTEND_ANY);
  case OP_BUILD_VECTOR: return of_lanes(dag, node, bits);
  case OP_BITCAST:
    return lane_bits(dag, node_type(dag, node->in[0])) == bits ? known_bits(dag, node->in[0]) : NOTHING_KNOWN;
  case OP_PAIR: return of_pair(dag, node, bits / 2);
  case OP_HALF: return of_half(dag, node, bits);
  case OP_ABS: return at_most(1ULL << (bits - known_bits(dag, node->in[0]).sign_bits));
  case OP_SHL:
  case OP_LSHR:
  case OP_ASHR: return of_shift(dag, node, bits);
  case OP_AND:
  case OP_OR:
  case OP_XOR:
  case OP_ADD:
  case OP_SUB:
  case OP_MUL:
  case OP_MULHU:
  case OP_UDIV:
  case OP_UREM:
  case OP_SREM:
  case OP_USUB_SAT:
  case OP_SMIN:
  case OP_SMAX:
  case OP_UMIN:
  case OP_UMAX: return of_binary(dag, node, bits);
  case OP_SELECT: {
    struct known a = known_bits(dag, node->in[1]);
    return is_unknown(a) ? a : either(a, known_bits(dag, node->in[2]));
  }
  case OP_CTLZ:
  case OP_CTTZ: return node->flags & FLAG_NONZERO ? NOTHING_KNOWN : at_most(bits);
  case OP_CTPOP: return at_most(bits);
  case OP_ICMP:
  case OP_FCMP: return (struct known){0, 0, bits};
  default: {
    bool is_the_targets = node->op >= OP_FIRST_TARGET || node->op == OP_INTRINSIC || node->op == OP_EFFECT_INTRINSIC;
    return is_the_targets && dag->target->known ? dag->target->known(dag, node) : NOTHING_KNOWN;
  }
  }
}

static inline struct known normalized(struct known a, unsigned bits) {
  a.zeros &= low_mask(bits);
  a.ones &= low_mask(bits);
  uint64_t top = max_u64(a.zeros, a.ones) << (64 - bits);
  a.sign_bits = min_u32(max_u32(max_u32(a.sign_bits, 1), leading_zeros(~top)), bits);
  return a;
}

static __attribute__((noinline)) struct known derive_and_cache(struct dag *dag, node_id id) {
  dag_type type = node_type(dag, id);
  unsigned bits = lane_bits(dag, type);
  if (bits - 1 >= 64 || (type > TYPE_I64 && (type == TYPE_SPECIAL || is_float(dag, type)))) return NOTHING_KNOWN;
  if (!dag->known) {
    uint32_t count = min_u32(max_u32(1U << log2_floor(dag->expected_nodes / 2), MIN_ENTRIES), MAX_ENTRIES);
    dag->known = memset(arena_allocate_array(dag->arena, cache_bytes(count)), 0, cache_bytes(count));
    dag->known->mask = count - 1;
  }
  struct known_cache *cache = dag->known;
  if (cache->depth >= (dag->function->level ? MAX_DEPTH : 1)) return NOTHING_KNOWN;
  cache->depth++;
  struct known result = normalized(derive(dag, id, bits), bits);
  cache->depth--;
  cache->entries[id & cache->mask] = (struct known_entry){result.zeros, result.ones, result.sign_bits, id};
  return result;
}

struct known known_bits(struct dag *dag, node_id id) {
  const struct node *node = node_at(dag, id);
  if (node->op == OP_CONST) return normalized(exactly(constant_bits(node)), node->type);
  if (node->op == OP_NOTHING) return NOTHING_KNOWN;
  if (dag->known) {
    const struct known_entry *entry = &dag->known->entries[id & dag->known->mask];
    if (entry->id == id) return (struct known){entry->zeros, entry->ones, entry->sign_bits};
  }
  return derive_and_cache(dag, id);
}

void known_forget(struct dag *dag, node_id id) {
  if (dag->known) dag->known->entries[id & dag->known->mask].id = 0;
}

void known_forget_all(struct dag *dag) {
  if (dag->known) arena_retire(dag->arena, dag->known, cache_bytes(dag->known->mask + 1));
  dag->known = NULL;
}
