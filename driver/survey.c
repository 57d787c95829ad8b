/* Lets a target look at every function before any is compiled. */
#include "driver/job.h"
#include "io/packed.h"
#include "ir/read.h"
#include "isel/target.h"

struct surveyor {
  struct survey survey;
  struct job *job;
  struct pool_worker *scheduled;
};

void survey_batch(struct job *job, struct worker *worker, const struct batch *batch, struct buffer *packed) {
  worker->phase = "survey";
  for (uint32_t i = batch->first; i < batch->end; i++) {
    const struct ir_global *function = worker->global = &job->module->globals[i];
    if (!ir_is_emitted(function) || !job->scan.is_wanted(function)) continue;
    pack_number(packed, i);
    pack_span(packed, job->scan.summarize(ir_decode(job->module, function, &worker->arena), &worker->arena));
    worker_end_fragment(worker);
  }
}

static void produce(struct pipeline *pipeline, struct pool_worker *scheduled, uint32_t item) {
  struct job *job = (struct job *)pipeline;
  produce_batch(job, worker_of(scheduled), &job->plan.batches.items[item]);
}

static void collect(struct job *job, struct batch *batch, struct span *results) {
  uint8_t *copy = arena_copy(&job->arena, batch->packed, batch->packed_size);
  release_batch(job, batch);
  for (struct unpacker unpacker = {copy, copy + batch->packed_size, &job->arena}; unpacker.next < unpacker.end;) {
    uint64_t function = unpack_number(&unpacker);
    results[function] = unpack_span(&unpacker);
  }
}

static void scan(struct survey *survey, bool (*is_wanted)(const struct ir_global *),
                 struct span (*summarize)(const struct ir_body *, struct arena *), struct span *results) {
  static const struct pipeline_steps steps = {.produce = produce};
  struct job *job = ((struct surveyor *)survey)->job;
  struct pool_worker *scheduled = ((struct surveyor *)survey)->scheduled;
  struct worker *worker = worker_of(scheduled);
  job->scan.is_wanted = is_wanted;
  job->scan.summarize = summarize;
  job->plan = plan_survey(&job->arena, job->module);
  uint32_t count = job->plan.batches.count;
  pipeline_init(&job->pipeline, &job->arena, &steps, count, NULL, plan_width(&job->plan, scheduled->pool->size), count);
  worker->arena.failure = &worker->failure;
  pipeline_run(&job->pipeline, scheduled);
  worker->arena.failure = &job->failure;
  worker->global = job->error.global;
  if (job->error.status) {
    job->failure.line = job->error.failure.line;
    job->failure.column = job->error.failure.column;
    fail(&job->failure, job->error.failure.kind, "%s", job->error.failure.message);
  }
  array_for_each (batch, &job->plan.batches) collect(job, batch, results);
}

void survey_module(struct job *job, struct worker *worker) {
  if (!job->target.family->survey) return;
  struct surveyor surveyor = {{job->module, &job->target.options, &job->arena, scan}, job, worker->scheduled};
  job->target.survey = job->target.family->survey(&surveyor.survey);
}
