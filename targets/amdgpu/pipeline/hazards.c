/* Keeps apart the pairs of hazards.def. Each instruction that could be the second of a pair looks back along every
 * path, back edges included, for as far as a hazard reaches, and the remedy goes just before it. A remedy only
 * lengthens paths, so one round is enough.
 *
 * Few instructions look back at all: only for rows whose both ends the function has, and whose first end was met since
 * a search last found none in reach. */
#include "targets/amdgpu/pipeline/hazard_rules.h"
#include "targets/amdgpu/pipeline/pipeline.h"

/* For each item. */
struct note {
  uint32_t kinds;
  uint8_t nops;      /* the wait states that go before it */
  uint8_t remedies;  /* and a bit for each other enum remedy */
  register_id moved; /* by REMEDY_V_MOV */
};

struct hazards {
  struct walk walk;
  const struct amdgpu_stream *stream;
  const struct hazard_index *index;
  const struct item *items;
  struct note *notes;
  rule_set possible; /* in this function */
};

/* A place from which to look further back: the item before `position` comes next. */
struct path {
  uint32_t position;
  rule_set rules;
  struct gap gap;
  bool has_left_group;
};

enum { MOST_FORKS = 32, MOST_STEPS = 256 };

struct search {
  uint32_t second, head; /* the instruction, and the first of those that it is attached to */
  uint64_t signature;
  rule_set in_reach; /* rows whose first end it met */
  unsigned nops, remedies;
  unsigned steps_left, fork_count;
  struct path forks[MOST_FORKS];
};

static inline struct kind_rules rules_of(const struct hazard_index *index, uint32_t kinds) {
  struct kind_rules rules = {0};
  for (; kinds; kinds &= kinds - 1) {
    rules.starts |= index->by_kind[trailing_zeros(kinds)].starts;
    rules.ends |= index->by_kind[trailing_zeros(kinds)].ends;
    rules.spans |= index->by_kind[trailing_zeros(kinds)].spans;
  }
  return rules;
}

/* A quick test for overlap: a bit for every four registers, around a ring. */
static inline uint64_t signature_of(const struct item *item, unsigned place) {
  if (!item->units[place]) return 0;
  unsigned first = (item->regs[place] - 1U) / 4, last = (item->regs[place] + item->units[place] - 2U) / 4;
  uint64_t bits = (2ULL << (last - first)) - 1;
  return bits << first % 64 | bits >> (64 - first % 64) % 64;
}

/* Of the operands through which it can be the first of a pair. */
static inline uint64_t first_signature(const struct item *item, uint32_t kinds) {
  if (unlikely(kinds & UNSEEN)) return UINT64_MAX;
  if (kinds & WIDE_STORE) return signature_of(item, ITEM_DATA);
  return signature_of(item, ITEM_RESULT) | signature_of(item, kinds & MFMA ? ITEM_C : ITEM_CARRY);
}

static uint64_t second_signature(const struct item *item, uint32_t kinds) {
  uint64_t signature = kinds & UNSEEN ? UINT64_MAX : 0;
  for (unsigned place = 0; place < ITEM_PLACES; place++) signature |= signature_of(item, place);
  return signature;
}

/* The search */

static void ask_for_remedy(struct search *search, const struct hazard_rule *rule, unsigned distance, struct gap gap) {
  if (rule->remedy != REMEDY_S_NOP) {
    if (gap.valus < distance) search->remedies |= 1U << rule->remedy;
  } else if (gap.states < distance) {
    search->nops = max_u32(search->nops, distance - gap.states);
  }
}

/* Once a function returns, only the SGPRs that it preserves are read. */
static bool dies_at_return(const struct hazards *hazards, const struct hazard_rule *rule, const struct item *first) {
  const uint64_t *preserved = hazards->stream->code->target->callee_saved.words;
  if (rule->first_operands != SCALAR_RESULTS) return false;
  unsigned reg = first->regs[amdgpu_is_vgpr(first->regs[ITEM_RESULT]) ? ITEM_CARRY : ITEM_RESULT];
  return !bitset_has(preserved, reg);
}

static void check_pair(const struct hazards *hazards, struct search *search, struct path *path, rule_set rules) {
  const struct amdgpu_chip *chip = hazards->stream->chip;
  const struct item *first = &hazards->items[path->position], *second = &hazards->items[search->second];
  struct hazard_pair pair = {.first = first,
                             .second = second,
                             .first_kinds = hazards->notes[path->position].kinds,
                             .second_kinds = hazards->notes[search->second].kinds,
                             .first_passes = amdgpu_matrix_passes(chip, first->opcode),
                             .second_passes = amdgpu_matrix_passes(chip, second->opcode),
                             .gap = &path->gap};
  unsigned column = min_u32(log2_floor(pair.first_passes / 2), 3);
  for (; rules; rules &= rules - 1) {
    const struct hazard_rule *rule = &amdgpu_hazard_rules[trailing_zeros(rules)];
    unsigned distance = rule->distances[column];
    if (rule->remedy == REMEDY_S_NOP && path->gap.states + search->nops >= distance) continue;
    if (pair.second_kinds & RETURN && dies_at_return(hazards, rule, first)) continue;
    if (amdgpu_hazard_applies(rule, &pair)) ask_for_remedy(search, rule, distance, path->gap);
  }
}

/* For a path that it cannot follow. */
static void assume_worst(struct search *search, const struct path *path) {
  search->in_reach |= path->rules;
  for (rule_set rules = path->rules; rules; rules &= rules - 1) {
    const struct hazard_rule *rule = &amdgpu_hazard_rules[trailing_zeros(rules)];
    for (size_t i = 0; i < COUNT_OF(rule->distances); i++) ask_for_remedy(search, rule, rule->distances[i], path->gap);
  }
}

static inline void narrow(const struct hazard_index *index, struct path *path) {
  path->rules &= index->beyond_states[min_u32(path->gap.states, LONGEST_HAZARD)];
  path->rules &= index->beyond_valus[min_u32(path->gap.valus, LONGEST_HAZARD)];
}

static inline void pass_remedies(const struct hazard_index *index, struct path *path, const struct note *note) {
  path->gap.states += note->nops;
  if (likely(!note->remedies)) return;
  if (note->remedies >> REMEDY_DRAIN & 1) path->rules &= ~index->ended_by_drain;
  if (note->remedies >> REMEDY_V_MOV & 1) path->gap.valus++;
}

static inline void pass_item(const struct hazards *hazards, struct path *path) {
  enum { NOP_COUNT_MASK = 15 };
  const struct item *item = &hazards->items[path->position];
  const struct note *note = &hazards->notes[path->position];
  bool is_second_half = path->position && item[-1].flags & ITEM_IS_DUAL;
  if (item->opcode < AMDGPU_CONSTANT && !is_second_half && !(item->flags & ITEM_IS_OPAQUE)) {
    path->gap.states += item->opcode == AMDGPU_S_NOP ? (item->extra & NOP_COUNT_MASK) + 1 : 1;
    path->gap.valus += (note->kinds & ANY_VALU) != 0;
    path->gap.transcendentals += (note->kinds & TRANS) != 0;
    if (note->kinds & WAITS_FOR_VALU) path->rules &= ~hazards->index->ended_by_drain;
  }
  path->gap.kinds |= note->kinds;
  pass_remedies(hazards->index, path, note);
  narrow(hazards->index, path);
}

static void fork_at_label(const struct hazards *hazards, struct search *search, const struct path *path) {
  const struct jump *jumps = hazards->walk.jumps.items;
  for (uint32_t jump = hazards->walk.last_jumps[hazards->items[path->position].value]; jump;
       jump = jumps[jump].earlier) {
    struct path fork = *path;
    fork.position = jumps[jump].position;
    pass_item(hazards, &fork);
    if (!fork.rules) continue;
    if (search->fork_count == MOST_FORKS) {
      assume_worst(search, path);
      return;
    }
    search->forks[search->fork_count++] = fork;
  }
}

static void follow(const struct hazards *hazards, struct search *search, struct path path) {
  while (path.rules && path.position) {
    if (!search->steps_left) {
      assume_worst(search, &path);
      return;
    }
    search->steps_left--;
    path.has_left_group |= path.position == search->head;
    const struct item *item = &hazards->items[--path.position];
    uint32_t kinds = hazards->notes[path.position].kinds;
    if (item->opcode == AMDGPU_LABEL) {
      fork_at_label(hazards, search, &path);
      if (path.position && ends_path(&item[-1])) return;
      continue;
    }
    if (unlikely(kinds & CALL)) path.gap.states += unseen_states(RETURN);
    rule_set rules = rules_of(hazards->index, kinds).starts & path.rules;
    search->in_reach |= rules;
    if (rules && !(first_signature(item, kinds) & search->signature)) rules &= hazards->index->without_operands;
    if (rules && path.has_left_group) check_pair(hazards, search, &path, rules);
    if (unlikely(kinds & CALL)) return;
    /* The other half of its own pair issues with it. */
    bool is_own_half = item->flags & ITEM_IS_DUAL && path.position + 1 == search->second && !path.has_left_group;
    if (!is_own_half) pass_item(hazards, &path);
  }
}

/* Returns those of the rows whose first end is still in reach. */
static rule_set look_back(const struct hazards *hazards, uint32_t position, uint32_t head, rule_set rules) {
  const struct item *item = &hazards->items[position];
  struct note *note = &hazards->notes[position];
  struct search search;
  search.second = position;
  search.head = head;
  search.signature = second_signature(item, note->kinds);
  search.in_reach = search.nops = search.remedies = search.fork_count = 0;
  search.steps_left = MOST_STEPS;

  struct path path = {.position = position, .rules = rules, .gap.states = unseen_states(note->kinds)};
  narrow(hazards->index, &path);
  follow(hazards, &search, path);
  while (search.fork_count) follow(hazards, &search, search.forks[--search.fork_count]);
  hazards->notes[head].nops += (uint8_t)search.nops;
  hazards->notes[head].remedies |= (uint8_t)search.remedies;
  if (search.remedies >> REMEDY_V_MOV & 1) hazards->notes[head].moved = item->regs[ITEM_A];
  return note->kinds & UNSEEN ? rules : search.in_reach;
}

/* The pass */

static inline uint32_t kinds_of(const struct item *item) {
  enum {
    SPECIAL = OPCODE_EFFECT | AMDGPU_IS_TRANSCENDENTAL | AMDGPU_IS_DOT | AMDGPU_IS_MATRIX | AMDGPU_ONE_LANE |
              AMDGPU_PERMUTES | AMDGPU_READS_VCC | AMDGPU_CARRIES | AMDGPU_WRITES_PART
  };
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  bool is_plain =
      !(row->info.properties & SPECIAL) && !(item->flags & ITEM_IS_EXTENDED) && !(item->modifiers & AMDGPU_HIGH(3));
  bool writes_vgpr = is_vector_alu(row) && amdgpu_is_vgpr(item->regs[ITEM_RESULT]);
  return is_plain && writes_vgpr && row->sources[2] != AMDGPU_F64 ? VALU : amdgpu_hazard_kinds(item);
}

static void insert_remedies(struct amdgpu_stream *stream, uint32_t position, struct note note) {
  enum { LONGEST_NOP = 16 };
  for (unsigned left = note.nops; left; left -= min_u32(left, LONGEST_NOP))
    amdgpu_insert(stream, position, AMDGPU_S_NOP)->extra = min_u32(left, LONGEST_NOP) - 1;
  if (note.remedies >> REMEDY_DRAIN & 1) insert_dependence_wait(stream, position, DEPENDENCE_VALU_VGPR);
  if (note.remedies >> REMEDY_V_MOV & 1) {
    /* The sequencer drops a v_nop. The first source has arrived, and no load is filling it. */
    struct item *move = amdgpu_insert(stream, position, AMDGPU_V_MOV_B32);
    move->flags = ITEM_IS_SHORT;
    item_set(move, ITEM_RESULT, note.moved, 1);
    item_set(move, ITEM_A, note.moved, 1);
  } else if (note.remedies >> REMEDY_V_NOP & 1) {
    amdgpu_insert(stream, position, AMDGPU_V_NOP)->flags = ITEM_IS_SHORT;
  }
}

static void find_remedies(struct hazards *hazards, struct amdgpu_stream *stream) {
  rule_set open = 0;
  uint32_t head = 0, last_kinds = 0;
  struct kind_rules rules = {0};
  for (uint32_t position = 0; position < stream->items.count; position++) {
    const struct item *item = &hazards->items[position];
    uint32_t kinds = hazards->notes[position].kinds;
    if (!is_attached(hazards->items, position)) {
      if (unlikely(hazards->notes[head].nops | hazards->notes[head].remedies))
        insert_remedies(stream, head, hazards->notes[head]);
      head = position;
    }
    if (item->opcode == AMDGPU_LABEL && hazards->walk.last_jumps[item->value]) open = hazards->possible;
    if (!kinds) continue;
    if (kinds != last_kinds) rules = rules_of(hazards->index, last_kinds = kinds);
    rule_set threats = rules.ends & open;
    if (threats) open = (open & ~threats) | look_back(hazards, position, head, threats);
    open |= rules.starts & hazards->possible;
  }
  insert_remedies(stream, head, hazards->notes[head]);
}

void amdgpu_resolve_hazards(struct machine_code *code) {
  struct amdgpu_stream *stream = amdgpu_stream_of(code);
  struct hazards hazards = {.stream = stream,
                            .index = amdgpu_of(code->function)->hazards,
                            .items = stream->items.items,
                            .notes = arena_raw(code->arena->scratch, struct note, stream->items.count)};
  uint32_t present = 0;
  for (uint32_t position = 0; position < stream->items.count; position++) {
    hazards.notes[position] = (struct note){.kinds = kinds_of(&hazards.items[position])};
    present |= hazards.notes[position].kinds;
  }
  struct kind_rules rules = rules_of(hazards.index, present);
  hazards.possible = rules.starts & rules.ends & (rules.spans | ~hazards.index->spanning);
  if (!hazards.possible) return;
  hazards.walk = amdgpu_start_walk(stream);
  find_remedies(&hazards, stream);
  amdgpu_commit_insertions(stream);
}
