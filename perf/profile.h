/* What a run spent its time on. A worker records one of these, and the report tools read one back from JSON. Times
 * are in nanoseconds. A `start` and a `duration` are the wall clock's, from the start of the run; all others count only
 * the thread's own work. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/map.h"

/* X(name, spelling): a function's phases. "prepare" and "refine" are a target's own passes around selection. */
#define PHASES(X)         \
  X(DECODE, "decode")     \
  X(LOWER, "lower")       \
  X(COMBINE, "combine")   \
  X(LOOPS, "loops")       \
  X(LEGALIZE, "legalize") \
  X(PREPARE, "prepare")   \
  X(SELECT, "select")     \
  X(REFINE, "refine")     \
  X(ALLOCATE, "allocate") \
  X(LAYOUT, "layout")     \
  X(EMIT, "emit")

enum phase {
#define X(name, spelling) PHASE_##name,
  PHASES(X)
#undef X
      PHASE_COUNT
};

/* Only TASK_COMPILE runs side by side within a module. */
enum task_kind { TASK_INDEX, TASK_COMPILE, TASK_COMMIT, TASK_FINISH, TASK_KINDS };

extern const char *const phase_names[PHASE_COUNT];
extern const char *const task_names[TASK_KINDS];

/* In JSON each record is a list: its strings, then its numbers, both in the order given here. What the first
 * release lacked is under keys of its own, so that its records keep their length. */

struct task_record {
  uint64_t kind, worker, module, batch, start, duration, was_stolen;
  uint64_t time; /* under "task_times" */
};

struct function_record {
  struct span name, source_file;
  uint64_t source_line, worker, module, start;
  uint64_t instructions_in, instructions_out, code_bytes, arena_bytes;
  uint64_t phases[PHASE_COUNT];

  /* Under "function_times". */
  uint64_t duration;
  uint32_t first_pass, pass_count; /* in `pass_times`, in the order in which they ran */
};

/* A pass with a name other than its phase's. The rest of a phase's time is that of the pass named like it. */
struct pass_record {
  struct span name;
  uint64_t phase;
};

struct pass_time {
  uint64_t pass, time;
};

/* `struct dagmill_kernel` says what they are. */
#define KERNEL_FIGURES(X) \
  X(wave_size)            \
  X(sgprs)                \
  X(vgprs)                \
  X(agprs)                \
  X(occupancy)            \
  X(lds_bytes)            \
  X(scratch_bytes)        \
  X(has_dynamic_stack)    \
  X(sgpr_spills)          \
  X(vgpr_spills)          \
  X(sgpr_loop_spills)     \
  X(vgpr_loop_spills)

struct kernel_figures {
#define X(figure) uint64_t figure;
  KERNEL_FIGURES(X)
#undef X
};

struct kernel_record {
  struct span name;
  uint64_t module;
  struct kernel_figures figures;
};

/* A rule, with its "file:line" as `group`; or a kind of event, which is never `tried`. */
struct count_record {
  struct span group, name;
  uint64_t tried, count;
};

struct profile {
  struct arena *arena;
  uint64_t threads, wall_time, cpu_time;
  ARRAY(struct span) modules;
  ARRAY(struct task_record) tasks;
  ARRAY(struct function_record) functions;
  ARRAY(struct count_record) counts;
  ARRAY(struct pass_record) passes;
  ARRAY(struct pass_time) pass_times;
  ARRAY(struct kernel_record) kernels;
  struct name_map count_indices, pass_indices[PHASE_COUNT];
  bool has_wall_times; /* in place of the threads' own, as the first release recorded */
};

enum { PROFILE_VERSION = 1 };

/* The strings and the numbers in a type of record. */
struct record_shape {
  const char *key;
  size_t size, strings;
  size_t listed; /* the bytes of it that its list holds */
};
extern const struct record_shape module_shape, task_shape, function_shape, count_shape, pass_shape, kernel_shape;

/* Adds to the count of that group and name, which is made, with copies of the two, if it is new. Returns its index. */
uint32_t profile_count(struct profile *profile, struct count_record count);

/* The index of that pass, which is added if it is new. Its name is not copied. */
uint32_t profile_pass(struct profile *profile, struct pass_record pass);

/* Adds the records of another, whose workers and modules are renumbered from the given ones. Strings are shared. */
void profile_absorb(struct profile *profile, const struct profile *other, uint64_t first_worker, uint64_t first_module);

void profile_write(const struct profile *profile, struct buffer *json);

static inline uint64_t function_time(const struct function_record *function) {
  uint64_t total = 0;
  for (unsigned i = 0; i < PHASE_COUNT; i++) total += function->phases[i];
  return total;
}
