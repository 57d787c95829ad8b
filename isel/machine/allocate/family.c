/* Families: webs that would save copies by lying at fixed distances from each other, as a tuple and its parts do. */
#include "isel/machine/allocate/family.h"

enum { SPAN = 64, CENTRE = SPAN / 2, LARGEST_FAMILY = 128 };
enum { LONG_LIFE = 96 }; /* in positions */

/* The web of `range` wants to lie `offset` units above the one whose list this is. */
struct kinship {
  uint32_t range, next;
  int offset;
};

static void add_kinship(struct families *families, const struct value *from, const struct value *to, int offset) {
  struct allocation *alloc = families->alloc;
  uint32_t *first = &families->first_kinships[from->range];
  array_push(alloc->arena, &families->kinships, (struct kinship){to->range, *first, offset});
  *first = families->kinships.count - 1;
}

static bool lives_long(const struct value *value) { return value->last - value->def > LONG_LIFE; }

/* By range: how many units of a tuple come from, or go to, values that live long. */
static uint32_t *count_lasting_units(const struct allocation *alloc) {
  uint32_t *units = arena_new(alloc->arena, uint32_t, alloc->ranges.count);
  for (uint32_t i = 1; i < alloc->ranges.count; i++) {
    vreg_id id = alloc->ranges.items[i].value;
    const struct value *value = &alloc->values[id];
    if (!lives_long(value) || value->flags & VALUE_REMAT) continue;
    units[alloc->values[value->partner].range] += value->size;
    units[alloc->values[alloc->parts[id].whole].range] += value->size;
  }
  return units;
}

/* Many long-lived values that each keep their place in a passing tuple would leave the registers between them empty.
 * A copy costs less. */
static bool leaves_gap(const struct families *families, const struct value *part, const struct value *whole) {
  return lives_long(part) && !lives_long(whole) && 2 * families->lasting_units[whole->range] <= whole->size;
}

static void relate(struct families *families, struct value *part, vreg_id whole_id, int offset) {
  struct allocation *alloc = families->alloc;
  if (!whole_id || leaves_gap(families, part, &alloc->values[whole_id])) return;
  const struct value *whole = web_leader(alloc, &alloc->values[whole_id]);
  part = web_leader(alloc, part);
  if (part == whole || !part->bits || !whole->bits ||
      alloc->classes[part->class_id].bank != alloc->classes[whole->class_id].bank)
    return;
  add_kinship(families, whole, part, offset);
  add_kinship(families, part, whole, -offset);
}

void find_kinships(struct families *families) {
  struct allocation *alloc = families->alloc;
  families->first_kinships = arena_new(alloc->arena, uint32_t, alloc->ranges.count);
  families->lasting_units = count_lasting_units(alloc);
  families->taken = arena_new(alloc->arena, uint64_t, bitset_words(alloc->position_count + 1) * SPAN);
  array_push(alloc->arena, &families->kinships, (struct kinship){0});
  for (uint32_t i = 1; i < alloc->ranges.count; i++) {
    vreg_id id = alloc->ranges.items[i].value;
    struct value *value = &alloc->values[id];
    relate(families, value, value->partner, value->partner_offset);
    relate(families, value, alloc->parts[id].whole, (int)alloc->parts[id].offset);
  }
}

/* With `toggles`, adds or removes the relative's ranges; otherwise tells whether they meet the family's. */
static bool overlay(struct families *families, struct relative relative, bool toggles) {
  const struct allocation *alloc = families->alloc;
  for_each_member (member, alloc, relative.leader) {
    const struct value *value = &alloc->values[member->value];
    uint64_t *taken = families->taken + (size_t)first_word(value) * SPAN + CENTRE + relative.offset;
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

void gather_family(struct families *families, struct value *seed) {
  struct allocation *alloc = families->alloc;
  families->members.count = 0;
  array_push(alloc->arena, &families->members, (struct relative){seed, 0});
  if (!families->first_kinships || !families->first_kinships[seed->range]) return;

  /* Which of the seed's first registers leave all members aligned. */
  const struct class_state *state = &alloc->classes[seed->class_id];
  int first = (int)(state->first_word * 64U + trailing_zeros(state->starts[state->first_word]));
  uint64_t bases = bits_from(state->starts, first);
  int lowest = 0, end = seed->size;
  uint32_t mark = seed->mark = next_mark(alloc, 1);
  overlay(families, families->members.items[0], true);
  for (uint32_t i = 0; i < families->members.count; i++) {
    struct relative known = families->members.items[i];
    /* A list is used up as it is read, so that no kinship is tested twice. */
    uint32_t *list = &families->first_kinships[known.leader->range];
    for (; *list && families->members.count < LARGEST_FAMILY; *list = families->kinships.items[*list].next) {
      struct kinship kinship = families->kinships.items[*list];
      struct value *leader = &alloc->values[alloc->ranges.items[kinship.range].value];
      struct relative relative = {leader, known.offset + kinship.offset};
      int new_lowest = relative.offset < lowest ? relative.offset : lowest;
      int new_end = relative.offset + leader->size > end ? relative.offset + leader->size : end;
      /* A family wider than its widest member is hard to place low. */
      if (leader->mark == mark || leader->planned ||
          new_end - new_lowest > (end - lowest > leader->size ? end - lowest : leader->size))
        continue;
      uint64_t new_bases = bases & bits_from(alloc->classes[leader->class_id].starts, first + relative.offset);
      if (!new_bases || overlay(families, relative, false)) continue;
      leader->mark = mark;
      bases = new_bases;
      lowest = new_lowest;
      end = new_end;
      overlay(families, relative, true);
      array_push(alloc->arena, &families->members, relative);
    }
  }
  array_for_each (member, &families->members) overlay(families, *member, true);
}
