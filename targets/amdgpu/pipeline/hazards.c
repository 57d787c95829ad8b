/* Keeps apart the pairs of hazards.def. Each instruction that could be the second of a pair looks back along every
 * path, back edges included, for as far as a hazard reaches, and the remedy goes just before it. A remedy only
 * lengthens paths, so one round is enough.
 *
 * Few instructions look back at all: only for rows whose both ends the function has, and then only if a first end may
 * be in reach. */
#include "targets/amdgpu/pipeline/hazard_rules.h"
#include "targets/amdgpu/pipeline/pipeline.h"

/* For each item. */
struct note {
  uint32_t kinds;
  uint8_t states, valus; /* what it counts for */
  uint8_t nops;          /* the wait states that go before it */
  uint8_t remedies;      /* and a bit for each other enum remedy */
};

struct hazards {
  struct walk walk;
  struct amdgpu_stream *stream;
  const struct hazard_index *index;
  const struct item *items;
  struct note *notes;
  rule_set possible;    /* in this function */
  uint32_t first_kinds; /* of those rows */

  /* The rows that reach furthest start only at the operands of matrix multiplies, which few others touch. */
  rule_set matrix_rules;
  uint64_t matrix_signature;

  /* In the order of the items. */
  struct clocks {
    uint32_t states, valus;
  } now;
  uint32_t open_kinds;                /* at least those of first ends in reach */
  uint32_t threatened_kinds;          /* the second ends of their rows */
  struct clocks last_met[KIND_COUNT]; /* of the open ones: just after */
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
  uint32_t first_kinds;  /* of its rows */
  uint64_t signature;
  unsigned nops, remedies;
  unsigned steps_left, fork_count;
  struct path forks[MOST_FORKS];
};

static inline rule_set starts_of(const struct hazard_index *index, uint32_t kinds) {
  rule_set rules = 0;
  for (; kinds; kinds &= kinds - 1) rules |= index->by_kind[trailing_zeros(kinds)].starts;
  return rules;
}

static inline struct kind_rules rules_of(const struct hazard_index *index, uint32_t kinds) {
  struct kind_rules rules = {0};
  for (; kinds; kinds &= kinds - 1) {
    const struct kind_rules *own = &index->by_kind[trailing_zeros(kinds)];
    rules = (struct kind_rules){rules.starts | own->starts, rules.ends | own->ends, rules.spans | own->spans};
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

/* A multiply whose formats are chosen by modifiers takes half as long if neither has eight bits. */
static unsigned passes_of(const struct amdgpu_chip *chip, const struct item *item) {
  enum { BYTE_FORMAT_UNITS = 8 };
  unsigned passes = amdgpu_matrix_passes(chip, item->opcode);
  if (amdgpu_row(item->opcode)->sources[0] != AMDGPU_XF) return passes;
  return max_u32(item->units[ITEM_A], item->units[ITEM_B]) < BYTE_FORMAT_UNITS ? passes / 2 : passes;
}

static void check_pair(const struct hazards *hazards, struct search *search, struct path *path, rule_set rules) {
  const struct amdgpu_chip *chip = hazards->stream->chip;
  const struct item *first = &hazards->items[path->position], *second = &hazards->items[search->second];
  struct hazard_pair pair = {.first = first,
                             .second = second,
                             .first_kinds = hazards->notes[path->position].kinds,
                             .second_kinds = hazards->notes[search->second].kinds,
                             .first_passes = passes_of(chip, first),
                             .second_passes = passes_of(chip, second),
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
  const struct note *note = &hazards->notes[path->position];
  path->gap.states += note->states;
  path->gap.valus += note->valus;
  path->gap.transcendentals += note->valus && note->kinds & TRANS;
  if (note->kinds & WAITS_FOR_VALU && note->states) path->rules &= ~hazards->index->ended_by_drain;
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
    rule_set rules = kinds & search->first_kinds ? starts_of(hazards->index, kinds) & path.rules : 0;
    if (rules && !(first_signature(item, kinds) & search->signature)) rules &= hazards->index->without_operands;
    if (rules && path.has_left_group) check_pair(hazards, search, &path, rules);
    if (unlikely(kinds & CALL)) return;
    /* The other half of its own pair issues with it. */
    bool is_own_half = item->flags & ITEM_IS_DUAL && path.position + 1 == search->second && !path.has_left_group;
    if (!is_own_half) pass_item(hazards, &path);
  }
}

static void look_back(const struct hazards *hazards, uint32_t position, uint32_t head, rule_set rules) {
  const struct item *item = &hazards->items[position];
  struct note *note = &hazards->notes[position];
  struct search search;
  search.second = position;
  search.head = head;
  search.signature = second_signature(item, note->kinds);
  if (!(search.signature & hazards->matrix_signature)) rules &= ~hazards->matrix_rules;
  search.first_kinds = UNSEEN;
  for (rule_set rest = rules; rest; rest &= rest - 1)
    search.first_kinds |= amdgpu_hazard_rules[trailing_zeros(rest)].first_kinds;
  search.nops = search.remedies = search.fork_count = 0;
  search.steps_left = MOST_STEPS;

  struct path path = {.position = position, .rules = rules, .gap.states = unseen_states(note->kinds)};
  narrow(hazards->index, &path);
  follow(hazards, &search, path);
  while (search.fork_count) follow(hazards, &search, search.forks[--search.fork_count]);
  hazards->notes[head].nops += (uint8_t)search.nops;
  hazards->notes[head].remedies |= (uint8_t)search.remedies;
}

/* The pass */

static struct note note_of(const struct item *item) {
  enum { NOP_COUNT_MASK = 15 };
  struct note note = {.kinds = amdgpu_hazard_kinds(item)};
  if (item->opcode >= AMDGPU_CONSTANT || item->flags & ITEM_IS_OPAQUE) return note;
  note.states = item->opcode == AMDGPU_S_NOP ? (item->extra & NOP_COUNT_MASK) + 1 : 1;
  note.valus = (note.kinds & ANY_VALU) != 0;
  return note;
}

/* A short cut for most instructions: VALU, 0 for the scalar unit, or SPECIAL. */
enum { SPECIAL = -1 };
static inline int plain_kind(const struct item *item) {
  enum {
    PROPERTIES = OPCODE_EFFECT | AMDGPU_IS_TRANSCENDENTAL | AMDGPU_IS_DOT | AMDGPU_IS_MATRIX | AMDGPU_ONE_LANE |
                 AMDGPU_PERMUTES | AMDGPU_READS_VCC | AMDGPU_CARRIES | AMDGPU_WRITES_PART,
    FLAGS = ITEM_IS_EXTENDED | ITEM_IS_OPAQUE | ITEM_IS_DUAL
  };
  const struct amdgpu_row *row = amdgpu_row(item->opcode);
  unsigned result = item->regs[ITEM_RESULT];
  if (row->info.properties & PROPERTIES || item->flags & FLAGS) return SPECIAL;
  if (row->encoding < ENCODING_VALU) return result < AMDGPU_M0 ? 0 : SPECIAL;
  if (row->encoding > ENCODING_VOP3P || !amdgpu_is_vgpr(result)) return SPECIAL;
  return item->modifiers & AMDGPU_HIGH(3) || row->sources[2] == AMDGPU_F64 ? SPECIAL : VALU;
}

/* Returns all the kinds. */
static uint32_t take_notes(const struct item *item, const struct item *end, struct note *note) {
  static const struct note scalar = {.states = 1}, vector = {VALU, .states = 1, .valus = 1};
  uint32_t present = VALU;
  for (; item < end; item++, note++) {
    int kind = plain_kind(item);
    if (kind != SPECIAL) {
      *note = kind ? vector : scalar;
      continue;
    }
    *note = note_of(item);
    present |= note->kinds;
    if (!(item->flags & ITEM_IS_DUAL)) continue;
    /* The second half of a pair counts for nothing. */
    *++note = (struct note){.kinds = amdgpu_hazard_kinds(++item)};
    present |= note->kinds;
  }
  return present;
}

/* The sequencer drops a v_nop. The permutation's first source has arrived, and no load is filling it. */
static void insert_idle_move(const struct hazards *hazards, uint32_t position) {
  uint32_t permutation = position;
  while (!(hazards->notes[permutation].kinds & PERMUTE)) permutation++;
  struct item *move = amdgpu_insert(hazards->stream, position, AMDGPU_V_MOV_B32);
  move->flags = ITEM_IS_SHORT;
  item_set(move, ITEM_RESULT, hazards->items[permutation].regs[ITEM_A], 1);
  item_set(move, ITEM_A, hazards->items[permutation].regs[ITEM_A], 1);
}

static void insert_remedies(const struct hazards *hazards, uint32_t position) {
  enum { LONGEST_NOP = 16 };
  struct note note = hazards->notes[position];
  for (unsigned left = note.nops; left; left -= min_u32(left, LONGEST_NOP))
    amdgpu_insert(hazards->stream, position, AMDGPU_S_NOP)->extra = min_u32(left, LONGEST_NOP) - 1;
  if (note.remedies >> REMEDY_DRAIN & 1) insert_dependence_wait(hazards->stream, position, DEPENDENCE_VALU_VGPR);
  if (note.remedies >> REMEDY_V_MOV & 1)
    insert_idle_move(hazards, position);
  else if (note.remedies >> REMEDY_V_NOP & 1)
    amdgpu_insert(hazards->stream, position, AMDGPU_V_NOP)->flags = ITEM_IS_SHORT;
}

/* The rows that could end at an instruction of these kinds. It closes the kinds that are out of reach. */
static rule_set threats_to(struct hazards *hazards, uint32_t kinds) {
  const struct hazard_index *index = hazards->index;
  rule_set in_reach = 0;
  hazards->threatened_kinds = 0;
  for (uint32_t open = hazards->open_kinds; open; open &= open - 1) {
    unsigned kind = trailing_zeros(open);
    rule_set rules = index->by_kind[kind].starts & hazards->possible;
    rules &= index->beyond_states[min_u32(hazards->now.states - hazards->last_met[kind].states, LONGEST_HAZARD)];
    rules &= index->beyond_valus[min_u32(hazards->now.valus - hazards->last_met[kind].valus, LONGEST_HAZARD)];
    in_reach |= rules;
    if (rules)
      hazards->threatened_kinds |= index->threatened_by[kind];
    else
      hazards->open_kinds &= ~(1U << kind);
  }
  return in_reach ? in_reach & rules_of(index, kinds).ends : 0;
}

static inline void meet(struct hazards *hazards, uint32_t kinds) {
  kinds &= hazards->first_kinds;
  hazards->open_kinds |= kinds;
  for (; kinds; kinds &= kinds - 1) {
    hazards->last_met[trailing_zeros(kinds)] = hazards->now;
    hazards->threatened_kinds |= hazards->index->threatened_by[trailing_zeros(kinds)];
  }
}

/* An item and those attached to it, whose remedies all go before the first. The clocks move only after them all, which
 * errs towards looking back. Returns the position after them. */
static uint32_t visit_group(struct hazards *hazards, uint32_t head) {
  const struct note *notes = hazards->notes;
  uint32_t end = group_end(hazards->stream, head), kinds = 0;
  struct clocks after = hazards->now;
  for (uint32_t position = head; position < end; position++) {
    rule_set threats =
        notes[position].kinds & hazards->threatened_kinds ? threats_to(hazards, notes[position].kinds) : 0;
    if (threats) look_back(hazards, position, head, threats);
    after.states += notes[position].states;
    after.valus += notes[position].valus;
    kinds |= notes[position].kinds;
  }
  if (notes[head].nops | notes[head].remedies) insert_remedies(hazards, head);
  hazards->now = (struct clocks){after.states + notes[head].nops, after.valus};
  meet(hazards, kinds);
  return end;
}

static void find_remedies(struct hazards *hazards) {
  uint32_t *brought = arena_new(hazards->stream->code->arena->scratch, uint32_t, hazards->stream->labels.count);
  for (uint32_t position = 0, count = hazards->stream->items.count; position < count;) {
    const struct item *item = &hazards->items[position];
    const struct note *note = &hazards->notes[position];
    if (item->flags & ITEM_BRANCHES) brought[item->value] |= hazards->open_kinds;
    if (item->opcode == AMDGPU_LABEL) {
      /* What a branch brings is no nearer than here. A backward one, not met yet, may bring anything. */
      meet(hazards, loop_end(&hazards->walk, item->value) ? hazards->first_kinds : brought[item->value]);
      position++;
    } else if (note->kinds & hazards->threatened_kinds || !note->states || item->flags & ITEM_IS_DUAL) {
      position = visit_group(hazards, position);
    } else {
      hazards->now.states += note->states;
      hazards->now.valus += note->valus;
      meet(hazards, note->kinds);
      position++;
    }
  }
}

static void survey_matrices(struct hazards *hazards, uint32_t present) {
  const struct hazard_index *index = hazards->index;
  hazards->matrix_rules =
      starts_of(index, present & MFMA) & ~starts_of(index, present & ~MFMA) & ~index->without_operands;
  for (uint32_t position = 0; position < hazards->stream->items.count; position++)
    if (hazards->notes[position].kinds & MFMA)
      hazards->matrix_signature |= first_signature(&hazards->items[position], hazards->notes[position].kinds);
}

void amdgpu_resolve_hazards(struct machine_code *code) {
  struct amdgpu_stream *stream = amdgpu_stream_of(code);
  const struct hazard_index *index = amdgpu_of(code->function)->hazards;
  struct note *notes = arena_raw(code->arena->scratch, struct note, stream->items.count);
  uint32_t present = take_notes(stream->items.items, array_end(&stream->items), notes);
  struct kind_rules rules = rules_of(index, present);
  rule_set possible = rules.starts & rules.ends & (rules.spans | ~index->spanning);
  if (!possible) return;
  struct hazards hazards = {.walk = amdgpu_start_walk(stream),
                            .stream = stream,
                            .index = index,
                            .items = stream->items.items,
                            .notes = notes,
                            .possible = possible};
  if (present & MFMA) survey_matrices(&hazards, present);
  for (; present; present &= present - 1)
    if (index->by_kind[trailing_zeros(present)].starts & possible) hazards.first_kinds |= present & -present;
  find_remedies(&hazards);
  amdgpu_commit_insertions(stream);
}
