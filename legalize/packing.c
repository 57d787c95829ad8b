/* Pieces as the bits they have in memory: bitcasts, loads and stores. Lanes are packed without gaps, and on a
 * big-endian target the first is the most significant. */
#include "legalize/pieces.h"

/* The type whose pieces are a's with other lanes, if there is one that covers all of it. */
static dag_type piece_with_lanes(const struct dag *dag, dag_type whole, dag_type piece, dag_type element) {
  if (holds_truths(dag, whole) || !is_common_piece(dag, piece) || element == TYPE_I1 || element >= TYPE_SPECIAL)
    return 0;
  return type_bits(dag, whole) % lane_bits(dag, element) ? 0 : legality_of(dag)->piece_types[element];
}

static struct pieces reinterpret_pieces(struct dag *dag, struct pieces a, dag_type whole, dag_type piece) {
  struct pieces result = new_pieces(dag, whole, piece);
  for (uint32_t i = 0; i < a.count; i++) result.at[i] = reinterpret(dag, a.at[i], piece);
  return result;
}

/* Whether it fills pieces that are each the size of an integer register. */
static bool is_packed_in_words(const struct dag *dag, dag_type whole, dag_type piece) {
  uint32_t bits = type_bits(dag, piece);
  return is_common_piece(dag, piece) && bits <= word_bits(dag) && type_bits(dag, whole) % bits == 0;
}

/* The same bits as the integers that are cheapest to move in and out of such pieces, given the other side's lanes. */
static dag_type integer_view(struct dag *dag, dag_type whole, dag_type piece, uint32_t other_bits) {
  uint32_t bits = type_bits(dag, whole);
  if (whole == piece && bits <= word_bits(dag)) return int_type(dag, bits);
  if (is_packed_in_words(dag, whole, piece))
    return vector_type(dag, (dag_type)type_bits(dag, piece), bits / type_bits(dag, piece));
  for (dag_type unit = (dag_type)word_bits(dag); unit >= TYPE_I8; unit /= 2)
    if (unit <= other_bits && piece_with_lanes(dag, whole, piece, unit)) return vector_type(dag, unit, bits / unit);
  return int_lanes(dag, whole, lane_bits(dag, whole));
}

/* Between two types that integer_view relates. */
static struct pieces change_view(struct dag *dag, struct pieces a, dag_type whole, dag_type piece) {
  if (a.whole == whole) return pieces_as(dag, a, piece);
  if (type_lanes(dag, a.whole) == type_lanes(dag, whole)) {
    a = pieces_as(dag, a, element_type(dag, a.whole));
    return pieces_as(dag, reinterpret_pieces(dag, a, whole, element_type(dag, whole)), piece);
  }
  if (!is_vector(dag, a.whole) || !is_vector(dag, whole)) return reinterpret_pieces(dag, a, whole, whole);
  if (is_packed_in_words(dag, a.whole, a.type) || is_packed_in_words(dag, whole, piece))
    return reinterpret_pieces(dag, a, whole, piece);
  a = pieces_as(dag, a, legality_of(dag)->piece_types[element_type(dag, a.whole)]);
  a = reinterpret_pieces(dag, a, whole, legality_of(dag)->piece_types[element_type(dag, whole)]);
  return pieces_as(dag, a, piece);
}

static node_id *by_significance(const struct dag *dag, struct pieces a, uint32_t rank) {
  return &a.at[dag->target->is_big_endian ? a.count - 1 - rank : rank];
}

/* The bits of an integer from `first` on. */
struct field {
  node_id source;
  uint64_t first;
};

static struct field field_of(const struct dag *dag, node_id part) {
  if (node_op(dag, part) != OP_TRUNC) return (struct field){part, 0};
  const struct node *inner = node_at(dag, node_in(dag, part, 0));
  uint64_t shift;
  if (inner->op == OP_LSHR && match_const(dag, inner->in[1], &shift)) return (struct field){inner->in[0], shift};
  return (struct field){node_in(dag, part, 0), 0};
}

/* The part at `rank`, with as many of the next, up to `*count` in all, as were cut from one integer with it. So lanes
 * that are only moved about stay packed. */
static node_id joined_parts(struct dag *dag, struct pieces a, uint32_t rank, uint32_t *count) {
  node_id part = *by_significance(dag, a, rank);
  struct field field = field_of(dag, part);
  uint32_t bits = lane_bits(dag, a.type), length = 1;
  for (; length < *count; length++) {
    struct field next = field_of(dag, *by_significance(dag, a, rank + length));
    if (next.source != field.source || next.first != field.first + (uint64_t)length * bits) break;
  }
  *count = length = 1U << log2_floor(length);
  if (length == 1) return part;
  node_id shifted = shift_by(dag, OP_LSHR, field.source, (uint32_t)field.first);
  return dag_resize(dag, shifted, int_type(dag, length * bits), EXTEND_ANY);
}

/* From integer scalars to integer scalars. */
static struct pieces regroup(struct dag *dag, struct pieces a, dag_type whole) {
  struct pieces result = new_pieces(dag, whole, element_type(dag, whole));
  uint64_t from = lane_bits(dag, a.type), to = lane_bits(dag, result.type);
  for (uint32_t i = 0; i < result.count; i++) {
    uint64_t low = i * to;
    node_id joined = 0;
    for (uint64_t start = low - low % from, end; start < low + to; start = end) {
      uint32_t count = start < low ? 1 : max_u32((uint32_t)((low + to - start) / from), 1);
      node_id part = joined_parts(dag, a, (uint32_t)(start / from), &count);
      end = start + count * from;
      if (start < low) part = shift_by(dag, OP_LSHR, part, (uint32_t)(low - start));
      part = dag_resize(dag, part, result.type, end < low + to ? EXTEND_ZERO : EXTEND_ANY);
      if (start > low) part = shift_by(dag, OP_SHL, part, (uint32_t)(start - low));
      joined = joined ? dag_binary(dag, OP_OR, joined, part) : part;
    }
    *by_significance(dag, result, i) = joined;
  }
  return result;
}

struct pieces pieces_bitcast(struct dag *dag, struct pieces a, dag_type whole) {
  dag_type piece = holds_truths(dag, whole) ? TYPE_I1 : usual_piece(dag, whole);
  if (piece_with_lanes(dag, a.whole, a.type, element_type(dag, whole)) == piece)
    return reinterpret_pieces(dag, a, whole, piece);
  bool keeps_lanes = is_vector(dag, a.type) && type_lanes(dag, a.whole) == type_lanes(dag, whole);
  if (keeps_lanes && !is_vector(dag, piece) && piece != TYPE_I1) return change_view(dag, a, whole, piece);
  dag_type from = integer_view(dag, a.whole, a.type, lane_bits(dag, whole));
  dag_type to = integer_view(dag, whole, piece, lane_bits(dag, a.whole));
  a = change_view(dag, a, from, element_type(dag, from));
  return change_view(dag, regroup(dag, a, to), whole, piece);
}

/* The type to access memory with instead, or the same. Lanes that are not whole bytes go as one integer. A target with
 * tuples of words but no vectors of them moves those. */
static dag_type memory_view(struct dag *dag, dag_type whole) {
  uint32_t bits = type_bits(dag, whole);
  if (lane_bits(dag, whole) % 8) return int_type(dag, bits);
  bool has_tuples = is_legal_type(dag, TYPE_V4I32) && !legality_of(dag)->piece_types[TYPE_I32];
  if (!has_tuples) return whole;
  if (bits % 32) return bits < word_bits(dag) ? int_type(dag, bits) : whole;
  return vector_type(dag, TYPE_I32, bits == 32 ? 0 : bits / 32);
}

dag_type packed_view(struct dag *dag, dag_type whole) {
  bool fills_words = is_vector(dag, whole) && element_type(dag, whole) == TYPE_I8 && type_bits(dag, whole) % 32 == 0;
  return fills_words ? memory_view(dag, whole) : whole;
}

/* A part of the last piece that one access moves, as a lane of `vector`. */
struct chunk {
  dag_type vector;
  uint32_t bytes;
};

static struct chunk next_chunk(const struct dag *dag, dag_type piece, uint32_t bytes_left) {
  uint32_t bits = min_u32(8U << log2_floor(bytes_left), word_bits(dag));
  dag_type vector = bits > lane_bits(dag, piece) ? legality_of(dag)->piece_types[bits] : 0;
  if (!vector) vector = piece;
  return (struct chunk){vector, lane_bits(dag, vector) / 8};
}

static node_id load_piece(struct dag *dag, dag_type piece, node_id address, uint32_t bytes, struct access access) {
  if (bytes >= type_bytes(dag, piece)) return dag_load(dag, piece, address, access);
  node_id result = dag_undef(dag, piece);
  for (uint32_t offset = 0; offset < bytes;) {
    struct chunk chunk = next_chunk(dag, piece, bytes - offset);
    node_id lane =
        dag_load(dag, element_type(dag, chunk.vector), offset_by(dag, address, offset), access_at(access, offset));
    result = reinterpret(dag, result, chunk.vector);
    result = offset ? dag_op(dag, OP_INSERT, chunk.vector, result, lane, dag_const(dag, TYPE_I32, offset / chunk.bytes))
                    : dag_cast(dag, OP_SPLAT, chunk.vector, lane);
    offset += chunk.bytes;
  }
  return reinterpret(dag, result, piece);
}

static node_id store_piece(struct dag *dag, node_id address, node_id value, uint32_t bytes, struct access access) {
  dag_type piece = node_type(dag, value);
  if (bytes >= type_bytes(dag, piece)) return dag_store(dag, address, value, access);
  node_id last = 0;
  for (uint32_t offset = 0; offset < bytes;) {
    struct chunk chunk = next_chunk(dag, piece, bytes - offset);
    node_id lane = dag_extract(dag, reinterpret(dag, value, chunk.vector), offset / chunk.bytes);
    last = dag_store(dag, offset_by(dag, address, offset), lane, access_at(access, offset));
    offset += chunk.bytes;
  }
  return last;
}

struct pieces pieces_load(struct dag *dag, dag_type whole, node_id address, struct access access) {
  dag_type view = memory_view(dag, whole);
  struct pieces result = new_pieces(dag, view, usual_piece(dag, view));
  for (uint32_t i = 0; i < result.count; i++) {
    uint32_t offset = i * type_bytes(dag, result.type);
    result.at[i] = load_piece(dag, result.type, offset_by(dag, address, offset), type_bytes(dag, view) - offset,
                              access_at(access, offset));
  }
  return view == whole ? result : pieces_bitcast(dag, result, whole);
}

node_id pieces_store(struct dag *dag, node_id address, struct pieces a, struct access access) {
  dag_type view = memory_view(dag, a.whole);
  if (view != a.whole) a = pieces_bitcast(dag, a, view);
  node_id last = 0;
  for (uint32_t i = 0; i < a.count; i++) {
    uint32_t offset = i * type_bytes(dag, a.type);
    last = store_piece(dag, offset_by(dag, address, offset), a.at[i], type_bytes(dag, view) - offset,
                       access_at(access, offset));
  }
  return last;
}
