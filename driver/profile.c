/* A run's recorders, from the first task to the caller's callback. */
#include "driver/job.h"

static struct recorder *recorder_of(struct run *run, struct worker *worker) {
  struct recorder **recorder = &run->recorders[worker->account.worker];
  if (!*recorder) {
    struct allocator *allocator = &run->pool->shared;
    *recorder = allocator->allocate(allocator->context, sizeof **recorder);
    if (!*recorder) fail(worker->arena.failure, FAILURE_MEMORY, "out of memory");
    recorder_init(*recorder, allocator, (unsigned)worker->account.worker, run->started);
  }
  (*recorder)->arena.failure = worker->arena.failure;
  return *recorder;
}

void begin_task(struct job *job, struct worker *worker, enum task_kind kind, uint32_t batch) {
  struct run *run = job->run;
  worker->recorder = run->recorders ? recorder_of(run, worker) : NULL;
  uint64_t steals = worker->scheduled->steals;
  if (worker->recorder)
    record_task_start(worker->recorder, kind, (uint64_t)(job->request - run->jobs), batch,
                      steals != worker->steals_seen);
  worker->steals_seen = steals;
  worker->task_kind = kind;
  worker->job = job;
  worker->thread = pthread_self();
  worker->file = job->file;
}

void end_task(struct worker *worker) {
  if (worker->recorder) record_task_end(worker->recorder);
}

static size_t recorders_size(const struct run *run) { return run->pool->pool.size * sizeof *run->recorders; }

bool begin_profile(struct run *run) {
  if (!run->settings.profile) return true;
  run->recorders = run->pool->shared.allocate(run->pool->shared.context, recorders_size(run));
  if (run->recorders) memset((void *)run->recorders, 0, recorders_size(run));
  run->started = wall_clock();
  run->cpu_at_start = cpu_clock();
  return run->recorders;
}

static void deliver_profile(struct run *run, struct arena *arena) {
  struct profile profile = {arena, run->pool->pool.size, wall_clock() - run->started,
                            .cpu_time = cpu_clock() - run->cpu_at_start};
  for (size_t i = 0; i < run->job_count; i++)
    array_push(arena, &profile.modules, span_of(run->jobs[i].input_path ? run->jobs[i].input_path : "<memory>"));
  for (unsigned i = 0; i < run->pool->pool.size; i++) {
    struct recorder *recorder = run->recorders[i];
    if (!recorder) continue;
    recorder->arena.failure = arena->failure;
    recorder_finish(recorder);
    profile_absorb(&profile, &recorder->profile, 0, 0);
  }
  struct buffer json = {.arena = arena};
  profile_write(&profile, &json);
  run->settings.profile(run->settings.context, (const char *)json.data, json.length);
}

static bool try_deliver_profile(struct run *run, struct arena *arena) {
  if (setjmp(arena->failure->jump)) return false;
  deliver_profile(run, arena);
  return true;
}

bool end_profile(struct run *run) {
  if (!run->recorders) return true;
  const struct allocator *allocator = &run->pool->shared;
  struct failure failure;
  struct arena arena;
  arena_init(&arena, allocator, &failure);
  bool is_delivered = try_deliver_profile(run, &arena);
  arena_destroy(&arena);
  for (unsigned i = 0; i < run->pool->pool.size; i++) {
    if (!run->recorders[i]) continue;
    arena_destroy(&run->recorders[i]->arena);
    allocator->release(allocator->context, run->recorders[i], sizeof(struct recorder));
  }
  allocator->release(allocator->context, (void *)run->recorders, recorders_size(run));
  return is_delivered;
}
