/* Coalescing. Webs grow one at a time, hottest first, along the edges that pass one value to another; a value joins
 * if its range misses the web's. */
#include "base/sort.h"
#include "machine/regalloc/state.h"

enum { REFUSAL_LIMIT = 4 }; /* how many webs may test one value */

/* One direction of a copy between two ranges. */
struct affinity {
  uint32_t range, next;
  float frequency;
};

struct web_node {
  uint32_t first_affinity;
  uint32_t tested_by; /* the range of a web's leader */
  float heat;         /* its hottest affinity's frequency */
  uint8_t refusals;
  bool is_taken;
};

struct weaver {
  struct allocation *alloc;
  struct web_node *nodes; /* by range */
  ARRAY(struct affinity) affinities;
  index_array hot, cool; /* ranges next to the growing web */
  uint64_t *live;        /* the growing web's positions */
};

static void add_affinity(struct weaver *weaver, uint32_t from, uint32_t to, float frequency) {
  struct web_node *node = &weaver->nodes[from];
  array_push(weaver->alloc->arena, &weaver->affinities, (struct affinity){to, node->first_affinity, frequency});
  node->first_affinity = weaver->affinities.count - 1;
  if (frequency > node->heat) node->heat = frequency;
}

static void find_affinities(struct weaver *weaver, block_id id) {
  struct allocation *alloc = weaver->alloc;
  const struct machine_block *block = code_block(alloc, id);
  const struct block_state *state = &alloc->blocks[id];
  for (uint32_t i = 0; i < state->incoming.count; i++) {
    struct incoming incoming = alloc->incoming[state->incoming.first + i];
    float frequency = incoming_frequency(alloc, incoming);
    for (uint32_t j = 0; j < block->params.count; j++) {
      struct live_value *parameter = block_parameter(alloc, block, j), *argument = edge_value(alloc, incoming.edge, j);
      if (!parameter || !argument || !parameter->bits || !argument->bits || argument->class_id != parameter->class_id)
        continue;
      if (is_live_at(argument, state->start)) continue;
      add_affinity(weaver, parameter->range, argument->range, frequency);
      add_affinity(weaver, argument->range, parameter->range, frequency);
    }
  }
}

/* A tuple that is updated in place is one web through all its updates. */
static void find_ties(struct weaver *weaver, const struct machine_block *block) {
  const struct allocation *alloc = weaver->alloc;
  for (uint32_t at = block->first; at < block->end; at++) {
    const struct instruction *instruction = &alloc->code->instructions.items[at];
    if ((instruction->flags & (INSTRUCTION_CONSTRAINED | INSTRUCTION_DROPPED)) != INSTRUCTION_CONSTRAINED) continue;
    const struct operand *operands = instruction_operands(alloc->code, instruction);
    for (unsigned i = instruction->def_count; i < instruction->operand_count; i++) {
      if (!(operands[i].flags & OPERAND_TIED)) continue;
      const struct live_value *old = operand_value(alloc, &operands[i]);
      const struct live_value *new = operand_value(alloc, &operands[operands[i].flags >> OPERAND_TIE_SHIFT]);
      if (!old || !new || !old->bits || !new->bits || old->size == 1 || old->class_id != new->class_id) continue;
      add_affinity(weaver, old->range, new->range, block->frequency);
      add_affinity(weaver, new->range, old->range, block->frequency);
    }
  }
}

static bool overlaps(const struct weaver *weaver, const struct live_value *value) {
  const uint64_t *live = weaver->live + first_word(value);
  for (uint32_t i = word_count(value); i--;)
    if (live[i] & value->bits[i]) return true;
  return false;
}

/* Adds a range that is not there, or removes one that is. */
static void toggle(struct weaver *weaver, const struct range *range) {
  const struct live_value *value = &weaver->alloc->values[range->value];
  uint64_t *live = weaver->live + first_word(value);
  for (uint32_t i = word_count(value); i--;) live[i] ^= value->bits[i];
}

static void take(struct weaver *weaver, uint32_t index, float hot_frequency) {
  weaver->nodes[index].is_taken = true;
  toggle(weaver, &weaver->alloc->ranges.items[index]);
  for (uint32_t i = weaver->nodes[index].first_affinity; i; i = weaver->affinities.items[i].next) {
    struct affinity affinity = weaver->affinities.items[i];
    if (weaver->nodes[affinity.range].is_taken) continue;
    index_array *list = affinity.frequency >= hot_frequency ? &weaver->hot : &weaver->cool;
    array_push(weaver->alloc->arena, list, affinity.range);
  }
}

static void grow_web(struct weaver *weaver, uint32_t seed) {
  struct allocation *alloc = weaver->alloc;
  struct range *leader = &alloc->ranges.items[seed];
  float hot_frequency = weaver->nodes[seed].heat / 4;
  unsigned crosses = alloc->values[leader->value].flags & VALUE_CROSSES;
  take(weaver, seed, hot_frequency);
  while (weaver->hot.count || weaver->cool.count) {
    uint32_t index = weaver->hot.count ? array_pop(&weaver->hot) : array_pop(&weaver->cool);
    struct web_node *node = &weaver->nodes[index];
    struct range *range = &alloc->ranges.items[index];
    if (node->is_taken || node->tested_by == seed || node->refusals == REFUSAL_LIMIT) continue;
    node->tested_by = seed;
    if (overlaps(weaver, &alloc->values[range->value])) {
      node->refusals++;
      continue;
    }
    range->leader = leader->value;
    range->next_member = leader->next_member;
    leader->next_member = index;
    crosses |= alloc->values[range->value].flags & VALUE_CROSSES;
    take(weaver, index, hot_frequency);
  }
  for_each_member (member, alloc, &alloc->values[leader->value]) {
    toggle(weaver, member);
    alloc->values[member->value].flags |= crosses;
  }
}

void form_webs(struct allocation *alloc) {
  /* After a second return, a shared slot could hold a later value. */
  if ((!alloc->code->vregs.count && !alloc->has_tuples) || alloc->code->frame->calls_returns_twice) return;
  struct weaver weaver = {alloc, .nodes = arena_new(alloc->arena, struct web_node, alloc->ranges.count)};
  array_expect(alloc->arena, &weaver.affinities, 2 * (size_t)alloc->code->vregs.count + 1);
  array_push(alloc->arena, &weaver.affinities, (struct affinity){0});
  for (block_id id = ENTRY_BLOCK; id < alloc->block_count; id++) {
    if (code_block(alloc, id)->params.count) find_affinities(&weaver, id);
    if (alloc->blocks[id].has_tied_tuples) find_ties(&weaver, code_block(alloc, id));
  }
  if (weaver.affinities.count == 1) return;

  struct keyed *seeds = arena_raw(alloc->arena, struct keyed, alloc->ranges.count);
  uint32_t count = 0;
  for (uint32_t i = 1; i < alloc->ranges.count; i++) {
    const struct live_value *value = &alloc->values[alloc->ranges.items[i].value];
    if (weaver.nodes[i].first_affinity && (value->size > 1 || value->def == alloc->blocks[value->block].start))
      seeds[count++] = (struct keyed){heaviest_first(weaver.nodes[i].heat) >> 7, i};
  }
  sort_keyed(alloc->arena, seeds, count);
  weaver.live = bitset_new(alloc->arena, alloc->position_count);
  for (uint32_t i = 0; i < count; i++)
    if (!weaver.nodes[seeds[i].value].is_taken) grow_web(&weaver, seeds[i].value);
}
