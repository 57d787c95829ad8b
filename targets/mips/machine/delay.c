/* Fills the delay slots that still hold a nop with an instruction from the start of a successor.
 *
 * From the target, the instruction is copied and the branch skips the original, which is dropped if nothing else
 * reaches it. From the fall-through, the nop is dropped so that the next block starts in the slot. Under a condition
 * the instruction also runs on the other path, so it must be harmless and write nothing that is live there. */
#include "targets/mips/machine/stream.h"

enum { SEARCH_WINDOW = 8, LIVENESS_ROUNDS = 12 };

#define ALWAYS_LIVE (RESOURCE_MEMORY | RESOURCE_ACCUMULATORS | RESOURCE_STATUS)

/* What the block's successors need. */
static resources live_after(const struct mips_stream *stream, const struct block_facts *facts) {
  resources live = 0;
  for (uint32_t edge = facts->first_edge; edge < facts->end_edge; edge++)
    live |= stream->facts[stream->code->edges.items[edge].to].live;
  return live;
}

/* Returns whether another round is needed: a block grew after a later one had read it. */
static bool spread_liveness(struct mips_stream *stream) {
  const index_array *order = &stream->code->order;
  bool is_stale = false;
  for (uint32_t position = order->count; position--;) {
    struct block_facts *facts = &stream->facts[order->items[position]];
    resources gained = live_after(stream, facts) & ~(facts->defines | facts->live);
    is_stale |= gained && facts->is_entered_from_below;
    facts->live |= gained;
  }
  return is_stale;
}

static void find_liveness(struct mips_stream *stream) {
  for (unsigned round = 0; round < LIVENESS_ROUNDS; round++)
    if (!spread_liveness(stream)) return;
  array_for_each (id, &stream->code->order) stream->facts[*id].live = EVERY_RESOURCE;
}

/* Makes the run start with an item that has none of `flags` and writes none of `live`, if it can. */
static bool bring_to_front(struct mips_stream *stream, struct item_run *run, unsigned flags, resources live) {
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

static bool fill_from_target(struct mips_stream *stream, struct item_run *run, unsigned flags, resources live) {
  const struct block_facts *facts = &stream->facts[run->target];
  struct item_run *target = &stream->runs.items[facts->run];
  if (!bring_to_front(stream, target, flags, live)) return false;
  stream->items.items[run->branch + 1] = stream->items.items[target->first];
  fragment_count(stream->code->function->fragment, "delay slots filled from the target");
  if (facts->entries == 1)
    target->first++;
  else
    run->skips_first = true;
  return true;
}

static bool fill_from_next(struct mips_stream *stream, struct item_run *run, unsigned flags) {
  if (!bring_to_front(stream, run + 1, flags, stream->facts[run->target].live | ALWAYS_LIVE)) return false;
  fragment_count(stream->code->function->fragment, "delay slots filled from the fall-through");
  run->end--;
  return true;
}

static bool is_likely_taken(const struct mips_stream *stream, const struct item_run *run) {
  const struct machine_code *code = stream->code;
  const struct machine_edge *edges = &code->edges.items[code->blocks.items[run->block].first_edge];
  return edges[edges[0].to != run->target].probability > CERTAIN / 2;
}

static void fill_conditional(struct mips_stream *stream, struct item_run *run) {
  enum { REFUSED = ITEM_STAYS | ITEM_FRAME | ITEM_UNSAFE };
  resources live = stream->facts[run[1].block ? run[1].block : run[1].target].live | ALWAYS_LIVE;
  if (is_likely_taken(stream, run)) {
    if (!fill_from_target(stream, run, REFUSED, live)) fill_from_next(stream, run, REFUSED);
  } else if (!fill_from_next(stream, run, REFUSED)) {
    fill_from_target(stream, run, REFUSED, live);
  }
}

/* A forbidden slot runs only on the fall-through, and may hold anything but a jump. */
static void drop_guard(const struct mips_stream *stream, struct item_run *run) {
  if (run[1].first == run[1].end) return;
  const struct item *next = &stream->items.items[run[1].first];
  if (!(next->flags & ITEM_ASM) && !(mips_properties(next->opcode) & MIPS_JUMPS)) run->end--;
}

void stream_fill_slots(struct mips_stream *stream) {
  bool has_liveness = false;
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
