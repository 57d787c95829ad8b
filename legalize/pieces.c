/* Moves lanes among pieces. */
#include "legalize/pieces.h"

dag_type usual_piece(const struct dag *dag, dag_type whole) {
  if (!is_vector(dag, whole)) return whole;
  const dag_type *piece_types = legality_of(dag)->piece_types;
  if (!holds_truths(dag, whole)) return piece_type(dag, whole) ? piece_type(dag, whole) : element_type(dag, whole);
  if (!piece_types[TYPE_I1] || type_lanes(dag, whole) == 1) return TYPE_I1;
  dag_type element = TYPE_I64;
  while (element > TYPE_I8 && type_lanes(dag, piece_types[element]) < type_lanes(dag, whole)) element /= 2;
  return piece_types[element];
}

struct pieces new_pieces(struct dag *dag, dag_type whole, dag_type piece) {
  uint32_t lanes = lane_count(dag, whole), span = lane_count(dag, piece), count = (lanes + span - 1) / span;
  if (lanes > MAX_LANES)
    dag_fail(dag, FAILURE_UNSUPPORTED, "a vector of %u lanes is longer than the %u that are supported", lanes,
             MAX_LANES);
  return (struct pieces){whole, piece, count, arena_raw(dag->arena, node_id, count)};
}

static node_id lane_out(struct dag *dag, dag_type whole, node_id piece, node_id index) {
  dag_type type = node_type(dag, piece);
  if (!is_vector(dag, type)) return piece;
  node_id lane = dag_op(dag, OP_EXTRACT, element_type(dag, type), piece, index, 0);
  return holds_truths(dag, whole) ? dag_cast(dag, OP_TRUNC, TYPE_I1, lane) : lane;
}

static node_id lane_in(struct dag *dag, dag_type piece, node_id lane) {
  return node_type(dag, lane) == TYPE_I1 ? dag_resize(dag, lane, element_type(dag, piece), EXTEND_SIGN) : lane;
}

node_id pieces_lane(struct dag *dag, struct pieces a, uint32_t lane) {
  uint32_t span = type_lanes(dag, a.type);
  return span ? lane_out(dag, a.whole, a.at[lane / span], dag_const(dag, TYPE_I32, lane % span)) : a.at[lane];
}

static node_id build_piece(struct dag *dag, dag_type piece, const node_id *lanes, uint32_t count) {
  uint32_t span = type_lanes(dag, piece), alike = 1;
  if (!span) return lanes[0];
  while (alike < count && lanes[alike] == lanes[0]) alike++;
  if (alike == count) return dag_cast(dag, OP_SPLAT, piece, lane_in(dag, piece, lanes[0]));
  node_id *all = arena_raw(dag->arena, node_id, span);
  for (uint32_t i = 0; i < span; i++)
    all[i] = i < count ? lane_in(dag, piece, lanes[i]) : dag_poison(dag, element_type(dag, piece));
  return dag_make_list(dag, OP_BUILD_VECTOR, piece, all, span, 0);
}

struct pieces pieces_from_lanes(struct dag *dag, dag_type whole, dag_type piece, const node_id *lanes) {
  struct pieces result = new_pieces(dag, whole, piece);
  uint32_t span = lane_count(dag, piece), count = lane_count(dag, whole);
  for (uint32_t i = 0; i < result.count; i++)
    result.at[i] = build_piece(dag, piece, lanes + (size_t)i * span, min_u32(span, count - i * span));
  return result;
}

static struct pieces resize_lanes(struct dag *dag, struct pieces a, dag_type whole, dag_type piece,
                                  enum extension extension) {
  struct pieces lanes = new_pieces(dag, whole, element_type(dag, whole));
  for (uint32_t i = 0; i < lanes.count; i++)
    lanes.at[i] = dag_resize(dag, pieces_lane(dag, a, i), lanes.type, extension);
  return pieces_from_lanes(dag, whole, piece, lanes.at);
}

static node_id shuffle(struct dag *dag, node_id a, node_id b, const uint32_t *lanes) {
  dag_type type = node_type(dag, a);
  return dag_op(dag, OP_SHUFFLE, type, a, b, dag_numbers(dag, lanes, type_lanes(dag, type)));
}

/* Interleaves each lane with its new high half. */
static struct pieces double_lanes(struct dag *dag, struct pieces a, enum extension extension) {
  struct pieces result = new_pieces(dag, a.whole, legality_of(dag)->piece_types[2 * (size_t)lane_bits(dag, a.type)]);
  uint32_t span = type_lanes(dag, a.type), *lanes = arena_raw(dag->arena, uint32_t, span);
  bool is_big = dag->target->is_big_endian;
  for (uint32_t i = 0; i < result.count; i++) {
    node_id low = a.at[i / 2], high = low;
    if (!holds_truths(dag, a.whole) && extension != EXTEND_ANY)
      high = extension == EXTEND_SIGN ? sign_mask(dag, low) : dag_const(dag, a.type, 0);
    for (uint32_t lane = 0; lane < span; lane++) lanes[lane] = lane % 2 * span + i % 2 * span / 2 + lane / 2;
    result.at[i] = reinterpret(dag, shuffle(dag, is_big ? high : low, is_big ? low : high, lanes), result.type);
  }
  return result;
}

static struct pieces halve_lanes(struct dag *dag, struct pieces a) {
  struct pieces result = new_pieces(dag, a.whole, legality_of(dag)->piece_types[lane_bits(dag, a.type) / 2]);
  uint32_t span = type_lanes(dag, result.type), *lanes = arena_raw(dag->arena, uint32_t, span);
  for (uint32_t lane = 0; lane < span; lane++) lanes[lane] = 2 * lane + dag->target->is_big_endian;
  for (uint32_t i = 0; i < result.count; i++) {
    node_id first = reinterpret(dag, a.at[2 * (size_t)i], result.type);
    result.at[i] = shuffle(dag, first, reinterpret(dag, a.at[min_u32(2 * i + 1, a.count - 1)], result.type), lanes);
  }
  return result;
}

static struct pieces change_width(struct dag *dag, struct pieces a, dag_type piece, enum extension extension) {
  while (lane_bits(dag, a.type) < lane_bits(dag, piece)) a = double_lanes(dag, a, extension);
  while (lane_bits(dag, a.type) > lane_bits(dag, piece)) a = halve_lanes(dag, a);
  return a;
}

static bool are_common(const struct dag *dag, dag_type a, dag_type b) {
  return is_common_piece(dag, a) && is_common_piece(dag, b);
}

struct pieces pieces_as(struct dag *dag, struct pieces a, dag_type piece) {
  if (a.type == piece) return a;
  if (are_common(dag, a.type, piece)) return change_width(dag, a, piece, EXTEND_SIGN);
  return resize_lanes(dag, a, a.whole, piece, EXTEND_ANY);
}

static struct pieces lowest_bits(struct dag *dag, struct pieces a, dag_type whole) {
  struct pieces result = new_pieces(dag, whole, a.type);
  for (uint32_t i = 0; i < a.count; i++)
    result.at[i] = sign_mask(dag, shift_by(dag, OP_SHL, a.at[i], lane_bits(dag, a.type) - 1));
  return result;
}

static struct pieces extend_masks(struct dag *dag, struct pieces a, dag_type whole, enum extension extension) {
  struct pieces result = new_pieces(dag, whole, a.type);
  for (uint32_t i = 0; i < a.count; i++)
    result.at[i] = extension == EXTEND_ZERO ? shift_by(dag, OP_LSHR, a.at[i], lane_bits(dag, a.type) - 1) : a.at[i];
  return result;
}

struct pieces pieces_resize(struct dag *dag, struct pieces a, dag_type whole, enum extension extension) {
  dag_type piece = usual_piece(dag, whole);
  if (holds_truths(dag, whole)) {
    if (is_vector(dag, piece) && is_common_piece(dag, a.type)) return lowest_bits(dag, a, whole);
    return resize_lanes(dag, a, whole, TYPE_I1, extension);
  }
  if (holds_truths(dag, a.whole) && is_vector(dag, a.type) && is_vector(dag, piece))
    return extend_masks(dag, pieces_as(dag, a, piece), whole, extension);
  if (!are_common(dag, a.type, piece)) return resize_lanes(dag, a, whole, piece, extension);
  a = change_width(dag, a, piece, extension);
  a.whole = whole;
  return a;
}

/* One piece of a shuffle. `sources` and `lanes` say where each of its lanes is. Every source after the second costs
 * another shuffle. */
static node_id gather(struct dag *dag, dag_type piece, node_id *sources, const uint32_t *lanes) {
  uint32_t span = type_lanes(dag, piece), *order = arena_raw(dag->arena, uint32_t, span);
  for (uint32_t i = 0; i < span; i++) order[i] = LANE_UNDEF;
  node_id result = 0;
  bool is_in_place = false;
  for (uint32_t first = 0; first < span; first++) {
    node_id source = sources[first];
    if (!source) continue;
    for (uint32_t i = first; i < span; i++) {
      if (sources[i] != source) continue;
      order[i] = lanes[i] + (result ? span : 0);
      sources[i] = 0;
    }
    is_in_place = result;
    result = result ? shuffle(dag, result, source, order) : source;
    for (uint32_t i = 0; is_in_place && i < span; i++)
      if (order[i] != LANE_UNDEF) order[i] = i;
  }
  if (is_in_place) return result;
  return result ? shuffle(dag, result, dag_undef(dag, piece), order) : dag_undef(dag, piece);
}

static struct pieces shuffle_lanes(struct dag *dag, dag_type whole, struct pieces a, struct pieces b,
                                   const uint32_t *lanes) {
  uint32_t length = type_lanes(dag, a.whole);
  struct pieces result = new_pieces(dag, whole, element_type(dag, whole));
  for (uint32_t i = 0; i < result.count; i++)
    result.at[i] = lanes[i] == LANE_UNDEF ? dag_poison(dag, result.type)
                                          : pieces_lane(dag, lanes[i] < length ? a : b, lanes[i] % length);
  return holds_truths(dag, whole) ? result : pieces_as(dag, result, usual_piece(dag, whole));
}

struct pieces pieces_shuffle(struct dag *dag, dag_type whole, struct pieces a, struct pieces b, const uint32_t *lanes) {
  dag_type piece = holds_truths(dag, whole) ? a.type : usual_piece(dag, whole);
  if (piece != a.type || !is_common_piece(dag, piece)) return shuffle_lanes(dag, whole, a, b, lanes);
  b = pieces_as(dag, b, piece);
  struct pieces result = new_pieces(dag, whole, piece);
  uint32_t span = type_lanes(dag, piece), length = type_lanes(dag, a.whole);
  node_id *sources = arena_raw(dag->arena, node_id, span);
  uint32_t *places = arena_raw(dag->arena, uint32_t, span);
  for (uint32_t i = 0; i < result.count; i++) {
    for (uint32_t j = 0; j < span; j++) {
      uint32_t lane = i * span + j < type_lanes(dag, whole) ? lanes[i * span + j] : LANE_UNDEF;
      sources[j] = lane == LANE_UNDEF ? 0 : (lane < length ? a : b).at[lane % length / span];
      places[j] = lane % length % span;
    }
    result.at[i] = gather(dag, piece, sources, places);
  }
  return result;
}

/* A lane's index as a piece's and a place within it. Folding makes the work for a constant one vanish. */
struct position {
  node_id piece, lane;
};

static struct position locate(struct dag *dag, struct pieces a, node_id index) {
  index = dag_resize(dag, index, TYPE_I32, EXTEND_ZERO);
  if (a.count == 1) return (struct position){dag_const(dag, TYPE_I32, 0), index};
  uint32_t span = lane_count(dag, a.type);
  node_id piece = shift_by(dag, OP_LSHR, index, log2_floor(span));
  return (struct position){piece, dag_with_const(dag, OP_AND, index, span - 1)};
}

/* Packing the lanes costs as much as one chain of selects, but all extracts share it. */
static node_id extract_by_shift(struct dag *dag, struct pieces a, node_id index) {
  node_id packed = *pieces_bitcast(dag, a, int_type(dag, type_bits(dag, a.whole))).at;
  index = dag_resize(dag, index, TYPE_I32, EXTEND_ZERO);
  if (dag->target->is_big_endian) index = subtract_from(dag, a.count - 1, index);
  node_id shifted = dag_binary(dag, OP_LSHR, packed, dag_with_const(dag, OP_MUL, index, a.type));
  return dag_cast(dag, OP_TRUNC, a.type, shifted);
}

node_id pieces_extract(struct dag *dag, struct pieces a, node_id index) {
  uint64_t constant;
  if (match_const(dag, index, &constant))
    return constant < type_lanes(dag, a.whole) ? pieces_lane(dag, a, (uint32_t)constant)
                                               : dag_poison(dag, element_type(dag, a.whole));
  if (a.type <= TYPE_I16 && a.count > 4 && type_bits(dag, a.whole) <= 2 * word_bits(dag))
    return extract_by_shift(dag, a, index);
  struct position position = locate(dag, a, index);
  node_id piece = a.at[0];
  for (uint32_t i = 1; i < a.count; i++)
    piece = dag_select(dag, dag_compare_const(dag, EQ, position.piece, i), a.at[i], piece);
  return lane_out(dag, a.whole, piece, position.lane);
}

struct pieces pieces_insert(struct dag *dag, struct pieces a, node_id lane, node_id index) {
  struct pieces result = new_pieces(dag, a.whole, a.type);
  struct position position = locate(dag, a, index);
  uint64_t chosen = 0;
  bool is_constant = match_const(dag, position.piece, &chosen);
  lane = lane_in(dag, a.type, lane);
  for (uint32_t i = 0; i < a.count; i++) {
    result.at[i] = a.at[i];
    if (is_constant && chosen != i) continue;
    node_id changed = is_vector(dag, a.type) ? dag_op(dag, OP_INSERT, a.type, a.at[i], lane, position.lane) : lane;
    result.at[i] =
        is_constant ? changed : dag_select(dag, dag_compare_const(dag, EQ, position.piece, i), changed, a.at[i]);
  }
  return result;
}
