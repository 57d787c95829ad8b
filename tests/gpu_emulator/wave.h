/* A wavefront. Every instruction takes effect at once; waits.c and hazards.c refuse code that could tell. */
#pragma once

#include "listing.h"

enum { MAX_LANES = 64, TRACKED_CALLS = 256 };

struct options {
  bool trace;
  uint64_t max_instructions; /* for each launch */
};

/* One launch of a kernel. */
struct dispatch {
  const struct options *options;
  const struct code_object *object;
  const struct listing *listing;
  struct kernel kernel;
  struct memory memory;
  uint32_t dimensions, grid[3], workgroup[3];
  uint64_t offset[3], kernarg_address, packet_address, queue_address;
  uint64_t lds_size, scratch_size; /* for each workgroup, and each lane */
  unsigned sgprs, vgprs, agprs;    /* that the descriptor grants */
  uint64_t executed;
};

enum counter { VM_COUNTER, LGKM_COUNTER, COUNTER_COUNT };

/* Operations that finish in order are numbered from 1. The others are known to be done only when a counter is 0. */
struct waits {
  struct {
    uint64_t issued, finished, times_empty;
  } counters[COUNTER_COUNT];
  struct pending_load {
    const struct instruction *load;
    uint64_t number[COUNTER_COUNT], times_empty[COUNTER_COUNT];
  } registers[REGISTER_COUNT];
};

struct hazards {
  struct moment {
    uint64_t wait_states, valu, transcendentals, drains;
  } now;
  struct event {
    const struct instruction *instruction;
    struct moment after;
  } writes[REGISTER_COUNT], slow_reads[REGISTER_COUNT], setreg, last_valu;
  const struct instruction *clause[5];
  unsigned clause_length;
};

enum wave_state { RUNNING, AT_BARRIER, ENDED };

/* Fields of the mode register. */
enum { MODE_ROUND = 0, MODE_DENORMALS = 4, MODE_DX10_CLAMP = 8, MODE_IEEE = 9, MODE_INDEXING = 27 };

struct wave {
  struct dispatch *dispatch;
  const struct chip *chip;
  uint32_t workgroup[3], index;
  enum wave_state state;
  uint64_t pc; /* already past `current` while that runs */
  const struct instruction *current;
  bool scc;
  uint32_t mode;
  uint8_t *lds, *scratch;
  uint64_t scratch_address;
  unsigned call_depth;
  struct {
    uint64_t return_address, exec;
  } calls[TRACKED_CALLS];
  struct waits waits;
  struct hazards hazards;
  uint32_t scalars[FIRST_VGPR];
  uint32_t vectors[REGISTER_COUNT - FIRST_VGPR][MAX_LANES];
};

/* Ends the process, naming the current instruction and the reason. */
_Noreturn void refuse(const struct wave *wave, const char *format, ...) __attribute__((format(printf, 2, 3)));

struct register_name {
  char text[24];
};
struct register_name register_name(unsigned number);

/* Runs until the wave ends, reaches a barrier or has run `budget` instructions. */
void wave_run(struct wave *wave, unsigned budget);

/* Checks all code without running it, along the paths that fall through. Returns how many instructions cannot run. */
size_t check_listing(const struct code_object *object, const struct listing *listing);

/* Each refuses the instruction or records it. */
void track_waits(struct wave *wave, const struct instruction *instruction);
void track_hazards(struct wave *wave, const struct instruction *instruction);

/* The wait states that gfx90a and gfx942 need between an MFMA and the use of a register that it writes. */
unsigned matrix_latency(const struct chip *chip, const struct instruction *writer, const struct instruction *user,
                        const struct operand *operand);

static inline uint64_t scalar_pair(const struct wave *wave, unsigned first) {
  return wave->scalars[first] | (uint64_t)wave->scalars[first + 1] << 32;
}

static inline uint64_t active_lanes(const struct wave *wave) {
  return scalar_pair(wave, EXEC) & low_mask(wave->chip->lanes);
}

#define for_each_lane(lane, mask)                                                                           \
  for (uint64_t lane##s_left = (mask), (lane); lane##s_left && ((lane) = __builtin_ctzll(lane##s_left), 1); \
       lane##s_left &= lane##s_left - 1)

/* The index-th register of an operand. Scalars ignore the lane. */
static inline uint32_t *word_of(struct wave *wave, const struct operand *operand, unsigned index, unsigned lane) {
  unsigned number = operand->first + index;
  return number < FIRST_VGPR ? &wave->scalars[number] : &wave->vectors[number - FIRST_VGPR][lane];
}

/* Up to 64 bits, without modifiers. */
static inline uint64_t read_operand(struct wave *wave, const struct operand *operand, unsigned lane) {
  if (!operand->count) return operand->constant;
  return *word_of(wave, operand, 0, lane) | (operand->count > 1 ? (uint64_t)*word_of(wave, operand, 1, lane) << 32 : 0);
}

static inline void write_operand(struct wave *wave, const struct operand *operand, unsigned lane, uint64_t value) {
  if (operand->count > 0) *word_of(wave, operand, 0, lane) = (uint32_t)value;
  if (operand->count > 1) *word_of(wave, operand, 1, lane) = value >> 32;
}

/* The two bits of a mode field that govern floats of a width. */
static inline unsigned float_mode(const struct wave *wave, unsigned mode_field, unsigned width) {
  return field(wave->mode, mode_field + (width == 32 ? 0 : 2), 2);
}
