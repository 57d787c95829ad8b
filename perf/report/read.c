#include <cjson/cJSON.h>

#include "perf/report/report.h"

enum { MOST_THREADS = 1 << 16 };
#define LARGEST_NUMBER 9e15 /* a double holds every integer up to here */

struct reader {
  struct arena *arena;
  cJSON *root;
  const char *path;
};

static void require(const struct reader *reader, bool condition) {
  if (condition) return;
  cJSON_Delete(reader->root);
  fail(reader->arena->failure, FAILURE_INPUT, "%s: this is not a profile of version %d; record one with --profile",
       reader->path, PROFILE_VERSION);
}

static uint64_t number_of(const struct reader *reader, const cJSON *item) {
  require(reader, cJSON_IsNumber(item) && item->valuedouble >= 0 && item->valuedouble <= LARGEST_NUMBER);
  return (uint64_t)item->valuedouble;
}

static void read_record(const struct reader *reader, const struct record_shape *shape, const cJSON *list,
                        char *record) {
  const cJSON *item = list->child;
  struct span *string = (void *)record;
  for (size_t i = 0; i < shape->strings; i++, item = item->next) {
    require(reader, cJSON_IsString(item));
    size_t length = strlen(item->valuestring);
    *string++ = (struct span){arena_copy(reader->arena, item->valuestring, length), length};
  }
  for (uint64_t *number = (void *)string; (char *)number < record + shape->size; item = item->next)
    *number++ = number_of(reader, item);
}

static void *read_records(const struct reader *reader, const struct record_shape *shape, uint32_t *count) {
  const cJSON *list = cJSON_GetObjectItem(reader->root, shape->key);
  require(reader, cJSON_IsArray(list));
  *count = (uint32_t)cJSON_GetArraySize(list);
  char *records = arena_allocate(reader->arena, *count * shape->size), *next = records;
  for (const cJSON *item = list->child; item; item = item->next, next += shape->size)
    read_record(reader, shape, item, next);
  return records;
}

void profile_read(struct profile *profile, struct span json, const char *path) {
  struct reader reader = {profile->arena, cJSON_ParseWithLength(json.data, json.length), path};
  require(&reader, number_of(&reader, cJSON_GetObjectItem(reader.root, "dagmill_profile")) == PROFILE_VERSION);
  struct profile part = {.threads = number_of(&reader, cJSON_GetObjectItem(reader.root, "threads"))};
  require(&reader, profile->threads + part.threads <= MOST_THREADS);
  part.modules.items = read_records(&reader, &module_shape, &part.modules.count);
  part.tasks.items = read_records(&reader, &task_shape, &part.tasks.count);
  part.functions.items = read_records(&reader, &function_shape, &part.functions.count);
  part.counts.items = read_records(&reader, &count_shape, &part.counts.count);
  array_for_each (task, &part.tasks)
    require(&reader, task->kind < TASK_KINDS && task->worker < part.threads && task->module < part.modules.count);
  array_for_each (function, &part.functions)
    require(&reader, function->worker < part.threads && function->module < part.modules.count);
  profile->wall_time = max_u64(profile->wall_time, number_of(&reader, cJSON_GetObjectItem(reader.root, "wall_time")));
  profile->cpu_time += number_of(&reader, cJSON_GetObjectItem(reader.root, "cpu_time"));
  cJSON_Delete(reader.root);
  profile_absorb(profile, &part, profile->threads, profile->modules.count);
  profile->threads += part.threads;
}
