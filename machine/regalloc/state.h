/* What the allocator's passes share.
 *
 * Positions. Each block takes one position for its start, where its parameters are defined, and one for each
 * instruction. A value is live at a position if it is still needed after it; an edge's arguments are live at the
 * terminator's. */
#pragma once

#include "base/bitset.h"
#include "machine/target.h"

enum { NO_POSITION = INT32_MAX, BANK_LIMIT = 4, UNIT_LIMIT = 32 /* of one value */ };

/* In instruction.flags, while the allocator runs. */
enum {
  INSTRUCTION_DEMANDS = 1 << 3,     /* each operand names its register. Unless constrained, it needs nothing at all. */
  INSTRUCTION_SCATTERS = 1 << 4,    /* an M_EXTRACT that defines several parts, and is the tuple's only use */
  INSTRUCTION_CLOBBERS = 1 << 5,    /* its opcode does */
  INSTRUCTION_CONSTRAINED = 1 << 6, /* its operands cannot be placed one by one */
  INSTRUCTION_DROPPED = 1 << 7,
  INSTRUCTION_PASSING_FLAGS = INSTRUCTION_DEMANDS | INSTRUCTION_CLOBBERS | INSTRUCTION_CONSTRAINED | INSTRUCTION_DROPPED
};

enum value_flag {
  VALUE_GLOBAL = 1 << 0,   /* live out of its block, with `bits`: an exact range, or else an interval */
  VALUE_RESIDENT = 1 << 1, /* it has no exact range, so it is stored at its definition if it is ever loaded */
  VALUE_REMAT = 1 << 2,    /* its definition stands for a slot: repeating it is the reload */
  VALUE_FOREIGN = 1 << 3,  /* of a bank that this run leaves alone */
  VALUE_DEAD = 1 << 4,
  VALUE_CROSSES = 1 << 5,       /* it, or another of its web, is live across a call */
  VALUE_OF_TERMINATOR = 1 << 6, /* so nothing can follow its definition */
  VALUE_SPILLED_AT_DEF = 1 << 7
};

/* In the scan, a value's uses in the block where it was last seen. They weigh once for each stretch between
 * calls. */
struct sighting {
  uint32_t calls; /* at or after its last use */
  uint32_t earlier_blocks;
  float stretch_weight, hint_weight;
};

struct live_value {
  register_id reg;     /* where it is now; if nowhere, it is in memory or dead */
  register_id planned; /* where the plan wants it */
  register_id hint;    /* where an instruction demands it */
  register_id def_reg; /* where it was born; nowhere for a parameter born in memory */
  uint8_t class_id, size;
  uint8_t flags;
  bool is_saved;         /* while in a register: its slot holds it too, or it was rematerialized */
  bool is_read;          /* its definition's own result was needed */
  int8_t partner_offset; /* it would like its partner's register plus this */
  register_id web_reg;   /* of a web's leader: where the last of its values went */
  uint32_t next_use;     /* in the order of positions, whatever the control flow */
  uint32_t def, last;    /* it is live only at positions from `def` on and before `last` */
  block_id block;
  vreg_id partner;
  uint32_t range; /* an index into allocation.ranges, or 0 */
  uint32_t spill; /* likewise into allocation.spills */
  float weight;   /* how often it would be loaded if it lived in memory */
  union {
    struct sighting sighting; /* until the scan reaches its definition, and leaves zeros */
    struct {
      float spill_cost;
      uint32_t mark;  /* for one step's use; see next_mark */
      uint64_t *bits; /* where it is live, from first_word on; NULL without a range or an interval */
    };
  };
};

/* Of a value that is global or crosses a call. Values joined by edges that are never live together form a web, which
 * shares a slot and, if it can, a register. */
struct range {
  vreg_id value, leader;
  uint32_t next_member;          /* the range of the web's next value; the leader comes first */
  uint32_t first_use, def_calls; /* from the scan */
  float crossings;               /* how often it is live across a call */
  float hint_weight;
};

/* Where in a tuple a value comes from. */
struct part {
  vreg_id whole;
  uint32_t offset;
};

/* An operand that names a tuple for a part of it. */
struct part_read {
  uint32_t operand;
  uint8_t offset, class_id;
};

/* The last use of a value in a block other than its own. */
struct block_use {
  block_id block;
  uint32_t position, calls, next;
};

/* See snapshot.h. In snapshot 0, all registers are free. */
typedef uint32_t snapshot_id;
#define NO_SNAPSHOT UINT32_MAX

struct incoming {
  block_id from;
  uint32_t edge;
};

struct block_state {
  uint32_t start, end;                   /* positions; `end` is the terminator's */
  uint32_t first_call;                   /* a position, or NO_POSITION */
  uint32_t calls_at_start, calls_at_end; /* how many calls have later positions */
  struct list incoming;                  /* in allocation.incoming, by block */
  struct list results;                   /* in allocation.results: what its terminator defines */
  snapshot_id entry;                     /* if it merges: what the edges must bring besides its parameters */
  uint32_t cycle_start;                  /* with intervals: the latest start of a cycle that spans it, or 0 */
  uint32_t loop_end;                     /* of a header: its loop's last block */
  const struct block_survey *survey;     /* in a loop; NULL until the walk reaches one around it */

  uint8_t loop_height; /* of a header: how deep loops are nested in its own, up to UINT8_MAX */
  bool is_early;       /* it lies on a likely path that needs no frame */
  bool merges;         /* it has parameters, or not just one predecessor */
  bool has_edge_back;  /* into it, from itself or a later block */
  bool has_arguments;  /* on the edges out of it */
  bool has_tied_tuples;
  bool is_agreed; /* it starts with parameters, and with what all edges bring in place */
};

/* A slot to be. */
struct spill {
  uint32_t first, last; /* the positions between which it matters */
  uint32_t slot;
  uint32_t read_mark, write_mark, stand_in; /* for parallel moves */
  uint8_t class_id;
};

enum edit_kind {
  EDIT_COPY,
  EDIT_SWAP,
  EDIT_SAVE, /* of the value to its own slot; dropped if it is spilled at its definition instead */
  EDIT_STORE,
  EDIT_LOAD,
  EDIT_REMAT,
  EDIT_NOTHING
};

/* The edits in front of one position, in order. */
enum edit_phase { PHASE_ARRIVAL, PHASE_DEF_SPILLS, PHASE_OPERANDS, PHASE_COUNT = 4 };

/* An instruction to insert. */
struct edit {
  uint32_t when;    /* position * PHASE_COUNT + phase */
  uint32_t subject; /* a spill for a store or a load, and otherwise a value; in the end, what EDIT_REMAT repeats */
  register_id to, from;
  uint8_t kind, class_id;
};

/* One of a set of moves that happen at once. */
struct move {
  vreg_id value;
  vreg_id parameter;    /* whose slot is the destination, if `to` is no register */
  register_id to, from; /* with no `from`, the value is in memory */
};

struct class_state {
  const uint64_t *starts;
  uint64_t quiet; /* of single units: those of TIER_QUIET in its first word */
  register_id first_unit, end_unit;
  uint8_t size, bank, first_word, end_word;
  bool dies_in_calls;
};

/* Ever larger sets of registers to choose from. */
enum tier {
  TIER_QUIET, /* free of charge, and demanded by no instruction */
  TIER_OPEN,  /* free of charge: scratch registers, and callee-saved ones that are saved anyway */
  TIER_ALL,
  TIER_COUNT
};

struct allocation {
  struct machine_code *code;
  const struct machine_target *target;
  struct arena *arena; /* scratch: what the code keeps comes from its own */
  uint32_t banks;      /* one bit for each that this run allocates */
  uint32_t set_words;  /* how much of a register_set is used */
  uint32_t unit_count; /* the target's register_count */
  uint32_t block_count, position_count;
  struct class_state *classes;
  struct register_set tiers[TIER_COUNT];
  struct register_set call_clobbers; /* what any call destroys */
  bool has_calls, has_loops, has_tuples, has_early_tuples, has_claims;
  bool has_fragile_values; /* of a class that dies in calls */
  bool is_crowded;         /* so many values live so long that some became resident */
  bool uses_intervals;     /* instead of ranges, webs and a plan; see intervals.c */
  bool avoids_frame;       /* the current block is early */

  struct live_value *values;
  struct block_state *blocks;
  struct incoming *incoming;
  struct part *parts; /* by value, if there are tuples */
  ARRAY(struct part_read) part_reads;
  uint32_t *next_uses; /* by operand */
  ARRAY(struct range) ranges;
  ARRAY(struct block_use) block_uses;
  uint32_t (*live_out_units)[BANK_LIMIT]; /* by block, if there are loops */
  uint64_t *claims;                       /* the positions that the plan gives away: word * claimable + unit */
  uint32_t first_claimable, claimable;    /* the run of units that values can have */
  uint64_t *everywhere;                   /* the `bits` of all intervals */
  uint32_t marks;
  int64_t liveness_budget;
  uint64_t outer_loop_fuel, innermost_loop_fuel; /* apart, so that the loops around a hot one cannot use up its share */
  uint32_t next_debug_value, next_debug_position; /* the latter is an instruction, or NO_POSITION */

  /* The walk. */
  block_id block;
  uint32_t position, block_end;
  uint32_t when; /* of new edits */
  float frequency;
  uint32_t *holders; /* by unit: its value * UNIT_LIMIT + which of the value's units it is */
  struct register_set occupied;
  struct register_set saved; /* the occupied units whose holders are saved */
  ARRAY(struct held_word) held_words;
  index_array old_holders;
  uint32_t first_held_word, end_held_word; /* outside them, no unit is occupied between blocks */
  snapshot_id *arrivals;                   /* by edge */
  snapshot_id latest_exit;                 /* if the registers still hold just that; else NO_SNAPSHOT */
  register_id *argument_registers;         /* as code->vregs: where the arguments are at the end of their block */
  index_array results;
  index_array unsettled; /* the blocks whose incoming edges may need moves */
  ARRAY(struct candidate) candidates;
  index_array outer_reads;
  ARRAY(struct placement) placements;
  ARRAY(struct move) moves;
  uint32_t *unit_scratch; /* by unit; all zero between steps */

  ARRAY(struct edit) edits;
  ARRAY(struct spill) spills;
  index_array constants;    /* the values with VALUE_REMAT */
  index_array saved_values; /* those that may be worth storing at their definitions */
};

/* What an instruction costs just by being there, in runs for each run of the function. */
#define SIZE_COST 0.04F

#define for_each_bit(bit, word)                                                                     \
  for (uint64_t bit##_rest = (word), bit; bit##_rest && ((bit) = trailing_zeros(bit##_rest), true); \
       bit##_rest &= bit##_rest - 1)

/* Sets of registers */

static inline bool set_has(const struct register_set *set, unsigned unit) { return bitset_has(set->words, unit); }

static inline void set_add(struct register_set *set, unsigned reg, unsigned size) {
  do bitset_add(set->words, reg++);
  while (--size);
}

static inline bool set_meets(const struct register_set *set, unsigned reg, unsigned size) {
  do
    if (set_has(set, reg++)) return true;
  while (--size);
  return false;
}

static inline bool set_covers(const struct register_set *set, unsigned reg, unsigned size) {
  do
    if (!set_has(set, reg++)) return false;
  while (--size);
  return true;
}

static inline void set_join(const struct allocation *alloc, struct register_set *set, const struct register_set *more) {
  for (unsigned i = 0; i < alloc->set_words; i++) set->words[i] |= more->words[i];
}

/* Values */

/* A number that no `mark` holds yet; reserves the `count` from it on. */
static inline uint32_t next_mark(struct allocation *alloc, uint32_t count) {
  ensure(alloc->arena->failure, count < UINT32_MAX - alloc->marks);
  alloc->marks += count;
  return alloc->marks - count + 1;
}

static inline vreg_id value_id(const struct allocation *alloc, const struct live_value *value) {
  return (vreg_id)(value - alloc->values);
}

/* NULL unless it is a virtual register that this run allocates. */
static inline struct live_value *operand_value(const struct allocation *alloc, const struct operand *operand) {
  if (operand->kind != OPERAND_VREG) return NULL;
  struct live_value *value = &alloc->values[operand->value];
  return value->flags & VALUE_FOREIGN ? NULL : value;
}

static inline struct range *value_range(const struct allocation *alloc, const struct live_value *value) {
  return &alloc->ranges.items[value->range];
}

static inline struct live_value *web_leader(const struct allocation *alloc, struct live_value *value) {
  return value->range ? &alloc->values[value_range(alloc, value)->leader] : value;
}

#define for_each_member(member, alloc, leader)                                               \
  for (struct range *member = value_range(alloc, leader); (member) != (alloc)->ranges.items; \
       (member) = &(alloc)->ranges.items[(member)->next_member])

/* By unit, for one word of positions. */
static inline uint64_t *claims_at(const struct allocation *alloc, uint32_t word) {
  return alloc->claims + (size_t)word * alloc->claimable;
}

static inline uint32_t first_word(const struct live_value *value) { return value->def / 64; }
static inline uint32_t word_count(const struct live_value *value) {
  return (value->last - 1) / 64 - first_word(value) + 1;
}

/* The position is a block's start or end, unless the value is global; nor may it be a local parameter's own. */
static inline bool is_live_at(const struct live_value *value, uint32_t position) {
  return position < value->last && position >= value->def &&
         value->bits[position / 64 - first_word(value)] >> position % 64 & 1;
}

/* Whether it comes into the block from outside, and not as a parameter. */
static inline bool is_live_in(const struct live_value *value, const struct block_state *block) {
  return value->def < block->start && is_live_at(value, block->start);
}

/* Whether a register is of any use to it after the current instruction. */
static inline bool survives(const struct allocation *alloc, const struct live_value *value) {
  return value->next_use <= alloc->block_end || is_live_at(value, alloc->block_end);
}

static inline bool may_hold(const struct allocation *alloc, const struct live_value *value, register_id reg) {
  return bitset_has(alloc->classes[value->class_id].starts, reg) &&
         set_covers(&alloc->tiers[TIER_ALL], reg, value->size);
}

static inline bool is_lost_in_calls(const struct allocation *alloc, const struct live_value *value, register_id reg) {
  return set_meets(&alloc->call_clobbers, reg, value->size) || alloc->classes[value->class_id].dies_in_calls;
}

static inline struct machine_block *code_block(const struct allocation *alloc, block_id id) {
  return &alloc->code->blocks.items[id];
}

static inline struct instruction *defining_instruction(const struct allocation *alloc, const struct live_value *value) {
  uint32_t index = value->def - alloc->blocks[value->block].start - 1;
  return &alloc->code->instructions.items[code_block(alloc, value->block)->first + index];
}

/* Sets the block's part of an array by edge, with no branch that tells one edge from two. */
static inline void fill_edges(const struct machine_block *block, uint32_t *by_edge, uint32_t number) {
  if (unlikely(!block->edge_count)) return;
  uint32_t first = block->first_edge, last = first + block->edge_count - 1;
  by_edge[first] = by_edge[last] = number;
  for (uint32_t edge = first + 1; unlikely(edge < last); edge++) by_edge[edge] = number;
}

static inline float incoming_frequency(const struct allocation *alloc, struct incoming incoming) {
  return edge_frequency(alloc->code, code_block(alloc, incoming.from), incoming.edge);
}

/* NULL if it is undefined. */
static inline struct live_value *edge_value(const struct allocation *alloc, uint32_t edge, uint32_t index) {
  vreg_id id = alloc->code->vregs.items[alloc->code->edges.items[edge].arguments + index];
  return id ? &alloc->values[id] : NULL;
}

static inline register_id *argument_registers(const struct allocation *alloc, uint32_t edge) {
  return alloc->argument_registers + alloc->code->edges.items[edge].arguments;
}

/* NULL if it is dead or foreign. */
static inline struct live_value *block_parameter(const struct allocation *alloc, const struct machine_block *block,
                                                 uint32_t index) {
  struct live_value *value = &alloc->values[alloc->code->vregs.items[block->params.first + index]];
  return value->flags & (VALUE_DEAD | VALUE_FOREIGN) ? NULL : value;
}

/* The walk's registers */

static inline struct live_value *holder_of(const struct allocation *alloc, size_t unit) {
  return &alloc->values[alloc->holders[unit] / UNIT_LIMIT];
}

static inline void open_register(struct allocation *alloc, register_id reg, unsigned size) {
  if (likely(size == 1 && set_has(&alloc->code->written, reg))) return;
  set_add(&alloc->code->written, reg, size);
  if (set_covers(&alloc->tiers[TIER_ALL], reg, size)) set_add(&alloc->tiers[TIER_OPEN], reg, size);
}

static inline void occupy_unit(struct allocation *alloc, size_t unit, uint32_t holder, bool is_saved) {
  alloc->holders[unit] = holder;
  bitset_add(alloc->occupied.words, unit);
  alloc->saved.words[unit / 64] |= (uint64_t)is_saved << unit % 64;
}

static inline void occupy(struct allocation *alloc, struct live_value *value, register_id reg, bool is_saved) {
  uint32_t holder = value_id(alloc, value) * UNIT_LIMIT;
  occupy_unit(alloc, reg, holder, is_saved);
  for (unsigned i = 1; unlikely(i < value->size); i++) occupy_unit(alloc, reg + i, holder + i, is_saved);
  value->reg = reg;
  value->is_saved = is_saved;
}

static inline void release_units(struct allocation *alloc, size_t word, uint64_t units) {
  alloc->occupied.words[word] &= ~units;
  alloc->saved.words[word] &= ~units;
}

static inline void release(struct allocation *alloc, struct live_value *value) {
  unsigned unit = value->reg, end = unit + value->size;
  do release_units(alloc, unit / 64, 1ULL << unit % 64);
  while (unlikely(++unit < end));
  value->reg = NO_REGISTER;
}

static inline void assign_operand(struct operand *operand, const struct live_value *value, register_id reg) {
  operand->value = value->class_id;
  operand->reg = reg;
  operand->kind = OPERAND_REGISTER;
}

static inline void begin_edits(struct allocation *alloc, uint32_t position, enum edit_phase phase) {
  alloc->when = position * PHASE_COUNT + phase;
}

/* As allocate_banks, with this much to spend on liveness beyond what the size of the code allows. */
void allocate_on_budget(struct machine_code *code, uint32_t banks, int64_t liveness_budget);

/* The passes, in order */

void simplify_tuples(struct allocation *alloc);
void scan_code(struct allocation *alloc);
void find_cycles(struct allocation *alloc);
void find_ranges(struct allocation *alloc);
void find_early_blocks(struct allocation *alloc);
void form_webs(struct allocation *alloc);
void plan_registers(struct allocation *alloc);
void assign_registers(struct allocation *alloc);
void resolve_edges(struct allocation *alloc);
void rewrite_code(struct allocation *alloc);
void narrow_part_reads(struct allocation *alloc);

/* choose.c */

/* The first free register of the tier for the value, outside `avoid` (which may be NULL), that the plan gives to
 * nobody from the current position up to `until`. */
register_id find_free(const struct allocation *alloc, const struct live_value *value, enum tier tier,
                      const struct register_set *avoid, uint32_t until);

/* The free register that suits the value best, outside `avoid`; `preferred` may name one that saves a copy. */
register_id choose_free(struct allocation *alloc, struct live_value *value, register_id preferred,
                        const struct register_set *avoid);

/* Where memory is slow, a register for a reload that nothing has named lately, so that the reload can start early; or
 * none. Its holders, if any, are not needed soon. */
register_id choose_rested(struct allocation *alloc, struct live_value *value, const struct register_set *avoid);

/* The register outside `avoid` whose holders are cheapest to lose; none if `avoid` leaves no room. */
register_id choose_victim(const struct allocation *alloc, const struct live_value *value,
                          const struct register_set *avoid);

bool is_claimed(const struct allocation *alloc, register_id reg, unsigned size, uint32_t until);

/* calls.c */

/* Takes a value out of its register: by a pending move to one outside `avoid`, or to memory. */
void step_aside(struct allocation *alloc, struct live_value *value, bool is_call, const struct register_set *avoid);

void assign_demanded(struct allocation *alloc, struct instruction *instruction);

/* constraints.c */

void assign_constrained(struct allocation *alloc, struct instruction *instruction);

void assign_scatter(struct allocation *alloc, struct instruction *instruction);

/* intervals.c */

/* Gives registers to the current block's parameters, as far as there are any free. */
void place_parameters(struct allocation *alloc, uint32_t forward_edges);

/* merge.c */

/* Decides what the registers hold at the start of the current block, which merges. */
void enter_merge(struct allocation *alloc);

/* moves.c */

void emit_copy(struct allocation *alloc, struct live_value *value, register_id to, register_id from);
void emit_reload(struct allocation *alloc, struct live_value *value, register_id to);

/* Makes sure that the value, last seen in `from`, can be reloaded. */
void emit_save(struct allocation *alloc, struct live_value *value, register_id from);

/* Stores the value to its slot, wherever else it is spilled. */
void emit_store(struct allocation *alloc, struct live_value *value, register_id from);

/* Sends the holders of these units to memory. */
void evict(struct allocation *alloc, register_id reg, unsigned size);

/* For a resident result of the terminator before the current block: stores it now, if it is ever loaded. */
void emit_result_save(struct allocation *alloc, struct live_value *value);

/* Emits and empties alloc->moves. In use are their registers, the occupied ones, and any in `busy`. */
void emit_moves(struct allocation *alloc, const struct register_set *busy);

uint32_t spill_of(struct allocation *alloc, struct live_value *value);

static inline void add_move(struct allocation *alloc, const struct live_value *value, register_id to,
                            register_id from) {
  array_push(alloc->arena, &alloc->moves, (struct move){value_id(alloc, value), 0, to, from});
}

/* debug.c */

/* Makes the debug values that come too early wait for their value's definition. */
void delay_debug_values(struct allocation *alloc);

/* Starts a pass over them. */
void rewind_debug_values(struct allocation *alloc);

/* Locates those that come before this instruction of the walk. */
void locate_debug_values(struct allocation *alloc, uint32_t instruction);

/* Finishes those of an old instruction, which now come before `new_position`. */
void move_debug_values(struct allocation *alloc, uint32_t instruction, uint32_t new_position);

/* assign.c */

/* A register for the value outside `avoid`, evicting if it must. */
register_id make_room(struct allocation *alloc, struct live_value *value, register_id preferred,
                      const struct register_set *avoid);

/* Gives a definition its register, once the instruction has read its uses. */
void define(struct allocation *alloc, struct live_value *value, register_id reg);
