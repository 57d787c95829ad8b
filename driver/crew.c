/* Spreads an errand over the workers, from inside one of a job's serial steps. */
#include "driver/job.h"

enum {
  WINDOW_PER_WORKER = 4,
  FIRST_NUMBER = 1 << 30 /* in a profile, after any plan's batches */
};

struct errand_run {
  struct pipeline pipeline;
  struct job *job;
  struct errand *errand;
  struct batch *batches;
};

static void produce(struct pipeline *pipeline, struct pool_worker *scheduled, uint32_t item) {
  struct errand_run *run = (struct errand_run *)pipeline;
  produce_batch(run->job, worker_of(scheduled), &run->batches[item]);
}

static void consume(struct job *job, struct worker *worker) {
  (void)worker;
  struct batch *batch = job->committing;
  batch->errand->consume(batch->errand, batch->first, (struct span){(const char *)batch->packed, batch->packed_size});
  release_batch(job, batch);
}

static bool commit(struct pipeline *pipeline, struct pool_worker *scheduled, uint32_t item) {
  struct errand_run *run = (struct errand_run *)pipeline;
  return job_commit(run->job, worker_of(scheduled), &run->batches[item], consume);
}

static void run_alone(struct worker *worker, struct errand *errand) {
  struct buffer out = {.arena = &worker->results};
  for (uint32_t item = 0; item < errand->count; item++) {
    out.length = 0;
    errand->produce(errand, item, &out, &worker->arena);
    errand->consume(errand, item, buffer_span(&out));
    worker_end_fragment(worker);
  }
}

/* The caller's step is set aside meanwhile, as its worker runs tasks of the errand like any other. */
static void run_together(struct job *job, struct worker *worker, struct errand *errand) {
  static const struct pipeline_steps steps = {.produce = produce, .commit = commit};
  struct errand_run *run = arena_raw(&job->arena, struct errand_run, 1);
  *run =
      (struct errand_run){.job = job, .errand = errand, .batches = arena_raw(&job->arena, struct batch, errand->count)};
  for (uint32_t i = 0; i < errand->count; i++)
    run->batches[i] = (struct batch){
        .kind = BATCH_ERRAND, .errand = errand, .first = i, .number = FIRST_NUMBER + job->errand_items++};
  unsigned width = width_for(errand->cost, job->run->pool->pool.size);
  pipeline_init(&run->pipeline, &job->arena, &steps, errand->count, NULL, width, (uint64_t)WINDOW_PER_WORKER * width);
  enum task_kind kind = worker->task_kind;
  end_task(worker);

  jmp_buf caller;
  memcpy(caller, job->failure.jump, sizeof caller);
  worker_fail_to(worker, &worker->failure);
  pipeline_run(&run->pipeline, worker->scheduled);
  worker_fail_to(worker, &job->failure);
  memcpy(job->failure.jump, caller, sizeof caller);

  for (uint32_t i = 0; i < errand->count; i++) release_batch(job, &run->batches[i]);
  if (job->error.status) longjmp(job->failure.jump, ALREADY_RECORDED);
  worker->global = NULL;
  worker->phase = NULL;
  begin_task(job, worker, kind, 0);
}

static void run_errand(struct crew *crew, struct errand *errand) {
  const struct job_crew *self = (struct job_crew *)crew;
  /* By its cost and not by the threads at hand, so that a profile from one thread shows what could be shared. */
  if (errand->count > 1 && width_for(errand->cost, 2) > 1)
    run_together(self->job, self->worker, errand);
  else
    run_alone(self->worker, errand);
}

struct job_crew crew_of(struct job *job, struct worker *worker) {
  return (struct job_crew){{run_errand}, job, worker};
}
