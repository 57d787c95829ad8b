/* Liveness, one value at a time: from each use backward along the edges until the definition.
 *
 * That costs the size of the answer, which can be blocks times values. So all values share a budget in proportion to
 * the function, and each has a small allowance of its own; one that outruns both becomes resident in memory. */
#include "isel/machine/allocate/state.h"

enum { BASE_BUDGET = 400000, BUDGET_PER_POSITION = 6, OWN_ALLOWANCE = 24, ALLOWANCE_PER_USE = 8 };

struct search {
  struct allocation *alloc;
  block_id *found; /* the blocks that the value is live into */
  uint32_t found_count;
  int64_t budget, fuel; /* what is left to all, and to this value */
  uint32_t last;        /* no position after it is live */
  uint32_t first;
};

/* Sets the positions from `first` to `last`. */
static inline void fill(const struct range *range, uint32_t first, uint32_t last) {
  uint64_t *word = range->bits + (first / 64 - range->first_word);
  uint64_t mask = ~0ULL << first % 64;
  for (uint32_t more = last / 64 - first / 64; more; more--) {
    *word++ |= mask;
    mask = ~0ULL;
  }
  *word |= mask & ~0ULL >> (63 - last % 64);
}

static bool make_bits(struct search *search, struct range *range) {
  range->first_word = search->first / 64;
  range->word_count = search->last / 64 - range->first_word + 1;
  search->fuel -= range->word_count;
  if (search->fuel < 0) return false;
  range->bits = arena_new(search->alloc->arena, uint64_t, range->word_count);
  return true;
}

static void start_at_uses(struct search *search, const struct range *range, const struct value *value) {
  struct allocation *alloc = search->alloc;
  for (uint32_t i = range->first_use; i; i = alloc->block_uses.items[i].next) {
    const struct block_use *use = &alloc->block_uses.items[i];
    ensure(alloc->arena->failure, use->block > value->block);
    alloc->blocks[use->block].live_in = range->value;
    search->found[search->found_count++] = use->block;
    search->last = max_u32(search->last, use->position - 1);
    search->fuel += ALLOWANCE_PER_USE;
  }
}

static bool explore(struct search *search, vreg_id id) {
  struct block_state *blocks = search->alloc->blocks;
  for (uint32_t i = 0; i < search->found_count; i++) {
    const struct block_state *block = &blocks[search->found[i]];
    search->fuel -= block->incoming.count;
    if (search->fuel < 0) return false;
    search->first = min_u32(search->first, block->start);
    const struct incoming *incoming = search->alloc->incoming + block->incoming.first;
    for (uint32_t j = 0; j < block->incoming.count; j++) {
      struct block_state *from = &blocks[incoming[j].from];
      from->live_out = id;
      search->last = max_u32(search->last, from->end);
      if (from->live_in == id) continue;
      from->live_in = id;
      search->found[search->found_count++] = incoming[j].from;
    }
  }
  return true;
}

static inline void cover(struct allocation *alloc, struct range *range, block_id id, uint32_t first, uint32_t last,
                         uint32_t calls) {
  fill(range, first, last);
  if (calls) range->crossings += (float)calls * (code_block(alloc, id)->frequency + SIZE_COST);
}

static void record(struct search *search, struct range *range, const struct value *value) {
  struct allocation *alloc = search->alloc;
  const struct block_state *home = &alloc->blocks[value->block];
  cover(alloc, range, value->block, value->def, home->end, range->def_calls - home->calls_at_end);
  for (uint32_t i = range->first_use; i; i = alloc->block_uses.items[i].next) {
    const struct block_use *use = &alloc->block_uses.items[i];
    const struct block_state *block = &alloc->blocks[use->block];
    if (block->live_out != range->value)
      cover(alloc, range, use->block, block->start, use->position - 1, block->calls_at_start - use->calls);
  }
  unsigned bank = alloc->classes[value->class_id].bank;
  for (uint32_t i = 0; i < search->found_count; i++) {
    block_id id = search->found[i];
    const struct block_state *block = &alloc->blocks[id];
    alloc->live_in_units[id][bank] += value->size;
    if (block->live_out == range->value)
      cover(alloc, range, id, block->start, block->end, block->calls_at_start - block->calls_at_end);
  }
}

static void find_global_range(struct search *search, struct range *range, struct value *value) {
  struct block_state *home = &search->alloc->blocks[value->block];
  home->live_in = range->value;
  search->found_count = 0;
  search->last = home->end;
  start_at_uses(search, range, value);
  if (explore(search, range->value) && make_bits(search, range))
    record(search, range, value);
  else
    value->flags = (value->flags & ~VALUE_GLOBAL) | VALUE_RESIDENT;
}

void find_ranges(struct allocation *alloc) {
  struct search search = {alloc, .found = arena_raw(alloc->arena, block_id, alloc->block_count),
                          .budget = BASE_BUDGET + (int64_t)alloc->position_count * BUDGET_PER_POSITION};
  alloc->live_in_units = arena_zeroed(alloc->arena, alloc->block_count * sizeof *alloc->live_in_units);
  for (uint32_t i = alloc->ranges.count; --i;) {
    struct range *range = &alloc->ranges.items[i];
    struct value *value = &alloc->values[range->value];
    search.fuel = search.budget + OWN_ALLOWANCE;
    search.first = value->def;
    search.last = value->last - 1;
    if (value->flags & VALUE_GLOBAL)
      find_global_range(&search, range, value);
    else if (make_bits(&search, range))
      fill(range, search.first, search.last);
    if (range->crossings > 0) value->flags |= VALUE_CROSSES;
    if (search.fuel < search.budget) search.budget = search.fuel < 0 ? 0 : search.fuel;
  }
}
