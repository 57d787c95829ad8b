/* Under a memory limit, modules wait for their turn. One that ran out of memory beside others starts again alone, on
 * one thread, so whatever fits one thread fits any number. No worker blocks: a waiting task is queued when it may run.
 */
#pragma once

#include "sched/pool.h"

struct dagmill_pool;

struct turn {
  struct pool_request request; /* with the task to queue */
  bool is_alone, is_granted;
};

struct admission {
  pthread_mutex_t lock;
  struct pool_request *first, *last; /* of the turns that wait */
  unsigned active;
  unsigned most; /* halved each time that memory runs out; 0 before that */
  bool is_alone;
};

/* False if the module must wait. Then the turn's task will be queued, and must call this again. */
bool admission_enter(struct dagmill_pool *pool, struct turn *turn);

/* For a module that has given back its memory. */
void admission_leave(struct dagmill_pool *pool, bool was_short);
