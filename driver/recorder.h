/* Records a run's profile. Each worker has a recorder of its own, and none while nobody asked for a profile. */
#pragma once

#include "isel/pass.h"
#include "rules/support.h"

enum { RULE_SLOTS = 4096 };

/* Of a thread. Asking for its CPU time is a system call, so the wall clock stands in while laps are too short to hold a
 * wait. */
struct stopwatch {
  uint64_t lap_start;
  uint64_t wall, cpu; /* when both were last read */
};

/* What is kept for a function until its group ends. */
struct turns {
  int64_t kept_bytes;
  ARRAY(struct pass_time) passes;
};

struct recorder {
  struct rule_log log; /* first, so that its hooks can find the rest */
  struct arena arena;
  struct profile profile;
  struct event_counter counter;
  uint64_t origin;
  struct task_record task; /* in progress */
  struct stopwatch stopwatch;

  /* Of the group in progress, whose records are the profile's last. */
  uint32_t group_first;
  uint64_t group_start, arena_at_start;
  bool is_in_group;
  ARRAY(struct turns) turns; /* by function; they keep their arrays for the next group */

  struct number_map passes; /* from a pass's address to the profile's */
  struct number_map events; /* to the profile's counts */
  struct rule_slot {
    const struct rule *rule;
    uint64_t declined, fired;
  } rules[RULE_SLOTS];
};

/* Nanoseconds on a clock that only goes forward, or that counts this process's work. */
uint64_t wall_clock(void);
uint64_t cpu_clock(void);

/* Point the arena at a live `failure` before any call but the first two. */
void recorder_init(struct recorder *recorder, const struct allocator *allocator, unsigned worker, uint64_t origin);

void record_task_start(struct recorder *recorder, enum task_kind kind, uint64_t module, uint32_t batch,
                       bool was_stolen);
void record_task_end(struct recorder *recorder);

/* A group's functions take turns, each known by its index. A pass starts where the last one ended; `code` is NULL
 * before selection. */
void record_group_start(struct recorder *recorder, unsigned count, struct arena *arena);
void record_pass_end(struct recorder *recorder, unsigned index, const struct pass *pass, const struct dag *dag,
                     const struct machine_code *code);
void record_group_end(struct recorder *recorder);

/* Counts the nodes that legalization is about to promote or split. */
void record_illegal_types(struct recorder *recorder, const struct dag *dag);

/* `event` is a string constant. */
void record_event(struct recorder *recorder, const char *event, uint64_t count);

void record_kernel(struct recorder *recorder, struct span name, const struct kernel_figures *figures);

/* Completes `profile`. */
void recorder_finish(struct recorder *recorder);

/* A log that lists each rule that fires in the fragment's listing. */
extern const struct rule_log explaining_log;
