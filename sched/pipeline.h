/* A parallel loop whose results are committed one at a time, in order, through a bounded window.
 *
 * The loop is a single task. A worker that runs it claims item after item, and queues the task again while there is
 * more to claim, so idle workers join by stealing. Nobody waits: a worker that finds the window full leaves, and
 * whoever has finished items commits all that are ready in order. */
#pragma once

#include "sched/pool.h"

struct pipeline;

struct pipeline_steps {
  void (*produce)(struct pipeline *pipeline, struct pool_worker *worker, uint32_t item);
  /* Returns false to stop the loop. May be NULL. */
  bool (*commit)(struct pipeline *pipeline, struct pool_worker *worker, uint32_t item);
  /* Called once, when no worker will touch the pipeline again. */
  void (*finish)(struct pipeline *pipeline, struct pool_worker *worker);
};

struct pipeline {
  struct task task;
  const struct pipeline_steps *steps;
  uint32_t count, early_count, width;
  uint64_t window;
  const uint64_t *costs;
  uint64_t
      burst; /* may be set: a worker makes items of this cost before it commits, so that the commit's code is warm */
  uint32_t *order; /* in which items start: the largest, then the rest in turn */
  uint64_t *is_ready;
  uint64_t claimed, committed, is_committing, is_stopped, runners;
  struct pool_request awaited; /* by pipeline_run */
};

/* Apart from the few largest, which start first, an item starts only when all but `window` before it are committed.
 * `costs` may be NULL if the items are alike. At most `width` workers take part. */
void pipeline_init(struct pipeline *pipeline, struct arena *arena, const struct pipeline_steps *steps, uint32_t count,
                   const uint64_t *costs, unsigned width, uint64_t window);

/* Runs a loop that has no `finish` step to its end. It waits only for items that other workers have started. */
void pipeline_run(struct pipeline *pipeline, struct pool_worker *worker);

/* Joins in on the calling worker. The loop may still be running on others when this returns. */
void pipeline_start(struct pipeline *pipeline, struct pool_worker *worker);
