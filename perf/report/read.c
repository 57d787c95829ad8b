#include <jansson.h>

#include "perf/report/report.h"

enum { MOST_THREADS = 1 << 16 };

struct reader {
  struct arena *arena;
  json_t *root;
  const char *path;
};

static void require(const struct reader *reader, bool condition) {
  if (condition) return;
  json_decref(reader->root);
  fail(reader->arena->failure, FAILURE_INPUT, "%s: this is not a profile of version %d; record one with --profile",
       reader->path, PROFILE_VERSION);
}

static uint64_t number_of(const struct reader *reader, const json_t *item) {
  require(reader, json_is_integer(item) && json_integer_value(item) >= 0);
  return (uint64_t)json_integer_value(item);
}

static void read_record(const struct reader *reader, const struct record_shape *shape, const json_t *list,
                        char *record) {
  struct span *strings = (void *)record;
  size_t column = 0;
  for (; column < shape->strings; column++) {
    const json_t *item = json_array_get(list, column);
    require(reader, json_is_string(item));
    strings[column] = arena_copy_span(reader->arena, (struct span){json_string_value(item), json_string_length(item)});
  }
  for (uint64_t *number = (void *)(strings + column); (char *)number < record + shape->listed; column++)
    *number++ = number_of(reader, json_array_get(list, column));
}

static void *read_records(const struct reader *reader, const struct record_shape *shape, uint32_t *count) {
  const json_t *list = json_object_get(reader->root, shape->key);
  require(reader, json_is_array(list) || (!list && (shape == &pass_shape || shape == &kernel_shape)));
  *count = (uint32_t)json_array_size(list);
  char *records = arena_zeroed(reader->arena, *count * shape->size);
  for (uint32_t i = 0; i < *count; i++) read_record(reader, shape, json_array_get(list, i), records + i * shape->size);
  return records;
}

static void read_pass_times(const struct reader *reader, const json_t *list, struct profile *part,
                            struct function_record *function) {
  uint64_t spent[PHASE_COUNT] = {0};
  function->duration = number_of(reader, json_array_get(list, 0));
  function->first_pass = part->pass_times.count;
  for (size_t i = 1; i < json_array_size(list); i += 2, function->pass_count++) {
    struct pass_time time = {number_of(reader, json_array_get(list, i)),
                             number_of(reader, json_array_get(list, i + 1))};
    require(reader, time.pass < part->passes.count);
    uint64_t phase = part->passes.items[time.pass].phase;
    require(reader, time.time <= function->phases[phase] - spent[phase]);
    spent[phase] += time.time;
    array_push(reader->arena, &part->pass_times, time);
  }
}

/* The first release recorded only the wall clock's. */
static void read_times(const struct reader *reader, struct profile *part) {
  const json_t *tasks = json_object_get(reader->root, "task_times");
  const json_t *functions = json_object_get(reader->root, "function_times");
  part->has_wall_times = !tasks;
  for (uint32_t i = 0; i < part->tasks.count; i++)
    part->tasks.items[i].time = tasks ? number_of(reader, json_array_get(tasks, i)) : part->tasks.items[i].duration;
  for (uint32_t i = 0; i < part->functions.count; i++) {
    struct function_record *function = &part->functions.items[i];
    function->duration = function_time(function);
    if (functions) read_pass_times(reader, json_array_get(functions, i), part, function);
  }
}

void profile_read(struct profile *profile, struct span json, const char *path) {
  struct reader reader = {profile->arena, json_loadb(json.data, json.length, JSON_ALLOW_NUL, NULL), path};
  require(&reader, number_of(&reader, json_object_get(reader.root, "dagmill_profile")) == PROFILE_VERSION);
  struct profile part = {.threads = number_of(&reader, json_object_get(reader.root, "threads"))};
  require(&reader, profile->threads + part.threads <= MOST_THREADS);
  part.modules.items = read_records(&reader, &module_shape, &part.modules.count);
  part.tasks.items = read_records(&reader, &task_shape, &part.tasks.count);
  part.functions.items = read_records(&reader, &function_shape, &part.functions.count);
  part.counts.items = read_records(&reader, &count_shape, &part.counts.count);
  part.passes.items = read_records(&reader, &pass_shape, &part.passes.count);
  part.kernels.items = read_records(&reader, &kernel_shape, &part.kernels.count);
  array_for_each (pass, &part.passes) require(&reader, pass->phase < PHASE_COUNT);
  array_for_each (kernel, &part.kernels) require(&reader, kernel->module < part.modules.count);
  read_times(&reader, &part);
  array_for_each (task, &part.tasks)
    require(&reader, task->kind < TASK_KINDS && task->worker < part.threads && task->module < part.modules.count);
  array_for_each (function, &part.functions)
    require(&reader, function->worker < part.threads && function->module < part.modules.count);
  profile->wall_time = max_u64(profile->wall_time, number_of(&reader, json_object_get(reader.root, "wall_time")));
  profile->cpu_time += number_of(&reader, json_object_get(reader.root, "cpu_time"));
  json_decref(reader.root);
  profile_absorb(profile, &part, profile->threads, profile->modules.count);
  profile->threads += part.threads;
}
