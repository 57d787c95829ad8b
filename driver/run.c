/* The library's entry points. A run is one task that queues itself again before it starts each job, so an idle worker
 * steals the next module, and a busy one finishes its own first. */
#include "driver/job.h"
#include "sched/stack.h"

#define DEFAULT_CACHE_LIMIT (5ULL << 30)

bool run_is_cancelled(const struct run *run) {
  return load_relaxed(&run->is_cancelled) || name_guard_is_closed(&run->pool->guard);
}

static void report_progress(struct run *run, size_t jobs, uint64_t functions) {
  if (!run->settings.progress) return;
  pthread_mutex_lock(&run->lock);
  run->progress.jobs_done += jobs;
  run->progress.functions_done += functions;
  if (!run->settings.progress(run->settings.context, &run->progress)) store_relaxed(&run->is_cancelled, true);
  pthread_mutex_unlock(&run->lock);
}

void job_count_functions(struct job *job, uint64_t count) {
  uint64_t total = job->request->functions += count;
  if (total > job->functions_counted) report_progress(job->run, 0, total - job->functions_counted);
  job->functions_counted = max_u64(job->functions_counted, total);
}

static void leave(struct run *run) {
  if (fetch_add(&run->unfinished, -1) == 1) pool_complete(&run->pool->pool, &run->request);
}

static void record_result(struct run *run, struct dagmill_job *request, enum dagmill_status status) {
  request->status = status;
  if (status) store_relaxed(&run->has_failure, true);
  report_progress(run, 1, 0);
  leave(run);
}

/* All that a merge writes comes from its shards, so a broken invariant is theirs. */
static void blame_shards(struct failure *failure) {
  static const char message[] = "a shard of this set is damaged; make them again";
  if (failure->kind != FAILURE_INTERNAL) return;
  failure->kind = FAILURE_INPUT;
  memcpy(failure->message, message, sizeof message);
}

/* The worker's arenas fail to the same place as the job's while the step runs. */
bool job_try(struct job *job, struct worker *worker, enum task_kind kind,
             void (*step)(struct job *job, struct worker *worker)) {
  worker->global = NULL;
  worker->phase = NULL;
  worker_fail_to(worker, &job->failure);
  volatile bool is_done = false;
  switch (setjmp(job->failure.jump)) {
  case 0:
    begin_task(job, worker, kind, kind == TASK_COMMIT ? job->committing->number : 0);
    step(job, worker);
    end_task(worker);
    is_done = true;
    break;
  case ALREADY_RECORDED: break;
  default:
    if (job->run->shard_paths) blame_shards(&job->failure);
    job_record_error(job, &job->failure, 0, worker);
  }
  worker_fail_to(worker, &worker->failure);
  worker_end_batch(worker);
  return is_done;
}

bool job_commit(struct job *job, struct worker *worker, struct batch *batch,
                void (*step)(struct job *job, struct worker *worker)) {
  job->committing = batch;
  return !batch->has_failed && job_try(job, worker, TASK_COMMIT, step);
}

static void release_job(struct job *job) {
  array_for_each (batch, &job->plan.batches) {
    release_batch(job, batch);
    release_payload(job, batch);
  }
  input_close(&job->input);
  input_close(&job->cached);
  included_files_close(&job->included);
  array_for_each (shard, &job->shards) input_close(shard);
  release_kept_arenas(job);
  arena_destroy(&job->arena);
}

static void begin_job(struct job *job, struct pool_worker *scheduled) {
  struct run *run = job->run;
  job->file = job->request->input_path ? job->request->input_path : "<memory>";
  if (!strcmp(job->file, "-")) job->file = "<stdin>";
  job->target.serial = fetch_add(&run->pool->modules_opened, 1) + 1;
  job->request->functions = 0;
  arena_init(&job->arena, &run->pool->shared, &job->failure);
  if (run->shard_paths) {
    job_try(job, worker_of(scheduled), TASK_FINISH, merge_shards);
    job_end(job);
  } else {
    compile_module(job, scheduled);
  }
}

static void restart_job(struct task *task, struct pool_worker *scheduled) {
  struct job *job = (struct job *)((char *)task - offsetof(struct job, restart));
  if (admission_enter(job->run->pool, &job->turn)) begin_job(job, scheduled);
}

static void try_again_alone(struct job *job) {
  struct dagmill_pool *pool = job->run->pool;
  release_job(job);
  *job = (struct job){.run = job->run,
                      .request = job->request,
                      .width = 1,
                      .restart = {restart_job},
                      .turn = {.request.task = &job->restart, .is_alone = true},
                      .texts_given = job->texts_given,
                      .functions_counted = job->functions_counted};
  /* It still counts as active, so it joins the queue, and the last module to leave starts it. */
  admission_enter(pool, &job->turn);
  admission_leave(pool, true);
}

void job_end(struct job *job) {
  struct run *run = job->run;
  struct dagmill_job *request = job->request;
  output_close(&job->output);
  output_close(&job->split_output);
  output_close(&job->scratch);
  output_close(&job->cache_entry);
  if (job->error.status && run_is_cancelled(run)) job->error.status = DAGMILL_CANCELLED;
  enum dagmill_status status = job->error.status;
  if (status == DAGMILL_NO_MEMORY && run->pool->memory_limit && run->pool->pool.size > 1 && !job->turn.is_alone) {
    try_again_alone(job);
    return;
  }
  if (status && status != DAGMILL_CANCELLED) job_report_error(job);
  if (!status) report_included_files(job);
  if (!run->pool->ends_process) release_job(job);
  run->pool->hooks.release(run->pool->hooks.context, job, sizeof *job);
  admission_leave(run->pool, false);
  record_result(run, request, status);
}

/* The job itself is outside the limit, so that it can wait for memory. */
static void start_job(struct run *run, struct dagmill_job *request, bool is_alone, struct pool_worker *scheduled) {
  fetch_add(&run->unfinished, 1);
  struct job *job = run->pool->hooks.allocate(run->pool->hooks.context, sizeof *job, -1);
  if (!job) {
    run_report_no_memory(run, request);
    admission_leave(run->pool, false);
    record_result(run, request, DAGMILL_NO_MEMORY);
    return;
  }
  *job = (struct job){.run = run, .request = request, .width = run->pool->pool.size, .turn.is_alone = is_alone};
  begin_job(job, scheduled);
}

static bool is_stream(const char *path) {
  struct stat status;
  return path && (!strcmp(path, "-") || (!stat(path, &status) && !S_ISREG(status.st_mode)));
}

/* Such a job has no second try, so it runs alone from the start. */
static bool reads_stream(const struct run *run, const struct dagmill_job *request) {
  for (size_t i = 0; i < run->shard_count; i++)
    if (is_stream(run->shard_paths[i])) return true;
  return !run->shard_paths && !request->input && is_stream(request->input_path);
}

static void start_next_job(struct task *task, struct pool_worker *scheduled) {
  struct run *run = (struct run *)task;
  for (bool is_queued = false; !is_queued && run->next_job < run->job_count;) {
    struct dagmill_job *request = &run->jobs[run->next_job];
    bool is_alone = run->turn.is_alone = run->pool->memory_limit && reads_stream(run, request);
    if (!admission_enter(run->pool, &run->turn)) return;
    if (run_is_cancelled(run) || (load_relaxed(&run->has_failure) && !run->settings.keep_going)) {
      admission_leave(run->pool, false);
      break;
    }
    if (++run->next_job < run->job_count) {
      fetch_add(&run->unfinished, 1);
      is_queued = pool_push(scheduled, task);
      if (!is_queued) fetch_add(&run->unfinished, -1);
    }
    start_job(run, request, is_alone, scheduled);
  }
  leave(run);
}

/* Returns NULL, as a thread's function. */
static void *run_all(void *argument) {
  struct run *run = argument;
  run->has_memory = begin_profile(run);
  if (run->has_memory) pool_run(&run->pool->pool, &run->request);
  run->has_memory = run->has_memory && end_profile(run);
  if (run->cache_added)
    cache_trim(&run->pool->shared, run->settings.cache_folder, run->cache_added,
               run->settings.cache_limit ? run->settings.cache_limit : DEFAULT_CACHE_LIMIT);
  return NULL;
}

static enum dagmill_status execute(struct run *run, const struct dagmill_run *settings) {
  if (settings) run->settings = *settings;
  run->task.run = start_next_job;
  run->request.task = run->turn.request.task = &run->task;
  run->unfinished = 1;
  run->progress.job_count = run->job_count;
  for (struct dagmill_job *job = run->jobs; job < run->jobs + run->job_count; job++) {
    job->status = DAGMILL_CANCELLED;
    job->output = NULL;
    job->output_size = job->functions = 0;
    job->was_cached = false;
  }
  pthread_mutex_init(&run->lock, NULL);
  bool has_memory = call_with_room(run_all, run) && run->has_memory;
  if (!has_memory) run_report_no_memory(run, run->jobs);
  pthread_mutex_destroy(&run->lock);
  enum dagmill_status status = has_memory ? DAGMILL_OK : DAGMILL_NO_MEMORY;
  for (size_t i = 0; i < run->job_count && (!status || status == DAGMILL_CANCELLED); i++)
    if (run->jobs[i].status) status = run->jobs[i].status;
  return status;
}

enum dagmill_status dagmill_compile(struct dagmill_pool *pool, struct dagmill_job *jobs, size_t count,
                                    const struct dagmill_run *run) {
  return count ? execute(&(struct run){.pool = pool, .jobs = jobs, .job_count = count}, run) : DAGMILL_OK;
}

enum dagmill_status dagmill_merge(struct dagmill_pool *pool, const char *const *shard_paths, size_t count,
                                  struct dagmill_job *job, const struct dagmill_run *run) {
  static const char *const no_paths[] = {NULL};
  struct run merge = {.pool = pool, .jobs = job, .job_count = 1, .shard_count = count};
  merge.shard_paths = count ? shard_paths : no_paths;
  return execute(&merge, run);
}
