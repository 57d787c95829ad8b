/* The pool as the driver sees it: the scheduler, and what each worker keeps from one task to the next. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"
#include "base/page_pool.h"
#include "dag/alias/tbaa.h"
#include "dagmill.h"
#include "driver/admission.h"
#include "driver/recorder.h"
#include "driver/targets.h"
#include "io/temporary.h"
#include "sched/pool.h"

/* The context of an allocator that counts against the pool's memory limit. */
struct memory_account {
  struct dagmill_pool *pool;
  int worker; /* or -1 for what is shared */
};

struct worker {
  struct memory_account account;
  struct failure failure;
  struct arena arena;     /* for one fragment */
  struct arena scratch;   /* for one phase */
  struct arena results;   /* for one batch */
  struct page_pool pages; /* of those three */
  struct target_cache targets;
  struct arena module_arena; /* for what it has read of one module */
  uint64_t module_serial;
  struct tbaa_cache tbaa_cache;
  struct dwarf_cache *dwarf_cache; /* or NULL, like the next */
  uint64_t *shared_bits;           /* for its fragments */
  uint32_t next_batch;             /* one more than the number of the last that used them */
  struct helpers helpers;
  struct side_run *side_runs; /* of its fragment, the latest first */
  struct job *job;            /* of the current task */
  struct pool_worker *scheduled;
  struct recorder *recorder; /* of the current task, or NULL */
  enum task_kind task_kind;
  uint64_t steals_seen;
  struct publisher *publisher; /* or NULL */
  unsigned slow_outputs;       /* in a row */
  bool has_tried_ring;

  /* For error messages. */
  pthread_t thread;
  const char *file; /* NULL between tasks */
  const struct ir_global *global;
  const char *phase;
  struct buffer *listing; /* of the function at hand, or NULL */
};

struct dagmill_pool {
  struct pool pool;
  struct dagmill_allocator hooks;
  struct memory_account shared_account;
  struct allocator shared;
  struct name_guard guard;
  struct worker *workers; /* each is set up on first use */
  bool *is_worker_ready;
  uint64_t modules_opened;
  bool moves_pages;
  bool ends_process;                          /* after one job, so giving memory back would only take time */
  dagmill_kernel_callback *kernel_callback;   /* or NULL */
  dagmill_include_callback *include_callback; /* or NULL */

  uint64_t memory_limit; /* or 0 */
  uint64_t memory_used;  /* counted only with a limit, like the next */
  uint64_t shared_memory_used;
  pthread_rwlock_t memory_lock; /* a worker that needs all the memory takes it for writing */
  struct admission admission;
};

struct worker *worker_of(struct pool_worker *scheduled);

static inline void worker_fail_to(struct worker *worker, struct failure *failure) {
  worker->arena.failure = worker->scratch.failure = worker->results.failure = failure;
}

static inline struct worker *worker_with_arena(struct arena *arena) {
  return (struct worker *)((char *)arena - offsetof(struct worker, arena));
}

/* helpers.c */
extern const struct helpers pool_helpers;
void end_side_runs(struct worker *worker);

/* Fails as another failure did, wherever that was caught. */
_Noreturn void fail_as(struct failure *failure, const struct failure *other);

/* Forgets what the worker knows of any other module. */
void worker_enter_module(struct worker *worker, uint64_t serial);

/* Empties the arenas of a fragment, or all, keeping a usual amount of memory. */
void worker_end_fragment(struct worker *worker);
void worker_end_batch(struct worker *worker);

/* Gives back all that the workers keep between tasks. None may be running one. */
void release_kept_memory(struct dagmill_pool *pool);
