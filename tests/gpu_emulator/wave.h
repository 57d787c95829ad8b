/* A wavefront. Every instruction takes effect at once; the files that check it refuse code that could tell. */
#pragma once

#include "listing.h"

enum { MAX_LANES = 64, TRACKED_CALLS = 256, GDS_BYTES = 4096, SYNC_RESOURCES = 64, NAMED_BARRIERS = 16 };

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
  uint8_t gds[GDS_BYTES];
  int32_t sync_counters[SYNC_RESOURCES];
};

/* Operations that finish in order are numbered from 1. The others are known to be done only when a counter is 0. */
struct pending {
  const struct instruction *instruction;
  unsigned counters;
  uint64_t issued_at, number[COUNTER_COUNT];
};

struct waits {
  uint64_t issued;
  struct {
    uint64_t issued, finished, emptied_at;
  } counters[COUNTER_COUNT];
  struct pending registers[REGISTER_COUNT], last, last_load, last_scratch;
  struct pending last_gds; /* which has yet to read its VGPRs and EXEC */
};

typedef unsigned __int128 sgpr_set;

struct hazards {
  struct moment {
    uint32_t wait_states, valu, transcendentals;
    uint32_t drains; /* instructions that wait for all vector results */
    uint32_t exec_writes;
  } now;
  struct event {
    const struct instruction *instruction;
    struct moment after;
  } writes[REGISTER_COUNT], slow_reads[REGISTER_COUNT], leaders[MAX_HAZARDS];
  uint64_t led;                /* the rows that have a leader */
  uint32_t ended[MAX_HAZARDS]; /* when an instruction last ended each row's hazard */
  struct sgpr_hazards {
    sgpr_set exposed, by_salu, by_valu; /* those whose next write is late, and those with a late write */
    unsigned nops;
  } sgprs;
  const struct instruction *previous, *clause[5];
  unsigned clause_length;
};

/* Of writable memory, for each SGPR. */
struct scalar_loads {
  sgpr_set in_flight;
  uint64_t invalidated_at, addresses[SGPR_COUNT];
  const struct instruction *conflicts[SGPR_COUNT];
};

struct workgroup {
  uint32_t id[3], serial; /* the serial number counts from 1 */
  struct wave *waves;
  unsigned wave_count;
  uint8_t *lds;
  uint64_t scalar_loaders; /* the waves that may have scalar loads in flight */
  struct lds_fill {
    const struct wave *issuer;
    struct pending load;
  } * fills; /* for each word of LDS, from the first load into it */
  struct named_barrier {
    unsigned members, signals;
  } barriers[1 + NAMED_BARRIERS];
};

enum wave_state { RUNNING, AT_BARRIER, AT_NAMED_BARRIER, AT_WAVE_SYNC, ENDED };

/* Fields of the mode register. */
enum { MODE_ROUND = 0, MODE_DENORMALS = 4, MODE_DX10_CLAMP = 8, MODE_IEEE = 9, MODE_SATURATE = 23, MODE_INDEXING = 27 };
enum { KEEP_DENORMALS = 3 };

struct wave {
  struct dispatch *dispatch;
  const struct chip *chip;
  struct workgroup *group;
  uint32_t index, barriers_signalled, barriers_passed;
  unsigned joined_barrier, awaited_resource;
  bool has_joined_barrier_opened;
  enum wave_state state;
  uint64_t pc; /* already past `current` while that runs */
  const struct instruction *current;
  uint32_t mode;
  uint8_t *scratch;
  uint64_t scratch_address;
  struct waits waits;
  struct hazards hazards;
  struct scalar_loads scalar_loads;
  unsigned call_depth;
  struct {
    uint64_t return_address, exec;
  } calls[TRACKED_CALLS];
  uint32_t scalars[FIRST_VGPR];
  uint32_t vectors[REGISTER_COUNT - FIRST_VGPR][MAX_LANES];
};

/* Ends the process, naming the current instruction and the reason. */
_Noreturn void refuse(const struct wave *wave, const char *format, ...) __attribute__((format(printf, 2, 3)));

const char *register_name(unsigned number);

/* Runs until the wave ends, reaches a barrier or has run `budget` instructions. */
void wave_run(struct wave *wave, unsigned budget);

void trace(struct wave *wave, const struct instruction *instruction);

/* Each refuses the instruction or records it. The first calls the others. */
void check_instruction(struct wave *wave, const struct instruction *instruction);
void track_waits(struct wave *wave, const struct instruction *instruction);
void track_hazards(struct wave *wave, const struct instruction *instruction);
void track_forwarding(struct wave *wave, const struct instruction *instruction);
void track_errata(struct wave *wave, const struct instruction *instruction);

/* Refuses `wave`'s instruction, which does `verb` to `subject`, unless `issuer` has waited for the operation. */
void require_finished(const struct wave *wave, const struct wave *issuer, const struct pending *pending,
                      const char *verb, const char *subject);

/* synchronize.c. Returns whether any wave can go on. */
bool open_barriers(struct workgroup *group);

/* races.c */
void note_scalar_load(struct wave *wave, const struct operand *result, uint64_t address);
void note_global_store(struct wave *wave, struct region *region, uint64_t address, const void *data, unsigned size);
void check_scalar_result(const struct wave *wave, unsigned number);
void note_lds_fill(struct wave *wave, uint64_t address, unsigned size);
void check_lds_fills(const struct wave *wave, uint64_t address, unsigned size, bool storing);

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

/* Up to 64 bits, from bit `start` of an operand of any length. They span at most two registers. */
static inline uint64_t read_bits(struct wave *wave, const struct operand *operand, unsigned lane, unsigned start,
                                 unsigned bits) {
  if (!operand->count) return field(operand->constant, start % 64, bits);
  uint64_t words = *word_of(wave, operand, start / 32, lane);
  if (start % 32 + bits > 32) words |= (uint64_t)*word_of(wave, operand, start / 32 + 1, lane) << 32;
  return field(words, start % 32, bits);
}

static inline void write_bits(struct wave *wave, const struct operand *operand, unsigned lane, unsigned start,
                              unsigned bits, uint64_t value) {
  struct operand words = {operand->first + start / 32, .count = start % 32 + bits > 32 ? 2 : 1};
  write_operand(wave, &words, lane, with_field(read_operand(wave, &words, lane), start % 32, bits, value));
}

/* The two bits of a mode field that govern floats of a width. */
static inline unsigned float_mode(const struct wave *wave, unsigned mode_field, unsigned width) {
  return field(wave->mode, mode_field + (width == 32 ? 0 : 2), 2);
}
