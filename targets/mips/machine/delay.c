/* Fills the delay slots that still hold a nop with an instruction from the start of a successor.
 *
 * From the target, the instruction is copied and the branch skips the original, which is dropped if nothing else
 * reaches it. From the fall-through, the nop is dropped so that the next block starts in the slot. Under a condition
 * the instruction also runs on the other path, so it must be harmless and write nothing that is live there. */
#include "targets/mips/machine/stream.h"

enum { SEARCH_WINDOW = 8, LIVENESS_ROUNDS = 12 };

#define ALWAYS_LIVE (RESOURCE_MEMORY | RESOURCE_ACCUMULATORS | RESOURCE_STATUS)

static void count_entries(struct stream *stream) {
  const struct machine_code *code = stream->code;
  array_for_each (id, &code->order) {
    const struct machine_block *block = &code->blocks.items[*id];
    stream->facts[*id].entries += block->label || *id == code->order.items[0];
    for (uint32_t i = 0; i < block->edge_count; i++)
      stream->facts[code->edges.items[block->first_edge + i].to].entries++;
  }
}

/* Returns whether another round is needed: some block grew after one that leads to it had read it. */
static bool spread_liveness(struct stream *stream, bool *is_read_early) {
  const struct machine_code *code = stream->code;
  bool is_stale = false;
  for (uint32_t position = code->order.count; position--;) {
    block_id id = code->order.items[position];
    const struct machine_block *block = &code->blocks.items[id];
    struct block_facts *facts = &stream->facts[id];
    resources live = 0;
    for (uint32_t i = 0; i < block->edge_count; i++) {
      block_id to = code->edges.items[block->first_edge + i].to;
      live |= stream->facts[to].live;
      is_read_early[to] |= stream->facts[to].run <= facts->run;
    }
    live = facts->uses | (live & ~facts->defines);
    is_stale |= is_read_early[id] && live != facts->live;
    facts->live = live;
  }
  return is_stale;
}

static void find_liveness(struct stream *stream) {
  const struct machine_code *code = stream->code;
  bool *is_read_early = arena_new(code->arena, bool, code->blocks.count);
  array_for_each (id, &code->order) stream->facts[*id].live = stream->facts[*id].uses;
  for (unsigned round = 0; round < LIVENESS_ROUNDS; round++)
    if (!spread_liveness(stream, is_read_early)) return;
  array_for_each (id, &code->order) stream->facts[*id].live = EVERY_RESOURCE;
}

/* Makes the run start with an item that has none of `flags` and writes none of `live`, if it can. */
static bool bring_to_front(struct stream *stream, struct run *run, unsigned flags, resources live) {
  struct item *first = stream->items.items + run->first;
  uint32_t reach = min_u32(run->end - run->first, run->has_fixed_first ? 1 : SEARCH_WINDOW);
  resources written = 0, touched = live;
  for (struct item *item = first; item < first + reach && written != EVERY_RESOURCE; item++) {
    if (!(item->flags & flags) && !(item->writes & touched) && !(item->reads & written)) {
      struct item found = *item;
      for (; item > first; item--) item[0] = item[-1];
      *first = found;
      run->has_fixed_first = true;
      return true;
    }
    if (item->flags & ITEM_FROM_START) break;
    written |= item->writes;
    touched |= item->reads | item->writes;
  }
  return false;
}

static bool fill_from_target(struct stream *stream, struct run *run, unsigned flags, resources live) {
  const struct block_facts *facts = &stream->facts[run->target];
  struct run *target = &stream->runs.items[facts->run];
  if (!bring_to_front(stream, target, flags, live)) return false;
  stream->items.items[run->branch + 1] = stream->items.items[target->first];
  if (facts->entries == 1)
    target->first++;
  else
    run->skips_first = true;
  return true;
}

static bool fill_from_next(struct stream *stream, struct run *run, unsigned flags) {
  if (!bring_to_front(stream, run + 1, flags, stream->facts[run->target].live | ALWAYS_LIVE)) return false;
  run->end--;
  return true;
}

static bool is_likely_taken(const struct stream *stream, const struct run *run) {
  const struct machine_code *code = stream->code;
  const struct machine_edge *edges = &code->edges.items[code->blocks.items[run->block].first_edge];
  return edges[edges[0].to != run->target].probability > CERTAIN / 2;
}

static void fill_conditional(struct stream *stream, struct run *run) {
  enum { REFUSED = ITEM_STAYS | ITEM_FRAME | ITEM_UNSAFE };
  resources live_after = stream->facts[run[1].block ? run[1].block : run[1].target].live | ALWAYS_LIVE;
  if (is_likely_taken(stream, run)) {
    if (!fill_from_target(stream, run, REFUSED, live_after)) fill_from_next(stream, run, REFUSED);
  } else if (!fill_from_next(stream, run, REFUSED)) {
    fill_from_target(stream, run, REFUSED, live_after);
  }
}

/* A forbidden slot runs only on the fall-through, and may hold anything but a jump. */
static void drop_guard(const struct stream *stream, struct run *run) {
  if (run[1].first == run[1].end) return;
  const struct item *next = &stream->items.items[run[1].first];
  if (!(next->flags & ITEM_ASM) && !(mips_properties(next->opcode) & MIPS_JUMPS)) run->end--;
}

void stream_fill_slots(struct stream *stream) {
  bool has_liveness = false;
  count_entries(stream);
  array_for_each (run, &stream->runs) {
    if (!run->target || run->is_far || run->branch + 1 == run->end) continue;
    const struct item *branch = &stream->items.items[run->branch];
    if (branch[1].opcode != MIPS_NOP) continue;
    if (branch->opcode == MIPS_B) {
      fill_from_target(stream, run, ITEM_STAYS | ITEM_FRAME, 0);
    } else if (mips_properties(branch->opcode) & MIPS_HAS_FORBIDDEN_SLOT) {
      drop_guard(stream, run);
    } else {
      if (!has_liveness) find_liveness(stream);
      has_liveness = true;
      fill_conditional(stream, run);
    }
  }
}
