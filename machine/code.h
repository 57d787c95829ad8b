/* A function as machine instructions. Selection makes it in SSA form over virtual registers, with block parameters;
 * allocation leaves only real registers; the target then expands and encodes it. */
#pragma once

#include "dag/alias/alias.h"

/* A virtual register, numbered from 1. */
typedef uint32_t vreg_id;

enum operand_kind {
  OPERAND_NONE,
  OPERAND_VREG,      /* `value`; a nonzero `reg` demands that register here */
  OPERAND_REGISTER,  /* `reg`. Before allocation only a reserved one. After it, `value` is the register class. */
  OPERAND_IMMEDIATE, /* `value`, signed */
  OPERAND_SYMBOL,    /* symbols[value]; `reg` is the target's relocation modifier */
  OPERAND_SLOT,      /* the base of a memory operand, frame slot `value`; an immediate offset comes next */
  OPERAND_SITE       /* frame->sites[value]: the last operand of a call or an asm, which gives its clobbers */
};

enum operand_flag {
  OPERAND_EARLY = 1 << 0, /* a definition that shares no register with a use, unless tied to it */
  OPERAND_TIED = 1 << 1,  /* a use that takes the register of definition `flags >> OPERAND_TIE_SHIFT` */
  OPERAND_TIE_SHIFT = 3
};

/* Bit-fields, so that it is built and copied as one word: a load stalls on bytes from several recent stores. */
struct operand {
  uint32_t kind : 8, flags : 8, reg : 16, value : 32;
};

struct instruction {
  uint16_t opcode;
  uint16_t operand_count;
  uint8_t def_count;  /* the definitions come first */
  uint8_t flags;      /* INSTRUCTION_* */
  uint16_t modifiers; /* the target's */
  uint32_t first_operand;
  uint32_t location;  /* as in the graph */
  uint32_t footprint; /* of a load or a store: one more than an index in `footprints`, or 0; see alias.h */
};

enum instruction_flag {
  INSTRUCTION_REMAT = 1 << 0,   /* it has one definition and reads no virtual register, so may be repeated anywhere */
  INSTRUCTION_ORDERED = 1 << 1, /* a volatile or atomic access */
  INSTRUCTION_IN_ALL_LANES = 1 << 2 /* on a GPU: the inactive lanes run it too */
};

/* The opcodes that every target has; its own follow. */
enum {
  M_ENTRY,   /* the entry block's first instruction: defines the arguments, in their registers */
  M_UNDEF,   /* defines a register with nothing in particular */
  M_COPY,    /* to, from; the two may be in different banks */
  M_COLLECT, /* tuple, its parts from the lowest. Allocation turns it into copies. */
  M_EXTRACT, /* part, tuple, the part's first unit as an immediate. Likewise. */
  M_SWAP,    /* from allocation: two registers of one class, both definitions */
  M_SPILL,   /* from allocation: register, slot, offset */
  M_RELOAD,  /* likewise */
  M_ASM,     /* outputs, then an operand for each input of the site, then the site; may end a block */
  M_JUMP,    /* ends a block that has one edge */
  M_UNREACHABLE,
  M_FIRST_TARGET
};

enum opcode_property {
  OPCODE_LOADS = 1 << 0,
  OPCODE_STORES = 1 << 1,
  OPCODE_EFFECT = 1 << 2, /* anything else that operands do not show */
  OPCODE_CALL = 1 << 3,
  OPCODE_RETURN = 1 << 4,     /* or a tail call: the epilogue goes before it */
  OPCODE_EARLY_DEFS = 1 << 5, /* selection marks its definitions OPERAND_EARLY */
  OPCODE_TIES_LAST = 1 << 6,  /* selection ties its last operand to its first definition */
  OPCODE_COMMUTES = 1 << 7,   /* in its first two uses */
  OPCODE_IS_PAIR = 1 << 8,    /* it expands to two instructions */
  OPCODE_FIRST_TARGET_PROPERTY = 1 << 9
};

/* A target has up to this many special registers, such as a condition bit or the mask of active lanes. Rows read and
 * write them without an operand. One that is not kept for good lives only within a block. */
enum { SPECIAL_LIMIT = 8 };

/* The head of each row of a target's instruction table. */
struct opcode_info {
  const char *name;
  uint32_t properties;
  register_id clobbers;  /* an allocated register that it destroys without naming it, or NO_REGISTER */
  uint8_t reads, writes; /* a bit for each special register */
};

struct machine_edge {
  block_id to;
  uint32_t arguments; /* where they start in `vregs`: one for each parameter of `to`, 0 if undefined */
  uint32_t probability;
};

/* Its last instruction is its terminator, and names no block: a conditional branch takes edge 0 if its condition
 * holds, and else edge 1. A terminator defines values only if it is each successor's one predecessor. */
struct machine_block {
  uint32_t first, end; /* instructions */
  struct list params;  /* in `vregs` */
  uint32_t first_edge, edge_count;
  struct list table; /* of a table jump, in `words`: the edge, counted from first_edge, for each index */
  symbol_ref table_label;
  symbol_ref label;
  block_id dominator, loop, outer_loop; /* as in the graph */
  uint32_t loop_depth;
  float frequency;
  bool is_cold;
  bool splits_edge; /* from allocation: it holds the copies of an edge from its dominator */

  /* From layout. The prologue goes at the start of each block that opens the frame, and never runs twice. A frameless
   * block runs before it: it names no slot and no callee-saved register, and returns without an epilogue. */
  bool opens_frame, is_frameless;
  struct list debug_spans; /* from layout, in `debug_spans`; none reaches out of the block */
};

struct symbol_use {
  symbol_ref symbol;
  int32_t offset;
};

/* From the instruction `position` on, a piece of a variable is in `place`; see struct debug_value. */
struct machine_debug_value {
  uint32_t position;
  struct operand place; /* a virtual register, an immediate, a slot's address, or none */
  uint32_t record, bit_offset, bits;

  /* To be set before allocation; 0 has it ignored. It replaces the earlier values of its variable whose bits it
   * meets, and one with no `bits` meets them all. */
  uint32_t variable;
  block_id last_block; /* of the variable's scope; later blocks forget it */

  uint32_t spilled_to; /* from allocation: one more than a slot that holds it as well, or 0 */
};

/* Where a variable is: in a register, in the slot that is so far past FIRST_SLOT_PLACE, or where its debug value says,
 * which is an immediate or a slot's address. */
typedef uint32_t place_id;
enum { CONSTANT_PLACE = NO_REGISTER, FIRST_SLOT_PLACE = REGISTER_LIMIT };

/* While the instructions from `first` to `end` are about to run, the piece of debug_values[value] is in `place`. */
struct debug_span {
  uint32_t first, end;
  uint32_t value;
  place_id place;
};

struct machine_code {
  ARRAY(struct instruction) instructions;
  ARRAY(struct operand) operands;
  ARRAY(struct machine_block) blocks; /* from selection in the graph's order, with block 0 unused */
  ARRAY(struct machine_edge) edges;
  ARRAY(uint8_t) classes; /* by virtual register, which selection numbers in the order of their definitions */
  index_array vregs, words;
  ARRAY(struct symbol_use) symbols;
  ARRAY(struct footprint) footprints;
  struct alias_context aliases;
  ARRAY(struct machine_debug_value) debug_values; /* by position */
  bool has_calls, is_irreducible;

  struct function *function;
  struct frame *frame; /* the function's */
  const struct machine_target *target;
  struct arena *arena;

  struct register_set reserved; /* not to be allocated in this function, such as those past a limit */
  bool has_no_caller;           /* so callee-saved registers cost it nothing */

  /* From allocation. */
  struct register_set written; /* every register that holds some value or that an asm clobbers */

  /* From layout: the blocks to emit, in order. */
  index_array order;
  ARRAY(struct debug_span) debug_spans;

  struct emitted_code *emitted; /* NULL without debug information; see debug/emitted.h */
};

static inline struct operand *instruction_operands(const struct machine_code *code,
                                                   const struct instruction *instruction) {
  return code->operands.items + instruction->first_operand;
}

/* Of a call or an asm; NULL for any other instruction. */
static inline const struct site *instruction_site(const struct machine_code *code,
                                                  const struct instruction *instruction) {
  if (!instruction->operand_count) return NULL;
  const struct operand *last = instruction_operands(code, instruction) + instruction->operand_count - 1;
  return last->kind == OPERAND_SITE ? &code->frame->sites.items[last->value] : NULL;
}

static inline float edge_frequency(const struct machine_code *code, const struct machine_block *from, uint32_t edge) {
  return from->frequency * (float)code->edges.items[edge].probability / CERTAIN;
}

static inline struct operand vreg_operand(vreg_id id) { return (struct operand){OPERAND_VREG, 0, NO_REGISTER, id}; }
static inline struct operand slot_operand(uint32_t slot) { return (struct operand){OPERAND_SLOT, 0, 0, slot}; }
static inline struct operand register_operand(register_id reg) { return (struct operand){OPERAND_REGISTER, 0, reg, 0}; }
static inline struct operand immediate_operand(int64_t value) {
  return (struct operand){OPERAND_IMMEDIATE, 0, 0, (uint32_t)value};
}

/* Two arguments: the operands, and their count. */
#define OPERAND_LIST(...) (const struct operand[]){__VA_ARGS__}, COUNT_OF(((const struct operand[]){__VA_ARGS__}))

/* A key that sorts larger weights first. */
static inline uint32_t heaviest_first(float weight) {
  uint32_t bits = 0;
  if (weight > 0) memcpy(&bits, &weight, sizeof bits);
  return (bits >> 16) ^ 0x7fff;
}

/* The arrays that the code holds at one time. A pass may replace any of them and go on reading the old one, as the
 * driver gives back what the code no longer holds once the pass is over. */
struct code_memory {
  struct room arrays[8];
};

struct code_memory code_memory(const struct machine_code *code);

/* Retires the arrays of `before` that are not in `now`. */
void retire_code_memory(struct arena *arena, const struct code_memory *before, const struct code_memory *now);

/* Writes all blocks anew, in their order. `rewrite` appends an old instruction to the code, and any others around it.
 */
void rewrite_instructions(struct machine_code *code,
                          void (*rewrite)(void *context, struct instruction old, uint32_t block_start), void *context);

void machine_print(const struct machine_code *code, struct buffer *out);
