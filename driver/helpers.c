/* Lends a giant function's side loops to workers that have nothing else to do. */
#include "driver/job.h"

enum { MOST_HANDS = 16, SIDE_NUMBER = INT32_MAX /* in a profile, after any batch */ };

/* One worker's part in a loop. */
struct hand {
  struct arena arena;
  struct failure failure;
  uint64_t item; /* its latest */
  bool has_failed;
};

struct side_run {
  struct task task;
  struct pool_request done;
  struct side_run *older;
  struct job *job;
  const struct side_loop *loop;
  uint64_t next_item, next_hand, runners;
  bool is_running;
  unsigned hand_count;
  struct hand hands[];
};

static struct worker *worker_with_helpers(struct helpers *helpers) {
  return (struct worker *)((char *)helpers - offsetof(struct worker, helpers));
}

static void run_items(struct side_run *run, struct hand *hand) {
  while ((hand->item = fetch_add(&run->next_item, 1)) < run->loop->count)
    run->loop->run(run->loop, (uint32_t)hand->item, &hand->arena);
}

static void help(struct task *task, struct pool_worker *scheduled) {
  struct side_run *run = (struct side_run *)task;
  struct hand *hand = &run->hands[fetch_add(&run->next_hand, 1)];
  struct worker *worker = worker_of(scheduled);
  worker->global = NULL;
  worker->phase = "dwarf";
  worker_fail_to(worker, &hand->failure);
  if (setjmp(hand->failure.jump)) {
    hand->has_failed = true;
  } else {
    begin_task(run->job, worker, TASK_COMPILE, SIDE_NUMBER);
    run_items(run, hand);
    end_task(worker);
  }
  worker_fail_to(worker, &worker->failure);
  worker->file = NULL;
  if (fetch_add(&run->runners, -1) == 1) pool_complete(scheduled->pool, &run->done);
}

/* Under a memory limit, only a whole batch can be tried again. */
static bool may_share(const struct worker *worker) {
  return worker->job->width > 1 && !worker->account.pool->memory_limit &&
         !(worker->side_runs && worker->side_runs->is_running);
}

static void start(struct helpers *helpers, const struct side_loop *loop) {
  struct worker *worker = worker_with_helpers(helpers);
  if (!may_share(worker)) return;
  unsigned count = min_u32(min_u32(loop->count + 1, worker->job->width), MOST_HANDS);
  struct side_run *run = arena_allocate(&worker->arena, sizeof *run + count * sizeof *run->hands);
  *run = (struct side_run){{help}, {0}, worker->side_runs, worker->job, loop, 0, 1, 1, true, count};
  for (struct hand *hand = run->hands; hand < run->hands + count; hand++) {
    arena_init(&hand->arena, &worker->account.pool->shared, &hand->failure);
    hand->failure.line = hand->failure.column = 0;
    hand->has_failed = false;
  }
  worker->side_runs = run;
  for (unsigned i = 1; i < count; i++) {
    fetch_add(&run->runners, 1);
    if (!pool_push(worker->scheduled, &run->task)) fetch_add(&run->runners, -1);
  }
}

static void wait_for_helpers(struct worker *worker, struct side_run *run) {
  /* Calls for help that nobody has answered are on top of the deque. */
  struct task *task;
  while ((task = deque_pop(&worker->scheduled->deque)) == &run->task) fetch_add(&run->runners, -1);
  if (task) pool_push(worker->scheduled, task);
  if (fetch_add(&run->runners, -1) > 1) pool_wait(worker->scheduled->pool, &run->done);
  run->is_running = false;
}

static void take_part(struct side_run *run) {
  if (setjmp(run->hands->failure.jump))
    run->hands->has_failed = true;
  else
    run_items(run, run->hands);
}

/* Items start in order, so the earliest that can fail has run. */
static void raise_first_failure(struct side_run *run, struct failure *failure) {
  struct hand *first = NULL;
  for (struct hand *hand = run->hands; hand < run->hands + run->hand_count; hand++)
    if (hand->has_failed && (!first || hand->item < first->item)) first = hand;
  if (first) fail_as(failure, &first->failure);
}

static void finish(struct helpers *helpers, const struct side_loop *loop) {
  struct worker *worker = worker_with_helpers(helpers);
  struct side_run *run = worker->side_runs;
  if (!run || !run->is_running || run->loop != loop) {
    for (uint32_t item = 0; item < loop->count; item++) loop->run(loop, item, &worker->arena);
    return;
  }
  take_part(run);
  wait_for_helpers(worker, run);
  raise_first_failure(run, worker->arena.failure);
}

const struct helpers pool_helpers = {start, finish};

void end_side_runs(struct worker *worker) {
  for (; worker->side_runs; worker->side_runs = worker->side_runs->older) {
    struct side_run *run = worker->side_runs;
    if (run->is_running) wait_for_helpers(worker, run);
    for (unsigned i = 0; i < run->hand_count; i++) arena_destroy(&run->hands[i].arena);
  }
}

void fail_as(struct failure *failure, const struct failure *other) {
  jmp_buf jump;
  memcpy(jump, failure->jump, sizeof jump);
  *failure = *other;
  memcpy(failure->jump, jump, sizeof jump);
  longjmp(failure->jump, 1);
}
