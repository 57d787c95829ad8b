#include "sched/pool.h"

#include "sched/stack.h"

bool pool_init(struct pool *pool, unsigned size, const struct allocator *allocator, const struct token_source *tokens) {
  *pool = (struct pool){.size = size,
                        .allocator = *allocator,
                        .started = 1,
                        .available = size - 1,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .threads_wake = PTHREAD_COND_INITIALIZER,
                        .callers_wake = PTHREAD_COND_INITIALIZER};
  if (tokens) pool->tokens = *tokens;
  pool->workers = allocator->allocate(allocator->context, size * sizeof *pool->workers);
  if (!pool->workers) return false;
  pool->workers[0] = (struct pool_worker){.pool = pool};
  return true;
}

void pool_destroy(struct pool *pool) {
  pthread_mutex_lock(&pool->lock);
  pool->is_closing = true;
  pthread_cond_broadcast(&pool->threads_wake);
  pthread_mutex_unlock(&pool->lock);
  for (uint64_t i = 1; i < load_acquire(&pool->started); i++) pthread_join(pool->workers[i].thread, NULL);
  pool->allocator.release(pool->allocator.context, pool->workers, pool->size * sizeof *pool->workers);
  pthread_cond_destroy(&pool->threads_wake);
  pthread_cond_destroy(&pool->callers_wake);
  pthread_mutex_destroy(&pool->lock);
}

static struct task *take_waiting(struct pool *pool) {
  if (!load_relaxed(&pool->waiting_count)) return NULL;
  pthread_mutex_lock(&pool->lock);
  struct pool_request *request = pool->waiting;
  if (request) {
    pool->waiting = request->next;
    fetch_add(&pool->waiting_count, -1);
  }
  pthread_mutex_unlock(&pool->lock);
  return request ? request->task : NULL;
}

static struct task *take_before_sleep(struct pool_worker *worker) {
  struct task *task = worker->before_sleep;
  worker->before_sleep = NULL;
  return task;
}

static struct task *find_task(struct pool_worker *worker) {
  struct pool *pool = worker->pool;
  struct task *task = deque_pop(&worker->deque);
  if (!task) task = take_waiting(pool);
  uint64_t count = load_acquire(&pool->started);
  for (uint64_t step = 1; !task && step < count; step++) {
    struct deque *victim = &pool->workers[(worker->index + step) % count].deque;
    if (!deque_is_empty(victim) && (task = deque_steal(victim))) worker->steals++;
  }
  return task ? task : take_before_sleep(worker);
}

/* With the lock held. Counts the worker as available unless work has appeared: a pusher stores its task and then
 * reads the count, we do the reverse, so one of the two sees the other. */
static bool prepare_to_sleep(struct pool *pool) {
  fetch_add(&pool->available, 1);
  full_fence();
  bool has_work = pool->waiting;
  for (uint64_t i = 0; i < load_relaxed(&pool->started); i++) has_work |= !deque_is_empty(&pool->workers[i].deque);
  if (has_work) fetch_add(&pool->available, -1);
  return !has_work;
}

static void release_token(struct pool *pool) {
  if (pool->tokens.release) pool->tokens.release(pool->tokens.context);
}

/* False when the pool closes. */
static bool sleep_until_needed(struct pool *pool) {
  pthread_mutex_lock(&pool->lock);
  bool goes_on = true;
  if (prepare_to_sleep(pool)) {
    release_token(pool);
    pool->sleepers++;
    while (!pool->wake_ups && !pool->is_closing) pthread_cond_wait(&pool->threads_wake, &pool->lock);
    goes_on = pool->wake_ups;
    pool->wake_ups -= goes_on;
  }
  pthread_mutex_unlock(&pool->lock);
  return goes_on;
}

static void *thread_main(void *argument) {
  struct pool_worker *worker = argument;
  do {
    for (struct task *task; (task = find_task(worker));) task->run(task, worker);
  } while (sleep_until_needed(worker->pool));
  return NULL;
}

static bool start_worker(struct pool *pool) {
  unsigned index = (unsigned)load_relaxed(&pool->started);
  struct pool_worker *worker = &pool->workers[index];
  *worker = (struct pool_worker){.pool = pool, .index = index};
  bool is_started = start_thread(&worker->thread, thread_main, worker);
  if (is_started) store_release(&pool->started, index + 1);
  return is_started;
}

static void wake_one_locked(struct pool *pool) {
  if (!load_relaxed(&pool->available) || pool->is_closing) return;
  if (!pool->caller_sleeps && pool->tokens.try_acquire && !pool->tokens.try_acquire(pool->tokens.context)) return;
  fetch_add(&pool->available, -1);
  if (pool->caller_sleeps) {
    pool->caller_sleeps = false;
    pthread_cond_broadcast(&pool->callers_wake);
  } else if (pool->sleepers) {
    pool->sleepers--;
    pool->wake_ups++;
    pthread_cond_signal(&pool->threads_wake);
  } else if (!start_worker(pool)) {
    release_token(pool);
  }
}

void pool_remind(struct pool_worker *worker) {
  struct pool *pool = worker->pool;
  full_fence();
  if (!load_relaxed(&pool->available) || deque_is_empty(&worker->deque)) return;
  pthread_mutex_lock(&pool->lock);
  wake_one_locked(pool);
  pthread_mutex_unlock(&pool->lock);
}

bool pool_push(struct pool_worker *worker, struct task *task) {
  if (!deque_push(&worker->deque, task)) return false;
  pool_remind(worker);
  return true;
}

static void caller_sleep(struct pool *pool, const struct pool_request *request) {
  pthread_mutex_lock(&pool->lock);
  if (prepare_to_sleep(pool)) {
    pool->caller_sleeps = true;
    while (pool->caller_sleeps && !load_relaxed(&request->is_done)) pthread_cond_wait(&pool->callers_wake, &pool->lock);
    if (pool->caller_sleeps) fetch_add(&pool->available, -1);
    pool->caller_sleeps = false;
  }
  pthread_mutex_unlock(&pool->lock);
}

static void work_as_caller(struct pool *pool, const struct pool_request *request) {
  struct pool_worker *worker = &pool->workers[0];
  /* Tasks left in the deque might be another caller's, and find nobody awake. */
  while (!load_acquire(&request->is_done) || !deque_is_empty(&worker->deque)) {
    struct task *task = find_task(worker);
    if (task)
      task->run(task, worker);
    else
      caller_sleep(pool, request);
  }
  struct task *last = take_before_sleep(worker);
  if (last) last->run(last, worker);
}

static void add_waiting_locked(struct pool *pool, struct pool_request *request) {
  struct pool_request **end = &pool->waiting;
  while (*end) end = &(*end)->next;
  *end = request;
  request->next = NULL;
  fetch_add(&pool->waiting_count, 1);
}

void pool_submit(struct pool *pool, struct pool_request *request) {
  pthread_mutex_lock(&pool->lock);
  add_waiting_locked(pool, request);
  wake_one_locked(pool);
  pthread_mutex_unlock(&pool->lock);
}

void pool_run(struct pool *pool, struct pool_request *request) {
  pthread_mutex_lock(&pool->lock);
  add_waiting_locked(pool, request);
  if (pool->has_caller) wake_one_locked(pool);
  while (pool->has_caller && !load_relaxed(&request->is_done)) pthread_cond_wait(&pool->callers_wake, &pool->lock);
  if (!load_relaxed(&request->is_done)) {
    pool->has_caller = true;
    pthread_mutex_unlock(&pool->lock);
    work_as_caller(pool, request);
    pthread_mutex_lock(&pool->lock);
    pool->has_caller = false;
    pthread_cond_broadcast(&pool->callers_wake);
  }
  pthread_mutex_unlock(&pool->lock);
}

void pool_wait(struct pool *pool, const struct pool_request *request) {
  pthread_mutex_lock(&pool->lock);
  while (!load_relaxed(&request->is_done)) pthread_cond_wait(&pool->callers_wake, &pool->lock);
  pthread_mutex_unlock(&pool->lock);
}

void pool_complete(struct pool *pool, struct pool_request *request) {
  pthread_mutex_lock(&pool->lock);
  store_release(&request->is_done, true);
  pthread_cond_broadcast(&pool->callers_wake);
  pthread_mutex_unlock(&pool->lock);
}
