#include "perf/report/report.h"

const char *part_name(unsigned part) {
  static const char *const others[] = {"data, debug", "index", "commit", "finish"};
  return part < PHASE_COUNT ? phase_names[part] : others[part - PHASE_COUNT];
}

void list_steps(const struct profile *profile, const struct function_record *function, step_array *steps) {
  steps->count = 0;
  for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
    uint64_t rest = function->phases[phase];
    for (uint32_t i = function->first_pass; rest && i < function->first_pass + function->pass_count; i++) {
      const struct pass_time *spent = &profile->pass_times.items[i];
      const struct pass_record *pass = &profile->passes.items[spent->pass];
      if (pass->phase != phase || !spent->time) continue;
      array_push(profile->arena, steps, (struct step){pass->name, phase, spent->time});
      rest -= spent->time;
    }
    if (rest) array_push(profile->arena, steps, (struct step){span_of(phase_names[phase]), phase, rest});
  }
}

/* A module takes its index, then its longest task or all its commits, and then its finish. */
static uint64_t find_critical_module(const struct profile *profile, struct analysis *analysis) {
  struct module_times {
    uint64_t of[TASK_KINDS];
  } *modules = arena_new(profile->arena, struct module_times, profile->modules.count);
  array_for_each (task, &profile->tasks) {
    uint64_t *time = &modules[task->module].of[task->kind];
    *time = task->kind == TASK_COMPILE ? max_u64(*time, task->time) : *time + task->time;
  }
  uint64_t critical = 0;
  for (uint32_t i = 0; i < profile->modules.count; i++) {
    const uint64_t *of = modules[i].of;
    uint64_t path = of[TASK_INDEX] + max_u64(of[TASK_COMPILE], of[TASK_COMMIT]) + of[TASK_FINISH];
    if (path > analysis->critical_path) analysis->critical_path = path, critical = i;
  }
  return critical;
}

struct analysis analyze(const struct profile *profile) {
  static const unsigned parts[TASK_KINDS] = {PART_INDEX, PART_DATA, PART_COMMIT, PART_FINISH};
  struct analysis analysis = {0};
  for (uint32_t i = 0; i < profile->tasks.count; i++) {
    const struct task_record *task = &profile->tasks.items[i];
    analysis.parts[parts[task->kind]] += task->time;
    analysis.total += task->time;
    analysis.waited += task->duration - min_u64(task->duration, task->time);
    if (task->kind != TASK_COMPILE) analysis.serial += task->time;
  }
  uint64_t *passes = arena_new(profile->arena, uint64_t, profile->passes.count);
  array_for_each (spent, &profile->pass_times) passes[spent->pass] += spent->time;
  analysis.passes = passes;
  struct keyed *slowest = arena_raw(profile->arena, struct keyed, profile->functions.count);
  for (uint32_t i = 0; i < profile->functions.count; i++) {
    const struct function_record *function = &profile->functions.items[i];
    for (unsigned phase = 0; phase < PHASE_COUNT; phase++) analysis.parts[phase] += function->phases[phase];
    analysis.parts[PART_DATA] -= min_u64(function_time(function), analysis.parts[PART_DATA]);
    analysis.instructions_in += function->instructions_in;
    analysis.instructions_out += function->instructions_out;
    analysis.code_bytes += function->code_bytes;
    slowest[i] = (struct keyed){~function_time(function), i};
  }
  sort_keyed(profile->arena, slowest, profile->functions.count);
  analysis.slowest = slowest;
  uint64_t critical = find_critical_module(profile, &analysis);
  for (uint32_t i = 0; i < profile->functions.count && !analysis.limiting; i++)
    if (profile->functions.items[slowest[i].value].module == critical)
      analysis.limiting = &profile->functions.items[slowest[i].value];
  return analysis;
}

struct schedule {
  const struct profile *profile;
  uint64_t *free_at; /* by thread */
  unsigned threads;
};

/* Returns when the work ends. Of the threads free in time it takes the one idle least, else the first to come free. */
static uint64_t place(struct schedule *schedule, uint64_t ready, uint64_t duration) {
  uint64_t *best = schedule->free_at;
  for (uint64_t *other = best + 1; other < schedule->free_at + schedule->threads; other++)
    if (*best > ready ? *other < *best : *other <= ready && *other > *best) best = other;
  return *best = max_u64(*best, ready) + duration;
}

struct batch_times {
  uint64_t compile, commit, end;
};

/* Much as the scheduler does: the few largest batches start first, and the rest in order. */
static void place_batches(struct schedule *schedule, struct batch_times *batches, uint32_t count, uint64_t ready) {
  enum { EARLY_PER_THREAD = 4 };
  struct keyed *by_size = arena_raw(schedule->profile->arena, struct keyed, count);
  uint64_t total = 0;
  for (uint32_t i = 0; i < count; i++) {
    by_size[i] = (struct keyed){~batches[i].compile, i};
    total += batches[i].compile;
  }
  sort_keyed(schedule->profile->arena, by_size, count);
  for (uint32_t i = 0; i < min_u32(count, EARLY_PER_THREAD * schedule->threads) && ~by_size[i].key > 2 * total / count;
       i++) {
    struct batch_times *batch = &batches[by_size[i].value];
    batch->end = place(schedule, ready, batch->compile + batch->commit);
  }
  for (struct batch_times *batch = batches; batch < batches + count; batch++)
    if (!batch->end) batch->end = place(schedule, ready, batch->compile + batch->commit);
}

/* `tasks` are one module's, in the order of their batches. */
static uint64_t replay_module(struct schedule *schedule, const struct keyed *tasks, uint32_t task_count) {
  struct batch_times *batches = arena_new(schedule->profile->arena, struct batch_times, task_count);
  uint64_t serial[TASK_KINDS] = {0};
  uint32_t count = 0;
  for (uint32_t i = 0; i < task_count; i++) {
    const struct task_record *task = &schedule->profile->tasks.items[tasks[i].value];
    if (!i || tasks[i].key != tasks[i - 1].key) count++;
    serial[task->kind] += task->time;
    if (task->kind == TASK_COMPILE) batches[count - 1].compile += task->time;
    if (task->kind == TASK_COMMIT) batches[count - 1].commit += task->time;
  }
  uint64_t committed = place(schedule, 0, serial[TASK_INDEX]);
  place_batches(schedule, batches, count, committed);
  for (uint32_t i = 0; i < count; i++) committed = max_u64(committed + batches[i].commit, batches[i].end);
  return place(schedule, committed, serial[TASK_FINISH]);
}

uint64_t replay(const struct profile *profile, unsigned threads) {
  struct arena_mark mark = arena_mark(profile->arena);
  struct schedule schedule = {profile, arena_new(profile->arena, uint64_t, threads), threads};
  uint32_t count = profile->tasks.count;
  struct keyed *tasks = arena_raw(profile->arena, struct keyed, count);
  for (uint32_t i = 0; i < count; i++)
    tasks[i] = (struct keyed){profile->tasks.items[i].module << 32 | (uint32_t)profile->tasks.items[i].batch, i};
  sort_keyed(profile->arena, tasks, count);
  uint64_t end = 0;
  for (uint32_t first = 0, next = 0; first < count; first = next) {
    while (next < count && tasks[next].key >> 32 == tasks[first].key >> 32) next++;
    end = max_u64(end, replay_module(&schedule, tasks + first, next - first));
  }
  arena_rewind(profile->arena, mark);
  return end;
}
