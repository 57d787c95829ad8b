/* Workers that run tasks and steal them from each other. Worker 0 is whichever thread waits in pool_run; the others
 * are threads that start when there is work for them, and sleep when there is none. If no thread can start, the
 * caller does everything. */
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "sched/deque.h"

struct pool_worker;

/* One task may be queued several times, and then runs that often. */
struct task {
  void (*run)(struct task *task, struct pool_worker *worker);
};

struct pool_worker {
  struct deque deque;
  struct pool *pool;
  unsigned index;
  uint64_t steals;
  pthread_t thread;
  struct task *before_sleep; /* if set, runs once when the worker has nothing else; it may not use pool_push */
};

/* An outside limit on running threads, such as Make's job server. A thread holds a token while it is awake. */
struct token_source {
  bool (*try_acquire)(void *context); /* never blocks */
  void (*release)(void *context);
  void *context;
};

/* A call of pool_run. */
struct pool_request {
  struct task *task;
  struct pool_request *next;
  uint64_t is_done;
};

struct pool {
  struct pool_worker *workers;
  unsigned size;
  struct allocator allocator;
  struct token_source tokens;
  uint64_t started;   /* workers, counting worker 0 */
  uint64_t available; /* workers that a wake-up could put to work */
  uint64_t waiting_count;

  pthread_mutex_t lock; /* guards the rest, and changes to the three counts above */
  pthread_cond_t threads_wake, callers_wake;
  struct pool_request *waiting; /* from callers that found worker 0 taken */
  unsigned sleepers, wake_ups;
  bool has_caller, caller_sleeps, is_closing;
};

/* False if memory is short. `tokens` may be NULL. */
bool pool_init(struct pool *pool, unsigned size, const struct allocator *allocator, const struct token_source *tokens);

/* No pool_run may be in progress. */
void pool_destroy(struct pool *pool);

/* Runs `request->task`, and helps with all work until some task calls pool_complete. Any number of threads may. */
void pool_run(struct pool *pool, struct pool_request *request);

/* Queues `request->task` from inside a task, for any worker. It never fails. */
void pool_submit(struct pool *pool, struct pool_request *request);

/* Sleeps until pool_complete, and does no work meanwhile. */
void pool_wait(struct pool *pool, const struct pool_request *request);
void pool_complete(struct pool *pool, struct pool_request *request);

/* Queues a task from inside another, and calls for help. False if the worker's deque is full. */
bool pool_push(struct pool_worker *worker, struct task *task);

/* Calls for help again if tasks are still queued: a token may have come free. */
void pool_remind(struct pool_worker *worker);

/* The processors that this process may use, by its affinity mask and its control group's quota. */
unsigned usable_processors(void);
