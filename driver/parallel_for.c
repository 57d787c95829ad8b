/* Spreads a parallel for over the workers, from inside one of a job's serial steps. */
#include "driver/job.h"

enum {
  WINDOW_PER_WORKER = 4,
  FIRST_NUMBER = 1 << 30 /* in a profile, after any plan's batches */
};

struct loop_run {
  struct pipeline pipeline;
  struct job *job;
  struct parallel_for *loop;
  struct batch *batches;
};

void produce_item(struct job *job, struct worker *worker, const struct batch *batch, struct buffer *out) {
  struct arena *arena = &worker->arena;
  if (batch->loop->keeps_memory) {
    arena = &job->kept[worker->account.worker];
    arena->failure = worker->arena.failure;
    arena->scratch = &worker->arena;
  }
  batch->loop->produce(batch->loop, batch->first, out, arena);
}

static void make_kept_arenas(struct job *job) {
  struct dagmill_pool *pool = job->run->pool;
  job->kept = arena_raw(&job->arena, struct arena, pool->pool.size);
  for (unsigned i = 0; i < pool->pool.size; i++) arena_init(&job->kept[i], &pool->shared, NULL);
}

void release_kept_arenas(struct job *job) {
  for (unsigned i = 0; job->kept && i < job->run->pool->pool.size; i++) arena_destroy(&job->kept[i]);
}

static void produce(struct pipeline *pipeline, struct pool_worker *scheduled, uint32_t item) {
  struct loop_run *run = (struct loop_run *)pipeline;
  produce_batch(run->job, worker_of(scheduled), &run->batches[item]);
}

static void consume(struct job *job, struct worker *worker) {
  (void)worker;
  struct batch *batch = job->committing;
  batch->loop->consume(batch->loop, batch->first, (struct span){(const char *)batch->packed, batch->packed_size});
  release_batch(job, batch);
}

static bool commit(struct pipeline *pipeline, struct pool_worker *scheduled, uint32_t item) {
  struct loop_run *run = (struct loop_run *)pipeline;
  if (!run->loop->consume) return !run->batches[item].has_failed;
  return job_commit(run->job, worker_of(scheduled), &run->batches[item], consume);
}

static void run_alone(struct job *job, struct worker *worker, struct parallel_for *loop) {
  struct buffer out = {.arena = &worker->results};
  for (uint32_t item = 0; item < loop->count; item++) {
    out.length = 0;
    produce_item(job, worker, &(struct batch){.loop = loop, .first = item}, &out);
    if (loop->consume) loop->consume(loop, item, buffer_span(&out));
    worker_end_fragment(worker);
  }
}

/* The caller's step is set aside meanwhile, as its worker runs tasks of the parallel for like any other. */
static void run_together(struct job *job, struct worker *worker, struct parallel_for *loop) {
  static const struct pipeline_steps steps = {.produce = produce, .commit = commit};
  struct loop_run *run = arena_raw(&job->arena, struct loop_run, 1);
  *run = (struct loop_run){.job = job, .loop = loop, .batches = arena_raw(&job->arena, struct batch, loop->count)};
  for (uint32_t i = 0; i < loop->count; i++)
    run->batches[i] = (struct batch){
        .kind = BATCH_PARALLEL_FOR, .loop = loop, .first = i, .number = FIRST_NUMBER + job->loop_items++};
  unsigned width = width_for(loop->cost, job->width);
  pipeline_init(&run->pipeline, &job->arena, &steps, loop->count, NULL, width, (uint64_t)WINDOW_PER_WORKER * width);
  enum task_kind kind = worker->task_kind;
  end_task(worker);

  jmp_buf caller;
  memcpy(caller, job->failure.jump, sizeof caller);
  worker_fail_to(worker, &worker->failure);
  pipeline_run(&run->pipeline, worker->scheduled);
  worker_fail_to(worker, &job->failure);
  memcpy(job->failure.jump, caller, sizeof caller);

  for (uint32_t i = 0; i < loop->count; i++) release_batch(job, &run->batches[i]);
  /* The reader may have more to say of such a failure. */
  if (job->error.status && loop->keeps_memory) {
    job->error.status = DAGMILL_OK;
    fail_as(&job->failure, &job->error.failure);
  }
  if (job->error.status) longjmp(job->failure.jump, ALREADY_RECORDED);
  worker->global = NULL;
  worker->phase = NULL;
  begin_task(job, worker, kind, 0);
}

static void run_parallel_for(struct executor *executor, struct parallel_for *loop) {
  const struct job_executor *self = (struct job_executor *)executor;
  if (loop->keeps_memory && !self->job->kept) make_kept_arenas(self->job);
  /* By its cost and not by the threads at hand, so that a profile from one thread shows what could be shared. Under a
   * memory limit, an item that runs beside others may need a second try. */
  if (loop->count > 1 && width_for(loop->cost, 2) > 1 && !(loop->keeps_memory && executor->is_frugal))
    run_together(self->job, self->worker, loop);
  else
    run_alone(self->job, self->worker, loop);
}

struct job_executor executor_of(struct job *job, struct worker *worker) {
  return (struct job_executor){{run_parallel_for, job->run->pool->memory_limit}, job, worker};
}
