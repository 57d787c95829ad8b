/* mem2reg: keeps small private arrays in registers. A slot qualifies if its address goes only to plain loads and
 * stores. Its contents become ordinary values: dwords, or one tuple if an index varies, with block parameters where
 * paths meet. */
#include "combine/sweep.h"
#include "dag/edit.h"
#include "dag/rebuild.h"
#include "targets/amdgpu/legal/internal.h"
#include "targets/amdgpu/lower.h"

/* Each slot that needs parameters costs a walk over the blocks. Tiny ones are kept whatever the others take. */
enum { MAX_WALKS = 16, TINY_WORDS = 4 };

/* An index that differs between lanes costs two instructions for each dword of the array. Beyond a short one, that pays
 * only for so many. */
enum { SHORT_WORDS = 8, MAX_CHOICES = 320 };

struct candidate {
  bool is_rejected;
  bool needs_params; /* a store is in a loop, or does not dominate the next access */
  block_id last_store;
  node_id address; /* its OP_SLOT */
  uint32_t word_count;
  uint64_t indexed_words; /* that are accessed at a variable index */
  index_array accesses;   /* in order */
};

struct promoter {
  struct dag *dag;
  struct candidate *candidates; /* by slot */
  uint32_t *slot_of;            /* by node: one more than the slot that it points into, or 0 */
};

static struct candidate *candidate_of(const struct promoter *promoter, node_id address) {
  return promoter->slot_of[address] ? &promoter->candidates[promoter->slot_of[address] - 1] : NULL;
}

static void reject(const struct promoter *promoter, node_id address) {
  if (promoter->slot_of[address]) candidate_of(promoter, address)->is_rejected = true;
}

static void note_access(struct promoter *promoter, struct candidate *candidate, node_id id) {
  struct dag *dag = promoter->dag;
  const struct node *node = node_at(dag, id);
  struct access access = node_access(node);
  uint32_t bytes = access_bytes(dag, access, node->op == OP_STORE ? node_type(dag, node->in[1]) : node->type);
  block_id home = dag->homes[id];
  array_push(dag->arena, &candidate->accesses, id);
  if (address_of(dag, node->in[0]).base != candidate->address) candidate->indexed_words += (bytes + 3) / 4;
  candidate->is_rejected |= !is_plain_access(access) || 1U << access.align_log2 < min_u32(bytes, 4);
  candidate->needs_params |= candidate->last_store && !dag_dominates(dag, candidate->last_store, home);
  if (node->op != OP_STORE) return;
  candidate->last_store = home;
  candidate->needs_params |= block_at(dag, home)->loop != 0;
}

static void note_uses(struct promoter *promoter, node_id id) {
  const struct dag *dag = promoter->dag;
  const struct node *node = node_at(dag, id);
  const node_id *inputs = node_inputs(dag, node);
  uint32_t *slot_of = promoter->slot_of;
  for (uint32_t i = 0, count = input_count(dag, node); i < count; i++) {
    if (!slot_of[inputs[i]]) continue;
    bool is_sum = node->op == OP_ADD || (node->op == OP_OR && node->flags & FLAG_DISJOINT);
    if (is_sum && !slot_of[inputs[!i]])
      slot_of[id] = slot_of[inputs[i]];
    else if ((node->op == OP_LOAD || node->op == OP_STORE) && i == 0)
      note_access(promoter, candidate_of(promoter, inputs[i]), id);
    else if (node->op != OP_ICMP || !is_equality(node->in[2]) || slot_of[inputs[0]] != slot_of[inputs[1]])
      reject(promoter, inputs[i]);
  }
}

/* A parameter is taken to point where an argument from an earlier block does, until the others are checked. */
static void note_params(struct promoter *promoter, block_id id) {
  const struct dag *dag = promoter->dag;
  if (!block_at(dag, id)->params.count) return;
  uint32_t edge = block_at(dag, id)->first_incoming;
  while (edge_at(dag, edge)->from >= id) edge = edge_at(dag, edge)->next_incoming;
  for (uint32_t i = 0; i < block_at(dag, id)->params.count; i++)
    promoter->slot_of[block_param(dag, id, i)] = promoter->slot_of[edge_argument(dag, edge, i)];
}

static void check_arguments(struct promoter *promoter) {
  const struct dag *dag = promoter->dag;
  for (uint32_t edge = 1; edge < dag->edges.count; edge++) {
    block_id to = edge_at(dag, edge)->to;
    for (uint32_t i = 0; i < block_at(dag, to)->params.count; i++) {
      node_id param = block_param(dag, to, i), argument = edge_argument(dag, edge, i);
      if (promoter->slot_of[param] == promoter->slot_of[argument]) continue;
      reject(promoter, param);
      reject(promoter, argument);
    }
  }
}

static void find_candidates(struct promoter *promoter) {
  const struct dag *dag = promoter->dag;
  for (node_id id = 1; id < dag->node_count; id++) {
    if (node_op(dag, id) != OP_SLOT || !dag->uses[id]) continue;
    promoter->slot_of[id] = node_in(dag, id, 0) + 1;
    struct candidate *candidate = candidate_of(promoter, id);
    candidate->is_rejected = candidate->address;
    candidate->address = id;
  }
  for (block_id block = ENTRY_BLOCK; block < dag->blocks.count; block++) {
    note_params(promoter, block);
    for (node_id id = block_at(dag, block)->first; id < block_at(dag, block)->end; id++)
      if (dag->uses[id]) note_uses(promoter, id);
  }
  check_arguments(promoter);
}

/* A slot's contents at one point. They are the dwords if there are any, and else the tuple. */
struct contents {
  node_id tuple;
  node_id words[MAX_WORDS];
};

struct array {
  struct dag *dag;
  const struct candidate *slot;
  dag_type tuple_type; /* or 0 if it is only ever dwords */
  struct contents now;
};

static node_id whole_tuple(struct array *array) {
  return array->now.words[0] ? amdgpu_from_words(array->dag, array->tuple_type, array->now.words) : array->now.tuple;
}

/* Whether the dword is known here. In a slot of one it always is. */
static bool match_word(const struct array *array, node_id index, uint64_t *word) {
  if (match_const(array->dag, index, word)) return true;
  *word = 0;
  return !array->tuple_type;
}

static node_id read_word(struct array *array, node_id index) {
  uint64_t constant;
  if (!match_word(array, index, &constant))
    return dag_op(array->dag, OP_EXTRACT, TYPE_I32, whole_tuple(array), index, 0);
  uint32_t word = (uint32_t)min_u64(constant, array->slot->word_count - 1);
  return array->now.words[word] ? array->now.words[word] : dag_extract(array->dag, array->now.tuple, word);
}

static void write_word(struct array *array, node_id index, node_id value) {
  struct dag *dag = array->dag;
  uint64_t constant;
  if (!match_word(array, index, &constant)) {
    node_id tuple = dag_op(dag, OP_INSERT, array->tuple_type, whole_tuple(array), value, index);
    array->now = (struct contents){.tuple = tuple};
    return;
  }
  if (constant >= array->slot->word_count) return;
  if (!array->now.words[0]) amdgpu_to_words(dag, array->now.tuple, array->now.words);
  array->now.words[constant] = value;
}

/* Where in a slot an access is: a dword, and for a narrow access the bit within it. */
struct position {
  node_id word, bit;
};

static node_id read_value(struct array *array, struct position at, const struct node *load) {
  struct dag *dag = array->dag;
  node_id words[MAX_WORDS] = {0};
  for (uint32_t i = 0; i < (access_bytes(dag, node_access(load), load->type) + 3) / 4; i++)
    words[i] = read_word(array, dag_with_const(dag, OP_ADD, at.word, i));
  return amdgpu_load_from_words(dag, load, words, at.bit);
}

static void write_value(struct array *array, struct position at, node_id value, struct access access) {
  struct dag *dag = array->dag;
  uint32_t bytes = access_bytes(dag, access, node_type(dag, value));
  node_id words[MAX_WORDS];
  amdgpu_to_words(dag, value, words);
  if (bytes < 4) {
    node_id field = dag_binary(dag, OP_SHL, ones_between(dag, TYPE_I32, 0, 8 * bytes), at.bit);
    node_id others = read_word(array, at.word);
    others = dag_binary(dag, OP_AND, others, invert(dag, field));
    words[0] = dag_binary(dag, OP_SHL, with_ones(dag, OP_AND, words[0], 0, 8 * bytes), at.bit);
    words[0] = dag_binary(dag, OP_OR, others, words[0]);
  }
  for (uint32_t i = 0; i < (bytes + 3) / 4; i++) write_word(array, dag_with_const(dag, OP_ADD, at.word, i), words[i]);
}

static void replace_access(struct array *array, node_id id) {
  struct dag *dag = array->dag;
  const struct node node = *node_at(dag, id);
  dag_edit_at(dag, id);
  struct base_offset place = address_of(dag, node.in[0]);
  node_id offset = place.base == array->slot->address ? dag_signed_const(dag, TYPE_I32, place.offset) : node.in[0];
  struct position at = {shift_by(dag, OP_LSHR, offset, 2), 0};
  at.bit = shift_by(dag, OP_SHL, dag_with_const(dag, OP_AND, offset, 3), 3);
  if (node.op == OP_LOAD) {
    dag_replace(dag, id, read_value(array, at, &node));
    return;
  }
  write_value(array, at, dag_resolve(dag, node.in[1]), node_access(&node));
  dag_delete_effect(dag, id);
}

/* Between blocks, the contents are the tuple or else the dwords. */
static uint32_t carried_count(const struct array *array) { return array->tuple_type ? 1 : array->slot->word_count; }

static void take_carried(struct array *array, const node_id *carried) {
  if (array->tuple_type)
    array->now = (struct contents){.tuple = *carried};
  else
    memcpy(array->now.words, carried, array->slot->word_count * sizeof *carried);
}

struct block_contents {
  const node_id *at_end; /* blocks that change nothing share it */
  bool has_params;
  bool loops_over_store; /* of a header */
};

static struct block_contents *find_storing_loops(const struct array *array) {
  const struct dag *dag = array->dag;
  struct block_contents *blocks = arena_new(dag->arena, struct block_contents, dag->blocks.count);
  array_for_each (id, &array->slot->accesses) {
    block_id loop = node_op(dag, *id) == OP_STORE ? block_at(dag, dag->homes[*id])->loop : 0;
    for (; loop && !blocks[loop].loops_over_store; loop = block_at(dag, loop)->outer_loop)
      blocks[loop].loops_over_store = true;
  }
  return blocks;
}

static const node_id *contents_at_start(struct array *array, struct block_contents *blocks, block_id id) {
  struct dag *dag = array->dag;
  const node_id *common = NULL;
  blocks[id].has_params = blocks[id].loops_over_store;
  for_each_incoming (edge, dag, id) {
    if (edge_at(dag, edge)->from >= id) continue;
    blocks[id].has_params |= common && common != blocks[edge_at(dag, edge)->from].at_end;
    common = blocks[edge_at(dag, edge)->from].at_end;
  }
  if (!blocks[id].has_params) return common;
  dag_type types[MAX_WORDS];
  uint32_t count = carried_count(array), first = block_at(dag, id)->params.count;
  for (uint32_t i = 0; i < count; i++) types[i] = array->tuple_type ? array->tuple_type : TYPE_I32;
  dag_add_params(dag, id, types, count);
  return arena_copy(dag->arena, dag->words.items + block_at(dag, id)->params.first + first, count * sizeof *common);
}

static const node_id *contents_at_end(struct array *array, block_id id) {
  dag_edit_at(array->dag, block_terminator(array->dag, id));
  node_id tuple = array->tuple_type ? whole_tuple(array) : 0;
  return arena_copy(array->dag->arena, tuple ? &tuple : array->now.words, carried_count(array) * sizeof(node_id));
}

static void replace_by_blocks(struct array *array) {
  struct dag *dag = array->dag;
  struct block_contents *blocks = find_storing_loops(array);
  const node_id *next = array->slot->accesses.items, *end = array_end(&array->slot->accesses);
  for (block_id id = ENTRY_BLOCK; id < dag->blocks.count; id++) {
    bool changes = id == ENTRY_BLOCK;
    if (!changes) blocks[id].at_end = contents_at_start(array, blocks, id);
    if (!changes && next < end && dag->homes[*next] == id) take_carried(array, blocks[id].at_end);
    for (; next < end && dag->homes[*next] == id; next++) {
      changes |= node_op(dag, *next) == OP_STORE;
      replace_access(array, *next);
    }
    if (changes) blocks[id].at_end = contents_at_end(array, id);
  }
  for (uint32_t edge = 1, count = carried_count(array); edge < dag->edges.count; edge++) {
    block_id from = edge_at(dag, edge)->from, to = edge_at(dag, edge)->to;
    for (uint32_t i = 0; blocks[to].has_params && i < count; i++)
      dag_set_argument(dag, edge, block_at(dag, to)->params.count - count + i, blocks[from].at_end[i]);
  }
}

/* The slot's address becomes zero, which turns the addresses in it into offsets. */
static void promote(struct dag *dag, const struct candidate *slot) {
  struct array array = {dag, slot, .now.words = {0}};
  if (slot->indexed_words && slot->word_count > 1)
    array.tuple_type = words_type(dag, slot->word_count <= 4 ? slot->word_count : 1U << log2_ceil(slot->word_count));
  for (uint32_t i = 0; i < MAX_WORDS; i++) array.now.words[i] = dag_undef(dag, TYPE_I32);
  dag_replace(dag, slot->address, dag_const(dag, TYPE_I32, 0));
  if (slot->needs_params)
    replace_by_blocks(&array);
  else
    array_for_each (id, &slot->accesses) replace_access(&array, *id);
}

static bool suits_registers(const struct candidate *candidate, uint64_t words, uint32_t registers) {
  if (candidate->is_rejected || !candidate->accesses.count || !words || words > MAX_WORDS) return false;
  return !candidate->indexed_words || words <= SHORT_WORDS ||
         (words <= registers / 4 && words * candidate->indexed_words <= MAX_CHOICES);
}

void amdgpu_promote_slots(struct dag *dag) {
  if (!dag->function->frame.slots.count || dag->is_irreducible) return;
  dag_analyze_flow(dag);
  dag_bound_uses(dag);
  struct promoter promoter = {dag, arena_new(dag->arena, struct candidate, dag->function->frame.slots.count),
                              arena_new(dag->arena, uint32_t, dag->node_count)};
  find_candidates(&promoter);
  uint32_t registers = amdgpu_function_of(dag->function)->vgpr_limit, total = 0, walks = 0;
  for (uint32_t i = 0; i < dag->function->frame.slots.count; i++) {
    struct slot *slot = &dag->function->frame.slots.items[i];
    struct candidate *candidate = &promoter.candidates[i];
    uint64_t count = (slot->size + 3) / 4;
    if (slot->kind != SLOT_LOCAL || !suits_registers(candidate, count, registers) ||
        (count > TINY_WORDS && total + count > registers / 2) || (candidate->needs_params && walks++ >= MAX_WALKS))
      continue;
    total += candidate->word_count = (uint32_t)count;
    slot->size = 0;
    promote(dag, candidate);
  }
  if (total) dag_rebuild(dag, NULL, NULL);
}
