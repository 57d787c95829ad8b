/* Fills the delay slots that still hold a nop with an instruction from the start of a successor.
 *
 * From the target, the instruction is copied and the branch skips the original, which is dropped if nothing else
 * reaches it. From the fall-through, the nop is dropped so that the next block starts in the slot. Under a condition
 * the instruction also runs on the other path, so it must be harmless and write nothing that is live there. */
#include "targets/mips/machine/stream.h"

enum { SEARCH_WINDOW = 8, LIVENESS_ROUNDS = 12 };

#define ALWAYS_LIVE (RESOURCE_MEMORY | RESOURCE_ACCUMULATORS | RESOURCE_STATUS)

static resources live_on_all_edges(const struct mips_stream *stream, const struct machine_block *block) {
  resources live = 0;
  for (uint32_t i = 0; i < block->edge_count; i++)
    live |= stream->facts[stream->code->edges.items[block->first_edge + i].to].live;
  return live;
}

/* Returns whether another round is needed: a block grew after a later one had read it. */
static bool spread_liveness(struct mips_stream *stream) {
  const block_id *first = stream->code->order.items;
  struct block_facts *all = stream->facts;
  bool is_stale = false;
  for (const block_id *id = first + stream->code->order.count; id-- > first;) {
    struct block_facts *facts = &all[*id];
    resources after = all[facts->successors[0]].live | all[facts->successors[1]].live;
    if (unlikely(facts->has_more_successors)) after = live_on_all_edges(stream, &stream->code->blocks.items[*id]);
    resources gained = after & ~(facts->defines | facts->live);
    is_stale |= facts->is_entered_from_below & (gained != 0);
    facts->live |= gained;
  }
  return is_stale;
}

static void find_liveness(struct mips_stream *stream) {
  for (unsigned round = 0; round < LIVENESS_ROUNDS; round++)
    if (!spread_liveness(stream)) return;
  array_for_each (id, &stream->code->order) stream->facts[*id].live = EVERY_RESOURCE;
}

/* Makes the block start with an item that has none of `flags` and writes none of `live`, if it can. */
static bool bring_to_front(struct mips_stream *stream, struct item *label, unsigned flags, resources live) {
  struct block_facts *facts = &stream->facts[label->value];
  struct item *first = label + 1;
  unsigned reach = facts->has_fixed_first ? 1 : SEARCH_WINDOW;
  resources written = 0, touched = live;
  for (struct item *item = first; reach-- && written != EVERY_RESOURCE; item++) {
    if (!(item->flags & flags) && !(item->writes & touched) && !(item->reads & written)) {
      struct item found = *item;
      for (; item > first; item--) item[0] = item[-1];
      *first = found;
      facts->has_fixed_first = true;
      return true;
    }
    if (item->flags & ITEM_FROM_START) break;
    written |= item->writes;
    touched |= item->reads | item->writes;
  }
  return false;
}

static bool fill_from_target(struct mips_stream *stream, struct item *branch, unsigned flags, resources live) {
  struct item *label = &stream->items.items[stream->labels.items[branch->value]];
  if (!bring_to_front(stream, label, flags, live)) return false;
  branch[1] = label[1];
  stream->filled_slots.from_target++;
  if (stream->facts[branch->value].entries == 1)
    label[1].flags |= ITEM_IS_DROPPED;
  else
    branch->flags |= ITEM_SKIPS_FIRST;
  return true;
}

/* A conditional branch and its slot are followed by the label of its other block, or by a jump there. */
static bool fill_from_next(struct mips_stream *stream, struct item *branch, unsigned flags) {
  resources live = stream->facts[branch->value].live | ALWAYS_LIVE;
  if (!(branch[2].flags & ITEM_IS_LABEL) || !bring_to_front(stream, &branch[2], flags, live)) return false;
  stream->filled_slots.from_next++;
  branch[1].flags |= ITEM_IS_DROPPED;
  return true;
}

static void fill_conditional(struct mips_stream *stream, struct item *branch) {
  enum { REFUSED = ITEM_STAYS | ITEM_FRAME | ITEM_UNSAFE };
  resources live = stream->facts[branch[2].value].live | ALWAYS_LIVE;
  if (branch->flags & ITEM_IS_LIKELY) {
    if (!fill_from_target(stream, branch, REFUSED, live)) fill_from_next(stream, branch, REFUSED);
  } else if (!fill_from_next(stream, branch, REFUSED)) {
    fill_from_target(stream, branch, REFUSED, live);
  }
}

/* A forbidden slot runs only on the fall-through, and may hold anything but a jump. */
static void drop_guard(struct item *branch) {
  if (!(branch[2].flags & ITEM_IS_LABEL)) return;
  const struct item *next = &branch[3];
  if (!(next->flags & (ITEM_IS_LABEL | ITEM_IS_DROPPED | ITEM_ASM)) && !(mips_properties(next->opcode) & MIPS_JUMPS))
    branch[1].flags |= ITEM_IS_DROPPED;
}

void stream_fill_slots(struct mips_stream *stream) {
  bool has_liveness = false;
  array_for_each (position, &stream->branches) {
    struct item *branch = &stream->items.items[*position];
    if (branch[1].opcode != MIPS_NOP || branch->flags & ITEM_IS_FAR) continue;
    if (branch->opcode == MIPS_B) {
      fill_from_target(stream, branch, ITEM_STAYS | ITEM_FRAME, 0);
    } else if (mips_properties(branch->opcode) & MIPS_HAS_FORBIDDEN_SLOT) {
      drop_guard(branch);
    } else {
      if (!has_liveness) find_liveness(stream);
      has_liveness = true;
      fill_conditional(stream, branch);
    }
  }
}
