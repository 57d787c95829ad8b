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
  for (uint64_t *number = (void *)(strings + column); (char *)number < record + shape->size; column++)
    *number++ = number_of(reader, json_array_get(list, column));
}

static void *read_records(const struct reader *reader, const struct record_shape *shape, uint32_t *count) {
  const json_t *list = json_object_get(reader->root, shape->key);
  require(reader, json_is_array(list));
  *count = (uint32_t)json_array_size(list);
  char *records = arena_allocate(reader->arena, *count * shape->size);
  for (uint32_t i = 0; i < *count; i++) read_record(reader, shape, json_array_get(list, i), records + i * shape->size);
  return records;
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
