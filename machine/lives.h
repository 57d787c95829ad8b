/* Where the values of SSA code live, roughly and in linear time, for passes that weigh register pressure.
 *
 * A value counts as live from its definition to its last use in the order of the code, or to the end of a loop that it
 * enters. That is too much only for a value that one arm of a branch leaves to the other. As in the allocator, a part
 * of a tuple takes no register of its own, and the units of a tuple that is only taken apart die one by one. */
#pragma once

#include "machine/target.h"

struct life {
  uint32_t def; /* the instruction; of a parameter, the one before its block */

  /* Twice the last instruction that reads it, plus one if it lives on after that; 0 if it holds nothing. */
  uint32_t last;
  uint32_t reads; /* of the registers that it holds; a loop's next turn counts as one of its parameters */
  block_id block;

  /* The lives whose registers it lies in: its own, its units', or those of the tuple that it is a part of. */
  uint32_t first_holder;
  uint8_t holder_count;

  uint8_t size, bank;
  bool is_read_whole;
  vreg_id passed_to; /* a parameter of a loop's header that it becomes */
  uint32_t mark;     /* zero, and the caller's to use */
};

/* By virtual register, and then for the units of tuples. */
struct lives {
  struct life *items;
  uint32_t count;
};

/* In scratch memory. The blocks' instructions must lie in the order of the blocks, as selection leaves them. */
struct lives find_lives(const struct machine_code *code);

/* The same, but right only within the `wanted` blocks, which are in order, and the loops around them. The code must be
 * as selection leaves it, and take no value apart with M_EXTRACT. */
struct lives find_lives_around(const struct machine_code *code, index_array wanted);

/* The first instruction after which the most registers of a bank are live. */
struct peak {
  uint32_t at, live;
};

struct peak find_peak(const struct machine_code *code, struct lives lives, unsigned bank);
