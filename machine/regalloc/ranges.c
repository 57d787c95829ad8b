/* Liveness, for 64 values at a time: from their uses backward along the edges until their definitions.
 *
 * The whole answer can cost blocks times values. So all groups share a budget in proportion to the function, and each
 * has a small allowance of its own; a value that outruns both becomes resident in memory. Those that a loop makes or
 * reads then get a second budget, the hottest first. */
#include "base/sort.h"
#include "machine/regalloc/state.h"

enum {
  GROUP_SIZE = 64,
  GROUP_SPREAD = 256, /* how many blocks a group's definitions may span */

  BUDGET_PER_POSITION = 1,
  GROUP_ALLOWANCE = 2048,
  WORD_ALLOWANCE = 32 /* for each value's bits */
};

/* One bit for each value of the group. */
struct block_liveness {
  uint64_t in, out, defined;
  uint64_t handed_on;  /* what its predecessors know of `in` */
  double calls_before; /* how often the calls of all earlier blocks run */
};

struct search {
  struct allocation *alloc;
  struct block_liveness *blocks;
  int64_t budget, fuel; /* what is left to all, and to this group */
  struct live_value *group[GROUP_SIZE];
  block_id run_ends[GROUP_SIZE];
  unsigned count;
  block_id lowest, highest;
  uint64_t resident;
};

/* Sets the positions from `first` to `last`. */
static inline void fill(const struct live_value *value, uint32_t first, uint32_t last) {
  uint64_t *word = value->bits + (first / 64 - first_word(value));
  uint64_t mask = ~0ULL << first % 64;
  for (uint32_t more = last / 64 - first / 64; more; more--) {
    *word++ |= mask;
    mask = ~0ULL;
  }
  *word |= mask & ~0ULL >> (63 - last % 64);
}

static bool make_bits(struct search *search, struct live_value *value) {
  uint32_t count = word_count(value);
  if (count > WORD_ALLOWANCE) {
    if (count > search->budget) return false;
    search->budget -= count;
  }
  value->bits = arena_raw(search->alloc->arena, uint64_t, count);
  value->bits[0] = 0;
  if (count > 1) memset(value->bits, 0, count * sizeof *value->bits);
  return true;
}

/* Extends the search to a block, or else gives up on the values that are live there. */
static bool can_reach(struct search *search, block_id id, uint64_t values) {
  if (id <= search->highest) return true;
  if (id - search->lowest > search->fuel / 3) {
    search->resident |= values;
    return false;
  }
  search->highest = id;
  return true;
}

static void start_at_uses(struct search *search, unsigned index) {
  struct allocation *alloc = search->alloc;
  struct live_value *value = search->group[index];
  const struct block_use *uses = alloc->block_uses.items;
  search->blocks[value->block].defined |= 1ULL << index;
  search->blocks[value->block].out |= 1ULL << index;
  search->highest = max_u32(search->highest, value->block);
  for (uint32_t i = value_range(alloc, value)->first_use; i; i = uses[i].next) {
    ensure(alloc->arena->failure, uses[i].block > value->block);
    if (!can_reach(search, uses[i].block, 1ULL << index)) return;
    search->blocks[uses[i].block].in |= 1ULL << index;
    value->last = uses[i].position;
  }
}

/* Hands on what is new from `top` down, and returns the highest block that an edge back has given more, or 0. */
static block_id sweep(struct search *search, block_id top) {
  const struct allocation *alloc = search->alloc;
  struct block_liveness *blocks = search->blocks;
  block_id again = 0, lowest = search->lowest;
  search->fuel -= top - lowest;
  for (block_id id = top; id > lowest; id--) {
    uint64_t fresh = blocks[id].in & ~blocks[id].handed_on;
    if (!fresh) continue;
    struct list list = alloc->blocks[id].incoming;
    if (unlikely(list.count > 2) && (search->fuel -= list.count) < 0) break;
    blocks[id].handed_on |= fresh;
    for (const struct incoming *incoming = alloc->incoming + list.first; list.count--; incoming++) {
      struct block_liveness *from = &blocks[incoming->from];
      if (unlikely(incoming->from - lowest >= id - lowest)) {
        if (incoming->from < lowest || !(fresh & ~from->out) || !can_reach(search, incoming->from, fresh)) continue;
        again = max_u32(again, incoming->from);
      }
      from->out |= fresh;
      from->in |= fresh & ~from->defined;
    }
  }
  return again;
}

static void explore(struct search *search) {
  block_id top = search->highest;
  while (top && search->fuel >= 0) top = sweep(search, top);
  for (block_id id = search->lowest; search->fuel < 0 && id <= search->highest; id++)
    search->resident |= search->blocks[id].in & ~search->blocks[id].handed_on;
}

/* The value is live out of all blocks from `first` to the end of its run, from the position `start` on. */
static inline void end_run(struct search *search, unsigned index, block_id first, uint32_t start,
                           block_id first_whole) {
  struct allocation *alloc = search->alloc;
  const struct live_value *value = search->group[index];
  block_id last = search->run_ends[index];
  fill(value, start, alloc->blocks[last].end);
  value_range(alloc, value)->crossings +=
      (float)(search->blocks[last + 1].calls_before - search->blocks[first_whole].calls_before);
  if (!alloc->live_out_units) return;
  unsigned bank = alloc->classes[value->class_id].bank;
  alloc->live_out_units[first][bank] += value->size;
  alloc->live_out_units[last + 1][bank] -= value->size;
}

static void start_run(struct search *search, unsigned index, block_id id) {
  struct live_value *value = search->group[index];
  search->run_ends[index] = id;
  if (value->bits) return;
  value->last = max_u32(value->last, search->alloc->blocks[id].end + 1);
  if (!make_bits(search, value)) search->resident |= 1ULL << index;
}

static void record_runs(struct search *search) {
  const struct block_state *states = search->alloc->blocks;
  uint64_t open = 0;
  for (block_id id = search->highest; id >= search->lowest; id--) {
    const struct block_liveness *block = &search->blocks[id];
    uint64_t out = block->out & ~search->resident;
    if (out != open) {
      for_each_bit (index, open & ~out) end_run(search, index, id + 1, states[id + 1].start, id + 1);
      for_each_bit (index, out & ~open) start_run(search, index, id);
      out &= ~search->resident;
    }
    for_each_bit (index, out & block->defined) end_run(search, index, id, search->group[index]->def, id + 1);
    open = out & ~block->defined;
  }
}

static float call_cost(const struct allocation *alloc, block_id id, uint32_t calls) {
  return (float)calls * (code_block(alloc, id)->frequency + SIZE_COST);
}

/* Adds the blocks where it dies, and the calls of the one where it is born. */
static void record_ends(struct search *search, unsigned index) {
  struct allocation *alloc = search->alloc;
  struct live_value *value = search->group[index];
  struct range *range = value_range(alloc, value);
  range->crossings += call_cost(alloc, value->block, range->def_calls - alloc->blocks[value->block].calls_at_end);
  for (uint32_t i = range->first_use; i; i = alloc->block_uses.items[i].next) {
    const struct block_use *use = &alloc->block_uses.items[i];
    if (search->blocks[use->block].out >> index & 1) continue;
    const struct block_state *block = &alloc->blocks[use->block];
    fill(value, block->start, use->position - 1);
    if (block->calls_at_start != use->calls)
      range->crossings += call_cost(alloc, use->block, block->calls_at_start - use->calls);
  }
  if (range->crossings > 0) value->flags |= VALUE_CROSSES;
}

static void finish_group(struct search *search) {
  search->lowest = search->highest = search->group[0]->block;
  search->fuel = search->budget + GROUP_ALLOWANCE;
  search->resident = 0;
  for (unsigned i = 0; i < search->count; i++) start_at_uses(search, i);
  explore(search);
  if (search->fuel < search->budget && search->budget > 0) search->budget = search->fuel < 0 ? 0 : search->fuel;
  record_runs(search);
  for (unsigned i = 0; i < search->count; i++) {
    struct live_value *value = search->group[i];
    if (likely(!(search->resident >> i & 1))) {
      record_ends(search, i);
      continue;
    }
    value->flags = (value->flags & ~VALUE_GLOBAL) | VALUE_RESIDENT;
    value->last = value->def;
    search->alloc->is_crowded = true;
  }
  for (block_id id = search->lowest; id <= search->highest; id++)
    search->blocks[id] = (struct block_liveness){.calls_before = search->blocks[id].calls_before};
  search->count = 0;
}

/* A group's first value has its lowest block. */
static inline void add_to_group(struct search *search, struct live_value *value) {
  if (search->count && (search->count == GROUP_SIZE || value->block - search->group[0]->block > GROUP_SPREAD))
    finish_group(search);
  search->group[search->count++] = value;
}

/* The frequency of the hottest block in a loop that makes or reads it, or 0. */
static float loop_heat(const struct allocation *alloc, const struct live_value *value) {
  const struct machine_block *block = code_block(alloc, value->block);
  float heat = block->loop ? block->frequency : 0;
  for (uint32_t i = value_range(alloc, value)->first_use; i; i = alloc->block_uses.items[i].next) {
    block = code_block(alloc, alloc->block_uses.items[i].block);
    if (block->loop && block->frequency > heat) heat = block->frequency;
  }
  return heat;
}

/* Giving up on a value leaves no trace but its flag. */
static void retry_hot_values(struct search *search) {
  enum { MANTISSA_BITS = 7 }; /* without them, values of like heat keep their order, and so form groups */
  struct allocation *alloc = search->alloc;
  ARRAY(struct keyed) hot = {0};
  for (uint32_t i = alloc->ranges.count; --i;) {
    vreg_id id = alloc->ranges.items[i].value;
    float heat = alloc->values[id].flags & VALUE_RESIDENT ? loop_heat(alloc, &alloc->values[id]) : 0;
    if (heat > 0) array_push(alloc->arena, &hot, (struct keyed){heaviest_first(heat) >> MANTISSA_BITS, id});
  }
  sort_keyed(alloc->arena, hot.items, hot.count);
  array_for_each (item, &hot) {
    struct live_value *value = &alloc->values[item->value];
    value->flags = (value->flags & ~VALUE_RESIDENT) | VALUE_GLOBAL;
    if (search->count && item->key != item[-1].key) finish_group(search);
    add_to_group(search, value);
  }
  if (search->count) finish_group(search);
}

void find_ranges(struct allocation *alloc) {
  if (alloc->ranges.count == 1) return;
  struct search search;
  search.alloc = alloc;
  search.blocks = arena_new(alloc->arena, struct block_liveness, alloc->block_count + 1);
  int64_t budget = search.budget = alloc->liveness_budget + (int64_t)alloc->position_count * BUDGET_PER_POSITION;
  search.count = 0;
  for (block_id id = ENTRY_BLOCK; id < alloc->block_count; id++)
    search.blocks[id + 1].calls_before =
        search.blocks[id].calls_before +
        call_cost(alloc, id, alloc->blocks[id].calls_at_start - alloc->blocks[id].calls_at_end);
  if (alloc->has_loops)
    alloc->live_out_units = arena_zeroed(alloc->arena, (alloc->block_count + 1) * sizeof *alloc->live_out_units);

  for (uint32_t i = alloc->ranges.count; --i;) {
    struct live_value *value = &alloc->values[alloc->ranges.items[i].value];
    if (value->flags & VALUE_GLOBAL) {
      add_to_group(&search, value);
      continue;
    }
    if (make_bits(&search, value)) fill(value, value->def, value->last - 1);
    if (alloc->ranges.items[i].crossings > 0) value->flags |= VALUE_CROSSES;
  }
  if (search.count) finish_group(&search);
  if (unlikely(alloc->is_crowded) && alloc->has_loops) {
    search.budget = budget;
    retry_hot_values(&search);
  }
  arena_drop(alloc->arena, search.blocks);
  arena_drop(alloc->arena, alloc->block_uses.items);
  for (block_id id = ENTRY_BLOCK; alloc->has_loops && id < alloc->block_count; id++)
    for (unsigned bank = 0; bank < BANK_LIMIT; bank++)
      alloc->live_out_units[id][bank] += alloc->live_out_units[id - 1][bank];
}
