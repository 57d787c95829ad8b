/* Which register a value gets during the walk, and which values make way when none is free. */
#include "machine/regalloc/state.h"

enum { CLAIM_WORDS = 6, PARTNER_DEPTH = 4 }; /* how far ahead to look */

bool is_claimed(const struct allocation *alloc, register_id reg, unsigned size, uint32_t until) {
  if (until <= alloc->position) return false;
  uint32_t word = alloc->position / 64, last = until - 1;
  uint32_t more = min_u32(last / 64 - word, CLAIM_WORDS);
  const uint64_t *claims = claims_at(alloc, word) + reg;
  uint64_t mask = ~0ULL << alloc->position % 64;
  for (;; more--, claims += alloc->claimable, mask = ~0ULL) {
    if (!more) mask &= ~0ULL >> (63 - last % 64);
    for (unsigned i = 0; i < size; i++)
      if (claims[i] & mask) return true;
    if (!more) return false;
  }
}

static inline bool is_available(const struct allocation *alloc, register_id reg, unsigned size,
                                const struct register_set *avoid) {
  return !set_meets(&alloc->occupied, reg, size) && !(avoid && set_meets(avoid, reg, size));
}

register_id find_free(const struct allocation *alloc, const struct live_value *value, enum tier tier,
                      const struct register_set *avoid, uint32_t until) {
  const struct class_state *state = &alloc->classes[value->class_id];
  unsigned size = value->size;
  for (unsigned i = state->first_word; i < state->end_word; i++) {
    uint64_t options = state->starts[i] & alloc->tiers[tier].words[i] & ~alloc->occupied.words[i];
    if (avoid) options &= ~avoid->words[i];
    for (; options; options &= options - 1) {
      register_id reg = (register_id)(i * 64 + trailing_zeros(options));
      if (size > 1 && !(set_covers(&alloc->tiers[tier], reg, size) && is_available(alloc, reg, size, avoid))) continue;
      if (!is_claimed(alloc, reg, size, until)) return reg;
    }
  }
  return NO_REGISTER;
}

static inline bool can_take(const struct allocation *alloc, const struct live_value *value, register_id reg,
                            const struct register_set *avoid) {
  return reg && may_hold(alloc, value, reg) && is_available(alloc, reg, value->size, avoid);
}

/* Where the instructions that consume it want it. */
static register_id partner_wish(const struct allocation *alloc, const struct live_value *value) {
  int offset = 0;
  for (unsigned depth = 0; value->partner && depth < PARTNER_DEPTH; depth++) {
    offset += value->partner_offset;
    struct live_value *partner = &alloc->values[value->partner];
    register_id reg = web_leader(alloc, partner)->web_reg;
    if (!reg) reg = partner->planned ? partner->planned : partner->hint;
    if (reg) return reg + offset < (int)alloc->unit_count ? (register_id)(reg + offset) : NO_REGISTER;
    value = partner;
  }
  return NO_REGISTER;
}

/* A register that calls preserve, for a value that the plan left to memory. */
static register_id second_chance(const struct allocation *alloc, const struct live_value *value,
                                 const struct register_set *avoid, uint32_t until) {
  if (alloc->classes[value->class_id].dies_in_calls) return NO_REGISTER;
  struct register_set unsafe = alloc->call_clobbers;
  if (avoid) set_join(alloc, &unsafe, avoid);
  return find_free(alloc, value, TIER_OPEN, &unsafe, until);
}

static register_id choose_wished(struct allocation *alloc, struct live_value *value, register_id preferred,
                                 const struct register_set *avoid, uint32_t until) {
  if (value->range) {
    register_id web_reg = web_leader(alloc, value)->web_reg;
    if (can_take(alloc, value, web_reg, avoid)) return web_reg;
    if (can_take(alloc, value, value->planned, avoid)) return value->planned;
  }
  register_id wishes[] = {preferred, value->hint, partner_wish(alloc, value)};
  for (unsigned i = 0; i < COUNT_OF(wishes); i++)
    if (can_take(alloc, value, wishes[i], avoid) && !is_claimed(alloc, wishes[i], value->size, until)) return wishes[i];
  if (can_take(alloc, value, preferred, avoid)) return preferred;
  if (value->flags & VALUE_CROSSES && !value->planned) return second_chance(alloc, value, avoid, until);
  return NO_REGISTER;
}

static register_id choose_among(struct allocation *alloc, struct live_value *value, register_id preferred,
                                const struct register_set *avoid) {
  uint32_t until = value->flags & (VALUE_GLOBAL | VALUE_RESIDENT) ? alloc->block_end + 1 : value->last;
  register_id reg = NO_REGISTER;
  if (value->range || preferred || value->hint || value->partner)
    reg = choose_wished(alloc, value, preferred, avoid, until);
  if (!reg) reg = find_free(alloc, value, TIER_QUIET, avoid, until);
  if (!reg) reg = find_free(alloc, value, TIER_OPEN, avoid, until);
  if (!reg) reg = find_free(alloc, value, TIER_OPEN, avoid, 0);
  if (!reg) reg = find_free(alloc, value, TIER_ALL, avoid, 0);
  return reg;
}

register_id choose_free(struct allocation *alloc, struct live_value *value, register_id preferred,
                        const struct register_set *avoid) {
  if (unlikely(alloc->avoids_frame)) {
    struct register_set framed = alloc->target->callee_saved;
    if (avoid) set_join(alloc, &framed, avoid);
    register_id reg = choose_among(alloc, value, preferred, &framed);
    if (reg) return reg;
  }
  return choose_among(alloc, value, preferred, avoid);
}

/* Belady's rule, made milder for values that are cheap to bring back or seldom needed. */
static float eviction_cost(const struct allocation *alloc, const struct live_value *value) {
  bool needs_store = !value->is_saved && !(value->flags & VALUE_REMAT) &&
                     code_block(alloc, value->block)->frequency * 2 > alloc->frequency;
  float cost = needs_store ? 2.0F : 1.0F;
  if (value->next_use <= alloc->position) return 1e6F;
  if (value->next_use <= alloc->block_end) return cost / (float)(value->next_use - alloc->position);
  float share = value->weight / (alloc->frequency + SIZE_COST);
  if (value->range && value_range(alloc, value)->leader != value_id(alloc, value)) share += 1;
  if (share > 4) share = 4;
  return cost * (share + 0.1F) / (float)(8 * (alloc->block_end - alloc->position + 8));
}

enum { RECENCY_PENALTY = 4 };

/* By unit: how recently an instruction of this block named it, up to `reach`. A reload into a register can start only
 * after that. */
static void find_recent_uses(const struct allocation *alloc, uint32_t reach, uint8_t recency[REGISTER_LIMIT]) {
  memset(recency, 0, alloc->unit_count);
  if (alloc->position >= alloc->block_end) return; /* or on an edge, where there is no block */
  uint32_t done = alloc->position - alloc->blocks[alloc->block].start - 1;
  if (done > alloc->position) return;
  const struct instruction *current = &alloc->code->instructions.items[code_block(alloc, alloc->block)->first + done];
  for (uint32_t back = min_u32(done, reach); back; back--) {
    const struct operand *operands = instruction_operands(alloc->code, current - back);
    for (unsigned i = 0; i < (current - back)->operand_count; i++)
      if (operands[i].kind == OPERAND_REGISTER)
        memset(recency + operands[i].reg, (int)(reach + 1 - back), alloc->classes[operands[i].value].size);
  }
}

/* What losing each holder in the class's registers would cost, at its first unit. The other units get 0. */
static void price_holders(const struct allocation *alloc, const struct class_state *state, float *costs) {
  memset(costs + state->first_unit, 0, (state->end_unit - state->first_unit) * sizeof *costs);
  size_t unit = state->first_unit;
  while ((unit = bitset_next(alloc->occupied.words, state->end_unit, unit)) < state->end_unit) {
    const struct live_value *holder = holder_of(alloc, unit);
    costs[holder->reg] = eviction_cost(alloc, holder) * (float)holder->size;
    unit = holder->reg + holder->size;
  }
}

static inline float covered_cost(const struct allocation *alloc, const float *costs, size_t reg, unsigned size) {
  float cost = costs[reg - alloc->holders[reg] % UNIT_LIMIT * set_has(&alloc->occupied, reg)];
  for (size_t unit = reg + 1; unit < reg + size; unit++) cost += costs[unit];
  return cost;
}

register_id choose_victim(const struct allocation *alloc, const struct live_value *value,
                          const struct register_set *avoid) {
  const struct class_state *state = &alloc->classes[value->class_id];
  register_id best = NO_REGISTER;
  float best_cost = 0, costs[REGISTER_LIMIT];
  uint8_t recency[REGISTER_LIMIT];
  uint32_t reach = alloc->target->reload_reaches[state->bank];
  if (reach) find_recent_uses(alloc, reach, recency);
  price_holders(alloc, state, costs);
  for (size_t word = state->first_word; word < state->end_word; word++) {
    for_each_bit (bit, state->starts[word] & alloc->tiers[TIER_ALL].words[word] & ~(avoid ? avoid->words[word] : 0)) {
      unsigned reg = (unsigned)(word * 64 + bit), most_recent = 0;
      float cost = covered_cost(alloc, costs, reg, value->size);
      if (best && cost >= best_cost) continue;
      if (!set_covers(&alloc->tiers[TIER_ALL], reg, value->size) || (avoid && set_meets(avoid, reg, value->size)))
        continue;
      for (unsigned i = 0; reach && i < value->size; i++) most_recent = max_u32(most_recent, recency[reg + i]);
      if (reach) cost *= 1 + RECENCY_PENALTY * (float)most_recent / (float)reach;
      if (best && cost >= best_cost) continue;
      best = (register_id)reg;
      best_cost = cost;
    }
  }
  return best;
}

static bool is_idle_until(const struct allocation *alloc, register_id reg, unsigned size, uint32_t until) {
  for (unsigned unit = reg; unit < reg + size; unit++)
    if (set_has(&alloc->occupied, unit) && holder_of(alloc, unit)->next_use < until) return false;
  return true;
}

/* A free register that is not written yet would cost occupancy. Victims make room only until there are enough for the
 * reloads within one reach to take turns. */
register_id choose_rested(struct allocation *alloc, struct live_value *value, const struct register_set *avoid) {
  enum { IDLE_REACHES = 4 };
  uint32_t reach = alloc->target->reload_reaches[alloc->classes[value->class_id].bank];
  if (likely(!reach) || value->flags & VALUE_REMAT || !alloc->code->function->level) return NO_REGISTER;
  uint8_t recency[REGISTER_LIMIT];
  find_recent_uses(alloc, reach, recency);
  struct register_set busy = *avoid;
  for (unsigned unit = 0; unit < alloc->unit_count; unit++)
    if (recency[unit]) bitset_add(busy.words, unit);
  register_id reg = choose_free(alloc, value, NO_REGISTER, &busy);
  if (reg) return set_covers(&alloc->code->written, reg, value->size) ? reg : NO_REGISTER;
  reg = choose_victim(alloc, value, &busy);
  return reg && is_idle_until(alloc, reg, value->size, alloc->position + IDLE_REACHES * reach) ? reg : NO_REGISTER;
}
