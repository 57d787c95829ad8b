/* Affinity groups: webs that would save copies by lying at fixed distances from each other, as a tuple and its parts
 * do. */
#include "machine/regalloc/affinity.h"

enum { SPAN = 64, CENTRE = SPAN / 2, LARGEST_GROUP = 128 };
enum { LONG_LIFE = 96 }; /* in positions */

/* The web of `range` wants to lie `offset` units above the one whose list this is. */
struct affinity {
  uint32_t range, next;
  int offset;
};

static void add_affinity(struct affinities *groups, const struct live_value *from, const struct live_value *to,
                         int offset) {
  struct allocation *alloc = groups->alloc;
  uint32_t *first = &groups->first_edges[from->range];
  array_push(alloc->arena, &groups->edges, (struct affinity){to->range, *first, offset});
  *first = groups->edges.count - 1;
}

static bool lives_long(const struct live_value *value) { return value->last - value->def > LONG_LIFE; }

/* By range: how many units of a tuple come from, or go to, values that live long. */
static uint32_t *count_lasting_units(const struct allocation *alloc) {
  uint32_t *units = arena_new(alloc->arena, uint32_t, alloc->ranges.count);
  for (uint32_t i = 1; i < alloc->ranges.count; i++) {
    vreg_id id = alloc->ranges.items[i].value;
    const struct live_value *value = &alloc->values[id];
    if (!lives_long(value) || value->flags & VALUE_REMAT) continue;
    units[alloc->values[value->partner].range] += value->size;
    units[alloc->values[alloc->parts[id].whole].range] += value->size;
  }
  return units;
}

/* Many long-lived values that each keep their place in a passing tuple would leave the registers between them empty.
 * A copy costs less. */
static bool leaves_gap(const struct affinities *groups, const struct live_value *part, const struct live_value *whole) {
  return lives_long(part) && !lives_long(whole) && 2 * groups->lasting_units[whole->range] <= whole->size;
}

static void relate(struct affinities *groups, struct live_value *part, vreg_id whole_id, int offset) {
  struct allocation *alloc = groups->alloc;
  if (!whole_id || leaves_gap(groups, part, &alloc->values[whole_id])) return;
  const struct live_value *whole = web_leader(alloc, &alloc->values[whole_id]);
  part = web_leader(alloc, part);
  if (part == whole || !part->bits || !whole->bits ||
      alloc->classes[part->class_id].bank != alloc->classes[whole->class_id].bank)
    return;
  add_affinity(groups, whole, part, offset);
  add_affinity(groups, part, whole, -offset);
}

void find_affinities(struct affinities *groups) {
  struct allocation *alloc = groups->alloc;
  groups->first_edges = arena_new(alloc->arena, uint32_t, alloc->ranges.count);
  groups->lasting_units = count_lasting_units(alloc);
  groups->taken = arena_new(alloc->arena, uint64_t, bitset_words(alloc->position_count + 1) * SPAN);
  array_push(alloc->arena, &groups->edges, (struct affinity){0});
  for (uint32_t i = 1; i < alloc->ranges.count; i++) {
    vreg_id id = alloc->ranges.items[i].value;
    struct live_value *value = &alloc->values[id];
    relate(groups, value, value->partner, value->partner_offset);
    relate(groups, value, alloc->parts[id].whole, (int)alloc->parts[id].offset);
  }
}

/* With `toggles`, adds or removes the member's ranges; otherwise tells whether they meet the group's. */
static bool overlay(struct affinities *groups, struct group_member joining, bool toggles) {
  const struct allocation *alloc = groups->alloc;
  for_each_member (member, alloc, joining.leader) {
    const struct live_value *value = &alloc->values[member->value];
    uint64_t *taken = groups->taken + (size_t)first_word(value) * SPAN + CENTRE + joining.offset;
    for (uint32_t i = 0, count = word_count(value); i < count; i++, taken += SPAN) {
      for (unsigned unit = 0; unit < value->size; unit++) {
        if (toggles)
          taken[unit] ^= value->bits[i];
        else if (taken[unit] & value->bits[i])
          return true;
      }
    }
  }
  return false;
}

/* The 64 bits of a set from `first` on, which may lie before its start. */
static uint64_t bits_from(const uint64_t *set, int first) {
  if (first < 0) return set[0] << -first;
  unsigned word = (unsigned)first / 64, shift = (unsigned)first % 64;
  if (word >= REGISTER_LIMIT / 64) return 0;
  return set[word] >> shift | (shift && word + 1 < REGISTER_LIMIT / 64 ? set[word + 1] << (64 - shift) : 0);
}

void gather_group(struct affinities *groups, struct live_value *seed) {
  struct allocation *alloc = groups->alloc;
  groups->members.count = 0;
  array_push(alloc->arena, &groups->members, (struct group_member){seed, 0});
  if (!groups->first_edges || !groups->first_edges[seed->range]) return;

  /* Which of the seed's first registers leave all members aligned. */
  const struct class_state *state = &alloc->classes[seed->class_id];
  int first = (int)(state->first_word * 64U + trailing_zeros(state->starts[state->first_word]));
  uint64_t bases = bits_from(state->starts, first);
  int lowest = 0, end = seed->size;
  uint32_t mark = seed->mark = next_mark(alloc, 1);
  overlay(groups, groups->members.items[0], true);
  for (uint32_t i = 0; i < groups->members.count; i++) {
    struct group_member known = groups->members.items[i];
    /* A list is used up as it is read, so that no edge is tested twice. */
    uint32_t *list = &groups->first_edges[known.leader->range];
    for (; *list && groups->members.count < LARGEST_GROUP; *list = groups->edges.items[*list].next) {
      struct affinity edge = groups->edges.items[*list];
      struct live_value *leader = &alloc->values[alloc->ranges.items[edge.range].value];
      struct group_member member = {leader, known.offset + edge.offset};
      int new_lowest = member.offset < lowest ? member.offset : lowest;
      int new_end = member.offset + leader->size > end ? member.offset + leader->size : end;
      /* A group wider than its widest member is hard to place low. */
      if (leader->mark == mark || leader->planned ||
          new_end - new_lowest > (end - lowest > leader->size ? end - lowest : leader->size))
        continue;
      uint64_t new_bases = bases & bits_from(alloc->classes[leader->class_id].starts, first + member.offset);
      if (!new_bases || overlay(groups, member, false)) continue;
      leader->mark = mark;
      bases = new_bases;
      lowest = new_lowest;
      end = new_end;
      overlay(groups, member, true);
      array_push(alloc->arena, &groups->members, member);
    }
  }
  array_for_each (member, &groups->members) overlay(groups, *member, true);
}
