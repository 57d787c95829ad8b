/* Lets a target look at every function before any is compiled. */
#include "driver/job.h"
#include "ir/read.h"
#include "isel/target.h"
#include "object/packed.h"

struct surveyor {
  struct survey survey;
  struct job_executor executor;
};

struct scan {
  struct parallel_for loop;
  struct job *job;
  struct plan plan;
  bool (*is_wanted)(const struct ir_global *function);
  struct span (*summarize)(const struct ir_body *body, struct arena *arena);
  struct span *results;
};

static void summarize_batch(const struct parallel_for *loop, uint32_t item, struct buffer *out, struct arena *arena) {
  const struct scan *scan = (const struct scan *)loop;
  const struct batch *batch = &scan->plan.batches.items[item];
  struct worker *worker = worker_with_arena(arena);
  worker->phase = "survey";
  for (uint32_t i = batch->first; batch->kind == BATCH_FUNCTIONS && i < batch->end; i++) {
    const struct ir_global *function = worker->global = &scan->job->module->globals[i];
    if (!ir_is_emitted(function) || !scan->is_wanted(function)) continue;
    struct arena_mark mark = arena_mark(arena);
    pack_number(out, i);
    pack_span(out, scan->summarize(ir_decode(scan->job->module, function, arena), arena));
    arena_rewind(arena, mark);
  }
  worker->global = NULL;
  worker->phase = NULL;
}

static void collect(struct parallel_for *loop, uint32_t item, struct span bytes) {
  (void)item;
  const struct scan *scan = (const struct scan *)loop;
  struct arena *arena = &scan->job->arena;
  uint8_t *copy = arena_copy(arena, bytes.data, bytes.length);
  for (struct unpacker unpacker = {copy, copy + bytes.length, arena}; unpacker.next < unpacker.end;) {
    uint64_t function = unpack_number(&unpacker);
    scan->results[function] = unpack_span(&unpacker);
  }
}

static void scan_functions(struct survey *survey, bool (*is_wanted)(const struct ir_global *),
                           struct span (*summarize)(const struct ir_body *, struct arena *), struct span *results) {
  struct job_executor *executor = &((struct surveyor *)survey)->executor;
  struct plan plan = plan_module(survey->arena, survey->module, NULL);
  struct scan scan = {{plan.batches.count, plan.cost, summarize_batch, .consume = collect},
                      executor->job,
                      plan,
                      is_wanted,
                      summarize,
                      results};
  executor->base.run(&executor->base, &scan.loop);
}

void survey_module(struct job *job, struct worker *worker) {
  if (!job->target.family->survey) return;
  struct surveyor surveyor = {{job->module, &job->target.options, &job->context, &job->arena, scan_functions},
                              executor_of(job, worker)};
  job->target.survey = job->target.family->survey(&surveyor.survey);
}
