/* The instruction scheduler; docs/scheduling.md gives the design. */
#pragma once

#include "machine/target.h"

enum { UNIT_LIMIT = 6, MEMORY_LIMIT = 3 };

/* The scheduler's own. */
enum { SPREAD_UNIT = UNIT_LIMIT - 1 };

/* The scheduler counts live registers in two sets: those of bank 0, and those of all others. */
enum { PRESSURE_SETS = 2 };

enum timing_role {
  ROLE_PLAIN,
  ROLE_BOUNDARY, /* nothing moves across it */
  ROLE_BARRIER,  /* its one operand is the set of kinds that may not move across it */

  /* Its operands are a set of kinds, a count and a sequence's number. So many of the instructions before it follow
   * those of the sequence's earlier groups. */
  ROLE_GROUP,

  /* Its operands are two sets of kinds. The region's instructions of the second are spread among those of the first. */
  ROLE_SPREAD
};

/* How an instruction runs. Times are in any unit that the processor's table keeps to. */
struct timing {
  uint16_t latency;                /* until its result can be read */
  uint8_t issue;                   /* until the next instruction can start; 0 if it makes no code */
  uint8_t lead;                    /* how much sooner than others it needs its inputs */
  uint8_t unit;                    /* below SPREAD_UNIT; 0 is never busy */
  uint8_t busy;                    /* until that unit takes another */
  uint8_t kind;                    /* one bit or none, for the sets that roles name */
  uint8_t memories : MEMORY_LIMIT; /* a bit for each memory that it may touch or, as an effect, keeps in order */
  uint8_t awaits : 2;              /* of those, the ones whose earlier accesses an effect waits for */
  uint8_t role : 3;                /* enum timing_role; only of an effect, or of a write to a reserved register */
};

struct pipeline {
  struct timing (*timing)(const struct machine_code *code, const struct instruction *instruction);

  /* How many registers of a set a function may keep live at no more cost than if it kept `needed`. That is fewer than
   * `needed` if those do not fit. */
  uint32_t (*room)(const struct machine_code *code, unsigned set, uint32_t needed);

  /* Optional: the registers of a set that hiding latencies is worth beyond the `needed` ones, even at a cost. */
  uint32_t (*slack)(const struct machine_code *code, unsigned set, uint32_t needed);

  /* Optional: may change the code so that it needs fewer registers of the last set, and returns whether it did. */
  bool (*economize)(struct machine_code *code, uint32_t needed);

  /* Blocks that run less often than this, for each run of the function, keep their order, and so do those of fewer
   * instructions than `shortest`. */
  float least_frequency;
  uint8_t shortest;

  /* An innermost loop need not count the values that it does not read, if those alone fill the room: the allocator
   * stores them before it starts. A short region that still has far too many live keeps its order. */
  bool spills_around_loops;

  /* The registers that a long move must leave to short ones. */
  uint8_t reserve[PRESSURE_SETS];

  /* Where a region needs more than there are, the registers that short moves may add to that. Each spills one more
   * value that lies idle, and may hide the latency of all the region's loads. */
  uint8_t overdraft[PRESSURE_SETS];
};

/* Reorders each block of SSA code: for fewer live registers where they do not fit, and then to hide latencies.
 * Returns the most registers of the last set that are then live. */
uint32_t schedule_code(struct machine_code *code, const struct pipeline *pipeline);

/* After allocation: starts spills and reloads sooner, where `timing` gives them a latency. */
void lift_reloads(struct machine_code *code, const struct pipeline *pipeline);
