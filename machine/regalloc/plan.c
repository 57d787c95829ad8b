/* Plans a register for each web, the most valuable first. The walk follows the plan where it can, so the plan need
 * not be complete, and leaves out the values that stay between two calls of one block. */
#include "base/sort.h"
#include "machine/regalloc/affinity.h"

/* A web must save this many runs of an instruction to pay for a callee-saved register that nothing else uses yet. */
#define OPENING_COST 1.5F

struct web {
  struct live_value *leader;
  float weight;     /* what living in memory would cost */
  float split_cost; /* what living in a register that calls destroy would */
  float hint_weight;
  register_id hint;
};

/* 64 positions of a value that met a claim. The next register mostly has one there too, as that is where it is crowded.
 */
struct obstacle {
  const uint64_t *claims; /* by unit */
  uint64_t bits;
};

static inline struct obstacle first_obstacle(const struct allocation *alloc, const struct live_value *value) {
  return (struct obstacle){claims_at(alloc, first_word(value)), value->bits[0]};
}

static inline bool is_in_the_way(struct obstacle obstacle, size_t reg, size_t size) {
  do
    if (obstacle.claims[reg++] & obstacle.bits) return true;
  while (--size);
  return false;
}

/* If it is claimed, says where. */
static bool is_unclaimed(const struct allocation *alloc, const struct live_value *leader, register_id reg,
                         struct obstacle *found) {
  size_t size = leader->size, stride = alloc->claimable;
  for_each_member (member, alloc, leader) {
    const struct live_value *value = &alloc->values[member->value];
    const uint64_t *claims = claims_at(alloc, first_word(value));
    for (const uint64_t *bits = value->bits, *end = bits + word_count(value); bits < end; bits++, claims += stride) {
      if (!is_in_the_way((struct obstacle){claims, *bits}, reg, size)) continue;
      *found = (struct obstacle){claims, *bits};
      return false;
    }
  }
  return true;
}

static void claim(struct allocation *alloc, const struct live_value *leader, register_id reg) {
  size_t stride = alloc->claimable;
  for_each_member (member, alloc, leader) {
    struct live_value *value = &alloc->values[member->value];
    value->planned = reg;
    uint32_t count = word_count(value);
    for (unsigned unit = reg; unit < reg + leader->size; unit++) {
      uint64_t *claims = claims_at(alloc, first_word(value)) + unit;
      for (uint32_t i = 0; i < count; i++) claims[i * stride] |= value->bits[i];
    }
  }
  set_add(&alloc->tiers[TIER_OPEN], reg, leader->size);
}

/* Claims the first register that is in `tier`, not wholly in `tried`, and outside `avoid`; these may be NULL. */
static bool claim_first(struct allocation *alloc, const struct live_value *leader, enum tier tier,
                        const struct register_set *tried, const struct register_set *avoid) {
  const struct class_state *state = &alloc->classes[leader->class_id];
  struct obstacle obstacle = first_obstacle(alloc, leader);
  for (unsigned i = state->first_word; i < state->end_word; i++) {
    uint64_t options = state->starts[i] & alloc->tiers[tier].words[i];
    if (avoid) options &= ~avoid->words[i];
    if (tried && leader->size == 1) options &= ~tried->words[i];
    for (; options; options &= options - 1) {
      register_id reg = (register_id)(i * 64 + trailing_zeros(options));
      if (obstacle.claims[reg] & obstacle.bits) continue;
      if (leader->size > 1 &&
          (!set_covers(&alloc->tiers[tier], reg, leader->size) || (avoid && set_meets(avoid, reg, leader->size))))
        continue;
      if (!is_unclaimed(alloc, leader, reg, &obstacle)) continue;
      claim(alloc, leader, reg);
      return true;
    }
  }
  return false;
}

static float min_float(float a, float b) { return a < b ? a : b; }

static struct web weigh_web(const struct allocation *alloc, struct live_value *leader) {
  struct web web = {.leader = leader};
  float stores = 0, crossings = 0;
  for_each_member (member, alloc, leader) {
    const struct live_value *value = &alloc->values[member->value];
    bool is_parameter = value->def == alloc->blocks[value->block].start;
    bool is_stored = !is_parameter && (leader->flags & VALUE_REMAT) == 0;
    if (is_stored) stores += code_block(alloc, value->block)->frequency + SIZE_COST;
    web.weight += value->weight;
    crossings += member->crossings;
    register_id hint = value->hint ? value->hint : alloc->values[value->partner].hint;
    if (hint && (!web.hint || member->hint_weight > web.hint_weight)) {
      web.hint = hint;
      web.hint_weight = member->hint_weight;
    }
  }
  web.weight += stores;
  web.split_cost = crossings + min_float(stores, crossings);
  return web;
}

static float preserving_gain(const struct web *web) { return min_float(web->weight, web->split_cost); }

static void plan_across_calls(struct allocation *alloc, const struct web *web) {
  /* Staying where it is demanded may save more than stepping aside for rare calls costs. */
  if (web->split_cost < web->hint_weight * 0.5F) return;
  if (claim_first(alloc, web->leader, TIER_OPEN, NULL, &alloc->call_clobbers)) return;
  if (preserving_gain(web) >= OPENING_COST)
    claim_first(alloc, web->leader, TIER_ALL, &alloc->tiers[TIER_OPEN], &alloc->call_clobbers);
}

/* Where a member of a group last failed. */
struct setback {
  struct obstacle obstacle;
  const struct group_member *member;
};

static inline bool may_lie_at(const struct allocation *alloc, const struct group_member *member, int reg) {
  return reg > 0 && reg < (int)alloc->unit_count && may_hold(alloc, member->leader, (register_id)reg);
}

static inline bool fails_again(const struct allocation *alloc, const struct setback *last, int base) {
  int reg = base + last->member->offset;
  return !may_lie_at(alloc, last->member, reg) ||
         is_in_the_way(last->obstacle, (size_t)reg, last->member->leader->size);
}

static bool claim_group_at(struct affinities *groups, int base, enum tier tier, struct setback *last) {
  struct allocation *alloc = groups->alloc;
  array_for_each (member, &groups->members) {
    int reg = base + member->offset;
    if (!may_lie_at(alloc, member, reg) || !set_covers(&alloc->tiers[tier], (unsigned)reg, member->leader->size))
      return false;
    if (is_unclaimed(alloc, member->leader, (register_id)reg, &last->obstacle)) continue;
    last->member = member;
    return false;
  }
  array_for_each (member, &groups->members) claim(alloc, member->leader, (register_id)(base + member->offset));
  return true;
}

static void plan_group(struct affinities *groups, struct live_value *seed) {
  const struct allocation *alloc = groups->alloc;
  gather_group(groups, seed);
  if (groups->members.count == 1) return;
  struct setback last = {first_obstacle(alloc, seed), groups->members.items};
  array_for_each (member, &groups->members) {
    register_id hint = member->leader->hint;
    if (hint && claim_group_at(groups, hint - member->offset, TIER_ALL, &last)) return;
  }
  for (enum tier tier = TIER_OPEN; tier < TIER_COUNT; tier++)
    bitset_for_each (base, alloc->classes[seed->class_id].starts, alloc->unit_count)
      if (!fails_again(alloc, &last, (int)base) && claim_group_at(groups, (int)base, tier, &last)) return;
}

static void plan_anywhere(struct allocation *alloc, const struct web *web) {
  const struct live_value *leader = web->leader;
  if (web->hint && may_hold(alloc, leader, web->hint) &&
      is_unclaimed(alloc, leader, web->hint, &(struct obstacle){0})) {
    claim(alloc, leader, web->hint);
    return;
  }
  if (claim_first(alloc, leader, TIER_QUIET, NULL, NULL)) return;
  if (claim_first(alloc, leader, TIER_OPEN, &alloc->tiers[TIER_QUIET], NULL)) return;
  if (web->weight >= OPENING_COST) claim_first(alloc, leader, TIER_ALL, &alloc->tiers[TIER_OPEN], NULL);
}

/* Seven bits, so that one pass sorts the turns: four steps for each doubling from a 256th on. */
static uint32_t turn_of(float weight) {
  uint32_t lightest = heaviest_first(1.0F / 256) >> 5, steps = heaviest_first(weight) >> 5;
  return 127 - min_u32(lightest - min_u32(steps, lightest), 127);
}

/* Where tuples are, few registers matter more than which values get them. Those that arrive in fixed registers go
 * first, and then the largest, each size in the order of the code, which leaves the fewest holes. */
static uint32_t packing_turn(const struct live_value *leader) { return leader->hint ? 0 : 64U - leader->size; }

/* In a crowded function, the long values that have a range are merely the first of many. */
static bool would_hog(const struct allocation *alloc, const struct live_value *leader) {
  enum { LONG_WORDS = 64 };
  return alloc->is_crowded && word_count(leader) > LONG_WORDS;
}

/* A tuple that is written early must lie apart from the sources that die there, so it claims the position before too.
 */
static void start_early_tuples_sooner(const struct allocation *alloc) {
  for (uint32_t i = 1; i < alloc->ranges.count; i++) {
    const struct live_value *value = &alloc->values[alloc->ranges.items[i].value];
    if (value->size == 1 || !value->bits || value->def == alloc->blocks[value->block].start) continue;
    const struct instruction *instruction = defining_instruction(alloc, value);
    const struct operand *operands = instruction_operands(alloc->code, instruction);
    if (operands->flags & OPERAND_EARLY && !(operands[instruction->operand_count - 1].flags & OPERAND_TIED))
      value->bits[0] |= 1ULL << value->def % 64 >> 1;
  }
}

void plan_registers(struct allocation *alloc) {
  enum { SECOND_ROUND = 1 << 7 };
  if (alloc->ranges.count == 1) return;
  ARRAY(struct web) webs = {0};
  ARRAY(struct keyed) turns = {0};
  array_expect(alloc->arena, &webs, alloc->ranges.count);
  array_expect(alloc->arena, &turns, 2 * (size_t)alloc->ranges.count);
  for (uint32_t i = alloc->ranges.count; --i;) {
    const struct range *range = &alloc->ranges.items[i];
    struct live_value *leader = &alloc->values[range->value];
    if (range->leader != range->value || !leader->bits || would_hog(alloc, leader)) continue;
    /* At -O0 a lone value that meets no call takes whatever register the walk finds. */
    if (!alloc->code->function->level && !alloc->has_tuples && !range->next_member && !(leader->flags & VALUE_CROSSES))
      continue;
    uint32_t index = webs.count;
    array_push(alloc->arena, &webs, weigh_web(alloc, leader));
    const struct web *web = &webs.items[index];
    if (leader->flags & VALUE_CROSSES && !alloc->classes[leader->class_id].dies_in_calls)
      array_push(alloc->arena, &turns, (struct keyed){turn_of(preserving_gain(web)), index});
    uint32_t turn = alloc->has_tuples ? packing_turn(leader) : turn_of(web->weight + web->hint_weight);
    array_push(alloc->arena, &turns, (struct keyed){SECOND_ROUND | turn, index});
  }
  sort_keyed(alloc->arena, turns.items, turns.count);
  struct affinities groups = {.alloc = alloc};
  if (alloc->has_early_tuples) start_early_tuples_sooner(alloc);
  if (alloc->has_tuples) find_affinities(&groups);
  array_for_each (turn, &turns) {
    const struct web *web = &webs.items[turn->value];
    if (!(turn->key & SECOND_ROUND)) {
      plan_across_calls(alloc, web);
    } else if (!web->leader->planned && web->split_cost <= web->weight) {
      if (alloc->has_tuples) plan_group(&groups, web->leader);
      if (!web->leader->planned) plan_anywhere(alloc, web);
    }
  }
}
