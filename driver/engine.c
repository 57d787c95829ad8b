#include "driver/engine.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/checksummed.h"
#include "io/publisher.h"

enum {
  KEPT_MEMORY = 2 << 20, /* by an arena between uses */
  KEPT_UNDER_LIMIT = 256 << 10,
  LEAST_MEMORY_PER_THREAD = 8 << 20,
};

static void *default_allocate(void *context, size_t size, int worker) {
  (void)context, (void)worker;
  return malloc(size);
}

static void count_memory(const struct memory_account *account, int64_t change) {
  if (!account->pool->memory_limit) return;
  fetch_add(&account->pool->memory_used, change);
  if (account->worker < 0) fetch_add(&account->pool->shared_memory_used, change);
}

/* A worker can retry when the others have finished, but a module's own tables cannot: they are refused only if they
 * pass the limit by themselves. */
static bool is_over_limit(const struct memory_account *account, size_t size) {
  const struct dagmill_pool *pool = account->pool;
  return pool->memory_limit &&
         load_relaxed(account->worker < 0 ? &pool->shared_memory_used : &pool->memory_used) + size > pool->memory_limit;
}

static void *counted_allocate(void *context, size_t size) {
  const struct memory_account *account = context;
  const struct dagmill_allocator *hooks = &account->pool->hooks;
  void *memory = is_over_limit(account, size) ? NULL : hooks->allocate(hooks->context, size, account->worker);
  if (memory) count_memory(account, (int64_t)size);
  return memory;
}

static void counted_release(void *context, void *memory, size_t size) {
  const struct memory_account *account = context;
  count_memory(account, -(int64_t)size);
  account->pool->hooks.release(account->pool->hooks.context, memory, size);
}

static unsigned thread_count(const struct dagmill_pool_settings *settings) {
  uint64_t count = min_u32(settings->threads ? settings->threads : usable_processors(), DAGMILL_MAX_THREADS);
  if (settings->max_memory) count = min_u64(count, max_u64(settings->max_memory / LEAST_MEMORY_PER_THREAD, 1));
  return (unsigned)count;
}

static size_t pool_bytes(unsigned threads) {
  return sizeof(struct dagmill_pool) + threads * (sizeof(struct worker) + sizeof(bool));
}

struct dagmill_pool *dagmill_pool_create(const struct dagmill_pool_settings *given) {
  struct dagmill_pool_settings settings = given ? *given : (struct dagmill_pool_settings){0};
  struct dagmill_allocator hooks = settings.allocator;
  if (!hooks.allocate) hooks = (struct dagmill_allocator){default_allocate, system_allocator.release, NULL};
  unsigned threads = thread_count(&settings);
  struct dagmill_pool *pool = hooks.allocate(hooks.context, pool_bytes(threads), -1);
  if (!pool) return NULL;
  *pool = (struct dagmill_pool){.hooks = hooks,
                                .shared_account = {pool, -1},
                                .shared = {counted_allocate, counted_release, &pool->shared_account},
                                .workers = (struct worker *)(pool + 1),
                                .memory_limit = settings.max_memory,
                                .memory_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                                .admission.lock = PTHREAD_MUTEX_INITIALIZER};
  pool->is_worker_ready = memset(pool->workers + threads, 0, threads * sizeof(bool));
  struct token_source tokens = {settings.tokens.try_acquire, settings.tokens.release, settings.tokens.context};
  if (pool_init(&pool->pool, threads, &pool->shared, &tokens)) return pool;
  hooks.release(hooks.context, pool, pool_bytes(threads));
  return NULL;
}

void dagmill_pool_destroy(struct dagmill_pool *pool) {
  if (!pool) return;
  pool_destroy(&pool->pool);
  if (pool->ends_process) return;
  for (unsigned i = 0; i < pool->pool.size; i++) {
    if (!pool->is_worker_ready[i]) continue;
    arena_destroy(&pool->workers[i].arena);
    arena_destroy(&pool->workers[i].scratch);
    arena_destroy(&pool->workers[i].results);
    arena_destroy(&pool->workers[i].targets.arena);
    arena_destroy(&pool->workers[i].module_arena);
    page_pool_release(&pool->workers[i].pages, &pool->workers[i].arena.allocator);
    publisher_close(pool->workers[i].publisher, &pool->shared);
  }
  pthread_rwlock_destroy(&pool->memory_lock);
  pthread_mutex_destroy(&pool->admission.lock);
  pool->hooks.release(pool->hooks.context, pool, pool_bytes(pool->pool.size));
}

/* Under a limit, what one worker has dropped must be free for the others at once. */
void dagmill_pool_allow_remapping(struct dagmill_pool *pool) { pool->moves_pages = !pool->memory_limit; }

void dagmill_pool_leave_memory(struct dagmill_pool *pool) { pool->ends_process = true; }

unsigned dagmill_pool_threads(const struct dagmill_pool *pool) { return pool->pool.size; }

bool dagmill_pool_abandon(struct dagmill_pool *pool) { return name_guard_close(&pool->guard); }

bool dagmill_pool_activity(const struct dagmill_pool *pool, struct dagmill_activity *activity) {
  for (unsigned i = 0; i < pool->pool.size; i++) {
    const struct worker *worker = &pool->workers[i];
    if (!pool->is_worker_ready[i] || !worker->file || !pthread_equal(worker->thread, pthread_self())) continue;
    struct span name = worker->global ? worker->global->name : SPAN("");
    *activity = (struct dagmill_activity){worker->file, name.data, name.length, worker->phase ? worker->phase : ""};
    return true;
  }
  return false;
}

void dagmill_release_output(struct dagmill_pool *pool, struct dagmill_job *job) {
  if (job->output) pool->hooks.release(pool->hooks.context, job->output, job->output_size + 1);
  job->output = NULL;
}

void dagmill_build_identity(char identity[33]) {
  struct digest build = build_identity();
  (void)snprintf(identity, 33, "%016" PRIx64 "%016" PRIx64, build.high, build.low);
}

struct worker *worker_of(struct pool_worker *scheduled) {
  struct dagmill_pool *pool = (struct dagmill_pool *)scheduled->pool;
  struct worker *worker = &pool->workers[scheduled->index];
  if (likely(pool->is_worker_ready[scheduled->index])) return worker;
  pool->is_worker_ready[scheduled->index] = true;
  *worker = (struct worker){.account = {pool, (int)scheduled->index}, .helpers = pool_helpers, .scheduled = scheduled};
  struct allocator allocator = {counted_allocate, counted_release, &worker->account};
  arena_init(&worker->arena, &allocator, &worker->failure);
  arena_init(&worker->scratch, &allocator, &worker->failure);
  worker->arena.scratch = &worker->scratch;
  arena_init(&worker->results, &allocator, &worker->failure);
  if (pool->moves_pages) worker->arena.pages = worker->scratch.pages = worker->results.pages = &worker->pages;
  arena_init(&worker->targets.arena, &allocator, &worker->failure);
  arena_init(&worker->module_arena, &allocator, &worker->failure);
  return worker;
}

static size_t kept_memory(const struct worker *worker) {
  return worker->account.pool->memory_limit ? KEPT_UNDER_LIMIT : KEPT_MEMORY;
}

void worker_enter_module(struct worker *worker, uint64_t serial) {
  enum { KEPT = 256 << 10 };
  if (worker->module_serial == serial) return;
  arena_reset(&worker->module_arena, KEPT);
  worker->module_serial = serial;
  worker->tbaa_cache = (struct tbaa_cache){.arena = &worker->module_arena};
  worker->dwarf_cache = NULL;
  worker->shared_bits = NULL;
}

void worker_end_fragment(struct worker *worker) {
  if (unlikely(worker->side_runs)) end_side_runs(worker);
  arena_reset(&worker->arena, kept_memory(worker));
  arena_reset(&worker->scratch, kept_memory(worker));
}

void worker_end_batch(struct worker *worker) {
  worker->file = NULL;
  worker->listing = NULL;
  worker_end_fragment(worker);
  arena_reset(&worker->results, kept_memory(worker));
  page_pool_release(&worker->pages, &worker->arena.allocator);
}

void release_kept_memory(struct dagmill_pool *pool) {
  for (unsigned i = 0; i < pool->pool.size; i++) {
    struct worker *worker = &pool->workers[i];
    if (!pool->is_worker_ready[i]) continue;
    arena_reset(&worker->arena, 0);
    arena_reset(&worker->scratch, 0);
    arena_reset(&worker->results, 0);
    clear_targets(&worker->targets);
  }
}
