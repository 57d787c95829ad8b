/* The deque, the pool and the pipeline, with many more threads than cores. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#undef fail /* cmocka's, which would hide ours */
#include <sched.h>
#include <stdlib.h>

#include "sched/pipeline.h"

enum { THIEVES = 7, ITEMS = 100000 };

struct contest {
  struct deque deque;
  uint64_t is_over;
  unsigned taken[ITEMS]; /* plain, so that TSan checks the hand-over too */
};

static void *thieve(void *argument) {
  struct contest *contest = argument;
  while (!load_acquire(&contest->is_over)) {
    unsigned *item = deque_steal(&contest->deque);
    if (item)
      ++*item;
    else
      sched_yield();
  }
  return NULL;
}

static void each_item_is_taken_once(void **state) {
  struct contest *contest = *state = calloc(1, sizeof *contest);
  pthread_t thieves[THIEVES];
  for (unsigned i = 0; i < THIEVES; i++) pthread_create(&thieves[i], NULL, thieve, contest);
  for (unsigned i = 0; i < ITEMS; i++) {
    contest->taken[i] = 10;
    if (!deque_push(&contest->deque, &contest->taken[i])) contest->taken[i]++;
    for (unsigned *item; mix_bits(i) >> 62 == 0 && (item = deque_pop(&contest->deque));) ++*item;
  }
  for (unsigned *item; (item = deque_pop(&contest->deque));) ++*item;
  store_release(&contest->is_over, true);
  for (unsigned i = 0; i < THIEVES; i++) pthread_join(thieves[i], NULL);
  for (unsigned i = 0; i < ITEMS; i++) assert_int_equal(contest->taken[i], 11);
  free(contest);
}

enum { LOOP_ITEMS = 3000, WINDOW = 5 };

struct loop {
  struct pipeline pipeline;
  struct task start;
  struct pool_request request;
  struct pool *pool;
  uint32_t stop_at, next_commit, finishes;
  uint64_t mistakes, costs[LOOP_ITEMS], results[LOOP_ITEMS];
};

static void produce(struct pipeline *pipeline, struct pool_worker *worker, uint32_t item) {
  struct loop *loop = (struct loop *)pipeline;
  if (loop->costs[item] == 1 && item >= load_relaxed(&pipeline->committed) + WINDOW) fetch_add(&loop->mistakes, 1);
  if (mix_bits(item + worker->index) >> 61 == 0) sched_yield();
  loop->results[item] += item + 1;
}

static bool commit(struct pipeline *pipeline, struct pool_worker *worker, uint32_t item) {
  struct loop *loop = (struct loop *)pipeline;
  (void)worker;
  if (item != loop->next_commit++ || loop->results[item] != item + 1) fetch_add(&loop->mistakes, 1);
  return item != loop->stop_at;
}

static void finish(struct pipeline *pipeline, struct pool_worker *worker) {
  struct loop *loop = (struct loop *)pipeline;
  loop->finishes++;
  pool_complete(worker->pool, &loop->request);
}

static void start(struct task *task, struct pool_worker *worker) {
  pipeline_start((struct pipeline *)((char *)task - offsetof(struct loop, start)), worker);
}

static void *run_loop(void *argument) {
  static const struct pipeline_steps steps = {produce, commit, finish};
  struct loop *loop = argument;
  struct failure failure;
  struct arena arena;
  arena_init(&arena, &system_allocator, &failure);
  for (uint32_t i = 0; i < LOOP_ITEMS; i++) loop->costs[i] = i % 1000 == 700 ? i : 1;
  pipeline_init(&loop->pipeline, &arena, &steps, LOOP_ITEMS, loop->costs, loop->pool->size, WINDOW);
  if (loop->pool->size > 1 && (loop->pipeline.order[0] != 2700 || loop->pipeline.order[1] != 1700)) loop->mistakes++;
  loop->pipeline.burst = loop->pool->size % 2 ? 0 : WINDOW;
  loop->start.run = start;
  loop->request.task = &loop->start;
  pool_run(loop->pool, &loop->request);
  arena_destroy(&arena);
  return NULL;
}

static void run_loops(unsigned workers, unsigned callers, const struct token_source *tokens) {
  struct pool pool;
  assert_true(pool_init(&pool, workers, &system_allocator, tokens));
  struct loop *loops = calloc(callers, sizeof *loops);
  pthread_t *threads = calloc(callers, sizeof *threads);
  for (unsigned i = 0; i < callers; i++) {
    loops[i].pool = &pool;
    loops[i].stop_at = i % 3 == 2 ? 1234 : LOOP_ITEMS - 1;
    pthread_create(&threads[i], NULL, run_loop, &loops[i]);
  }
  for (unsigned i = 0; i < callers; i++) pthread_join(threads[i], NULL);
  pool_destroy(&pool);
  for (unsigned i = 0; i < callers; i++) {
    assert_int_equal(loops[i].mistakes, 0);
    assert_int_equal(loops[i].next_commit, loops[i].stop_at + 1);
    assert_int_equal(loops[i].finishes, 1);
  }
  free(threads);
  free(loops);
}

static void commits_are_in_order_and_within_the_window(void **state) {
  (void)state;
  for (unsigned workers = 1; workers <= 128; workers *= 2) run_loops(workers, 1, NULL);
}

static void callers_share_a_pool(void **state) {
  (void)state;
  for (unsigned workers = 1; workers <= 64; workers *= 4) run_loops(workers, 9, NULL);
}

static bool take_token(void *context) { return *(int *)context > 0 && (*(int *)context)--; }
static void return_token(void *context) { ++*(int *)context; }

static void every_token_is_returned(void **state) {
  (void)state;
  for (int given = 0; given < 4; given++) {
    int left = given;
    run_loops(16, 3, &(struct token_source){take_token, return_token, &left});
    assert_int_equal(left, given);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_item_is_taken_once),
      cmocka_unit_test(commits_are_in_order_and_within_the_window),
      cmocka_unit_test(callers_share_a_pool),
      cmocka_unit_test(every_token_is_returned),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
