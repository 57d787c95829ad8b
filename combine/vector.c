#include "combine/vector.h"

#include "legalize/legalize.h"

enum { MAX_LANES = 64 }; /* bounds the work for one node */

bool may_gather(const struct dag *dag, dag_type type) {
  return !dag->has_legal_types && type_lanes(dag, type) <= MAX_LANES &&
         (!is_legal_type(dag, type) || is_legal_op(dag, OP_BUILD_VECTOR, type));
}

bool has_plain_lanes(const struct dag *dag, node_id vector) {
  unsigned op = node_op(dag, vector);
  return op == OP_UNDEF || op == OP_SPLAT || op == OP_BUILD_VECTOR;
}

static bool is_poison(const struct dag *dag, node_id id) {
  return node_op(dag, id) == OP_UNDEF && node_in(dag, id, 0) == POISON;
}

static node_id undefined(struct dag *dag, dag_type type, bool may_be_poison) {
  return may_be_poison ? dag_poison(dag, type) : dag_undef(dag, type);
}

/* Where lanes that were undef have been left to chance, they must not turn out to be poison. */
static node_id frozen_if(struct dag *dag, bool had_undef, node_id vector) {
  return had_undef ? dag_unary(dag, OP_FREEZE, vector) : vector;
}

node_id lane_of(struct dag *dag, node_id vector, uint64_t lane) {
  const struct node *node = node_at(dag, vector);
  if (node->op == OP_UNDEF) return undefined(dag, element_type(dag, node->type), is_poison(dag, vector));
  return node_inputs(dag, node)[node->op == OP_SPLAT ? 0 : lane];
}

node_id as_lane(struct dag *dag, node_id scalar, dag_type type) {
  return node_type(dag, scalar) == type ? scalar : dag_resize(dag, scalar, type, EXTEND_ANY);
}

static node_id gather(struct dag *dag, dag_type type, const node_id *lanes) {
  return dag_make_list(dag, OP_BUILD_VECTOR, type, lanes, type_lanes(dag, type), 0);
}

static node_id extract(struct dag *dag, dag_type type, node_id vector, uint64_t lane) {
  return dag_op(dag, OP_EXTRACT, type, vector, dag_const(dag, TYPE_I32, lane), 0);
}

node_id gather_with_lane(struct dag *dag, node_id vector, node_id scalar, uint64_t lane) {
  dag_type type = node_type(dag, vector);
  node_id lanes[MAX_LANES];
  for (uint32_t i = 0; i < type_lanes(dag, type); i++) lanes[i] = i == lane ? scalar : lane_of(dag, vector, i);
  return gather(dag, type, lanes);
}

/* The vector of `type` that a scalar is a known lane of, or 0. */
static node_id extracted_from(const struct dag *dag, node_id scalar, dag_type type, uint64_t *lane) {
  const struct node *node = node_at(dag, scalar);
  bool is_extract = node->op == OP_EXTRACT && node_type(dag, node->in[0]) == type;
  return is_extract && match_const(dag, node->in[1], lane) && *lane < type_lanes(dag, type) ? node->in[0] : 0;
}

static node_id put_back_together(const struct dag *dag, const struct node *node) {
  const node_id *lanes = node_inputs(dag, node);
  uint64_t lane = 0;
  node_id whole = extracted_from(dag, lanes[0], node->type, &lane);
  for (uint32_t i = 0; whole && i < node->in[1]; i++)
    if (extracted_from(dag, lanes[i], node->type, &lane) != whole || lane != i) return 0;
  return whole;
}

node_id simplify_build_vector(struct dag *dag, const struct node *node) {
  node_id only = 0;
  uint32_t defined = 0;
  bool has_undef = false;
  for (uint32_t i = 0; i < node->in[1]; i++) {
    node_id lane = node_inputs(dag, node)[i];
    if (node_op(dag, lane) == OP_UNDEF) {
      has_undef |= !is_poison(dag, lane);
      continue;
    }
    if (only && lane != only) return put_back_together(dag, node);
    only = lane;
    defined++;
  }
  if (!only) return undefined(dag, node->type, !has_undef);
  if (is_legal_type(dag, node->type) && !is_legal_op(dag, OP_SPLAT, node->type)) return 0;
  bool is_constant = node_op(dag, only) == OP_CONST || node_op(dag, only) == OP_FCONST;
  /* One lane alone is most often the start of a chain of inserts, and a value that may be poison cannot fill in for
   * undef. */
  return is_constant || (!has_undef && (defined > 1 || node->in[1] == 1)) ? dag_cast(dag, OP_SPLAT, node->type, only)
                                                                          : 0;
}

node_id extract_past_inserts(struct dag *dag, dag_type type, node_id vector, uint64_t lane) {
  uint64_t inserted;
  for (uint32_t i = 0; node_op(dag, vector) == OP_INSERT && match_const(dag, node_in(dag, vector, 2), &inserted); i++) {
    if (inserted == lane) return as_lane(dag, node_in(dag, vector, 1), type);
    if (i == MAX_LANES) return 0;
    vector = node_in(dag, vector, 0);
  }
  return extract(dag, type, vector, lane);
}

node_id extract_shuffled(struct dag *dag, dag_type type, node_id a, node_id b, uint32_t source) {
  uint32_t count = type_lanes(dag, node_type(dag, a));
  return source == LANE_UNDEF ? dag_poison(dag, type) : extract(dag, type, source < count ? a : b, source % count);
}

node_id extract_cast(struct dag *dag, dag_type type, dag_type vector, node_id source, uint64_t lane) {
  dag_type from = node_type(dag, source), wide = element_type(dag, from);
  uint32_t bits = lane_bits(dag, vector), parts = lane_bits(dag, from) / bits;
  bool is_at_hand = !is_vector(dag, from) || has_plain_lanes(dag, source) || node_op(dag, source) == OP_INSERT;
  if (!is_at_hand || lane_bits(dag, from) % bits || type != element_type(dag, vector)) return 0;
  node_id whole = is_vector(dag, from) ? extract(dag, wide, source, lane / parts) : source;
  whole = dag_cast(dag, OP_BITCAST, int_type(dag, lane_bits(dag, from)), whole);
  uint64_t part = dag->target->is_big_endian ? parts - 1 - lane % parts : lane % parts;
  node_id shifted = dag_with_const(dag, OP_LSHR, whole, (int64_t)(part * bits));
  return dag_cast(dag, OP_BITCAST, type, dag_resize(dag, shifted, int_type(dag, bits), EXTEND_ANY));
}

static node_id shuffle(struct dag *dag, dag_type type, const node_id *sources, const uint32_t *lanes) {
  node_id second = sources[1] ? sources[1] : dag_undef(dag, node_type(dag, sources[0]));
  return dag_op(dag, OP_SHUFFLE, type, sources[0], second, dag_numbers(dag, lanes, type_lanes(dag, type)));
}

/* Renumbers a lane of `vector` for a shuffle of `sources`, adding it to them. False if they are two others. */
static bool take_lane(const struct dag *dag, node_id *sources, node_id vector, uint32_t lane, uint32_t *number) {
  bool is_second = sources[0] && sources[0] != vector;
  if (sources[is_second] && sources[is_second] != vector) return false;
  sources[is_second] = vector;
  *number = lane + is_second * type_lanes(dag, node_type(dag, vector));
  return true;
}

/* The scalar in a lane, if it takes no extract. */
static node_id lane_at_hand(struct dag *dag, node_id vector, uint32_t lane) {
  uint64_t inserted;
  if (has_plain_lanes(dag, vector)) return lane_of(dag, vector, lane);
  bool is_insert = node_op(dag, vector) == OP_INSERT && match_const(dag, node_in(dag, vector, 2), &inserted);
  return is_insert && inserted == lane ? node_in(dag, vector, 1) : 0;
}

static node_id gather_shuffled(struct dag *dag, dag_type type, const node_id *sources, const uint32_t *lanes,
                               bool has_undef) {
  uint32_t count = type_lanes(dag, node_type(dag, sources[0]));
  node_id scalars[MAX_LANES];
  for (uint32_t i = 0; i < type_lanes(dag, type); i++) {
    scalars[i] = lanes[i] == LANE_UNDEF ? undefined(dag, element_type(dag, type), !has_undef)
                                        : lane_at_hand(dag, sources[lanes[i] / count], lanes[i] % count);
    if (!scalars[i]) return 0;
  }
  return gather(dag, type, scalars);
}

/* In canonical form, a shuffle takes no lane from undef, and one that needs a single vector has it first. */
node_id simplify_shuffle(struct dag *dag, dag_type type, node_id a, node_id b, uint32_t numbers) {
  uint32_t count = type_lanes(dag, node_type(dag, a)), lanes[MAX_LANES];
  if (type_lanes(dag, type) > MAX_LANES) return 0;
  node_id sources[2] = {0};
  bool is_identity = type == node_type(dag, a), has_changed = false, has_undef = false;
  for (uint32_t i = 0; i < type_lanes(dag, type); i++) {
    uint32_t lane = number_items(dag, numbers)[i];
    node_id source = lane < count ? a : b;
    lanes[i] = LANE_UNDEF;
    if (lane != LANE_UNDEF && node_op(dag, source) != OP_UNDEF)
      take_lane(dag, sources, source, lane % count, &lanes[i]);
    else
      has_undef |= lane != LANE_UNDEF && !is_poison(dag, source);
    is_identity &= lanes[i] == i || lanes[i] == LANE_UNDEF;
    has_changed |= lanes[i] != lane;
  }
  if (!sources[0]) return undefined(dag, type, !has_undef);
  if (is_identity) return frozen_if(dag, has_undef, sources[0]);
  node_id gathered = may_gather(dag, type) ? gather_shuffled(dag, type, sources, lanes, has_undef) : 0;
  if (gathered || sources[1] || (!has_changed && node_op(dag, b) == OP_UNDEF)) return gathered;
  return frozen_if(dag, has_undef, shuffle(dag, type, sources, lanes));
}

node_id shuffle_of_extracts(struct dag *dag, const struct node *node) {
  uint32_t lanes[MAX_LANES];
  node_id sources[2] = {0};
  bool has_undef = false;
  if (type_lanes(dag, node->type) > MAX_LANES) return 0;
  for (uint32_t i = 0; i < type_lanes(dag, node->type); i++) {
    node_id scalar = node_inputs(dag, node)[node->op == OP_SPLAT ? 0 : i];
    uint64_t lane;
    lanes[i] = LANE_UNDEF;
    if (node_op(dag, scalar) == OP_UNDEF) {
      has_undef |= !is_poison(dag, scalar);
      continue;
    }
    node_id source = extracted_from(dag, scalar, node->type, &lane);
    if (!source || !take_lane(dag, sources, source, (uint32_t)lane, &lanes[i])) return 0;
  }
  return sources[0] ? frozen_if(dag, has_undef, shuffle(dag, node->type, sources, lanes)) : 0;
}

node_id shorten_inserts(struct dag *dag, const struct node *node) {
  uint32_t count = type_lanes(dag, node->type), length = 0, written = 0;
  if (count > MAX_LANES) return 0;
  node_id scalars[MAX_LANES] = {0}, base = 0;
  uint64_t lane;
  for (const struct node *link = node; link->op == OP_INSERT && length < 2 * count; link = node_at(dag, base)) {
    if (!match_const(dag, link->in[2], &lane) || lane >= count || (length && use_count(dag, base) != 1)) break;
    written += !scalars[lane];
    if (!scalars[lane]) scalars[lane] = link->in[1];
    base = link->in[0];
    length++;
  }
  if (written == count && may_gather(dag, node->type)) return gather(dag, node->type, scalars);
  if (written == length) return 0;
  for (uint32_t i = 0; i < count; i++)
    if (scalars[i]) base = dag_op(dag, OP_INSERT, node->type, base, scalars[i], dag_const(dag, TYPE_I32, i));
  return base;
}
