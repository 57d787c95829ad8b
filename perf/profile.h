/* What a run spent its time on. A worker records one of these, and the report tools read one back from JSON. Times
 * are in nanoseconds from the start of the run. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/map.h"

/* X(name, spelling): a function's phases. "prepare" and "refine" are a target's own passes around selection. */
#define LISTED_PHASES(X)  \
  X(LOWER, "lower")       \
  X(COMBINE, "combine")   \
  X(LOOPS, "loops")       \
  X(LEGALIZE, "legalize") \
  X(PREPARE, "prepare")   \
  X(SELECT, "select")     \
  X(REFINE, "refine")     \
  X(ALLOCATE, "allocate") \
  X(LAYOUT, "layout")
#define PHASES(X) X(DECODE, "decode") LISTED_PHASES(X) X(EMIT, "emit")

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

/* In JSON each record is a list: its strings, then its numbers, both in the order given here. */

struct task_record {
  uint64_t kind, worker, module, batch, start, duration, was_stolen;
};

struct function_record {
  struct span name, source_file;
  uint64_t source_line, worker, module, start;
  uint64_t instructions_in, instructions_out, code_bytes, arena_bytes;
  uint64_t phases[PHASE_COUNT];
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
  struct name_map count_indices;
};

enum { PROFILE_VERSION = 1 };

/* The strings and the numbers in a type of record. */
struct record_shape {
  const char *key;
  size_t size, strings;
};
extern const struct record_shape module_shape, task_shape, function_shape, count_shape;

/* Adds to the count of that group and name, which is made, with copies of the two, if it is new. Returns its index. */
uint32_t profile_count(struct profile *profile, struct count_record count);

/* Adds the records of another, whose workers and modules are renumbered from the given ones. Strings are shared. */
void profile_absorb(struct profile *profile, const struct profile *other, uint64_t first_worker, uint64_t first_module);

void profile_write(const struct profile *profile, struct buffer *json);

static inline uint64_t function_time(const struct function_record *function) {
  uint64_t total = 0;
  for (unsigned i = 0; i < PHASE_COUNT; i++) total += function->phases[i];
  return total;
}
