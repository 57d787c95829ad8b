/* Copies and fills of blocks of memory: straight-line if short, or else a call or a loop. */
#include "dag/call.h"
#include "ir/read.h"

/* Loads come in groups before their stores, to hide their latency. */
enum { MAX_PIECES = 64, LOAD_GROUP = 4, MAX_IMMEDIATE_BYTES = 16, MAX_SMALL_PIECES = 4 };

/* A copy, or with `from.address` 0 a fill. */
struct transfer {
  struct dag *dag;
  struct memory_block to, from;
  node_id byte;
  bool may_overlap;
};

struct pieces {
  uint32_t count;
  struct {
    uint32_t offset, bytes;
  } items[MAX_PIECES];
};

static node_id advance(struct dag *dag, node_id address, node_id offset) {
  return dag_binary(dag, OP_ADD, address, dag_resize(dag, offset, node_type(dag, address), EXTEND_ZERO));
}

static struct memory_block block_after(struct dag *dag, struct memory_block block, uint64_t offset) {
  if (!offset || !block.address) return block;
  return (struct memory_block){dag_with_const(dag, OP_ADD, block.address, (int64_t)offset),
                               access_at(block.access, offset)};
}

static unsigned word_bytes(const struct dag *dag) { return type_bytes(dag, dag->target->word_type); }

/* A local can be aligned for the sake of its copies. */
static void align_slot(struct dag *dag, struct memory_block *block, uint64_t size) {
  if (node_op(dag, block->address) != OP_SLOT) return;
  struct slot *slot = &dag->function->frame.slots.items[node_in(dag, block->address, 0)];
  unsigned wanted = log2_floor(min_u64(size, word_bytes(dag)));
  if (slot->kind != SLOT_LOCAL) return;
  slot->align_log2 = (uint8_t)max_u32(slot->align_log2, wanted);
  block->access.align_log2 = max_u32(block->access.align_log2, wanted);
}

static unsigned common_alignment(const struct transfer *transfer) {
  unsigned align_log2 = transfer->to.access.align_log2;
  return 1U << (transfer->from.address ? min_u32(align_log2, transfer->from.access.align_log2) : align_log2);
}

static unsigned widest_piece(const struct transfer *transfer) {
  unsigned word = word_bytes(transfer->dag);
  return transfer->dag->target->has_unaligned_words ? word : min_u32(word, common_alignment(transfer));
}

/* False if it takes more than `limit`. An unaligned tail is one piece that overlaps the one before. */
static bool cut_pieces(const struct transfer *transfer, uint64_t size, uint32_t limit, struct pieces *pieces) {
  unsigned widest = widest_piece(transfer), alignment = common_alignment(transfer);
  bool may_repeat = transfer->dag->target->has_unaligned_words && !transfer->to.access.is_volatile;
  pieces->count = 0;
  for (uint32_t offset = 0; offset < size; pieces->count++) {
    if (pieces->count == limit) return false;
    uint64_t rest = size - offset;
    unsigned bytes = 1U << log2_floor(min_u64(rest, widest));
    if (may_repeat && rest < widest && rest > 2 && !is_pow2(rest) && bytes > alignment && offset) {
      bytes *= 2;
      offset = (uint32_t)size - bytes;
    }
    if (bytes == 2 && alignment == 1) bytes = 1;
    pieces->items[pieces->count].offset = offset;
    pieces->items[pieces->count].bytes = bytes;
    offset += bytes;
  }
  return true;
}

/* Constant sources */

/* The byte of a constant, or -1 if it is not simply known. */
static int constant_byte(const struct ir_constant *constant, uint64_t offset, bool is_big_endian) {
  struct ir_constant storage;
  while (constant->kind == IR_CONSTANT_DATA || constant->kind == IR_CONSTANT_AGGREGATE) {
    const struct ir_type *type = constant->type;
    uint64_t index = 0;
    if (type->kind == IR_TYPE_ARRAY && type->element->size)
      index = offset / type->element->size;
    else if (type->kind == IR_TYPE_STRUCT && type->count <= MAX_PIECES)
      while (index + 1 < type->count && type->offsets[index + 1] <= offset) index++;
    else
      return -1;
    if (index >= type->count) return -1;
    offset -= ir_member_offset(type, index);
    constant = ir_constant_member(constant, index, &storage);
  }
  if (constant->kind == IR_CONSTANT_ZERO || ir_constant_is_undefined(constant)) return 0;
  if (constant->kind > IR_CONSTANT_FLOAT) return -1;
  if (offset >= constant->type->store_size) return 0;
  if (is_big_endian) offset = constant->type->store_size - 1 - offset;
  return (uint8_t)(ir_constant_word(constant, (uint32_t)(offset / 8)) >> offset % 8 * 8);
}

static bool read_constant(const struct dag *dag, struct memory_block from, uint64_t size, uint8_t *bytes) {
  const struct node *symbol = node_at(dag, from.address);
  if (symbol->op != OP_SYMBOL || symbol_kind(symbol->in[0]) != SYMBOL_GLOBAL || symbol->in[2]) return false;
  const struct ir_global *global = &dag->function->module->globals[symbol_index(symbol->in[0])];
  if (global->kind != IR_VARIABLE || !global->is_constant || !global->initializer || !ir_is_local(global) ||
      global->externally_initialized || from.access.is_volatile || symbol->in[1] + size > global->type->size ||
      global->type->size > IR_SMALL_INITIALIZER)
    return false;
  const struct ir_constant *initializer = ir_initializer(dag->function->module, global, dag->arena);
  for (uint64_t i = 0; i < size; i++) {
    int byte = constant_byte(initializer, symbol->in[1] + i, dag->target->is_big_endian);
    if (byte < 0) return false;
    bytes[i] = (uint8_t)byte;
  }
  return true;
}

/* Wider immediates take more instructions than a load. */
static bool store_immediates(const struct transfer *transfer, uint64_t size, uint32_t limit) {
  struct dag *dag = transfer->dag;
  uint8_t bytes[MAX_IMMEDIATE_BYTES];
  struct transfer fill = {.dag = dag, .to = transfer->to};
  struct pieces pieces;
  if (size > sizeof bytes || !read_constant(dag, transfer->from, size, bytes)) return false;
  if (!cut_pieces(&fill, size, limit, &pieces)) return false;
  uint64_t values[MAX_IMMEDIATE_BYTES];
  for (uint32_t i = 0; i < pieces.count; i++) {
    values[i] = load_integer(bytes + pieces.items[i].offset, pieces.items[i].bytes, dag->target->is_big_endian);
    if (values[i] > UINT32_MAX) return false;
  }
  for (uint32_t i = 0; i < pieces.count; i++) {
    struct memory_block to = block_after(dag, transfer->to, pieces.items[i].offset);
    dag_store(dag, to.address, dag_const(dag, (dag_type)(8 * pieces.items[i].bytes), values[i]), to.access);
  }
  return true;
}

/* Straight-line code */

static node_id repeat_byte(struct dag *dag, node_id byte, unsigned bytes) {
  uint64_t known = 0;
  const uint64_t ones = UINT64_MAX / 0xff;
  if (match_const(dag, byte, &known)) return dag_const(dag, (dag_type)(8 * bytes), known * ones);
  if (bytes == 1) return byte;
  dag_type type = (dag_type)(8 * max_u32(bytes, 4));
  node_id word = dag_with_const(dag, OP_MUL, dag_cast(dag, OP_ZEXT, type, byte), (int64_t)ones);
  return dag_resize(dag, word, (dag_type)(8 * bytes), EXTEND_ZERO);
}

static node_id read_piece(const struct transfer *transfer, struct memory_block from, unsigned bytes) {
  return from.address ? dag_load(transfer->dag, (dag_type)(8 * bytes), from.address, from.access)
                      : repeat_byte(transfer->dag, transfer->byte, bytes);
}

static void move_pieces(const struct transfer *transfer, const struct pieces *pieces) {
  struct dag *dag = transfer->dag;
  node_id values[MAX_PIECES];
  uint32_t group = transfer->may_overlap ? MAX_PIECES : LOAD_GROUP;
  for (uint32_t first = 0; first < pieces->count; first += group) {
    uint32_t end = min_u32(first + group, pieces->count);
    for (uint32_t i = first; i < end; i++)
      values[i] =
          read_piece(transfer, block_after(dag, transfer->from, pieces->items[i].offset), pieces->items[i].bytes);
    for (uint32_t i = first; i < end; i++) {
      struct memory_block to = block_after(dag, transfer->to, pieces->items[i].offset);
      dag_store(dag, to.address, values[i], to.access);
    }
  }
}

/* Loops */

/* Moves the bytes from `start` to `end` in pieces of `bytes`, which divides both. */
static void move_in_loop(const struct transfer *transfer, node_id start, node_id end, unsigned bytes, bool backward) {
  struct dag *dag = transfer->dag;
  dag_type type = node_type(dag, end);
  node_id first = backward ? end : start, last = backward ? start : end;
  node_id is_empty = dag_compare(dag, EQ, first, last);
  uint64_t known = 0;
  if (match_const(dag, is_empty, &known) && known) return;
  block_id loop = dag_new_block(dag), done = dag_new_block(dag);
  dag_add_edge(dag, done, NULL, 0);
  dag_add_edge(dag, loop, &first, 1);
  dag_make_exactly(dag, (struct node){OP_BRANCH, 0, TYPE_VOID, {is_empty}});
  dag_start_block(dag, loop, &type, 1);
  node_id offset = block_param(dag, loop, 0);
  node_id next = dag_with_const(dag, backward ? OP_SUB : OP_ADD, offset, bytes);
  struct memory_block from = {0, access_at(transfer->from.access, bytes)};
  if (transfer->from.address) from.address = advance(dag, transfer->from.address, backward ? next : offset);
  node_id value = read_piece(transfer, from, bytes);
  dag_store(dag, advance(dag, transfer->to.address, backward ? next : offset), value,
            access_at(transfer->to.access, bytes));
  node_id goes_on = dag_compare(dag, NE, next, last);
  dag_add_edge(dag, loop, &next, 1);
  dag_add_edge(dag, done, NULL, 0);
  dag_make_exactly(dag, (struct node){OP_BRANCH, 0, TYPE_VOID, {goes_on}});
  dag_start_block(dag, done, NULL, 0);
}

/* Whole words, and the bytes after them. */
static void move_in_loops(const struct transfer *transfer, node_id size, bool backward) {
  struct dag *dag = transfer->dag;
  unsigned bytes = widest_piece(transfer);
  node_id zero = dag_const(dag, node_type(dag, size), 0), split = dag_with_const(dag, OP_AND, size, -(int64_t)bytes);
  if (!backward) move_in_loop(transfer, zero, split, bytes, false);
  if (bytes > 1) move_in_loop(transfer, split, size, 1, backward);
  if (backward) move_in_loop(transfer, zero, split, bytes, true);
}

static node_id generic_address(struct dag *dag, struct memory_block block) {
  if (block.access.space && dag->target->lower_space_cast)
    return dag->target->lower_space_cast(dag, block.address, block.access.space, 0, dag->target->pointer_type);
  return dag_resize(dag, block.address, dag->target->pointer_type, EXTEND_ZERO);
}

static void move_either_way(const struct transfer *transfer, node_id size) {
  struct dag *dag = transfer->dag;
  bool is_one_space = transfer->to.access.space == transfer->from.access.space;
  node_id to = is_one_space ? transfer->to.address : generic_address(dag, transfer->to);
  node_id from = is_one_space ? transfer->from.address : generic_address(dag, transfer->from);
  node_id is_forward = dag_compare(dag, ULT, to, from);
  block_id ways[] = {0, 0}, done = dag_new_block(dag);
  for (unsigned i = 0; i < 2; i++) dag_add_edge(dag, ways[i] = dag_new_block(dag), NULL, 0);
  dag_make_exactly(dag, (struct node){OP_BRANCH, 0, TYPE_VOID, {is_forward}});
  for (unsigned i = 0; i < 2; i++) {
    dag_start_block(dag, ways[i], NULL, 0);
    move_in_loops(transfer, size, i == 1);
    dag_jump(dag, done, NULL, 0);
  }
  dag_start_block(dag, done, NULL, 0);
}

static void call_library(const struct transfer *transfer, node_id size) {
  struct dag *dag = transfer->dag;
  node_id arguments[3];
  arguments[0] = generic_address(dag, transfer->to);
  arguments[1] =
      transfer->byte ? dag_cast(dag, OP_ZEXT, TYPE_I32, transfer->byte) : generic_address(dag, transfer->from);
  arguments[2] = size;
  dag_call_runtime(dag,
                   transfer->byte          ? "memset"
                   : transfer->may_overlap ? "memmove"
                                           : "memcpy",
                   TYPE_VOID, arguments, 3);
}

static bool move_inline(struct transfer *transfer, uint64_t size, bool must_inline) {
  struct dag *dag = transfer->dag;
  uint32_t limit = min_u32(dag->target->max_inline_accesses, MAX_PIECES);
  if (dag->function->prefers_size && dag->target->has_runtime_library && !must_inline)
    limit = min_u32(limit, MAX_SMALL_PIECES);
  if (size > (uint64_t)limit * word_bytes(dag)) return false;
  align_slot(dag, &transfer->to, size);
  if (transfer->from.address) {
    if (store_immediates(transfer, size, limit)) return true;
    align_slot(dag, &transfer->from, size);
  }
  struct pieces pieces;
  if (!cut_pieces(transfer, size, limit, &pieces)) return false;
  move_pieces(transfer, &pieces);
  return true;
}

static void move(struct transfer transfer, node_id size, bool must_inline) {
  struct dag *dag = transfer.dag;
  uint64_t known = 0;
  if (match_const(dag, size, &known) && move_inline(&transfer, known, must_inline)) return;
  size = dag_resize(dag, size, dag->target->pointer_type, EXTEND_ZERO);
  if (dag->target->has_runtime_library && !must_inline)
    call_library(&transfer, size);
  else if (transfer.may_overlap)
    move_either_way(&transfer, size);
  else
    move_in_loops(&transfer, size, false);
}

void dag_copy_memory(struct dag *dag, struct memory_block to, struct memory_block from, node_id size, bool may_overlap,
                     bool must_inline) {
  move((struct transfer){.dag = dag, .to = to, .from = from, .may_overlap = may_overlap}, size, must_inline);
}

void dag_fill_memory(struct dag *dag, struct memory_block to, node_id byte, node_id size, bool must_inline) {
  move((struct transfer){.dag = dag, .to = to, .byte = byte}, size, must_inline);
}
