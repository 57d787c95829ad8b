/* A forward pass over each run of plain loads and stores, with a window on the last few stores. */
#include "combine/sweep.h"
#include "legalize/legalize.h"

enum { WINDOW = 8 };

struct span_of_memory {
  node_id id; /* the load or the store */
  node_id base;
  int64_t start, end;
  struct footprint footprint;
  bool is_read; /* a later load may have seen the store, so it stays where it is */
};

/* Its stores overlap neither each other nor any later one, so memory still holds what they wrote. */
struct window {
  struct dag *dag;
  struct alias_context aliases;
  index_array *used;
  struct span_of_memory stores[WINDOW + 1];
  uint32_t count;
  bool has_edited;
};

static struct span_of_memory span_at(const struct dag *dag, node_id id) {
  const struct node *node = node_at(dag, id);
  struct base_offset place = address_of(dag, node->in[0]);
  struct footprint footprint = node_footprint(dag, node);
  return (struct span_of_memory){id, place.base, place.offset, place.offset + footprint.bytes, footprint, false};
}

static inline bool may_overlap(const struct window *window, const struct span_of_memory *a,
                               const struct span_of_memory *b) {
  if (a->base == b->base) return a->start < b->end && b->start < a->end;
  return may_alias(&window->aliases, &a->footprint, &b->footprint);
}

static bool covers(const struct span_of_memory *outer, const struct span_of_memory *inner) {
  return outer->base == inner->base && outer->start <= inner->start && inner->end <= outer->end;
}

static uint32_t size_of(const struct span_of_memory *span) { return (uint32_t)(span->end - span->start); }

static bool has_same_space(const struct dag *dag, node_id a, node_id b) {
  return node_access(node_at(dag, a)).space == node_access(node_at(dag, b)).space;
}

static void note_edit(struct window *window, node_id value) {
  array_push(window->dag->arena, window->used, value);
  window->has_edited = true;
}

/* What a load within a store gives, or 0 if that is better left to memory. */
static node_id stored_value(struct dag *dag, const struct span_of_memory *store, const struct span_of_memory *load) {
  node_id value = dag_resolve(dag, node_in(dag, store->id, 1));
  dag_type from = node_type(dag, value), type = node_type(dag, load->id);
  struct access access = node_access(node_at(dag, load->id));
  bool is_whole = size_of(load) == size_of(store) && !access.narrow && !node_access(node_at(dag, store->id)).narrow;
  if (node_op(dag, value) == OP_UNDEF || !has_same_space(dag, store->id, load->id)) return 0;
  if (is_whole && from == type) return value;
  if (lane_bits(dag, from) % 8 || lane_bits(dag, type) % 8) return 0;
  if (is_whole) return dag_cast(dag, OP_BITCAST, type, value);
  if (type > TYPE_I64 || is_vector(dag, from) || lane_bits(dag, from) > 64) return 0;
  struct byte first = {dag_cast(dag, OP_BITCAST, int_type(dag, lane_bits(dag, from)), value),
                       memory_offset(dag, size_of(store), (uint32_t)(load->start - store->start), size_of(load))};
  return dag_resize(dag, take_bytes(dag, first, size_of(load)), type, access.extension);
}

static void visit_load(struct window *window, node_id id) {
  struct dag *dag = window->dag;
  struct span_of_memory load = span_at(dag, id);
  for (uint32_t i = 0; i < window->count; i++) {
    if (!covers(&window->stores[i], &load)) continue;
    dag_stand_at(dag, id);
    node_id value = stored_value(dag, &window->stores[i], &load);
    if (!value) break;
    dag_replace(dag, id, value);
    note_edit(window, value);
    return;
  }
  for (struct span_of_memory *store = window->stores; store != window->stores + window->count; store++)
    store->is_read = store->is_read || may_overlap(window, store, &load);
}

/* Fills `bytes`, lowest first, from the stores within `whole`. Returns the one at its start if they fill it, or 0. */
static node_id gather_bytes(const struct window *window, const struct span_of_memory *whole, struct byte *bytes) {
  const struct dag *dag = window->dag;
  uint32_t filled = 0;
  node_id lowest = 0;
  for (const struct span_of_memory *store = window->stores; store < window->stores + window->count; store++) {
    if (!covers(whole, store)) continue;
    dag_type type = node_type(dag, node_in(dag, store->id, 1));
    if (store->is_read || type > TYPE_I64 || type % 8 || !has_same_space(dag, store->id, whole->id)) return 0;
    filled += size_of(store);
    if (store->start == whole->start) lowest = store->id;
  }
  if (filled != size_of(whole)) return 0;
  for (const struct span_of_memory *store = window->stores; store < window->stores + window->count; store++) {
    if (!covers(whole, store)) continue;
    uint32_t first = memory_offset(dag, filled, (uint32_t)(store->start - whole->start), size_of(store));
    for (uint32_t i = 0; i < size_of(store); i++)
      bytes[first + i] = trace_byte(dag, node_in(dag, store->id, 1), i, false);
  }
  return lowest;
}

/* The bytes as one value, or 0 if making it would cost more than the stores it saves. */
static node_id value_of_bytes(struct dag *dag, const struct byte *bytes, uint32_t count, bool is_aligned) {
  dag_type type = (dag_type)(8 * count);
  if (are_consecutive(bytes, count, 1)) return take_bytes(dag, bytes[0], count);
  if (are_consecutive(bytes, count, -1) && is_legal_op(dag, OP_BSWAP, type))
    return dag_unary(dag, OP_BSWAP, take_bytes(dag, bytes[count - 1], count));
  uint64_t value = 0;
  for (uint32_t i = 0; i < count; i++) {
    if (bytes[i].node) return 0;
    value |= (uint64_t)bytes[i].index << 8 * i;
  }
  return count < 8 || (is_aligned && fits_signed((int64_t)value, 32)) ? dag_const(dag, type, value) : 0;
}

/* Replaces the stores within `whole` by one, in the place of the newest. */
static bool merge(struct window *window, struct span_of_memory whole) {
  struct dag *dag = window->dag;
  struct byte bytes[8] = {0};
  node_id lowest = gather_bytes(window, &whole, bytes);
  if (!lowest) return false;
  node_id address = node_in(dag, lowest, 0);
  struct access access = node_access(node_at(dag, lowest));
  access.narrow = 0;
  if (!can_access_whole(dag, address, size_of(&whole), &access)) return false;
  dag_stand_at(dag, whole.id);
  node_id value = value_of_bytes(dag, bytes, size_of(&whole), 1U << access.align_log2 >= size_of(&whole));
  if (!value) return false;
  uint32_t kept = 0;
  for (uint32_t i = 0; i < window->count; i++) {
    if (!covers(&whole, &window->stores[i])) {
      window->stores[kept++] = window->stores[i];
      continue;
    }
    node_id part = window->stores[i].id;
    access.alias_class = join_alias_classes(dag, access.alias_class, node_access(node_at(dag, part)).alias_class);
    dag_delete_effect(dag, part);
  }
  dag->nodes[whole.id] = (struct node){OP_STORE, 0, TYPE_VOID, {address, value, pack_access(access)}};
  whole.footprint = node_footprint(dag, node_at(dag, whole.id));
  window->stores[kept] = whole;
  window->count = kept + 1;
  note_edit(window, value);
  return true;
}

/* Stores come in rising or falling order, so the newest is at one end of what it completes. */
static void merge_newest(struct window *window) {
  struct span_of_memory newest = window->stores[window->count - 1];
  for (uint32_t size = window->dag->target->legality->word_type / 8; size > size_of(&newest); size /= 2) {
    if (merge(window, (struct span_of_memory){newest.id, newest.base, newest.end - size, .end = newest.end}) ||
        merge(window, (struct span_of_memory){newest.id, newest.base, newest.start, .end = newest.start + size}))
      return;
  }
}

static void visit_store(struct window *window, node_id id) {
  struct dag *dag = window->dag;
  struct span_of_memory store = span_at(dag, id);
  uint32_t kept = 0;
  bool has_neighbour = false;
  for (uint32_t i = window->count == WINDOW; i < window->count; i++) {
    const struct span_of_memory *earlier = &window->stores[i];
    if (!may_overlap(window, earlier, &store)) {
      has_neighbour |= earlier->end == store.start || earlier->start == store.end;
      if (kept++ != i) window->stores[kept - 1] = *earlier;
    } else if (covers(&store, earlier) && !earlier->is_read && has_same_space(dag, id, earlier->id)) {
      dag_delete_effect(dag, earlier->id);
      window->has_edited = true;
    }
  }
  window->stores[kept] = store;
  window->count = kept + 1;
  if (has_neighbour) merge_newest(window);
}

bool combine_stores(struct dag *dag, index_array *used) {
  struct window window;
  window.dag = dag;
  window.aliases = dag_alias_context(dag);
  window.used = used;
  window.count = 0;
  window.has_edited = false;
  for (node_id id = 1, end = dag->node_count; id < end; id++) {
    while (!window.count && id + 1 < end && node_op(dag, id) != OP_STORE) id++;
    const struct node *node = node_at(dag, id);
    if (likely(node->op < OP_LOAD && node->op != OP_BARRIER)) continue;
    if (node->op == OP_STORE && is_plain_access(node_access(node)))
      visit_store(&window, id);
    else if (node->op == OP_LOAD && is_plain_access(node_access(node)))
      visit_load(&window, id);
    else if (op_is(dag, node->op, OP_PINNED))
      window.count = 0;
  }
  return window.has_edited;
}
