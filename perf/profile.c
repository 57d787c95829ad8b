#include "perf/profile.h"

#include "perf/json.h"

#define X(name, spelling) spelling,
const char *const phase_names[PHASE_COUNT] = {PHASES(X)};
#undef X
const char *const task_names[TASK_KINDS] = {"index", "compile", "commit", "finish"};

const struct record_shape module_shape = {"modules", sizeof(struct span), 1, sizeof(struct span)};
const struct record_shape task_shape = {"tasks", sizeof(struct task_record), 0, offsetof(struct task_record, time)};
const struct record_shape function_shape = {"functions", sizeof(struct function_record), 2,
                                            offsetof(struct function_record, duration)};
const struct record_shape count_shape = {"counts", sizeof(struct count_record), 2, sizeof(struct count_record)};
const struct record_shape pass_shape = {"passes", sizeof(struct pass_record), 1, sizeof(struct pass_record)};
const struct record_shape kernel_shape = {"kernels", sizeof(struct kernel_record), 1, sizeof(struct kernel_record)};

uint32_t profile_pass(struct profile *profile, struct pass_record pass) {
  uint32_t *index = name_map_at(profile->arena, &profile->pass_indices[pass.phase], pass.name);
  if (*index == MAP_ABSENT) {
    *index = profile->passes.count;
    array_push(profile->arena, &profile->passes, pass);
  }
  return *index;
}

uint32_t profile_count(struct profile *profile, struct count_record count) {
  struct arena_mark mark = arena_mark(profile->arena);
  size_t split = count.group.length, length = split + 1 + count.name.length;
  char *key = arena_zeroed(profile->arena, length);
  memcpy(key, count.group.data, split);
  memcpy(key + split + 1, count.name.data, count.name.length);
  uint32_t index = name_map_get(&profile->count_indices, (struct span){key, length});
  if (index == MAP_ABSENT) {
    index = *name_map_at(profile->arena, &profile->count_indices, (struct span){key, length}) = profile->counts.count;
    array_push(profile->arena, &profile->counts,
               (struct count_record){{key, split}, {key + split + 1, count.name.length}, 0, 0});
  } else {
    arena_rewind(profile->arena, mark);
  }
  profile->counts.items[index].tried += count.tried;
  profile->counts.items[index].count += count.count;
  return index;
}

void profile_absorb(struct profile *profile, const struct profile *other, uint64_t first_worker,
                    uint64_t first_module) {
  for (uint32_t i = 0; i < other->modules.count; i++)
    array_push(profile->arena, &profile->modules, other->modules.items[i]);
  array_reserve(profile->arena, &profile->tasks, other->tasks.count);
  for (uint32_t i = 0; i < other->tasks.count; i++) {
    array_push(profile->arena, &profile->tasks, other->tasks.items[i]);
    array_last(&profile->tasks).worker += first_worker;
    array_last(&profile->tasks).module += first_module;
  }
  array_reserve(profile->arena, &profile->functions, other->functions.count);
  for (uint32_t i = 0; i < other->functions.count; i++) {
    array_push(profile->arena, &profile->functions, other->functions.items[i]);
    array_last(&profile->functions).worker += first_worker;
    array_last(&profile->functions).module += first_module;
    array_last(&profile->functions).first_pass += profile->pass_times.count;
  }
  uint32_t *passes = arena_raw(profile->arena, uint32_t, other->passes.count);
  for (uint32_t i = 0; i < other->passes.count; i++) passes[i] = profile_pass(profile, other->passes.items[i]);
  array_for_each (spent, &other->pass_times)
    array_push(profile->arena, &profile->pass_times, (struct pass_time){passes[spent->pass], spent->time});
  array_for_each (kernel, &other->kernels)
    array_push(profile->arena, &profile->kernels,
               (struct kernel_record){kernel->name, kernel->module + first_module, kernel->figures});
  profile->has_wall_times |= other->has_wall_times;
  for (uint32_t i = 0; i < other->counts.count; i++) profile_count(profile, other->counts.items[i]);
}

static void write_records(struct buffer *json, const struct record_shape *shape, const void *records, uint32_t count) {
  put_json_key(json, shape->key);
  put_json_open(json, '[');
  for (uint32_t i = 0; i < count; i++) {
    const char *record = (const char *)records + i * shape->size;
    const struct span *strings = (const void *)record;
    put_json_open(json, '[');
    for (size_t column = 0; column < shape->strings; column++) put_json_string(json, strings[column]);
    for (const uint64_t *number = (const void *)(strings + shape->strings);
         (const char *)number < record + shape->listed;)
      put_json_number(json, *number++);
    buffer_text(json, "]\n");
  }
  buffer_byte(json, ']');
}

static void write_names(struct buffer *json, const char *key, const char *const *names, size_t count) {
  put_json_key(json, key);
  put_json_open(json, '[');
  for (size_t i = 0; i < count; i++) put_json_string(json, span_of(names[i]));
  buffer_byte(json, ']');
}

static void write_times(const struct profile *profile, struct buffer *json) {
  put_json_key(json, "task_times");
  put_json_open(json, '[');
  array_for_each (task, &profile->tasks) put_json_number(json, task->time);
  buffer_text(json, "]\n");
  put_json_key(json, "function_times");
  put_json_open(json, '[');
  array_for_each (function, &profile->functions) {
    put_json_open(json, '[');
    put_json_number(json, function->duration);
    for (uint32_t i = function->first_pass; i < function->first_pass + function->pass_count; i++) {
      put_json_number(json, profile->pass_times.items[i].pass);
      put_json_number(json, profile->pass_times.items[i].time);
    }
    buffer_text(json, "]\n");
  }
  buffer_byte(json, ']');
}

void profile_write(const struct profile *profile, struct buffer *json) {
  enum { USUAL_RECORD = 160 };
#define X(figure) #figure,
  static const char *const figures[] = {KERNEL_FIGURES(X)};
#undef X
  buffer_grow(json, USUAL_RECORD * ((size_t)profile->functions.count + profile->counts.count + profile->tasks.count));
  buffer_print(json, "{\"dagmill_profile\":%d,\"threads\":%llu,\"wall_time\":%llu,\"cpu_time\":%llu", PROFILE_VERSION,
               (unsigned long long)profile->threads, (unsigned long long)profile->wall_time,
               (unsigned long long)profile->cpu_time);
  write_names(json, "phases", phase_names, PHASE_COUNT);
  write_names(json, "task_kinds", task_names, TASK_KINDS);
  write_records(json, &module_shape, profile->modules.items, profile->modules.count);
  write_records(json, &task_shape, profile->tasks.items, profile->tasks.count);
  write_records(json, &function_shape, profile->functions.items, profile->functions.count);
  write_records(json, &count_shape, profile->counts.items, profile->counts.count);
  write_records(json, &pass_shape, profile->passes.items, profile->passes.count);
  write_times(profile, json);
  write_names(json, "kernel_figures", figures, COUNT_OF(figures));
  write_records(json, &kernel_shape, profile->kernels.items, profile->kernels.count);
  buffer_text(json, "}\n");
}
