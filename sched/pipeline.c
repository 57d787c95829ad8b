#include "sched/pipeline.h"

#include "base/bitset.h"
#include "base/sort.h"

enum { EARLY_ITEMS_PER_WORKER = 4 };

static bool may_claim(const struct pipeline *pipeline, uint64_t position) {
  if (position >= pipeline->count || load_relaxed(&pipeline->is_stopped)) return false;
  return position < pipeline->early_count ||
         pipeline->order[position] < load_acquire(&pipeline->committed) + pipeline->window;
}

static bool claim(struct pipeline *pipeline, uint32_t *item) {
  for (uint64_t position; may_claim(pipeline, position = load_relaxed(&pipeline->claimed));) {
    if (!compare_and_swap(&pipeline->claimed, position, position + 1)) continue;
    *item = pipeline->order[position];
    return true;
  }
  return false;
}

static void recruit(struct pipeline *pipeline, struct pool_worker *worker) {
  if (pipeline->width == 1 || !may_claim(pipeline, load_relaxed(&pipeline->claimed))) return;
  if (load_relaxed(&pipeline->runners) >= pipeline->width) {
    pool_remind(worker);
    return;
  }
  fetch_add(&pipeline->runners, 1);
  if (!pool_push(worker, &pipeline->task)) fetch_add(&pipeline->runners, -1);
}

static bool next_is_ready(const struct pipeline *pipeline) {
  uint64_t next = load_acquire(&pipeline->committed);
  return next < pipeline->count && !load_relaxed(&pipeline->is_stopped) && load_acquire(&pipeline->is_ready[next]);
}

/* A producer marks its item and then tries the lock; a committer drops the lock and then looks at the marks. The
 * fence between the two steps makes sure that one of them commits the item. */
static void commit_ready(struct pipeline *pipeline, struct pool_worker *worker) {
  full_fence();
  while (next_is_ready(pipeline) && compare_and_swap(&pipeline->is_committing, false, true)) {
    while (next_is_ready(pipeline)) {
      uint64_t item = load_relaxed(&pipeline->committed);
      if (pipeline->steps->commit && !pipeline->steps->commit(pipeline, worker, (uint32_t)item))
        store_relaxed(&pipeline->is_stopped, true);
      store_release(&pipeline->committed, item + 1);
    }
    store_release(&pipeline->is_committing, false);
    full_fence();
  }
}

static void run(struct task *task, struct pool_worker *worker) {
  struct pipeline *pipeline = (struct pipeline *)task;
  for (uint64_t waiting = 0;;) {
    uint32_t item;
    bool has_item = claim(pipeline, &item);
    if (!has_item && !waiting) break;
    if (has_item) {
      recruit(pipeline, worker);
      pipeline->steps->produce(pipeline, worker, item);
      store_release(&pipeline->is_ready[item], true);
      waiting += 1 + (pipeline->costs ? pipeline->costs[item] : 0);
    }
    if (has_item && waiting < pipeline->burst) continue;
    commit_ready(pipeline, worker);
    waiting = 0;
  }
  if (fetch_add(&pipeline->runners, -1) > 1) return;
  if (pipeline->steps->finish)
    pipeline->steps->finish(pipeline, worker);
  else
    pool_complete(worker->pool, &pipeline->awaited);
}

/* Puts at the front of the order, and marks, the largest items that might outlast all that follows them. Other large
 * ones keep their turn, so that the workers do not all need their most memory at once. */
static void choose_early(struct pipeline *pipeline, struct arena *arena, const uint64_t *costs, uint64_t *is_early) {
  uint64_t total = 0;
  for (uint32_t i = 0; i < pipeline->count; i++) total += costs[i];
  struct keyed *large = arena_raw(arena, struct keyed, pipeline->count);
  uint32_t count = 0;
  uint64_t rest = total;
  for (uint32_t i = 0; i < pipeline->count; i++) {
    rest -= costs[i];
    if (costs[i] > 2 * (total / pipeline->count) && costs[i] > rest / pipeline->width / 2)
      large[count++] = (struct keyed){~costs[i], i};
  }
  sort_keyed(arena, large, count);
  pipeline->early_count = min_u32(count, EARLY_ITEMS_PER_WORKER * pipeline->width);
  for (uint32_t i = 0; i < pipeline->early_count; i++) {
    pipeline->order[i] = large[i].value;
    bitset_add(is_early, large[i].value);
  }
}

void pipeline_init(struct pipeline *pipeline, struct arena *arena, const struct pipeline_steps *steps, uint32_t count,
                   const uint64_t *costs, unsigned width, uint64_t window) {
  *pipeline =
      (struct pipeline){.task = {run}, .steps = steps, .count = count, .width = width, .window = window, .runners = 1};
  pipeline->costs = costs;
  pipeline->order = arena_raw(arena, uint32_t, count);
  pipeline->is_ready = arena_new(arena, uint64_t, count);
  uint64_t *is_early = bitset_new(arena, count);
  if (costs && width > 1) choose_early(pipeline, arena, costs, is_early);
  for (uint32_t i = 0, position = pipeline->early_count; i < count; i++)
    if (!bitset_has(is_early, i)) pipeline->order[position++] = i;
}

void pipeline_start(struct pipeline *pipeline, struct pool_worker *worker) { run(&pipeline->task, worker); }

void pipeline_run(struct pipeline *pipeline, struct pool_worker *worker) {
  /* Calls for help that nobody has answered are on top of the deque. */
  struct task *task = &pipeline->task;
  for (; task == &pipeline->task; task = deque_pop(&worker->deque)) run(task, worker);
  if (task) pool_push(worker, task);
  pool_wait(worker->pool, &pipeline->awaited);
}
