/* Each block is run once on symbols, which tells where each place's contents come from: an instruction of the block,
 * or a place at its start. Every use then demands its value of some place, and a demand on a block's start is handed
 * to its predecessors until it meets the definition. Instructions are told apart by where their operands lie. */
#include "machine/regalloc/check.h"

#include "base/bitset.h"
#include "base/map.h"

/* Following demands costs blocks times values, so on a giant function it stops after this many steps. */
enum { STEP_LIMIT = 4000000, TUPLE_LIMIT = 32, WHOLE = UINT8_MAX };

/* One unit of a value, seen through copies, collects and extracts. Value 0 is undefined. */
struct atom {
  vreg_id value;
  uint8_t unit;
  uint8_t bytes; /* how much of the unit matters */
};

enum origin { FROM_START, FROM_INSTRUCTION, FROM_CLOBBER };

/* A place is a register unit or, from register_count on, a unit of a slot. */
struct source {
  uint32_t place; /* at the block's start, or as the instruction wrote it */
  uint32_t instruction;
  uint8_t origin;
  uint8_t bytes; /* how much every move on the way kept */
};

struct demand {
  block_id block; /* at whose start */
  uint32_t place;
  struct atom atom;
};

struct definition {
  const struct instruction *instruction; /* NULL for a parameter */
  block_id block;
  uint32_t index; /* among the definitions or parameters */
};

struct link {
  block_id from;
  uint32_t edge, next;
};

struct checker {
  const struct machine_code *before, *after;
  const struct machine_target *target;
  struct arena *arena;
  uint32_t banks;
  struct definition *definitions;        /* by value */
  uint32_t *first_atoms;                 /* by value */
  ARRAY(struct atom) atoms;              /* what each unit of each value stands for */
  const struct instruction **by_operand; /* the old instruction whose operands start there */
  uint32_t *first_links;                 /* by block */
  ARRAY(struct link) links;
  struct number_map written; /* from block and place to `sources` */
  ARRAY(struct source) sources;
  struct number_map seen, seen_atoms;
  ARRAY(struct demand) demands;
  uint8_t *preserved_bytes; /* by unit, across a call */
  block_id block;
};

static _Noreturn void reject(const struct checker *checker, const char *what, vreg_id value) {
  dag_fail(checker, FAILURE_INTERNAL, "register allocation: %s (%%%u, in b%u)", what, value, checker->block);
}

static const struct register_class *class_of(const struct checker *checker, vreg_id value) {
  return &checker->target->classes[checker->before->classes.items[value]];
}

static uint8_t unit_bytes(const struct register_class *class) { return class->spill_bytes / class->size; }

static bool is_checked(const struct checker *checker, const struct operand *operand) {
  return operand->kind == OPERAND_VREG && checker->banks >> class_of(checker, operand->value)->bank & 1;
}

static struct atom *atoms_of(const struct checker *checker, vreg_id value) {
  return checker->atoms.items + checker->first_atoms[value];
}

/* The old code */

/* Whether it only gives new names to units of checked values. */
static bool renames(const struct checker *checker, const struct instruction *instruction) {
  const struct operand *operands = instruction_operands(checker->before, instruction);
  if (!instruction->def_count || !is_checked(checker, operands)) return false;
  if (instruction->opcode == M_COPY)
    return is_checked(checker, &operands[1]) &&
           class_of(checker, operands[0].value)->size == class_of(checker, operands[1].value)->size;
  return instruction->opcode == M_COLLECT || instruction->opcode == M_EXTRACT || instruction->opcode == M_UNDEF;
}

static void define_value(struct checker *checker, vreg_id value, struct definition definition) {
  const struct register_class *class = class_of(checker, value);
  checker->definitions[value] = definition;
  checker->first_atoms[value] = checker->atoms.count;
  for (uint8_t unit = 0; unit < class->size; unit++)
    array_push(checker->arena, &checker->atoms, (struct atom){value, unit, unit_bytes(class)});
}

static void rename_atoms(struct checker *checker, const struct instruction *instruction) {
  const struct operand *operands = instruction_operands(checker->before, instruction);
  struct atom *atom = atoms_of(checker, operands[0].value), *end = atom + class_of(checker, operands[0].value)->size;
  for (unsigned i = 1; i < instruction->operand_count && atom < end; i++) {
    unsigned first = instruction->opcode == M_EXTRACT ? operands[2].value : 0;
    for (unsigned unit = first; unit < collected_units(checker->before, &operands[i]) && atom < end; unit++, atom++) {
      struct atom part =
          operands[i].kind == OPERAND_VREG ? atoms_of(checker, operands[i].value)[unit] : (struct atom){0};
      *atom = (struct atom){part.value, part.unit, (uint8_t)min_u32(part.bytes, atom->bytes)};
    }
  }
  for (; atom < end; atom++) atom->value = 0;
}

/* With one way in, a parameter is another name for its argument, which may be rematerialized in the block itself. */
static void rename_parameters(struct checker *checker, block_id id) {
  const struct machine_code *code = checker->before;
  const struct link *link = &checker->links.items[checker->first_links[id]];
  struct list params = code->blocks.items[id].params;
  for (uint32_t i = 0; link->from && !link->next && i < params.count; i++) {
    vreg_id param = code->vregs.items[params.first + i],
            argument = code->vregs.items[code->edges.items[link->edge].arguments + i];
    for (unsigned unit = 0; unit < class_of(checker, param)->size; unit++)
      atoms_of(checker, param)[unit] = argument ? atoms_of(checker, argument)[unit] : (struct atom){0};
  }
}

static void read_old_block(struct checker *checker, block_id id) {
  const struct machine_code *code = checker->before;
  const struct machine_block *block = &code->blocks.items[id];
  for (uint32_t i = 0; i < block->params.count; i++)
    define_value(checker, code->vregs.items[block->params.first + i], (struct definition){NULL, id, i});
  rename_parameters(checker, id);
  for (uint32_t i = block->first; i < block->end; i++) {
    const struct instruction *instruction = &code->instructions.items[i];
    const struct operand *operands = instruction_operands(code, instruction);
    if (instruction->operand_count) checker->by_operand[instruction->first_operand] = instruction;
    for (unsigned j = 0; j < instruction->def_count; j++)
      if (operands[j].kind == OPERAND_VREG)
        define_value(checker, operands[j].value, (struct definition){instruction, id, j});
    if (renames(checker, instruction)) rename_atoms(checker, instruction);
  }
}

/* NULL for one that allocation added, or that has no operands. */
static const struct instruction *old_instruction(const struct checker *checker, const struct instruction *instruction) {
  bool is_old = instruction->operand_count && instruction->first_operand < checker->before->operands.count;
  return is_old ? checker->by_operand[instruction->first_operand] : NULL;
}

/* Demands */

static bool repeats(const struct checker *checker, const struct instruction *copy, const struct instruction *old) {
  return old && old->flags & INSTRUCTION_REMAT && copy->opcode == old->opcode && copy->modifiers == old->modifiers &&
         copy->operand_count == old->operand_count &&
         memcmp(instruction_operands(checker->after, copy) + 1, instruction_operands(checker->before, old) + 1,
                (old->operand_count - 1U) * sizeof(struct operand)) == 0;
}

static void demand_at_start(struct checker *checker, struct demand demand) {
  uint32_t *atom =
      number_map_at(checker->arena, &checker->seen_atoms,
                    (uint64_t)demand.place << 32 | (checker->first_atoms[demand.atom.value] + demand.atom.unit));
  if (*atom == MAP_ABSENT) *atom = checker->seen_atoms.count;
  uint32_t *bytes = number_map_at(checker->arena, &checker->seen, (uint64_t)demand.block << 32 | *atom);
  if (*bytes != MAP_ABSENT && *bytes >= demand.atom.bytes) return;
  *bytes = demand.atom.bytes;
  array_push(checker->arena, &checker->demands, demand);
}

/* The source, of the current block, must be the atom. */
static void require(struct checker *checker, struct source source, struct atom atom) {
  if (!atom.value) return;
  const struct definition *definition = &checker->definitions[atom.value];
  if (source.origin == FROM_CLOBBER) reject(checker, "a live value is clobbered", atom.value);
  if (source.bytes < atom.bytes) reject(checker, "a part of a value is lost", atom.value);
  if (source.origin == FROM_INSTRUCTION) {
    const struct instruction *writer = &checker->after->instructions.items[source.instruction];
    const struct instruction *old = old_instruction(checker, writer);
    if (!(old ? old == definition->instruction : repeats(checker, writer, definition->instruction)) ||
        instruction_operands(checker->after, writer)[definition->index].reg + atom.unit != (int)source.place)
      reject(checker, "a live value is overwritten", atom.value);
  } else if (definition->instruction && definition->block == checker->block) {
    register_id arrives = instruction_operands(checker->before, definition->instruction)[definition->index].reg;
    if (definition->instruction->opcode != M_ENTRY || arrives + atom.unit != (int)source.place)
      reject(checker, "a use does not see its definition", atom.value);
  } else {
    demand_at_start(checker, (struct demand){checker->block, source.place, atom});
  }
}

static struct source source_of(const struct checker *checker, uint32_t place) {
  uint32_t index = number_map_get(&checker->written, (uint64_t)checker->block << 32 | place);
  return index == MAP_ABSENT ? (struct source){place, 0, FROM_START, WHOLE} : checker->sources.items[index];
}

static void write_place(struct checker *checker, uint32_t place, struct source source) {
  uint32_t *index = number_map_at(checker->arena, &checker->written, (uint64_t)checker->block << 32 | place);
  if (*index == MAP_ABSENT) {
    *index = checker->sources.count;
    array_push(checker->arena, &checker->sources, source);
  }
  checker->sources.items[*index] = source;
}

static void hand_back(struct checker *checker, struct demand demand) {
  const struct definition *definition = &checker->definitions[demand.atom.value];
  checker->block = demand.block;
  if (demand.block == ENTRY_BLOCK) reject(checker, "a value is used before it is defined", demand.atom.value);
  for (uint32_t i = checker->first_links[demand.block]; i; i = checker->links.items[i].next) {
    struct link link = checker->links.items[i];
    struct atom atom = demand.atom;
    if (definition->block == demand.block && !definition->instruction) {
      bool is_split = link.from >= checker->before->blocks.count;
      uint32_t edge = is_split ? checker->links.items[checker->first_links[link.from]].edge : link.edge;
      vreg_id argument = checker->before->vregs.items[checker->before->edges.items[edge].arguments + definition->index];
      if (!argument) continue;
      atom = atoms_of(checker, argument)[atom.unit];
      atom.bytes = (uint8_t)min_u32(atom.bytes, demand.atom.bytes);
    }
    checker->block = link.from;
    require(checker, source_of(checker, demand.place), atom);
  }
}

/* The new code */

static uint32_t place_of(const struct checker *checker, const struct operand *operand) {
  if (operand->kind == OPERAND_REGISTER) return operand->reg;
  return checker->target->register_count + operand->value * TUPLE_LIMIT;
}

static void check_written(const struct checker *checker, const struct operand *def, bool is_demanded) {
  const struct machine_code *code = checker->after;
  for (unsigned unit = def->reg; unit < def->reg + checker->target->classes[def->value].size; unit++) {
    if (!bitset_has(code->written.words, unit)) reject(checker, "a written register is not listed", 0);
    bool is_reserved =
        bitset_has(code->reserved.words, unit) || (unit == checker->target->frame_pointer && frame_needs_pointer(code));
    if (is_reserved && !is_demanded) reject(checker, "a reserved register is written", 0);
  }
}

static void run_move(struct checker *checker, const struct instruction *instruction) {
  const struct operand *operands = instruction_operands(checker->after, instruction);
  const struct register_class *class = &checker->target->classes[operands[0].value];
  bool stores = instruction->opcode == M_SPILL;
  uint32_t to = place_of(checker, &operands[stores]), from = place_of(checker, &operands[!stores]);
  if (operands[1].kind == OPERAND_SLOT &&
      checker->after->frame->slots.items[operands[1].value].size < class->spill_bytes)
    reject(checker, "a slot is too small", 0);
  struct source moved[2][TUPLE_LIMIT];
  for (unsigned i = 0; i < class->size; i++) {
    moved[0][i] = source_of(checker, from + i);
    moved[1][i] = source_of(checker, to + i);
    for (unsigned j = 0; j < 2; j++) moved[j][i].bytes = (uint8_t)min_u32(moved[j][i].bytes, unit_bytes(class));
  }
  for (unsigned i = 0; i < class->size; i++) {
    write_place(checker, to + i, moved[0][i]);
    if (instruction->opcode == M_SWAP) write_place(checker, from + i, moved[1][i]);
  }
}

static bool overlap(const struct checker *checker, const struct operand *a, const struct operand *b) {
  const struct register_class *classes = checker->target->classes;
  return a->reg < b->reg + classes[b->value].size && b->reg < a->reg + classes[a->value].size;
}

static void check_def(const struct checker *checker, const struct instruction *instruction, const struct operand *old,
                      unsigned index) {
  const struct operand *operands = instruction_operands(checker->after, instruction), *def = &operands[index];
  check_written(checker, def, old[index].reg);
  for (unsigned i = 0; i < instruction->operand_count; i++) {
    if (i == index || !is_checked(checker, &old[i]) || !overlap(checker, def, &operands[i])) continue;
    bool is_tied = old[i].flags & OPERAND_TIED && old[i].flags >> OPERAND_TIE_SHIFT == (int)index;
    bool is_demanded = old[i].reg && old[index].reg;
    if (!is_demanded && (i < instruction->def_count || (old[index].flags & OPERAND_EARLY && !is_tied)))
      reject(checker, "two operands share a register", old[index].value);
  }
}

static void check_operand(struct checker *checker, const struct instruction *instruction, const struct operand *old,
                          unsigned index) {
  const struct operand *operands = instruction_operands(checker->after, instruction), *operand = &operands[index];
  vreg_id value = old[index].value;
  const struct register_class *class = class_of(checker, value);
  if (operand->kind != OPERAND_REGISTER || operand->value != checker->before->classes.items[value])
    reject(checker, "an operand has no register of its class", value);
  bool is_tied = old[index].flags & OPERAND_TIED;
  if (is_tied && operand->reg != operands[old[index].flags >> OPERAND_TIE_SHIFT].reg)
    reject(checker, "tied operands differ", value);
  bool is_demanded = old[index].reg;
  for (unsigned i = instruction->def_count; index < instruction->def_count && i < instruction->operand_count; i++)
    is_demanded |= is_checked(checker, &old[i]) && old[i].flags & OPERAND_TIED && old[i].reg == operand->reg;
  if (old[index].reg ? operand->reg != old[index].reg
                     : !is_tied && !is_demanded && !bitset_has(class->starts.words, operand->reg))
    reject(checker, "an operand is in the wrong register", value);
  const struct site *site = instruction_site(checker->after, instruction);
  if (instruction->opcode == M_ASM && site && site->clobbers && !is_demanded && !is_tied &&
      bitset_has(site->clobbers->words, operand->reg))
    reject(checker, "an operand of an asm is in a register that it clobbers", value);

  if (index < instruction->def_count) check_def(checker, instruction, old, index);
  for (unsigned i = 0; index >= instruction->def_count && i < class->size; i++) {
    if (!bitset_has(checker->after->written.words, operand->reg + i))
      reject(checker, "a register that is read is not listed", value);
    require(checker, source_of(checker, operand->reg + i), atoms_of(checker, value)[i]);
  }
}

static void run_clobbers(struct checker *checker, const struct instruction *instruction) {
  const struct source lost = {.origin = FROM_CLOBBER};
  register_id clobbered = opcode_info(checker->target, instruction->opcode)->clobbers;
  if (clobbered) write_place(checker, clobbered, lost);
  const struct site *site = instruction_site(checker->after, instruction);
  for (uint32_t unit = 1; site && site->clobbers && unit < checker->target->register_count; unit++) {
    if (bitset_has(site->clobbers->words, unit)) {
      write_place(checker, unit, lost);
    } else if (instruction->opcode != M_ASM && checker->preserved_bytes[unit] != WHOLE) {
      struct source source = source_of(checker, unit);
      source.bytes = (uint8_t)min_u32(source.bytes, checker->preserved_bytes[unit]);
      write_place(checker, unit, source);
    }
  }
}

static void run_instruction(struct checker *checker, uint32_t index) {
  const struct instruction *instruction = &checker->after->instructions.items[index];
  const struct instruction *old = old_instruction(checker, instruction);
  const struct operand *operands = instruction_operands(checker->after, instruction);
  for (unsigned i = 0; !old && i < instruction->def_count; i++) check_written(checker, &operands[i], true);
  bool is_new_move =
      instruction->opcode >= M_COPY && instruction->opcode <= M_RELOAD && !(instruction->flags & INSTRUCTION_REMAT);
  if (old ? renames(checker, old) : is_new_move) {
    run_move(checker, instruction);
    return;
  }
  for (unsigned i = 0; old && i < instruction->operand_count; i++)
    if (is_checked(checker, &instruction_operands(checker->before, old)[i]))
      check_operand(checker, instruction, instruction_operands(checker->before, old), i);
  run_clobbers(checker, instruction);
  for (unsigned i = 0; i < instruction->def_count; i++) {
    if (operands[i].kind != OPERAND_REGISTER) continue;
    for (unsigned unit = operands[i].reg; unit < operands[i].reg + checker->target->classes[operands[i].value].size;
         unit++)
      write_place(checker, unit, (struct source){unit, index, FROM_INSTRUCTION, WHOLE});
  }
}

static uint32_t count_effects(const struct machine_code *code, const struct machine_block *block) {
  uint32_t count = 0;
  for (uint32_t i = block->first; i < block->end; i++) {
    unsigned opcode = code->instructions.items[i].opcode;
    count += opcode >= M_ASM &&
             opcode_info(code->target, opcode)->properties & (OPCODE_STORES | OPCODE_EFFECT | OPCODE_CALL);
  }
  return count;
}

static void run_block(struct checker *checker) {
  const struct machine_code *code = checker->after;
  const struct machine_block *block = &code->blocks.items[checker->block];
  for (uint32_t i = block->first; i < block->end; i++) run_instruction(checker, i);
  if (checker->block < checker->before->blocks.count &&
      count_effects(code, block) != count_effects(checker->before, &checker->before->blocks.items[checker->block]))
    reject(checker, "an effect is lost", 0);
}

static void link_block(struct checker *checker) {
  const struct machine_code *code = checker->after;
  const struct machine_block *block = &code->blocks.items[checker->block];
  for (uint32_t edge = block->first_edge; edge < block->first_edge + block->edge_count; edge++) {
    uint32_t *first = &checker->first_links[code->edges.items[edge].to];
    array_push(checker->arena, &checker->links, (struct link){checker->block, edge, *first});
    *first = checker->links.count - 1;
  }
}

/* Calls keep of a register just less than the narrowest class that dies in them. */
static void find_preserved_bytes(struct checker *checker) {
  const struct machine_target *target = checker->target;
  checker->preserved_bytes =
      memset(arena_raw(checker->arena, uint8_t, target->register_count), WHOLE, target->register_count);
  for (const struct register_class *class = target->classes + 1; class < target->classes + target->class_count;
       class ++)
    if (class->dies_in_calls)
      bitset_for_each (unit, class->starts.words, target->register_count)
        checker->preserved_bytes[unit] = (uint8_t)min_u32(checker->preserved_bytes[unit], unit_bytes(class) - 1U);
}

#define copy_array(arena, array)                                                                \
  ((array)->items = arena_copy(arena, (array)->items, (array)->count * sizeof *(array)->items), \
   (array)->capacity = (array)->count)

struct machine_code *remember_code(const struct machine_code *code) {
  struct machine_code *copy = arena_copy(code->arena, code, sizeof *code);
  copy_array(code->arena, &copy->instructions);
  copy_array(code->arena, &copy->operands);
  copy_array(code->arena, &copy->classes);
  copy_array(code->arena, &copy->blocks);
  copy_array(code->arena, &copy->edges);
  copy_array(code->arena, &copy->vregs);
  return copy;
}

void check_allocation(const struct machine_code *before, const struct machine_code *after, uint32_t banks) {
  struct arena *arena = after->arena;
  struct arena_mark mark = arena_mark(arena);
  struct checker checker = {
      before,
      after,
      after->target,
      arena,
      banks,
      .definitions = arena_new(arena, struct definition, before->classes.count),
      .first_atoms = arena_new(arena, uint32_t, before->classes.count),
      .by_operand = arena_new(arena, const struct instruction *, before->operands.count),
      .first_links = arena_new(arena, uint32_t, after->blocks.count),
  };
  array_push(arena, &checker.links, (struct link){0});
  find_preserved_bytes(&checker);
  for (checker.block = ENTRY_BLOCK; checker.block < after->blocks.count; checker.block++) link_block(&checker);
  for (block_id id = ENTRY_BLOCK; id < before->blocks.count; id++) read_old_block(&checker, id);
  for (checker.block = ENTRY_BLOCK; checker.block < after->blocks.count; checker.block++) run_block(&checker);
  for (uint32_t step = 0; checker.demands.count && step < STEP_LIMIT; step++)
    hand_back(&checker, array_pop(&checker.demands));
  arena_rewind(arena, mark);
}
