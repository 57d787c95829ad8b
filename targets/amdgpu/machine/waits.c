#include "targets/amdgpu/machine/waits.h"

static const struct wait no_wait = {{NO_WAIT, NO_WAIT}, false};

/* In a block's `under_way`: more loads reach it than can be tracked, so it starts with a wait. */
enum { OVERFLOWS = WAIT_ALL + 1 };

void amdgpu_start_waits(struct waits *waits, const struct amdgpu_stream *stream) {
  const struct machine_code *code = stream->code;
  waits->stream = stream;
  waits->now = (struct wait_state){.under_way = stream->function->is_kernel ? 0 : WAIT_ALL, .loads = waits->storage};
  waits->pending = (struct register_set){0};
  waits->incoming = arena_new(code->arena, struct wait_state, stream->labels.count);
  array_for_each (id, &code->order) {
    const struct machine_block *block = &code->blocks.items[*id];
    for (uint32_t edge = block->first_edge; edge < block->first_edge + block->edge_count; edge++) {
      block_id to = code->edges.items[edge].to;
      if (stream->labels.items[to] <= stream->labels.items[*id]) waits->incoming[to].under_way = WAIT_ALL;
    }
  }
}

static bool finishes_in_order(unsigned encoding) { return encoding != ENCODING_SMEM && encoding != ENCODING_FLAT; }

static void need(struct wait *wait, const struct pending_load *load) {
  for (unsigned i = 0; i < COUNTERS; i++) wait->counts[i] = (uint8_t)min_u32(wait->counts[i], load->counts[i]);
}

static inline bool has_any(const struct register_set *set, unsigned reg, unsigned units) {
  unsigned shift = reg % 64;
  uint64_t bits = set->words[reg / 64] >> shift | set->words[reg / 64 + 1] << 1 << (63 - shift);
  return bits & ((1ULL << units) - 1);
}

/* A load of `overwriter`'s encoding need not wait for one that is sure to arrive before it. */
static void need_registers(const struct waits *waits, struct wait *wait, unsigned reg, unsigned units,
                           unsigned overwriter) {
  for (const struct pending_load *load = waits->now.loads; load < waits->now.loads + waits->now.count; load++)
    if (load->reg < reg + units && reg < load->reg + load->units + 0U &&
        (load->encoding != overwriter || !finishes_in_order(overwriter)))
      need(wait, load);
}

static struct wait wait_for_kinds(const struct waits *waits, unsigned what) {
  unsigned needed = what & waits->now.under_way;
  bool counts_stores_apart = waits->stream->chip->counts_stores_apart;
  return (struct wait){{needed & (counts_stores_apart ? WAIT_LOADS : WAIT_LOADS | WAIT_STORES) ? 0 : NO_WAIT,
                        needed & (WAIT_LDS | WAIT_SCALAR) ? 0 : NO_WAIT},
                       counts_stores_apart && needed & WAIT_STORES};
}

static struct wait wait_for_asm(const struct waits *waits, const struct item *item) {
  const struct machine_code *code = waits->stream->code;
  const struct instruction *instruction = &code->instructions.items[item->source];
  const struct operand *operands = instruction_operands(code, instruction);
  const struct register_set *clobbers = instruction_site(code, instruction)->clobbers;
  struct wait wait = no_wait;
  for (unsigned i = 0; i < instruction->operand_count; i++)
    if (operands[i].kind == OPERAND_REGISTER)
      need_registers(waits, &wait, operands[i].reg, max_u32(amdgpu_class_units(operands[i].value), 1), ENCODING_PSEUDO);
  for (uint32_t i = 0; clobbers && i < waits->now.count; i++)
    if (has_any(clobbers, waits->now.loads[i].reg, waits->now.loads[i].units)) need(&wait, &waits->now.loads[i]);
  return wait;
}

struct wait amdgpu_wait_before(const struct waits *waits, const struct item *item) {
  const struct amdgpu_stream *stream = waits->stream;
  if (item->opcode == AMDGPU_WAIT) return wait_for_kinds(waits, item->value);
  struct wait wait = no_wait;
  if (waits->now.under_way & OVERFLOWS) return (struct wait){{0, 0}, false};
  if (!waits->now.count) return wait;
  if (item->opcode == AMDGPU_ASM) return item->value ? wait_for_asm(waits, item) : wait;
  bool goes_back = item->flags & ITEM_BRANCHES && stream->items.items + stream->labels.items[item->value] < item;
  if (goes_back || waits->now.count == MOST_PENDING) {
    for (uint32_t i = 0; i < waits->now.count; i++) need(&wait, &waits->now.loads[i]);
    return wait;
  }
  for (unsigned place = 0; place < ITEM_PLACES; place++) {
    if (!item->units[place] || !has_any(&waits->pending, item->regs[place], item->units[place])) continue;
    bool overwrites = place == ITEM_RESULT && !(item->flags & ITEM_KEEPS_RESULT);
    need_registers(waits, &wait, item->regs[place], item->units[place],
                   overwrites ? amdgpu_row(item->opcode)->encoding : ENCODING_PSEUDO);
  }
  return wait;
}

/* Tracking */

static void mark_pending(struct waits *waits, const struct pending_load *load) {
  uint64_t bits = (1ULL << load->units) - 1;
  waits->pending.words[load->reg / 64] |= bits << load->reg % 64;
  waits->pending.words[load->reg / 64 + 1] |= bits >> 1 >> (63 - load->reg % 64);
}

static void note_wait(struct waits *waits, unsigned vector, unsigned lgkm) {
  struct wait_state *now = &waits->now;
  const unsigned counts[COUNTERS] = {vector, lgkm};
  if (!vector)
    now->under_way &= ~(unsigned)(waits->stream->chip->counts_stores_apart ? WAIT_LOADS : WAIT_LOADS | WAIT_STORES);
  if (!lgkm) now->under_way &= ~(unsigned)(WAIT_LDS | WAIT_SCALAR);
  if (!vector && !lgkm) now->under_way &= ~(unsigned)OVERFLOWS;
  uint32_t kept = 0;
  waits->pending = (struct register_set){0};
  for (struct pending_load *load = now->loads; load < now->loads + now->count; load++) {
    for (unsigned i = 0; i < COUNTERS; i++)
      if (load->counts[i] >= counts[i]) load->counts[i] = NO_WAIT;
    if ((load->counts[0] & load->counts[1]) == NO_WAIT) continue;
    mark_pending(waits, load);
    now->loads[kept++] = *load;
  }
  now->count = kept;
}

static void note_access(struct waits *waits, const struct item *item, const struct amdgpu_row *row) {
  struct wait_state *now = &waits->now;
  bool apart = waits->stream->chip->counts_stores_apart, has_result = item->units[ITEM_RESULT];
  bool is_vector = is_vector_memory(row), is_lds = row->encoding == ENCODING_DS || row->encoding == ENCODING_FLAT;
  if (is_vector && !(row->info.properties & (OPCODE_LOADS | OPCODE_STORES)) && item->opcode != AMDGPU_BUFFER_WBL2)
    return;
  now->under_way |= (is_vector ? (has_result ? WAIT_LOADS : WAIT_STORES) : 0) | (is_lds      ? WAIT_LDS
                                                                                 : is_vector ? 0
                                                                                             : WAIT_SCALAR);

  unsigned encoding = is_vector || is_lds ? row->encoding : ENCODING_SMEM;
  if (finishes_in_order(encoding) && (has_result || !is_vector || !apart) && item->opcode != AMDGPU_BUFFER_WBL2) {
    unsigned counter = is_vector ? COUNTER_VECTOR : COUNTER_LGKM, largest = is_vector || apart ? 62 : 14;
    for (struct pending_load *load = now->loads; load < now->loads + now->count; load++)
      load->counts[counter] += load->counts[counter] < largest && finishes_in_order(load->encoding);
  }
  if (!has_result) return;
  if (now->count == MOST_PENDING) {
    now->under_way |= OVERFLOWS;
    return;
  }
  now->loads[now->count] = (struct pending_load){item->regs[ITEM_RESULT],
                                                 item->units[ITEM_RESULT],
                                                 (uint8_t)encoding,
                                                 {is_vector ? 0 : NO_WAIT, is_lds || !is_vector ? 0 : NO_WAIT}};
  mark_pending(waits, &now->loads[now->count++]);
}

/* `into` has room for MOST_PENDING loads, or for those of both. */
static void merge(struct wait_state *into, const struct wait_state *from) {
  into->under_way |= from->under_way;
  uint32_t old_count = into->count;
  for (const struct pending_load *load = from->loads; load < from->loads + from->count; load++) {
    struct pending_load *same = into->loads, *end = into->loads + old_count;
    while (same < end && (same->reg != load->reg || same->units != load->units || same->encoding != load->encoding))
      same++;
    if (same < end)
      for (unsigned i = 0; i < COUNTERS; i++) same->counts[i] = (uint8_t)min_u32(same->counts[i], load->counts[i]);
    else if (into->count < MOST_PENDING)
      into->loads[into->count++] = *load;
    else
      into->under_way |= OVERFLOWS;
  }
}

static void note_branch(struct waits *waits, block_id to) {
  struct wait_state *incoming = &waits->incoming[to];
  if (!waits->now.count) {
    incoming->under_way |= waits->now.under_way;
    return;
  }
  struct pending_load *loads =
      arena_raw(waits->stream->code->arena, struct pending_load, incoming->count + waits->now.count);
  if (incoming->count) memcpy(loads, incoming->loads, incoming->count * sizeof *loads);
  incoming->loads = loads;
  merge(incoming, &waits->now);
}

static void note_label(struct waits *waits, block_id id) {
  const struct wait_state *incoming = &waits->incoming[id];
  waits->now.under_way |= incoming->under_way;
  if (!incoming->count) return;
  merge(&waits->now, incoming);
  for (uint32_t i = 0; i < incoming->count; i++) mark_pending(waits, &incoming->loads[i]);
}

void amdgpu_track_waits(struct waits *waits, const struct item *item) {
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  if (item->flags & ITEM_BRANCHES) note_branch(waits, item->value);
  switch (item->opcode) {
  case AMDGPU_LABEL: note_label(waits, item->value); return;
  case AMDGPU_S_WAITCNT: {
    struct amdgpu_counts counts = amdgpu_decode_counts(waits->stream->chip, item->extra);
    note_wait(waits, counts.vector, counts.lgkm);
    return;
  }
  case AMDGPU_S_WAITCNT_VSCNT:
    if (!item->extra && item->regs[ITEM_A] == AMDGPU_NULL) waits->now.under_way &= ~(unsigned)WAIT_STORES;
    return;
  case AMDGPU_S_SWAPPC_B64:
    if (item->flags & ITEM_CALLS) note_wait(waits, 0, 0);
    if (waits->stream->chip->counts_stores_apart) waits->now.under_way |= WAIT_STORES;
    return;
  case AMDGPU_S_BRANCH:
  case AMDGPU_S_SETPC_B64:
  case AMDGPU_S_ENDPGM:
    if (waits->stream->code->instructions.items[item->source].opcode == M_ASM && !(item->flags & ITEM_BRANCHES)) return;
    waits->now.count = waits->now.under_way = 0;
    return;
  case AMDGPU_S_SENDMSG_RTN_B32:
  case AMDGPU_S_SENDMSG_RTN_B64: note_access(waits, item, row); return;
  default:
    if (row->encoding >= ENCODING_SMEM && row->encoding != ENCODING_PSEUDO) note_access(waits, item, row);
  }
}

static void put_wait(struct waits *waits, struct amdgpu_stream *stream, uint32_t position, struct wait wait) {
  struct amdgpu_counts counts = {wait.counts[COUNTER_VECTOR], NO_WAIT, wait.counts[COUNTER_LGKM]};
  if (counts.vector != NO_WAIT || counts.lgkm != NO_WAIT) {
    struct item *item = amdgpu_insert(stream, position, AMDGPU_S_WAITCNT);
    item->extra = amdgpu_encode_counts(stream->chip, counts);
    amdgpu_track_waits(waits, item);
  }
  if (wait.for_stores) {
    struct item *item = amdgpu_insert(stream, position, AMDGPU_S_WAITCNT_VSCNT);
    item->regs[ITEM_A] = AMDGPU_NULL;
    amdgpu_track_waits(waits, item);
  }
}

void amdgpu_insert_waits(struct amdgpu_stream *stream) {
  struct waits waits;
  amdgpu_start_waits(&waits, stream);
  for (uint32_t i = 0; i < stream->items.count; i++) {
    const struct item *item = &stream->items.items[i];
    bool may_wait = item->opcode != AMDGPU_LABEL && !(item->flags & ITEM_IN_ASM);
    if (may_wait && (waits.now.count || item->opcode == AMDGPU_WAIT))
      put_wait(&waits, stream, i, amdgpu_wait_before(&waits, item));
    if (!is_plain_arithmetic(amdgpu_row(item->opcode))) amdgpu_track_waits(&waits, item);
  }
  amdgpu_commit_insertions(stream);
}
